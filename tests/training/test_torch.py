from itertools import islice

import pytest

from loaders import Batching, Loader, plan
from loaders.frameworks import callers
from tests.training.helpers import assert_same, indices, mixed_corpus, stored

torch = pytest.importorskip("torch")
DataLoader = torch.utils.data.DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:.*(pin_memory|worker processes).*")

BUDGET = Batching(max_tokens=120, buckets=[10, 20])


def fresh(epoch=0, **options):
    loader = Loader(mixed_corpus(), BUDGET, rank=1, world_size=2, **options)
    loader.set_epoch(epoch)
    return loader


def test_tensors_equal_the_numpy_batches():
    loader = fresh(masks=True, time_major=True)
    assert all(torch.is_tensor(values) for batch in loader.to_torch() for values in batch.values())
    assert_same(loader.to_torch(), fresh(1, masks=True, time_major=True))


def test_without_workers_the_loader_counts_for_itself():
    loader, resumed = fresh(), fresh()
    list(islice(DataLoader(loader.to_torch(), batch_size=None), 3))
    resumed.load_state_dict(loader.state_dict())
    assert_same(resumed.to_torch(), list(fresh())[3:])


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_persistent_workers_keep_the_order_and_follow_epochs_and_states(start):
    loader = fresh()
    batches = DataLoader(
        loader.to_torch(),
        batch_size=None,
        num_workers=2,
        pin_memory=True,
        persistent_workers=True,
        multiprocessing_context=start,
    )
    for epoch in range(2):
        loader.set_epoch(epoch)
        assert len(batches) == len(fresh(epoch))
        assert_same(batches, fresh(epoch))

    with pytest.raises(ValueError, match=r"state_dict\(steps=n\)"):
        loader.state_dict()
    loader.load_state_dict(stored(loader.state_dict(steps=3)))
    loader.set_epoch(1)
    assert_same(batches, list(fresh(1))[3:])
    assert len(batches) == len(fresh(2))
    for epoch in (2, 3):
        assert_same(batches, fresh(epoch))
        assert loader.epoch == epoch


@pytest.mark.parametrize("workers", [0, 3])
@pytest.mark.parametrize("count", [4, 200])
def test_each_pass_of_a_dataloader_is_the_next_epoch(workers, count):
    loader, plain = (Loader(mixed_corpus(count), BUDGET) for _ in range(2))
    batches = DataLoader(loader.to_torch(), batch_size=None, num_workers=workers)
    for epoch in range(3):
        torch.manual_seed(0)  # Every pass's workers then get the same seeds.
        plain.set_epoch(epoch)
        assert_same(batches, plain)
        assert loader.epoch == epoch


def test_under_torchrun_only_to_dataloader_takes_the_rank(monkeypatch):
    monkeypatch.setattr(
        callers, "accelerate_processes", lambda: 0
    )  # Another test may have made an Accelerator.
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ValueError, match="was given no rank"):
        list(Loader(mixed_corpus(), BUDGET).to_torch())
    for given in ({}, {"rank": 0, "world_size": 1}):
        assert_same(Loader(mixed_corpus(), BUDGET, **given).to_dataloader(), fresh())


@pytest.mark.parametrize("left", [9, 1, 0])
def test_workers_spend_a_resume_point_as_a_plain_pass_does(left):
    loader, whole = fresh(), list(fresh())
    loader.load_state_dict(loader.state_dict(steps=len(whole) - left))
    batches = DataLoader(loader.to_torch(), batch_size=None, num_workers=2)
    assert_same(batches, whole[len(whole) - left :])
    assert loader.state_dict(steps=left) == fresh().state_dict(steps=len(whole))
    loader.set_epoch(0)
    assert len(batches) == len(whole)
    assert_same(batches, whole)


def test_a_plan_is_a_batch_sampler():
    planned = plan(mixed_corpus().lengths(), BUDGET)
    batches = DataLoader(list(range(200)), batch_sampler=planned)
    assert len(batches) == len(planned)
    assert [batch.tolist() for batch in batches] == [examples.tolist() for examples in planned]


def test_the_loaders_batch_sampler_follows_its_rank_epoch_and_state():
    loader = fresh()
    batches = DataLoader(list(range(200)), batch_sampler=loader.batch_sampler())
    assert [batch.tolist() for batch in batches] == indices(fresh())
    loader.load_state_dict(fresh(2).state_dict(steps=3))
    assert len(batches) == len(fresh(2)) - 3
    assert [batch.tolist() for batch in batches] == indices(fresh(2))[3:]
    assert [batch.tolist() for batch in batches] == indices(fresh(3))
