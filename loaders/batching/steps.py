"""The same number of steps in every epoch, as learning-rate schedules and Keras expect.

How many batches a token budget gives depends on the order. So the number is fixed once, a little above
that of a reference epoch, and each epoch halves a few batches to reach it.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from loaders.batching.chance import Chance
from loaders.batching.cutting import Cut
from loaders.batching.grouping import Grouping, group
from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes, remembered
from loaders.core.arrays import IntArray

_MARGIN = 3.0  # in standard deviations of the number of batches
_DRAWS = 16  # orders tried before an epoch settles for the reference's batches


def arrange(sizes: Sizes, batching: Batching, grouping: Grouping, chance: Chance, epoch: int) -> Cut:
    """One epoch's batches, bucket by bucket."""
    ascending = batching.shortest_first and epoch == 0
    varies = batching.shuffle or batching.shortest_first
    if batching.max_tokens is None or batching.fixed_shapes or not varies:
        return group(sizes, batching, grouping, chance, ascending=ascending)
    steps = _steps(sizes, batching, grouping)
    for _ in range(_DRAWS):
        batches = group(sizes, batching, grouping, chance, ascending=ascending)
        rows = _kept_rows(batches)
        if len(rows) <= steps <= rows.sum():
            return _with_steps(batches, steps)
    return _with_steps(_reference(sizes, batching, grouping, ascending), steps)


def _reference(sizes: Sizes, batching: Batching, grouping: Grouping, ascending: bool) -> Cut:
    return group(sizes, batching, grouping, Chance.fixed(), ascending=ascending)


@remembered
def _steps(sizes: Sizes, batching: Batching, grouping: Grouping) -> int:
    batches = _reference(sizes, batching, grouping, False)
    rows = _kept_rows(batches)
    steps, examples = len(rows) + int(_MARGIN * _deviation(batches) * batching.shuffle), int(rows.sum())
    if batching.shortest_first:
        rows = _kept_rows(_reference(sizes, batching, grouping, True))
        steps, examples = max(steps, len(rows)), min(examples, int(rows.sum()))
    return min(steps, examples)


def _deviation(batches: Cut) -> float:
    """How much the number of batches varies between epochs, judged by how much neighbours differ in rows."""
    rows = np.diff(batches.offsets)
    changes = np.diff(rows) / (rows[1:] + rows[:-1])
    return float(np.sqrt(2 * np.sum(changes[np.diff(batches.buckets) == 0] ** 2)))


def _kept_rows(batches: Cut) -> IntArray:
    return np.diff(batches.offsets)[~batches.dropped]


def _with_steps(batches: Cut, steps: int) -> Cut:
    """Halve the batches with the most rows until `steps` are kept."""
    while (missing := steps - len(_kept_rows(batches))) > 0:
        rows = np.diff(batches.offsets) * ~batches.dropped
        halved = np.sort(np.argsort(-rows, kind="stable")[: min(missing, np.count_nonzero(rows > 1))])
        batches = Cut(
            batches.order,
            np.insert(batches.offsets, halved + 1, batches.offsets[halved] + rows[halved] // 2),
            np.insert(batches.buckets, halved, batches.buckets[halved]),
            np.insert(batches.dropped, halved, False),
        )
    # Only drop_last on a handful of examples can leave too many.
    return replace(batches, dropped=batches.dropped | (np.cumsum(~batches.dropped) > steps))
