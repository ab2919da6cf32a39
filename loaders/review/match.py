"""Which row of a new delivery is which of an old one. Reviews, baselines and `diff` all ask this.

Each step pairs some of the rows that are still free, by a weaker key than the step before.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from loaders.core.arrays import Array, BoolArray, HashArray, IntArray, combined, is_among
from loaders.review.rows import NONE

_PART_ROWS, _MOST_PARTS = 1 << 17, 16


@dataclass(frozen=True, eq=False)
class RowKeys:
    """Rows in the order of their files. Both sides number their splits alike. A hash of 0 is not known."""

    splits: IntArray
    #: Hashes of all of a row's values, of its id, and of the columns that matter.
    values: HashArray
    ids: HashArray
    chosen: HashArray
    #: Of old rows that nothing tells apart, those with the highest rank are the first to be left over.
    ranks: IntArray | None = None
    #: Of such rows, those that have the same place pair first.
    places: IntArray | None = None
    #: Whether these are all the rows of a delivery. Only then can a row be known by its neighbours,
    #: or be followed into another split.
    complete: bool = False
    #: Whether new rows may have been given their ids anew.
    renumbered: bool = False

    def __len__(self) -> int:
        return len(self.splits)


def match(old: RowKeys, new: RowKeys) -> IntArray:
    """Each old row's new one, or `NONE`."""
    pairing, sides = Pairing(old, new), (old, new)
    values, known = [side.values for side in sides], [side.values != 0 for side in sides]
    pairing.join_in_split(values, known)
    if not len(pairing.free(0)) or not len(pairing.free(1)):
        return pairing.partners[0]
    if pairing.complete:
        pairing.join(values, known)
    known, named = [side.chosen != 0 for side in sides], [side.ids != 0 for side in sides]
    pairing.join_in_split([combined(side.ids, side.chosen) for side in sides], known)
    if new.renumbered:
        pairing.join_in_split([side.chosen for side in sides], known)
    ids = [side.ids for side in sides]
    pairing.join(pairing.by_split(ids), named)
    # Many corpora number each split from 1. Then an id says nothing outside its split.
    if pairing.complete and all(is_unique(each[mask]).all() for each, mask in zip(ids, named, strict=True)):
        pairing.join(ids, named)
    return pairing.partners[0]


