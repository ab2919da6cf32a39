"""`to_dataloader()` in a plain loop. `test_trainers.py` has it under the frameworks."""

import pickle
from itertools import islice

import pytest

from loaders import Batching, Loader
from tests.training.helpers import assert_same, mixed_corpus, stored

torch = pytest.importorskip("torch")

BUDGET = Batching(max_tokens=120, buckets=[10, 20])


def fresh(epoch=0, batching=BUDGET):
    loader = Loader(mixed_corpus(), batching, rank=1, world_size=2, masks=True)
    loader.set_epoch(epoch)
    return loader


@pytest.mark.parametrize("batching", [BUDGET, Batching(batch_size=3, pack=40, fixed_shapes=True)], ids=repr)
@pytest.mark.parametrize("options", [{}, {"num_workers": 2, "persistent_workers": True}], ids=str)
def test_each_pass_is_the_next_epoch_and_a_state_counts_what_the_loop_received(batching, options):
    loader = fresh(0, batching)
    batches = loader.to_dataloader(**options)
    for epoch in range(2):
        assert len(batches) == len(fresh(epoch, batching))
        assert_same(batches, fresh(epoch, batching))
    assert_same(islice(batches, 5), list(fresh(2, batching))[:5])
    assert batches.state_dict() == loader.state_dict() == fresh(2, batching).state_dict(steps=5)

    batches.load_state_dict(stored(fresh(7, batching).state_dict(steps=3)))
    assert len(batches) == len(fresh(7, batching))
    assert_same(batches, list(fresh(7, batching))[3:])
    assert_same(batches, fresh(8, batching))


def test_a_look_at_one_batch_is_no_epoch_but_a_short_pass_is():
    batches = fresh().to_dataloader()
    next(iter(batches))
    assert_same(islice(batches, 2), islice(fresh(0), 2))
    assert_same(batches, fresh(1))


def test_set_epoch_chooses_the_epoch_wherever_it_is_called():
    loader = fresh()
    batches = loader.to_dataloader()
    for epoch, owner in ((4, loader), (4, batches), (2, batches.sampler)):
        owner.set_epoch(epoch)
        assert_same(batches, fresh(epoch))


@pytest.mark.parametrize("through", ["loader", "dataloader"])
@pytest.mark.parametrize("done", [0, 4, len(fresh())])
def test_a_loop_from_the_loaders_epoch_gives_the_rest_of_the_run(through, done):
    loader, rest = fresh(), []
    batches = loader.to_dataloader()
    (loader if through == "loader" else batches).load_state_dict(fresh(1).state_dict(steps=done))
    for epoch in range(loader.epoch, 3):
        loader.set_epoch(epoch)
        rest += batches
    assert_same(rest, [*fresh(1), *fresh(2)][done:])


def test_a_state_from_the_end_of_an_epoch_goes_on_with_the_next():
    loader = fresh()
    loader.load_state_dict(fresh(1).state_dict(steps=len(loader)))
    assert_same(loader.to_dataloader(), fresh(2))


def test_it_survives_pickling_as_a_spawned_rank_gets_it():
    loader = fresh()
    loader.load_state_dict(fresh(1).state_dict(steps=3))
    assert_same(pickle.loads(pickle.dumps(loader.to_dataloader())), list(fresh(1))[3:])


def test_a_pass_draws_nothing_from_the_global_generator():
    before = torch.get_rng_state()
    list(fresh().to_dataloader())
    assert torch.equal(torch.get_rng_state(), before)


def test_a_collate_fn_is_given_each_batch_as_tensors():
    batches = fresh().to_dataloader(collate_fn=lambda batch: batch["tokens"].long().sum(), batch_size=None)
    assert [int(total) for total in batches] == [batch["tokens"].sum() for batch in fresh()]


@pytest.mark.parametrize(
    "option",
    [{"batch_size": 1}, {"shuffle": True}, {"sampler": [0]}, {"drop_last": True}, {"in_order": False}],
)
def test_arguments_that_would_change_the_batches_are_refused(option):
    with pytest.raises(ValueError, match=f"cannot take {next(iter(option))}="):
        fresh().to_dataloader(**option)
