"""Frames are read where they lie in their records."""

import gzip
import os
import resource

import numpy as np
import pytest

import loaders
from loaders import Batching, DataError, Loader, classic
from loaders.formats.protos import FeatureList, RawSequenceExample
from loaders.formats.tfrecord import frame
from loaders.io.cache import entries
from loaders.kinds.speech.frames import pack
from tests.corpora.helpers import frames, only, skip, utterance, write
from tests.training.helpers import assert_same

FEATS = [frames(count) for count in (400, 90, 700, 250, 30, 510)]


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("BATCHLENS_CACHE", str(tmp_path_factory.mktemp("cache")))


def cache_size():
    return sum(entry.size for entry in entries())


def records(feats):
    return b"".join(map(utterance, feats))


def in_memory(feats):
    return loaders.Corpus.from_sequences(feats=feats, labels=[[7, 8]] * len(feats))


@pytest.fixture
def mixed(tmp_path):
    """A plain file, a compressed one, and a record whose frames are not its last bytes."""
    last = RawSequenceExample.FromString(utterance(FEATS[5])[12:-4])
    last.feature_lists.feature_list.add(key="pitch", value=pack(frames(3, 1)))
    files = [records(FEATS[:2]), gzip.compress(records(FEATS[2:4])), records(FEATS[4:5])]
    files[2] += frame(last.SerializeToString())
    return write(tmp_path, {f"train/train_{at}.tfrecords": data for at, data in enumerate(files)})


@pytest.mark.parametrize("width", [1, 13, 30, 31, 32, 80, 4094, 4095, 4096])
def test_frames_are_packed_as_protobuf_packs_them(width):
    expected = FeatureList()
    for row in frames(2, width):
        expected.feature.add().float_list.value.extend(row)
    assert pack(frames(2, width)) == expected.SerializeToString()


@pytest.mark.parametrize(
    "batching",
    [Batching(batch_size=4), Batching(batch_size=4, fixed_shapes=True), Batching(batch_size=2, pack=800)],
)
def test_only_compressed_frames_are_cached_and_all_give_the_batches_of_arrays(mixed, batching):
    for _ in ("first open", "from the cache"):
        corpus = only(loaders.load(mixed))
        assert_same(Loader(corpus, batching, masks=True), Loader(in_memory(FEATS), batching, masks=True))
    assert corpus.fields["feats"].hashes.tolist() == in_memory(FEATS).fields["feats"].hashes.tolist()
    assert 0 < cache_size() - FEATS[2].nbytes - FEATS[3].nbytes < 11_000
    assert not corpus.meta


def test_a_correction_copies_only_its_own_record(tmp_path):
    write(tmp_path, {"train.tfrecords": records(FEATS)})
    loaders.decide(skip(tmp_path), "correct", [("train.tfrecords", 2)], text={"labels": "A LONGER TEXT"})
    loaders.decide(skip(tmp_path), "exclude", [("train.tfrecords", 1)])
    corpus = only(loaders.load(tmp_path))
    assert [corpus.text(row, "labels") for row in range(2)] == ["A LONGER TEXT", "HI"]
    assert [row["feats"].tolist() for row in corpus] == [each.tolist() for each in FEATS[1:]]
    assert cache_size() - FEATS[1].nbytes < 20_000


def test_more_files_than_descriptors_fill_one_batch(tmp_path):
    feats = [frames(2, seed=at) for at in range(400)]
    write(tmp_path, {f"train/train_{at}.tfrecords": utterance(each) for at, each in enumerate(feats)})
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 50, limits[1]))  # noqa: PTH208
    try:
        (batch,) = Loader(only(loaders.load(tmp_path)), Batching(batch_size=400, shuffle=False))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    np.testing.assert_array_equal(batch["feats"], feats)


def test_the_classic_loader_joins_splits_that_lie_in_place(tmp_path):
    write(tmp_path, {"train-a/x.tfrecords": records(FEATS[:1]), "train-b/x.tfrecords": records(FEATS[1:2])})
    found = {int(length[0]): feats[0] for feats, _, length in classic.speech(tmp_path)}
    assert {n: each.tolist() for n, each in found.items()} == {len(f): f.tolist() for f in FEATS[:2]}


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_read_the_files_for_themselves(mixed, start):
    pytest.importorskip("torch")
    loader = Loader(only(loaders.load(mixed)), Batching(batch_size=2))
    batches = loader.to_dataloader(num_workers=1, multiprocessing_context=start)
    assert_same(batches, Loader(in_memory(FEATS), Batching(batch_size=2)))


def overwrite(path):
    """The same size, inode and time of change."""
    status = path.stat()
    with path.open("r+b") as file:
        file.seek(status.st_size - 5)
        file.write(b"\x01")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (overwrite, 2),
        (lambda path: os.truncate(path, path.stat().st_size - 5), 2),
        (lambda path: path.write_bytes(records([FEATS[0] + 1, FEATS[1]])), 1),
        (lambda path: path.unlink(), None),
        (lambda path: path.unlink() or os.mkfifo(path), None),
    ],
)
def test_a_file_that_changes_after_opening_is_named(mixed, change, line):
    loader = Loader(only(loaders.load(mixed)), Batching(batch_size=6, shuffle=False))
    change(mixed / "train/train_0.tfrecords")
    with pytest.raises(DataError, match=r"train_0\.tfrecords") as raised:
        list(loader)
    assert (raised.value.code, raised.value.line) == ("changed-files", line)


def test_a_file_that_is_written_again_alike_goes_on_working(mixed):
    corpus = only(loaders.load(mixed))
    (mixed / "new").write_bytes(records(FEATS[:2]))
    (mixed / "new").replace(mixed / "train/train_0.tfrecords")
    np.testing.assert_array_equal(corpus[1]["feats"], FEATS[1])
