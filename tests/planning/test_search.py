from itertools import combinations, pairwise
from math import comb

import numpy as np
import pytest

import loaders
from loaders import Batching, plan
from loaders.analysis.comparison import compare
from loaders.analysis.padding import recurrence_between
from loaders.analysis.trials import Trials
from tests.planning.helpers import SHAPES, padding, recurrence, shaped


def all_boundaries(key, most):
    edges = np.unique(key)[1:].tolist()
    return [chosen for count in range(most) for chosen in combinations(edges, count)]


def members(key, boundaries):
    return [np.flatnonzero((key >= low) & (key < high)) for low, high in pairwise([0, *boundaries, np.inf])]


def expected_longest(lengths, rows):
    """The k-th shortest is the longest of a batch when the others all come from before it."""
    ways = sum(length * comb(place, rows - 1) for place, length in enumerate(sorted(lengths.tolist())))
    return ways / comb(len(lengths), rows)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("size", [{"batch_size": 1}, {"batch_size": 3}, {"max_tokens": 70}])
@pytest.mark.parametrize("cost", ["linear", "quadratic"])
def test_with_fixed_shapes_the_search_equals_brute_force(seed, size, cost):
    rng = np.random.default_rng(seed)
    lengths = {"a": rng.choice(rng.integers(9, 30, 8), 40), "b": rng.integers(1, 10, 40)}

    def allocated(buckets):
        batching = Batching(
            **size, buckets=buckets, fixed_shapes=True, cost=cost, pad_to_multiple=1 + seed % 2
        )
        batches = plan(lengths, batching)
        return sum(
            (batches.rows * widths ** (1 + (cost == "quadratic"))).sum() for widths in batches.widths.values()
        )

    assert allocated(3) == min(map(allocated, all_boundaries(lengths["a"], 3)))


@pytest.mark.parametrize("size", [{"batch_size": 2}, {"batch_size": 3}, {"max_tokens": 24}])
def test_a_boundary_may_part_lengths_that_pad_alike_to_fill_empty_rows(size):
    def allocated(lengths, buckets):
        batches = plan(lengths, Batching(**size, buckets=buckets, fixed_shapes=True, pad_to_multiple=4))
        return (batches.rows * batches.widths["length"]).sum()

    for lengths in [[1, 1, 2, 5], *np.random.default_rng(0).integers(1, 12, (20, 7))]:
        assert allocated(lengths, 2) == min(allocated(lengths, each) for each in all_boundaries(lengths, 2))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("cost", "power"), [("linear", 1), ("quadratic", 2)])
