"""Ids, hashes, findings and the order of batches are those of the release."""

import json
from pathlib import Path

import pytest

from tests.release.snapshot import CASES, snapshot

EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_text("utf-8"))
#: Faults in a case that the release had no check for. All that it did find must still be found.
NEW_CHECKS = {
    "read: demo kbqa": "missing-answer",
    "read: demo kbqa, per answer": "missing-answer",
    "read: manifest": "speech-rate",
}


def test_every_case_has_its_expected_value():
    assert list(CASES) == list(EXPECTED)


@pytest.mark.parametrize("name", CASES)
def test_the_result_is_that_of_the_release(name):
    found = snapshot(name)
    if name in NEW_CHECKS:
        found["findings"] = [f for f in found["findings"] if not f.startswith(f"{NEW_CHECKS[name]} ")]
    assert found == EXPECTED[name]
