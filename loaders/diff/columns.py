"""Which splits and columns of two deliveries answer to each other."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import IntArray, is_empty, matches, to_numpy
from loaders.core.field import hash_texts
from loaders.core.finding import WHOLE_ROW
from loaders.core.spelling import listed
from loaders.core.splits import role_of
from loaders.diff.delivery import ID, Delivery
from loaders.diff.pairing import Side, combined

#: Values that each container spells in its own way, and the part of them that is only spelling.
_SPELLINGS = {r"(?s)^\[.*\]$": r"""[\[\]'",\s]+""", r"(?i)^(true|false|-?[0-9]+(\.[0-9]+)?)$": r"\.0+$"}
_SAMPLE_ROWS = 1000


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


def sides_of(old: Delivery, new: Delivery, splits: tuple[IntArray, IntArray]) -> list[Side]:
    """What is compared. Across containers, 1.0 is 1, True is true, and a list is its items."""
    columns = [dict(old.columns), dict(new.columns)]
    for name in new.columns if old.container != new.container else ():
        for shape, spelling in _SPELLINGS.items():
            if name != WHOLE_ROW and any(_is_all(each[name], shape) for each in columns):
                for each in columns:
                    plain = pc.ascii_trim_whitespace(pc.replace_substring_regex(each[name], spelling, " "))
                    each[name] = plain if name in new.main else pc.ascii_lower(plain)
    ids = [each.pop(ID, None) for each in columns]
    return [
        Side(
            split,
            own,
            {name: hash_texts(column) for name, column in own.items()},
            new.main,
            named,
            each.decided,
        )
        for each, split, own, named in zip((old, new), splits, columns, ids, strict=True)
    ]


def _is_all(column: pa.Array, shape: str) -> bool:
    sample = column[:_SAMPLE_ROWS]
    filled = ~is_empty(sample)
    return bool(filled.any() and matches(sample, shape)[filled].all())


def _renumbered(old: Delivery, new: Delivery, main: tuple[str, ...]) -> bool:
    """Whether the ids are running numbers in both, under which a run of rows has shifted."""
    numbers = []
    for each in (old, new):
        counted = matches(each.columns[ID], "^[0-9]{1,18}$")
        own = np.full(len(each), -1)
        own[counted] = to_numpy(each.columns[ID].filter(counted).cast(pa.int64()))
        running = (np.diff(own) == 1) | (np.diff(each.splits) != 0) | ~counted[1:] | ~counted[:-1]
        if not running.all() or 2 * counted.sum() <= len(each):
            return False
        numbers.append(own)
    contents = [combined(*(hash_texts(each.columns[name]) for name in main)) for each in (old, new)]
    kept = np.isin(combined(contents[0], numbers[0]), combined(contents[1], numbers[1]))
    return bool(np.count_nonzero(np.isin(contents[0], contents[1]) & ~kept) > 2)
