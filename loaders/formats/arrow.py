"""Arrow IPC files and streams, which Feather and Hugging Face's `save_to_disk` write."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

import pyarrow as pa

from loaders.formats.arrow_sizes import total_bytes
from loaders.formats.columnar import Batches, Columnar
from loaders.formats.leftovers import without_leftovers
from loaders.formats.rows import SAMPLE_ROWS, Edits, Targets
from loaders.io import text
from loaders.io.foreign import refuse_foreign
from loaders.io.streams import first_bytes

FILE_MARK, STREAM_MARK = b"ARROW1", b"\xff\xff\xff\xff"


class Arrow(Columnar):
    title = "Arrow"

    def schema(self) -> pa.Schema:
        return pa.ipc.open_stream(self.stream()).schema

    def first_rows(self) -> pa.Table:
        return next(self._tables(0)).slice(0, SAMPLE_ROWS)

    def sizes(self, names: Sequence[str], rows: int | None) -> Iterator[float]:
        for batch in pa.ipc.open_stream(self.stream()):
            batch.validate()
            named = zip(batch.schema.names, batch.slice(0, rows).columns, strict=True)
            yield sum(total_bytes(column) for name, column in named if name in names)
            if rows is not None and len(batch):
                return

    def chunks(self) -> Iterator[Batches]:
        first_row = 1
        with self.reading():
            self.refuse_expansion(self.scanned(self.schema()))
            for table in self._tables(text.CHUNK_BYTES):
                yield Batches(self.file.name, first_row, table, table.get_total_buffer_size())
                first_row += len(table)

    def copy(self, edits: Edits, targets: Targets) -> None:
        """As a file or a stream, as the source is. Compressed batches get LZ4, as in Feather."""
        is_file = first_bytes(self.file, 6) == FILE_MARK
        with self.reading():
            self.refuse_expansion(self.schema().names)
            data = self.stream()
            packed = any(_batch_size(message)[1] for message in pa.ipc.MessageReader.open_stream(data))
            schema = pa.ipc.open_stream(data).schema
        options = pa.ipc.IpcWriteOptions(
            compression="lz4" if packed else None, emit_dictionary_deltas=is_file
        )
        new = pa.ipc.new_file if is_file else pa.ipc.new_stream

        def tables() -> Iterator[pa.Table]:
            first_row = 1
            for batch in pa.ipc.open_stream(data):
                yield self.edited(pa.Table.from_batches([batch]), self.file.name, first_row, edits)
                first_row += len(batch)

        with targets(self.file).open("xb") as file, new(file, schema, options=options) as writer:
            last = schema.empty_table()
            for table in without_leftovers(tables, schema):
                if is_file:
                    # In a file, a batch's dictionary may only add to the one before.
                    table = pa.concat_tables([last[:1], table]).unify_dictionaries()[len(last[:1]) :]
                    last = table if len(table) else last
                writer.write_table(table)

    def stream(self) -> pa.Buffer:
        """The file from its first message to its end."""
        refuse_foreign(start := first_bytes(self.file, 64), self.file.name)
        with self.file.open_arrow(mapped=True) as file:
            data = file.read_buffer()
        if start.startswith(FILE_MARK):
            # After its mark and some padding, a file is a stream. Opening it checks that it is whole.
            pa.ipc.open_file(data)
            data = data[data[:128].to_pybytes().index(STREAM_MARK) :]
        self.refuse_size(sum(_batch_size(message)[0] for message in pa.ipc.MessageReader.open_stream(data)))
        return data

    def _tables(self, size: int) -> Iterator[pa.Table]:
        """At least one table. Each holds whole batches, of about `size` bytes together."""
        reader = pa.ipc.open_stream(self.stream())
        names, held, filled = self.scanned(reader.schema), list[pa.RecordBatch](), 0
        for batch in reader:
            if filled > size:
                yield pa.Table.from_batches(held)
                held, filled = [], 0
            held.append(batch.select(names))
            filled += held[-1].get_total_buffer_size()
        yield pa.Table.from_batches(held) if held else reader.schema.empty_table().select(names)


def _batch_size(message: pa.ipc.Message) -> tuple[int, bool]:
    """The bytes that a message will take, and whether it is compressed.

    pyarrow tells only by inflating it, so its FlatBuffer is read.
    """
    if message.type not in ("record batch", "dictionary"):
        return 0, False
    meta = message.metadata.to_pybytes()

    def number(kind: str, at: int, source: bytes | pa.Buffer = meta) -> int:
        try:
            return int(struct.unpack_from(kind, source, at)[0])
        except struct.error as error:
            raise ValueError("a message points outside itself") from error

    def field(table: int, index: int) -> int:
        """Where a table's field lies; 0 if it is absent."""
        layout, slot = table - number("<i", table), 4 + 2 * index
        offset = number("<H", layout + slot) if slot < number("<H", layout) else 0
        return offset and table + offset

    def follow(at: int) -> int:
        return at + number("<I", at)

    batch = follow(field(follow(0), 2))
    batch = follow(field(batch, 1)) if message.type == "dictionary" else batch
    least = 8 * number("<q", rows) if (rows := field(batch, 0)) else 0
    if not field(batch, 3):
        return least, False
    # Each compressed buffer begins with its size.
    buffers = follow(field(batch, 2))
    places = (buffers + 4 + 16 * at for at in range(number("<I", buffers)))
    sizes = (number("<q", number("<q", at), message.body) for at in places if number("<q", at + 8))
    return max(least, sum(max(0, size) for size in sizes)), True
