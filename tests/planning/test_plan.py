import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loaders import Batching, plan
from loaders.batching.plan import plan_quietly
from loaders.batching.sizes import forget_searches
from tests.planning.helpers import SHAPES, lists, recurrence, shaped


def test_a_length_on_a_boundary_goes_to_the_upper_bucket():
    assert lists(plan([99, 100], Batching(batch_size=2, buckets=[100], shuffle=False))) == [[0], [1]]


def test_one_seed_gives_exactly_this_order():
    lengths = [5, 1, 4, 2, 8, 3, 9, 7, 6, 2]

    def order(**settings):
        return lists(plan(lengths, Batching(**settings), seed=7, epoch=2))

    assert order(batch_size=3, buckets=[5]) == [[0, 4], [2, 5, 1], [6, 7, 8], [9, 3]]
    assert order(max_tokens=18) == [[5, 3, 9, 1], [6, 2], [7, 8], [0, 4]]
    assert order(batch_size=2, pack=10) == [[4, 3, 9, 0], [1, 6, 7, 5], [2, 8]]


def test_seed_and_epoch_are_a_pair_not_a_sum():
    pairs = [(0, 1), (1, 0), (0, 0), (2**32, 0)]
    assert len({plan(range(50), Batching(batch_size=5), *pair).indices.tobytes() for pair in pairs}) == 4


def test_a_remembered_search_changes_nothing_and_follows_the_lengths():
    lengths, batching = shaped("uniform"), Batching(max_tokens=9000, buckets=5)
    plan(lengths, batching, epoch=0)
    warm = plan(lengths, batching, epoch=3)
    forget_searches()
    assert lists(plan(lengths, batching, epoch=3)) == lists(warm)
    lengths //= 2
    assert plan(lengths, batching).boundaries != warm.boundaries


def test_without_shuffle_or_buckets_the_file_order_is_kept():
    assert lists(plan([3, 9, 1, 4, 2], Batching(batch_size=2, shuffle=False))) == [[0, 1], [2, 3], [4]]
    assert lists(plan([3, 9, 1, 4, 2], Batching(max_tokens=12, shuffle=False))) == [[0], [1], [2, 3, 4]]


@pytest.mark.parametrize("budget", [40, 300, 5000, 10**12])
def test_a_budget_is_filled_as_a_plain_loop_fills_it(budget):
    lengths = np.random.default_rng(budget).integers(0, 41, 70_000)
    expected, rows, width = [], 0, 1
    for length in lengths.tolist():
        if (rows + 1) * max(width, length) > budget:
            expected.append(rows)
            rows, width = 0, 1
        rows, width = rows + 1, max(width, length)
    assert plan(lengths, Batching(max_tokens=budget, shuffle=False)).rows.tolist() == [*expected, rows]


def test_last_batches_are_kept_unless_dropped_on_request():
    assert lists(plan([1, 1, 1, 9], Batching(batch_size=2, buckets=[5], shuffle=False))) == [[0, 1], [2], [3]]
    dropping = plan([1, 1, 1, 9], Batching(batch_size=2, buckets=[5], shuffle=False, drop_last=True))
    assert lists(dropping) == [[0, 1]]
    assert dropping.dropped["drop_last"].tolist() == [2, 3]


def test_an_example_that_cannot_fit_is_reported():
    with pytest.warns(UserWarning, match="1 example does not fit in max_tokens=10.*Raise it to 16"):
        batches = plan([8, 9, 30], Batching(max_tokens=10, pad_to_multiple=8, max_length=20))
    assert lists(batches) == [[0]]
    assert {why: rows.tolist() for why, rows in batches.dropped.items()} == {
        "max_length": [2],
        "max_tokens": [1],
    }


def test_batch_order_has_no_saw_tooth():
    widths = plan(np.arange(1, 401), Batching(batch_size=2, buckets=20)).widths["length"]
    assert abs(np.corrcoef(widths[:-1], widths[1:])[0, 1]) < 0.25
    assert 0.4 < np.mean(np.diff(widths) > 0) < 0.6


