import json
import subprocess
import sys
import warnings
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from loaders import Batching, Corpus, Field, Loader, Vocab
from loaders.batching import collate
from tests.training.helpers import (
    assert_same,
    batchings,
    corpus_for,
    corpus_of,
    indices,
    lengths_lists,
    mixed_corpus,
    seen,
    stored,
)

ROOT = Path(__file__).resolve().parents[2]
BUDGET = Batching(max_tokens=120, buckets=[10, 20])


def fresh(state=None, epoch=None, **options):
    loader = Loader(mixed_corpus(), BUDGET, seed=5, **options)
    if state is not None:
        loader.load_state_dict(stored(state))
    if epoch is not None:
        loader.set_epoch(epoch)
    return loader


def after(steps, loader):
    assert len(list(islice(loader, steps))) == steps
    return loader.state_dict()


@pytest.mark.parametrize(
    "route", [lambda loader: indices(loader), lambda loader: list(loader.batch_sampler())]
)
def test_a_finished_pass_is_followed_by_the_next_epoch(route):
    loader = fresh()
    assert [route(loader) for _ in range(5)] == [indices(fresh(epoch=epoch)) for epoch in range(5)]
    assert loader.state_dict(steps=4 * len(loader) + 1) == after(1, fresh(epoch=4))
    loader.set_epoch(4)
    assert [route(loader) for _ in range(2)] == [indices(fresh(epoch=epoch)) for epoch in (4, 5)]


def test_drop_last_leaves_out_other_rows_in_each_pass_and_tells_those_of_the_finished_one():
    loader, ever = Loader(mixed_corpus(10), Batching(batch_size=4, drop_last=True)), set()
    for epoch in range(5):
        had = seen(loader)
        assert (loader.epoch, loader.state_dict()["epoch"], loader.state_dict()["step"]) == (epoch, epoch, 2)
        assert sorted(had + loader.dropped["drop_last"].tolist()) == list(range(10))
        ever.update(had)
    assert ever == set(range(10))


def test_a_pass_that_takes_just_its_steps_is_finished_and_a_shorter_one_is_not():
    loader = fresh()
    list(islice(loader, len(loader) - 1))
    assert_same(islice(loader, len(loader)), fresh())
    assert_same(loader, fresh(epoch=1))


def test_a_look_at_the_first_batch_costs_the_next_pass_nothing():
    loader = fresh()
    next(iter(loader))
    assert_same(loader, fresh())
    resumed = fresh(after(3, fresh()))
    next(iter(resumed))
    assert_same(resumed, list(fresh())[3:])


