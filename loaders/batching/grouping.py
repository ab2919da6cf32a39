"""Putting examples of like length together: by buckets, or by a sort that noise has loosened.

The noise is one-sided. An example's place is its length plus an exponential delay, so a batch holds
many examples just below its longest and a thin tail of much shorter ones. Padding depends only on the
mean distance to the longest, while the tail widens the choice of batch mates.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from loaders.batching.chance import Chance, stable_order
from loaders.batching.cutting import Cut, cut
from loaders.batching.settings import Batching
from loaders.batching.sizes import Sizes, bucket_of, histogram, round_up, row_limit
from loaders.core.arrays import IntArray


@dataclass(frozen=True)
class Grouping:
    """What a search settled on. It holds for every epoch."""

    boundaries: tuple[int, ...] = ()
    #: For a loose sort, how many mean delays lie between the shortest example and the longest.
    #: 0 is a plain shuffle; the larger, the nearer to a full sort.
    sharpness: float = 0.0


def group(sizes: Sizes, batching: Batching, grouping: Grouping, chance: Chance, *, ascending: bool) -> Cut:
    """One epoch's batches, bucket by bucket. With `ascending`, they are cut from a full sort."""
    buckets = bucket_of(sizes.key, grouping.boundaries)
    if grouping.sharpness and not ascending:
        order = _loose_order(sizes, batching, grouping.sharpness, chance)
    else:
        groups = sizes.key if ascending else buckets
        order = chance.order(groups) if batching.shuffle else stable_order(groups)
    return cut(order, np.bincount(buckets, minlength=len(grouping.boundaries) + 1), sizes, batching)


def _loose_order(sizes: Sizes, batching: Batching, sharpness: float, chance: Chance) -> IntArray:
    values, counts, places = histogram(round_up(sizes.key, batching.pad_to_multiple))
    keys = (sharpness * _warp(values, counts, batching))[places] - np.log1p(-chance.uniform(len(sizes)))
    scale = 2.0 ** (63 - len(sizes).bit_length()) / (sharpness + 40)  # no delay reaches 40
    return stable_order((keys * scale).astype(np.int64))


def _warp(values: IntArray, counts: IntArray, batching: Batching) -> NDArray[np.float64]:
    """Each distinct length's place from 0 to 1, spaced so that one strength of noise suits them all.

    Noise of s length units costs an example about s cells. With b rows and d examples per unit, it
    leaves b * b / (d * s) recurring mates. Their weighted sum is least where s is b / sqrt(d).
    """
    if len(values) < 2:
        return np.zeros(len(values))
    gaps = np.diff(values.astype(np.float64) ** (2 if batching.cost == "quadratic" else 1))
    between = (counts[1:] + counts[:-1]) / 2
    steps = np.sqrt(gaps * between) / np.minimum(row_limit(values[1:], batching), counts.sum())
    return np.append(0, np.cumsum(steps) / steps.sum())
