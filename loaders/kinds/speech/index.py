"""What a shard holds and where: found in one pass over it, and kept by itself until the shard changes.

An index has a row for each member of a tar, or for each row of a table. It holds texts, but never audio.
"""

from __future__ import annotations

import struct
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loaders.audio.column import IN_PLACE
from loaders.audio.files import BadAudio, read_header
from loaders.core import DataError
from loaders.core.arrays import TEXT
from loaders.core.field import hash_bytes
from loaders.core.spelling import quote
from loaders.formats.blobs import Group, groups_of, starts_of, values_of
from loaders.formats.columnar import Columnar
from loaders.formats.samples import is_audio, is_text
from loaders.formats.tar import Member, members_of
from loaders.io.cache import cached, latest, uncached
from loaders.io.files import File
from loaders.io.limits import MAX_LINE_BYTES, MIB, size_text
from loaders.io.permissions import Readers
from loaders.io.pieces import Held, Shard, stamp_of
from loaders.io.tasks import Runner

#: Of audio. A row has a `code` and a `fault` if it cannot be read, and no `size` if it is a file elsewhere.
_OF_AUDIO = {
    "name": TEXT,
    "group": pa.int32(),
    "start": pa.int64(),
    "size": pa.int64(),
    "digest": pa.uint64(),
    "seconds": pa.float64(),
    "code": TEXT,
    "fault": TEXT,
}
_OF_MEMBER = {"type": TEXT, "head": pa.int64(), "cause": TEXT, "text": pa.large_binary()}
SCHEMA = pa.schema(_OF_AUDIO | _OF_MEMBER)

_MOST_AUDIO_BYTES = 2000 * MIB
_HELD = 4096

#: The indexes that this process has made and the cache does not have.
_held: OrderedDict[object, pa.Table] = OrderedDict()
_guard = threading.Lock()


class Holder(NamedTuple):
    """A tar, or a table with its column of audio."""

    file: File
    table: Columnar | None = None
    column: str = ""

    @property
    def key(self) -> object:
        return "index of a shard", str(self.file.path), self.column

    def shard(self) -> Shard:
        return Shard(self.file, stamp_of(self.file), self.unpack, self.column)

    def unpack(self, group: int) -> bytes:
        assert self.table is not None
        values = _files(next(groups_of(self.table, self.column, group)).cells)[1]
        return b"".join(filter(None, values))


def index_of(holder: Holder) -> pa.Table:
    version = holder.file.version
    known = _known(holder, version)
    return _hold(holder, version, _scan(holder)) if known is None else known


def index_all(holders: Sequence[Holder], runner: Runner, keep: bool) -> None:
    """Make those that are lacking, as tasks. Only this writes to the cache, and only with `keep`."""
    versions = {holder: holder.file.version for holder in holders}

    def store(holder: Holder, index: pa.Table) -> None:
        version, file = versions[holder], holder.file
        if keep:
            label, readers = f"shard: {file.path}", Readers.of([file.path])
            cached(label, holder.key, version, lambda _: (version, index), readers)
        if not keep or _stored(holder, version) is None:
            _hold(holder, version, index)

    lacking = []
    for holder in (each for each in holders if _stored(each, versions[each]) is None):
        if (index := _known(holder, versions[holder])) is None:
            lacking.append(holder)
        else:
            store(holder, index)
    if lacking:
        total, label = sum(holder.file.size for holder in lacking), "Indexing the shards of audio"
        made = runner.map(_scan, lacking, label, total=total, weigh=lambda holder: holder.file.size)
        for holder, index in zip(lacking, made, strict=True):
            store(holder, index)


def members_in(index: pa.Table) -> list[Member]:
    columns = (index[name].to_pylist() for name in Member._fields)
    return [Member(*values) for values in zip(*columns, strict=True)]


def _stored(holder: Holder, version: str) -> pa.Table | None:
    found = latest(holder.key)
    return found[1] if found is not None and found[0] == version else None


def _known(holder: Holder, version: str) -> pa.Table | None:
    held = _held.get((holder.key, version))
    return _stored(holder, version) if held is None else held


def _hold(holder: Holder, version: str, index: pa.Table) -> pa.Table:
    mapped = uncached(lambda store: store.decode(store.encode(index)))
    with _guard:
        _held[holder.key, version] = mapped
        if len(_held) > _HELD:
            _held.popitem(last=False)
    return mapped


