"""Whether a row that was not found is gone, or may have come back changed.

It is gone only if it cannot have been rewritten: the split has no row that the review has not seen, or
rows keep their ids, none has its id and none is much like it. In any doubt it has changed.
This is judged within its own split. `moves` asks the same of the others.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

import numpy as np
import pyarrow as pa

from loaders.core.arrays import TEXT, Array, BoolArray, HashArray, IntArray, is_among
from loaders.core.decisions import Lapse, RowName
from loaders.core.field import hash_bytes, hash_texts
from loaders.core.finding import Place
from loaders.kinds.source import source_of
from loaders.review.keys import Hashes
from loaders.review.rows import NONE, RowIndex

#: Similarities of how two rows begin. From the first they are taken for one; from the second they may be.
SAME, ALIKE = 0.8, 0.6
_MOST_PAIRS, _BLOCK_PAIRS = 10**8, 10**6
#: A row with such a finding is much like one that was there all along.
NEAR = {"near-duplicate", "near-overlap", "similar-text"}
#: And a row with one of these always had a copy in another split.
LEAKS = {"split-overlap", "near-overlap"}
#: Two rows that share a passage of so many characters, and half of the older one's beginning, are one.
_PASSAGE = 24


@dataclass(eq=False)
class Sought:
    """One row of the old delivery. `pin` is a row of the index; the others count in its `Home`."""

    name: RowName
    text: str
    pin: int
    #: Its decisions, by their numbers.
    decisions: list[int] = field(default_factory=list)
    actions: set[str] = field(default_factory=set)
    codes: set[str] = field(default_factory=set)
    found: int = NONE
    #: The row that has its id, but other values.
    namesake: int = NONE


class Home:
    """The rows of the splits in which some old rows are looked for."""

    def __init__(self, index: RowIndex, splits: Sequence[str], hashes: Hashes) -> None:
        self.index, self.splits, self._every = index, splits, hashes
        spans = [index.spans[split] for split in splits]
        self.rows = np.concatenate(
            [np.zeros(0, np.int64), *(np.arange(span.start, span.stop) for span in spans)]
        )
        self.hashes = hashes.take(spans[0] if len(spans) == 1 else self.rows)
        #: The rows that are matched, each with its old self, or None for an undecided twin.
        self.taken: dict[int, Sought | None] = {}

    def of_splits(self, splits: Sequence[str]) -> Home:
        """Other splits, known by the same columns."""
        return Home(self.index, splits, self._every)

    def take(self, at: int, row: Sought | None) -> None:
        self.taken[at] = row
        if row is not None:
            row.found = at

    def places(self, rows: Sequence[int]) -> list[Place]:
        return self.index.places(self.rows[np.array(rows, np.int64)])

    def share_split(self, one: int, other: int) -> bool:
        return len(self.splits) == 1 or bool(
            self.index.splits[self.rows[one]] == self.index.splits[self.rows[other]]
        )

    def as_it_is(self, name: RowName, row: int) -> RowName:
        """With the hashes that a row of the index has today."""
        every = self._every
        if name.values == every.values[row]:
            return name
        return name._replace(
            values=int(every.values[row]), id=int(every.ids[row]), chosen=int(every.chosen[row])
        )

    def in_other_splits(self, names: Iterable[RowName]) -> dict[int, Place]:
        """By `chosen`."""
        rows = np.flatnonzero(
            is_among(self._every.chosen, np.array([n.chosen or 1 for n in names], np.uint64))
        )
        rows = rows[~np.isin(rows, self.rows)]
        return dict(zip(self._every.chosen[rows].tolist(), self.index.places(rows), strict=True))

    def keeps_ids(self, sought: Iterable[Sought]) -> Callable[[RowName], bool]:
        """Tells whether the row beside one of these has the id that it had."""
        rows = rows_by(self.hashes.ids, (row.name.beside for row in sought))
        return lambda name: any(
            self.hashes.chosen[at] == (name.after or name.before) for at in rows.get(name.beside, ())
        )

    def is_renumbered(self, sought: Sequence[Sought]) -> bool:
        """Whether ids may have been given anew: a neighbour has lost its own, or has got that of its row."""
        holders, keeps_ids = (
            rows_by(self.hashes.ids, (row.name.id for row in sought)),
            self.keeps_ids(sought),
        )
        return any(
            not keeps_ids(name)
            or any(
                name.chosen != self.hashes.chosen[at] in (name.before, name.after)
                for at in holders.get(name.id, ())
            )
            for name in (row.name for row in sought)
        )

    def are_namesakes(self, sought: Sequence[Sought]) -> list[bool]:
        """Whether the row with the id of each is that row, and not another that was given its id."""
        from rapidfuzz.distance.Indel import normalized_similarity

        hashes, keeps_ids = self.hashes, self.keeps_ids(sought)
        with_id = rows_by(hashes.ids, (row.name.id for row in sought))
        unchanged = rows_by(hashes.chosen, (row.name.chosen for row in sought))
        rows = self.rows[np.array([row.namesake for row in sought], np.int64)]
        # An id that only counts the rows passes to whatever row takes the place.
        least = np.where(self._has_counting_id(rows), ALIKE, 0).tolist()
        return [
            len(with_id[row.name.id]) == 1
            and len(unchanged.get(row.name.chosen, ())) < row.name.copies[2]
            and int(hashes.chosen[row.namesake]) not in (row.name.before, row.name.after)
            and normalized_similarity(row.text, text) >= (enough if keeps_ids(row.name) else SAME)
            for row, text, enough in zip(sought, self.index.previews(rows), least, strict=True)
        ]

    def _has_counting_id(self, rows: IntArray) -> BoolArray:
        """Whether the id of each of these rows of the index is its number in its split, from 0 or from 1."""
        starts = np.array([span.start for span in self.index.spans.values()], np.int64)
        numbers = rows - starts[starts.searchsorted(rows, side="right") - 1]
        if self.index.shares_files:  # The ids count through the files then.
            numbers = np.sort(self.index.keys).searchsorted(self.index.keys[rows])
        first, second = (hash_texts(pa.array(numbers + base).cast(TEXT)) for base in (0, 1))
        return np.asarray((self._every.ids[rows] == first) | (self._every.ids[rows] == second))


def lapses_of(home: Home, lost: Sequence[Sought], sought: Sequence[Sought]) -> list[Lapse]:
    """For each of the `lost`, which are among all that were `sought` in this home."""
    moved = home.in_other_splits(row.name for row in lost if not row.codes & LEAKS)
    if not lost or not len(home.rows):
        return [Lapse("changed", at) if (at := moved.get(row.name.chosen)) else Lapse("gone") for row in lost]
    missed = [row for row in sought if row.found == NONE and row.namesake == NONE]
    names = [row.name for row in sought if row.found == NONE]
    rows = rows_by(home.hashes.chosen, (key for n in names for key in (n.before, n.after, n.becomes)))
    accounted = accounted_for(home, sought)
    if accounted.issuperset(lost):
        return [_when_nothing_is_new(home, row.name, moved, rows) for row in lost]
    deliveries = {row.name.delivery[1] for row in lost}
    # A row that was decided on in a later delivery may well be one that has changed.
    known = _made_rows(home, sought) | {
        at
        for at, row in home.taken.items()
        if row is None or "exclude" in row.actions or row.name.delivery[1] in deliveries
    }
    neighbours = _Neighbours({row.name.chosen: row.name for row in [*missed, *lost]}, rows, len(home.rows))
    absent_ids, named = ids_that_went(home, missed), [row for row in lost if row.namesake != NONE]
    kept_twins = {int(home.hashes.chosen[at]) for at, row in home.taken.items() if row is None}
    same = {row for row, is_same in zip(named, home.are_namesakes(named), strict=True) if is_same}
    best, scores = likest(home, lost, home, known)
    lapses = []
    for row, at, score in zip(lost, best.tolist(), scores.tolist(), strict=True):
        name, gap = row.name, neighbours.gap(row.name)
        stranger = next((each for each in gap or () if each not in known), NONE)
        has_closed = gap is not None and stranger == NONE
        # Formats 1 to 3 know nothing of their delivery, so only a row that is like it can show a change.
        is_gone = name.id in absent_ids or (
            not name.columns and (has_closed or not (name.before or name.after))
        )
        # To exclude a spare copy holds back no text, since the reviewer has kept its twin.
        is_gone = is_gone or (has_closed and "correct" not in row.actions and name.chosen in kept_twins)
        # Where the neighbours have closed up, the corrected text is that of some other row.
        is_made = name.becomes in rows and stranger == NONE and (is_gone or gap is None or len(gap) > 0)
        if row in accounted:
            lapses.append(_when_nothing_is_new(home, name, moved, rows))
        elif name.becomes and row.namesake in rows.get(name.becomes, ()):
            lapses.append(Lapse("made", home.places([row.namesake])[0]))
        elif row in same:
            lapses.append(Lapse("changed", home.places([row.namesake])[0]))
        elif score >= SAME and not (has_closed and row.codes & NEAR):
            lapses.append(Lapse("changed", home.places([at])[0]))
        elif is_made:
            lapses.append(Lapse("made", home.places(rows[name.becomes][:1])[0]))
        elif name.chosen in moved:
            lapses.append(Lapse("changed", moved[name.chosen]))
        elif is_gone:
            lapses.append(Lapse("gone"))
        elif has_closed:
            lapses.append(Lapse("changed", is_likely_gone=True))
        else:
            suspects = [
                row.namesake if row.namesake not in known else NONE,
                at if score >= ALIKE else NONE,
                stranger,
            ]
            lapses.append(
                Lapse("changed", next(iter(home.places([at for at in suspects if at != NONE])), None))
            )
    return lapses


class _Neighbours:
    def __init__(self, missed: Mapping[int, RowName], rows: Mapping[int, list[int]], count: int) -> None:
        self._missed, self._rows, self._count = missed, rows, count
        self._nearest: dict[tuple[str, int], int | None] = {}

    def gap(self, name: RowName) -> range | None:
        """The rows between its neighbours, or None if those are not both there in their order."""
        before, after = self._present(name.before, "before"), self._present(name.after, "after")
        if before is None or after is None or not (name.columns or name.before or name.after):
            return None
        starts, stops = self._rows[before] if before else [-1], self._rows[after] if after else [self._count]
        if before == after != 0 and len(starts) == 1:
            return range(0)
        ends = ((start, bisect_left(stops, start + 1)) for start in starts[:1000])
        return min(
            (range(start + 1, stops[at]) for start, at in ends if at < len(stops)), key=len, default=None
        )

    def _present(self, key: int, side: str) -> int | None:
        """A neighbour that is missed too is passed over, or stands there as it was corrected."""
        passed: dict[int, None] = {}
        found: int | None = key
        while found and found not in self._rows:
            if (side, found) in self._nearest:
                found = self._nearest[side, found]
            elif found in passed or (name := self._missed.get(found)) is None:
                found = None
            else:
                passed[found] = None
                found = name.becomes if name.becomes in self._rows else getattr(name, side)
        self._nearest |= {(side, each): found for each in passed}
        return found


def accounted_for(home: Home, sought: Sequence[Sought]) -> set[Sought]:
    """The missed rows that no row of today can have come from, since the review has seen all of those.

    A decision keeps the sum of its split's row hashes. The undecided rows of today, with the decided ones
    as they were, give that sum only if they are the same rows.
    """
    sources, made = home.index.sources[home.rows], _made_rows(home, sought)
    missed = [row for row in sought if row.found == NONE and row.name.columns]
    found = [row for row in sought if row.found != NONE and row.name.columns]
    if len(home.taken.keys() | made) == len(sources):
        return set(missed)
    as_reviewed = int(sources.sum()) + sum(row.name.source - int(sources[row.found]) for row in found)
    followed = {row for row in missed if row.namesake != NONE and home.taken.get(row.namesake) is row}
    as_reviewed -= sum(int(sources[row.namesake]) for row in followed)
    corrected = sum(int(sources[at]) for at in made if at not in home.taken)
    # A row may have had the corrected text all along.
    totals = {as_reviewed, as_reviewed - corrected}
    by_delivery = defaultdict[int, list[Sought]](list)
    for row in missed:
        by_delivery[row.name.delivery[1]].append(row)
    # A delivery had all the missed rows, unless some were gone by then.
    for rows in (missed, *by_delivery.values()):
        lacking = sum(row.name.source for row in followed.union(rows))
        if any((total + lacking) % 2**64 == row.name.delivery[1] for total in totals for row in rows):
            return set(rows)
    return set()


def _made_rows(home: Home, sought: Sequence[Sought]) -> set[int]:
    """Those that have the corrected text of a row that was not found."""
    rows = rows_by(home.hashes.chosen, (row.name.becomes for row in sought if row.found == NONE))
    return {at for own in rows.values() for at in own}


def _when_nothing_is_new(
    home: Home, name: RowName, moved: Mapping[int, Place], rows: Mapping[int, list[int]]
) -> Lapse:
    if name.chosen in moved:
        return Lapse("changed", moved[name.chosen])
    if name.becomes in rows:
        return Lapse("made", home.places(rows[name.becomes][:1])[0])
    return Lapse("gone")


def ids_that_went(home: Home, missed: Sequence[Sought]) -> set[int]:
    """Those that no row has, though the nearest row that is still there has kept its own."""
    keeps_ids = home.keeps_ids(missed)
    before = {row.name.beside: row.name.id for row in missed if row.name.id}
    went = {row.name.id for row in missed if row.name.id and keeps_ids(row.name)}
    for own in list(went):
        while (own := before.get(own, 0)) and own not in went:
            went.add(own)
    return went


def rows_by(hashes: HashArray, sought: Iterable[int]) -> dict[int, list[int]]:
    """The rows that have each of the `sought` hashes but 0, in order."""
    rows, found = (
        np.flatnonzero(is_among(hashes, np.fromiter(filter(None, sought), np.uint64))),
        defaultdict(list),
    )
    for row, value in zip(rows.tolist(), hashes[rows].tolist(), strict=True):
        found[value].append(row)
    return dict(found)


def likest(home: Home, lost: Sequence[Sought], among: Home, known: set[int]) -> tuple[IntArray, Array]:
    """For each row that `home` has lost, the row of `among` that begins most like it, and their similarity.

    It counts only if it is more like it than the rows that were beside it, which are known to be others.
    The `known` rows of `among` are passed over.
    """
    from rapidfuzz.distance.Indel import normalized_similarity
    from rapidfuzz.process import cdist

    texts, sides = [row.text for row in lost], [(row.name.before, row.name.after) for row in lost]
    present = rows_by(home.hashes.chosen, (key for keys in sides for key in keys))
    beside = [[int(home.rows[present[key][0]]) for key in keys if key in present] for keys in sides]

    def search(_: object) -> tuple[IntArray, Array]:
        best, scores = np.full(len(lost), NONE), np.zeros(len(lost))
        free = np.delete(np.arange(len(among.rows)), list(known))
        step = min(50_000, max(1, _BLOCK_PAIRS // len(lost)))
        if len(lost) * len(free) > _MOST_PAIRS:
            return best, scores
        for start in range(0, len(free), step):
            block = free[start : start + step]
            alike = cdist(texts, home.index.previews(among.rows[block]), scorer=normalized_similarity)
            better = alike.max(axis=1) > scores
            best[better], scores[better] = block[alike.argmax(axis=1)][better], alike.max(axis=1)[better]
        for at, (text, rows) in enumerate(zip(texts, beside, strict=True)):
            if best[at] == NONE or not text or among.rows[best[at]] in rows:
                scores[at] = 0
                continue
            own, *others = home.index.previews(np.array([among.rows[best[at]], *rows], np.int64))
            usual = max((normalized_similarity(text, other) for other in others), default=0)
            if _shares_passage(text, own) and not any(_shares_passage(text, other) for other in others):
                scores[at] = max(scores[at], SAME)
            elif scores[at] <= usual + 1e-6 < 1:
                scores[at] = 0
        return best, scores

    source = source_of(home.index.dataset)
    stamp = f"{source.stamp}-{hash_bytes(ascii((among.splits, texts, sorted(known), beside)).encode())}"
    name = f"rows of {', '.join(among.splits)} like those that {', '.join(home.splits)} has lost"
    return source.keep(name, stamp, search)


def _shares_passage(old: str, new: str) -> bool:
    """As when something is put in front of a text."""
    shared = SequenceMatcher(None, old, new, autojunk=False).find_longest_match().size
    return shared >= max(_PASSAGE, len(old) / 2)
