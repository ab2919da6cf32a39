"""Cutting an order of examples into batches, none of which spans two buckets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes, fixed_rows, row_limit
from loaders.core.arrays import BoolArray, IntArray, offsets_of, positions

_BLOCK = 1 << 16  # starts tried in one step: its tables stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Cut:
    """Batch i is `order[offsets[i] : offsets[i + 1]]`."""

    order: IntArray
    offsets: IntArray
    buckets: IntArray
    #: Whether `drop_last` leaves each batch out: it is its bucket's remainder, with room to spare.
    dropped: BoolArray


def cut(order: IntArray, counts: IntArray, sizes: Sizes, batching: Batching) -> Cut:
    """Batches from `order`, which lists `counts[0]` examples of bucket 0, then those of bucket 1, ..."""
    if batching.max_tokens is None:
        return cut_evenly(order, counts, row_limit(counts, batching), batching.drop_last)
    need = sizes.need[order]
    if batching.fixed_shapes:
        return cut_evenly(
            order, counts, fixed_rows(maxima(need, counts), counts, batching), batching.drop_last
        )
    edges = offsets_of(counts)
    offsets = _fill(row_limit(need, batching), edges)
    buckets = np.searchsorted(edges, offsets[:-1], side="right") - 1
    rows = np.diff(offsets)
    short = (offsets[1:] == edges[buckets + 1]) & (rows < row_limit(maxima(need, rows), batching))
    return Cut(order, offsets, buckets, short & batching.drop_last)


def cut_evenly(order: IntArray, counts: IntArray, rows: IntArray, drop_last: bool) -> Cut:
    """Batches of `rows[k]` in bucket k."""
    batches = -(-counts // rows)
    buckets = np.repeat(np.arange(len(counts)), batches)
    offsets = np.append(offsets_of(counts)[buckets] + positions(batches) * rows[buckets], len(order))
    return Cut(order, offsets, buckets, (np.diff(offsets) < rows[buckets]) & drop_last)


def maxima(values: IntArray, counts: IntArray) -> IntArray:
    """The largest of each run of `counts` values; 0 for an empty run."""
    largest = np.zeros(len(counts), np.int64)
    filled = counts > 0
    largest[filled] = np.maximum.reduceat(values, offsets_of(counts)[:-1][filled])
    return largest


def _fill(limits: IntArray, edges: IntArray) -> IntArray:
    """Offsets of batches that each take examples until one's row limit, or a bucket's edge, stops them."""
    limits = np.minimum(limits, len(limits))
    reach = int(limits.max(initial=0))
    limits = limits.astype(np.min_scalar_type(2 * reach))
    offsets, at = [0], 0
    rows, base = memoryview(b""), 0
    for edge in edges[1:].tolist():
        while at < edge:
            if at - base >= len(rows):
                rows, base = _longest_runs(limits[at : at + _BLOCK + reach])[:_BLOCK].data, at
            at = min(at + rows[at - base], edge)
            offsets.append(at)
    return np.array(offsets, np.int64)


def _longest_runs(limits: IntArray) -> IntArray:
    """For each start, the most rows that the limits of all those rows allow, by binary search in step."""
    count = len(limits)
    tables = [np.append(limits, limits.dtype.type(0))]  # tables[k][i] is the least of limits[i : i + 2**k]
    while True:
        half = 1 << (len(tables) - 1)
        table = np.zeros_like(tables[0])
        np.minimum(tables[-1][:-half], tables[-1][half:], out=table[:-half])
        if int(table.max()) < 2 * half:
            break
        tables.append(table)
    rows, least, starts = np.zeros_like(limits), limits.copy(), np.arange(count)
    for level in reversed(range(len(tables))):
        step = limits.dtype.type(1 << level)
        tried = np.minimum(least, tables[level].take(starts + rows.astype(np.int64)))
        fits = tried >= rows + step
        least -= (least - tried) * fits
        rows += fits * step
    return rows
