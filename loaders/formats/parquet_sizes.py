"""How large a Parquet column will be in memory, found from its pages.

pyarrow tells only by reading it. The footer gives the encoded size, and a dictionary or a shared prefix
lets a few bytes of that stand for any number of long texts.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loaders.core.arrays import Array
from loaders.formats.thrift import Reader, Struct
from loaders.io.files import Slices

_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "BYTE_ARRAY": 4, "INT64": 8, "DOUBLE": 8, "INT96": 12}
# The numbers here, and those of the fields below, are from parquet.thrift.
_STORED, _CODECS = 0, {1: "snappy", 2: "gzip", 4: "brotli", 6: "zstd", 7: "lz4_raw"}
_DATA, _DICTIONARY, _DATA_V2 = 0, 2, 3
_RLE, _SHARED_PREFIXES, _FROM_DICTIONARY = 3, 7, (2, 8)
_DETAILS = {_DATA: 5, _DICTIONARY: 7, _DATA_V2: 8}
#: Old writers left a dictionary page's header out of a chunk's size. Arrow allows this much for it.
_SLACK = 100
_LENGTH = struct.Struct("<I")


class _Chunk(NamedTuple):
    """One column of one row group."""

    start: int
    stored: int
    values: int
    codec: int


class _Page(NamedTuple):
    kind: int
    #: Decompressed.
    size: int
    #: The fields of its own kind's header, by number. The first is the count of values, with nulls.
    details: Struct
    body: memoryview


def column_bytes(file: Slices, columns: Mapping[int, Any], row: int, rows: int | None) -> Iterator[float]:
    """What some columns take, in parts. Each part is given before that much memory is needed.

    `columns` are pyarrow's schemas by their places, and `row` the bytes that every row takes beside them.
    With `rows`, what is not read to get so many may be left out.
    """
    try:
        # pyarrow ends the whole process if it is asked for a damaged column's metadata.
        for group in Reader(file[-8 - _LENGTH.unpack(file[-8:-4])[0] : -8]).items_of(4):
            yield row * max(0, group[3])
            for at, column in columns.items():
                yield from _page_bytes(file, _chunk(group[1][at][3]), column, rows)
            if rows is not None and (rows := rows - group[3]) <= 0:
                return
    except (LookupError, TypeError, AttributeError, struct.error) as error:
        raise ValueError("its footer or a page cannot be read") from error


def _chunk(metadata: Struct) -> _Chunk:
    data, dictionary = metadata[9], metadata.get(11, 0)
    return _Chunk(dictionary if 0 < dictionary < data else data, metadata[7], metadata[5], metadata[4])


def _page_bytes(file: Slices, chunk: _Chunk, column: Any, rows: int | None) -> Iterator[float]:
    is_text, width = column.physical_type == "BYTE_ARRAY", _WIDTHS.get(column.physical_type, column.length)
    is_cut = rows is not None and not column.max_repetition_level
    left = min(rows or 0, chunk.values) if is_cut else chunk.values
    pages, entries = _pages(file, chunk), np.zeros(1)
    while left > 0 and (page := next(pages, None)):
        count = max(0, page.details.get(1, 0))
        yield max(page.size, count * width)
        if page.kind == _DICTIONARY and is_text:
            entries = _entry_lengths(_inflated(page.body, page.size, chunk.codec), count)
        if page.kind not in (_DATA, _DATA_V2):
            continue
        count, left = min(count, left) if is_cut else count, left - count
        encoding = page.details[2 if page.kind == _DATA else 4]
        if is_text and encoding in _FROM_DICTIONARY:
            yield _looked_up(_values(page, column, chunk.codec), count, entries)
        elif is_text and encoding == _SHARED_PREFIXES:
            yield _prefixes(_values(page, column, chunk.codec), count)


def _pages(file: Slices, chunk: _Chunk) -> Iterator[_Page]:
    reader = Reader(file[chunk.start : chunk.start + chunk.stored + _SLACK])
    while reader.at < chunk.stored:
        header = reader.struct()
        yield _Page(header[1], header[2], header.get(_DETAILS.get(header[1], -1), {}), reader.take(header[3]))


def _values(page: _Page, column: Any, codec: int) -> Reader:
    """A data page's values, which follow its levels of repetition and definition."""
    if page.kind == _DATA_V2:
        levels = page.details[5] + page.details[6]
        codec = codec if page.details.get(7, True) else _STORED
        return Reader(_inflated(page.body[levels:], page.size - levels, codec))
    reader = Reader(_inflated(page.body, page.size, codec))
    for most, encoding in ((column.max_repetition_level, 4), (column.max_definition_level, 3)):
        if most and page.details[encoding] == _RLE:
            reader.take(int.from_bytes(reader.take(4), "little"))
        elif most:
            reader.take((page.details[1] * most.bit_length() + 7) // 8)
    return reader


def _inflated(body: memoryview, size: int, codec: int) -> memoryview:
    if codec == _STORED or not size:
        return body
    if codec in _CODECS:
        return memoryview(pa.decompress(body, size, _CODECS[codec], asbytes=True))
    # The older LZ4 is in Hadoop's frames, each after its two sizes, or else bare.
    with suppress(ValueError, OSError):
        reader, frames = Reader(body), bytearray()
        while len(frames) < size:
            inflated, stored = struct.unpack(">II", reader.take(8))
            if not 0 < inflated <= size - len(frames):
                raise ValueError("it is no frame")
            frames += pa.decompress(reader.take(stored), inflated, "lz4_raw", asbytes=True)
        return memoryview(frames)
    return memoryview(pa.decompress(body, size, "lz4_raw", asbytes=True))


def _entry_lengths(dictionary: memoryview, count: int) -> Array:
    lengths, at, unpack = [], 0, _LENGTH.unpack_from
    for _ in range(count):
        (length,) = unpack(dictionary, at)
        lengths.append(length)
        at += 4 + length
    return np.array(lengths or [0], float)


def _looked_up(reader: Reader, count: int, entries: Array) -> float:
    """The bytes of the entries that a page names. Its runs repeat one number, or list eight at a time."""
    total, listed = 0.0, []
    bits = reader.take(1)[0] if reader.has_more() else 0
    while count > 0 and reader.has_more():
        run, is_listed = divmod(reader.number(), 2)
        if is_listed and bits:
            listed.append(reader.take(min(run * bits, len(reader.data) - reader.at)))
            count -= 8 * run
        else:
            entry = int.from_bytes(reader.take((bits + 7) // 8), "little")
            run = min(count, 8 * run if is_listed else run)
            total += run * entries.item(min(entry, len(entries) - 1))
            count -= run
    named = _unpacked(b"".join(listed), bits) if listed else np.zeros(0, np.int64)
    # The last run is padded.
    return total + float(entries.take(named[: max(0, len(named) + min(count, 0))], mode="clip").sum())


def _prefixes(reader: Reader, count: int) -> float:
    """The bytes that a page's texts take over from the one before. Their lengths are delta-encoded."""
    if not reader.has_more():
        return 0
    block, parts, left, last = (
        reader.number(),
        reader.number(),
        min(reader.number(), count) - 1,
        reader.signed(),
    )
    if not 0 < parts <= block:
        raise ValueError("a page has no blocks")
    total, per_part = float(max(0, last)), block // parts
    while left > 0:
        least = reader.signed()
        for bits in reader.take(parts):
            if (own := min(left, per_part)) <= 0:
                break
            packed = reader.take(min(per_part * bits // 8, len(reader.data) - reader.at))
            deltas = _unpacked(packed, bits)[:own] if bits else np.zeros(own, np.int64)
            # They wrap around, as int32 does.
            lengths = (last + np.cumsum(deltas + least)).astype(np.int32)
            total, last, left = total + float(lengths.clip(0).sum()), int(lengths[-1]), left - own
    return total


def _unpacked(packed: bytes | memoryview, bits: int) -> Array:
    """Numbers of so many bits each, the lowest first."""
    if bits > 32:
        raise ValueError("a page has numbers of more than 32 bits")
    starts = np.arange(8 * len(packed) // bits) * bits
    padded = bytes(packed) + bytes(8)
    words: Array = np.ndarray((len(packed),), "<i8", padded, strides=(1,))
    numbers: Array = words[starts >> 3] >> (starts & 7) & (1 << bits) - 1
    return numbers
