"""The bytes of objects, through the spool and ahead of their use."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread

from loaders.io.ranges import SeekingReader
from loaders.io.spool import spool_limit, spooled
from loaders.io.stores import CONNECTIONS, Entry, fetch

#: Most looks at a file are at its beginning, so its first block is small.
_FIRST_BLOCK, _BLOCK = 1 << 18, 1 << 22
_BLOCKS_AHEAD = 4


def read_range(entry: Entry, start: int, size: int) -> bytes:
    """Just these bytes are fetched, unless the spool has them."""
    size = max(0, min(size, entry.size - start))
    return spooled((entry, start, size), partial(fetch, entry, start, size))


def in_background(work: Callable[[], object]) -> None:
    """For work that only fills the spool. An error is dropped: whoever needs the bytes meets it again."""
    if spool_limit():
        _queue(os.getpid()).put(work)


def begin_reading(entry: Entry) -> None:
    in_background(partial(read_range, entry, 0, _FIRST_BLOCK))


class RowsAhead:
    """Has each row fetched in the background, once while it is among those that are coming."""

    def __init__(self) -> None:
        self._coming: set[int] = set()

    def expect(self, rows: Sequence[int], fetch_row: Callable[[int], object]) -> None:
        earlier, self._coming = self._coming, set(rows)
        for row in rows:
            if row not in earlier:
                in_background(partial(fetch_row, row))


@cache
def _queue(process: int) -> SimpleQueue[Callable[[], object]]:
    """A fork has none of its parent's threads. Unlike an executor's, these do not hold up an exit."""
    queue: SimpleQueue[Callable[[], object]] = SimpleQueue()

    def serve() -> None:
        while True:
            with suppress(Exception):
                queue.get()()

    for _ in range(CONNECTIONS):
        Thread(target=serve, name="batchlens-fetch", daemon=True).start()
    return queue


class ObjectReader(SeekingReader):
    """Reads by blocks. The longer it has read straight on, the more blocks it asks for ahead."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._start, self._block = 0, b""
        self._run = 0

    def _size(self) -> int:
        return self._entry.size

    def _bytes_at(self, start: int, count: int) -> bytes | memoryview:
        if start >= self._entry.size:
            return b""
        if not 0 <= start - self._start < len(self._block):
            self._move(start)
        return memoryview(self._block)[start - self._start :][:count]

    def _move(self, position: int) -> None:
        start, size = _block_at(position)
        goes_on = bool(self._block) and start == self._start + len(self._block)
        self._run = self._run + 1 if goes_on else 0
        # The step from the first block does not count, since a sample takes that too.
        ahead = range(start + size, self._entry.size, _BLOCK)[: min(max(self._run - 1, 0) * 2, _BLOCKS_AHEAD)]
        for later in ahead:
            in_background(partial(read_range, self._entry, later, _BLOCK))
        self._start, self._block = start, read_range(self._entry, start, size)


def _block_at(position: int) -> tuple[int, int]:
    if position < _FIRST_BLOCK:
        return 0, _FIRST_BLOCK
    return position - (position - _FIRST_BLOCK) % _BLOCK, _BLOCK
