"""What each epoch of a blend holds, counted from the batches that a loader hands out."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from loaders import Batching, Corpus, Loader, blend
from loaders.batching.bounds import largest_shapes
from loaders.batching.shapes import shapes_of
from tests.training.helpers import (
    assert_same,
    batchings,
    corpus_for,
    corpus_of,
    indices,
    lengths_lists,
    seen,
    stored,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*in place of", "ignore:.*drop_last", "ignore:.*recur")

SETTINGS = [
    Batching(batch_size=16),
    Batching(batch_size=16, buckets=6),
    Batching(max_tokens=4096, buckets=[40, 200, 600]),
    Batching(max_tokens=4096, max_recurrence=0.05),
    Batching(batch_size=4, pack=1200),
    Batching(batch_size=16, shuffle=False),
]


def chats(count, low, high, seed):
    """With loss on a tail of any length."""
    rng = np.random.default_rng(seed)
    ids = [np.arange(length) for length in rng.integers(low, high, count)]
    labels = [np.where(row >= rng.integers(0, len(row)), row, -100) for row in ids]
    return Corpus.from_sequences(input_ids=ids, labels=labels)


@pytest.fixture(scope="module")
def sources():
    return {"short": chats(9000, 5, 40, 0), "chats": chats(700, 50, 400, 1), "long": chats(900, 300, 1200, 2)}


def shares(mixed, rows, by):
    count = {"examples": lambda _: 1, "tokens": len, "loss_tokens": lambda row: (row != -100).sum()}[by]
    amounts = np.zeros(len(mixed.sources))
    edges = np.cumsum([len(corpus) for corpus in mixed.sources.values()])
    every = [corpus.fields["labels"] for corpus in mixed.sources.values()]
    for row in rows:
        at = int((row >= edges).sum())
        amounts[at] += count(every[at][row - edges[at]])
    return amounts / amounts.sum(), amounts.sum()


def test_two_of_five_rows_go_round():
    mixed = blend({"a": corpus_of([1, 2, 3, 4, 5])}, by="examples", total=2)
    loader = Loader(mixed, Batching(batch_size=2, shuffle=False))
    assert [seen(loader) for _ in range(5)] == [[0, 2], [1, 3], [2, 4], [0, 3], [1, 4]]


@pytest.mark.parametrize("batching", SETTINGS, ids=str)
def test_without_weights_it_is_the_corpora_end_to_end(sources, batching):
    rows = [row for corpus in sources.values() for row in corpus]
    whole = Corpus.from_sequences(**{name: [row[name] for row in rows] for name in rows[0]})
    assert_same(Loader(blend(sources), batching, 3, masks=True), Loader(whole, batching, 3, masks=True))


@pytest.mark.parametrize("by", ["tokens", "examples", "loss_tokens"])
def test_shares_are_within_half_a_point_in_every_epoch(sources, by):
    mixed = blend(sources, {"long": 20, "short": 50, "chats": 30}, by=by)
    loader, size = Loader(mixed, SETTINGS[1]), shares(mixed, range(len(mixed)), by)[1]
    for _ in range(5):
        found, total = shares(mixed, seen(loader), by)
        assert found == pytest.approx([0.5, 0.3, 0.2], abs=0.005)
        assert total == pytest.approx(size, rel=0.005)


@pytest.mark.parametrize("passes", [0.3, 0.5, 1.25, 2.6])
def test_one_very_long_example_does_not_tip_the_epoch_that_has_it(passes):
    lengths = np.append(np.random.default_rng(0).integers(50, 900, 299), 12_000)
    corpora = {"chats": corpus_of(lengths), "rest": corpus_of([100] * 4000)}
    size = int(passes * lengths.sum())
    mixed = blend(corpora, {"chats": size, "rest": 400_000}, total=size + 400_000)
    loader, counts = Loader(mixed, Batching(batch_size=64, buckets=4)), np.zeros(300, int)
    for epoch in range(25):
        rows = loader._stream.plan(epoch).indices
        own = np.bincount(rows[rows < 300], minlength=300)
        counts += own
        assert own @ lengths / mixed.lengths()[rows].sum() == pytest.approx(size / mixed.mix.total, abs=0.005)
        assert np.ptp(own) <= 1
        assert np.ptp(counts) <= 1


def test_shares_hold_among_the_examples_that_max_length_leaves(sources):
    mixed = blend(sources, {"short": 1, "chats": 1, "long": 2}, total=400_000)
    found, total = shares(mixed, seen(Loader(mixed, Batching(batch_size=8, max_length=500))), "tokens")
    assert found == pytest.approx([0.25, 0.25, 0.5], abs=0.005)
    assert total == pytest.approx(400_000, rel=0.005)


@pytest.mark.parametrize("temperature", [1, 2, 5])
def test_a_temperature_evens_out_the_sizes(sources, temperature):
    sizes = np.array([corpus.lengths().sum() for corpus in sources.values()]) ** (1 / temperature)
    mixed = blend(sources, temperature=temperature)
    found = shares(mixed, seen(Loader(mixed, SETTINGS[0])), "tokens")[0]
    assert found == pytest.approx(sizes / sizes.sum(), abs=0.005)


@pytest.mark.parametrize("batching", SETTINGS, ids=str)
def test_sources_are_spread_through_the_epoch(sources, batching):
    mixed = blend(sources, {"short": 5, "chats": 3, "long": 2})
    for fifth in np.array_split(np.array(indices(Loader(mixed, batching)), object), 5):
        found = shares(mixed, [row for batch in fifth for row in batch], "tokens")[0]
        assert found == pytest.approx([0.5, 0.3, 0.2], abs=0.06)


def test_seeds_draw_other_rows(sources):
    mixed = blend(sources, total=50_000)
    assert seen(Loader(mixed, SETTINGS[0], 0)) != seen(Loader(mixed, SETTINGS[0], 1))


def test_an_epoch_too_small_for_its_weights_says_so():
    mixed = blend({"a": corpus_of([100]), "b": corpus_of([1] * 10)}, {"a": 1, "b": 9})
    with pytest.warns(UserWarning, match='"a" gets 50.3% of an epoch in place of 10.0%'):
        Loader(mixed, Batching(batch_size=4))


def test_a_weight_of_nought_leaves_a_source_out_and_the_ledger_counts_it():
    mixed = blend({"a": corpus_of([2] * 4), "b": corpus_of([99] * 6)}, {"a": 1, "b": 0})
    loader = Loader(mixed, Batching(max_tokens=8))
    assert seen(loader) == [0, 1, 2, 3]
    assert (loader.ledger.read, loader.ledger.used, loader.ledger.dropped) == (10, 4, {"blend": 6})


def test_a_source_that_loses_all_its_rows_to_a_cap_stops_the_job():
    mixed = blend({"a": corpus_of([2] * 4), "b": corpus_of([9] * 6)}, {"a": 1, "b": 1})
    with pytest.raises(ValueError, match='"b" has no example that is short enough'):
        Loader(mixed, Batching(batch_size=4, max_length=5))


def test_a_state_refuses_other_weights(sources):
    one, other = (blend(sources, {"short": 1, "chats": 1, "long": weight}) for weight in (1, 2))
    with pytest.raises(ValueError, match="another run"):
        Loader(other, SETTINGS[0]).load_state_dict(Loader(one, SETTINGS[0]).state_dict())


@st.composite
def blends(draw, drop_last=True):
    batching = draw(batchings(drop_last))
    corpora = {
        name: corpus_for([*draw(lengths_lists), 3], batching) for name in "abc"[: draw(st.integers(1, 3))]
    }
    weights = {name: draw(st.integers(1, 9)) for name in corpora}
    by = draw(st.sampled_from(["tokens", "examples"]))
    total = draw(st.sampled_from([None, 40, 250])) and draw(st.integers(30, 250)) * (
        12 if by == "tokens" else 1
    )
    assume(
        not batching.max_length or not batching.by or all(c.lengths().min() <= 20 for c in corpora.values())
    )
    return blend(corpora, weights, by=by, total=total), batching


@settings(max_examples=120)
@given(blends(), st.integers(0, 3))
def test_every_epoch_keeps_the_promises_of_its_batching(drawn, seed):
    mixed, batching = drawn
    loader, counts = Loader(mixed, batching, seed, prefetch=0), np.zeros(len(mixed), int)
    specs, first = loader._stream.specs, loader._stream.plan(0)
    bounds, shapes = largest_shapes(first), set()
    for epoch in range(4):
        batches, plan = list(loader), loader._stream.plan(epoch)
        assert (len(batches), plan.boundaries) == (len(first), first.boundaries)
        assert all((shape <= bounds).all(axis=1).any() for shape in shapes_of(plan))
        for batch, rows in zip(batches, indices(batches), strict=True):
            assert batch.keys() == specs.keys()
            assert all(batch[name].size <= (batching.max_tokens or np.inf) for name in mixed.fields)
            assert len(batch["tokens"]) <= (batching.batch_size or np.inf)
            real = np.arange(batch["tokens"].shape[1]) < batch["tokens_length"][:, None]
            sources = map(mixed.source_of, rows)
            own = [mixed.sources[name][row]["tokens"] for name, row in sources]
            assert batch["tokens"][real].tolist() == np.concatenate(own).tolist()
            shapes.add((batch["tokens"].shape, batch["index"].shape))
        unseen = sorted(row for rows in loader.dropped.values() for row in rows.tolist())
        assert unseen == sorted(set(range(len(mixed))) - set(seen(batches)))
        assert loader.ledger.used == len(mixed) - len(unseen)
        np.add.at(counts, np.array(seen(batches), int), 1)
        if not batching.drop_last:
            fits = mixed.lengths() <= (batching.max_length or np.inf)
            for own, fitting in zip(
                *(np.split(each, mixed.firsts[1:-1]) for each in (counts, fits)), strict=True
            ):
                assert np.ptp(own[fitting]) <= 1
    if batching.fixed_shapes:
        assert len(shapes) <= len(set(first.buckets.tolist()))


@settings(max_examples=80)
@given(blends(drop_last=False), st.integers(1, 3), st.integers(1, 3), st.integers(0, 2), st.data())
def test_ranks_share_an_epoch_and_resume_on_another_number(drawn, before, after, epoch, data):
    mixed, batching = drawn
    whole = Loader(mixed, batching, prefetch=0)
    whole.set_epoch(epoch)
    wanted = seen(whole)
    assume(len(wanted) >= len(whole._stream.plan(epoch)) + 3)
    ranks = [Loader(mixed, batching, 0, rank, before, prefetch=0) for rank in range(before)]
    taken, steps = [], data.draw(st.integers(0, len(ranks[0]) - 1))
    for loader in ranks:
        loader.set_epoch(epoch)
        assert len(loader) == len(ranks[0])
        taken += [batch for _, batch in zip(range(steps), loader, strict=False)]
    state = stored(ranks[0].state_dict())
    for rank in range(after):
        resumed = Loader(mixed, batching, 0, rank, after, prefetch=0)
        with warnings.catch_warnings(record=True) as lost:
            warnings.simplefilter("always")
            resumed.load_state_dict(state)
        assume(not lost)
        taken += list(resumed)
    assert seen(taken) == wanted


def test_seek_finds_a_step_of_a_later_epoch(sources):
    mixed = blend(sources, {"short": 1, "chats": 2, "long": 1}, total=60_000)
    batching = replace(SETTINGS[2], buckets=4)
    run = Loader(mixed, batching)
    batches = [batch for _ in range(3) for batch in run]
    step, loader = len(batches) - 5, Loader(mixed, batching)
    loader.seek(step)
    assert_same(loader, batches[step:])
