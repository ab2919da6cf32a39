import json
import warnings
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders import Batching, Loader, classic, plan
from tests.training.helpers import batchings, corpus_for, corpus_of, indices, lengths_lists, seen


def on_ranks(corpus, batching, world_size):
    return [Loader(corpus, batching, 0, rank, world_size) for rank in range(world_size)]


def test_a_late_batch_is_split_so_that_ranks_take_equal_steps():
    batching = Batching(max_tokens=8, buckets=[5], shuffle=False)
    assert [indices(loader) for loader in on_ranks(corpus_of([8, 2, 8, 2]), batching, 2)] == [
        [[0], [3]],
        [[1], [2]],
    ]


def test_splitting_halves_large_batches_rather_than_crumbling_the_last():
    loaders = on_ranks(corpus_of([1] * 34), Batching(batch_size=8, shuffle=False), 4)
    assert [[len(batch) for batch in indices(loader)] for loader in loaders] == [
        [8, 4],
        [4, 4],
        [4, 4],
        [4, 2],
    ]


@given(lengths_lists, batchings(), st.integers(1, 9), st.integers(0, 2))
def test_ranks_take_equal_steps_and_see_each_example_once(lengths, batching, world_size, epoch):
    corpus = corpus_for(lengths, batching)
    fields, lengths = {name: corpus.lengths(name) for name in corpus.fields}, corpus.lengths()
    try:
        loaders = on_ranks(corpus, batching, world_size)
        for loader in loaders:
            loader.set_epoch(epoch)
        batches = [list(loader) for loader in loaders]
    except ValueError as error:
        if "too few examples" not in str(error):
            raise
        plans = [plan(fields, batching, epoch=at) for at in (0, epoch)]
        if batching.drop_last:
            assert any(len(planned) < world_size for planned in plans)
        else:
            assert any(len(p.indices) < -(-len(p) // world_size) * world_size for p in plans)
        return

    assert {len(share) for share in batches} == {len(loaders[0])}
    everything = [batch for share in batches for batch in share]
    left_out = [at for examples in loaders[0].dropped.values() for at in examples.tolist()]
    assert sorted(seen(everything) + left_out) == list(range(len(lengths)))
    assert loaders[-1].ledger.used == len(seen(everything))
    if not batching.drop_last:
        assert sorted(left_out) == [at for at, n in enumerate(lengths) if n > (batching.max_length or 99)]
    assert all(indices(everything))
    for batch in everything:
        assert all(batch[name].size <= (batching.max_tokens or np.inf) for name in fields)
        assert len(batch["tokens"]) <= (batching.batch_size or np.inf)


def test_drop_last_keeps_batches_full_and_counts_the_incomplete_step():
    loaders = on_ranks(corpus_of([1] * 7), Batching(batch_size=2, drop_last=True, shuffle=False), 2)
    assert [indices(loader) for loader in loaders] == [[[0, 1]], [[2, 3]]]
    assert loaders[0].ledger.dropped == {"drop_last": 3}


@pytest.mark.parametrize("world_size", [1, 8])
def test_drop_last_warns_if_it_leaves_no_steps(world_size):
    with pytest.warns(UserWarning, match="With drop_last there are no steps: 40 examples"):
        loader = Loader(corpus_of([1] * 40), Batching(batch_size=64, drop_last=True), 0, 0, world_size)
    assert (len(loader), loader.ledger.dropped) == (0, {"drop_last": 40})


@pytest.mark.parametrize(
    ("count", "batching", "message"),
    [
        (
            3,
            Batching(batch_size=2),
            "too few examples for 4 ranks: equal steps take 4 batches, and 3 examples",
        ),
        (9, Batching(batch_size=1), "equal steps take 12 batches, and 9 examples"),
        (7, Batching(batch_size=2, drop_last=True), "only 3 full batches"),
    ],
)
def test_too_few_examples_are_said_so_on_every_rank(count, batching, message):
    for rank in range(4):
        with pytest.raises(ValueError, match=message):
            Loader(corpus_of([1] * count), batching, 0, rank, 4)


@pytest.mark.parametrize(
    ("lengths", "budget", "world_size", "steps"),
    [([4, 4, 4], 8, 2, 1), ([4] * 7, 12, 4, 1), ([8, 8, 2, 2, 2], 8, 2, 2), ([2, 8, 2, 8, 2], 8, 2, 2)],
)
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_few_examples_still_give_equal_steps(lengths, budget, world_size, steps, shuffle):
    loaders = on_ranks(corpus_of(lengths), Batching(max_tokens=budget, shuffle=shuffle), world_size)
    assert [len(indices(loader)) for loader in loaders] == [steps] * world_size
    assert seen(batch for loader in loaders for batch in loader) == list(range(len(lengths)))


def fewest_batches(lengths, budget):
    """By trying every set of mates for the first example."""
    if not lengths:
        return 0
    first, *rest = lengths
    return 1 + min(
        fewest_batches([n for at, n in enumerate(rest) if at not in mates], budget)
        for count in range(budget // first)
        for mates in combinations(range(len(rest)), count)
        if (count + 1) * max([first, *(rest[at] for at in mates)]) <= budget
    )


@pytest.mark.parametrize("more", [{}, {"shuffle": False}, {"buckets": [2, 3, 5]}, {"shortest_first": True}])
def test_ranks_are_refused_or_go_without_examples_only_where_no_batches_would_do(more):
    random, batching = np.random.default_rng(0), Batching(max_tokens=8, **more)
    for _ in range(200):
        lengths = random.choice([1, 2, 3, 4, 8, 8], random.integers(1, 9)).tolist()
        corpus, world_size = corpus_of(lengths), int(random.integers(2, 5))
        alone = Loader(corpus, batching)
        done = int(random.integers(len(alone)))
        left = seen(list(alone)[done:])
        most = len(left) - len(left) % world_size
        try:
            loaders = on_ranks(corpus, batching, world_size)
        except ValueError:
            assert fewest_batches(lengths, 8) > len(lengths) - len(lengths) % world_size
            continue
        for loader in loaders:
            with warnings.catch_warnings(action="ignore"):
                loader.load_state_dict(alone.state_dict(steps=done))
        shares = [list(loader) for loader in loaders]
        left_out = list(loaders[0].dropped.get("resume", ()))
        assert bool(left_out) == (fewest_batches([lengths[at] for at in left], 8) > most)
        assert len(set(map(len, shares))) == 1
        assert sorted(seen(batch for share in shares for batch in share) + left_out) == left
        assert all(batch["tokens"].size <= 8 for share in shares for batch in share)


def test_regrouping_keeps_fixed_shapes_and_cuts_no_field():
    batching = Batching(batch_size=2, buckets=[2, 3], by="tokens", fixed_shapes=True, shuffle=False)
    loaders = on_ranks(corpus_of([1, 2, 3], other=[1, 9, 1]), batching, 2)
    assert [indices(loader) for loader in loaders] == [[[2]], [[1, 0]]]
    assert next(iter(loaders[1]))["other"].shape == (2, 9)
    with pytest.raises(ValueError, match="too few examples"):
        on_ranks(corpus_of([1, 2, 3], other=[9, 5, 1]), batching, 2)


LAUNCHES = [
    {"RANK": "1", "WORLD_SIZE": "2"},
    {"RANK": "0", "WORLD_SIZE": "2"},
    {"SLURM_STEP_NUM_TASKS": "2"},
    {"OMPI_COMM_WORLD_SIZE": "2"},
    {"TF_CONFIG": json.dumps({"cluster": {"chief": ["127.0.0.1:1"], "worker": ["127.0.0.1:2"]}})},
]


@pytest.mark.parametrize("launch", LAUNCHES, ids=lambda launch: str(next(iter(launch))))
def test_one_of_several_processes_must_say_its_rank(monkeypatch, launch):
    for name, value in launch.items():
        monkeypatch.setenv(name, value)
    corpus, batching = corpus_of([1] * 6), Batching(batch_size=2)
    unranked = Loader(corpus, batching)
    halves = [Loader(corpus, batching, world_size=2), Loader(corpus, batching, rank=0)]
    for batches in (unranked, unranked.batch_sampler(), classic.lm("demo:lm"), *halves):
        with pytest.raises(ValueError, match=r"has 2 processes.* Pass this process's rank and world_size"):
            next(iter(batches))
    assert seen(Loader(corpus, batching, rank=0, world_size=1)) == list(range(6))


def test_a_job_of_one_process_needs_no_rank(monkeypatch):
    for name, value in {"RANK": "0", "WORLD_SIZE": "1", "SLURM_NTASKS": "8"}.items():
        monkeypatch.setenv(name, value)
    assert seen(Loader(corpus_of([1] * 6), Batching(batch_size=2))) == list(range(6))
