import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders import Batching, Corpus, Field, Ledger, Loader, Vocab, load, plan
from loaders.batching import collate
from loaders.demo import DEMOS
from tests.training.helpers import assert_same, corpus_of, indices, mixed_corpus, seen


def first(corpus, batching, **options):
    return {key: values.tolist() for key, values in next(iter(Loader(corpus, batching, **options))).items()}


def test_a_batch_has_values_lengths_and_indices():
    corpus = Corpus.from_sequences(tokens=[[5, 3], [7]])
    assert first(corpus, Batching(batch_size=2, shuffle=False)) == {
        "tokens": [[5, 3], [7, 0]],
        "tokens_length": [2, 1],
        "index": [0, 1],
    }


def test_masks_come_from_lengths_and_not_from_zeros():
    corpus = Corpus.from_sequences(labels=[[1, 0], [1]])
    batch = first(corpus, Batching(batch_size=2, shuffle=False), masks=True)
    assert batch["labels"] == [[1, 0], [1, 0]]
    assert batch["labels_length"] == [2, 1]
    assert batch["labels_mask"] == [[True, True], [True, False]]


def test_text_gets_the_models_ids_and_its_padding_id():
    seen_tokens = Vocab.from_tokens(["b", "zzz", "a"])
    vocab = Vocab.from_tokens(["a", "b", "<unk>", "<pad>"], pad="<pad>", unk="<unk>")
    field = Field.from_lengths(np.array([2, 1, 0, 2], np.uint16), [3, 1], vocab=seen_tokens).with_vocab(vocab)
    corpus = Corpus.from_fields({"text": field})
    assert first(corpus, Batching(batch_size=2, shuffle=False))["text"] == [[0, 2, 1], [0, 3, 3]]
    assert first(corpus, Batching(batch_size=1, pack=6))["text"][0][4:] == [3, 3]


def test_time_major_swaps_rows_and_time():
    corpus = Corpus.from_sequences(feats=[np.ones((3, 2)), np.ones((1, 2))])
    batch = first(corpus, Batching(batch_size=2, shuffle=False), time_major=True, masks=True)
    assert batch["feats"] == [[[1, 1], [1, 1]], [[1, 1], [0, 0]], [[1, 1], [0, 0]]]
    assert batch["feats_mask"] == [[True, True], [True, False], [True, False]]
    assert batch["feats_length"] == [3, 1]


def test_fixed_shapes_fill_up_with_empty_rows():
    corpus = Corpus.from_sequences(tokens=[[5, 3], [7], [9]])
    last = list(Loader(corpus, Batching(batch_size=2, shuffle=False, fixed_shapes=True, pad_to_multiple=4)))[
        -1
    ]
    assert last["tokens"].tolist() == [[9, 0, 0, 0], [0, 0, 0, 0]]
    assert (last["tokens_length"].tolist(), last["index"].tolist()) == ([1, 0], [2, -1])


@pytest.mark.parametrize("size", [{"batch_size": 7, "buckets": [10, 20]}, {"max_tokens": 99, "buckets": 3}])
def test_fixed_shapes_are_one_a_bucket_on_every_rank_and_in_every_epoch(size):
    shapes = set()
    for rank in range(4):
        loader = Loader(mixed_corpus(), Batching(fixed_shapes=True, **size), rank=rank, world_size=4)
        for epoch in range(3):
            loader.set_epoch(epoch)
            shapes |= {tuple(values.shape for values in batch.values()) for batch in loader}
    assert len(shapes) == 3


def test_a_manifest_gives_lengths_and_indices_only():
    corpus = Corpus.from_fields({"feats": Field.from_lengths(None, [400, 90])})
    batch = first(corpus, Batching(batch_size=2, shuffle=False), masks=True)
    assert batch == {"feats_length": [400, 90], "index": [0, 1]}


