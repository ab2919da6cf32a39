"""The largest shapes, against those of many epochs that are really planned."""

import numpy as np
import pytest

from loaders import Batching
from loaders.batching.bounds import batch_of_shape, largest_shapes
from loaders.batching.plan import plan_quietly
from loaders.batching.sharding import shard


def shapes_in(plan):
    """Counted from each batch's examples, unless the settings prescribe the shape."""
    if plan.batching.fixed_shapes or plan.batching.pack:
        return set(zip(plan.rows.tolist(), *(each.tolist() for each in plan.widths.values()), strict=True))
    unit = plan.batching.pad_to_multiple
    return {
        (len(batch), *(-(-int(each[batch].max()) // unit) * unit for each in plan.lengths.values()))
        for batch in plan
    }


def within(shape, bounds):
    return any(all(ours <= most for ours, most in zip(shape, bound, strict=True)) for bound in bounds)


def random_job(seed):
    rng = np.random.default_rng(seed)

    def sometimes(share, *choices):
        return choices[rng.integers(len(choices))] if rng.random() < share else None

    count = int(rng.choice([3, 9, 33, 70, 150]))
    source = rng.lognormal(2, rng.choice([0.2, 1]), count).astype(int)
    lengths = {"source": source}
    for name in ["target", "extra"][: rng.choice([0, 1, 1, 2])]:
        lengths[name] = (rng.choice([source, source[::-1]]) * rng.lognormal(0, 0.4, count)).astype(int)
    while True:
        settings = {
            "batch_size": sometimes(0.7, 1, 2, 4, 8, 32),
            "max_tokens": sometimes(0.45, 16, 40, 128, 512),
            "buckets": sometimes(0.4, 3, 8, (5, 12), (8, 20, 40)),
            "max_recurrence": sometimes(0.45, 0.2, 0.5, 0.9, 1, 1),
            "pack": sometimes(0.15, 32, 128),
            "max_length": sometimes(0.15, 10, 30),
            "by": sometimes(0.6, "source", ("source", "target")) if len(lengths) > 1 else None,
            "pad_to_multiple": sometimes(0.2, 4, 8) or 1,
            "shuffle": rng.random() < 0.8,
            "drop_last": rng.random() < 0.25,
            "fixed_shapes": rng.random() < 0.1,
            "shortest_first": rng.random() < 0.25,
        }
        try:
            return lengths, Batching(**settings)
        except ValueError:
            continue


def check_job(seed, epochs):
    lengths, batching = random_job(seed)
    plans = [plan_quietly(lengths, batching, seed, epoch) for epoch in range(epochs)]
    bounds = largest_shapes(plans[0])
    assert sorted(bounds.tolist()) == sorted(largest_shapes(plans[-1]).tolist())
    for world_size in (1, 2, 5):
        most = largest_shapes(plans[0], world_size).tolist()
        try:
            shapes = set().union(*(shapes_in(shard(plan, world_size)) for plan in plans))
        except ValueError:  # Too few examples for these ranks.
            continue
        assert [shape for shape in shapes if not within(shape, most)] == [], (seed, batching, world_size)
    for shape in bounds:
        plan, step = batch_of_shape(plans[0], shape)
        made = [plan.rows[step], *(widths[step] for widths in plan.widths.values())]
        assert len(set(plan[step].tolist())) == len(plan[step])
        assert made[0] == shape[0]
        assert within(made, [shape])
        assert made == shape.tolist() or shape[0] < len(lengths)


@pytest.mark.parametrize("first", range(0, 150, 30))
def test_no_batch_of_any_epoch_or_rank_is_larger(first):
    for seed in range(first, first + 30):
        check_job(seed, epochs=12)


@pytest.mark.parametrize(
    "batching",
    [
        Batching(batch_size=4),
        Batching(batch_size=1),
        Batching(batch_size=4, buckets=[6, 30]),
        Batching(batch_size=4, buckets=[6, 30], drop_last=True),
        Batching(batch_size=4, buckets=3, fixed_shapes=True),
        Batching(batch_size=4, max_recurrence=1),
        Batching(batch_size=4, max_recurrence=1, by="source"),
        Batching(batch_size=4, shuffle=False, shortest_first=True),
        Batching(max_tokens=64, buckets=[6, 30]),
        Batching(max_tokens=128, max_recurrence=1),
        Batching(batch_size=2, pack=64),
    ],
    ids=repr,
)
def test_some_epoch_reaches_each_of_the_shapes(batching):
    lengths = {"source": [1, 2, 2, 3, 5, 6, 9, 9, 12, 20, 60], "target": [2, 1, 4, 3, 4, 9, 7, 8, 15, 11, 50]}
    plans = [plan_quietly(lengths, batching, epoch=epoch) for epoch in range(200)]
    assert set(map(tuple, largest_shapes(plans[0]).tolist())) <= set().union(*map(shapes_in, plans))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [[4, 90]]),
        ({"max_recurrence": 1}, [[1, 90], [4, 8]]),
        ({"buckets": [8]}, [[2, 90], [4, 7]]),
        ({"buckets": [8], "drop_last": True}, [[4, 7]]),
        ({"max_length": 6}, [[4, 6]]),
        ({"max_tokens": 20}, [[2, 8], [3, 6], [4, 5]]),
    ],
)
def test_the_longest_example_counts_with_as_many_rows_as_it_can_ever_have(settings, expected):
    plan = plan_quietly([1, 2, 3, 4, 5, 6, 7, 8, 90], Batching(batch_size=4, **settings))
    assert sorted(largest_shapes(plan).tolist()) == expected


def test_batches_that_are_joined_for_equal_steps_count():
    plan = plan_quietly([1, 5, 9], Batching(batch_size=2, buckets=[3, 7]))
    assert (largest_shapes(plan).tolist(), largest_shapes(plan, 2).tolist()) == ([[1, 9]], [[2, 9]])
    assert shapes_in(shard(plan, 2)) <= {(2, 9), (2, 5), (1, 1), (1, 5), (1, 9)}
