"""TFRecord files without TensorFlow.

A record is a length (uint64), its masked CRC32C, the payload, and the payload's masked CRC32C,
all little-endian.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import google_crc32c
import numpy as np
import pyarrow as pa
from google.protobuf.message import DecodeError

from loaders.core import DataError
from loaders.core.arrays import TEXT, Array, BoolArray, IntArray, clipped_ids, offsets_of, row_blocks
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.spelling import quote
from loaders.formats.columns import as_array
from loaders.formats.protos import Example, RawSequenceExample, SequenceExample
from loaders.formats.rows import (
    Corrections,
    Edits,
    Format,
    Rows,
    Targets,
    WholeRows,
    refusing,
    require_columns,
)
from loaders.formats.wire import Features
from loaders.io.files import File
from loaders.io.foreign import refuse_foreign
from loaders.io.limits import MAX_RECORD_BYTES, MIB, size_text
from loaders.io.rewriting import byte_writer
from loaders.io.streams import GZIP_MAGIC, Compression, DamagedStream, first_bytes, open_stream, refuse_bomb

CHUNK_BYTES = 2 * MIB

#: In place of an offset: the bytes do not lie in the file as they are, being compressed or corrected.
NOT_IN_FILE = -1

_BLOCK_BYTES = MIB // 2  # read at a time, so that the CRC finds them in the processor's cache
_HEADER = struct.Struct("<QI")
_CRC = struct.Struct("<I")
_FRAMING = _HEADER.size + _CRC.size


@dataclass
class RecordChunk:
    """Whole records of one file, whose lengths have been checked but not yet their payloads."""

    file: File
    first_record: int
    offset: int
    lengths: list[int] = field(default_factory=list)
    #: Where each payload begins in the file, or `NOT_IN_FILE`.
    starts: list[int] = field(default_factory=list)
    #: The records' bytes, if the file is compressed. Otherwise the task reads its own byte range.
    held: bytearray | None = None
    size: int = 0
    #: Why the file cannot be read past these records.
    damage: str | None = None

    @property
    def name(self) -> str:
        return self.file.name


@dataclass(frozen=True)
class Payloads:
    """Those of a chunk's rows, where they lie in its bytes. A record that is corrupt has an empty stretch."""

    data: Array
    starts: IntArray
    stops: IntArray
    sound: BoolArray

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> memoryview | None:
        """None if the record is corrupt."""
        return self.data.data[self.starts[row] : self.stops[row]] if self.sound[row] else None

    def __iter__(self) -> Iterator[memoryview | None]:
        return map(self.__getitem__, range(len(self)))

    def features(self) -> Features:
        return Features(self.data, self.starts, self.stops)


