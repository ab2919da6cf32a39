"""The same number of steps in every epoch, as learning-rate schedules and Keras expect.

How many batches a token budget gives depends on the order. So the number is fixed once, at the fewest
among some reference epochs. An epoch that misses it draws some buckets again, and if it still has too many,
sorts its emptiest batches and cuts them anew. Batches are halved only as a last resort, or in a sorted epoch.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from loaders.batching.buckets import BatchSlices, Grouping, cut, group
from loaders.batching.rng import EpochRng
from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes, row_limit, shelved
from loaders.core.arrays import IntArray, offsets_of, spans

_REFERENCES = 2
_DRAWS = 16  # orders tried before an epoch settles for halving
_MOST_REDRAWN = 1 << 18  # the most examples that are shuffled again before an epoch falls back on sorting
_FULL = 1 << 30  # stands for a full batch, since sums of integers are the same on every processor


def arrange(sizes: Sizes, batching: Batching, grouping: Grouping, rng: EpochRng, epoch: int) -> BatchSlices:
    """One epoch's batches. Those of a sorted epoch are in order."""
    ascending = batching.shortest_first and epoch == 0
    varies = batching.shuffle or batching.shortest_first
    if batching.max_tokens is None or batching.fixed_shapes or not varies:
        return group(sizes, batching, grouping, rng, ascending=ascending)
    steps = _steps(sizes, batching, grouping)

    def draw() -> BatchSlices:
        return group(sizes, batching, replace(grouping, steps=steps), rng, ascending=ascending)

    batches = draw()
    if batching.shuffle and not ascending:
        # Sorting part of a narrow bucket makes its batches recur, so there a new draw is worth its time.
        redraws = _MOST_REDRAWN // max(len(sizes), 1) if grouping.count > 1 else 0
        # Strips are laid out for this number of steps, so another draw would come no nearer.
        for drawn in range(0 if sizes.pair and grouping.inverse_noise else _DRAWS):
            surplus = len(_kept_rows(batches)) - steps
            if surplus == 0 or (surplus > 0 and drawn >= redraws):
                break
            batches = _nearer(batches, draw(), surplus, grouping.count)
        if (surplus := len(_kept_rows(batches)) - steps) > 0:
            batches = _tightened(batches, surplus, sizes, batching)
    rows = _kept_rows(batches)
    if rows.sum() < steps or (ascending and len(rows) > steps):
        batches = group(sizes, batching, grouping, EpochRng.fixed(), ascending=ascending)
    return _with_steps(batches, steps)


def fewest(most: int, enough: Callable[[int], bool]) -> int:
    """The least count that is `enough`, or else `most`. Small counts are tried first: they cost less."""
    high = 1
    while high < most and not enough(high):
        high *= 2
    return bisect_left(range(most), True, high // 2, min(high, most), key=enough)


@shelved()
def _steps(sizes: Sizes, batching: Batching, grouping: Grouping) -> int:
    rng = EpochRng.fixed()
    drawn = [
        _kept_rows(group(sizes, batching, grouping, rng, ascending=False))
        for _ in range(_REFERENCES if batching.shuffle else 1)
    ]
    steps = min(map(len, drawn))
    if not batching.shortest_first:
        return steps
    rows = _kept_rows(group(sizes, batching, grouping, EpochRng.fixed(), ascending=True))
    return min(max(steps, len(rows)), int(rows.sum()), int(drawn[0].sum()))


def _kept_rows(batches: BatchSlices) -> IntArray:
    return np.diff(batches.offsets)[~batches.dropped]


def _nearer(batches: BatchSlices, other: BatchSlices, surplus: int, buckets: int) -> BatchSlices:
    """`batches`, with buckets from `other` that take `surplus` towards 0. It may end above, never below."""
    ours, theirs = (np.bincount(each.buckets[~each.dropped], minlength=buckets) for each in (batches, other))
    taken = np.zeros(buckets, bool)
    for bucket, change in enumerate((theirs - ours).tolist()):
        if surplus < 0 < change or -surplus <= change < 0:
            taken[bucket], surplus = True, surplus + change
    kept, fresh = np.flatnonzero(~taken[batches.buckets]), np.flatnonzero(taken[other.buckets])
    return _joined((batches, kept), (other, fresh)) if taken.any() else batches


def _tightened(batches: BatchSlices, surplus: int, sizes: Sizes, batching: Batching) -> BatchSlices:
    """The same examples in `surplus` fewer batches, with as few batches disturbed as will do.

    Sorted examples take the fewest batches possible, so each batch that joins the pool saves one or none.
    """
    starts, rows = batches.offsets[:-1], np.diff(batches.offsets)
    limits = np.minimum(row_limit(sizes.padded_length[batches.order], batching), len(sizes))
    emptiest = np.argsort(np.add.reduceat(_FULL // limits, starts), kind="stable")
    emptiest = emptiest[~batches.dropped[emptiest]]
    count, keeping = int(batches.buckets.max()) + 1, replace(batching, drop_last=False)

    def recut(pool: IntArray) -> BatchSlices:
        places, buckets = spans(starts[pool], rows[pool]), np.repeat(batches.buckets[pool], rows[pool])
        order = batches.order[places[np.lexsort((limits[places], buckets))]]
        return cut(order, np.bincount(buckets, minlength=count), sizes, keeping)

    def saving(pool: IntArray, wanted: int) -> IntArray:
        return pool[: fewest(len(pool), lambda size: size - len(recut(pool[:size]).buckets) >= wanted)]

    pool = saving(emptiest, surplus)
    homes = batches.buckets[pool]
    saved = np.bincount(homes, minlength=count) - np.bincount(recut(pool).buckets, minlength=count)
    if not saved.any():
        return batches
    if count > 1:
        pool = np.concatenate([saving(pool[homes == home], saved[home]) for home in np.flatnonzero(saved)])
    fresh = recut(pool)
    return _joined((batches, np.delete(np.arange(len(rows)), pool)), (fresh, np.arange(len(fresh.buckets))))


def _joined(*parts: tuple[BatchSlices, IntArray]) -> BatchSlices:
    """The named batches of each cut."""
    rows = [np.diff(each.offsets)[named] for each, named in parts]
    starts = [each.offsets[named] for each, named in parts]
    orders = [each.order[spans(at, count)] for (each, _), at, count in zip(parts, starts, rows, strict=True)]
    return BatchSlices(
        np.concatenate(orders),
        offsets_of(np.concatenate(rows)),
        np.concatenate([each.buckets[named] for each, named in parts]),
        np.concatenate([each.dropped[named] for each, named in parts]),
    )


def _with_steps(batches: BatchSlices, steps: int) -> BatchSlices:
    """Halve the batches with the most rows until `steps` are kept."""
    while (missing := steps - len(_kept_rows(batches))) > 0:
        rows = np.diff(batches.offsets) * ~batches.dropped
        halved = np.sort(np.argsort(-rows, kind="stable")[: min(missing, np.count_nonzero(rows > 1))])
        batches = BatchSlices(
            batches.order,
            np.insert(batches.offsets, halved + 1, batches.offsets[halved] + rows[halved] // 2),
            np.insert(batches.buckets, halved, batches.buckets[halved]),
            np.insert(batches.dropped, halved, False),
        )
    # Only drop_last can leave too many, where it happened to keep more examples than the reference did.
    return replace(batches, dropped=batches.dropped | (np.cumsum(~batches.dropped) > steps))
