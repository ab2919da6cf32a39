"""Parquet, a row group at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core import DataError
from loaders.core.arrays import TEXT
from loaders.core.spelling import quote
from loaders.corpora.table.columns import SAMPLE_ROWS, Wanted
from loaders.io.access import allowed
from loaders.io.limits import MAX_LINE_BYTES, max_inflated_bytes, size_text
from loaders.io.part import Sieve


@dataclass(frozen=True)
class RowGroup:
    name: str
    index: int
    first_row: int
    size: int


@dataclass(frozen=True)
class Parquet:
    path: Path

    def sample(self) -> dict[str, list[Any]]:
        file = self._open()
        # Binary columns, such as audio, are never fields and may be huge.
        light = [field.name for field in file.schema_arrow if "binary" not in str(field.type)]
        try:
            first = next(file.iter_batches(SAMPLE_ROWS, columns=light), None)
            table = _flat_table(
                file.schema_arrow.empty_table() if first is None else pa.Table.from_batches([first])
            )
            table.validate(full=True)
            return {
                n: c.to_pylist() if not pa.types.is_temporal(c.type) else [b""]
                for n, c in zip(table.column_names, table.columns, strict=True)
            }
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise self._damaged(error) from error

    def chunks(self, name: str) -> Iterator[RowGroup]:
        metadata, first_row = self._open().metadata, 1
        share = self.path.stat().st_size // max(1, metadata.num_row_groups)
        for index in range(metadata.num_row_groups):
            yield RowGroup(name, index, first_row, share)
            first_row += metadata.row_group(index).num_rows

    def columns(self, chunk: RowGroup, wanted: Wanted) -> tuple[Sieve, dict[str, pa.Array]]:
        file = self._open()
        tops = [
            top for top in file.schema_arrow.names if any(f"{name}.".startswith(f"{top}.") for name in wanted)
        ]
        try:
            table = _flat_table(file.read_row_group(chunk.index, tops, use_threads=False))
            table.validate(full=True)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise self._damaged(error, chunk.first_row) from error
        columns = {name: table[name].combine_chunks() for name in wanted if name in table.column_names}
        sieve = Sieve(chunk.name, np.arange(len(table)) + chunk.first_row, pa.array([""] * len(table), TEXT))
        for name, column in columns.items():
            if wanted[name] != "other":
                sieve.reject(np.asarray(column.is_null()), "malformed-row", f"The column {name} is null.")
        return sieve, columns

    def _open(self) -> Any:
        import pyarrow.parquet as pq

        try:
            file = pq.ParquetFile(allowed(self.path), thrift_string_size_limit=MAX_LINE_BYTES * 8)
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            size = sum(max(group.total_byte_size, 8 * group.num_rows) for group in groups)
            file.schema_arrow.names  # noqa: B018 - Damaged names fail here.
        except (pa.ArrowException, OSError, ValueError) as error:
            raise self._damaged(error) from error
        if size > (limit := max_inflated_bytes(self.path.stat().st_size)):
            cause = f"The table inflates to {size_text(size)}, over its limit of {size_text(limit)}."
            raise DataError(cause, self.path.name, code="too-large")
        return file

    def _damaged(self, error: Exception, row: int | None = None) -> DataError:
        return DataError(
            f"The Parquet file is damaged: {quote(str(error), 200)}", self.path.name, row, "corrupt-record"
        )


def _flat_table(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table
