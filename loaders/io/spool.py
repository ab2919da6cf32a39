"""Bytes that are costly to get again, kept on disk up to a limit. The least recently used go first.

Every process of a user on a machine shares them. A piece is published by renaming, so none is seen in part.
"""

from __future__ import annotations

import getpass
import math
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import xxhash

from loaders.io.cache_folder import cache_folder, make_cache_folder
from loaders.io.permissions import PRIVATE_FOLDER

_DEFAULT_GB = "20"
#: A process writes this share of the limit between two sweeps.
_SLACK = 1 / 32
#: Each piece ends in its length, since a crash may leave a renamed file without its content.
_TRAILER = 8

_getting: weakref.WeakValueDictionary[str, threading.RLock] = weakref.WeakValueDictionary()
_guard = threading.Lock()
_unswept = math.inf


@dataclass(frozen=True)
class PassingFolder:
    """A temporary folder for data that must stay out of the cache. It goes with the object that made it."""

    path: Path

    @classmethod
    def make(cls) -> PassingFolder:
        folder = cls(Path(tempfile.mkdtemp(prefix="batchlens-")))
        weakref.finalize(folder, _remove, folder.path, os.getpid())
        return folder


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def spooled(
    key: object,
    get: Callable[[], bytes],
    start: int = 0,
    size: int | None = None,
    folder: PassingFolder | None = None,
) -> bytes:
    """What `get` gives, or `size` bytes of it from `start`. The `key` must change whenever that would."""
    name = xxhash.xxh3_128_hexdigest(ascii(key).encode())
    with _guard:
        lock = _getting.setdefault(name, threading.RLock())
    with lock:  # A thread that wants a piece which is on its way waits for it.
        piece = (folder.path if folder else spool_folder()) / name
        if (found := _read(piece, start, size)) is not None:
            return found
        data = get()
        _write(piece, data)
    return data[start : None if size is None else start + size]


def spool_folder() -> Path:
    """Each user has their own, also in a cache that a team shares."""
    return cache_folder() / f"spool-{os.getuid() if hasattr(os, 'getuid') else getpass.getuser()}"


def spool_limit() -> int:
    given = os.environ.get("BATCHLENS_SPOOL_GB") or _DEFAULT_GB
    with suppress(ValueError, OverflowError):
        if (limit := int(float(given) * 1e9)) >= 0:
            return limit
    raise ValueError(f"BATCHLENS_SPOOL_GB must be a number of gigabytes, such as 20, not {given!r}.")


def spool_size() -> int:
    return sum(size for _, size, _ in _pieces(spool_folder()))


def sweep(limit: int, folder: Path | None = None) -> None:
    """Remove the least recently used pieces until the rest take at most `limit` bytes."""
    kept = 0
    for _, size, piece in sorted(_pieces(folder or spool_folder()), reverse=True):
        kept += size
        if kept > limit:
            with suppress(OSError):
                piece.unlink()


def _pieces(folder: Path) -> list[tuple[int, int, Path]]:
    """The last use, the size and the path of each."""
    found = []
    for piece in folder.glob("*"):
        with suppress(OSError):  # Another process has swept it away.
            status = piece.stat()
            found.append((status.st_mtime_ns, status.st_size, piece))
    return found


def _read(piece: Path, start: int, size: int | None) -> bytes | None:
    with suppress(OSError), piece.open("rb") as file:
        length = file.seek(-_TRAILER, os.SEEK_END)
        if int.from_bytes(file.read(_TRAILER)) == length + 1:
            os.utime(piece)
            file.seek(start)
            left = max(length - start, 0)
            return file.read(left if size is None else min(size, left))
    return None


def _write(piece: Path, data: bytes) -> None:
    """A disk that is full or read-only costs only speed."""
    global _unswept
    limit = spool_limit()
    if len(data) + _TRAILER > limit / 2:
        return
    with _guard:
        _unswept += len(data) + _TRAILER
        is_due = _unswept > limit * _SLACK
        if is_due:
            _unswept = 0
    if is_due:
        sweep(int(limit * (1 - _SLACK)) - len(data) - _TRAILER, piece.parent)
    draft = piece.with_name(f"{piece.name}.{os.getpid()}")
    try:
        if piece.parent == spool_folder() and not piece.parent.is_dir():
            make_cache_folder()
            piece.parent.mkdir(PRIVATE_FOLDER, exist_ok=True)
        with draft.open("wb") as file:
            file.writelines([data, (len(data) + 1).to_bytes(_TRAILER)])
        draft.replace(piece)
    except OSError:
        with suppress(OSError):
            draft.unlink()


def _forget_threads() -> None:
    """A forked process has none of the threads that held these locks."""
    global _getting, _guard
    _getting, _guard = weakref.WeakValueDictionary(), threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
