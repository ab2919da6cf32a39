"""A file's bytes, inflated if it is compressed, within the limit on growth."""

from __future__ import annotations

import io
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from loaders.core import DataError
from loaders.io.access import allowed
from loaders.io.limits import MAX_INFLATION, MIB, max_inflated_bytes, size_text

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Compression = Literal["gzip", "zlib"] | None

GZIP_MAGIC = b"\x1f\x8b"
_STEP = 1 << 16


class DamagedStream(DataError):
    """Compressed data that is cut short or corrupt. What was read before it is good."""


def open_stream(path: Path, name: str, compression: Compression) -> BinaryIO:
    """Open `path` for reading; errors call it `name`. If compressed, read with `read1` to lose nothing."""
    try:
        file = allowed(path).open("rb")
    except OSError as error:
        raise DataError(f"The file cannot be opened: {error.strerror}.", name) from error
    if compression is None:
        return file
    return io.BufferedReader(_Inflater(file, name, compression, max_inflated_bytes(path.stat().st_size)))


def refuse_bomb(path: Path, name: str, compression: Compression) -> None:
    """Inflate a file without parsing it for as long as it grows suspiciously, so that refusal is quick."""
    if compression is None:
        return
    with open_stream(path, name, None) as file, suppress(DamagedStream):
        stream = _Inflater(file, name, compression, max_inflated_bytes(path.stat().st_size))
        block, made = bytearray(MIB), 0
        while count := stream.readinto(block):
            made += count
            if 8 * MIB < made < MAX_INFLATION // 4 * file.tell():
                return


def first_bytes(path: Path, count: int, compression: Compression = None) -> bytes:
    """Up to `count` bytes from the start, stopping early at damage."""
    data = b""
    with open_stream(path, path.name, compression) as stream:
        try:
            while len(data) < count and (more := read_some(stream, count - len(data))):
                data += more
        except DamagedStream:
            pass
    return data


def read_some(stream: BinaryIO, count: int) -> bytes:
    """Up to `count` bytes. Unlike `read`, it hands over the good bytes before it raises at damage."""
    assert isinstance(stream, io.BufferedReader)
    return stream.read1(count)


class _Inflater(io.RawIOBase):
    """The standard library has no file object for zlib, and its gzip has no bound on growth."""

    def __init__(self, file: BinaryIO, name: str, compression: str, limit: int) -> None:
        self._file, self._name, self._compression, self._limit = file, name, compression, limit
        self._bits = zlib.MAX_WBITS + (16 if compression == "gzip" else 0)
        self._state = zlib.decompressobj(self._bits)
        self._made = 0

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        data = self._inflate(len(view))
        self._made += len(data)
        if self._made > self._limit:
            cause = (
                f"The file inflates to over {size_text(self._limit)}, the limit for one of its size. "
                "If it really is a corpus, decompress it first."
            )
            raise DataError(cause, self._name, code="too-large")
        view[: len(data)] = data
        return len(data)

    def _inflate(self, count: int) -> bytes:
        while True:
            if self._state.eof:
                # Files joined with cat are one stream of several members.
                source = (self._state.unused_data or self._file.read(_STEP)).lstrip(b"\0")
                if not source:
                    return b""
                self._state = zlib.decompressobj(self._bits)
            else:
                source = self._state.unconsumed_tail or self._file.read(_STEP)
            try:
                data = self._state.decompress(source, count)
            except zlib.error as error:
                raise self._damage("is damaged") from error
            if data:
                return data
            if not source and not self._state.eof:
                raise self._damage("is cut short")

    def _damage(self, how: str) -> DamagedStream:
        cause = f"The {self._compression} data {how} after {self._made:,} bytes. Fetch the file again."
        return DamagedStream(cause, self._name, code="corrupt-record")
