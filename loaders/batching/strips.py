"""A loose sort by two lengths.

Examples are sorted by their longer side, and that order is cut into strips of a few batches. On a plot of
one length against the other, a strip is an L. It is sorted along the L before it is cut into batches:
(9, 2), (9, 7), (9, 9), (6, 9), (1, 9). A wide strip pads the longer side and a narrow one the shorter, so
the edges are chosen by dynamic programming.

Each length first gets a one-sided delay, as in a sort by one length, which varies the batch mates.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt

import numpy as np

from loaders.batching.rng import LONGEST_DELAY, EpochRng, stable_order
from loaders.batching.search import Floats, even_cuts
from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes, along, histogram, round_up, row_limit
from loaders.core.arrays import Array, IntArray, offsets_of, positions

SORTED = 1e9  # an inverse noise so high that noise only breaks ties

_EDGES, _LEVELS = 128, 40  # distinct lengths that are told apart: of the longer side, and of the shorter
_DENSITIES = 24  # runs of lengths over which the density is averaged
_SPANS = np.array([*range(1, 13), 14, 16, 18, 20, 23, 26, 30, 34, 40, 48])  # candidate edges in one strip
#: Under a budget a step must save this share of the budget in cells, or batches would shrink to pad less.
#: The higher prices serve an epoch that would otherwise have more steps than the others.
_STEP_PRICES = (0.125, 0.18, 0.25, 0.35, 0.5, 1, 2, 8, 1000)
#: How far down a strip of k batches the longest members of its batches lie, in multiples of k.
_RANKS = -np.log1p(-(np.arange(6) + 0.5) / 6)


def sort_in_strips(
    sizes: Sizes, batching: Batching, inverse_noise: float, rng: EpochRng, steps: int | None
) -> tuple[IntArray, IntArray]:
    """The examples in order, and the rows of each batch: of at most `steps`, if the budget allows.

    With `drop_last`, the examples after the last batch are a random choice to leave out.
    """
    first, second = _delayed(sizes, batching, inverse_noise, rng)
    longer = np.maximum(first, second)
    top = int(longer.max())
    order = rng.order(top - longer)
    places = along(first, second, top)[order]
    widths = np.maximum.accumulate(sizes.padded_length[order[::-1]])[::-1] if batching.max_tokens else None
    layouts = _Strips(longer[order], places, widths, batching).layouts()
    edges, batches = next(layouts)
    while steps is not None and batches.sum() > steps and (fewer := next(layouts, None)):
        edges, batches = fewer
    counts, left_out = np.diff(edges), order[:0]
    if spare := len(order) - edges[-1]:
        # Those that move up in their place are no longer than they were, so the same batches hold them.
        chosen = rng.permutation(len(order))[:spare]
        left_out, order, places = order[chosen], np.delete(order, chosen), np.delete(places, chosen)
    places += np.repeat(np.arange(len(counts)) * (2 * top + 2), counts)
    rows = (np.repeat(counts, batches) + positions(batches)) // np.repeat(batches, batches)
    return np.append(order[stable_order(places)], left_out), rows


def longest_delays(widths: IntArray, counts: IntArray, batching: Batching, inverse_noise: float) -> Floats:
    """What no delay exceeds, in units of `pad_to_multiple`, for each padded width of the longer side."""
    if inverse_noise >= SORTED:
        return np.zeros(len(widths))
    return LONGEST_DELAY * _noise(widths // batching.pad_to_multiple, counts, batching) / sqrt(inverse_noise)


def _delayed(sizes: Sizes, batching: Batching, inverse_noise: float, rng: EpochRng) -> list[IntArray]:
    """The two lengths in units of `pad_to_multiple`, each with a delay of its own."""
    sides = sizes.covering_pair() if batching.max_tokens else sizes.named_pair()
    multiple = batching.pad_to_multiple
    sides = sides if multiple == 1 else [round_up(side, multiple) // multiple for side in sides]
    if inverse_noise >= SORTED:
        return sides
    values, counts, places = histogram(np.maximum(*sides))
    means = (_noise(values, counts, batching) / -sqrt(inverse_noise))[places]
    return [side + (np.log1p(-rng.uniform(len(sizes))) * means).astype(np.int64) for side in sides]


def _noise(values: IntArray, counts: IntArray, batching: Batching) -> Floats:
    """The mean delay for each length of the longer side, so that one strength of noise suits them all.

    Delays of s cost an example about 2s cells. With b rows and d examples on a unit square, they leave
    b * b / (d * s * s) recurring mates. The weighted sum is least where s is the cube root of b * b / d.
    The shorter side is taken to spread as the square root of the longer.
    """
    cuts = even_cuts(values, counts, _DENSITIES)
    spaces = np.diff(values[cuts[1:] - 1], prepend=values[0] - 1) / np.add.reduceat(counts, cuts[:-1])
    rows = np.minimum(row_limit(values * batching.pad_to_multiple, batching), counts.sum()).astype(np.float64)
    means = np.cbrt(rows**2 * np.repeat(spaces, np.diff(cuts)) * np.sqrt(values + 1))
    return np.asarray(means * np.average(values + 1, weights=counts) / np.average(means, weights=counts))


@dataclass(frozen=True, eq=False)
class _Strips:
    """The ways to cut examples that are sorted from the longest down."""

    longer: IntArray
    #: Each example's place along the L.
    places: IntArray
    #: Under a budget, the widest of each example and all after it.
    widths: IntArray | None
    batching: Batching

    def layouts(self) -> Iterator[tuple[IntArray, IntArray]]:
        """The strips' edges and their numbers of batches: the best first, and then with ever fewer steps."""
        batching, nodes = self.batching, self._candidates()
        low, span = np.nonzero(np.arange(len(nodes))[:, None] + _SPANS < len(nodes))
        high, top = low + _SPANS[span], self.longer[nodes[low]]
        counts, rows = nodes[high] - nodes[low], self._rows(nodes[low])
        batches = -(-counts // rows)
        padding = self._padding(nodes, low, high, batches)
        if self.widths is None:
            padding[(counts % rows > 0) & (span > 0)] = np.inf  # Only one batch may be short.
        full = np.minimum(rows, len(self.longer)) * self._cost(top)
        for price in _STEP_PRICES:
            costs = np.full((len(nodes), len(_SPANS)), np.inf)
            costs[low, span] = padding + price * full * batches * (self.widths is not None)
            edges = nodes[_cheapest(costs)]
            edges = self._whole(edges, keep_rest=False) if batching.drop_last else edges
            yield edges, -(-np.diff(edges) // self._rows(edges[:-1]))

    def _rows(self, starts: IntArray) -> IntArray:
        return row_limit(starts if self.widths is None else self.widths[starts], self.batching)

    def _cost(self, lengths: IntArray) -> Floats:
        return np.asarray(lengths ** (2.0 if self.batching.cost == "quadratic" else 1.0), np.float64)

    def _candidates(self) -> IntArray:
        """Edges where the longer side changes, and at the first whole batch after that."""
        count, batching = len(self.longer), self.batching
        starts = np.append(0, np.flatnonzero(self.longer[1:] != self.longer[:-1]) + 1)
        values, counts = self.longer[starts][::-1], np.diff(starts, append=count)[::-1]
        ends = (count - offsets_of(counts)[even_cuts(values, counts, _EDGES)])[::-1]
        if batching.max_tokens:
            return np.union1d(ends, self._whole(ends, keep_rest=True))
        # The one short batch takes the longest examples, where it saves most.
        rows = batching.batch_size or 1
        rest = 0 if batching.drop_last else count % rows
        return np.union1d([0, rest], np.minimum(rest + round_up(ends - rest, rows), count).clip(0))

    def _whole(self, edges: IntArray, keep_rest: bool) -> IntArray:
        """`edges` moved down so that each strip holds only full batches."""
        moved, count = [0], len(self.longer)
        for edge in edges.tolist():
            if edge > (at := moved[-1]):
                rows = int(self._rows(np.array(at)))
                stop = at - (at - edge) // rows * rows
                moved.append(stop if stop <= count else count if keep_rest else stop - rows)
        return np.unique(moved)

    def _padding(self, nodes: IntArray, low: IntArray, high: IntArray, batches: IntArray) -> Floats:
        """The expected padding of each strip from `nodes[low]` to `nodes[high]`."""
        starts, stops = nodes[low], nodes[high]
        counts, top = stops - starts, self.longer[starts]
        depths = 1 + ((batches[:, None] - 1) * _RANKS).astype(np.int64)
        ranks = starts[:, None] + np.minimum(depths, counts[:, None] - 1)
        usual = (self._cost(top) + (batches - 1) * self._cost(self.longer[ranks]).mean(axis=1)) / batches
        real = np.append(0, np.cumsum(np.add.reduceat(self._cost(self.longer), nodes[:-1])))

        # Each step up in the shorter side lies in one batch, and pads the members of it that are below.
        levels, table = self._below(nodes)
        below, rows = table[high] - table[low], (-(-counts // batches)).astype(table.dtype)[:, None, None]
        below *= below < counts.astype(table.dtype)[:, None, None]
        below -= np.floor(below / rows) * rows
        rises = np.diff(self._cost(np.minimum(np.append(levels, self.longer[0]), top[:, None])), axis=1)
        shorter = np.einsum("ij,ij->i", below[:, 0] + below[:, 1], rises)
        return np.asarray(counts * usual - (real[high] - real[low]) + shorter)

    def _below(self, nodes: IntArray) -> tuple[IntArray, Array]:
        """Levels of the shorter side; and by node, arm of the L and level, the examples up to both."""
        values, counts, ranks = histogram(self.places)
        turn = 2 * int(self.longer[0]) + 1
        distinct, own = np.unique(np.minimum(values, turn - values), return_inverse=True)
        cuts = even_cuts(distinct, np.bincount(own, counts).astype(np.int64), _LEVELS)
        shape = (len(nodes), 2, len(cuts) - 1)
        columns = (2 * values > turn) * shape[2] + np.searchsorted(cuts, own, side="right") - 1
        cells = columns[ranks] + np.repeat(np.arange(1, shape[0]) * (2 * shape[2]), np.diff(nodes))
        table = np.bincount(cells, minlength=np.prod(shape)).reshape(shape).cumsum(axis=0).cumsum(axis=2)
        return distinct[cuts[1:] - 1], table.astype(np.float32 if nodes[-1] < 1 << 24 else np.float64)


def _cheapest(costs: Floats) -> list[int]:
    """The nodes on the cheapest way from first to last, where `costs[i, j]` leads on by `_SPANS[j]`."""
    # Whole numbers add up the same on every processor, so all ranks find the same path.
    costs, last = np.rint(costs), len(costs) - 1
    onward, best = np.zeros(len(costs) + _SPANS[-1]), [0] * len(costs)
    for node in reversed(range(last)):
        totals = costs[node] + onward[node + _SPANS]
        best[node] = int(totals.argmin())
        onward[node] = totals[best[node]]
    path = [0]
    while path[-1] < last:
        path.append(path[-1] + int(_SPANS[best[path[-1]]]))
    return path
