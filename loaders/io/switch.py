"""Replace some files of a folder by others, so that a crash at any moment leaves one set or the other.

A rename changes one name, and a set has many. There are three ways round that, tried in this order:

1. *Exchange*: build a twin of the folder from hard links, and have Linux swap the two in one call.
2. *Links*: turn each name into a symbolic link through `live`, which points at the old set; point
   `live` at the new set; then move each file onto its link. This serves NFS, macOS and folders that
   should not be swapped. The names of the set that is not live dangle meanwhile.
3. *Moves*, where there are no links: move the old set out, then the new set in. A crash can leave
   part of one set, never a mix, and `settle` completes it.

The staging folder holds the files in `new/` and `old/`, the journal `names` of both, and `live`.
"""

from __future__ import annotations

import ctypes
import json
import os
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import xxhash

from loaders.io.atomic import sync_folder, write_atomic

STAGING = ".batchlens-staging"
LOCK = "lock"

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def switch(folder: Path, old: Collection[str], new: Collection[str]) -> None:
    """Put the staged files `new` in place of `old`. `settle` must follow, also after an error."""
    staging, names = folder / STAGING, sorted({*old, *new})
    write_atomic(staging / "names", json.dumps(names))
    if _exchange(folder, names, new):
        return
    if _has_links(staging):
        for name in old:
            _made_way(staging / "old" / name).hardlink_to(folder / name)
        _point(staging, staging / "live", "old")
        for name in names:
            link = _made_way(folder / name)
            _point(staging, link, os.path.relpath(staging / "live" / name, link.parent.resolve()))
        _sync(folder, names)
        _point(staging, staging / "live", "new")
        sync_folder(staging)
    else:
        write_atomic(staging / "live", "old")
        for name in old:
            (folder / name).replace(_made_way(staging / "old" / name))
        _sync(folder, names)
        write_atomic(staging / "live", "new")


def settle(folder: Path) -> None:
    """Make the live set plain files again, and empty the staging folder but for its lock."""
    staging = folder / STAGING
    live = staging / "live"
    if os.path.lexists(live):
        chosen = staging / (live.readlink() if live.is_symlink() else live.read_text("ascii"))
        names = _journal(folder)
        for name in names:
            place = folder / name
            stands_in = place.is_symlink() and STAGING in place.readlink().parts
            if (chosen / name).exists() and (stands_in or not os.path.lexists(place)):
                (chosen / name).replace(_made_way(place))
            elif stands_in:
                place.unlink()
        _sync(folder, names)
        for parent in {(folder / name).parent for name in names} - {folder}:
            with suppress(OSError):
                parent.rmdir()
        live.unlink()
    _clear_twin(folder)
    for entry in staging.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != LOCK:
            entry.unlink()


def files_under(folder: Path) -> Iterator[str]:
    """The relative names of all files and links below `folder`, staging aside."""
    for entry in sorted(folder.iterdir()):
        if entry.is_symlink() or not entry.is_dir():
            yield entry.name
        elif entry.name != STAGING:
            yield from (f"{entry.name}/{name}" for name in files_under(entry))


def _exchange(folder: Path, names: Collection[str], new: Collection[str]) -> bool:
    """Swap the folder for a twin that has the new set. False, with nothing changed, if that cannot be."""
    twin = _twin(folder)
    try:
        if not _may_swap(folder, names):
            return False
        twin.mkdir()
        others = set(files_under(folder)).difference(names)
        # The journal goes first, so that a half-built twin can be cleared. The lock must stay in reach.
        for name in [f"{STAGING}/names", f"{STAGING}/{LOCK}", *others]:
            os.link(folder / name, _made_way(twin / name), follow_symlinks=False)
        for name in new:
            _made_way(twin / name).hardlink_to(folder / STAGING / "new" / name)
        for parent in {Path(name).parent for name in [*others, *new]}:
            if (folder / parent).is_dir():
                os.chown(twin / parent, -1, (folder / parent).stat().st_gid)
                shutil.copystat(folder / parent, twin / parent)
                os.utime(twin / parent)
        _sync(twin, new)
    except OSError:
        return False
    swapped = _swap(twin, folder)
    sync_folder(folder.parent)
    return swapped


def _may_swap(folder: Path, names: Collection[str]) -> bool:
    """Folders cannot be hard-linked, so a swap must not take anyone else's away, nor one in use."""
    if sys.platform != "linux" or Path.cwd().is_relative_to(folder):
        return False
    ours = {folder, *((folder / name).parent for name in names)}
    inner = {entry for parent in ours if parent.is_dir() for entry in parent.iterdir() if entry.is_dir()}
    return inner <= {*ours, folder / STAGING} and all(
        not parent.is_symlink() and parent.stat().st_uid == os.geteuid() for parent in ours if parent.exists()
    )


def _swap(first: Path, second: Path) -> bool:
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    if renameat2 is None:
        return False
    return bool(renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0)


def _clear_twin(folder: Path) -> None:
    """Remove the twin, which is the old folder after a swap. A file that lives only there is spared."""
    twin = _twin(folder)
    if not twin.is_dir():
        return
    ours = set(_journal(twin))
    for name in list(files_under(twin)):
        file, original = twin / name, folder / name
        if name not in ours and not os.path.lexists(original):
            file.replace(_made_way(original))
        elif name in ours or os.path.samestat(file.lstat(), original.lstat()):
            file.unlink()
    shutil.rmtree(twin / STAGING, ignore_errors=True)
    for parent, _, _ in os.walk(twin, topdown=False):
        with suppress(OSError):
            Path(parent).rmdir()


def _twin(folder: Path) -> Path:
    # Named by a hash, since the folder's own name may already be as long as a name can be.
    return folder.parent / f".batchlens-twin-{xxhash.xxh3_64_hexdigest(os.fsencode(folder.name))}"


def _journal(folder: Path) -> list[str]:
    path = folder / STAGING / "names"
    return list(json.loads(path.read_bytes())) if path.exists() else []


def _has_links(staging: Path) -> bool:
    try:
        (staging / "hard").hardlink_to(staging / "names")
        (staging / "soft").symlink_to("names")
    except OSError:
        return False
    # Windows cannot replace a link to a folder in one step.
    return os.name == "posix"


def _point(staging: Path, link: Path, target: str) -> None:
    (staging / "link").symlink_to(target)
    (staging / "link").replace(link)


def _made_way(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _sync(folder: Path, names: Collection[str]) -> None:
    for parent in {folder, *((folder / name).parent for name in names)}:
        sync_folder(parent)
