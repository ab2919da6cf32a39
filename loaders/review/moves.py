"""Whether a row that its split has lost may stand, rewritten, in another split.

A decision keeps a checksum of every split, so only those that have a row which it has not seen are searched.
One of which it has no checksum may have such a row.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from loaders.core.arrays import is_among
from loaders.core.decisions import Lapse, RowName
from loaders.review.lapses import (
    LEAKS,
    NEAR,
    SAME,
    Home,
    Sought,
    accounted_for,
    ids_that_went,
    likest,
    rows_by,
)
from loaders.review.rows import NONE

#: All the homes of a review, each with the rows that were sought in it.
Homes = Sequence[tuple[Home, Sequence[Sought]]]


def moves_of(home: Home, lapses: Mapping[Sought, Lapse], homes: Homes) -> dict[Sought, Lapse]:
    """What other splits change about these `lapses`, which tell what became of rows in their own `home`."""
    others = [
        split
        for split, span in home.index.spans.items()
        if split not in home.splits and span.stop > span.start
    ]
    if not others or not (lost := _unexplained(home, lapses)):
        return {}
    checksums = {split: _checksums(home.of_splits([split]), lost, homes) for split in others}
    by_splits = defaultdict[tuple[str, ...], list[Sought]](list)
    for row in lost:
        if changed := tuple(split for split in others if checksums[split].isdisjoint(row.name.splits)):
            by_splits[changed].append(row)
    missed = [
        row for each, sought in homes if each is home for row in sought if row.found == row.namesake == NONE
    ]
    absent_ids, moves = ids_that_went(home, missed), {}
    for splits, rows in by_splits.items():
        away = home.of_splits(splits)
        for row, at in zip(rows, _suspects(home, rows, away, homes), strict=True):
            if at != NONE:
                moves[row] = Lapse("changed", away.places([at])[0])
            elif row.name.id not in absent_ids and lapses[row].fate != "changed":
                moves[row] = Lapse("changed", is_likely_gone=True)
    return moves


def _unexplained(home: Home, lapses: Mapping[Sought, Lapse]) -> list[Sought]:
    """Without those that are found, and spare copies, whose text stays in their twins anyway."""
    twins = [at for at, row in home.taken.items() if row is None]
    # Formats 1 to 3 know some rows only by their spelling, and others only by their tokens.
    kept_twins = {*home.hashes.chosen[twins].tolist(), *home.hashes.values[twins].tolist()} - {0}
    neighbours = _neighbours(home, [row.name for row, lapse in lapses.items() if lapse.fate == "made"])
    rows = []
    for row, lapse in lapses.items():
        has_twin = row.name.chosen in kept_twins or row.name.values in kept_twins
        is_spare = "correct" not in row.actions and (row.codes <= LEAKS or has_twin)
        if lapse.fate == "made":
            # Where the neighbours have closed up, the corrected text is that of some other row.
            is_found = (row.name.before, row.name.after) not in neighbours
        else:
            is_found = lapse.place is not None
        if not is_spare and not is_found:
            rows.append(row)
    return rows


def _neighbours(home: Home, names: Sequence[RowName]) -> set[tuple[int, int]]:
    """Each row that was before one of these, with the row that follows it today. The split's ends are 0."""
    if not names:
        return set()
    chosen = np.pad(home.hashes.chosen, 1)
    rows = np.flatnonzero(is_among(chosen[:-1], np.array([name.before for name in names], np.uint64)))
    return set(zip(chosen[rows].tolist(), chosen[rows + 1].tolist(), strict=True))


def _checksums(split: Home, lost: Sequence[Sought], homes: Homes) -> set[int]:
    """Those of the deliveries of a split that had all of its rows. It may have lost decided ones since."""
    today = split.index.checksum(split.splits[0])
    arrived = is_among(split.hashes.chosen, np.array([row.name.becomes or 1 for row in lost], np.uint64))
    without_arrived = (today - int(split.index.sources[split.rows[arrived]].sum())) % 2**64
    own = ((home, sought) for home, sought in homes if tuple(home.splits) == tuple(split.splits))
    earlier = {row.name.delivery[1] for home, sought in own for row in accounted_for(home, sought)}
    return {today, without_arrived, *earlier}


def _share_ids(home: Home, away: Home) -> bool:
    """Whether each numbers its own rows, so that an id of one tells nothing in the other."""
    shared = np.count_nonzero(is_among(home.hashes.ids[home.hashes.ids != 0], away.hashes.ids))
    return bool(2 * shared > min(len(home.rows), len(away.rows)))


def _suspects(home: Home, lost: Sequence[Sought], away: Home, homes: Homes) -> list[int]:
    """For each, the row of `away` that has its id or begins much like it, or `NONE`."""
    decided = [
        each.rows[at]
        for each, _ in homes
        for at, row in each.taken.items()
        if row and "exclude" in row.actions
    ]
    known = set(np.flatnonzero(np.isin(away.rows, decided)).tolist())
    known.update(*rows_by(away.hashes.chosen, (row.name.becomes for row in lost)).values())
    namesakes = {} if _share_ids(home, away) else rows_by(away.hashes.ids, (row.name.id for row in lost))
    best, scores = likest(home, lost, away, known)
    suspects = []
    for row, like, score in zip(lost, best.tolist(), scores.tolist(), strict=True):
        if named := [at for at in namesakes.get(row.name.id, ()) if at not in known]:
            suspects.append(named[0])
        elif score >= SAME and not row.codes & (NEAR | LEAKS):
            suspects.append(like)
        else:
            suspects.append(NONE)
    return suspects
