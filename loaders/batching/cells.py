"""Buckets by two lengths.

The boundaries part examples by their longer side, into bands that are each an L on a plot of one length
against the other. Cuts across a band part it into cells by the shorter side.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from loaders.batching.rng import stable_order
from loaders.batching.search import Search
from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes, along, bucket_of, round_up
from loaders.core.arrays import IntArray, offsets_of

#: For each band, its cuts as places along the L, with `TOP` as the longest length.
Cuts = tuple[tuple[int, ...], ...]
TOP = 1 << 40

_CELLS_A_BAND = (4.5, 3, 2, 1.4, 1)  # the averages that are tried, for as long as the cost falls
_MOST_CELLS = 12  # in one band
_GRID = 24  # candidate cuts of a band
_SAMPLE = 1 << 16


def cell_of(first: IntArray, second: IntArray, boundaries: Sequence[int], cuts: Cuts) -> IntArray:
    """Each example's cell, counted band by band."""
    # Lengths between the same two edges are alike, so a small table holds the answer.
    every = {*boundaries, *(cut if cut <= TOP else 2 * TOP + 2 - cut for band in cuts for cut in band)}
    edges = sorted(every - {0})
    lows, starts = [0, *edges], offsets_of(np.array([len(band) + 1 for band in cuts])).tolist()
    places = [[*lows[: at + 1], *(2 * TOP + 1 - low for low in lows[: at + 1])] for at in range(len(lows))]
    table = np.zeros((len(lows), len(lows), 2), np.int64)
    for at, own in enumerate(places):
        band = bisect_right(boundaries, lows[at])
        cells = starts[band] + np.searchsorted(np.array(cuts[band], np.int64), own, side="right")
        table[at, : at + 1, 0], table[: at + 1, at, 1] = cells[: at + 1], cells[at + 1 :]
    squares = bucket_of(first, edges) * len(lows) + bucket_of(second, edges)
    return np.asarray(table.ravel()[2 * squares + (second > first)])


def grid(boundaries: Sequence[int]) -> Cuts:
    """The cuts that apply the same boundaries to each of the two lengths."""
    lower = [boundaries[:band] for band in range(len(boundaries) + 1)]
    return tuple((*own, *(2 * TOP + 2 - edge for edge in reversed(own))) for own in lower)


def outlines(boundaries: Sequence[int], cuts: Cuts, far: int) -> list[tuple[int, int, int, int]]:
    """The lines between cells, each from one (first, second) to another. The last band ends at `far`."""
    lines = [line for edge in boundaries for line in ((edge, 0, edge, edge), (0, edge, edge, edge))]
    for low, high, band in zip((0, *boundaries), (*boundaries, far), cuts, strict=False):
        levels = [cut if cut <= TOP else 2 * TOP + 2 - cut for cut in band]
        for cut, level in zip(band, levels, strict=True):
            start = max(low, level)
            lines.append((start, level, high, level) if cut <= TOP else (level, start, level, high))
        # Up to its highest cut, a band's two arms are in different cells.
        if (corner := min(max(levels, default=0), high)) > low:
            lines.append((low, low, corner, corner))
    return lines


def search_cells(sizes: Sizes, batching: Batching, most: int) -> list[tuple[tuple[int, ...], Cuts]]:
    """Boundaries and cuts of at most `most` cells for several numbers of bands, by their expected cost.

    The cells that are left go one by one to the band that gains most.
    """
    outer, sample = Search(sizes, batching, most), sizes.sample(_SAMPLE)
    first, second = (round_up(side, batching.pad_to_multiple) for side in sample.named_pair())
    top = int(max(first.max(), second.max()))
    turned = replace(sample, key=along(first, second, top))
    found: list[tuple[int, tuple[int, ...], Cuts]] = []
    for boundaries in dict.fromkeys(outer.boundaries(max(round(most / each), 1)) for each in _CELLS_A_BAND):
        bands = bucket_of(sample.key, boundaries)
        ends = np.cumsum(np.bincount(bands, minlength=len(boundaries) + 1))[:-1]
        spare = most - len(boundaries) - 1
        cells = min(spare + 1, 3 * most // (len(boundaries) + 1), _MOST_CELLS)
        options = [
            Search(turned.take(rows), batching, 1, _GRID).options(cells) if len(rows) else [(0.0, ())]
            for rows in np.split(stable_order(bands), ends)
        ]
        for _ in range(spare):
            best = max(options, key=lambda own: own[0][0] - own[:2][-1][0])
            if len(best) > 1:
                del best[0]
        cuts = [tuple(cut if cut <= top else cut + 2 * (TOP - top) for cut in own[0][1]) for own in options]
        found.append((round(sum(own[0][0] for own in options)), boundaries, tuple(cuts)))
        if found[-1][0] > min(found)[0]:
            break
    return [each[1:] for each in sorted(found)]