def test_the_search_finds_the_least_expected_cost_over_all_fields(seed, cost, power):
    rng = np.random.default_rng(seed)
    lengths = {"a": rng.choice(rng.integers(1, 30, 8), 45), "b": rng.choice([2, 7, 16], 45)}
    key = np.maximum(*lengths.values())

    def expected(boundaries):
        return sum(
            rows * expected_longest(column[inside] ** power, rows)
            for inside in members(key, boundaries)
            for column in lengths.values()
            for rows in filter(None, [4] * (len(inside) // 4) + [len(inside) % 4])
        )

    found = plan(lengths, Batching(batch_size=4, buckets=3, cost=cost)).boundaries
    assert expected(found) == pytest.approx(min(map(expected, all_boundaries(key, 3))), abs=0.05)


def test_equal_lengths_need_one_bucket_and_the_plan_says_so():
    batches = plan([7] * 100, Batching(batch_size=8, buckets=4))
    assert batches.boundaries == ()
    assert batches.notes == ("Using 1 of 4 buckets: the search found no gain in more.",)


@pytest.mark.parametrize("shape", SHAPES[:3])
@pytest.mark.parametrize("size", [{"batch_size": 16}, {"max_tokens": 8000}])
def test_searched_buckets_pad_less_than_equal_counts(shape, size):
    lengths = shaped(shape)
    equal = np.unique(np.quantile(lengths, np.arange(1, 6) / 6).astype(int))
    searched, counted = (
        padding(plan(lengths, Batching(**size, buckets=each)), lengths) for each in (6, equal)
    )
    assert searched < counted


@pytest.mark.parametrize("budget", [210, 4096])
@pytest.mark.parametrize("count", [2, 4, 8])
def test_outliers_under_a_budget_do_not_mislead_the_search(real_data, budget, count):
    corpus = loaders.load(real_data / "translation" / "t2t")["train"]
    trials, batching = Trials(corpus), Batching(max_tokens=budget, buckets=count)
    ways = {each.name: each.summary.padding for each in compare(trials, batching)}
    rule = min(ways["equal-count"], ways["equal-mass"])
    assert trials.run(batching).summary.padding <= rule + 0.005
    assert ways["searched"] <= rule


def test_the_search_does_not_save_padding_by_dropping_examples():
    batches = plan(shaped("long-tailed", 400), Batching(batch_size=32, buckets=8, drop_last=True))
    assert len(batches.indices) >= 352
    assert len(set(batches.buckets.tolist())) == len(batches.boundaries) + 1


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("limit", [0.02, 0.2])
@pytest.mark.parametrize(
    "more",
    [
        {"batch_size": 16},
        {"max_tokens": 6000, "batch_size": 24},
        {"batch_size": 16, "buckets": 40, "fixed_shapes": True},
        {"batch_size": 16, "shortest_first": True, "drop_last": True},
    ],
)
def test_recurrence_stays_within_its_limit(shape, limit, more):
    lengths = shaped(shape)
    epochs = [plan(lengths, Batching(**more, max_recurrence=limit), 5, epoch) for epoch in range(4)]
    assert recurrence_between(*epochs[:2]) == recurrence(*epochs[:2]) <= limit
    assert recurrence(*epochs[2:]) <= 1.1 * limit
    random = plan(lengths, Batching(batch_size=more["batch_size"], max_tokens=more.get("max_tokens")))
    assert padding(epochs[1], lengths) < 0.7 * padding(random, lengths)


def test_a_recurrence_below_that_of_random_batches_is_reported():
    with pytest.warns(UserWarning, match="cannot be met: even random batches recur at 0.1"):
        batches = plan(np.arange(100), Batching(batch_size=16, max_recurrence=0.01))
    assert len(batches.indices) == 100


def test_a_recurrence_of_one_is_a_full_sort():
    batches = plan([4, 1, 3, 2], Batching(batch_size=2, max_recurrence=1))
    assert sorted(sorted(batch) for batch in batches) == [[0, 2], [1, 3]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("split", "settings", "most"),
    [
        ("train-clean-100", {"batch_size": 32, "buckets": 19}, 0.025),
        ("dev-clean", {"batch_size": 32, "buckets": 19}, 0.061),
        ("train-clean-100", {"max_tokens": 20_000, "buckets": 10}, 0.0415),
        ("train-clean-100", {"max_tokens": 20_000, "buckets": 30}, 0.015),
        ("train-clean-100", {"max_tokens": 20_000, "max_recurrence": 0.0045}, 0.06),
        ("train-clean-100", {"max_tokens": 20_000, "max_recurrence": 0.0045, "buckets": 30}, 0.06),
        ("train-clean-100", {"batch_size": 32, "max_recurrence": 0.036}, 0.0127),
    ],
)
def test_padding_on_librispeech(real_data, split, settings, most, seed):
    frames = loaders.load(real_data / "speech" / "manifests")[split].lengths()
    first, second = (plan(frames, Batching(**settings), seed, epoch) for epoch in (0, 1))
    assert max(padding(first, frames), padding(second, frames)) <= most
    assert recurrence_between(first, second) <= settings.get("max_recurrence", 1)


@pytest.mark.parametrize("path", ["translation/t2t", "lm/wikitext-2"])
def test_recurrence_is_honoured_on_text(real_data, path):
    corpus = next(iter(loaders.load(real_data / path, on_error="skip").values()))
    lengths = {name: corpus.lengths(name) for name in corpus.fields}
    first, second = (
        plan(lengths, Batching(batch_size=32, max_recurrence=0.03), 1, epoch) for epoch in (0, 1)
    )
    assert 0.02 < recurrence(first, second) <= 0.03