def test_a_new_process_goes_on_three_batches_into_epoch_one():
    script = (
        "import json, sys; from tests.training.test_resume import *;"
        "print(json.dumps(indices(fresh(json.load(sys.stdin)))))"
    )
    state = json.dumps(after(3, fresh(epoch=1)))
    done = subprocess.run(
        [sys.executable, "-c", script], input=state, cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert json.loads(done.stdout) == indices(fresh(epoch=1))[3:]


def test_resuming_twice_gives_the_fifth_batch_next():
    state = after(1, fresh(after(3, fresh())))
    assert_same(fresh(state), list(fresh())[4:])


def test_saving_straight_after_loading_changes_nothing():
    state = after(3, fresh(epoch=2))
    assert fresh(state).state_dict() == state == stored(state)


def test_prefetched_batches_do_not_count(monkeypatch):
    monkeypatch.setattr(collate, "_WINDOW_BYTES", 1)
    loader = fresh(prefetch=4)
    batches = iter(loader)
    next(batches)
    assert_same(fresh(loader.state_dict()), batches)


@pytest.mark.parametrize("left", [5, 1, 0])
@pytest.mark.parametrize("named", [True, False])
def test_the_usual_epoch_loop_keeps_the_resume_point(left, named):
    def run(loader):
        for epoch in range(loader.epoch, 3):
            if named:
                loader.set_epoch(epoch)
            yield from loader

    loader = fresh(epoch=1)
    done = len(loader) - left
    assert_same(run(fresh(after(done, loader))), list(run(fresh(epoch=1)))[done:])


def test_a_state_from_the_end_of_an_epoch_has_nothing_left_of_it():
    loader = fresh()
    list(loader)
    assert list(fresh(loader.state_dict())) == list(fresh(loader.state_dict(), rank=0, world_size=3)) == []
    assert_same(fresh(loader.state_dict(), epoch=1), fresh(epoch=1))
    loader.set_epoch(1)
    assert_same(fresh(loader.state_dict()), fresh(epoch=1))


def test_a_resume_point_is_spent_by_one_whole_pass():
    loader, whole = fresh(after(3, fresh())), len(fresh())
    batches = iter(loader)
    for _ in range(whole - 3):
        assert len(loader) == whole - 3
        next(batches)
    assert list(fresh(loader.state_dict())) == []
    loader.set_epoch(0)
    assert len(loader) == len(list(loader)) == whole


def test_an_abandoned_pass_does_not_move_the_next_epoch():
    loader = fresh()
    old = iter(loader)
    loader.set_epoch(4)
    list(old)
    assert loader.state_dict() == fresh(epoch=4).state_dict()


def test_a_step_count_resumes_across_epochs():
    run = [batch for epoch in range(3) for batch in fresh(epoch=epoch)]
    first, second = len(fresh()), len(fresh(epoch=1))
    loader = fresh()
    loader.seek(first + 2)
    assert loader.epoch == 1
    assert_same(loader, run[first + 2 : first + second])
    loader.seek(first)
    assert_same(loader, run[first : first + second])
    assert fresh().state_dict(steps=first + 2) == after(2, fresh(epoch=1))
    assert fresh(after(3, fresh())).state_dict(steps=4) == after(7, fresh())


def test_no_skipped_example_is_read(monkeypatch):
    corpus, batching, read = corpus_of([1] * 1000), Batching(batch_size=1), []
    state = Loader(corpus, batching).state_dict(steps=900)
    pick = Field.pick
    monkeypatch.setattr(Field, "pick", lambda field, rows: read.extend(rows) or pick(field, rows))
    loader = Loader(corpus, batching)
    loader.load_state_dict(state)
    assert seen(loader) == sorted(read)
    assert len(read) == 100


def start_ranks(corpus, batching, world_size, state):
    """None where a whole epoch has too few examples for that many ranks. A resume never fails."""
    try:
        loaders = [Loader(corpus, batching, 1, rank, world_size) for rank in range(world_size)]
        for loader in loaders:
            loader.set_epoch(state["epoch"])
            len(loader)
    except ValueError as error:
        if "too few examples" not in str(error):
            raise
        return None
    for loader in loaders:
        with warnings.catch_warnings(action="ignore"):
            loader.load_state_dict(stored(state))
    return loaders


def epoch_start(corpus, batching, epoch):
    loader = Loader(corpus, batching, 1)
    loader.set_epoch(epoch)
    return loader.state_dict()


@given(lengths_lists, batchings(), st.integers(1, 5), st.integers(0, 2), st.data())
def test_the_rest_equals_an_unbroken_run(lengths, batching, world_size, epoch, data):
    corpus = corpus_for(lengths, batching)
    loaders = start_ranks(corpus, batching, world_size, epoch_start(corpus, batching, epoch))
    assume(loaders)
    unbroken = [list(loader) for loader in loaders]
    stop = data.draw(st.integers(0, len(unbroken[0])))
    for loader in loaders:
        loader.set_epoch(epoch)
    states = [after(stop, loader) for loader in loaders]
    assert all(state == states[0] for state in states)
    for loader, whole in zip(start_ranks(corpus, batching, world_size, states[0]), unbroken, strict=True):
        assert len(loader) == len(whole) - stop
        assert_same(loader, whole[stop:])


@given(lengths_lists, batchings(), st.lists(st.integers(1, 6), min_size=2, max_size=5), st.data())
def test_changing_the_ranks_again_and_again_sees_each_example_once(lengths, batching, world_sizes, data):
    corpus, batches = corpus_for(lengths, batching), []
    state = epoch_start(corpus, batching, 1)
    for world_size in world_sizes:
        if loaders := start_ranks(corpus, batching, world_size, state):
            stop = data.draw(st.integers(0, len(loaders[0])))
            batches += [batch for loader in loaders for batch in islice(loader, stop)]
            state = loaders[0].state_dict()
            assert all(loader.state_dict() == state for loader in loaders)
    (last,) = start_ranks(corpus, batching, 1, state)
    left_out = [at for examples in last.dropped.values() for at in examples.tolist()]
    batches += last
    assert sorted(seen(batches) + left_out) == list(range(len(lengths)))
    for name in corpus.fields:
        assert all(batch[name].size <= (batching.max_tokens or np.inf) for batch in batches)


@pytest.mark.parametrize("more", [{}, {"buckets": [3, 5]}, {"buckets": [3, 5], "fixed_shapes": True}])
def test_ranks_can_change_within_regrouped_batches(more):
    random, batching, regrouped = np.random.default_rng(0), Batching(max_tokens=8, shuffle=False, **more), 0
    for _ in range(150):
        lengths = random.choice([1, 2, 4, 8], random.integers(5, 16), p=[0.1, 0.15, 0.15, 0.6])
        corpus, batches = corpus_of(lengths), []
        state = epoch_start(corpus, batching, 0)
        for world_size in random.integers(2, 6, 4).tolist():
            if (loaders := start_ranks(corpus, batching, world_size, state)) and len(loaders[0]):
                batches += [next(iter(loader)) for loader in loaders]
                state = loaders[0].state_dict()
        (last,) = start_ranks(corpus, batching, 1, state)
        regrouped += last.state_dict()["sorted_tail"] > 0
        batches += last
        assert seen(batches) == list(range(len(lengths)))
        assert all(batch["tokens"].size <= 8 for batch in batches)
    assert regrouped


def test_the_drops_of_a_resumed_epoch_are_still_told_after_it():
    corpus, batching = corpus_of([1] * 8), Batching(batch_size=1, shuffle=False, drop_last=True)
    loader = Loader(corpus, batching, rank=0, world_size=2)
    loader.load_state_dict(after(1, Loader(corpus, batching)))
    assert seen(loader) == [1, 3, 5]
    assert loader.dropped["drop_last"].tolist() == [7]


def test_a_job_goes_on_where_too_few_examples_are_left_for_its_ranks():
    corpus, batching = corpus_of([1] * 10), Batching(batch_size=4, shuffle=False)
    state, next_epoch = after(2, Loader(corpus, batching)), []
    for rank in range(4):
        loader = Loader(corpus, batching, rank=rank, world_size=4)
        with pytest.warns(
            UserWarning, match="cannot give 4 ranks equal steps, so it goes without 2 examples"
        ):
            loader.load_state_dict(state)
        assert list(loader) == []
        assert loader.dropped["resume"].tolist() == [8, 9]
        assert (loader.ledger.used, loader.ledger.dropped) == (8, {"resume": 2})
        next_epoch += loader
        assert (loader.epoch, loader.ledger.dropped) == (1, {})
    assert seen(next_epoch) == list(range(10))


def test_under_drop_last_too_the_ledger_has_what_a_resume_left_over():
    corpus, batching = corpus_of([1] * 10), Batching(batch_size=2, shuffle=False, drop_last=True)
    loader = Loader(corpus, batching, rank=3, world_size=4)
    loader.load_state_dict(after(4, Loader(corpus, batching)))
    assert (list(loader), loader.dropped["drop_last"].tolist()) == ([], [8, 9])
    assert indices(loader) == [[6, 7]]


def test_a_state_needs_no_cap_that_changes_no_batch():
    capped = Loader(mixed_corpus(), replace(BUDGET, max_length=120), seed=5)
    capped.load_state_dict(after(3, fresh()))
    assert_same(capped, list(fresh())[3:])
    with pytest.raises(ValueError, match="max_length was None and is now 20"):
        Loader(mixed_corpus(), replace(BUDGET, max_length=20), seed=5).load_state_dict(after(3, fresh()))


def test_seek_counts_batches_and_not_an_optimizers_steps():
    loader, updates, accumulated = fresh(), 3, 2
    loader.seek(updates * accumulated)
    assert_same(loader, list(fresh())[6:])
    manual = (ROOT / "docs/training.md").read_text("utf-8")
    assert "`loader.seek(batches)`" in manual


@pytest.mark.parametrize(
    ("corpus", "batching", "seed", "message"),
    [
        (mixed_corpus(), BUDGET, 6, "seed was 5 and is now 6"),
        (mixed_corpus(), replace(BUDGET, max_tokens=99), 5, "max_tokens was 120 and is now 99"),
        (mixed_corpus(), replace(BUDGET, buckets=[10]), 5, r"buckets was \[10, 20\] and is now \[10\]"),
        (mixed_corpus(), replace(BUDGET, drop_last=True), 5, "drop_last was False and is now True"),
        (mixed_corpus(199), BUDGET, 5, "number of examples was 200 and is now 199"),
        (corpus_of([1] * 200, other=[1] * 200), BUDGET, 5, "list of fields was"),
        (mixed_corpus().take(np.arange(200)[::-1]), BUDGET, 5, "the data differs"),
        (
            Corpus.from_sequences(tokens=[row["tokens"] + 1 for row in mixed_corpus()]),
            BUDGET,
            5,
            "data differs",
        ),
    ],
)
def test_a_state_from_another_run_is_refused_by_name(corpus, batching, seed, message):
    loader = Loader(corpus, batching, seed)
    with pytest.raises(ValueError, match=message):
        loader.load_state_dict(after(3, fresh()))
    assert_same(loader, Loader(corpus, batching, seed))


def test_a_state_from_another_vocabulary_is_refused():
    field = Field.from_lengths(np.array([0, 1]), [1, 1], vocab=Vocab.from_tokens("ab"))
    one, other = (
        Loader(Corpus.from_fields({"text": field.with_vocab(Vocab.from_tokens(tokens))}), BUDGET)
        for tokens in ("ab", "ba")
    )
    with pytest.raises(ValueError, match="vocabulary"):
        other.load_state_dict(one.state_dict())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has format 2"),
        ({"step": -1}, "damaged: its 'step' is -1"),
        ({"step": 999}, "past the end"),
        ({"skip": 999}, "past the end"),
        ({"sorted_tail": 999}, "past the end"),
        ({"world_size": 0}, "damaged"),
        ({"batching": None}, "damaged"),
        ({"order": "0"}, "another version"),
    ],
)
def test_a_damaged_state_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        fresh(after(3, fresh()) | change)


def test_something_else_is_not_taken_for_a_state():
    with pytest.raises(ValueError, match="not a loader's state"):
        fresh({"model": {}})