def test_only_the_first_epoch_runs_shortest_first():
    lengths, batching = shaped("uniform", 200), Batching(batch_size=8, buckets=3, shortest_first=True)
    first, second = (lengths[plan(lengths, batching, epoch=epoch).indices].tolist() for epoch in (0, 1))
    assert first == sorted(lengths) != second


def test_by_chooses_the_field_that_buckets():
    lengths = {"source": [1, 9, 1, 9], "target": [20, 20, 2, 2]}
    assert lists(plan(lengths, Batching(batch_size=2, buckets=[10], shuffle=False))) == [[0, 1], [2, 3]]
    by_source = plan(lengths, Batching(batch_size=2, buckets=[5], shuffle=False, by="source"))
    assert lists(by_source) == [[0, 2], [1, 3]]
    with pytest.raises(ValueError, match="fields are: source, target"):
        plan(lengths, Batching(batch_size=2, by="src"))


@pytest.mark.parametrize("lengths", [[1, -2], [1.5], [[1, 2]], ["a"], {"a": [1], "b": [1, 2]}, {}, [np.nan]])
def test_bad_lengths_are_refused(lengths):
    with pytest.raises(ValueError, match=r"[Ll]ength"):
        plan(lengths, Batching(batch_size=2))


def test_a_plan_is_a_sequence():
    batches = plan([1, 2, 3], Batching(batch_size=1, shuffle=False))
    assert (batches[-1].tolist(), lists(batches[1:]), lists(reversed(batches))) == (
        [2],
        [[1], [2]],
        [[2], [1], [0]],
    )
    with pytest.raises(IndexError):
        batches[3]


def test_lengths_may_be_counted_in_samples():
    lengths = np.random.default_rng(0).integers(1, 10**9, 500)
    batches = plan(lengths, Batching(max_tokens=10**10, buckets=4))
    assert len(batches.boundaries) == 3
    assert all(len(batch) * lengths[batch].max() <= 10**10 for batch in batches)


BY = [None, "b", ("a", "b"), ("b", "a")]


@st.composite
def batchings(draw):
    def maybe(strategy):
        return draw(st.none() | strategy)

    chosen = {name: draw(st.booleans()) for name in ("shuffle", "drop_last", "fixed_shapes")}
    chosen |= {"max_length": maybe(st.integers(1, 40)), "pad_to_multiple": draw(st.sampled_from([1, 4]))}
    chosen |= {"max_tokens": maybe(st.integers(32, 150)), "by": draw(st.sampled_from(BY))}
    chosen["batch_size"] = maybe(st.integers(1, 9)) or (None if chosen["max_tokens"] else 4)
    way = draw(st.sampled_from(["plain", "given", "searched", "recurrence", "packed"]))
    if way == "packed":
        return Batching(**chosen, pack=32)
    chosen |= {"shortest_first": draw(st.booleans()), "cost": draw(st.sampled_from(["linear", "quadratic"]))}
    if way == "recurrence":
        chosen |= {"shuffle": True, "max_recurrence": draw(st.sampled_from([0.01, 0.3, 1]))}
        return Batching(**chosen, buckets=3 if chosen["fixed_shapes"] else maybe(st.just(3)))
    return Batching(**chosen, buckets={"given": [5, 6, 20, 99], "searched": 4}.get(way))


