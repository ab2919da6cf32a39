import math

import numpy as np
import pytest

from loaders.kinds.subsampling import subsampled
from tests.checks.helpers import ENGLISH, SENTENCES, as_json, found, summary
from tests.corpora.helpers import frames, lines, utterance

CONFORMER = "((T - 1) // 2 - 1) // 2"
ABSENT = ("missing-audio", None, None)


def manifest(said):
    return {
        "train.jsonl": as_json({"id": f"u{n}", "duration": s, "text": t} for n, (s, t) in enumerate(said))
    }


def test_transcripts_that_do_not_fit_a_manifests_durations(tmp_path):
    said = [*((3.5, text) for text in ENGLISH[:5]), (2.5, " ".join(ENGLISH[5:9])), (15, "No."), (1.5, "Yes.")]
    assert lines(found(tmp_path, manifest(said)), "speech-rate") == [6, 7]


def test_slow_chinese_is_no_fault(tmp_path):
    assert summary(found(tmp_path, manifest((len(row[2]) / 2, row[2]) for row in SENTENCES[:9]))) == [ABSENT]


def test_durations_in_another_unit_are_one_finding(tmp_path):
    findings = found(tmp_path, manifest((3500, text) for text in ENGLISH[:30]))
    assert summary(findings) == [ABSENT, ("speech-rate", "train.jsonl", None)]


def test_a_front_end_can_leave_fewer_frames_than_its_stride(tmp_path):
    files = {"x.tfrecords": utterance(frames(12), "CAT") + utterance(frames(15), "CAT")}
    assert not found(tmp_path, files, stride=4)
    (finding,) = found(tmp_path, files, subsampling=CONFORMER)
    assert (finding.code, finding.line) == ("ctc-infeasible", 1)
    assert (
        f"needs 3 frames to emit these labels, but only 2 are available after {CONFORMER}" in finding.message
    )


def test_a_manifest_is_checked_for_ctc_once_it_has_a_rule(tmp_path):
    files = manifest([(0.15, "cat"), (0.15, "all"), (0.12, "cat")])
    assert summary(found(tmp_path, files)) == [ABSENT]
    assert lines(found(tmp_path, files, subsampling=CONFORMER), "ctc-infeasible") == [2, 3]


@pytest.mark.parametrize(
    ("rule", "plain"),
    [
        (CONFORMER, lambda t: ((t - 1) // 2 - 1) // 2),
        ("ceil(T / 4)", lambda t: math.ceil(t / 4)),
        (" -(-T // 3) ", lambda t: math.ceil(t / 3)),
        ("min(T * 2 / 3 + 1, 20)", lambda t: min(t * 2 // 3 + 1, 20)),
        ("100 // T", lambda t: 100 // t if t else 0),
    ],
)
def test_a_rule_is_ordinary_arithmetic(rule, plain):
    assert subsampled(np.arange(60)[::-1], rule).tolist() == [max(0, plain(t)) for t in range(60)[::-1]]


@pytest.mark.parametrize(
    "rule", ["4", "T //", "T ** 2", "x // 2", "T.real", "print(T)", "T / 0", "ceil()", "T + 1" * 99]
)
def test_anything_else_is_refused(tmp_path, rule):
    with pytest.raises(ValueError, match="subsampling must be a formula"):
        found(tmp_path, {"x.tfrecords": utterance(frames(12))}, subsampling=rule)


def test_a_rule_and_a_stride_are_not_combined(tmp_path):
    with pytest.raises(ValueError, match="takes the place of stride"):
        found(tmp_path, {"x.tfrecords": utterance(frames(12))}, subsampling="T // 2", stride=2)
