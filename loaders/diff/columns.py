"""Which splits and columns of two deliveries answer to each other."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from loaders.core import Dataset
from loaders.core.arrays import IntArray, combined, is_among, mix
from loaders.core.finding import WHOLE_ROW
from loaders.core.spelling import listed
from loaders.core.splits import role_of
from loaders.diff.delivery import ID, Delivery
from loaders.review.match import RowKeys
from loaders.review.rows import NONE


def split_names(old: list[str], new: list[str]) -> dict[str, str]:
    """The new name of each old split. Lone files are each other's, whatever they are called."""
    names = {name: name for name in old}
    gone, come = ([name for name in own if name not in other] for own, other in ((old, new), (new, old)))
    if len(old) == len(new) == 1:
        return {old[0]: new[0]}
    for role in map(role_of, gone):
        before, now = ([name for name in each if role_of(name) == role] for each in (gone, come))
        names |= {before[0]: now[0]} if len(before) == len(now) == 1 else {}
    return names


def with_shared_columns(old: Delivery, new: Delivery) -> tuple[Delivery, Delivery, list[str]]:
    """Both with the same columns under the new one's names, and notes on those that were left out."""
    gone, come = ([n for n in a.main if n not in b.columns] for a, b in ((old, new), (new, old)))
    names = dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}
    notes = [f"The column {listed([was])} is compared with {listed([now])}." for was, now in names.items()]
    old = replace(
        old,
        columns={names.get(name, name): column for name, column in old.columns.items()},
        main=tuple(names.get(name, name) for name in old.main),
        encoded={names.get(name, name): own for name, own in old.encoded.items()},
    )
    shared = [name for name in new.columns if name in old.columns]
    main = tuple(name for name in shared if name in old.main + new.main)
    if not main:
        theirs, ours = (f"{listed(each.main)} ({each.dataset.kind})" for each in (old, new))
        raise ValueError(
            f"The old delivery has {theirs}, but the new one has {ours}. Read both as the same kind."
        )
    for word, each in (("old", old), ("new", new)):
        if own := [name for name in each.columns if name not in shared]:
            notes.append(f"Not compared, since only the {word} delivery has it: {listed(own)}.")
    if ID in shared and _renumbered(old, new, main):
        shared.remove(ID)
        notes.append("The ids only count the rows, and were given anew. So rows are compared by content.")
    old, new = (
        replace(
            each,
            columns={name: each.columns[name] for name in shared},
            main=main,
            encoded={name: own for name, own in each.encoded.items() if name in shared},
        )
        for each in (old, new)
    )
    return old, new, notes


def row_keys(delivery: Delivery, reviewed: Dataset, splits: IntArray, apart: Collection[str]) -> RowKeys:
    """The main columns count in any order, as when the sides of a pair were swapped.

    The columns that give the splits are `apart`, so that a row which has moved is still the same.
    """
    hashes = {name: column.hashes for name, column in delivery.columns.items()}
    compared = [own for name, own in hashes.items() if name not in apart]
    ranks = np.zeros(len(delivery) + 1, np.int8)
    for rank, action in enumerate(("correct", "exclude"), 1):
        ranks[delivery.index.find([place for d, place in reviewed.decisions if d.action == action])] = rank
    chosen = hashes[WHOLE_ROW].copy()
    for name in delivery.main:
        chosen += mix(hashes[name])
    ids = hashes[ID] if ID in hashes else np.zeros(len(delivery), np.uint64)
    return RowKeys(splits, combined(*compared) | np.uint64(1), ids, chosen, ranks[:-1], complete=True)


def _are_running(ids: IntArray, splits: IntArray) -> bool:
    counted = ids != NONE
    running = (np.diff(ids) == 1) | (np.diff(splits) != 0) | ~counted[1:] | ~counted[:-1]
    return bool(running.all() and 2 * counted.sum() > len(ids))


def _renumbered(old: Delivery, new: Delivery, main: tuple[str, ...]) -> bool:
    """Whether the ids are running numbers in both, under which a run of rows has shifted."""
    numbers = [each.numbers for each in (old, new) if each.numbers is not None]
    if len(numbers) < 2:
        return False
    for each, own in zip((old, new), numbers, strict=True):
        in_files = each.index.shares_files and _are_running(
            own[each.index.keys.argsort()], np.zeros(len(own), int)
        )
        if not (in_files or _are_running(own, each.index.splits)):
            return False
    contents = [combined(*(each.columns[name].hashes for name in main)) for each in (old, new)]
    kept = is_among(combined(contents[0], numbers[0]), combined(contents[1], numbers[1]))
    return bool(np.count_nonzero(is_among(contents[0], contents[1]) & ~kept) > 2)
