"""Copy ragged rows into padded arrays."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from loaders.core.arrays import Array, IntArray
from loaders.core.column import Column
from loaders.core.segments import Segments

#: From this many ids a row, a Python step per row costs less than masking the padding afterwards.
_LONG_ROW = 1024


class Picked(NamedTuple):
    """Some rows of a field. Their `values` are looked up in `ids`, if given, and filled up with `blank`."""

    values: Array | Segments | Column
    ids: IntArray | None
    starts: IntArray
    lengths: IntArray
    blank: Array

    def padded(self, rows: slice, width: int) -> Array:
        """A new [rows, width, ...] array."""
        values, ids, starts, lengths, blank = self
        starts, lengths = starts[rows], lengths[rows]
        if isinstance(values, Segments):
            grid, flat = np.full((len(starts), width), blank), values.flat(starts, lengths)
            grid[np.arange(width) < lengths[:, None]] = flat if ids is None else ids[flat]
            return grid
        if not isinstance(values, np.ndarray):
            return values.padded(starts, width)
        fill = blank.item(0) if blank.size else 0
        is_flat = values.ndim == 1 and values.dtype.kind in "iu" and values.flags.c_contiguous
        if is_flat and len(starts) and 0 < width <= min(len(values), _LONG_ROW):
            return _gather(values, ids, starts, lengths, width, blank.dtype, int(fill))
        padded = np.empty((len(starts), width, *values.shape[1:]), blank.dtype)
        for row, (start, length) in enumerate(zip(starts.tolist(), lengths.tolist(), strict=True)):
            stored = values[start : start + length]
            padded[row, :length] = stored if ids is None else ids[stored]
            padded[row, length:] = fill
        return padded


def _gather(
    values: Array,
    ids: IntArray | None,
    starts: IntArray,
    lengths: IntArray,
    width: int,
    dtype: Any,
    fill: int,
) -> Array:
    """Copy `width` values from each start whatever the row's length, then blank what lies past its end."""
    last = len(values) - width
    if starts.max() <= last:
        rows = _runs(values, starts, width)
    else:
        rows = _runs(values, np.minimum(starts, last), width)
        for row in np.flatnonzero(starts > last).tolist():
            rows[row, : len(values) - starts[row]] = values[starts[row] :]
    # Values past a row's end may belong to another field, hence "clip".
    rows = (rows if ids is None else ids.take(rows, mode="clip")).astype(dtype, copy=False)
    # Every row's mask is a run of one ramp: for width 3, [1 1 1 0 0 0] from 1 on gives length 2.
    ramp = np.zeros(2 * width, dtype)
    ramp[:width] = -1
    keep = _runs(ramp, width - lengths, width)
    rows &= keep
    if fill:
        rows |= ~keep & fill
    return rows


def _runs(values: Array, starts: IntArray, width: int) -> Array:
    """`values[start : start + width]` for each start. Seen as one opaque item, a run is one memcpy."""
    size = values.itemsize
    items: Array = np.ndarray(len(values) - width + 1, f"V{width * size}", values, strides=(size,))
    return items[starts].view(values.dtype).reshape(len(starts), width)
