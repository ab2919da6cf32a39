"""The bucket boundaries with the least expected cost, by dynamic programming over the length histogram.

With few distinct lengths every boundary is tried. With many, the search runs on a coarse grid and
then again on ever finer ones around the boundaries that it found.
"""

from __future__ import annotations

import numpy as np

from loaders.batching.costs import Costs, Floats, even_cuts
from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes
from loaders.core.arrays import IntArray

_GRID, _FIXED_GRID = 64, 512  # candidate boundaries; a fixed shape is much quicker to price
_BISECTIONS = 14
_NEARBY = np.linspace(-1, 1, 7)  # candidates around a boundary, in steps of the last grid


class Search:
    """Bucket searches over one set of lengths, which share their prices."""

    def __init__(self, sizes: Sizes, batching: Batching, most: int) -> None:
        self._costs = costs = Costs(sizes, batching, _FIXED_GRID)
        parts = _FIXED_GRID if batching.fixed_shapes else min(max(_GRID, _GRID // 2 + 3 * most), _FIXED_GRID)
        self._grid = even_cuts(costs.values, costs.counts, parts)
        self._spans = np.triu_indices(len(self._grid), 1)
        self._price = costs.price(self._grid, *self._spans)

    def boundaries(self, buckets: int) -> tuple[int, ...]:
        """The best boundaries of at most `buckets` buckets."""
        return self._edges(self._refined(self._coarse(buckets, 0), 0))

    def within(self, buckets: int, recurrence: float) -> tuple[int, ...]:
        """The best boundaries whose expected recurrence is at most that; none if there are none such.

        Each recurring pair is charged a penalty, and the least penalty that suffices is found by bisection.
        """
        best = self._refined(self._coarse(buckets, 0), 0)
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
