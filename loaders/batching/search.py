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

_GRID, _FIXED_GRID = 96, 512  # candidate boundaries; a fixed shape is much quicker to price
_NEARBY = np.linspace(-1, 1, 7)  # candidates around a boundary, in steps of the last grid


class Search:
    """Bucket searches over one set of lengths, which share their prices."""

    def __init__(self, sizes: Sizes, batching: Batching, most: int) -> None:
        self._costs = costs = Costs(sizes, batching)
        parts = max(_FIXED_GRID if batching.fixed_shapes else _GRID, min(3 * most, 2 * _FIXED_GRID), most)
        self._grid = even_cuts(costs.values, costs.counts, parts)
        self._spans = np.triu_indices(len(self._grid), 1)
        self._price = costs.price(self._grid, *self._spans)

    def boundaries(self, buckets: int, penalty: float = 0.0) -> tuple[int, ...]:
        """The best boundaries of at most `buckets` buckets, where a recurring pair costs `penalty`."""
        cuts, price = self._grid, self._price
        path = _cheapest_path(len(cuts), *self._spans, price.cost + penalty * price.recurring, buckets)
        best = cuts[path]
        down, up = best[1:-1] - cuts[path[1:-1] - 1], cuts[path[1:-1] + 1] - best[1:-1]
        reach = np.maximum(down, up).astype(np.float64)
        while len(reach) == len(best) - 2 and reach.max(initial=0) > 1:
            best = self._refine(best, reach, penalty)
            reach /= len(_NEARBY) // 2
        return tuple((self._costs.values[best[1:-1] - 1] + 1).tolist())

    def _refine(self, best: IntArray, reach: Floats, penalty: float) -> IntArray:
        """The best cuts when each inner one may move by up to its `reach`."""
        moves = np.rint(np.pad(reach, 1)[:, None] * _NEARBY).astype(np.int64)
        cuts, nearby = np.unique(np.clip(best[:, None] + moves, 0, best[-1]), return_inverse=True)
        nearby = nearby.reshape(moves.shape)
        low, high = np.broadcast_arrays(nearby[:-1, :, None], nearby[1:, None, :])
        low, high = low[low < high], high[low < high]
        price = self._costs.price(cuts, low, high)
        return cuts[
            _cheapest_path(len(cuts), low, high, price.cost + penalty * price.recurring, len(best) - 1)
        ]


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
