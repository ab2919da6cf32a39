"""Find each decision's row again, after the files have changed.

A review knows only some rows of the old delivery: those that were decided on, and how many twins each had.
They are put to `match` with a stand-in for each twin. So as many copies stay as the reviewer left.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count

import numpy as np

from loaders.core.arrays import IntArray, is_among
from loaders.core.decisions import Decision, Lapse, Placed, RowName
from loaders.core.finding import Place
from loaders.io.tasks import Runner, collector_paused
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import SourceRows, column_of
from loaders.review import upgrade
from loaders.review.homes import column_names, home_splits, successors, under_present_names
from loaders.review.keys import Hashes, all_hashes
from loaders.review.lapses import NEAR, Home, Sought, lapses_of
from loaders.review.match import RowKeys, match
from loaders.review.moves import moves_of
from loaders.review.naming import Deliveries, old_texts
from loaders.review.rows import NONE, RowIndex

#: Of equal rows that have become fewer, which keep a row first. A pinned one stands where it stood.
_PINNED, _KEPT, _CORRECTED, _EXCLUDED = range(4)
#: The splits to look in, and the columns to go by. Formats 1 to 3 have none.
_Search = tuple[tuple[str, ...], tuple[str, ...] | None]


@dataclass
class Placement:
    """Each decision's places: its row's first, and then those of further copies."""

    decisions: Sequence[Decision]
    places: list[list[Place]]
    #: The decisions whose rows the files have, but these options leave out.
    elsewhere: set[int] = field(default_factory=set)
    homes: list[tuple[Home, list[Sought]]] = field(default_factory=list)

    def placed(self) -> list[Placed]:
        found: list[Placed] = []
        for at, (d, places) in enumerate(zip(self.decisions, self.places, strict=True)):
            found += ((d, place) for place in places)
            if not places and at not in self.elsewhere:
                found.append((d, None))
        return found

    def lapses(self, wanted: Callable[[Decision], bool]) -> dict[Decision, Lapse]:
        """For those of the `wanted` decisions that have no place."""
        lost = {
            at for at, d in enumerate(self.decisions) if not self.places[at] and wanted(d)
        } - self.elsewhere
        found = {self.decisions[at]: Lapse("gone") for at in sorted(lost)}
        for home, rows in self.homes:
            own = [row for row in rows if not lost.isdisjoint(row.decisions)]
            in_own_split = dict(zip(own, lapses_of(home, own, rows), strict=True))
            for row, lapse in (in_own_split | moves_of(home, in_own_split, self.homes)).items():
                found |= {self.decisions[at]: lapse for at in row.decisions if at in lost}
        return found


@collector_paused()
def locate(index: RowIndex, decisions: Sequence[Decision], runner: Runner | None = None) -> Placement:
    index, result = index.delivered, Placement(decisions, [[] for _ in decisions])
    files = {d.file: d.file for d in decisions} | successors(index, {d.file for d in decisions if d.line})
    deliveries, splits_of = Deliveries(index), cache(lambda file, former: home_splits(index, file, former))
    rows = index.find([(files[d.file], d.line) for d in decisions]).tolist()
    groups = defaultdict[_Search, list[int]](list)
    key: _Search
    pins, changed, renamed = [NONE] * len(decisions), set[Hashable](), dict[Hashable, tuple[str, ...]]()
    for at, d in enumerate(decisions):
        name, file = d.row, files[d.file]
        if not d.line or (isinstance(name, RowName) and name.words):
            continue
        if not isinstance(name, RowName):
            groups[key := (splits_of(file, True), None)].append(at)
            changed.add(key)
        elif index.spans:
            splits = splits_of(file, False)
            if (way := (d.file, d.partner, name.columns)) not in renamed:
                renamed[way] = tuple(column_names(index, d, next(iter(splits or index.spans))).values())
            groups[key := (splits, renamed[way])].append(at)
            now = deliveries[file] if rows[at] != NONE else (0, 0)
            if now[0] == name.delivery[0] or (
                rows[at] != NONE and name.copies[2] == 1 and index.sources[rows[at]] == name.source
            ):
                pins[at] = rows[at]
            if now != name.delivery:
                changed.add(key)
    checksums = upgrade.Checksums(decisions if changed else ())
    for key, own in groups.items():
        splits, columns = key
        if key not in changed:
            for at in own:
                result.places[at].append((files[decisions[at].file], decisions[at].line))
            continue
        if columns is None:
            hashes, names, pinned = upgrade.as_current(index, [decisions[at] for at in own], files)
            others = hashes.take(slice(0))
        else:
            hashes, others = all_hashes(index, columns, runner or Runner())
            names = [checksums.name_of(decisions[at]) for at in own]
            pinned = [pins[at] for at in own]
        home = Home(index, splits, hashes)
        sought = _sought(decisions, own, names, pinned)
        _place(result, home, sought)
        _set_aside(result, sought, others)
        result.homes.append((home, sought))
    return result


def _sought(
    decisions: Sequence[Decision], own: Iterable[int], names: Iterable[RowName], pins: Iterable[int]
) -> list[Sought]:
    """The decisions on one row go together."""
    rows: dict[Hashable, Sought] = {}
    for at, name, pin in zip(own, names, pins, strict=True):
        d = decisions[at]
        key = (
            (name.values, name.chosen)
            if name.copies[2] == 1
            else (name.values, d.file, d.line, name.delivery)
        )
        row = rows.setdefault(key if pin == NONE else pin, Sought(name, d.text, pin))
        row.decisions.append(at)
        row.actions.add(d.action)
        row.codes.add(d.code)
        row.name = name if name.becomes else row.name
    return list(rows.values())


def _place(result: Placement, home: Home, sought: list[Sought]) -> None:
    new = home.hashes
    names = [row.name if row.pin == NONE else home.as_it_is(row.name, row.pin) for row in sought]
    old = [*zip(names, sought, strict=True), *((name, None) for name in _twins(names, new))]
    old.sort(key=lambda each: each[0].copy)
    values, ids, chosen = np.array([name[:3] for name, _ in old], np.uint64).T
    ranks = np.array([_KEPT if row is None else _rank(row) for _, row in old])
    pins = np.array([NONE if row is None else row.pin for _, row in old])
    before = RowKeys(np.zeros(len(old), np.int32), values, ids, chosen, ranks, pins)
    now = RowKeys(np.zeros(len(home.rows), np.int32), new.values, new.ids, new.chosen, None, home.rows)
    partners = match(before, replace(now, renumbered=home.is_renumbered(sought)))
    for (name, row), at in zip(old, partners.tolist(), strict=True):
        if at != NONE and (name.values == new.values[at] or name.chosen == new.chosen[at]):
            home.take(at, row)
        elif row is not None:
            row.namesake = at
    decided = [(name, row) for name, row in old if row is not None and row.actions != {"accept"}]
    _follow_spacing(home, [row for row in sought if row.found == NONE and not row.codes & NEAR])
    found = [row for row in sought if row.found != NONE]
    for row, place in zip(found, home.places([row.found for row in found]), strict=True):
        for at in row.decisions:
            result.places[at].append(place)
    _follow_ids(result, home, [row for row in sought if row.found == NONE and row.namesake != NONE])
    _take_copies(result, home, decided)


def _follow_spacing(home: Home, lost: Sequence[Sought]) -> None:
    """To a row that differs only in the spaces between its words."""
    new, spaced = home.hashes, np.array([row.name.spaced or row.name.chosen for row in lost], np.uint64)
    alike = np.flatnonzero(is_among(new.spaced, spaced[spaced != 0])).tolist() if lost else []
    free = {(int(new.ids[at]), int(new.spaced[at])): at for at in reversed(alike) if at not in home.taken}
    for row, key in zip(lost, spaced.tolist(), strict=True):
        if (at := free.pop((row.name.id, key), None)) is not None:
            home.take(at, row)


def _rank(row: Sought) -> int:
    if row.pin != NONE:
        return _PINNED
    return _EXCLUDED if "exclude" in row.actions else _CORRECTED if "correct" in row.actions else _KEPT


def _twins(names: Sequence[RowName], new: Hashes) -> Iterator[RowName]:
    """A stand-in for each undecided twin that could be matched, with what is known of its name."""
    groups = defaultdict[int, list[RowName]](list)
    for name in names:
        if name.copies[2] > 1:
            groups[name.chosen or name.values].append(name)
    keys = np.fromiter(groups, np.uint64, len(groups))
    present = Counter(np.concatenate([own[is_among(own, keys)] for own in (new.values, new.chosen)]).tolist())
    for key, own in groups.items():
        numbers, most = {name.copy for name in own}, present[key]
        free = (number for number in count(1) if number not in numbers)
        known: list[tuple[int, ...]] = [name[:3] for name in own]
        for level in range(3):
            # At each level one more of the three hashes is not known.
            have = Counter(each[level:] for each in known)
            had = {
                name[:3][level:]: name.copies[level]
                for name in sorted(own, key=lambda name: name.copies[level])
            }
            for part, total in had.items():
                more = [(0,) * level + part] * min(total - have[part], most)
                known += more
                yield from (RowName(each[0], each[1], each[2], copy=next(free)) for each in more)


def _follow_ids(result: Placement, home: Home, rows: Sequence[Sought]) -> None:
    """A row that has only kept its id is still excluded, and corrected if those columns are as they were."""
    index, corrections = home.index, defaultdict[tuple[str, ...], list[tuple[int, Place]]](list)
    same = [row for row, is_same in zip(rows, home.are_namesakes(rows), strict=True) if is_same]
    for row, place in zip(same, home.places([row.namesake for row in same]), strict=True):
        for at in row.decisions:
            d = under_present_names(index, result.decisions[at], place[0])
            if d.action == "exclude":
                result.places[at].append(place)
                home.taken[row.namesake] = row
            elif d.changes:
                corrections[tuple(column_of(name, index.dataset) for name, _ in d.changes)].append(
                    (at, place)
                )
    for columns, own in corrections.items():
        blocks = SourceRows(source_of(index.dataset)).blocks(place for _, place in own)
        now = {
            (block.file, line): value
            for block in blocks
            for line, value in zip(block.lines.tolist(), old_texts(block, columns).tolist(), strict=True)
        }
        for at, place in own:
            if isinstance(name := result.decisions[at].row, RowName) and name.was == now.get(place):
                result.places[at].append(place)


def _take_copies(result: Placement, home: Home, decided: Sequence[tuple[RowName, Sought]]) -> None:
    """A further copy of a row is excluded if any copy was, and is otherwise corrected."""
    new, by_key = home.hashes, dict[Hashable, Sought]()
    for name, row in sorted(decided, key=lambda each: "exclude" in each[1].actions):
        by_key |= {name.values: row, (name.id, name.chosen): row} if row.name.columns else {name.values: row}
    hashes = np.array([name[:3] for name, _ in decided], np.uint64).reshape(-1, 3).T
    copies: IntArray = np.flatnonzero(is_among(new.values, hashes[0]) | is_among(new.chosen, hashes[2]))
    free = [at for at in copies.tolist() if at not in home.taken]
    for at, place in zip(free, home.places(free), strict=True):
        values, own_id, chosen = int(new.values[at]), int(new.ids[at]), int(new.chosen[at])
        if known := by_key.get(values) or by_key.get((own_id, chosen)):
            row = known
            # Where a split's files are gone, the copy may be one that another split always had.
            if row.name.columns and row.found != NONE and not home.share_split(at, row.found):
                continue
            for decision in row.decisions:
                d = result.decisions[decision]
                if d.action != "accept" and upgrade.takes_copies(d, place[0]):
                    result.places[decision].append(place)
                    home.taken[at] = row


def _set_aside(result: Placement, sought: Sequence[Sought], others: Hashes) -> None:
    lost = [row for row in sought if row.found == NONE and len(others.keys)]
    there = is_among(np.array([row.name.chosen for row in lost], np.uint64), others.chosen)
    for row, is_there in zip(lost, there, strict=True):
        result.elsewhere.update(at for at in row.decisions if is_there and not result.places[at])
