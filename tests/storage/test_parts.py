"""Shards and TFRecords in a bucket, against the same files on disk."""

import loaders
from loaders.kinds import parts
from tests.corpora.helpers import fingerprints, frames, only, utterance, write


def test_frames_are_read_where_they_lie(s3, tmp_path):
    files = {"train.tfrecords": b"".join(utterance(frames(count)) for count in range(3, 12))}
    address, batching = s3.upload(files), loaders.Batching(batch_size=4)
    local, remote = (
        [batch["feats"].tobytes() for batch in loaders.Loader(only(dataset), batching)]
        for dataset in (loaders.load(write(tmp_path, files)), loaders.load(address, within=address))
    )
    assert remote == local


def test_only_a_new_shard_is_read(s3, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_SMALL_BYTES", 1)
    files = {f"train-{n:05}.txt": f"the cat saw {n} dogs\n" for n in range(4)}
    address, labels = s3.upload(dict(list(files.items())[:3])), set()
    loaders.load(address, "lm")
    s3.put(f"{address}/train-00003.txt", files["train-00003.txt"].encode())
    remote = loaders.load(address, "lm", progress=lambda label, done, total: labels.add(label))
    assert labels == {"Reading train-00003.txt"}
    assert fingerprints(remote) == fingerprints(loaders.load(write(tmp_path, files), "lm"))
