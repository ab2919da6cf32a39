"""How large Arrow values are once they are written out, found without doing so.

Dictionaries, run ends and views let a small array repeat a large value. The arrays may be damaged too, so
every place is clipped. Sizes are floats, which do not overflow.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from loaders.core.arrays import Array, IntArray
from loaders.io.limits import MAX_NESTING

_OFFSET_BYTES = 4


def total_bytes(column: pa.Array) -> float:
    return float(_between(column, np.array([0]), np.array([len(column)]), 0)[0])


def row_bytes(column: pa.Array) -> Array:
    rows = np.arange(len(column))
    return _between(column, rows, rows + 1, 0)


def _between(array: pa.Array, starts: IntArray, stops: IntArray, depth: int) -> Array:
    """The bytes of the values from each start to its stop."""
    before = _before(array, np.concatenate([starts, stops]).clip(0, len(array)), depth)
    sizes: Array = (before[len(starts) :] - before[: len(starts)]).clip(0)
    return sizes


def _before(array: pa.Array, places: IntArray, depth: int) -> Array:
    """A running total of bytes, at each place. Only its differences mean something."""
    if depth > 2 * MAX_NESTING:
        raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
    kind, types, depth = array.type, pa.types, depth + 1
    counts: Array = places.astype(float)
    if not len(array):
        return counts
    if isinstance(array, pa.ExtensionArray):
        return _before(array.storage, places, depth)
    if types.is_struct(kind):
        return sum((_before(array.field(at), places, depth) for at in range(kind.num_fields)), counts)
    if types.is_run_end_encoded(kind):
        return _before_in_runs(array, places, depth)
    if (own := _shared_sizes(array, depth)) is not None:
        totals: Array = np.concatenate([[0], np.cumsum(own + _OFFSET_BYTES)])[places]
        return totals
    if types.is_fixed_size_list(kind):
        items = (array.offset + places) * kind.list_size
        return _with_items(counts, array, items, depth)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_map(kind):
        items = _numbers(array, 1, types.is_large_list(kind), 1)[places].astype(np.int64)
        return _with_items(_OFFSET_BYTES * counts, array, items, depth)
    if kind in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        is_large = kind in (pa.large_string(), pa.large_binary())
        ends: Array = _OFFSET_BYTES * counts + _numbers(array, 1, is_large, 1)[places]
        return ends
    return counts if types.is_null(kind) else counts * max(1, int(kind.bit_width) // 8)


def _with_items(own: Array, lists: pa.Array, items: IntArray, depth: int) -> Array:
    totals: Array = own + _before(lists.values, items.clip(0, len(lists.values)), depth)
    return totals


def _shared_sizes(array: pa.Array, depth: int) -> Array | None:
    """The bytes of each value, if values may point at the same ones."""
    kind, types = array.type, pa.types
    if types.is_union(kind):
        return _union_sizes(array, depth)
    if types.is_dictionary(kind):
        entries = array.indices.fill_null(0).to_numpy().astype(np.int64)
        sizes = _between(array.dictionary, entries, entries + 1, depth)
    elif types.is_list_view(kind) or types.is_large_list_view(kind):
        starts, counts = (
            _numbers(array, at, types.is_large_list_view(kind)).astype(np.int64) for at in (1, 2)
        )
        sizes = _between(array.values, starts, starts + counts, depth)
    elif types.is_string_view(kind) or types.is_binary_view(kind):
        # A view is four int32, and the first is its length.
        views = np.frombuffer(array.buffers()[1], np.int32, 4 * len(array), 16 * array.offset)
        sizes = views[::4].clip(0).astype(float)
    else:
        return None
    if array.null_count:
        valid = pa.Array.from_buffers(pa.bool_(), len(array), [None, array.buffers()[0]], offset=array.offset)
        return np.where(valid.to_numpy(zero_copy_only=False), sizes, 0)
    return sizes


def _union_sizes(array: pa.Array, depth: int) -> Array:
    codes = np.frombuffer(array.buffers()[1], np.int8, len(array), array.offset)
    items = (
        _numbers(array, 2, False).astype(np.int64) if array.type.mode == "dense" else np.arange(len(array))
    )
    sizes = np.zeros(len(array))
    for at, code in enumerate(array.type.type_codes):
        own = items[codes == code]
        sizes[codes == code] = _between(array.field(at), own, own + 1, depth)
    return sizes


def _before_in_runs(array: pa.Array, places: IntArray, depth: int) -> Array:
    ends, places = array.run_ends.to_numpy().astype(np.int64), array.offset + places
    runs = np.arange(len(ends))
    sizes = _between(array.values, runs, runs + 1, depth)
    totals = np.cumsum(np.diff(ends, prepend=0).clip(0) * sizes)
    at = ends.searchsorted(places).clip(0, len(ends) - 1)
    before: Array = totals[at] - (ends[at] - places) * sizes[at]
    return before


def _numbers(array: pa.Array, buffer: int, is_large: bool, more: int = 0) -> Array:
    """The offsets or sizes in one of the array's buffers."""
    dtype = np.dtype(np.int64 if is_large else np.int32)
    return np.frombuffer(array.buffers()[buffer], dtype, len(array) + more, dtype.itemsize * array.offset)
