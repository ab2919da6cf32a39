"""What is read over arrays of records is what protobuf reads, however the bytes are damaged."""

import numpy as np

from loaders.core.arrays import offsets_of
from loaders.formats.protos import Example
from loaders.formats.tfrecord import frame
from loaders.formats.wire import Features
from tests.corpora.helpers import id_pair, only, skip, write

KEYS = ("a", "ab", "labels", "", "é", "k" * 40)


def example(rng):
    record = Example()
    for key in rng.choice(KEYS, rng.integers(0, 4), p=[0.3, 0.3, 0.3, 0.04, 0.03, 0.03]):
        feature, count = record.features.feature[key], rng.choice([0, 1, 1, 1, 2, 200])
        if (kind := rng.integers(4)) == 0:
            feature.bytes_list.SetInParent()
            feature.bytes_list.value.extend(rng.bytes(rng.integers(0, 200)) for _ in range(min(count, 2)))
        elif kind == 1:
            feature.float_list.value.extend(rng.random(count))
        else:
            feature.int64_list.SetInParent()
            numbers = rng.integers(0, 2**63, count) >> rng.integers(0, 63, count)
            feature.int64_list.value.extend((numbers - (rng.random() < 0.05) * 2**62).tolist())
    return record.SerializeToString()


def damaged(data, rng):
    data = bytearray(data)
    if data:
        for at in rng.integers(0, min(len(data), 30), 2):
            data[at] = rng.choice([0, 10, 18, 26, 128, 255, data[at] ^ 1, data[at]])
    return bytes(data[: len(data) - rng.integers(0, 2)])


def test_plain_records_are_read_as_protobuf_reads_them():
    rng = np.random.default_rng(0)
    records = [example(rng) for _ in range(1000)]
    records += [damaged(record, rng) for record in records * 6]
    bounds = offsets_of(np.array(list(map(len, records))))
    found = Features(np.frombuffer(b"".join(records), np.uint8), bounds[:-1], bounds[1:])
    assert found.plain[:1000].mean() > 0.5
    assert 0.01 < found.plain[1000:].mean() < 0.5
    for key in KEYS[:4]:
        (ids, counts, are_ints), texts, has = found.ints(key), found.texts(key), found.has(key)
        lists = np.split(ids, counts.cumsum())
        for row in np.flatnonzero(found.plain):
            features = Example.FromString(records[row][: found.ends[row] - bounds[row]]).features.feature
            assert has[row] == (key in features)
            own = features[key]
            assert (are_ints[row], lists[row].tolist()) == (own.HasField("int64_list"), own.int64_list.value)
            assert [texts[row]] == (
                [each.decode(errors="replace") for each in own.bytes_list.value] or [None]
            )


def test_records_that_are_not_plain_keep_their_places(tmp_path):
    # Protobuf joins two messages that follow one another.
    halves = frame(
        id_pair([7, 8], [])[12:-4]
        + Example(features={"feature": {"targets": {"int64_list": {"value": [9]}}}}).SerializeToString()
    )
    records = [halves, id_pair([2, 300], [3]), halves, halves, frame(b"\xff"), id_pair([4], [5, 6])]
    dataset = skip(write(tmp_path, {"train.tfrecords": b"".join(records)}))
    rows = [(row["source"].tolist(), row["target"].tolist()) for row in only(dataset)]
    assert rows == [([7, 8], [9]), ([2, 300], [3]), ([7, 8], [9]), ([7, 8], [9]), ([4], [5, 6])]
    assert [(finding.code, finding.line) for finding in dataset.findings] == [("malformed-row", 5)]
