"""Recurrence, and the grouping that pads least within a limit on it.

Recurrence is the share of pairs that sit in one batch in one epoch and again in another. Batches
[0, 1, 2] and [3] hold three pairs. If the next epoch has [0, 1] and [2, 3], one recurs: 1/3.

`max_recurrence` is met by measurement: a candidate's first epochs are planned with the user's seed and
their recurring pairs counted. A loose sort and buckets are both fitted, and the cheaper is kept.
"""

from __future__ import annotations

from dataclasses import replace
from math import inf, sqrt

import numpy as np

from loaders.batching.buckets import Grouping, bucket_shapes, group, maxima
from loaders.batching.cells import grid, search_cells
from loaders.batching.rng import EpochRng
from loaders.batching.search import Search, equal_shares
from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes, histogram, memoize, round_up, shelved
from loaders.batching.steps import arrange
from loaders.batching.strips import SORTED
from loaders.core.arrays import IntArray
from loaders.core.phrases import option

_AIM, _LOW, _HIGH = 0.97, 0.93, 0.99  # shares of the limit: where a fit aims, and where it may stop
_ROUNDS = 12
_FEW_ROWS = 16
_BUCKETS = 32  # the most that are tried against a loose sort, where the user names no count
_SAMPLE = 1 << 16  # examples that give a large corpus its first guess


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


def choose_grouping(sizes: Sizes, batching: Batching, seed: int) -> tuple[Grouping, str]:
    """The grouping, and a sentence if it cannot meet `max_recurrence`."""
    if isinstance(batching.buckets, tuple):
        return Grouping(batching.buckets, cuts=grid(batching.buckets) if sizes.pair else ()), ""
    if len(sizes) and batching.max_recurrence is not None:
        return _within_recurrence(sizes, batching, seed, batching.max_recurrence)
    if len(sizes) and isinstance(batching.buckets, int):
        return _searched(sizes, batching, batching.buckets), ""
    return Grouping(), ""


@shelved(Grouping)
def _searched(sizes: Sizes, batching: Batching, most: int) -> Grouping:
    if sizes.pair:
        return _searched_cells(sizes, batching, most)
    found = Grouping(Search(sizes, batching, most).boundaries(most))
    filled = batching.max_tokens and not batching.fixed_shapes and not batching.drop_last
    if not filled or _usual_rows(sizes, batching) >= _FEW_ROWS:
        return found
    # The estimate is rough where a budget holds only a few rows, so there it must beat two rules of thumb.
    return min([found, *_rules(sizes, most)], key=lambda grouping: _cost(sizes, batching, grouping, 0))


def _rules(sizes: Sizes, most: int) -> list[Grouping]:
    values, counts, _ = histogram(sizes.key)
    return [Grouping(equal_shares(values, weights, most)) for weights in (counts, counts * values)]


def _searched_cells(sizes: Sizes, batching: Batching, most: int) -> Grouping:
    found = [Grouping(boundaries, cuts=cuts) for boundaries, cuts in search_cells(sizes, batching, most)]
    if batching.fixed_shapes or batching.drop_last or len(sizes) > _SAMPLE:
        return found[0]
    # With few batches a cell, the estimate is rough and a trial is cheap.
    return min([*found, *_rules(sizes, most)], key=lambda grouping: _cost(sizes, batching, grouping, 0))


@shelved(Grouping)
def _within_recurrence(sizes: Sizes, batching: Batching, seed: int, limit: float) -> tuple[Grouping, str]:
    # Leave room for chance, so that later epochs stay within the limit too.
    recurring = limit * len(sizes) * max(_usual_rows(sizes, batching) - 1, 1) / 2
    safe = limit if limit == 1 else limit * max(1 - 3 / sqrt(recurring), 0.7)
    loose = None if batching.fixed_shapes else _fit_noise(sizes, batching, seed, safe)
    found = _fit_buckets(sizes, batching, seed, safe, loose) or loose
    if sizes.pair and isinstance(batching.buckets, int):
        found = _fit_cells(sizes, batching, seed, safe, found) or found
    if found:
        return found, ""
    floor = _measured(sizes, batching, Grouping(), seed)
    unmet = (
        option("max_recurrence", f"{limit:g}")
        + f" cannot be met: even random batches recur at {floor:.3g}, so those are used. Raise it, or make "
        "batches smaller."
    )
    return Grouping(), unmet if floor > limit else ""


