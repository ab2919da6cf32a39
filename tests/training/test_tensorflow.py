from itertools import islice

import numpy as np
import pytest

from loaders import Batching, Corpus, Field, Loader, classic
from loaders.batching import collate
from tests.training.helpers import assert_same, indices, mixed_corpus, stored

tf = pytest.importorskip("tensorflow")

BUDGET = Batching(max_tokens=120, buckets=[10, 20])


def epochs(count, batching=BUDGET):
    loader = Loader(mixed_corpus(), batching)
    return [loader.set_epoch(epoch) or list(loader) for epoch in range(count)]


def speech_like():
    random = np.random.default_rng(0)
    return Corpus.from_sequences(
        feats=[random.normal(size=(n, 3)) for n in random.integers(1, 20, 600)],
        labels=[random.integers(0, 5, n) for n in random.integers(0, 4, 600)],
    )


@pytest.mark.parametrize(
    ("batching", "options", "shape"),
    [
        (Batching(batch_size=2, buckets=3), {}, [None, None, 3]),
        (Batching(batch_size=7, fixed_shapes=True), {"masks": True, "time_major": True}, [None, 7, 3]),
        (Batching(batch_size=4, pack=32), {"rank": 1, "world_size": 3}, [None, 32, 3]),
    ],
)
def test_tensors_equal_the_numpy_batches(batching, options, shape):
    loader = Loader(speech_like(), batching, **options)
    dataset = loader.to_tf()
    assert dataset.element_spec["feats"] == tf.TensorSpec(shape, tf.float32)
    assert dataset.cardinality() == len(loader)
    assert_same(dataset, Loader(speech_like(), batching, **options))


@pytest.mark.parametrize("batching", [BUDGET, Batching(batch_size=2, pack=40)])
def test_each_finished_pass_is_the_next_epoch(batching):
    loader = Loader(mixed_corpus(), batching)
    dataset, expected = loader.to_tf(), epochs(6, batching)
    next(iter(dataset))
    for epoch in expected:
        assert_same(dataset, epoch)
    loader.set_epoch(1)
    assert_same(dataset, expected[1])


def test_a_dataset_that_is_made_anew_for_each_epoch_moves_on_too():
    loader = Loader(mixed_corpus(), BUDGET)
    for epoch, expected in enumerate(epochs(3)):
        assert_same(loader.to_tf(), expected)
        assert loader.epoch == epoch


def test_fit_sees_the_loaders_epochs_one_after_another():
    import keras

    log = []

    class Recorder(keras.Model):
        def train_step(self, batch):
            tf.numpy_function(lambda index: log.append(index.tolist()), [batch["index"]], [])
            return {"loss": 0.0}

    model = Recorder()
    model.compile(jit_compile=False)
    model.fit(Loader(mixed_corpus(), BUDGET).to_tf(), epochs=3, verbose=0, shuffle=False)
    assert log == [batch for epoch in epochs(3) for batch in indices(epoch)]


def test_a_job_resumes_from_its_step_count():
    first, second, third = epochs(3)
    loader, resumed = Loader(mixed_corpus(), BUDGET), Loader(mixed_corpus(), BUDGET)
    steps = len(list(islice(loader.to_tf().repeat(), len(first) + 4)))
    with pytest.raises(ValueError, match=r"state_dict\(steps=n\)"):
        loader.state_dict()
    resumed.load_state_dict(stored(loader.state_dict(steps=steps)))

    assert_same(resumed.to_tf(endless=True).take(len(second) + 1), second[4:] + third[:5])
    rest = resumed.to_tf()
    assert rest.cardinality() == len(second) - 4
    assert_same(rest, second[4:])
    assert len(resumed) == len(second)
    # Keras would cut every later epoch to the length of this one.
    with pytest.raises(tf.errors.InvalidArgumentError, match="to_tf again"):
        list(rest)


@pytest.mark.parametrize("world_size", [1, 2])
def test_a_state_from_the_end_of_an_epoch_goes_on_with_the_next(world_size):
    saver, loader = Loader(mixed_corpus(), BUDGET, world_size=world_size), Loader(mixed_corpus(), BUDGET)
    state, (_, second, third) = saver.state_dict(steps=len(saver)), epochs(3)
    loader.load_state_dict(state)
    dataset = loader.to_tf()
    assert (dataset.cardinality(), loader.epoch) == (len(second), 1)
    assert_same(dataset.repeat(2), second + third)
    loader.load_state_dict(state)
    assert_same(dataset, second)

    # A loop over epochs names the next one itself, and must not get it twice.
    loader.load_state_dict(state)
    loader.set_epoch(0)
    with pytest.warns(UserWarning, match="dataset is empty"):
        assert list(loader.to_tf()) == []


@pytest.mark.parametrize("count", [0, 1, 2])
def test_the_shortest_epochs_work_too(count):
    loader = Loader(mixed_corpus(count), Batching(batch_size=1))
    assert_same(loader.to_tf(), Loader(mixed_corpus(count), Batching(batch_size=1)))


def test_an_error_reaches_the_consumer_after_the_good_windows(monkeypatch):
    pick = Field.pick
    monkeypatch.setattr(collate, "_WINDOW_BYTES", 1)
    monkeypatch.setattr(Field, "pick", lambda field, rows: 1 / 0 if rows.any() else pick(field, rows))
    batches = iter(Loader(mixed_corpus(), Batching(batch_size=1, shuffle=False)).to_tf())
    assert indices([next(batches)]) == [[0]]
    with pytest.raises(tf.errors.OpError, match="ZeroDivisionError"):
        next(batches)


def flat(batch):
    """The arrays of a classic batch, with a sparse value as its three."""
    parts = [(p.indices, p.values, p.dense_shape) if hasattr(p, "dense_shape") else [p] for p in batch]
    return [np.asarray(array).tolist() for part in parts for array in part]


@pytest.mark.parametrize("kind", ["speech", "translation", "pinyin", "lm"])
def test_classic_tensors_equal_their_numpy_batches(kind):
    batches, twin = (getattr(classic, kind)(f"demo:{kind}", on_error="skip") for _ in range(2))
    assert len(batches) > 1
    assert list(map(flat, batches.to_tf())) == list(map(flat, twin))


@pytest.mark.parametrize(("split", "count"), [("dev-clean", 5), ("test-clean", 6)])
def test_speech_batches_hold_what_tensorflows_parser_reads(real_data, split, count):
    folder, expected = real_data / "speech/processed", []
    for record in tf.data.TFRecordDataset([str(file) for file in sorted((folder / split).iterdir())]):
        context, lists = tf.io.parse_single_sequence_example(
            record,
            {"seq_len": tf.io.FixedLenFeature([], tf.int64), "labels": tf.io.VarLenFeature(tf.int64)},
            {"feats": tf.io.FixedLenSequenceFeature([13], tf.float32)},
        )
        labels = context["labels"].values.numpy().tolist()
        expected.append((int(context["seq_len"]), labels, lists["feats"].numpy().tolist()))
    found = []
    for feats, labels, seq_len in classic.speech(folder, split).to_tf():
        rows = tf.RaggedTensor.from_sparse(labels).to_list()
        for frames, row, length in zip(feats.numpy(), rows, seq_len.numpy(), strict=True):
            assert not frames[length:].any()
            found.append((length, row, frames[:length].tolist()))
    assert len(found) == count
    assert sorted(found) == sorted(expected)
