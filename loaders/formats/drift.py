"""Where two files of unequal line count stop matching, judged by the lengths of their lines."""

from __future__ import annotations

import numpy as np

from loaders.core.arrays import Array, IntArray

_MAX_STEPS = 32
_WORST = 2.0  # One wild line must not outweigh its neighbours.


def drift_line(source: IntArray, target: IntArray) -> int:
    """The first line, from 1, that seems to have no partner, given each line's length.

    The longer file is taken to hold extra lines. Dynamic programming places them so that the length
    ratios of the remaining pairs stay closest to the corpus's own.
    """
    short, long = sorted((np.log1p(source), np.log1p(target)), key=len)
    count, extra = len(short), len(long) - len(short)
    if not count:
        return 1
    typical = np.median(long) - np.median(short)

    def cost_up_to(shift: int) -> Array:
        costs = np.minimum(np.abs(long[shift : shift + count] - short - typical), _WORST)
        costs[(long[shift : shift + count] == 0) != (short == 0)] = 2 * _WORST
        return np.concatenate([[0.0], np.cumsum(costs)])

    # rest[i] is the least cost of the lines from i on, once the files have begun to drift.
    last = cost_up_to(extra)
    rest = last[-1] - last
    for shift in range(extra - 1, 0, -1) if extra <= _MAX_STEPS else ():
        own = cost_up_to(shift)
        rest = np.minimum.accumulate((own + rest)[::-1])[::-1] - own
    return int(np.argmin(cost_up_to(0) + rest)) + 1
