"""Fewer batches for the end of an epoch, where too few examples are left to split any.

The last examples of the plan are sorted from the longest down and cut anew, across buckets. At a budget
of 8, the lengths [[2], [8], [2], [8], [2]] become [[2], [8], [8], [2, 2]]. The new order follows from how
many examples were sorted, so that one number lets any other ranks go on from within it.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from loaders.batching.cutting import maxima
from loaders.batching.plan import Plan
from loaders.batching.sizes import key_lengths, round_up, row_limit
from loaders.batching.steps import fewest
from loaders.core.arrays import IntArray


def tail_to_sort(plan: Plan, world_size: int, skip: int) -> int:
    """How many last examples to sort for equal steps after the first `skip`; 0 if needless or in vain."""
    if world_size == 1 or plan.batching.drop_last or plan.packed_rows is not None:
        return 0
    starts = np.append(skip, plan.offsets[plan.offsets > skip])[:-1]
    spare, total = len(starts) % world_size, len(plan.indices)
    splittable = total - skip >= len(starts) + -len(starts) % world_size
    if splittable or spare == len(starts):
        return 0

    def enough(batches: int) -> bool:
        return batches > 0 and batches - len(_sorted(plan, int(starts[-batches]), 0)[1]) >= spare

    return total - int(starts[-fewest(len(starts), enough)]) if enough(len(starts)) else 0


def regroup(plan: Plan, tail: int, skip: int) -> Plan:
    """`plan` with its last `tail` examples sorted and cut anew. The first `skip` will not be used."""
    start = len(plan.indices) - tail
    places, starts = _sorted(plan, start, max(skip - start, 0))
    places = np.append(np.arange(start), places)
    offsets = np.unique(np.concatenate([plan.offsets[plan.offsets < start], [start, len(places)], starts]))
    buckets = maxima(np.repeat(plan.buckets, np.diff(plan.offsets))[places], np.diff(offsets))
    return replace(plan, indices=plan.indices[places], offsets=offsets, buckets=buckets)


def _sorted(plan: Plan, start: int, used: int) -> tuple[IntArray, IntArray]:
    """The places of `plan` from `start` on, widest first; and where batches start after `used` of them."""
    places = np.arange(start, len(plan.indices))
    if plan.batching.fixed_shapes:
        homes = np.searchsorted(plan.offsets, places, side="right") - 1
        order = np.argsort(-plan.buckets[homes], kind="stable")
        homes = homes[order]
        # A batch has the shape of its first example, so it ends before a bucket that is wider in any field.
        wider = np.any([np.diff(widths[homes]) > 0 for widths in plan.widths.values()], axis=0)
        walls, at = np.append(np.flatnonzero(wider) + 1, len(homes)), np.arange(len(homes))
        rows = np.minimum(plan.rows[homes], walls[np.searchsorted(walls, at, side="right")] - at)
    else:
        longest = key_lengths({name: each[plan.indices[start:]] for name, each in plan.lengths.items()}, None)
        order = np.argsort(-longest, kind="stable")
        rows = row_limit(round_up(longest[order], plan.batching.pad_to_multiple), plan.batching)
    starts, limits = [], rows.tolist()
    while used < len(limits):
        starts.append(start + used)
        used += limits[used]
    return places[order], np.array(starts, np.int64)
