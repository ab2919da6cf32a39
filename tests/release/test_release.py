"""Ids, hashes and the order of batches are those of the release."""

import json
from pathlib import Path

import pytest

from tests.release.snapshot import CASES, snapshot

EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_text("utf-8"))

# The release counted the second line of a quoted cell as a row that was read and dropped.
_LEDGER = EXPECTED["read: pairs in columns"]["train"]["ledger"]
_LEDGER["read"] -= _LEDGER["dropped"].pop("rest of a quoted cell")


def test_every_case_has_its_expected_value():
    assert list(CASES) == list(EXPECTED)


@pytest.mark.parametrize("name", CASES)
def test_the_result_is_that_of_the_release(name):
    assert snapshot(name) == EXPECTED[name]
