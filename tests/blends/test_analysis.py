"""The figures about ways to batch, for a weighted blend. They are counted again in a loader's batches."""

import numpy as np
import pytest

from loaders import Batching, Loader, blend, profile
from loaders.analysis import comparison, padding, trials
from loaders.analysis.regrouping import regrouped
from loaders.analysis.trials import Trials
from loaders.batching.shapes import shapes_of
from tests.training.helpers import corpus_of

pytestmark = pytest.mark.filterwarnings("ignore:.*in place of")


def sources(scale=1):
    rng = np.random.default_rng(0)
    short, long = rng.integers(2, 20, 900 * scale), rng.integers(40, 120, 12 * scale)
    return {"short": corpus_of(short.tolist()), "long": corpus_of(long.tolist())}


@pytest.fixture(scope="module")
def mixed():
    """A third of the short examples come in an epoch, and each long one about seven times."""
    return blend(sources(), {"short": 1, "long": 2})


def test_every_way_has_the_figures_of_its_loader(mixed):
    for way in comparison.compare(Trials(mixed, 3), Batching(batch_size=8, buckets=3)):
        batches = list(Loader(mixed, way.batching, 3))
        name = next(iter(mixed.fields))
        real = sum(int(batch[f"{name}_length"].sum()) for batch in batches)
        assert way.summary.padding == pytest.approx(1 - real / sum(batch[name].size for batch in batches))
        assert (way.summary.steps, way.summary.dropped) == (len(batches), {}), way.name
        assert way.recurrence <= (way.batching.max_recurrence or 1)


def test_buckets_of_equal_count_are_so_in_the_epoch(mixed):
    ways = comparison.compare(Trials(mixed), Batching(batch_size=8, buckets=3))
    equal = next(way for way in ways if way.name == comparison.EQUAL_COUNT)
    counts = padding.by_bucket(padding.plan_of(mixed, equal.batching))["examples"]
    assert counts.max() < 1.3 * counts.min()


def test_only_what_is_too_long_counts_as_dropped(mixed):
    plan = padding.plan_of(mixed, Batching(batch_size=8, max_length=100))
    too_long = np.flatnonzero(mixed.lengths() > 100).tolist()
    assert len(plan.dropped["blend"]) > 100
    assert padding.summarise(plan).dropped == {"max_length": len(too_long)}
    assert padding.by_bucket(plan)["dropped"].sum() == len(too_long)
    assert [each["index"] for each in padding.dropped_examples(mixed, plan)] == too_long


@pytest.mark.parametrize("total", [600, 40_000])
def test_the_largest_batches_can_be_made_although_this_epoch_lacks_them(total):
    few = blend(sources(), {"short": 1, "long": 2}, total=total)
    plan = padding.plan_of(few, Batching(batch_size=64, buckets=[30, 110]))
    largest = padding.largest_batches(plan)
    assert largest.iloc[:, 2].max() == few.lengths().max()
    for place in range(len(largest)):
        home, step = padding.batch_like(plan, largest, place)
        assert shapes_of(home)[step].tolist() == largest.iloc[place, 1:3].tolist()


def test_a_repeated_example_is_followed_to_one_new_batch(mixed):
    plan, long = padding.plan_of(mixed, Batching(batch_size=8)), np.arange(900, 904)
    runs = regrouped(plan, np.append(long, long), next(iter(mixed.fields))).runs
    assert sorted(runs["example"].dropna()) == long.tolist()


def test_a_sample_stands_for_the_epoch_and_not_for_the_sources(monkeypatch):
    monkeypatch.setattr(trials, "LARGE", 1000)
    monkeypatch.setattr(trials, "_SAMPLE", 2000)
    large, batching = blend(sources(5), {"short": 1, "long": 2}, total=500_000), Batching(batch_size=8)
    guessed, counted = (Trials(large, quick=quick).run(batching) for quick in (True, False))
    assert guessed.sample
    assert guessed.summary.steps == pytest.approx(counted.summary.steps, rel=0.01)
    assert guessed.summary.padding == pytest.approx(counted.summary.padding, abs=0.02)


def test_a_profile_tries_the_longest_example_of_any_epoch():
    few, widths = blend(sources(), {"short": 1, "long": 2}, total=600), []
    name = next(iter(few.fields))
    profile(Loader(few, Batching(batch_size=8)), lambda batch: widths.append(batch[name].shape[1]))
    assert max(widths) == few.lengths().max()
