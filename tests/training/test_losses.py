"""A loader leaves out no example, and puts no loss on padding, unless it is told to."""

import json
from dataclasses import replace

import pytest

import loaders
from loaders import Batching, Corpus, Loader
from tests.training.helpers import corpus_of, seen


@pytest.mark.parametrize(
    ("batching", "setting", "needed"),
    [
        (Batching(batch_size=2, pack=8), "pack=8", 20),
        (Batching(max_tokens=8), "max_tokens=8", 20),
        (Batching(max_tokens=15, pad_to_multiple=8), "max_tokens=15", 24),
    ],
)
def test_examples_that_fit_no_row_stop_the_loader_until_it_has_a_cap(batching, setting, needed):
    corpus = corpus_of([3, 20, 8, 9])
    stake = rf"{setting} is too small for 2 of 4 examples, with 29 of 40 tokens \(72.5%\)"
    with pytest.raises(ValueError, match=rf"{stake}.*<memory>:2.* to {needed} .* max_length=8 "):
        Loader(corpus, batching)
    loader = Loader(corpus, replace(batching, max_length=8))
    assert (seen(loader), loader.ledger.dropped) == ([0, 2], {"max_length": 2})
    assert seen(Loader(corpus, replace(batching, **{setting.split("=")[0]: needed}))) == [0, 1, 2, 3]


def test_a_field_that_is_not_batched_by_must_fit_too():
    corpus, batching = corpus_of([3, 3], other=[3, 9]), Batching(max_tokens=8, by="tokens")
    with pytest.raises(ValueError, match="too small for 1 of 2 examples"):
        Loader(corpus, batching)
    with pytest.warns(UserWarning, match="1 example does not fit"):
        assert Loader(corpus, replace(batching, max_length=8)).ledger.dropped == {"max_tokens": 1}


def test_rows_that_are_cut_fit(tmp_path):
    (tmp_path / "train.txt").write_text("a b c d e f\na\n")
    loader = Loader(loaders.load(tmp_path, "lm", truncate=4)["train"], Batching(batch_size=1, pack=4))
    assert seen(loader) == [0, 1]


@pytest.mark.parametrize("labels", [[[5, 6, 7], [8]], [[-100, 6, 7], [8]]])
@pytest.mark.parametrize("pack", [None, 3])
@pytest.mark.parametrize("route", ["memory", "file"])
def test_labels_beside_input_ids_are_padded_with_minus_100(tmp_path, route, pack, labels):
    columns = {"input_ids": [[5, 6, 7], [8]], "labels": labels}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    (tmp_path / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    corpus = Corpus.from_sequences(**columns) if route == "memory" else loaders.load(tmp_path)["train"]
    (batch,) = Loader(corpus, Batching(batch_size=2, pack=pack, shuffle=False))
    assert sorted(batch["labels"].tolist()) == [labels[0], [8, -100, -100]]
    assert sorted(batch["input_ids"].tolist()) == [[5, 6, 7], [8, 0, 0]]


def test_any_ids_that_hold_minus_100_are_padded_with_it_and_other_labels_are_not():
    corpus = Corpus.from_sequences(tags=[[-100, 1], [2]], labels=[[1, 2], [3]])
    (batch,) = Loader(corpus, Batching(batch_size=2, shuffle=False))
    assert (batch["tags"].tolist(), batch["labels"].tolist()) == ([[-100, 1], [2, -100]], [[1, 2], [3, 0]])


def test_a_cap_is_not_advised_where_it_would_leave_nothing():
    with pytest.raises(ValueError, match="Raise pack to 9 to keep them, or cut text"):
        Loader(corpus_of([5, 9]), Batching(batch_size=1, pack=4))


def test_a_world_size_without_a_rank_gives_a_length_but_no_batches():
    loader = Loader(corpus_of([1] * 8), Batching(batch_size=2), world_size=2)
    assert len(loader) == 2
    with pytest.raises(ValueError, match="given world_size=2 but no rank"):
        list(loader)
