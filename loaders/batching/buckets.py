"""Putting examples of like length together, by buckets or by a loose sort, and cutting them into batches.

A loose sort adds one-sided noise: an example's place is its length plus an exponential delay. So a batch
holds many examples just below its longest, and a thin tail of much shorter ones. Padding depends only on
the mean distance to the longest, while the tail widens the choice of batch mates.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from loaders.batching.cells import Cuts, cell_of
from loaders.batching.rng import LONGEST_DELAY, EpochRng, stable_order
from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes, bucket_of, fixed_rows, histogram, round_up, row_limit, row_limits_of
from loaders.batching.strips import sort_in_strips
from loaders.core.arrays import BoolArray, IntArray, offsets_of, positions

_BLOCK = 1 << 16  # starts tried in one step: its tables stay in the processor's cache


@dataclass(frozen=True)
class Grouping:
    """What a search settled on. It holds for every epoch."""

    boundaries: tuple[int, ...] = ()
    #: For a loose sort, how many mean delays lie between the shortest example and the longest.
    #: 0 is a plain shuffle; the larger, the nearer to a full sort.
    #: By two lengths, it scales the delays instead.
    inverse_noise: float = 0.0
    #: By two lengths, what parts the buckets between the boundaries further.
    cuts: Cuts = ()
    #: By two lengths, the most steps that a loose sort under a budget may take.
    steps: int | None = None

    @property
    def count(self) -> int:
        return len(self.boundaries) + 1 + sum(map(len, self.cuts))

    def buckets(self, sizes: Sizes) -> IntArray:
        """Each example's bucket."""
        if not any(self.cuts):
            return bucket_of(sizes.key, self.boundaries)
        first, second = sizes.named_pair()
        return cell_of(first, second, self.boundaries, self.cuts)


@dataclass(frozen=True, eq=False)
class BatchSlices:
    """Batch i is `order[offsets[i] : offsets[i + 1]]`."""

    order: IntArray
    offsets: IntArray
    buckets: IntArray
    #: Whether `drop_last` leaves each batch out: it is its bucket's remainder, with room to spare.
    dropped: BoolArray


def group(
    sizes: Sizes, batching: Batching, grouping: Grouping, rng: EpochRng, *, ascending: bool
) -> BatchSlices:
    """One epoch's batches, bucket by bucket. With `ascending`, they are cut from a full sort."""
    if sizes.pair and grouping.inverse_noise and not ascending:
        order, rows = sort_in_strips(sizes, batching, grouping.inverse_noise, rng, grouping.steps)
        offsets = np.union1d(offsets_of(rows), len(order))
        steps = np.arange(len(offsets) - 1)
        return BatchSlices(order, offsets, np.zeros_like(steps), steps >= len(rows))
    buckets = grouping.buckets(sizes)
    if grouping.inverse_noise and not ascending:
        order = _loose_order(sizes, batching, grouping.inverse_noise, rng)
    else:
        groups = sizes.key if ascending else buckets
        order = rng.order(groups) if batching.shuffle else stable_order(groups)
        if ascending and any(grouping.cuts):
            order = order[stable_order(buckets[order])]
    counts = np.bincount(buckets, minlength=grouping.count)
    batches = cut(order, counts, sizes, batching)
    if not (batching.shuffle and (grouping.inverse_noise or ascending) and batches.dropped.any()):
        return batches
    # What a sort leaves over for drop_last is its longest examples, the same ones in every epoch.
    if batching.max_tokens is None or batching.fixed_shapes:
        return _random_remainders(batches, counts, rng)
    return _remainder_within(batches, counts, sizes, batching, rng)


def bucket_shapes(
    sizes: Sizes, batching: Batching, grouping: Grouping
) -> tuple[IntArray, dict[str, IntArray]]:
    """Each bucket's fixed shape: its rows, and its width by field."""
    buckets, widths = grouping.buckets(sizes), {}
    for name, lengths in sizes.fields.items():
        longest = np.zeros(grouping.count, np.int64)
        np.maximum.at(longest, buckets, lengths)
        widths[name] = round_up(longest, batching.pad_to_multiple)
    counts = np.bincount(buckets, minlength=grouping.count)
    return fixed_rows(np.max(list(widths.values()), axis=0), counts, batching), widths


def _random_remainders(batches: BatchSlices, counts: IntArray, rng: EpochRng) -> BatchSlices:
    """Batches of the same rows, of which the dropped ones hold a random choice of their bucket."""
    buckets = np.repeat(np.arange(len(counts)), counts)
    dropped = np.empty(len(buckets), np.int64)
    dropped[rng.order(buckets)] = np.repeat(batches.dropped, np.diff(batches.offsets))
    return replace(batches, order=batches.order[stable_order(2 * buckets + dropped)])


