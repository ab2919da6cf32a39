"""Nested Arrow columns as flat ones, named `outer.inner`."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError
from loaders.core.arrays import offsets_of, sum_rows, to_numpy
from loaders.core.spelling import quote
from loaders.formats.arrow_sizes import row_bytes, total_bytes
from loaders.formats.columns import as_text, is_list
from loaders.io.limits import MAX_LINE_BYTES, MAX_NESTING, size_text


def holds_bytes(kind: pa.DataType) -> bool:
    """By its types alone, whatever its fields are called."""
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_dictionary(kind):
        return holds_bytes(kind.value_type)
    if kind.num_fields:
        return any(holds_bytes(kind.field(at).type) for at in range(kind.num_fields))
    return "binary" in str(kind)


def _refuse_large_cells(table: pa.Table, file: str, first_row: int) -> None:
    for name, column in zip(table.column_names, table.columns, strict=True):
        start = first_row
        for part in column.chunks:
            if total_bytes(part) > MAX_LINE_BYTES and (large := row_bytes(part) > MAX_LINE_BYTES).any():
                limit = size_text(MAX_LINE_BYTES)
                cause = f"The cell of {quote(name)} is over the limit of {limit}. Break it up."
                raise DataError(cause, file, start + int(large.argmax()), "too-large")
            start += len(part)


def flat_columns(table: pa.Table, file: str, first_row: int) -> dict[str, pa.Array]:
    table.validate(full=True)
    _refuse_large_cells(table, file, first_row)
    named = zip(table.column_names, table.columns, strict=True)
    return dict(leaf for name, column in named for leaf in leaves_of(name, column.combine_chunks()))


def list_leaves(name: str, column: pa.ChunkedArray) -> Iterator[tuple[str, pa.Array]]:
    if pa.types.is_struct(column.type):
        for field, inner in zip(column.type, column.flatten(), strict=True):
            yield from list_leaves(f"{name}.{field.name}", inner)
    elif is_list(column):
        yield name, column.combine_chunks()


def leaf_names(name: str, kind: pa.DataType) -> Iterator[str]:
    """As `leaves_of` names them."""
    inner = kind if pa.types.is_dictionary(kind) else getattr(kind, "value_type", kind)
    if pa.types.is_struct(inner) and name.count(".") <= MAX_NESTING:
        for field in inner:
            yield from leaf_names(f"{name}.{field.name}", field.type)
    else:
        yield name


def gathered_names(name: str, kind: pa.DataType) -> Iterator[str]:
    if not pa.types.is_struct(kind):
        yield from (leaf for leaf in leaf_names(name, kind) if leaf != name)
    elif name.count(".") <= MAX_NESTING:
        for field in kind:
            yield from gathered_names(f"{name}.{field.name}", field.type)


def first_leaves(name: str, column: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """As `leaves_of`, which must have passed the column, with only the first item of a list of structs."""
    if pa.types.is_struct(column.type):
        for field, inner in zip(column.type, column.flatten(), strict=True):
            yield from first_leaves(f"{name}.{field.name}", inner)
    elif is_list(column) and pa.types.is_struct(column.type.value_type):
        counts = to_numpy(pc.list_value_length(column).fill_null(0))
        yield from first_leaves(
            name, column.flatten().take(pa.array(offsets_of(counts)[:-1], mask=counts == 0))
        )
    else:
        yield name, column


def leaves_of(name: str, column: pa.Array, depth: int = 0) -> Iterator[tuple[str, pa.Array]]:
    """A struct's fields as `outer.inner`. Of a list of structs, each such column holds every item's."""
    if depth > MAX_NESTING:
        raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
    if pa.types.is_struct(column.type):
        for field, inner in zip(column.type, column.flatten(), strict=True):
            yield from leaves_of(f"{name}.{field.name}", inner, depth + 1)
    elif is_list(column) and pa.types.is_struct(column.type.value_type):
        counts = to_numpy(pc.list_value_length(column).fill_null(0))
        for leaf, items in leaves_of(name, column.flatten(), depth + 1):
            listed = is_list(items)
            sizes = pc.list_value_length(items).fill_null(0) if listed else items.is_valid()
            values = items.flatten() if listed else items.drop_null()
            lists = pa.LargeListArray.from_arrays(offsets_of(sum_rows(to_numpy(sizes), counts)), values)
            is_text = not listed and (pa.types.is_string(items.type) or pa.types.is_large_string(items.type))
            yield leaf, as_text(lists) if is_text else lists
    else:
        yield name, column
