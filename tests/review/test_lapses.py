"""A row counts as gone only if it cannot have been rewritten."""

import random

import pytest

import loaders
from tests.cli.running import run
from tests.corpora.helpers import only, skip, write
from tests.corpora.models import jsonl

pytestmark = pytest.mark.filterwarnings("ignore:.*The review")

_RNG = random.Random(0)
ROWS = [" ".join("".join(_RNG.choices("abcdefghijklmnop", k=6)) for _ in range(5)) for _ in range(60)]


def deliver(folder, numbers, **changed):
    rows = (changed.get(f"row{number}", ROWS[number]) for number in numbers)
    return write(folder, {"train.txt": "".join(f"{row}\n" for row in rows)})


def exclude(folder, *lines, file="train.txt"):
    loaders.decide(skip(folder), "exclude", [(file, line) for line in lines])


def severities(folder):
    return [finding.severity for finding in skip(folder).findings if finding.code == "stale-review"]


@pytest.mark.parametrize("seed", range(12))
def test_deleted_rows_are_warnings_and_a_rewritten_one_among_them_is_an_error(tmp_path, seed):
    rng = random.Random(seed)
    decided = rng.sample(range(20), 4)
    exclude(deliver(tmp_path, range(20)), *(number + 1 for number in decided))
    left = [number for number in range(20) if number not in decided[:3]]
    assert severities(deliver(tmp_path, left)) == ["warning"] * 3
    if seed % 2:  # The count of rows does not show the new one.
        left.remove(next(number for number in left if number not in decided))
    left.insert(rng.randint(0, len(left)), 50)
    assert severities(deliver(tmp_path, left)) == ["error"] * 3


def test_a_clean_copy_in_place_of_its_source_is_no_error(tmp_path):
    exclude(deliver(tmp_path, range(9)), 2, 3)
    loaders.decide(skip(tmp_path), "correct", [("train.txt", 6)], text={"text": "all is well"})
    assert severities(deliver(tmp_path, [0, *range(3, 9)], row5="all is well")) == ["warning"] * 3


def test_a_corrected_text_in_another_row_does_not_vouch_for_a_rewritten_one(tmp_path):
    deliver(tmp_path, range(9), row7="removed")
    loaders.decide(skip(tmp_path), "correct", [("train.txt", 3)], text={"text": "removed"})
    assert severities(deliver(tmp_path, [0, 1, *range(3, 9), 50], row7="removed")) == ["error"]


def test_a_row_that_only_moves_to_another_split_is_an_error(tmp_path):
    exclude(deliver(tmp_path, range(5)), 5)
    assert severities(write(deliver(tmp_path, range(4)), {"test.txt": f"{ROWS[4]}\n"})) == ["error"]


@pytest.mark.parametrize("gone", [1, 25])
@pytest.mark.parametrize("first_size", [30, 35])
def test_one_acceptance_settles_a_growing_corpus_for_good(tmp_path, gone, first_size):
    exclude(deliver(tmp_path, range(30)), *range(1, gone + 1))
    assert run("review", deliver(tmp_path, range(gone, first_size)), "--accept", "stale-review")[0] == 0
    assert len(only(loaders.load(deliver(tmp_path, range(gone, 60))))) == 60 - gone
    assert len(only(loaders.load(deliver(tmp_path, range(60))))) == 60 - gone


def test_rows_with_lasting_ids_are_gone_also_from_a_growing_corpus(tmp_path):
    def with_ids(numbers):
        return write(tmp_path, {"train.jsonl": jsonl(*({"id": f"u{n}", "text": ROWS[n]} for n in numbers))})

    exclude(with_ids(range(9)), 3, 4, 5, file="train.jsonl")
    assert severities(with_ids([0, 1, *range(5, 20)])) == ["warning"] * 3


@pytest.mark.parametrize(("added", "verdict"), [([], "ready"), ([50], "errors")])
def test_carry_settles_the_rows_that_the_comparison_shows_to_be_gone(tmp_path, added, verdict):
    exclude(old := deliver(tmp_path / "old", range(9)), 3)
    new = deliver(tmp_path / "new", [0, 1, 3, 4, 6, 7, 8, *added])
    assert "Saved 1 decision" in run("diff", old, new, "--carry")[1]
    assert loaders.check(skip(new)).verdict == verdict
    assert len(only(loaders.load(deliver(new, range(9))))) == 8
