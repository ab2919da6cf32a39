"""Copy ragged rows into padded arrays."""

from __future__ import annotations

from typing import cast

import numpy as np

from loaders.core import Field
from loaders.core.arrays import Array, IntArray

#: From this many ids a row, a Python step per row costs less than masking the padding afterwards.
_LONG_ROW = 1024


def pad_value(field: Field) -> int:
    return 0 if field.vocab is None or field.vocab.pad_id is None else field.vocab.pad_id


def model_dtype(field: Field) -> np.dtype[np.generic]:
    """Ids are int32 unless they are stored wider; features keep their type."""
    stored = cast("Array", field.values) if field.model_ids is None else field.model_ids
    return np.promote_types(stored.dtype, np.int32) if field.is_tokens else stored.dtype


def pad_rows(field: Field, starts: IntArray, lengths: IntArray, width: int) -> Array:
    """A new [rows, width, ...] array of the field's values at `starts`, as the model gets them."""
    values = cast("Array", field.values)
    if field.is_tokens and values.flags.c_contiguous and 0 < width <= min(len(values), _LONG_ROW):
        return _gather(field, values, starts, lengths, width)
    padded = np.empty((len(starts), width, *values.shape[1:]), model_dtype(field))
    ids, fill = field.model_ids, pad_value(field)
    for row, (start, length) in enumerate(zip(starts.tolist(), lengths.tolist(), strict=True)):
        stored = values[start : start + length]
        padded[row, :length] = stored if ids is None else ids[stored]
        padded[row, length:] = fill
    return padded


def _gather(field: Field, values: Array, starts: IntArray, lengths: IntArray, width: int) -> Array:
    """Copy `width` values from each start whatever the row's length, then blank what lies past its end."""
    last = len(values) - width
    if starts.max() <= last:
        rows = _runs(values, starts, width)
    else:
        rows = _runs(values, np.minimum(starts, last), width)
        for row in np.flatnonzero(starts > last).tolist():
            rows[row, : len(values) - starts[row]] = values[starts[row] :]
    if field.model_ids is not None:
        # Values past a row's end may belong to another field, hence "clip".
        rows = field.model_ids.take(rows, mode="clip")
    if rows.dtype != np.int32:
        rows = rows.astype(model_dtype(field), copy=False)
    # Every row's mask is a run of one ramp: for width 3, [1 1 1 0 0 0] from 1 on gives length 2.
    ramp = np.zeros(2 * width, rows.dtype)
    ramp[:width] = -1
    keep = _runs(ramp, width - lengths, width)
    rows &= keep
    if fill := pad_value(field):
        rows |= ~keep & fill
    return rows


def _runs(values: Array, starts: IntArray, width: int) -> Array:
    """`values[start : start + width]` for each start. Seen as one opaque item, a run is one memcpy."""
    size = values.itemsize
    items: Array = np.ndarray(len(values) - width + 1, f"V{width * size}", values, strides=(size,))
    return items[starts].view(values.dtype).reshape(len(starts), width)
