"""Which row of the new delivery is which of the old.

Each step pairs some of the rows that are still free: equal rows, then equal ids, then similar rows.
Similarity is measured only between a row and a bounded number of candidates, so the work grows linearly.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, Array, BoolArray, HashArray, IntArray, is_empty, mix, spans, to_numpy
from loaders.core.field import hash_texts
from loaders.core.finding import WHOLE_ROW
from loaders.io.tasks import Runner

NONE = -1

#: An edit leaves this much of a row's characters, or whole fields that make up this much of it.
_SIMILAR, _SHARED = 0.5, 0.25
_END_CHARACTERS, _COMPARED_CHARACTERS = 12, 4000
_MOST_REACH, _CANDIDATES, _TASK_PAIRS, _ROUNDS = 32, 400_000, 50_000, 3


@dataclass(frozen=True, eq=False)
class Side:
    """One delivery's rows. Both sides have the same columns, and number their splits alike."""

    splits: IntArray
    columns: Mapping[str, pa.Array]
    hashes: Mapping[str, HashArray]
    main: Sequence[str]
    ids: pa.Array | None
    #: The rows that a review excludes or corrects. Of rows that nothing tells apart, these are left over.
    decided: BoolArray

    def content(self) -> HashArray:
        return combined(*self.hashes.values())

    def text(self, rows: IntArray, names: Sequence[str]) -> pa.Array:
        cells = [self.columns[name].take(rows) for name in (*names, WHOLE_ROW)]
        joined = pc.binary_join_element_wise(*cells, pa.scalar("\t", TEXT))
        return pc.utf8_slice_codeunits(pc.ascii_trim(joined, "\t"), 0, _COMPARED_CHARACTERS)


class Pairing:
    """`partners[0]` gives each old row's new one, or `NONE`, and `partners[1]` the reverse."""

    def __init__(self, old: Side, new: Side, runner: Runner) -> None:
        self.sides, self._runner = (old, new), runner
        self.partners = [np.full(len(side.splits), NONE) for side in self.sides]

    def run(self) -> IntArray:
        sides = self.sides
        ids = [hash_texts(side.ids) for side in sides if side.ids is not None]
        named = [np.zeros(len(s.splits), bool) if s.ids is None else ~is_empty(s.ids) for s in sides]
        contents = [combined(side.content(), *ids[at : at + 1]) for at, side in enumerate(sides)]
        self._join_in_place(self._by_split(contents))
        self._join(contents)
        if ids:
            self._join(self._by_split(ids), named)
            # Many corpora number each split from 1. Then an id says nothing outside its split.
            if all(_is_unique(each[mask]).all() for each, mask in zip(ids, named, strict=True)):
                self._join(ids, named)
        # The same fields, if only in another order, as when the sides of a pair were swapped.
        fields = [sum((mix(s.hashes[name]) for name in s.main), s.hashes[WHOLE_ROW]) for s in sides]
        self._join_in_place(self._by_split(fields), [~mask for mask in named])
        if not all(mask[self._free(at)].all() for at, mask in enumerate(named)):
            for _ in range(_ROUNDS):
                if not self._join_similar(named):
                    break
        return self.partners[0]

    def _free(self, at: int) -> IntArray:
        return np.flatnonzero(self.partners[at] == NONE)

    def _by_split(self, keys: Sequence[HashArray]) -> list[HashArray]:
        return [combined(key, side.splits) for key, side in zip(keys, self.sides, strict=True)]

    def _link(self, old: IntArray, new: IntArray) -> None:
        self.partners[0][old], self.partners[1][new] = new, old

    def _join(
        self, keys: Sequence[HashArray], among: Sequence[BoolArray] | None = None, lone: bool = False
    ) -> None:
        """Pair the free rows of each key in order; with `lone`, only where each side has one."""
        rows = [
            self._free(at) if among is None else self._free(at)[among[at][self._free(at)]] for at in (0, 1)
        ]
        rows = [
            own[np.argsort(s.decided[own], kind="stable")] for s, own in zip(self.sides, rows, strict=True)
        ]
        old, new = (_Groups(key[own]) for key, own in zip(keys, rows, strict=True))
        starts, counts = new.find(old.keys)
        fits = (counts == 1) & (old.sizes == 1) if lone else old.ranks < counts
        self._link(rows[0][old.order[fits]], rows[1][new.order[(starts + old.ranks)[fits]]])

    def _join_in_place(self, keys: Sequence[HashArray], among: Sequence[BoolArray] | None = None) -> None:
        """Of several equal rows, those that kept a neighbour pair first, so that the right copy is left."""
        self._join(keys, among, lone=True)
        if len(self._free(0)) and len(self._free(1)):
            for neighbours in self._neighbours():
                self._join([combined(*each) for each in zip(keys, neighbours, strict=True)], among)
            self._join(keys, among)

    def _neighbours(self) -> list[list[IntArray]]:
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
            following = own[order].searchsorted(np.arange(len(side.splits)))
            before.append(np.where(homes[following - 1] == side.splits, names[following - 1], NONE))
            after.append(np.where(homes[following] == side.splits, names[following], NONE))
        return [before, after]

    def _join_similar(self, named: Sequence[BoolArray]) -> bool:
        """Pair the most similar candidates first. Returns whether there were any."""
        rows = [self._free(0), self._free(1)]
        if not len(rows[0]) or not len(rows[1]):
            return False
        before, after = self._neighbours()
        keys = [_clues(self.sides[at], rows[at], before[at], after[at]) for at in (0, 1)]
        reach, width = min(max(_CANDIDATES // len(rows[0]), 1), _MOST_REACH), len(self.partners[1])
        found = (_candidates(first, second, reach) for first, second in zip(*keys, strict=True))
        pairs = np.concatenate([rows[0][old] * width + rows[1][new] for old, new in found])
        pairs.sort()
        old, new = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], width)
        either = ~(named[0][old] & named[1][new])
        old, new = old[either], new[either]
        scores = self._similarity(old, new)
        good = np.flatnonzero((scores >= _SIMILAR) | (self._shared(old, new) >= _SHARED))
        good = good[np.argsort(-scores[good], kind="stable")]
        chosen, taken = dict[int, int](), set[int]()
        for one, other in zip(old[good].tolist(), new[good].tolist(), strict=True):
            if one not in chosen and other not in taken:
                chosen[one] = other
                taken.add(other)
        self._link(np.array(list(chosen), np.int64), np.array(list(chosen.values()), np.int64))
        return bool(chosen)

    def _similarity(self, old: IntArray, new: IntArray) -> Array:
        first, second = self.sides
        unsplit = ~is_empty(first.columns[WHOLE_ROW])[old] | ~is_empty(second.columns[WHOLE_ROW])[new]
        every = [name for name in first.columns if name != WHOLE_ROW]
        scores = np.zeros(len(old), np.float32)
        for pairs, names in ((np.flatnonzero(~unsplit), first.main), (np.flatnonzero(unsplit), every)):
            blocks = [pairs[at : at + _TASK_PAIRS] for at in range(0, len(pairs), _TASK_PAIRS)]
            tasks = ((first.text(old[block], names), second.text(new[block], names)) for block in blocks)
            done = self._runner.map(_levenshtein, tasks, "Looking for edited rows", total=len(blocks))
            scores[pairs] = np.concatenate([scores[:0], *done])
        return scores

    def _shared(self, old: IntArray, new: IntArray) -> Array:
        """The share of each pair's longer row that lies in fields which are equal in both."""
        first, second = self.sides
        same, totals = np.zeros(len(old)), np.ones((2, len(old)))
        for name in first.main:
            sizes = [to_numpy(pc.binary_length(side.columns[name])) for side in self.sides]
            same += sizes[0][old] * (first.hashes[name][old] == second.hashes[name][new])
            totals += [sizes[0][old], sizes[1][new]]
        return np.asarray(same / totals.max(axis=0))


