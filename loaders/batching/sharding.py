"""Sharding one plan over several ranks, so that all take the same number of steps.

Batch i goes to rank `i % world_size`. Where the batches do not come out even, late ones are split:
for two ranks, [[0], [2], [1, 3]] becomes [[0], [2], [1], [3]]. That keeps the order of examples,
so what has been consumed is a prefix of it, and the rest can go to any other number of ranks.

Where there are too few examples to split, the last ones are sorted from the longest down and cut into
fewer batches, across buckets. At a budget of 8, the lengths [[2], [8], [2], [8], [2]] become
[[2], [8], [8], [2, 2]]. A loader's state need only hold how many were sorted to give that order again.
"""

from __future__ import annotations

import heapq
from dataclasses import replace

import numpy as np

from loaders.batching.buckets import maxima
from loaders.batching.plan import Plan
from loaders.batching.sizes import key_lengths, per_side, round_up, row_limit
from loaders.batching.steps import fewest
from loaders.core.arrays import IntArray, offsets_of
from loaders.core.phrases import option
from loaders.core.spelling import count_of

#: Why examples were dropped, if too few were left of a resumed epoch to give every rank a batch.
RESUME = "resume"


def shard(plan: Plan, world_size: int, skip: int = 0, sorted_tail: int = 0) -> Plan:
    """`plan` without its first `skip` examples, in a number of batches that `world_size` divides.

    With `drop_last`, which promises full batches, an incomplete last step is dropped instead of split.
    So is one that cannot be split in the rest of a resumed epoch, since the job must go on.
    `sorted_tail` counts the last examples that earlier ranks regrouped.
    """
    if tail := sorted_tail or tail_to_sort(plan, world_size, skip):
        plan = regroup(plan, tail, skip)
    if skip:
        plan = _recut(plan, np.append(skip, plan.offsets[plan.offsets > skip]))
    spare = len(plan) % world_size
    if not spare:
        return plan
    if plan.batching.drop_last:
        if spare == len(plan) and not skip:
            raise ValueError(
                f"There are too few examples for {world_size} ranks: with "
                + option("drop_last")
                + f" they make only {count_of(spare, 'full batch', 'full batches')}. Use fewer ranks or "
                "smaller batches."
            )
        return _without_last(plan, spare, "drop_last")
    wanted = len(plan) + world_size - spare
    if len(plan.indices) < wanted and skip:
        return _without_last(plan, spare, RESUME)
    if len(plan.indices) < wanted:
        raise ValueError(
            f"There are too few examples for {world_size} ranks: equal steps take {wanted:,} batches, and "
            f"{count_of(len(plan.indices), 'example')} cannot fill them without repeats. Use fewer ranks "
            "or larger batches, or set " + option("drop_last", True) + "."
        )
    return _recut(plan, _split(plan.offsets, _cut_points(plan, wanted), wanted - len(plan), world_size))


def _without_last(plan: Plan, batches: int, reason: str) -> Plan:
    left_out = [plan.dropped.get(reason, plan.indices[:0]), plan.indices[plan.offsets[-1 - batches] :]]
    rest, rows = _recut(plan, plan.offsets[:-batches]), np.unique(np.concatenate(left_out))
    if plan.slots is not None:
        # A blend may hold an example several times.
        rows = np.setdiff1d(rows, rest.indices)
    return replace(rest, dropped={**plan.dropped, reason: rows})


def _cut_points(plan: Plan, wanted: int) -> IntArray:
    """Where a batch may be cut: between packed rows if there are enough, or else between any examples."""
    if plan.packed_rows is not None:
        cut_points = np.union1d(plan.offsets, np.flatnonzero(np.diff(plan.packed_rows)) + 1)
        if len(cut_points) > wanted:
            return cut_points
    return np.arange(len(plan.indices) + 1)


def _split(offsets: IntArray, cut_points: IntArray, extra: int, world_size: int) -> IntArray:
    """`offsets` and `extra` more of the `cut_points`. The largest of the last batches give way first."""
    edges = np.searchsorted(cut_points, offsets)
    sizes = np.diff(edges)
    reach = max(world_size, int(np.searchsorted(offsets_of(sizes[::-1] - 1), extra)))
    parts = {batch: 1 for batch in range(len(sizes))[-reach:] if sizes[batch] > 1}
    heap = [(-float(sizes[batch]), -batch) for batch in parts]
    heapq.heapify(heap)
    for _ in range(extra):
        batch = -heapq.heappop(heap)[1]
        parts[batch] += 1
        if parts[batch] < sizes[batch]:
            heapq.heappush(heap, (-float(sizes[batch] / parts[batch]), -batch))
    cuts = [edges[batch] + np.arange(1, count) * sizes[batch] // count for batch, count in parts.items()]
    return np.union1d(offsets, cut_points[np.concatenate(cuts)])


def _recut(plan: Plan, offsets: IntArray) -> Plan:
    """The batches between `offsets`, each of which lies within one batch of `plan`."""
    kept, starts = slice(offsets[0], offsets[-1]), offsets[:-1]
    rows = plan.packed_rows
    return replace(
        plan,
        indices=plan.indices[kept],
        offsets=offsets - offsets[0],
        buckets=plan.buckets[np.searchsorted(plan.offsets, starts, side="right") - 1],
        packed_rows=None if rows is None else rows[kept] - np.repeat(rows[starts], np.diff(offsets)),
    )


def tail_to_sort(plan: Plan, world_size: int, skip: int) -> int:
    """How many last examples to sort for equal steps after the first `skip`; 0 if needless or in vain."""
    if world_size == 1 or plan.batching.drop_last or plan.packed_rows is not None:
        return 0
    ends, total = plan.offsets[np.searchsorted(plan.offsets, skip, side="right") :], len(plan.indices)
    spare = len(ends) % world_size
    splittable = total - skip >= len(ends) + -len(ends) % world_size
    if splittable or spare == len(ends):
        return 0
    starts = np.append(skip, ends)[:-1]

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
        batching = per_side(plan.batching, plan.lengths)
        rows = row_limit(round_up(longest[order], batching.pad_to_multiple), batching)
    starts, limits = [], rows.tolist()
    while used < len(limits):
        starts.append(start + used)
        used += limits[used]
    return places[order], np.array(starts, np.int64)
