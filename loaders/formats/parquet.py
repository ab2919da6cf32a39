"""Parquet, a row group at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from loaders.core import DataError
from loaders.core.arrays import TEXT
from loaders.core.spelling import quote
from loaders.formats.columns import as_bytes
from loaders.formats.headers import ID_COLUMNS
from loaders.formats.rows import SAMPLE_ROWS, Namer, Rows, Selected, Table
from loaders.io.access import allowed
from loaders.io.limits import MAX_LINE_BYTES, max_inflated_bytes, size_text
from loaders.io.streams import first_bytes


@dataclass(frozen=True)
class RowGroup:
    name: str
    index: int
    first_row: int
    size: int


class Parquet(Table):
    """Binary columns, such as audio, are never fields and may be huge. They are read only if selected."""

    @classmethod
    def recognise(cls, path: Path, encoding: str | None, named: bool) -> Self | None:
        return cls(path) if first_bytes(path, 4) == b"PAR1" or path.suffix == ".parquet" else None

    def sample(self) -> dict[str, list[Any]]:
        file = self._open()
        try:
            first = next(file.iter_batches(SAMPLE_ROWS, columns=_light(file)), None)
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

    def chunks(self, name: Namer) -> Iterator[RowGroup]:
        metadata, first_row = self._open().metadata, 1
        share = self.path.stat().st_size // max(1, metadata.num_row_groups)
        for index in range(metadata.num_row_groups):
            yield RowGroup(name(self.path), index, first_row, share)
            first_row += metadata.row_group(index).num_rows

    def parse(self, chunk: RowGroup) -> Rows:
        file = self._open()
        # A row is known by its id too, whichever columns are selected.
        ids = [name for name in _light(file) if name.lower() in ID_COLUMNS]
        wanted = [f"{name}." for name in (*ids, *(each.column for each in (self.select or {}).values()))]
        tops = [top for top in file.schema_arrow.names if any(name.startswith(f"{top}.") for name in wanted)]
        try:
            table = _flat_table(
                file.read_row_group(chunk.index, tops if self.select else _light(file), use_threads=False)
            )
            table.validate(full=True)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise self._damaged(error, chunk.first_row) from error
        rows = Rows(chunk.name, np.arange(len(table)) + chunk.first_row, pa.array([""] * len(table), TEXT))
        select = self.select or {name: Selected(name, "other") for name in table.column_names}
        rows.columns = {name: table[each.column].combine_chunks() for name, each in select.items()}
        rows.identity = [as_bytes(column.combine_chunks()) for column in table.columns]
        for name in (name for name, each in select.items() if each.type != "other"):
            nulls = np.asarray(rows.columns[name].is_null())
            rows.reject(nulls, "malformed-row", f"The column {name} is null.")
        return rows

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


def _light(file: Any) -> list[str]:
    return [field.name for field in file.schema_arrow if "binary" not in str(field.type)]


def _flat_table(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table
