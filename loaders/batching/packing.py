"""Packing whole examples into rows of one length.

A row starts with the longest example left, which is the hardest to place, takes others at random, and
ends with one or two that fill it exactly. Lengths [5, 4, 3, 2, 2] fill rows of 8 as [5, 3] and [4, 2, 2].

Only lengths are packed, and in bundles: many examples of one length count as one, and a row of bundles
stands for as many real rows. So the work in Python hardly grows with the corpus.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain

import numpy as np

from loaders.batching.chance import Chance, stable_order
from loaders.batching.sizes import histogram
from loaders.core.arrays import IntArray, offsets_of, spans

_BUNDLES = 8192  # packed in one round
_TRIES = 12  # random examples tried as the last but one of a row


def pack_rows(lengths: IntArray, width: int, chance: Chance) -> tuple[IntArray, IntArray]:
    """The examples row after row, and how many each row holds. No length may exceed `width`."""
    values, counts, places = histogram(np.maximum(lengths, 1))
    slots, segments = _layout(values, counts, width, chance)
    examples = np.empty(len(lengths), np.int64)
    examples[stable_order(slots)] = chance.order(places)
    rows = chance.permutation(len(segments))
    return examples[spans(offsets_of(segments)[rows], segments[rows])], segments[rows]


def _layout(values: IntArray, counts: IntArray, width: int, chance: Chance) -> tuple[IntArray, IntArray]:
    """For all rows end to end, which of `values` each slot takes; and the slots in each row."""
    slots, segments = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    bundle = int(counts.sum())
    while counts.any():
        bundle = max(1, min(bundle // 2, int(counts.sum()) // _BUNDLES))
        rows = _fill_rows(np.repeat(values, counts // bundle).tolist(), width, chance)
        if bundle > 1:
            rows = rows[:-1]  # it is seldom full, so its examples wait for the next round
        taken = np.searchsorted(values, np.fromiter(chain.from_iterable(rows), np.int64))
        sizes = np.array([len(row) for row in rows], np.int64)
        # The longest would otherwise always come first in its row.
        taken = taken[chance.order(np.repeat(np.arange(len(rows)), sizes))]
        slots.append(np.tile(taken, bundle))
        segments.append(np.tile(sizes, bundle))
        counts = counts - bundle * np.bincount(taken, minlength=len(values))
    return np.concatenate(slots), np.concatenate(segments)


def _fill_rows(left: list[int], width: int, chance: Chance) -> list[list[int]]:
    """Rows that use up the sorted lengths in `left`."""
    draws, rows = _draws(chance), []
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


def _draws(chance: Chance) -> Iterator[float]:
    while True:
        yield from chance.uniform(1024).tolist()
