"""Values that no row has any more, but that Arrow would write all the same.

Taking rows from a column of dictionary indices, or of string views, keeps all its values in memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

#: A column's number, and then the number of the child at each level.
Place = tuple[int, ...]


def without_leftovers(tables: Callable[[], Iterable[pa.Table]], schema: pa.Schema) -> Iterator[pa.Table]:
    """The `tables` of one file, which are made twice if they have dictionaries. Those keep their order."""
    used: dict[Place, pa.Array] = {}

    def collect(array: pa.Array, place: Place) -> pa.Array:
        values = array.dictionary.take(array.indices.unique().drop_null())
        used[place] = pa.concat_arrays([used.get(place, values), values]).unique()
        return array

    def prune(array: pa.Array, place: Place) -> pa.Array:
        kept = pc.indices_nonzero(pc.is_in(array.dictionary, used[place]))
        indices = pc.index_in(array.indices.cast(kept.type), kept).cast(array.type.index_type)
        return pa.DictionaryArray.from_arrays(
            indices, array.dictionary.take(kept), ordered=array.type.ordered
        )

    if any(_holds(field.type, pa.types.is_dictionary) for field in schema):
        for table in tables():
            _rebuilt_table(table, collect)
    return (_rebuilt_table(table, prune) for table in tables())


def _rebuilt_table(table: pa.Table, change: Callable[[pa.Array, Place], pa.Array]) -> pa.Table:
    columns = [
        pa.chunked_array([_rebuilt(chunk, (at,), change) for chunk in column.chunks], column.type)
        for at, column in enumerate(table.columns)
    ]
    return pa.Table.from_arrays(columns, schema=table.schema)


def _rebuilt(array: pa.Array, place: Place, change: Callable[[pa.Array, Place], pa.Array]) -> pa.Array:
    """`array` with each dictionary in it changed, and each view copied."""
    kind = array.type
    if not _holds(kind, lambda each: pa.types.is_dictionary(each) or _is_view(each)):
        return array
    if pa.types.is_dictionary(kind):
        return change(array, place)
    if _is_view(kind):
        return array.cast(pa.large_binary()).cast(kind)
    if pa.types.is_struct(kind):
        children = [_rebuilt(child, (*place, at), change) for at, child in enumerate(array.flatten())]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=array.is_null())
    # A list or a map: its own buffers over other values.
    values = _rebuilt(array.values, (*place, 0), change)
    buffers = array.buffers()[: kind.num_buffers]
    return pa.Array.from_buffers(kind, len(array), buffers, offset=array.offset, children=[values])


def _holds(kind: pa.DataType, is_sought: Callable[[Any], bool]) -> bool:
    return is_sought(kind) or any(_holds(kind.field(at).type, is_sought) for at in range(kind.num_fields))


def _is_view(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string_view(kind) or pa.types.is_binary_view(kind))
