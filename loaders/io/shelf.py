"""Plans and per-row arrays in the cache, for as long as they are in use and a little longer.

An entry holds only what is new in a result, and refers to its inputs for the rest. Each process that uses
it holds a shared lock on its mark. Whoever builds an entry removes the older ones of that work and corpus
which nobody holds.
"""

from __future__ import annotations

import errno
import json
import os
import shutil
import sys
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import xxhash

from loaders.core.phrases import warn
from loaders.core.sharing import Shelf, Work
from loaders.io.atomic import try_lock
from loaders.io.cache import cached
from loaders.io.cache_folder import cache_folder
from loaders.io.outline import Outline, Unstorable
from loaders.io.permissions import Readers
from loaders.io.store import Store

if sys.platform != "win32":
    import fcntl

Value = TypeVar("Value")

#: How many entries of one work and corpus stay when nobody holds them: large ones, and small ones.
_IDLE, _IDLE_SMALL = 2, 64
_SMALL_BYTES = 1 << 20


@dataclass(frozen=True)
class CacheShelf:
    #: Names the corpus.
    label: str
    #: Only those who may read all these may open an entry.
    paths: tuple[Path, ...]

    def joined(self, others: Sequence[Shelf]) -> Shelf:
        shelves = [self, *cast("Sequence[CacheShelf]", others)]
        label = " + ".join(shelf.label for shelf in shelves)
        return CacheShelf(label, tuple(path for shelf in shelves for path in shelf.paths))

    def keep(self, work: Work, build: Callable[[], Value]) -> Value:
        """Where the cache cannot take the result, this process has it for itself."""
        try:
            outline = Outline(work)
        except Unstorable:
            return build()
        readers, family = Readers.of(self.paths), _digest((self.label, work.name))
        series = _digest((family, _code_digest(), readers, outline.inputs, work.settings))
        mark, built = f"mark-{family}-{series}", list[Value]()

        def store_it(store: Store) -> tuple[Any, ...]:
            entry = store.folder.parent
            if entry.parent == cache_folder():
                (entry / mark).touch()
            built.append(build())
            _sweep(family)
            return entry.name, json.dumps(outline.encode(built[0])), outline.arrays

        try:
            entry, text, arrays = cached(
                f"{self.label} ({work.name})", (series, work.turn), "", store_it, readers
            )
        except (OSError, Unstorable) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                warn(f"Each process makes its own {work.name}. {error}", stacklevel=2)
            return built.pop() if built else build()
        _hold(cache_folder() / entry / mark, arrays)
        outline.arrays = list(arrays)
        return cast("Value", outline.decode(json.loads(text)))


class _Hold:
    """A shared lock on a mark, until this is collected."""

    def __init__(self, mark: Path) -> None:
        handle = os.open(mark, os.O_RDONLY)
        weakref.finalize(self, os.close, handle)
        if sys.platform != "win32":
            fcntl.flock(handle, fcntl.LOCK_SH)


def _hold(mark: Path, arrays: Sequence[object]) -> None:
    """Until the last of the arrays is collected."""
    with suppress(OSError):
        hold = _Hold(mark)
        for array in arrays:
            weakref.finalize(array, id, hold)
        os.utime(mark)


def _is_held(mark: Path) -> bool:
    """Windows has no shared locks, but does not let a mapped file be removed either."""
    with mark.open("rb") as file:
        try:
            if sys.platform != "win32":
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _sweep(family: str) -> None:
    """The latest few idle entries stay, but of a series only one: a rank may be an epoch behind."""
    idle = []
    for mark in cache_folder().glob(f"entry-*/mark-{family}-*"):
        with suppress(OSError):
            if not _is_held(mark):
                size = sum(path.stat().st_size for path in mark.parent.glob("build-*/*"))
                idle.append((mark.stat().st_mtime_ns, mark, size < _SMALL_BYTES))
    seen, room = set[str](), {True: _IDLE_SMALL, False: _IDLE}
    for _, mark, is_small in sorted(idle, reverse=True):
        with suppress(OSError):
            if (lock := try_lock(mark.parent / "lock", "")) is None:
                continue  # It is being built.
            try:
                if mark.name in seen or not room[is_small]:
                    shutil.rmtree(mark.parent, ignore_errors=True)
                else:
                    seen.add(mark.name)
                    room[is_small] -= 1
            finally:
                lock.release()


def _digest(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(value).encode())


@cache
def _code_digest() -> str:
    """Of the whole package, since any part of it may bring work here."""
    digest = xxhash.xxh3_128()
    for path in sorted(Path(__file__).resolve().parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
