"""Ids, hashes and the order of batches are those of the release."""

import json
from pathlib import Path

import pytest

from tests.release.snapshot import CASES, snapshot

EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_text("utf-8"))


def test_every_case_has_its_expected_value():
    assert list(CASES) == list(EXPECTED)


@pytest.mark.parametrize("name", CASES)
def test_the_result_is_that_of_the_release(name):
    assert snapshot(name) == EXPECTED[name]
