"""Audio that a manifest names without its folder, and that lies some folders down."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa

from loaders.core import DataError
from loaders.core.arrays import TEXT
from loaders.core.splits import role_of
from loaders.io.access import allowed
from loaders.io.addresses import Address, walk
from loaders.io.listing import AUDIO_ENDINGS

_DEPTH = 5
#: A manifest without audio may lie in a home folder, which is not to be searched whole.
_GLANCED_FOLDERS = 5000


def lies_below(root: Path, names: Collection[str]) -> bool:
    """Whether a folder below `root` holds a file of one of these names."""
    bare = {name for name in names if "/" not in name and name.lower().endswith(AUDIO_ENDINGS)}
    if not bare:
        return False
    walked = islice(_walk(root), _GLANCED_FOLDERS)
    return any(exists(root / folder / name) for folder, own in walked for name in bare.intersection(own))


def exists(path: Path) -> bool:
    try:
        if isinstance(path, Address):
            return allowed(path).exists()
        return os.path.exists(allowed(path))  # noqa: PTH110 - Path.exists raises for a name that is too long.
    except (DataError, ValueError):
        return False


def folders_by_name(root: Path) -> dict[str, list[str]]:
    """For each name of an audio file, the folders below `root` that hold one."""
    found: dict[str, list[str]] = {}
    for folder, names in _walk(root):
        for name in names:
            if name.lower().endswith(AUDIO_ENDINGS):
                found.setdefault(name, []).append(folder)
    return found


def found_below(names: pa.Array, split: str, folders: Mapping[str, Sequence[str]]) -> pa.Array:
    """The path of each name that just one folder has. The others stay as they are, and so are missing.

    A folder that is named as another split does not count, since each split may number its files from 1.
    """
    role = role_of(split)
    every = {folder for own in folders.values() for folder in own}
    fitting = {folder for folder in every if role is None or role_of(folder) in (None, role)}

    def path_of(name: str) -> str:
        own = [folder for folder in folders.get(name, ()) if folder in fitting]
        return f"{own[0]}{name}" if len(own) == 1 else name

    return pa.array(map(path_of, names.to_pylist()), TEXT)


def _walk(root: Path) -> Iterator[tuple[str, list[str]]]:
    """Each folder, as the start of a path from `root`, with its files. Links to folders are not followed."""
    for folder, inner, names in walk(allowed(root)):
        parts = folder.relative_to(root).parts
        inner[:] = sorted(name for name in inner if len(parts) < _DEPTH and not name.startswith((".", "__")))
        start = "".join(f"{part}/" for part in parts)
        if start.isprintable():  # Arrow cannot hold a name that is not UTF-8.
            yield start, names
