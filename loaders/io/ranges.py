"""Streams over bytes that are fetched by their place."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any


class SeekingReader(io.RawIOBase):
    """Keeps the position. A subclass gives the size, and the bytes at a place."""

    _at = 0

    def _size(self) -> int:
        raise NotImplementedError

    def _bytes_at(self, start: int, count: int) -> bytes | memoryview:
        """At most `count`, and none at the end."""
        raise NotImplementedError

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (self._size() if whence == io.SEEK_END else self._at if whence else 0))
        return self._at

    def readinto(self, buffer: Any) -> int:
        data = self._next(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _next(self, count: int) -> bytes | memoryview:
        data = self._bytes_at(self._at, count)
        self._at += len(data)
        return data


class RangeReader(SeekingReader):
    """A stream of `size` bytes, which `read` gives by their start and count."""

    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read, self._total = read, size

    def read(self, size: int | None = -1) -> bytes:
        """In one piece, and without a copy."""
        return bytes(self._next(self._total if size is None or size < 0 else size))

    def _size(self) -> int:
        return self._total

    def _bytes_at(self, start: int, count: int) -> bytes:
        count = min(count, self._total - start)
        return self._read(start, count) if count > 0 else b""
