"""Parquet, a row group at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa

from loaders.formats.columnar import Batches, Columnar
from loaders.formats.leftovers import without_leftovers
from loaders.formats.parquet_sizes import column_bytes
from loaders.formats.rows import SAMPLE_ROWS, Edits, Targets
from loaders.io.files import slices_of
from loaders.io.foreign import refuse_foreign
from loaders.io.limits import MAX_LINE_BYTES
from loaders.io.streams import first_bytes


@dataclass(frozen=True)
class RowGroup:
    name: str
    index: int
    first_row: int
    count: int
    size: int


class Parquet(Columnar):
    title = "Parquet"

    def schema(self) -> pa.Schema:
        return self._open().schema_arrow

    def first_rows(self) -> pa.Table:
        """A row group at a time, since Arrow cannot read nested dictionaries across several."""
        file, batches, wanted = self._open(), list[pa.RecordBatch](), SAMPLE_ROWS
        for group in range(file.num_row_groups):
            batches += islice(file.iter_batches(wanted, [group], self.needed(file.schema_arrow)), 1)
            if not (wanted := SAMPLE_ROWS - sum(map(len, batches))):
                break
        return pa.Table.from_batches(batches) if batches else file.schema_arrow.empty_table()

    def sizes(self, names: Sequence[str], rows: int | None) -> Iterator[float]:
        file = self._open()
        starts = tuple(f"{name}." for name in names)
        leaves = {at: leaf for at, leaf in enumerate(file.schema) if f"{leaf.path}.".startswith(starts)}
        # A row has its number, and a list of fixed size takes its room even where it is null.
        least = 8 + sum(_fixed_items(field.type) for field in file.schema_arrow if field.name in names)
        return column_bytes(slices_of(self.file), leaves, least, rows)

    def chunks(self) -> Iterator[RowGroup]:
        file = self._open()
        self.refuse_expansion(self.scanned(file.schema_arrow))
        metadata, first_row = file.metadata, 1
        share = self.file.size // max(1, metadata.num_row_groups)
        for index in range(metadata.num_row_groups):
            yield RowGroup(
                self.file.name, index, first_row, count := metadata.row_group(index).num_rows, share
            )
            first_row += count

    def table_of(self, chunk: RowGroup | Batches) -> pa.Table:
        if isinstance(chunk, Batches):
            return chunk.table
        file = self._open()
        with self.reading(chunk.first_row):
            return file.read_row_group(chunk.index, self.scanned(file.schema_arrow), use_threads=False)

    def numbers(self, chunk: RowGroup | Batches) -> range:
        if isinstance(chunk, Batches):
            return super().numbers(chunk)
        return range(chunk.first_row, chunk.first_row + chunk.count)

    def copy(self, edits: Edits, targets: Targets) -> None:
        """With the same schema, row groups and codec."""
        import pyarrow.parquet as pq

        file = self._open()
        self.refuse_expansion(file.schema_arrow.names)
        codec = file.metadata.row_group(0).column(0).compression if file.num_row_groups else "snappy"
        codec = {"UNCOMPRESSED": "none", "LZ4_RAW": "lz4"}.get(codec, codec)

        def tables() -> Iterator[pa.Table]:
            for chunk in self.chunks():
                with self.reading(chunk.first_row):
                    table = file.read_row_group(chunk.index)
                yield self.edited(table, chunk.name, chunk.first_row, edits)

        with (
            targets(self.file).open("xb") as out,
            pq.ParquetWriter(out, file.schema_arrow, compression=codec) as writer,
        ):
            for table in filter(len, without_leftovers(tables, file.schema_arrow)):
                writer.write_table(table, len(table))

    def _open(self) -> Any:
        import pyarrow.parquet as pq

        refuse_foreign(first_bytes(self.file, 64), self.file.name)
        with self.reading():
            file = pq.ParquetFile(self.file.open_arrow(), thrift_string_size_limit=MAX_LINE_BYTES * 8)
            file.schema_arrow.names  # noqa: B018 - Damaged names fail here.
        return file


def _fixed_items(kind: pa.DataType) -> int:
    """How many items the lists of fixed size hold in each row."""
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_fixed_size_list(kind):
        return int(kind.list_size) * max(1, _fixed_items(kind.value_type))
    return sum(_fixed_items(field.type) for field in kind) if pa.types.is_struct(kind) else 0