def _fit_buckets(
    sizes: Sizes, batching: Batching, seed: int, limit: float, rival: Grouping | None
) -> Grouping | None:
    """The best buckets within `limit`, if they cost less than `rival`."""
    # Unasked, buckets should hold several batches each, or they would save padding by shrinking batches.
    roomy = min(_BUCKETS, int(len(sizes) / _usual_rows(sizes, batching)) // 4)
    most = batching.buckets if isinstance(batching.buckets, int) else max(roomy, 1)
    if rival is not None and (limit == 1 or most < 2):
        return None
    # Prices do not depend on the limit, so a comparison's many limits share them. A large table is not kept.
    make = _shared_search if len(sizes) <= _SAMPLE else Search
    search, aim = make(sizes, replace(batching, max_recurrence=None), most), _HIGH * limit
    to_beat = inf if rival is None else _cost(sizes, batching, rival, seed)
    for _ in range(_ROUNDS):
        grouping = Grouping(search.within(most, aim))
        if rival is not None and _cost(sizes, batching, grouping, seed) >= to_beat:
            break
        share = _measured(sizes, batching, grouping, seed)
        if share <= limit:
            return grouping
        if not grouping.boundaries:
            break
        aim *= _AIM * limit / share
    return None


@memoize
def _shared_search(sizes: Sizes, batching: Batching, most: int) -> Search:
    return Search(sizes, batching, most)


def _fit_cells(
    sizes: Sizes, batching: Batching, seed: int, limit: float, rival: Grouping | None
) -> Grouping | None:
    """The most cells within `limit`, if they cost less than `rival`. Each adds about as much recurrence."""
    most = batching.buckets if isinstance(batching.buckets, int) else 0
    to_beat = inf if rival is None else _cost(sizes, batching, rival, seed)
    while most > 1:
        grouping = _searched(sizes, batching, most)
        if _cost(sizes, batching, grouping, seed) >= to_beat:
            break
        if (share := _measured(sizes, batching, grouping, seed)) <= limit:
            return grouping
        most = int(grouping.count * limit / share)
    return None


def _fit_noise(sizes: Sizes, batching: Batching, seed: int, limit: float) -> Grouping | None:
    """The loose sort with the least noise within `limit`. Recurrence is about inverse to the noise."""
    if limit == 1:
        return Grouping(inverse_noise=SORTED)
    inverse_noise, low, high = _first_guess(sizes, batching, seed, limit), 0.0, inf
    last = None
    for _ in range(_ROUNDS):
        share = _measured(sizes, batching, Grouping(inverse_noise=inverse_noise), seed)
        if share <= _HIGH * limit:
            low = inverse_noise
            if share >= _LOW * limit or inverse_noise == SORTED:
                break
        else:
            high = inverse_noise
        # Ties in length and the floor of random batches both flatten the curve: follow its slope.
        slope = np.log(share / last[1]) / np.log(inverse_noise / last[0]) if last and last[1] and share else 1
        last = inverse_noise, share
        step = (_AIM * limit / max(share, limit / 100)) ** (1 / np.clip(slope, 0.02, 1))
        inverse_noise = float(f"{min(inverse_noise * step, SORTED):.4g}")
        if not low < inverse_noise < high:
            inverse_noise = float(f"{sqrt(low * high):.4g}") if 0 < low * high < inf else 0
        if not max(low, 0.01) < inverse_noise < high:
            break
    return Grouping(inverse_noise=low) if low else None


def _first_guess(sizes: Sizes, batching: Batching, seed: int, limit: float) -> float:
    # Under the same noise, a sample of one in k recurs about k times as often.
    thinning = min(len(sizes) // _SAMPLE, int(0.2 / limit))
    if thinning >= 4:
        sample = sizes.take(np.flatnonzero(EpochRng.fixed().uniform(len(sizes)) * thinning < 1))
        if found := _fit_noise(sample, batching, seed, limit * thinning):
            return found.inverse_noise
    return float(f"{min(max(3 * limit * len(sizes) / _usual_rows(sizes, batching), 1), SORTED):.4g}")


def _usual_rows(sizes: Sizes, batching: Batching) -> float:
    fitting = (batching.max_tokens or inf) / max(float(sizes.padded_length.mean()), 1)
    return min(batching.batch_size or inf, fitting, len(sizes))


def _cost(sizes: Sizes, batching: Batching, grouping: Grouping, seed: int) -> float:
    batches = group(sizes, batching, grouping, EpochRng(seed, 0), ascending=False)
    if sizes.pair and batching.fixed_shapes:
        shapes, widest = bucket_shapes(sizes, batching, grouping)
        power = 2.0 if batching.cost == "quadratic" else 1.0
        return float(sum((shapes * each**power)[batches.buckets].sum() for each in widest.values()))
    rows, total = np.diff(batches.offsets), 0.0
    for lengths in sizes.fields.values():
        widths = round_up(maxima(lengths[batches.order], rows), batching.pad_to_multiple)
        total += float((rows * widths ** (2.0 if batching.cost == "quadratic" else 1.0)).sum())
    return total


def _measured(sizes: Sizes, batching: Batching, grouping: Grouping, seed: int) -> float:
    """Recurrence of epochs 0 and 1; after a sorted epoch 0, the higher of that and the next two's."""
    epochs = []
    for epoch in range(2 + batching.shortest_first):
        batches = arrange(sizes, batching, grouping, EpochRng(seed, epoch), epoch)
        numbers = batch_numbers(batches.order, batches.offsets, len(sizes))
        epochs.append(np.where(batches.dropped[numbers], -1, numbers) if batching.drop_last else numbers)
    return max(map(recurrence, epochs, epochs[1:]))