class Records(Format):
    """The column `record` has the `Payloads`, and `start` lists the offset of each in the file.

    With `select`, the columns are an `Example`'s int64 lists instead.
    """

    is_typed = True

    def chunks(self) -> Iterator[RecordChunk]:
        return record_chunks(self.file)

    def parse(self, chunk: RecordChunk) -> Rows:
        rows, records = payloads(chunk)
        keys = {name: str(each.column) for name, each in (self.select or {}).items()}
        rows.columns = _int_lists(rows, records, keys) if keys else {"record": records, "start": chunk.starts}
        return rows

    def values(self, chunk: RecordChunk) -> Rows:
        """A record is known by its size and its CRC."""
        rows = payloads(chunk)[0]
        rows.columns = {WHOLE_ROW: rows.text}
        return rows

    def records(self, chunk: RecordChunk) -> WholeRows:
        """Each feature is a list, and each feature list a list of those."""
        (rows, found), objects = payloads(chunk), dict[int, dict[str, Any]]()
        for row in np.flatnonzero(rows.alive).tolist():
            with suppress(DecodeError):
                objects[row] = _features(SequenceExample.FromString(found[row]))
        names = sorted({name for each in objects.values() for name in each})
        table = pa.table({name: as_array([each.get(name) for each in objects.values()]) for name in names})
        return rows.numbers[list(objects)], table

    @property
    def id_lists(self) -> Mapping[str, str]:
        """The key of each int64 list that can be corrected, by its column's name."""
        return {name: str(each.column) for name, each in (self.select or {}).items()}

    def spell(self, ids: Sequence[int]) -> str:
        return " ".join(map(str, ids))

    def ids_of(self, text: str) -> list[int]:
        if other := next((word for word in text.split() if not word.isdecimal()), None):
            raise ValueError(f"This record holds ids, and {quote(other)} is none.")
        return list(map(int, text.split()))

    def numbers(self, chunk: RecordChunk) -> range:
        return range(chunk.first_record, chunk.first_record + len(chunk.lengths) + bool(chunk.damage))

    def texts(self, chunk: RecordChunk, numbers: Iterable[int]) -> dict[int, Texts]:
        records = payloads(chunk)[1]
        return {number: self._texts(records[number - chunk.first_record]) for number in numbers}

    def corrected(self, chunk: RecordChunk, corrections: Corrections) -> RecordChunk:
        records = self._edited(chunk, corrections)
        held = bytearray().join(records)
        starts = [
            NOT_IN_FILE if n in corrections else at for n, at in enumerate(chunk.starts, chunk.first_record)
        ]
        lengths = [len(each) - _FRAMING for each in records]
        return replace(chunk, lengths=lengths, starts=starts, held=held, size=len(held))

    def copy(self, edits: Edits, targets: Targets) -> None:
        with byte_writer(targets(self.file), _compression(self.file)) as write:
            for chunk, own in self.by_chunk(edits):
                write(b"".join(self._edited(chunk, own)))

    def _texts(self, payload: memoryview | None) -> Texts:
        with suppress(DecodeError):
            # An Example's features lie where a SequenceExample has its context.
            features = RawSequenceExample.FromString(payload or b"").context.feature
            own = {name: features[key] for name, key in self.id_lists.items() if key in features}
            return {name: self.spell(feature.int64_list.value) for name, feature in own.items()}
        return {}

    def _edited(self, chunk: RecordChunk, edits: Edits) -> list[bytes]:
        """The records that stay, with their framing."""
        with _opened(chunk) as file:
            records = {
                n: file.read(size + _FRAMING) for n, size in enumerate(chunk.lengths, chunk.first_record)
            }
        sound: Any = payloads(chunk)[1] if any(edits.values()) else []
        for number, texts in edits.items():
            if texts is None:
                records.pop(number, None)
                continue
            with refusing(chunk.name, number):
                require_columns(texts, self._texts(payload := sound[number - chunk.first_record]))
                record = RawSequenceExample.FromString(payload)
                for name, text in texts.items():
                    record.context.feature[self.id_lists[name]].int64_list.value[:] = self.ids_of(text)
                records[number] = frame(record.SerializeToString(deterministic=True))
        return list(records.values())


def _opened(chunk: RecordChunk) -> io.BufferedIOBase:
    """At the chunk's first record."""
    if chunk.held is not None:
        return io.BytesIO(chunk.held)
    file = chunk.file.open()
    file.seek(chunk.offset)
    return file


def _int_lists(rows: Rows, records: Payloads, keys: dict[str, str]) -> dict[str, pa.Array]:
    plain = records.features()
    plain.plain &= plain.ends == records.stops
    for key in keys.values():
        plain.plain &= plain.ints(key)[2]
    others: dict[int, Any] = {}
    expected = f"Expected an Example with the int64 lists {' and '.join(keys.values())}."
    for row in np.flatnonzero(rows.alive & ~plain.plain).tolist():
        try:
            features = Example.FromString(records[row]).features.feature
        except DecodeError:
            features = {}
        if all(key in features and features[key].HasField("int64_list") for key in keys.values()):
            others[row] = features
        else:
            rows.reject_row(row, "malformed-row", expected)
    columns = {}
    for name, key in keys.items():
        ids, lengths, _ = plain.ints(key)
        if others:
            lists = [features[key].int64_list.value[:] for features in others.values()]
            places = np.repeat(offsets_of(lengths)[list(others)], list(map(len, lists)))
            ids = np.insert(ids, places, [each for own in lists for each in own])
            lengths[list(others)] = list(map(len, lists))
        columns[name] = pa.LargeListArray.from_arrays(offsets_of(lengths), clipped_ids(ids))
    return columns


