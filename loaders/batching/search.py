"""The bucket boundaries with the least expected cost, by dynamic programming over the length histogram.

With few distinct lengths every boundary is tried. With many, the search runs on a coarse grid and
then again on ever finer ones around the boundaries that it found.

A batch pads to its own longest member, so a bucket costs its rows times the expected maximum of a
random batch, in every field. With fixed shapes it costs its whole shape for each batch. Under a budget
a wide batch has few rows, so an outlier pads few others: an example's batch is at most w wide about as
often as `max_tokens // w` random examples all are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes, fixed_rows, histogram, key_lengths, round_up, row_limit
from loaders.core.arrays import IntArray, offsets_of

_GRID, _FIXED_GRID = 64, 512  # candidate boundaries; a fixed shape is much quicker to price
_BISECTIONS = 14
_NEARBY = np.linspace(-1, 1, 7)  # candidates around a boundary, in steps of the last grid
Floats = NDArray[np.float64]

_UNUSED = 1e6
_LEVELS = 64  # distinct widths of a field that are told apart
#: How far below a bucket's top a batch's longest member may rank, in multiples of the mean of that.
_STRATA = np.array([0, 0.02, 0.08, 0.2, 0.4, 0.65, 0.95, 1.35, 1.9, 2.6, 3.6, 5, 8, 14, np.inf])[:, None]


class Search:
    """Bucket searches over one set of lengths, which share their prices."""

    def __init__(self, sizes: Sizes, batching: Batching, most: int, parts: int | None = None) -> None:
        self._costs = costs = Costs(sizes, batching, _FIXED_GRID)
        usual = _FIXED_GRID if batching.fixed_shapes else min(max(_GRID, _GRID // 2 + 3 * most), _FIXED_GRID)
        self._grid = even_cuts(costs.values, costs.counts, parts or usual)
        self._spans = np.triu_indices(len(self._grid), 1)
        self._price = costs.price(self._grid, *self._spans)
        self._found: dict[int, IntArray] = {}

    def boundaries(self, buckets: int) -> tuple[int, ...]:
        """The best boundaries of at most `buckets` buckets."""
        return self._edges(self._best(buckets))

    def options(self, most: int) -> list[tuple[float, tuple[int, ...]]]:
        """The cost and the boundaries of the best 1, 2, ... `most` buckets on the coarse grid."""
        prices = np.zeros((len(self._grid), len(self._grid)))
        prices[self._spans] = self._price.cost
        paths = (self._coarse(buckets, 0) for buckets in range(1, most + 1))
        return [(round(prices[at[:-1], at[1:]].sum()), self._edges(self._grid[at])) for at in paths]

    def within(self, buckets: int, recurrence: float) -> tuple[int, ...]:
        """The best boundaries whose expected recurrence is at most that; none if there are none such.

        Each recurring pair is charged a penalty, and the least penalty that suffices is found by bisection.
        """
        best = self._best(buckets)
        if self._recurrence(best) <= recurrence:
            return self._edges(best)
        low, high = np.log1p(self._price.cost.max()) + np.array([-30, 5])
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            met = self._recurrence(self._grid[self._coarse(buckets, np.exp(middle))]) <= recurrence
            low, high = (low, middle) if met else (middle, high)
        path = self._coarse(buckets, np.exp(high))
        options = (self._refined(path, np.exp(high)), self._grid[path])
        return next((self._edges(cuts) for cuts in options if self._recurrence(cuts) <= recurrence), ())

    def _best(self, buckets: int) -> IntArray:
        if buckets not in self._found:
            self._found[buckets] = self._refined(self._coarse(buckets, 0), 0)
        return self._found[buckets]

    def _edges(self, cuts: IntArray) -> tuple[int, ...]:
        return tuple((self._costs.values[cuts[1:-1] - 1] + 1).tolist())

    def _recurrence(self, cuts: IntArray) -> float:
        price = self._costs.price(cuts, np.arange(len(cuts) - 1), np.arange(1, len(cuts)))
        return float(price.recurring.sum() / max(price.pairs.sum(), 1))

    def _coarse(self, buckets: int, penalty: float) -> IntArray:
        """The best cuts, as places in the grid."""
        costs = self._price.cost + penalty * self._price.recurring
        return _cheapest_path(len(self._grid), *self._spans, costs, buckets)

    def _refined(self, path: IntArray, penalty: float) -> IntArray:
        best, gaps = self._grid[path], np.diff(self._grid)
        reach = np.maximum(gaps[path[1:-1] - 1], gaps[path[1:-1]]).astype(np.float64)
        while len(reach) == len(best) - 2 and reach.max(initial=0) > 1:
            best = self._moved(best, reach, penalty)
            reach /= len(_NEARBY) // 2
        return best

    def _moved(self, best: IntArray, reach: Floats, penalty: float) -> IntArray:
        """The best cuts when each inner one may move by up to its `reach`."""
        moves = np.rint(np.pad(reach, 1)[:, None] * _NEARBY).astype(np.int64)
        cuts, nearby = np.unique(np.clip(best[:, None] + moves, 0, best[-1]), return_inverse=True)
        nearby = nearby.reshape(moves.shape)
        low, high = np.broadcast_arrays(nearby[:-1, :, None], nearby[1:, None, :])
        low, high = low[low < high], high[low < high]
        price = self._costs.price(cuts, low, high)
        costs = price.cost + penalty * price.recurring
        return cuts[_cheapest_path(len(cuts), low, high, costs, len(best) - 1)]


def equal_shares(values: IntArray, weights: IntArray, count: int) -> tuple[int, ...]:
    """Boundaries that cut `weights` into `count` about equal parts, or fewer where ties forbid it."""
    count = min(count, len(values))
    ends = np.searchsorted(np.cumsum(weights), np.arange(1, count) * weights.sum() / max(count, 1))
    return tuple((np.unique(values[ends[ends < len(values) - 1]]) + 1).tolist())


def _cheapest_path(nodes: int, low: IntArray, high: IntArray, costs: Floats, steps: int) -> IntArray:
    """The nodes on the cheapest way from first to last in at most `steps`; of equals, the shortest."""
    # Whole numbers add up the same on every processor, so all ranks find the same path.
    matrix = np.full((nodes, nodes), np.inf)
    matrix[high, low] = np.rint(costs * 64)
    reached = np.append(0, np.full(nodes - 1, np.inf))
    origins, every = [], np.arange(nodes)
    for _ in range(steps):
        totals = matrix + reached
        origin = totals.argmin(axis=1)
        better = totals[every, origin] < reached
        if not better.any():
            break
        reached = np.where(better, totals[every, origin], reached)
        origins.append(np.where(better, origin, every))
    path = [nodes - 1]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.unique(path)


@dataclass(frozen=True, eq=False)
class Price:
    """For each candidate bucket: its cost, its pairs of batch mates, and how many of those recur."""

    cost: Floats
    pairs: Floats
    recurring: Floats


class Costs:
    """Prices runs of `values`, the distinct lengths: (low, high) is the bucket `values[low:high]`.

    Lengths that pad to one width count as one, unless a fixed shape's empty rows could hold some of them
    and there are at most `exact` lengths to tell apart.
    """

    def __init__(self, sizes: Sizes, batching: Batching, exact: int) -> None:
        self._batching = batching
        self._power = 2 if batching.cost == "quadratic" else 1
        apart = batching.fixed_shapes and len(histogram(sizes.key)[0]) <= exact
        multiple = batching.pad_to_multiple
        self.values, self.counts, places = histogram(sizes.key if apart else round_up(sizes.key, multiple))
        self._below = offsets_of(self.counts)

        def model(lengths: IntArray) -> _Ranked | _Spread:
            widths = round_up(lengths, multiple)
            if len(self.values) > _LEVELS and np.array_equal(lengths, sizes.key):
                return _Ranked(round_up(self.values, multiple), self.counts, self._power, batching.max_tokens)
            return _Spread(widths, places, len(self.values), self._power, batching.max_tokens)

        self._fields = [model(lengths) for lengths in sizes.fields.values()]
        longest = key_lengths(sizes.fields, None)
        always = [np.array_equal(lengths, longest) for lengths in sizes.fields.values()]
        #: Each example's longest field, which decides how many rows a budget allows.
        self._padded_length = self._fields[always.index(True)] if any(always) else model(longest)

    def price(self, cuts: IntArray, low: IntArray, high: IntArray) -> Price:
        """The buckets from `cuts[low]` to `cuts[high]`. `cuts` increases from 0 to `len(values)`."""
        batching = self._batching
        count = self._below[cuts[high]] - self._below[cuts[low]]
        tops = [_range_maxima(field.tops, cuts)[low, high - 1] for field in self._fields]
        widest = np.max(tops, axis=0)
        if batching.fixed_shapes:
            rows = fixed_rows(widest, count, batching)
            rest = count % rows
            width = sum(top.astype(np.float64) ** self._power for top in tops)
            full, last = width * (count - rest), width * (rest if batching.drop_last else rows * (rest > 0))
        else:
            rows, known = np.minimum(count, batching.batch_size or count), {}
            if batching.max_tokens is not None:
                known[self._padded_length] = usual = self._padded_length.longest(cuts, low, high, rows)
                widest = np.minimum(np.ceil(usual ** (1 / self._power) - 1e-6).astype(np.int64), widest)
                rows = np.minimum(row_limit(widest, batching), count)
            rest = count % rows
            widths = [
                known[each] if each in known else each.longest(cuts, low, high, rows) for each in self._fields
            ]
            full = sum(widths) * (count - rest)
            last = sum(field.longest(cuts, low, high, np.maximum(rest, 1)) for field in self._fields) * rest
        pairs = ((count - rest) * (rows - 1) + rest * (rest - 1)) / 2
        cost = full + last
        if batching.drop_last:
            # A dropped cell is wasted too. A bucket short of one batch would never be trained on at all.
            cost = (cost + last) * np.where(count < row_limit(widest, batching), _UNUSED, 1)
        return Price(cost, pairs, pairs**2 / np.maximum(count * (count - 1) / 2, 1))


class _Ranked:
    """The field that the buckets are cut on: a bucket is a run of its sorted lengths."""

    def __init__(self, values: IntArray, counts: IntArray, power: int, budget: int | None) -> None:
        self.tops, self._budget = values, budget
        self._below = offsets_of(counts)
        self._totals = np.append(0, np.cumsum(values.astype(np.float64) ** power * counts))

    def longest(self, cuts: IntArray, low: IntArray, high: IntArray, rows: IntArray) -> Floats:
        """The expected longest of `rows` examples drawn from each bucket, to the cost's power."""
        top = self._below[cuts[high]]
        count = top - self._below[cuts[low]]
        usual = self._fitting(rows, top - (count + 1) // 2)
        slack, depth = count - usual, np.minimum(_STRATA / (usual + 1), 1)
        chances = -np.diff((1 - depth) ** self._fitting(rows, top - 1 - depth * slack), axis=0)
        # Each stratum is averaged over whole, so that no lone outlier slips between sample points.
        upper, lower = top - depth[:-1] * slack, top - depth[1:] * slack - 1
        sums = np.interp(upper, self._below, self._totals) - np.interp(lower, self._below, self._totals)
        return np.asarray((chances * sums / (upper - lower)).sum(axis=0))

    def _fitting(self, rows: IntArray, ranks: IntArray | Floats) -> IntArray:
        """`rows`, or as many as the budget allows at the lengths of these `ranks`."""
        if self._budget is None:
            return rows
        widths = self.tops[np.searchsorted(self._below, ranks, side="right") - 1]
        return np.asarray(np.minimum(rows, self._budget // np.maximum(widths, 1)))


class _Spread:
    """Any field, by how many examples of each run of buckets lie at or below each of a few widths."""

    def __init__(self, widths: IntArray, places: IntArray, size: int, power: int, budget: int | None) -> None:
        self.tops = np.zeros(size, np.int64)
        np.maximum.at(self.tops, places, widths)
        values, counts, own = histogram(widths)
        level = np.searchsorted(even_cuts(values, counts, _LEVELS), np.arange(len(values)), side="right") - 1
        weights = values.astype(np.float64) ** power * counts
        self._levels = np.bincount(level, weights) / np.bincount(level, counts)
        tops = values[np.cumsum(np.bincount(level)) - 1]
        self._fitting = len(widths) if budget is None else budget // np.maximum(tops[:-1], 1)
        shape = (size, len(self._levels))
        table = np.bincount(places * shape[1] + level[own], minlength=size * shape[1]).reshape(shape)
        self._below = np.pad(table.cumsum(axis=0).cumsum(axis=1), ((1, 0), (0, 0)))
        self._log_factorials = np.append(0, np.cumsum(np.log(np.arange(1, len(widths) + 1))))

    def longest(self, cuts: IntArray, low: IntArray, high: IntArray, rows: IntArray) -> Floats:
        """The expected longest of `rows` examples drawn from each bucket, to the cost's power."""
        below = self._below[cuts[high]] - self._below[cuts[low]]
        drawn, logs = np.minimum(rows[:, None], self._fitting), self._log_factorials
        below, count = below[:, :-1], below[:, -1:]
        ways = logs[below] - logs[np.maximum(below - drawn, 0)] - logs[count] + logs[count - drawn]
        all_below = np.exp(np.maximum(ways, -50)) * (below >= drawn)
        return np.asarray(self._levels[-1] - (all_below * np.diff(self._levels)).sum(axis=1))


def even_cuts(values: IntArray, counts: IntArray, parts: int) -> IntArray:
    """Places that cut distinct `values` into at most `parts` runs that would pad about equally."""
    if len(values) <= parts:
        return np.arange(len(values) + 1)
    weights = np.cumsum(np.sqrt(np.diff(values, prepend=values[0] - 1) * counts.astype(np.float64)))
    inner = np.searchsorted(weights, np.arange(1, parts) * weights[-1] / parts)
    return np.unique(np.concatenate([[0], inner, [len(values)]]))


def _range_maxima(values: IntArray, cuts: IntArray) -> IntArray:
    """[i, j] is the largest of `values[cuts[i] : cuts[j + 1]]`."""
    runs = np.maximum.reduceat(values, cuts[:-1])
    return np.maximum.accumulate(np.triu(np.broadcast_to(runs, (len(runs), len(runs)))), axis=1)
