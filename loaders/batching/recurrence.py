"""Recurrence: the share of pairs that sit in one batch in one epoch and again in another.

Batches [0, 1, 2] and [3] hold three pairs. If the next epoch has [0, 1] and [2, 3], one recurs: 1/3.
"""

from __future__ import annotations

import numpy as np

from loaders.core.arrays import IntArray


def batch_numbers(indices: IntArray, offsets: IntArray, count: int) -> IntArray:
    """The batch that each of `count` examples is in, or -1."""
    numbers = np.full(count, -1, np.int32)
    numbers[indices] = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
    return numbers


def recurrence(first: IntArray, second: IntArray) -> float:
    """The recurrence between two epochs' `batch_numbers`; 0 where the first has no pairs."""
    pairs = _pairs(np.bincount(first + 1)[1:])
    if not pairs:
        return 0.0
    both = (first >= 0) & (second >= 0)
    meetings = np.sort((first.astype(np.int64) << 32 | second)[both])
    ends = np.flatnonzero(meetings[1:] != meetings[:-1])
    return _pairs(np.diff(ends, prepend=-1, append=len(meetings) - 1)) / pairs


def _pairs(counts: IntArray) -> int:
    return int((counts * (counts - 1)).sum()) // 2
