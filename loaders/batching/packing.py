"""Packing whole examples into rows of one length.

A row starts with the longest example left, which is the hardest to place, takes others at random, and
ends with one or two that fill it exactly. Lengths [5, 4, 3, 2, 2] fill rows of 8 as [5, 3] and [4, 2, 2].

By two lengths, each field has a row of its own to fill, and examples are taken so that both fill up alike.

Only lengths are packed, and in bundles: many examples of one length count as one, and a row of bundles
stands for as many real rows. So the work in Python hardly grows with the corpus.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain

import numpy as np

from loaders.batching.paired_rows import FEW_PAIRS, fill_paired_rows, pair_histogram
from loaders.batching.rng import EpochRng, stable_order
from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes, histogram, key_lengths, memoize, row_limit
from loaders.core.arrays import IntArray, offsets_of, spans

#: For each round of bundles: which distinct length fills each slot, the slots in each row, the bundle size.
Layout = list[tuple[IntArray, IntArray, int]]

_BUNDLES = 8192  # packed in one round
_PLENTY = 256  # examples of a length, on average
_DRAWS = 4  # layouts tried before an epoch settles for the reference
_TRIES = 12  # random examples tried as the last but one of a row


def pack_rows(sizes: Sizes, batching: Batching, width: int, rng: EpochRng) -> tuple[IntArray, IntArray]:
    """The examples row after row, and how many each row holds. No length may exceed `width`.

    By one length, an example takes the room of its longest field in every field.
    """
    limit = int(row_limit(np.array(width), batching))
    if sizes.pair:
        # A wider row holds no more, and would not fit in the digits of a pair.
        width = min(width, 2 * (int(sizes.padded_length.sum()) + len(sizes)))
    values, counts, places = _rooms(sizes, width)

    def steps(layout: Layout) -> int:
        rows = sum(len(segments) * bundle for _, segments, bundle in layout)
        return rows // limit if batching.drop_last else -(-rows // limit)

    # Every epoch needs the reference's number of steps. With many examples of each length, shuffling them
    # over its slots changes every row. With few, new combinations of lengths are needed as well.
    layout = _reference(sizes, width)
    if len(sizes) < _PLENTY * len(values) and not (sizes.pair and len(sizes) > FEW_PAIRS):
        fresh = (_layout(values, counts, width, rng, bool(sizes.pair)) for _ in range(_DRAWS))
        layout = next((tried for tried in fresh if steps(tried) == steps(layout)), layout)
    empty = np.zeros(0, np.int64)
    slots = np.concatenate([empty, *(np.tile(slots, bundle) for slots, _, bundle in layout)])
    segments = np.concatenate([empty, *(np.tile(segments, bundle) for _, segments, bundle in layout)])

    examples = np.empty(len(sizes), np.int64)
    examples[stable_order(slots)] = rng.order(places)
    rows = rng.permutation(len(segments))
    return examples[spans(offsets_of(segments)[rows], segments[rows])], segments[rows]


@memoize
def _reference(sizes: Sizes, width: int) -> Layout:
    values, counts, _ = _rooms(sizes, width)
    return _layout(values, counts, width, EpochRng.fixed(), bool(sizes.pair))


def _rooms(sizes: Sizes, width: int) -> tuple[IntArray, IntArray, IntArray]:
    """The `histogram` of the room that examples take in a row."""
    if sizes.pair:
        return pair_histogram([np.maximum(side, 1) for side in sizes.covering_pair()], width)
    return histogram(np.maximum(key_lengths(sizes.fields, None), 1))


def _layout(values: IntArray, counts: IntArray, width: int, rng: EpochRng, paired: bool) -> Layout:
    layout: Layout = []
    fill = fill_paired_rows if paired else _fill_rows
    bundle = int(counts.sum())
    while counts.any():
        bundle = max(1, min(bundle // 2, int(counts.sum()) // _BUNDLES))
        rows = fill(np.repeat(values, counts // bundle).tolist(), width, rng)
        if bundle > 1:
            rows = rows[:-1]  # it is seldom full, so its examples wait for the next round
        taken = np.searchsorted(values, np.fromiter(chain.from_iterable(rows), np.int64))
        sizes = np.array([len(row) for row in rows], np.int64)
        # The longest would otherwise always come first in its row.
        taken = taken[rng.order(np.repeat(np.arange(len(rows)), sizes))]
        layout.append((taken, sizes, bundle))
        counts = counts - bundle * np.bincount(taken, minlength=len(values))
    return layout


def _fill_rows(left: list[int], width: int, rng: EpochRng) -> list[list[int]]:
    """Rows that use up the sorted lengths in `left`."""
    draws, rows = rng.draws(), []
    while left:
        row = [left.pop()]
        free = width - row[0]
        while left and left[0] <= free:
            row.append(left.pop(_pick(left, free, draws)))
            free -= row[-1]
        rows.append(row)
    return rows


def _pick(left: list[int], free: int, draws: Iterator[float]) -> int:
    """The place in `left` of the next length for a row with `free` cells."""
    if free > 2 * left[-1]:
        return int(next(draws) * len(left))
    best = bisect_right(left, free) - 1
    spare = free - left[best]
    choices = bisect_right(left, free - left[0])
    for _ in range(_TRIES if choices else 0):
        if not spare:
            break
        tried = int(next(draws) * choices)
        partner = bisect_right(left, free - left[tried]) - 1
        partner -= partner == tried
        if partner >= 0 and free - left[tried] - left[partner] < spare:
            best, spare = tried, free - left[tried] - left[partner]
    return best
