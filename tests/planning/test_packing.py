import numpy as np
import pytest

import loaders
from loaders import Batching, plan
from tests.planning.helpers import lists, recurrence, shaped


def fill(batches, lengths):
    return lengths[batches.indices].sum() / (batches.rows.sum() * batches.batching.pack)


def test_whole_examples_fill_rows():
    lengths = np.array([5, 4, 3, 2, 2])
    rows = plan(lengths, Batching(batch_size=1, pack=8))
    assert sorted(sorted(lengths[row]) for row in rows) == [[2, 2, 4], [3, 5]]


def test_an_example_longer_than_a_row_is_reported_not_cut():
    with pytest.warns(UserWarning, match="not fit in pack=8"):
        batches = plan({"source": [3, 3], "target": [2, 9]}, Batching(batch_size=2, pack=8))
    assert (lists(batches), batches.dropped["pack"].tolist()) == ([[0]], [1])


@pytest.mark.parametrize("count", [3000, 200_000])
@pytest.mark.parametrize(("shape", "width"), [("long-tailed", 2048), ("few-lengths", 64)])
def test_rows_are_full_and_none_overflows(shape, width, count):
    lengths = shaped(shape, count)
    rows = plan(lengths, Batching(batch_size=1, pack=width))
    assert np.array_equal(np.sort(rows.indices), np.arange(count))
    assert np.add.reduceat(lengths[rows.indices], rows.offsets[:-1]).max() <= width
    assert fill(rows, lengths) > 0.99


@pytest.mark.parametrize("shape", ["long-tailed", "few-lengths"])
def test_each_epoch_has_new_rows_in_as_many_steps(shape):
    epochs = [
        plan(shaped(shape), Batching(batch_size=1, pack=2048 if shape == "long-tailed" else 64), 0, e)
        for e in range(6)
    ]
    assert len({len(rows) for rows in epochs}) == 1
    assert max(map(recurrence, epochs, epochs[1:])) < 0.05


def test_without_shuffle_the_rows_never_change():
    batching = Batching(max_tokens=128, pack=64, shuffle=False)
    assert lists(plan(shaped("few-lengths"), batching, 1, 2)) == lists(plan(shaped("few-lengths"), batching))


@pytest.mark.parametrize("split", ["dev", "test"])
def test_wikitext_fills_rows_of_512(real_data, split):
    lengths = loaders.load(real_data / "lm" / "wikitext-2")[split].lengths()
    for epoch in range(5):
        batches = plan(lengths, Batching(batch_size=8, pack=512), epoch=epoch)
        assert not batches.dropped
        assert fill(batches, lengths) >= 0.995