def _remainder_within(
    batches: BatchSlices, counts: IntArray, sizes: Sizes, batching: Batching, rng: EpochRng
) -> BatchSlices:
    """Each bucket cut from both ends towards a random place, where its remainder then lies.

    Under a budget, taking out a random choice would move every later cut and leave a new remainder.
    """
    starts, stops = offsets_of(counts)[:-1], offsets_of(counts)[1:]
    places = starts + (rng.uniform(len(counts)) * counts).astype(np.int64)
    meetings = batches.offsets[np.searchsorted(batches.offsets, places, side="right") - 1]
    turned = np.arange(len(sizes))
    for meeting, stop in zip(meetings.tolist(), stops.tolist(), strict=True):
        turned[meeting:stop] = turned[meeting:stop][::-1]
    halves = np.stack([meetings - starts, stops - meetings], axis=1).ravel()
    both = cut(batches.order[turned], halves, sizes, batching)
    firsts = np.minimum.reduceat(turned, both.offsets[:-1])
    back = np.argsort(firsts)
    dropped = both.dropped & (both.buckets % 2 == 1)
    return BatchSlices(
        batches.order, np.append(firsts[back], len(sizes)), both.buckets[back] // 2, dropped[back]
    )


def _loose_order(sizes: Sizes, batching: Batching, inverse_noise: float, rng: EpochRng) -> IntArray:
    values, counts, places = histogram(round_up(sizes.key, batching.pad_to_multiple))
    keys = sort_keys(values, counts, batching, inverse_noise)[places] - np.log1p(-rng.uniform(len(sizes)))
    scale = 2.0 ** (63 - len(sizes).bit_length()) / (inverse_noise + LONGEST_DELAY)
    return stable_order((keys * scale).astype(np.int64))


def sort_keys(
    values: IntArray, counts: IntArray, batching: Batching, inverse_noise: float
) -> NDArray[np.float64]:
    """Where each distinct length stands in a loose sort before it is delayed, counted in mean delays."""
    return inverse_noise * _warp(values, counts, batching)


def _warp(values: IntArray, counts: IntArray, batching: Batching) -> NDArray[np.float64]:
    """Each distinct length's place from 0 to 1, spaced so that one strength of noise suits them all.

    Noise of s length units costs an example about s cells. With b rows and d examples per unit, it
    leaves b * b / (d * s) recurring mates. Their weighted sum is least where s is b / sqrt(d).
    """
    if len(values) < 2:
        return np.zeros(len(values))
    gaps = np.diff(values.astype(np.float64) ** (2 if batching.cost == "quadratic" else 1))
    between = (counts[1:] + counts[:-1]) / 2
    steps = np.sqrt(gaps * between) / np.minimum(row_limit(values[1:], batching), counts.sum())
    return np.append(0, np.cumsum(steps) / steps.sum())


def cut(order: IntArray, counts: IntArray, sizes: Sizes, batching: Batching) -> BatchSlices:
    """Batches from `order`, which lists `counts[0]` examples of bucket 0, then those of bucket 1, ..."""
    if batching.max_tokens is None:
        return cut_evenly(order, counts, row_limit(counts, batching), batching.drop_last)
    padded_length = sizes.narrow_length[order]
    if batching.fixed_shapes:
        return cut_evenly(
            order, counts, fixed_rows(maxima(padded_length, counts), counts, batching), batching.drop_last
        )
    edges = offsets_of(counts)
    offsets = _fill(row_limits_of(padded_length, batching), edges)
    buckets = np.searchsorted(edges, offsets[:-1], side="right") - 1
    rows = np.diff(offsets)
    short = (offsets[1:] == edges[buckets + 1]) & (rows < row_limit(maxima(padded_length, rows), batching))
    return BatchSlices(order, offsets, buckets, short & batching.drop_last)


def cut_evenly(order: IntArray, counts: IntArray, rows: IntArray, drop_last: bool) -> BatchSlices:
    """Batches of `rows[k]` in bucket k."""
    batches = -(-counts // rows)
    buckets = np.repeat(np.arange(len(counts)), batches)
    offsets = np.append(offsets_of(counts)[buckets] + positions(batches) * rows[buckets], len(order))
    return BatchSlices(order, offsets, buckets, (np.diff(offsets) < rows[buckets]) & drop_last)


def maxima(values: IntArray, counts: IntArray) -> IntArray:
    """The largest of each run of `counts` values; 0 for an empty run."""
    largest = np.zeros(len(counts), np.int64)
    filled = counts > 0
    largest[filled] = np.maximum.reduceat(values, offsets_of(counts)[:-1][filled])
    return largest


def _fill(limits: IntArray, edges: IntArray) -> IntArray:
    """Offsets of batches that each take examples until one's row limit, or a bucket's edge, stops them."""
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