class Pairing:
    """`partners[0]` gives each old row's new one, or `NONE`, and `partners[1]` the reverse."""

    def __init__(self, old: RowKeys, new: RowKeys) -> None:
        self.sides, self.complete = (old, new), old.complete and new.complete
        self.partners = [np.full(len(side), NONE) for side in self.sides]

    def free(self, at: int) -> IntArray:
        return np.flatnonzero(self.partners[at] == NONE)

    def link(self, old: IntArray, new: IntArray) -> None:
        self.partners[0][old], self.partners[1][new] = new, old

    def by_split(self, keys: Sequence[HashArray]) -> list[HashArray]:
        return [combined(key, side.splits) for key, side in zip(keys, self.sides, strict=True)]

    def join_in_split(self, keys: Sequence[HashArray], among: Sequence[BoolArray]) -> None:
        """Of several equal rows, those that kept a neighbour pair first, so that the right copy is left."""
        if not len(self.free(0)):
            return
        keys = self.by_split(keys)
        if self.complete:
            self.join(keys, among, lone=True)
            if is_among(keys[0][self.free(0)], keys[1][self.free(1)]).any():
                for neighbours in self.neighbours():
                    self.join([combined(*each) for each in zip(keys, neighbours, strict=True)], among)
        self.join(keys, among)

    def join(self, keys: Sequence[HashArray], among: Sequence[BoolArray], lone: bool = False) -> None:
        """Pair the free rows of each key in order; with `lone`, only where each side has one."""
        old: IntArray
        old, new = (np.flatnonzero((self.partners[at] == NONE) & among[at]) for at in (0, 1))
        if not len(old) or not len(new):
            return
        if 4 * len(old) < len(new):
            new = new[is_among(keys[1][new], keys[0][old])]
        if not lone:
            old = self._taking_part(old, new, keys)
        first, second = self.sides
        if first.places is not None and second.places is not None:
            self._pair(
                old,
                new,
                [combined(keys[0][old], first.places[old]), combined(keys[1][new], second.places[new])],
            )
            old, new = old[self.partners[0][old] == NONE], new[self.partners[1][new] == NONE]
        self._pair(old, new, [keys[0][old], keys[1][new]], lone)

    def _taking_part(self, old: IntArray, new: IntArray, keys: Sequence[HashArray]) -> IntArray:
        """Where a key has fewer rows than it had, not the old ones of the highest rank."""
        first, second = self.sides
        if first.ranks is None or not first.ranks[old].any():
            return old
        ranks = 2 * first.ranks[old]
        if first.places is not None and second.places is not None:
            ranks += ~is_among(
                combined(keys[0][old], first.places[old]), combined(keys[1][new], second.places[new])
            )
        ranked = old[np.argsort(ranks, kind="stable")]
        groups = Groups(keys[0][ranked])
        return np.sort(ranked[groups.order[groups.ranks < Groups(keys[1][new]).find(groups.keys)[1]]])

    def _pair(self, old: IntArray, new: IntArray, keys: Sequence[HashArray], lone: bool = False) -> None:
        """In parts by their keys, since sorting takes several times the memory of what is sorted."""
        parts = min(len(old) // _PART_ROWS + 1, _MOST_PARTS)
        homes = [(own % np.uint64(parts)).astype(np.int32) for own in keys]
        for part in range(parts):
            rows = [np.flatnonzero(own == part) for own in homes]
            first, second = Groups(keys[0][rows[0]]), Groups(keys[1][rows[1]])
            (starts, counts), ranks = second.find(first.keys), first.ranks
            fits = (counts == 1) & (first.sizes == 1) if lone else ranks < counts
            self.link(old[rows[0][first.order[fits]]], new[rows[1][second.order[(starts + ranks)[fits]]]])

    def neighbours(self) -> list[list[IntArray]]:
        """The nearest paired row before each row, and that after it, both named by their old selves."""
        old, new = self.sides
        anchors = np.flatnonzero(self.partners[0] != NONE)
        anchors = anchors[old.splits[anchors] == new.splits[self.partners[0][anchors]]]
        ranks = self.partners[0][anchors].argsort().argsort()
        steps = np.diff(ranks, prepend=-1, append=len(ranks)) == 1
        # A row that has moved is nobody's neighbour, unless most have.
        stayed = steps[:-1] | steps[1:]
        anchors = anchors[stayed] if 2 * stayed.sum() > len(stayed) else anchors
        before, after = [], []
        for side, own in ((old, anchors), (new, self.partners[0][anchors])):
            order = own.argsort()
            names, homes = np.append(anchors[order], NONE), np.append(side.splits[own[order]], NONE)
            following = own[order].searchsorted(np.arange(len(side)))
            before.append(np.where(homes[following - 1] == side.splits, names[following - 1], NONE))
            after.append(np.where(homes[following] == side.splits, names[following], NONE))
        return [before, after]


class Groups:
    """Keys in sorted order, each with its rank among its equals and the number of those."""

    def __init__(self, keys: Array) -> None:
        self.order = np.argsort(keys, kind="stable")
        self.keys = keys[self.order]

    @property
    def ranks(self) -> IntArray:
        return np.arange(len(self.keys)) - self.keys.searchsorted(self.keys)

    @property
    def sizes(self) -> IntArray:
        return self.find(self.keys)[1]

    def find(self, keys: Array) -> tuple[IntArray, IntArray]:
        starts = self.keys.searchsorted(keys)
        return starts, self.keys.searchsorted(keys, side="right") - starts


def is_unique(keys: HashArray) -> BoolArray:
    ordered = np.sort(keys)
    return np.asarray(ordered[1:] != ordered[:-1])
