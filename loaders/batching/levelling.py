"""Turns for a source in which a few examples count for much, so that no epoch gets far more than its share.

The turns go round: `count` of the examples in each epoch, and every example once in a lap. Two examples may
swap their epochs within a lap, and each still comes as often as the others. So the epoch that has a very long
example gives its other long ones to the epochs around it, and takes their short ones.
"""

from __future__ import annotations

from math import gcd

import numpy as np

from loaders.core.arrays import Array, IntArray

#: The most examples in a whole round of epochs, and the most swaps that are made in it.
_MOST_TURNS, _MOST_SWAPS = 1 << 21, 20_000


def levelled_turns(amounts: IntArray, count: int, phase: int, swing: float) -> IntArray | None:
    """For each epoch of a round, `count` places in `amounts`, in order. None if the round would be too long.

    Swaps go on until the sums of a lap's epochs are at most `swing` apart, or none brings them nearer.
    """
    size, common = len(amounts), gcd(len(amounts), count)
    laps, epochs = count // common, size // common
    if laps * size > _MOST_TURNS:
        return None
    starts = (np.arange(size) + phase) * count % size
    #: By lap and example, the epoch in which it comes.
    turns = (starts + size * np.arange(laps)[:, None]) // count
    sums = np.bincount(turns.ravel(), np.tile(amounts, laps), epochs)
    for lap in range(laps):
        for _ in range(_MOST_SWAPS // laps):
            if not _swap(turns, lap, amounts, sums, swing):
                break
    return np.sort(np.argsort(turns.ravel(), kind="stable").reshape(epochs, count) % size, axis=1)


def _swap(turns: IntArray, lap: int, amounts: IntArray, sums: Array, swing: float) -> bool:
    """One swap between the fullest epoch of a lap and the emptiest. Says whether it was made."""
    own = turns[lap]
    first, last = int(own.min()), int(own.max())
    full, empty = (first + int(pick(sums[first : last + 1])) for pick in (np.argmax, np.argmin))
    if (gap := sums[full] - sums[empty]) <= swing:
        return False

    def movable(epoch: int, to: int) -> IntArray:
        """By amount. An epoch that ends one lap and begins the next must not get an example twice."""
        rows = np.flatnonzero(own == epoch)
        rows = rows[(turns[max(lap - 1, 0) : lap + 2, rows] != to).all(axis=0)]
        return np.asarray(rows[np.argsort(amounts[rows], kind="stable")])

    going, coming = movable(full, empty), movable(empty, full)
    if not len(going) or not len(coming):
        return False
    partners = coming[np.searchsorted(amounts[coming], amounts[going] - gap / 2).clip(0, len(coming) - 1)]
    moved = amounts[going] - amounts[partners]
    best = int(np.abs(moved - gap / 2).argmin())
    if not 0 < moved[best] < gap:
        return False
    own[going[best]], own[partners[best]] = empty, full
    sums[full] -= moved[best]
    sums[empty] += moved[best]
    return True
