"""What Parquet and Arrow files share: typed columns, some of them nested."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError
from loaders.core.arrays import TEXT, offsets_of, sum_rows, to_numpy
from loaders.core.spelling import quote
from loaders.formats.columns import as_bytes, as_text, is_list
from loaders.formats.headers import ID_COLUMNS
from loaders.formats.rows import Rows, Selected, Table, missing_column
from loaders.io.limits import MAX_NESTING, max_inflated_bytes, size_text


class Columnar(Table):
    """Binary columns, such as audio, are never fields and may be huge. They are read only if selected."""

    title: ClassVar[str]

    @abstractmethod
    def first_rows(self) -> pa.Table:
        """Up to `SAMPLE_ROWS`, of the columns that `needed` names."""

    def sample(self) -> dict[str, list[Any]]:
        with self.reading():
            columns = _flat(self.first_rows())
            return {n: [b""] if pa.types.is_temporal(c.type) else c.to_pylist() for n, c in columns.items()}

    def needed(self, schema: pa.Schema) -> list[str]:
        """The columns to read. A row is known by its id too, whichever are selected."""
        light = [field.name for field in schema if "binary" not in str(field.type)]
        if not self.select:
            return light
        ids = [name for name in light if name.lower() in ID_COLUMNS]
        wanted = [f"{name}." for name in (*ids, *(each.column for each in self.select.values()))]
        return [top for top in schema.names if any(name.startswith(f"{top}.") for name in wanted)]

    def rows_of(self, table: pa.Table, name: str, first_row: int) -> Rows:
        columns = _flat(table)
        rows = Rows(name, np.arange(len(table)) + first_row, pa.array([""] * len(table), TEXT))
        select = self.select or {column: Selected(column, "other") for column in columns}
        if lacking := [str(each.column) for each in select.values() if each.column not in columns]:
            raise missing_column(lacking[0], name)
        rows.columns = {key: columns[str(each.column)] for key, each in select.items()}
        rows.objects = table.to_pylist() if self.nested else None
        rows.identity = list(map(as_bytes, columns.values()))
        for key in (key for key, each in select.items() if each.type != "other"):
            rows.reject(
                np.asarray(rows.columns[key].is_null()), "malformed-row", f"The column {key} is null."
            )
        return rows

    def refuse_size(self, size: int) -> None:
        if size > (limit := max_inflated_bytes(self.path.stat().st_size)):
            cause = f"The table inflates to {size_text(size)}, over its limit of {size_text(limit)}."
            raise DataError(cause, self.path.name, code="too-large")

    @contextmanager
    def reading(self, row: int | None = None) -> Iterator[None]:
        try:
            yield
        except DataError:
            raise
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = f"The {self.title} file is damaged: {quote(str(error), 200)}"
            raise DataError(cause, self.path.name, row, "corrupt-record") from error


def _flat(table: pa.Table) -> dict[str, pa.Array]:
    table.validate(full=True)
    named = zip(table.column_names, table.columns, strict=True)
    return dict(leaf for name, column in named for leaf in _leaves(name, column.combine_chunks()))


def _leaves(name: str, column: pa.Array, depth: int = 0) -> Iterator[tuple[str, pa.Array]]:
    """A struct's fields as `outer.inner`. Of a list of structs, each such column holds every item's."""
    if depth > MAX_NESTING:
        raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
    if pa.types.is_struct(column.type):
        for field, inner in zip(column.type, column.flatten(), strict=True):
            yield from _leaves(f"{name}.{field.name}", inner, depth + 1)
    elif is_list(column) and pa.types.is_struct(column.type.value_type):
        counts = to_numpy(pc.list_value_length(column).fill_null(0))
        for leaf, items in _leaves(name, column.flatten(), depth + 1):
            listed = is_list(items)
            sizes = pc.list_value_length(items).fill_null(0) if listed else items.is_valid()
            values = items.flatten() if listed else items.drop_null()
            lists = pa.LargeListArray.from_arrays(offsets_of(sum_rows(to_numpy(sizes), counts)), values)
            is_text = not listed and (pa.types.is_string(items.type) or pa.types.is_large_string(items.type))
            yield leaf, as_text(lists) if is_text else lists
    else:
        yield name, column