@given(
    lengths=st.lists(st.tuples(st.integers(0, 12), st.sampled_from([0, 1, 5, 1100])), max_size=40),
    dtype=st.sampled_from([np.uint8, np.int16, np.int32, np.int64, np.float32]),
    size=st.sampled_from([{"batch_size": 1}, {"batch_size": 5}, {"max_tokens": 2300}]),
    buckets=st.sampled_from([None, 3, [4, 9]]),
    multiple=st.sampled_from([1, 8]),
    fixed=st.booleans(),
    window=st.sampled_from([1, 300, 1 << 22]),
)
def test_batches_equal_rows_padded_one_by_one(lengths, dtype, size, buckets, multiple, fixed, window):
    random = np.random.default_rng(0)
    columns = np.array(lengths, int).reshape(-1, 2).T
    fields = {
        name: Field.from_lengths(random.integers(0, 99, column.sum()).astype(dtype), column)
        for name, column in zip("ab", columns, strict=True)
    }
    corpus = Corpus.from_fields(fields).take(random.permutation(len(lengths)))
    batching = Batching(**size, buckets=buckets, pad_to_multiple=multiple, fixed_shapes=fixed)
    planned = plan({name: corpus.lengths(name) for name in "ab"}, batching, seed=3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(collate, "_WINDOW_BYTES", window)
        batches = list(Loader(corpus, batching, seed=3, masks=True))

    assert indices(batches) == [examples.tolist() for examples in planned]
    for step, batch in enumerate(batches):
        for name in "ab":
            expected = np.zeros((planned.rows[step], planned.widths[name][step]))
            mask = np.zeros(expected.shape, bool)
            for row, example in enumerate(planned[step]):
                values = corpus[example][name]
                expected[row, : len(values)], mask[row, : len(values)] = values, True
            assert np.array_equal(batch[name], expected)
            assert np.array_equal(batch[f"{name}_mask"], mask)
            assert np.array_equal(batch[f"{name}_length"], mask.sum(axis=1))
            assert batch[name].dtype == (dtype if dtype in (np.int64, np.float32) else np.int32)


def test_packed_rows_have_segment_ids_and_positions():
    corpus = Corpus.from_sequences(tokens=[[5, 0, 6], [7, 8]])
    batch = first(corpus, Batching(batch_size=1, pack=6))
    in_order = batch["index"] == [0, 1]
    assert batch == {
        "tokens": [[5, 0, 6, 7, 8, 0] if in_order else [7, 8, 5, 0, 6, 0]],
        "tokens_segment_ids": [[1, 1, 1, 2, 2, 0] if in_order else [1, 1, 2, 2, 2, 0]],
        "tokens_positions": [[0, 1, 2, 0, 1, 0] if in_order else [0, 1, 0, 1, 2, 0]],
        "tokens_length": [5],
        "index": [0, 1] if in_order else [1, 0],
    }


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize(("rows", "world_size"), [(4, 1), (4, 5), (1, 7)])
def test_packed_rows_unpack_to_every_example_once(rows, world_size, fixed):
    random = np.random.default_rng(1)
    corpus = corpus_of(random.integers(1, 20, 150), other=random.integers(1, 20, 150))
    batching = Batching(batch_size=rows, pack=48, fixed_shapes=fixed)
    batches = [
        b for rank in range(world_size) for b in Loader(corpus, batching, 0, rank, world_size, masks=True)
    ]
    assert seen(batches) == list(range(150))
    if fixed:
        assert len({tuple(values.shape for values in batch.values()) for batch in batches}) == 1
    for batch, examples in zip(batches, indices(batches), strict=True):
        for name in corpus.fields:
            ids = batch[f"{name}_segment_ids"]
            cells = [(row, ids[row] == n) for row in range(len(ids)) for n in range(1, ids[row].max() + 1)]
            for (row, cell), example in zip(cells, examples, strict=True):
                assert batch[name][row, cell].tolist() == corpus[example][name].tolist()
                assert batch[f"{name}_positions"][row, cell].tolist() == list(range(cell.sum()))
            assert np.array_equal(batch[f"{name}_mask"], ids > 0)
            assert np.array_equal(batch[f"{name}_length"], (ids > 0).sum(axis=1))


@pytest.mark.parametrize("settings", [{}, {"pack": 32}])
def test_writing_to_a_batch_changes_no_other_batch_and_no_later_pass(settings):
    loader = Loader(mixed_corpus(), Batching(batch_size=1, shuffle=False, **settings))
    expected = [{key: values.copy() for key, values in batch.items()} for batch in loader]
    for batch, original in zip(loader, expected, strict=True):
        assert_same([batch], [original])
        for values in batch.values():
            values[...] = -7
    assert_same(loader, expected)


def test_drop_last_lists_what_each_bucket_lost():
    corpus, batching = corpus_of([1, 1, 1, 9]), Batching(batch_size=2, buckets=[5], shuffle=False)
    assert seen(Loader(corpus, batching)) == [0, 1, 2, 3]
    loader = Loader(corpus, replace(batching, drop_last=True))
    assert indices(loader) == [[0, 1]]
    assert loader.dropped["drop_last"].tolist() == [2, 3]


def test_the_ledger_runs_from_the_file_to_the_batches():
    corpus = replace(corpus_of([1, 2, 9, 30]), ledger=Ledger(7, 4, {"malformed-row": 2}, excluded=1))
    with pytest.warns(UserWarning, match="1 example does not fit"):
        loader = Loader(corpus, Batching(max_tokens=8, max_length=20))
    assert loader.ledger == Ledger(7, 2, {"malformed-row": 2}, 1, {"max_length": 1, "max_tokens": 1})
    assert seen(loader) == [0, 1]
    assert Loader(corpus.take([0, 3]), Batching(batch_size=1, max_length=5)).ledger.read == 2


def test_batch_order_has_no_saw_tooth():
    loader = Loader(corpus_of(range(1, 401)), Batching(batch_size=2, buckets=50))
    widths = [batch["tokens"].shape[1] for batch in loader]
    assert abs(np.corrcoef(widths[:-1], widths[1:])[0, 1]) < 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": 2, "world_size": 2}, "below world_size=2"),
        ({"world_size": 0}, "world_size must be"),
        ({"seed": -1}, "seed must be"),
        ({"prefetch": -1}, "prefetch must be"),
        ({"masks": True}, "'tokens_mask' themselves"),
    ],
)
def test_bad_settings_are_refused_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        Loader(corpus_of([1, 2], tokens_mask=[1, 2]), Batching(batch_size=1), **options)