class _Groups:
    """Keys in sorted order, each with its rank among its equals and the number of those."""

    def __init__(self, keys: HashArray) -> None:
        self.order = np.argsort(keys, kind="stable")
        self.keys = keys[self.order]
        starts, self.sizes = self.find(self.keys)
        self.ranks = np.arange(len(keys)) - starts

    def find(self, keys: HashArray) -> tuple[IntArray, IntArray]:
        starts = self.keys.searchsorted(keys)
        return starts, self.keys.searchsorted(keys, side="right") - starts


def combined(*keys: Array) -> HashArray:
    hashes = np.zeros(len(keys[0]), np.uint64)
    for key in keys:
        hashes = mix(hashes * np.uint64(3) + key.astype(np.uint64))
    return hashes


def _is_unique(keys: HashArray) -> BoolArray:
    ordered = np.sort(keys)
    return np.asarray(ordered[1:] != ordered[:-1])


def _clues(side: Side, rows: IntArray, before: IntArray, after: IntArray) -> Iterator[HashArray]:
    """Keys that an edited row may share with its old self: its neighbours, or a whole field."""
    splits = side.splits[rows]
    gap = combined(splits, before[rows], after[rows])
    yield gap
    for name in side.main:
        yield combined(splits, side.hashes[name][rows])
    # Where a long run of rows was edited, how a row begins or ends finds its place in the run.
    text = side.text(rows, side.main)
    for ends in ((0, _END_CHARACTERS), (-_END_CHARACTERS,)):
        yield combined(gap, hash_texts(pc.utf8_lower(pc.utf8_slice_codeunits(text, *ends))))


def _candidates(first: HashArray, second: HashArray, reach: int) -> tuple[IntArray, IntArray]:
    """Places with equal keys. Among many, only those that stand within `reach` of the like place."""
    old, new = _Groups(first), _Groups(second)
    starts, counts = new.find(old.keys)
    middles = old.ranks * counts // old.sizes
    lows = (middles - reach).clip(0)
    widths = (np.minimum(middles + reach + 1, counts) - lows).clip(0)
    return np.repeat(old.order, widths), new.order[spans(starts + lows, widths)]


def _levenshtein(task: tuple[pa.Array, pa.Array]) -> Array:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    return np.asarray(cpdist(*(each.to_pylist() for each in task), scorer=Levenshtein.normalized_similarity))
