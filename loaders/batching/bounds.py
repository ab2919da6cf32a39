"""The largest shapes that batch settings allow on given lengths, in any epoch.

One epoch says little about the next. Of 33 examples in batches of 32, the longest may sit alone in this epoch
and beside 31 others in the next. So the shapes are worked out from the rules, not from drawn batches.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from loaders.batching.buckets import Grouping, cut, sort_keys
from loaders.batching.epochs import NOT_DRAWN
from loaders.batching.paired_rows import FEW_PAIRS
from loaders.batching.plan import Plan, as_planned, grouping_of, plan_quietly
from loaders.batching.rng import LONGEST_DELAY, stable_order
from loaders.batching.settings import Batching
from loaders.batching.shapes import shapes_of
from loaders.batching.sizes import Sizes, histogram, key_lengths, measure, per_side, round_up, row_limit
from loaders.batching.strips import longest_delays
from loaders.core.arrays import IntArray, offsets_of


def largest_shapes(plan: Plan, world_size: int = 1) -> IntArray:
    """Shapes such that every batch of every epoch lies within one of them, in its rows and in each width.

    `plan` is any whole epoch, before it is sharded. None of the shapes lies within another.
    """
    plan = as_planned(plan)
    batching = per_side(plan.batching, plan.lengths)
    if batching.fixed_shapes or not len(plan):
        return _outermost(shapes_of(plan))
    sizes = measure(plan.lengths, batching)
    if plan.dropped.keys() - {"drop_last"}:
        sizes = sizes.take(eligible_examples(plan))
    if batching.pack is not None:
        return np.array([[_packed_rows(plan, sizes, batching.pack), *[batching.pack] * len(sizes.fields)]])

    grouping = grouping_of(plan)
    if not batching.shuffle:
        epochs = [plan]
        if batching.shortest_first:
            epochs = [plan_quietly(plan.lengths, plan.batching, epoch=epoch) for epoch in (0, 1)]
        shapes = np.concatenate([shapes_of(each) for each in epochs])
    elif grouping.inverse_noise:
        shapes = _of_sort(sizes, batching, grouping.inverse_noise)
    else:
        shapes = _of_buckets(sizes, batching, grouping)
    # Where there are too few examples to split batches among the ranks, `shard` joins some across buckets.
    if not batching.drop_last and len(sizes) < len(plan) + -len(plan) % world_size:
        shapes = np.concatenate([shapes, _of_buckets(sizes, batching, Grouping())])
    return _outermost(shapes)


def eligible_examples(plan: Plan) -> IntArray:
    """The examples that some epoch may hold: `drop_last` and a blend leave out other ones each time."""
    eligible = np.zeros(len(next(iter(plan.lengths.values()))), bool)
    eligible[plan.indices] = True
    for reason in ("drop_last", NOT_DRAWN):
        eligible[plan.dropped.get(reason, plan.indices[:0])] = True
    return np.flatnonzero(eligible)


def step_of_shape(plan: Plan, shape: IntArray) -> int | None:
    """The first step of `plan` that has this shape, if any has."""
    steps = np.flatnonzero((shapes_of(plan) == shape).all(axis=1))
    return int(steps[0]) if len(steps) else None


def batch_of_shape(plan: Plan, shape: IntArray) -> tuple[Plan, int]:
    """A batch in one of the `largest_shapes`, as a plan and its step: one of `plan`, or else one made for it.

    With fewer rows than fields, no examples may reach every width at once. The batch is then narrower.
    """
    if (step := step_of_shape(plan, shape)) is not None:
        return plan, step
    rows, examples = int(shape[0]), eligible_examples(plan)
    lengths = np.stack([each[examples] for each in plan.lengths.values()], axis=1)
    within = (lengths <= shape[1:]).all(axis=1)
    # A blend may repeat a few examples to fill a batch.
    places = np.resize(np.flatnonzero(within), max(int(within.sum()), rows))
    examples, lengths = examples[places], lengths[places]
    longest = np.argpartition(-lengths.sum(axis=1), rows - 1)[:rows]
    widest = lengths.argmax(axis=0) if rows > 1 else longest
    chosen = list(dict.fromkeys([*widest.tolist(), *longest.tolist()]))[:rows]
    made = replace(
        plan,
        indices=examples[chosen],
        offsets=np.array([0, rows]),
        buckets=plan.buckets[:1],
        packed_rows=None if plan.packed_rows is None else np.arange(rows),
    )
    return made, 0


def _packed_rows(plan: Plan, sizes: Sizes, width: int) -> int:
    """The most rows of a packed batch. Only a corpus that makes a single batch has fewer than the limit."""
    if len(plan) > 1 or plan.batching.drop_last or not plan.batching.shuffle:
        return int(plan.rows.max())
    most = min(int(row_limit(np.array(width), plan.batching)), len(sizes))
    if sizes.pair and len(sizes) > FEW_PAIRS:
        return most
    # A row is closed only when an example does not fit in what is left of it.
    rooms = np.maximum(key_lengths(sizes.fields, None), 1)
    return min(most, int(rooms.sum()) // (width - int(rooms.max()) + 1) + 1)


def _of_buckets(sizes: Sizes, batching: Batching, grouping: Grouping) -> IntArray:
    """The shapes where any examples of a bucket may meet.

    The largest batch of a width has as many rows as that width allows, or as the bucket has examples that
    are no wider. In each field it is as wide as the longest of those.
    """
    values, _, places = histogram(sizes.padded_length)
    kinds, counts, kind_of = histogram(grouping.buckets(sizes) * len(values) + places)
    limits = row_limit(values[kinds % len(values)], batching)
    widths = _widths(sizes, batching, kind_of, len(kinds))
    # An example that has a batch to itself is as wide as its own fields only.
    alone = np.flatnonzero((limits == 1)[kind_of])
    own = [round_up(lengths[alone], batching.pad_to_multiple) for lengths in sizes.fields.values()]
    shapes = [np.column_stack([np.ones_like(alone), *own])]
    for bucket in np.split(np.arange(len(kinds)), np.flatnonzero(np.diff(kinds // len(values))) + 1):
        if batching.drop_last and counts[bucket].sum() < limits[bucket[-1]]:
            continue
        rows = np.minimum(limits[bucket], np.cumsum(counts[bucket]))
        widest = (np.diff(rows, append=0) != 0) & (limits[bucket] > 1)
        shapes.append(np.column_stack([rows, np.maximum.accumulate(widths[bucket])])[widest])
    return np.concatenate(shapes)


def _of_sort(sizes: Sizes, batching: Batching, inverse_noise: float) -> IntArray:
    """The shapes of a loose sort.

    Noise moves an example only so far. Where the order is cut at the same places in every epoch, a batch
    therefore holds only those that can reach it: often the longest examples never leave the short last one.
    """
    rounded = round_up(sizes.key, batching.pad_to_multiple)
    values, counts, places = histogram(rounded)
    if sizes.pair:
        earliest = values / batching.pad_to_multiple
        latest = np.maximum.accumulate(earliest + longest_delays(values, counts, batching, inverse_noise))
    else:
        earliest = sort_keys(values, counts, batching, inverse_noise)
        latest = earliest + LONGEST_DELAY
    # The places in the order that each length can take, from `first` up to `stop`.
    before = offsets_of(counts)
    first = before[np.searchsorted(latest, earliest)]
    stop = before[np.searchsorted(earliest, latest, side="right")]

    steady = batching.max_tokens is None or (
        not sizes.pair and np.array_equal(first, before[:-1]) and np.array_equal(rounded, sizes.padded_length)
    )
    if batching.drop_last or batching.batch_size == 1 or not steady:
        return _of_buckets(sizes, batching, Grouping())
    if batching.max_tokens is None:
        edges = np.append(np.arange(0, len(sizes), batching.batch_size), len(sizes))
    else:
        edges = cut(stable_order(rounded), np.array([len(sizes)]), sizes, batching).offsets
    rows = np.diff(edges)
    # Strips are sorted again by the shorter side, so an example may land in any full batch.
    low = np.zeros_like(rows) if sizes.pair else np.searchsorted(stop, edges[:-1], side="right")
    high = np.searchsorted(first, edges[1:])
    return np.column_stack([rows, _range_maxima(_widths(sizes, batching, places, len(values)), low, high)])


def _widths(sizes: Sizes, batching: Batching, groups: IntArray, count: int) -> IntArray:
    """By group and field, the padded width of the longest example."""
    longest = np.zeros((len(sizes.fields), count), np.int64)
    for own, lengths in zip(longest, sizes.fields.values(), strict=True):
        np.maximum.at(own, groups, lengths)
    return round_up(longest.T, batching.pad_to_multiple)


def _range_maxima(table: IntArray, low: IntArray, high: IntArray) -> IntArray:
    """Each column's maximum over the rows from each `low` up to its `high`."""
    maxima, span = np.zeros((len(low), table.shape[1]), np.int64), 1
    while (reaching := high - low >= span).any():
        maxima[reaching] = np.maximum(table[low[reaching]], table[high[reaching] - span])
        # Each row now stands for twice as many.
        table, span = np.maximum(table[:-span], table[span:]), 2 * span
    return maxima


def _outermost(shapes: IntArray) -> IntArray:
    """The shapes that lie within no other, once each."""
    kept = [shapes[:0]]
    while len(shapes):
        top = shapes[[shapes.sum(axis=1).argmax()]]
        kept.append(top)
        shapes = shapes[(shapes > top).any(axis=1)]
    return np.concatenate(kept)