def test_a_dataset_in_place_of_a_split_is_explained():
    with pytest.raises(TypeError, match="one split"):
        Loader({"train": corpus_of([1])}, Batching(batch_size=1))


@pytest.mark.parametrize("kind", DEMOS)
def test_every_kinds_batches_hold_its_examples(kind):
    corpus = next(iter(load(f"demo:{kind}", on_error="skip").values()))
    batches = list(Loader(corpus, Batching(batch_size=16, buckets=4)))
    assert seen(batches) == list(range(len(corpus)))
    for batch in batches:
        for row, example in enumerate(batch["index"]):
            for name, values in corpus[example].items():
                assert np.array_equal(batch[name][row, : batch[f"{name}_length"][row]], values)
                is_masked = kind in ("chat", "preference") and name.endswith("labels")
                assert (batch[name][row, len(values) :] == -100 * is_masked).all()


def test_mapped_frames_are_never_all_in_memory(tmp_path):
    frames = np.memmap(tmp_path / "frames", np.float32, "w+", shape=(2_000_000, 13))
    corpus = Corpus.from_fields({"feats": Field.from_lengths(frames, [1000] * 2000)})
    tracemalloc.start()
    try:
        assert (
            sum(batch["feats"].nbytes for batch in Loader(corpus, Batching(batch_size=32))) == frames.nbytes
        )
        assert tracemalloc.get_traced_memory()[1] < frames.nbytes / 4
    finally:
        tracemalloc.stop()
