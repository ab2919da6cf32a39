"""Filling packed rows with pairs of lengths, each side in a row of its own.

Rows of 8 take (6, 2) and (2, 6) together, although their longer sides add up to 12.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from math import inf

import numpy as np

from loaders.batching.rng import EpochRng
from loaders.batching.search import even_cuts
from loaders.batching.sizes import histogram, sample_rows
from loaders.core.arrays import IntArray

FEW_PAIRS = 1 << 16  # the most examples whose lengths are never rounded
_LEVELS, _DISTINCT = 512, 6000  # beyond that: the most lengths of a side, and pairs among as many examples
_CHOICES = 4  # random pairs, of which the one that keeps the row most level is taken
_TRIES = 16  # random pairs tried as the last but one of a row


def pair_histogram(sides: list[IntArray], width: int) -> tuple[IntArray, IntArray, IntArray]:
    """The `histogram` of pairs, each as a number of two digits in base `width + 1`.

    The side with more cells decides the rows needed, so it is the first digit. In a large corpus whose pairs
    seldom repeat, lengths are rounded up until they do, so that they can be packed in bundles.
    """
    tallies = [histogram(side) for side in sorted(sides, key=lambda side: -side.sum())]

    def rounded(levels: int, rows: IntArray | slice) -> tuple[list[IntArray], IntArray]:
        tops, ranks = [], []
        for values, counts, places in tallies:
            cuts = even_cuts(values, counts, levels)
            tops.append(values[cuts[1:] - 1])
            ranks.append(np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))[places[rows]])
        return tops, ranks[0] * len(tops[1]) + ranks[1]

    levels = FEW_PAIRS
    if len(sides[0]) > FEW_PAIRS:
        levels, sample = _LEVELS, sample_rows(len(sides[0]), FEW_PAIRS)
        while len(np.unique(rounded(levels, sample)[1])) > _DISTINCT:
            levels = levels * 4 // 5
    (heavier, lighter), squares = rounded(levels, slice(None))
    filled, counts, places = histogram(squares)
    return heavier[filled // len(lighter)] * (width + 1) + lighter[filled % len(lighter)], counts, places


def fill_paired_rows(left: list[int], width: int, rng: EpochRng) -> list[list[int]]:
    """Rows that use up the sorted pairs in `left`, as `pair_histogram` gives them."""
    base, draws, rows = width + 1, rng.draws(), []
    heavy, light = sum(pair // base for pair in left), sum(pair % base for pair in left)
    while left:
        row, at, free, other = [], len(left) - 1, width, width
        while at >= 0:
            row.append(left.pop(at))
            first, second = divmod(row[-1], base)
            free, other, heavy, light = free - first, other - second, heavy - first, light - second
            at = _pick(left, base, free, other, light / heavy, draws) if left else -1
        rows.append(row)
    return rows


def _pick(left: list[int], base: int, free: int, other: int, ratio: float, draws: Iterator[float]) -> int:
    """The place of the next pair for a row with `free` and `other` cells, or -1 if none fits.

    `ratio` is that of the second side to the first among all that are left.
    """
    fitting = bisect_right(left, free * base + other)
    if free > 2 * (left[-1] // base):
        # A level row has used both sides in that ratio, and so leaves the same mix for the next.
        lag, best, least = ratio * (base - 1 - free) - (base - 1 - other), -1, inf
        for draw in islice(draws, _CHOICES):
            first, second = divmod(left[at := int(draw * fitting)], base)
            if second <= other and (gap := abs(lag + ratio * first - second)) < least:
                best, least = at, gap
        if best >= 0:
            return best
    chosen, spare = _closest(left, base, free, other, -1)
    for _ in range(_TRIES if chosen >= 0 else 0):
        if not spare:
            break
        first, second = divmod(left[at := int(next(draws) * fitting)], base)
        if second <= other and (rest := _closest(left, base, free - first, other - second, at)[1]) < spare:
            chosen, spare = at, rest
    return chosen


def _closest(left: list[int], base: int, free: int, other: int, taken: int) -> tuple[int, int]:
    """The place of the largest pair that fits, or -1; and the cells that it leaves on the first side."""
    at = bisect_right(left, free * base + other) - 1
    while at >= 0:
        first, second = divmod(left[at], base)
        if second <= other and at != taken:
            return at, free - first
        at = bisect_right(left, first * base + other, 0, at) - 1
    return -1, free
