"""A file's bytes, inflated if it is compressed, within the limit on growth."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, Literal

from loaders.core import DataError
from loaders.io.files import File
from loaders.io.limits import MAX_INFLATION, MIB, max_inflated_bytes, size_text
from loaders.io.workbooks import is_workbook, sheet_text

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Compression = Literal["gzip", "zlib", "zstd", "bzip2", "xz", "xlsx"] | None

GZIP_MAGIC = b"\x1f\x8b"
_MARKS: dict[Compression, bytes] = {
    "gzip": GZIP_MAGIC,
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd begins with a frame to skip.
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
}
#: The window of `zstd --long=31` takes memory only as it is filled.
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": lambda: zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31}),
    "bzip2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
}
COMPRESSORS: dict[str, Callable[[], Any]] = {
    "zlib": zlib.compressobj,
    "zstd": lambda: zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1}),
    "bzip2": bz2.BZ2Compressor,
    "xz": lzma.LZMACompressor,
}
_STEP = 1 << 16


class DamagedStream(DataError):
    """Compressed data that is cut short or corrupt. What was read before it is good."""


def compression_of(file: File, start: bytes) -> Compression:
    """By a file's first bytes. Text may begin as zlib does, so that is not among them."""
    if is_workbook(file, start):
        return "xlsx"
    return next((name for name, mark in _MARKS.items() if re.match(mark, start)), None)


def open_stream(file: File, compression: Compression) -> io.BufferedReader:
    """Unlike `read`, `read1` hands over the good bytes of a damaged stream before it raises."""
    if compression == "xlsx":
        return io.BufferedReader(io.BytesIO(sheet_text(file)))
    stream = file.open()
    return stream if compression is None else io.BufferedReader(_Inflater(stream, file, compression))


def refuse_bomb(file: File, compression: Compression) -> None:
    """Inflate a file without parsing it for as long as it grows suspiciously, so that refusal is quick."""
    if compression is not None and compression != "xlsx":
        with file.open() as stored, suppress(DamagedStream):
            stream = _Inflater(stored, file, compression)
            while stream.read(MIB) and not 8 * MIB < stream.made < MAX_INFLATION // 4 * stored.tell():
                pass


def first_bytes(file: File, count: int, compression: Compression = None) -> bytes:
    """Up to `count` bytes from the start, stopping early at damage."""
    data = b""
    with (
        suppress(DataError if compression == "xlsx" else DamagedStream),
        open_stream(file, compression) as stream,
    ):
        while len(data) < count and (more := stream.read1(count - len(data))):
            data += more
    return data


class _Inflater(io.RawIOBase):
    """Counts the bytes that a file inflates to, and turns damage into a `DataError`."""

    def __init__(self, stored: BinaryIO, file: File, compression: str) -> None:
        self._file, self._name, self._compression = stored, file.name, compression
        self._limit = max_inflated_bytes(file.size)
        self._inflate: Callable[[int], bytes]
        if compression == "gzip":
            self._inflate = gzip.GzipFile(fileobj=stored).read1
        elif compression == "zlib":
            self._inflate, self._zlib = self._inflate_zlib, zlib.decompressobj()
        else:
            self._inflate, self._member = self._inflate_members, _DECOMPRESSORS[compression]()
        self.made = 0

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._inflate(min(len(buffer), _STEP))
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            if isinstance(error, OSError) and error.errno:
                raise  # The disk's fault, and not the data's.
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

    def _inflate_members(self, count: int, /) -> bytes:
        """The libraries' own file objects take a damaged later member for padding, and end in silence."""
        while True:
            source = b""
            if self._member.eof:
                source = self._member.unused_data.lstrip(b"\0")
                while not source and (more := self._file.read(_STEP)):
                    source = more.lstrip(b"\0")
                if not source:
                    return b""
                self._member = _DECOMPRESSORS[self._compression]()
            elif self._member.needs_input and not (source := self._file.read(_STEP)):
                raise EOFError
            if data := self._member.decompress(source, count):
                return bytes(data)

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