def masked_crc(data: bytes | Array) -> int:
    return int(_masked(google_crc32c.value(data)))


def _masked(crc: Any) -> Any:
    """Of one CRC, or of an array of them in int64."""
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def frame(payload: bytes) -> bytes:
    """One record, ready to write."""
    length = struct.pack("<Q", len(payload))
    return b"".join([length, _CRC.pack(masked_crc(length)), payload, _CRC.pack(masked_crc(payload))])


def is_tfrecord(file: File) -> bool:
    """Whether the file begins with a sound record header, compressed or not."""
    return _sound(first_bytes(file, _HEADER.size, _compression(file)))


def first_keys(file: File) -> set[str]:
    """The feature names in the first records that are intact."""
    chunk = next(record_chunks(file, size=1 << 15), None)
    for payload in [] if chunk is None else payloads(chunk)[1]:
        if payload is not None and (found := keys_of(payload)):
            return set(found)
    return set()


def keys_of(payload: bytes | memoryview) -> list[str]:
    """The feature names of an `Example` or a `SequenceExample`; none if the payload is neither."""
    try:
        record = RawSequenceExample.FromString(payload)
    except DecodeError:
        return []
    return sorted([*record.context.feature, *(entry.key for entry in record.feature_lists.feature_list)])


def record_chunks(file: File, size: int | None = None) -> Iterator[RecordChunk]:
    """Walk a file's record headers, and group the records into chunks of about `size` bytes."""
    compression = _compression(file)
    if not is_tfrecord(file):
        refuse_foreign(first_bytes(file, 512, compression), file.name)
    refuse_bomb(file, compression)
    total = file.size

    def start(record: int, offset: int) -> RecordChunk:
        return RecordChunk(file, record, offset, held=bytearray() if compression else None)

    chunk = start(1, 0)
    with open_stream(file, compression) as stream:
        # Only the headers of a plain file are wanted, and a buffer would fetch pages of each payload too.
        read: Any = partial(_read, stream) if compression else stream.raw.read
        try:
            while chunk.damage is None and (header := read(_HEADER.size)):
                if chunk.size >= (size or CHUNK_BYTES):
                    yield chunk
                    chunk = start(chunk.first_record + len(chunk.lengths), chunk.offset + chunk.size)
                chunk.damage = _take_record(chunk, stream, header, total)
        except DamagedStream as error:
            chunk.damage = error.finding.message
    if chunk.lengths or chunk.damage:
        yield chunk


def _features(record: Any) -> dict[str, Any]:
    def values(feature: Any) -> Any:
        if (kind := feature.WhichOneof("kind")) is None:
            return None
        own = getattr(feature, kind).value
        return np.array(own, np.float32) if kind == "float_list" else list(own)

    lists = {name: list(map(values, own.feature)) for name, own in record.feature_lists.feature_list.items()}
    return {name: values(feature) for name, feature in record.context.feature.items()} | lists


