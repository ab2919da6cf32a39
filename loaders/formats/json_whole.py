"""A chunk of JSON Lines at once, through Arrow, where that is sure to give what `json` gives row by row."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from loaders.core.arrays import TEXT
from loaders.formats.columns import MAX_ID, as_text, is_list
from loaders.formats.rows import SAMPLE_ROWS, Rows, Selected
from loaders.io.limits import MAX_NESTING


class _Unsure(ValueError):
    """The rows must be read one by one."""


def whole_columns(
    rows: Rows, data: bytes, select: Mapping[str, Selected], known: Collection[str] | None
) -> dict[str, pa.Array] | None:
    """None if a row may have a fault, or a key that is neither `known` nor selected."""
    try:
        leaves = list(_leaves("", _objects(rows, data)))
        found, wanted = dict(leaves), {str(each.column) for each in select.values()}
        if len(found) < len(leaves) or (known is not None and not wanted.union(known).issuperset(found)):
            return None
        # Some rows get a value that they do not spell, by their `type`.
        if "duration" in {name.rpartition(".")[2] for name in (*wanted, *found)} and b"MixedCut" in data:
            return None
        absent = pa.nulls(int(rows.alive.sum()))
        columns = {name: _cells(found.get(str(each.column), absent), each) for name, each in select.items()}
    except (ValueError, OverflowError, RecursionError, pa.ArrowException):
        return None
    return _for_every_line(columns, rows)


def all_columns(rows: Rows, data: bytes) -> dict[str, pa.Array] | None:
    """Every key's values under their own type. None if a row may have a fault."""
    try:
        leaves = list(_leaves("", _objects(rows, data)))
    except (ValueError, OverflowError, RecursionError, pa.ArrowException):
        return None
    columns = {name: column for name, column in leaves if not pa.types.is_struct(column.type)}
    if len(dict(leaves)) < len(leaves) or b"MixedCut" in data:
        return None
    return _for_every_line(columns, rows)


def _for_every_line(columns: dict[str, pa.Array], rows: Rows) -> dict[str, pa.Array]:
    if rows.alive.all():
        return columns
    places = pa.array(rows.alive.cumsum() - 1, mask=~rows.alive)
    return {name: column.take(places) for name, column in columns.items()}


def _objects(rows: Rows, data: bytes) -> pa.Array:
    """A struct for each line that is not blank. Its keys are those of some rows: any other is an error."""
    lines = rows.text if rows.alive.all() else rows.text.filter(rows.alive)
    # Arrow would take an object over two lines, and stop at a NUL.
    if b"\0" in data or not pc.all(pc.and_(pc.starts_with(lines, "{"), pc.ends_with(lines, "}"))).as_py():
        raise _Unsure
    some = lines.take(np.arange(0, len(lines), len(lines) // SAMPLE_ROWS + 1)).to_pylist()
    kinds = list[pa.DataType]()
    kind = _checked(pa.infer_type(list(map(json.loads, some))), kinds)
    if len(kinds) * len(lines) > len(data):
        raise _Unsure  # Mostly nulls, which take room too.
    table = pyarrow.json.read_json(
        pa.BufferReader(data),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
        pyarrow.json.ParseOptions(pa.schema(kind), unexpected_field_behavior="error"),
    )
    if len(table) != len(lines):
        raise _Unsure
    table.validate(full=True)
    (batch,) = table.combine_chunks().to_batches()
    return batch.to_struct_array()


def _checked(kind: pa.DataType, kinds: list[pa.DataType], depth: int = 1) -> pa.DataType:
    """The type with our strings. `kinds` gets all that are in it."""
    kinds.append(kind)
    if depth >= MAX_NESTING:
        raise _Unsure
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _checked(field.type, kinds, depth + 1)) for field in kind])
    if pa.types.is_list(kind):
        if pa.types.is_struct(kind.value_type):
            raise _Unsure  # A list of objects gives columns by rules of its own.
        return pa.list_(_checked(kind.value_type, kinds, depth + 1))
    return TEXT if pa.types.is_string(kind) else kind


def _leaves(prefix: str, objects: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    for field, column in zip(objects.type, objects.flatten(), strict=True):
        if pa.types.is_struct(field.type):
            yield from _leaves(f"{prefix}{field.name}.", column)
            if not column.null_count:
                continue
        items = column
        while is_list(items):
            items = items.flatten()
        # Arrow takes spellings of these, such as Inf, that `json` does not.
        if pa.types.is_floating(items.type) and pc.all(pc.is_finite(items)).as_py() is False:
            raise _Unsure
        yield prefix + field.name, column


def _cells(column: pa.Array, selected: Selected) -> pa.Array:
    """Fractions are left to Python, since Arrow spells them otherwise."""
    _, kind, optional = selected
    if column.null_count and kind != "other" and not optional:
        raise _Unsure
    if kind != "tokens" and column.type in (TEXT, pa.null()):
        return as_text(column, nulls=kind == "other")
    if kind in ("text", "number", "other") and column.type == pa.int64():
        return as_text(column, nulls=kind == "other")
    if is_list(column) and not column.null_count and not (items := column.flatten()).null_count:
        if items.type == TEXT and kind in ("text", "tokens"):
            return as_text(column) if kind == "text" else column.cast(pa.large_list(TEXT))
        if items.type == pa.int64() and kind == "ids":
            values = items.to_numpy()
            if ((values >= -MAX_ID) & (values <= MAX_ID)).all():
                return as_text(column, joiner=" ")
    raise _Unsure
