import gzip
import struct

import numpy as np
import pytest

import loaders
from loaders.formats.protos import RawSequenceExample
from loaders.formats.tfrecord import frame
from tests.corpora.helpers import frames, lines, only, places, skip, utterance, write


@pytest.mark.parametrize("width", [1, 13, 30, 31, 32, 80, 161, 5000])
def test_frames_of_any_width_come_back_exactly(tmp_path, width):
    feats = [frames(count, width) for count in (3, 1, 7)]
    corpus = only(loaders.load(write(tmp_path, {"x.tfrecords": b"".join(utterance(f, "A") for f in feats)})))
    for row, expected in zip(corpus, feats, strict=True):
        np.testing.assert_array_equal(row["feats"], expected)
        assert row["labels"].tolist() == [0]


def test_floats_that_are_not_packed_take_the_general_path(tmp_path):
    record = RawSequenceExample.FromString(utterance(frames(2, 2))[12:-4])
    one = b"\x0a\x0c\x12\x0a" + b"".join(b"\x0d" + struct.pack("<f", value) for value in (1.5, -2))
    record.feature_lists.feature_list[0].value = one * 2
    corpus = only(loaders.load(write(tmp_path, {"x.tfrecord": frame(record.SerializeToString())})))
    assert corpus[0]["feats"].tolist() == [[1.5, -2], [1.5, -2]]


@pytest.mark.parametrize("labels", [[], [0], [127] * 127, [5] * 128, [128], [1, 300, 2], [9] * 20_000])
def test_labels_of_any_size_come_back_exactly(tmp_path, labels):
    write(tmp_path, {"x.tfrecords": utterance(frames(2), labels) + utterance(frames(2), [999]) * 5})
    assert only(loaders.load(tmp_path))[0]["labels"].tolist() == labels


def test_splits_keep_their_folders_names(tmp_path):
    one = utterance(frames(5))
    names = [
        "test-other/test-other",
        "test-clean/test-clean",
        "train-clean-100/train_10",
        "train-clean-100/train_2",
    ]
    write(tmp_path, {f"{name}.tfrecords": one for name in names} | {"valid/a.tfrecord": gzip.compress(one)})
    dataset = loaders.load(tmp_path)
    assert list(dataset) == ["train-clean-100", "dev", "test-clean", "test-other"]
    assert dataset["train-clean-100"].place(0) == ("train-clean-100/train_2.tfrecords", 1)
    assert list(loaders.load(tmp_path / "train-clean-100")) == ["train-clean-100"]


def test_each_bad_record_is_rejected_at_its_number(tmp_path):
    infinite = frames(9)
    infinite[4, 2] = np.inf
    records = [
        utterance(frames(9, width=12)),
        utterance(frames(9)),
        utterance(frames(9), seq_len=8, utterance_id="7-1-0003"),
        utterance(infinite),
        utterance(frames(9), [3, 28]),
        utterance([]),
        frame(b"\xff not a record"),
        utterance([[1.0] * 13, [1.0] * 12]),
        utterance(frames(8)),
    ]
    dataset = skip(write(tmp_path, {"x.tfrecords": b"".join(records)}))
    assert {f.line: f.code for f in dataset.findings} == {
        1: "malformed-row",
        3: "length-mismatch",
        4: "non-finite",
        5: "id-out-of-range",
        6: "empty-example",
        7: "malformed-row",
        8: "malformed-row",
    }
    assert "7-1-0003" in dataset.findings[1].message
    assert only(dataset).origin.lines.tolist() == [2, 9]


def test_ctc_needs_a_blank_between_equal_labels(tmp_path):
    write(tmp_path, {"x.tfrecords": utterance(frames(7), "ALL") + utterance(frames(8), "ALL")})
    assert not lines(loaders.check(loaders.load(tmp_path)).findings, "ctc-infeasible")
    (finding,) = (
        f for f in loaders.check(loaders.load(tmp_path, stride=2)).findings if f.severity == "error"
    )
    assert (finding.code, finding.line) == ("ctc-infeasible", 1)
    assert "needs 4 frames" in finding.message
    assert "only 3" in finding.message


def test_transcripts_that_do_not_fit_their_audio(tmp_path):
    said = [
        (200, "A SHORT SENTENCE IS READ"),
        (900, "NO"),
        (50, "FAR TOO MUCH TO SAY IN THIS TIME"),
        (150, "YES"),
    ]
    records = [
        utterance(frames(count), words) for count, words in [*said, (200, "ANOTHER SENTENCE ENTIRELY")]
    ]
    findings = loaders.check(loaders.load(write(tmp_path, {"x.tfrecords": b"".join(records)}))).findings
    assert (lines(findings, "speech-rate"), lines(findings, "conflicting-labels")) == ([2, 3], [1, 5])


def test_a_file_whose_first_header_is_damaged_is_reported(tmp_path):
    dataset = skip(write(tmp_path, {"x.tfrecords": b"\x01" + utterance(frames(3))[1:]}))
    assert places(dataset.findings) == [("corrupt-record", "x.tfrecords", 1)]