def payloads(chunk: RecordChunk) -> tuple[Rows, Payloads]:
    """Each record's payload. Those that are corrupt are rejected."""
    sizes = np.array(chunk.lengths, np.int64) + _FRAMING
    offsets = offsets_of(sizes)
    starts, stops = offsets[:-1] + _HEADER.size, offsets[1:] - _CRC.size
    # One byte more, so that even a chunk without a whole record has one to look at.
    data, found = np.empty(chunk.size + 1, np.uint8), list[int]()
    data[-1] = 0
    # The CRC library takes part of an array without a copy, but not part of a memoryview.
    own = list(map(data.__getitem__, map(slice, starts.tolist(), stops.tolist())))
    with _opened(chunk) as file:
        for block in row_blocks(sizes, _BLOCK_BYTES):
            target = data[offsets[block.start] : offsets[block.stop]]
            if file.readinto(target.data) != len(target):
                raise DataError("The file changed while it was being read. Run again.", chunk.name)
            found += map(google_crc32c.value, own[block])
    stored = data[stops[:, None] + np.arange(_CRC.size)]
    sound = _masked(np.array(found, np.int64)) == stored.view("<u4")[:, 0]
    faults = dict.fromkeys(np.flatnonzero(~sound).tolist(), "the payload fails its CRC, so it is damaged.")
    # What a review knows a record by, in place of its text.
    crcs = stored.tobytes().hex(" ", _CRC.size).split()
    marks = [f"{size} bytes, CRC {crc}" for size, crc in zip(sizes.tolist(), crcs, strict=True)]
    if chunk.damage is not None:
        faults[len(marks)] = chunk.damage
        marks.append(f"the file from byte {chunk.offset + chunk.size} on")
        starts, stops, sound = np.append(starts, 0), np.append(stops, 0), np.append(sound, False)
    rows = Rows(chunk.name, np.arange(len(marks)) + chunk.first_record, pa.array(marks, TEXT))
    for row, cause in faults.items():
        where = f"Record {chunk.first_record + row}, at byte offset {chunk.offset + offsets[row]}"
        rows.reject_row(row, "corrupt-record", f"{where}: {cause}")
    return rows, Payloads(data, starts, np.where(sound, stops, starts), sound)


def _take_record(chunk: RecordChunk, stream: io.BufferedReader, header: bytes, total: int) -> str | None:
    """Add the record that follows `header` to the chunk, or say why that cannot be done."""
    if len(header) < _HEADER.size:
        return "the file is cut short inside the record's header."
    length, crc = _HEADER.unpack(header)
    if crc != _masked(google_crc32c.value(header[:8])):
        return "the length fails its CRC, so the rest of the file cannot be read."
    if length > MAX_RECORD_BYTES:
        return f"the record claims {length:,} bytes, over the limit of {size_text(MAX_RECORD_BYTES)}."
    if chunk.held is None:
        whole = stream.raw.seek(length + _CRC.size, 1) <= total
    else:
        body = _read(stream, length + _CRC.size)
        whole = len(body) == length + _CRC.size
        chunk.held += header + body if whole else b""
    if not whole:
        return f"the file is cut short inside this record of {length:,} bytes."
    chunk.lengths.append(length)
    chunk.starts.append(chunk.offset + chunk.size + _HEADER.size if chunk.held is None else NOT_IN_FILE)
    chunk.size += length + _FRAMING
    return None


def _read(stream: io.BufferedReader, count: int) -> bytes:
    pieces = []
    while count and (piece := stream.read1(min(count, CHUNK_BYTES))):
        pieces.append(piece)
        count -= len(piece)
    return b"".join(pieces)


def _sound(header: bytes) -> bool:
    return len(header) == _HEADER.size and _HEADER.unpack(header)[1] == masked_crc(header[:8])


def _compression(file: File) -> Compression:
    """The raw header is tried first: a first record of 35,615 bytes begins like gzip."""
    start = first_bytes(file, _HEADER.size)
    if _sound(start) or len(start) < 2:
        return None
    if start.startswith(GZIP_MAGIC):
        return "gzip"
    is_zlib = start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
    return "zlib" if is_zlib and (len(start) < _HEADER.size or first_bytes(file, 1, "zlib")) else None