@settings(max_examples=600)
@given(st.integers(0, 120), st.sampled_from([1, 3, 45]), batchings(), st.integers(0, 99))
def test_every_plan_keeps_its_promises(count, top, batching, seed):
    names = "abc" if seed % 4 == 0 else "ab"
    lengths = dict(zip(names, np.random.default_rng(seed).integers(0, top, (len(names), count)), strict=True))
    key = np.max([lengths[name] for name in batching.by or names], axis=0)
    epochs = [plan_quietly(lengths, batching, seed, epoch) for epoch in range(3)]
    assert len({len(batches) for batches in epochs}) == 1
    shapes = set()
    for batches in epochs:
        assert sorted(np.concatenate([batches.indices, *batches.dropped.values()])) == list(range(count))
        assert batching.drop_last or "drop_last" not in batches.dropped
        for step, batch in enumerate(batches):
            rows, widths = batches.rows[step], [batches.widths[name][step] for name in lengths]
            assert len(batch)
            assert rows <= (batching.batch_size or rows)
            assert rows * max(widths) <= (batching.max_tokens or np.inf)
            assert key[batch].max() <= (batching.max_length or np.inf)
            (band,) = set(np.searchsorted(batches.boundaries, key[batch], "right"))
            assert band == batches.buckets[step] or isinstance(batching.by, tuple)
            shapes.add((batches.buckets[step], rows, *widths))
            homes = np.arange(len(batch))
            if batching.pack:
                homes = batches.packed_rows[batches.offsets[step] : batches.offsets[step + 1]]
            assert homes.max() < rows
            for name, width in zip(lengths, widths, strict=True):
                fullest = np.bincount(homes, lengths[name][batch]).max()
                assert width % batching.pad_to_multiple == 0
                assert fullest <= width
                assert batching.pack or batching.fixed_shapes or width - fullest < batching.pad_to_multiple
    given = len(batching.buckets) + 1 if isinstance(batching.buckets, tuple) else None
    most = given ** len(batching.by or "a") if given else batching.buckets or 1
    assert not batching.fixed_shapes or len(shapes) == len({shape[0] for shape in shapes}) <= most


@pytest.mark.parametrize("more", [{}, {"buckets": 6}, {"max_recurrence": 0.05}])
def test_a_budget_gives_equal_steps_in_all_epochs_and_stays_well_used(more):
    lengths, batching = shaped("uniform"), Batching(max_tokens=16_000, **more)
    epochs = [plan(lengths, batching, epoch=epoch) for epoch in range(30)]
    assert len({len(batches) for batches in epochs}) == 1
    assert len({frozenset(map(frozenset, lists(batches))) for batches in epochs}) == 30
    assert np.mean(epochs[0].rows * epochs[0].widths["length"]) > 0.88 * 16_000


@pytest.mark.parametrize("count", [17, 33, 97, 1001])
@pytest.mark.parametrize("more", [{}, {"buckets": 3}, {"max_recurrence": 1}, {"shortest_first": True}])
def test_equal_lengths_fill_their_budget(count, more):
    for epoch in range(3):
        kept, dropping = (
            plan([4] * count, Batching(max_tokens=64, drop_last=drop, **more), epoch=epoch)
            for drop in (False, True)
        )
        assert sorted(kept.rows) == [count % 16] + [16] * (count // 16)
        assert dropping.rows.tolist() == [16] * (count // 16)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("buckets", [None, 30])
def test_shuffling_takes_no_more_steps_than_plain_filling_does(shape, buckets):
    lengths, size = shaped(shape), {"max_tokens": 16_000, "buckets": buckets}
    orders = [np.random.default_rng(seed).permutation(lengths) for seed in range(10)]
    plain = [len(plan(order, Batching(**size, shuffle=False))) for order in orders]
    assert len(plan(lengths, Batching(**size))) <= max(plain)


def test_an_epoch_with_too_many_batches_sorts_only_a_few():
    lengths, batching = shaped("long-tailed"), Batching(max_tokens=4000)
    epochs = [plan(lengths, batching, epoch=epoch) for epoch in range(10)]
    assert max(map(recurrence, epochs, epochs[1:])) < 0.01


@pytest.mark.parametrize("size", [{"batch_size": 32}, {"max_tokens": 2000}])
@pytest.mark.parametrize(
    "more", [{"max_recurrence": 0.05}, {"max_recurrence": 1}, {"shortest_first": True, "buckets": [30]}]
)
def test_drop_last_after_a_sort_does_not_pick_on_the_longest(size, more):
    lengths = np.random.default_rng(0).lognormal(3, 0.8, 5030).astype(int) + 1
    batching = Batching(**size, **more, drop_last=True)
    runs = [(at, 0) if batching.shortest_first else (0, at) for at in range(12)]
    dropped = np.concatenate(
        [rows for run in runs for rows in plan(lengths, batching, *run).dropped.values()]
    )
    assert len(dropped) > 24
    assert np.bincount(dropped).max() <= 3
    assert np.median(lengths[dropped]) < np.quantile(lengths, 0.8)