def _scan(holder: Holder) -> pa.Table:
    shard = holder.shard()
    rows = list(_members(holder.file) if holder.table is None else _cells(holder.table, holder.column))
    shard.require_unchanged()
    return pa.Table.from_pylist(rows, SCHEMA)


def _members(file: File) -> Iterator[dict[str, Any]]:
    with file.open() as stream:
        for member in members_of(stream, file.size):
            row = {**member._asdict(), "group": IN_PLACE}
            if member.type != "file":
                yield row
            elif not is_audio(member.name):
                data = stream.read(member.size) if member.size <= MAX_LINE_BYTES else None
                yield row | {"text": data if data is not None and is_text(member.name, data) else None}
            elif member.size > _MOST_AUDIO_BYTES:
                yield row | _fault(member.name, f"it is over the limit of {size_text(_MOST_AUDIO_BYTES)}")
            else:
                yield row | _measured(file, member.name, stream.read(member.size))


def _cells(table: Columnar, column: str) -> Iterator[dict[str, Any]]:
    table.refuse_expansion([column])
    _refuse_other_samples(table, column)
    for number, group in enumerate(groups_of(table, column)):
        with table.reading():
            names, values = _files(group.cells)
        yield from _placed(table.file, names, values, group, number)


def _refuse_other_samples(table: Columnar, column: str) -> None:
    """Integers do not tell their scale, and lists of lists not which axis is time."""
    kind = table.schema().field(column).type
    if not pa.types.is_struct(kind) or "array" not in kind.names or "bytes" in kind.names:
        return
    items = getattr(kind["array"].type, "value_type", pa.null())
    if not (pa.types.is_floating(items) and pa.types.is_integer(kind["sampling_rate"].type)):
        cause = (
            f"{column}.array must hold one channel of floats from -1 to 1, beside a whole sampling_rate. "
            "Convert it, or store the bytes of audio files."
        )
        raise DataError(cause, table.file.name, code="unsupported-format")


def _placed(
    file: File, names: list[str | None], values: list[Any], group: Group, number: int
) -> Iterator[dict[str, Any]]:
    if (starts := starts_of(group, values)) is not None:
        number = IN_PLACE
    else:
        starts = list(accumulate((len(value or b"") for value in values[:-1]), initial=0))
    for name, value, start in zip(names, values, starts, strict=False):
        if value is not None:
            row = {"group": number, "start": start, "size": len(value)}
            yield row | {"name": name} | _measured(file, name or "", value.to_pybytes())
        elif name:
            yield {"name": name}
        else:
            yield {"code": "missing-audio", "fault": "The row has neither bytes of audio nor a path."}


def _measured(file: File, name: str, data: bytes) -> dict[str, Any]:
    digest = hash_bytes(data)
    try:
        if not data:
            raise BadAudio("it is empty")
        return {"digest": digest, "seconds": read_header(Held.of(file, data, digest)).seconds}
    except BadAudio as error:
        return {"digest": digest} | _fault(name, (error.detail or error.reason).rstrip("."))


def _fault(name: str, why: str) -> dict[str, Any]:
    return {
        "code": "bad-audio",
        "fault": f"{quote(name, 200) if name else 'The audio'} cannot be read: {why}.",
    }


def _files(cells: pa.ChunkedArray) -> tuple[list[str | None], list[Any]]:
    """Each cell's path, and its bytes as a buffer. Either may be None."""
    fields = {"bytes": cells}
    if pa.types.is_struct(cells.type):
        fields = dict(zip(cells.type.names, cells.flatten(), strict=True))
    names = fields["path"].cast(TEXT).to_pylist() if "path" in fields else [None] * len(cells)
    if "bytes" in fields:
        return names, values_of(fields["bytes"])
    return names, list(map(_wav, fields["array"], fields["sampling_rate"].to_pylist()))


def _wav(cell: pa.Scalar, rate: int | None) -> pa.Buffer | None:
    """Samples that were stored decoded, as a WAV file of 32-bit floats."""
    if not cell.is_valid:
        return None
    data = np.asarray(cell.values.to_numpy(zero_copy_only=False), "<f4").tobytes()
    rate = int(rate) if rate and 0 < rate < 1 << 29 else 0
    chunks = b"WAVEfmt " + struct.pack("<IHHIIHH4sI", 16, 3, 1, rate, 4 * rate, 4, 32, b"data", len(data))
    return pa.py_buffer(b"RIFF" + struct.pack("<I", len(chunks) + len(data)) + chunks + data)
