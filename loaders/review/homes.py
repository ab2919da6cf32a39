"""Where to look for a decision's row today: in which file, splits and columns."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable

from loaders.core.decisions import Decision, FormerName, RowName
from loaders.io.access import without_compression
from loaders.kinds.source import source_of
from loaders.review.keys import read_columns
from loaders.review.rows import RowIndex


def successors(index: RowIndex, names: set[str]) -> dict[str, str]:
    """For each file that a review names, the one that now stands for it, under whatever name."""
    plain = {without_compression(name): index.main_file(name) for name in index.files}
    found = {name: index.main_file(name) for name in names}
    gone = sorted(names - set(index.files) - {""})
    found |= {name: plain.get(without_compression(name), name) for name in gone}
    gone = [name for name in gone if found[name] not in index.files]
    fresh = set(plain.values()) - set(found.values()) if gone else set()
    traits: list[Callable[[str], str]] = [
        _stem,
        lambda name: posixpath.basename(_stem(name)),
        lambda name: "",
    ]
    for trait in traits:
        heirs, claims = defaultdict[object, list[str]](list), defaultdict[object, list[str]](list)
        for group, members in ((heirs, fresh), (claims, gone)):
            for name in members:
                group[index.role(name), trait(name)].append(name)
        for value, (name, *rivals) in claims.items():
            if len(heirs[value]) == 1 and not rivals:
                found[name] = heirs[value][0]
                gone.remove(name)
                fresh.remove(found[name])
    return found


def _stem(name: str) -> str:
    return posixpath.splitext(without_compression(name))[0]


def home_splits(index: RowIndex, file: str, former: bool) -> tuple[str, ...]:
    """The splits of a file, or if that is gone those with its role. A row is never followed into others.

    A split may have lost the name that gave its role, or have got one.
    """
    if file in index.files and not former:
        return index.homes[file]
    roles, role = {name: index.role(name) for name in index.files}, index.role(file)
    heirs = [name for name in roles if roles[name] == role] or [
        name for name in roles if None in (role, roles[name])
    ]
    return tuple(dict.fromkeys(split for name in heirs for split in index.homes[name]))


def column_names(index: RowIndex, d: Decision, split: str) -> dict[str, str]:
    """Today's name for each column that was decided on. In another container they may go by their order."""
    if isinstance(d.row, FormerName):
        return {}
    row: RowName = d.row
    spec = source_of(index.dataset).spec
    if d.partner and d.file in index.files and index.main_file(d.file) != d.file:
        return {"source": "target", "target": "source"}
    if not (formats := spec.formats_of(split)):
        return dict(zip(row.columns, row.columns, strict=True))
    read = read_columns(index.dataset, formats[0])
    known = {name.lower(): name for name in (*spec.columns, *read)}
    names = {}
    for at, name in enumerate(row.columns):
        is_lost = name.lower() not in known and name.partition(".")[0].lower() not in known
        is_taken = at >= len(read) or read[at].lower() in map(str.lower, row.columns)
        names[name] = read[at] if is_lost and not is_taken else known.get(name.lower(), name)
    return names


def under_present_names(index: RowIndex, d: Decision, file: str) -> Decision:
    """A correction whose row stands in `file`, with that file's names for its columns."""
    names = column_names(index, d, index.homes[file][0]) if d.changes else {}
    if all(old == new for old, new in names.items()):
        return d
    return d._replace(changes=tuple(sorted((names.get(column, column), text) for column, text in d.changes)))
