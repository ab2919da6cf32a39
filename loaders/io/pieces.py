"""Files that lie inside others: a member of a tar, a cell of a table, or bytes that were just read."""

from __future__ import annotations

import io
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from loaders.core import DataError
from loaders.core.field import hash_bytes
from loaders.io.addresses import Address
from loaders.io.files import File, StoredFile
from loaders.io.ranges import RangeReader
from loaders.io.spool import PassingFolder, spooled

_BUFFER_BYTES = 1 << 18


def is_local(file: File) -> bool:
    """Whether it is a whole file on a disk."""
    return isinstance(file, StoredFile) and not isinstance(file.path, Address)


def stamp_of(file: File) -> object:
    """Changes when the content does. Unlike `version` it opens no local file, so each row can afford it."""
    if not is_local(file):
        return str(file.path), file.size, file.version
    status = file.path.stat()
    return str(file.path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass(frozen=True)
class Shard:
    """A file that holds others, and its `stamp_of` when it was opened."""

    file: File
    stamp: object
    #: Gives one group of its cells end to end, where the file does not hold them as they are.
    unpack: Callable[[int], bytes] | None = field(default=None, compare=False)
    #: The column of those cells.
    column: str = ""
    #: Where the groups go, if not into the spool.
    folder: PassingFolder | None = field(default=None, compare=False)

    def require_unchanged(self) -> None:
        with suppress(FileNotFoundError):
            if stamp_of(self.file) == self.stamp:
                return
        raise self.changed()

    def changed(self) -> DataError:
        cause = "This shard has changed or gone since it was opened. Open the data again."
        return DataError(cause, self.file.name, code="changed-files")


class _Ranged(ABC):
    """All of `File` that follows from `read`."""

    size: int

    @abstractmethod
    def read(self, start: int, size: int) -> bytes: ...

    def open(self) -> io.BufferedReader:
        return io.BufferedReader(RangeReader(self.read, self.size), _BUFFER_BYTES)

    def open_arrow(self, mapped: bool = False) -> pa.NativeFile:
        return pa.BufferReader(self.read(0, self.size))


@dataclass(frozen=True)
class Piece(_Ranged):
    """`size` bytes from `start` on: of the shard itself, or of one `group` once that is unpacked."""

    shard: Shard
    name: str
    start: int
    size: int
    digest: int
    group: int | None = None

    @property
    def path(self) -> Path:
        return self.shard.file.path

    @property
    def version(self) -> str:
        return f"{self.digest:016x}"

    def read(self, start: int, size: int) -> bytes:
        shard, group, size = self.shard, self.group, max(0, min(size, self.size - start))
        shard.require_unchanged()
        if group is None:
            data = shard.file.read(self.start + start, size) if size else b""
        else:
            key = shard.stamp, shard.column, group
            data = spooled(key, self._unpacked, self.start + start, size, shard.folder)
        if len(data) < size or (size == self.size and hash_bytes(data) != self.digest):
            raise shard.changed()
        return data

    def _unpacked(self) -> bytes:
        assert self.shard.unpack is not None
        assert self.group is not None
        data = self.shard.unpack(self.group)
        self.shard.require_unchanged()
        return data


@dataclass(frozen=True)
class Held(_Ranged):
    """Bytes in memory, out of the file at `path`."""

    path: Path
    name: str
    data: bytes = field(repr=False, compare=False)
    size: int
    version: str

    @classmethod
    def of(cls, holder: File, data: bytes, digest: int) -> Held:
        return cls(holder.path, holder.name, data, len(data), f"{digest:016x}")

    def read(self, start: int, size: int) -> bytes:
        return self.data[start : start + size]
