"""`transform` changes a batch in the same way, however the job gets to it."""

import numpy as np
import pytest

from loaders import Batching, Corpus, Loader
from tests.training.helpers import assert_same

CORPUS = Corpus.from_sequences(feats=[np.ones((1 + n % 7, 3)) for n in range(24)])


def noisy(batch, rng):
    batch["feats"] += rng.random(batch["feats"].shape, np.float32)
    return {**batch, "feats": batch["feats"][:, ::-1, :2], "gain": rng.random()}


def make(seed=0, transform=noisy, **options):
    return Loader(CORPUS, Batching(batch_size=3, shuffle=False), seed, transform=transform, **options)


def gains(*loaders):
    return {tuple(batch["index"].tolist()): float(batch["gain"]) for loader in loaders for batch in loader}


def test_the_rng_differs_by_seed_epoch_and_batch_but_not_by_rank():
    later = make()
    later.set_epoch(1)
    assert len({gain for loader in (make(), make(1), later) for gain in gains(loader).values()}) == 3 * 8
    assert gains(*(make(rank=rank, world_size=2) for rank in (0, 1))) == gains(make(prefetch=0))
    assert CORPUS[0]["feats"].tolist() == [[1, 1, 1]]


def test_a_resume_repeats_it_exactly_on_other_ranks_too():
    first, whole = make(), list(make())
    batches = iter(first)
    for _ in range(2):
        next(batches)
    for rank in (0, 1):
        resumed = make(rank=rank, world_size=2)
        resumed.load_state_dict(first.state_dict())
        assert_same(resumed, whole[2 + rank :: 2])


def test_tensorflow_gets_the_new_keys_and_shapes():
    pytest.importorskip("tensorflow")
    dataset = make().to_tf()
    assert [list(dataset.element_spec[key].shape) for key in ("feats", "gain")] == [[None, None, 2], []]
    assert_same(dataset.as_numpy_iterator(), make())


@pytest.mark.parametrize("workers", [0, 2])
def test_pytorch_gets_the_same(workers):
    torch = pytest.importorskip("torch")
    released = torch.utils.data.DataLoader(make().to_torch(), batch_size=None, num_workers=workers)
    for batches in (released, make().to_dataloader(num_workers=workers)):
        assert_same(({key: values.numpy() for key, values in batch.items()} for batch in batches), make())


def test_a_function_that_returns_nothing_is_told_so_after_the_batches_before():
    seen = []
    with pytest.raises(TypeError, match="must return the batch"):
        seen.extend(make(transform=lambda batch, rng: batch if batch["index"][0] < 6 else None))
    assert len(seen) == 2
