"""A file's bytes, inflated if it is compressed, within the limit on growth."""

from __future__ import annotations

import gzip
import io
import zlib
from contextlib import suppress
from typing import Any, BinaryIO, Literal

from loaders.core import DataError
from loaders.io.files import File
from loaders.io.limits import MAX_INFLATION, MIB, max_inflated_bytes, size_text

Compression = Literal["gzip", "zlib"] | None

GZIP_MAGIC = b"\x1f\x8b"
_STEP = 1 << 16


class DamagedStream(DataError):
    """Compressed data that is cut short or corrupt. What was read before it is good."""


def open_stream(file: File, compression: Compression) -> io.BufferedReader:
    """Unlike `read`, `read1` hands over the good bytes of a damaged stream before it raises."""
    stream = file.open()
    return stream if compression is None else io.BufferedReader(_Inflater(stream, file, compression))


def refuse_bomb(file: File, compression: Compression) -> None:
    """Inflate a file without parsing it for as long as it grows suspiciously, so that refusal is quick."""
    if compression is not None:
        with file.open() as stored, suppress(DamagedStream):
            stream = _Inflater(stored, file, compression)
            while stream.read(MIB) and not 8 * MIB < stream.made < MAX_INFLATION // 4 * stored.tell():
                pass


def first_bytes(file: File, count: int, compression: Compression = None) -> bytes:
    """Up to `count` bytes from the start, stopping early at damage."""
    data = b""
    with open_stream(file, compression) as stream, suppress(DamagedStream):
        while len(data) < count and (more := stream.read1(count - len(data))):
            data += more
    return data


class _Inflater(io.RawIOBase):
    """Counts the bytes that a file inflates to, and turns damage into a `DataError`."""

    def __init__(self, stored: BinaryIO, file: File, compression: str) -> None:
        self._file, self._name, self._compression = stored, file.name, compression
        self._limit = max_inflated_bytes(file.size)
        self._inflate = gzip.GzipFile(fileobj=stored).read1 if compression == "gzip" else self._inflate_zlib
        self._zlib = zlib.decompressobj()
        self.made = 0

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._inflate(min(len(buffer), _STEP))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            how = "cut short" if isinstance(error, EOFError) else "damaged"
            cause = f"The {self._compression} data is {how} after {self.made:,} bytes. Fetch the file again."
            raise DamagedStream(cause, self._name, code="corrupt-record") from error
        self.made += len(data)
        if self.made > self._limit:
            cause = (
                f"The file inflates to over {size_text(self._limit)}, the limit for one of its size. "
                "If it really is a corpus, decompress it first."
            )
            raise DataError(cause, self._name, code="too-large")
        buffer[: len(data)] = data
        return len(data)

    def _inflate_zlib(self, count: int, /) -> bytes:
        """TensorFlow writes zlib too, and the standard library has no file object for it."""
        while source := self._zlib.unconsumed_tail or self._zlib.unused_data or self._file.read(_STEP):
            if self._zlib.eof:  # Files joined with cat are one stream of several members.
                self._zlib = zlib.decompressobj()
            if data := self._zlib.decompress(source, count):
                return data
        if not (data := self._zlib.decompress(b"", count)) and not self._zlib.eof:
            raise EOFError
        return data
