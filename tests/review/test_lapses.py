"""A row counts as gone only if it cannot have been rewritten."""

import json
import random
import re
import shlex
import shutil
from pathlib import Path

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


def test_diff_gives_a_lapsed_decision_as_json(tmp_path):
    exclude(old := deliver(tmp_path / "old", range(5)), 3)
    document = json.loads(run("diff", old, deliver(tmp_path / "new", [0, 1, 3, 4, 50]), "--json")[1])
    lines = {name: [each["old"]["line"] for each in own] for name, own in document["decisions"].items()}
    assert lines == {"carried": [], "built_in": [], "lapsed": [3]}


def deliver_splits(folder, train, test, ids=None):
    """A row is a number in `ROWS`, or such a number and another text. `ids` makes an id of that number."""

    def row(each):
        number, text = each if isinstance(each, tuple) else (each, ROWS[each])
        return {"text": text} if ids is None else {"id": ids(number), "text": text}

    return write(folder, {"train.jsonl": jsonl(*map(row, train)), "test.jsonl": jsonl(*map(row, test))})


def lapses(folder):
    return [(f.severity, f.line and f.place) for f in skip(folder).findings if f.code == "stale-review"]


def forget_checksums_of_splits(folder):
    review = folder / "batchlens-review.toml"
    review.write_text(re.sub(r"(?m)^splits = .*\n", "", review.read_text()))


@pytest.mark.parametrize("action", ["exclude", "correct"])
@pytest.mark.parametrize(
    ("ids", "text", "has_checksums", "place"),
    [
        (None, f"{ROWS[42]} now", True, "train.jsonl:4"),
        (None, f"{ROWS[42]} now", False, "train.jsonl:4"),
        (None, "not a word of it is left", True, None),
        (None, "not a word of it is left", False, None),
        ("u{}".format, "not a word of it is left", True, "train.jsonl:4"),
        ("u{}".format, "not a word of it is left", False, "train.jsonl:4"),
    ],
)
def test_a_row_that_is_rewritten_and_moved_to_another_split_stops(
    tmp_path, action, ids, text, has_checksums, place
):
    dataset = skip(deliver_splits(tmp_path, range(6), range(40, 45), ids))
    loaders.decide(
        dataset, action, [("test.jsonl", 3)], text={"text": "fine"} if action == "correct" else None
    )
    if not has_checksums:
        forget_checksums_of_splits(tmp_path)
    deliver_splits(tmp_path, [0, 1, 2, (42, text), 3, 4, 5], [40, 41, 43, 44], ids)
    assert lapses(tmp_path) == [("error", place)]
    with pytest.raises(loaders.DataError, match="--accept stale-review"):
        loaders.load(tmp_path)


def test_excluding_the_moved_row_replaces_the_lapsed_decision(tmp_path):
    exclude(deliver_splits(tmp_path, range(3), [40, 41]), 2, file="test.jsonl")
    exclude(deliver_splits(tmp_path, [0, 1, 2, (41, f"{ROWS[41]}!")], [40]), 4, file="train.jsonl")
    assert (lapses(tmp_path), len(loaders.load(tmp_path)["train"])) == ([], 3)


def test_a_corrected_text_that_was_always_there_does_not_vouch_for_a_moved_row(tmp_path):
    dataset = skip(deliver_splits(tmp_path, range(3), [40, 41, 42, (43, "removed")]))
    loaders.decide(dataset, "correct", [("test.jsonl", 2)], text={"text": "removed"})
    assert lapses(deliver_splits(tmp_path, [0, 1, 2, 50], [40, 42, (43, "removed")])) == [("error", None)]


@pytest.mark.parametrize("has_checksums", [True, False])
def test_rows_that_are_deleted_from_two_splits_are_gone(tmp_path, has_checksums):
    dataset = skip(deliver_splits(tmp_path, range(6), range(40, 45)))
    loaders.decide(dataset, "exclude", [("train.jsonl", 2), ("test.jsonl", 3)])
    if not has_checksums:
        forget_checksums_of_splits(tmp_path)
    assert lapses(deliver_splits(tmp_path, [0, 2, 3, 4, 5], [40, 41, 43, 44])) == [("warning", None)] * 2


def test_a_like_row_that_another_split_always_had_is_no_suspect(tmp_path):
    test = [40, (41, f"{ROWS[1]} too")]
    exclude(deliver_splits(tmp_path, range(4), test), 2, file="train.jsonl")
    assert lapses(deliver_splits(tmp_path, [0, 2, 3], test)) == [("warning", None)]


def test_a_row_that_moves_with_its_corrected_text_needs_no_decision(tmp_path):
    mended = f"{ROWS[1]}."
    dataset = skip(deliver_splits(tmp_path, range(4), [40]))
    loaders.decide(dataset, "correct", [("train.jsonl", 2)], text={"text": mended})
    assert lapses(deliver_splits(tmp_path, [0, 2, 3], [40, (1, mended)])) == [("warning", None)]


@pytest.mark.parametrize("ids", ["u{}".format, lambda number: f"u{number % 40}"])
def test_a_row_with_a_lasting_id_is_gone_while_another_split_grows(tmp_path, ids):
    """With the second kind of id, each split has its own `u2`."""
    exclude(deliver_splits(tmp_path, range(6), range(40, 45), ids), 3, file="train.jsonl")
    assert lapses(deliver_splits(tmp_path, [0, 1, 3, 4, 5], range(40, 50), ids)) == [("warning", None)]


def exclude_without_checksums(folder, file, line, date):
    """As early files of format 4 have it."""
    exclude(folder, line, file=file)
    review = folder / "batchlens-review.toml"
    pattern = r"(?m)^date = .*\n(columns = .*\ndelivery = .*\n)splits = .*\n"
    review.write_text(re.sub(pattern, rf"date = {date}\n\1", review.read_text()))


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize(("added", "severity"), [([], "warning"), ([50], "error")])
def test_another_decision_on_the_same_delivery_lends_its_checksums(tmp_path, has_checksums, added, severity):
    deliver_splits(tmp_path, range(4), range(40, 44))
    if has_checksums:
        exclude_without_checksums(tmp_path, "test.jsonl", 2, "2026-01-02")
        exclude(tmp_path, 1, file="train.jsonl")
    else:
        exclude_without_checksums(tmp_path, "train.jsonl", 1, "2026-01-01")
        exclude_without_checksums(tmp_path, "test.jsonl", 2, "2026-01-02")
    assert severities(deliver_splits(tmp_path, [*range(4), *added], [40, 42, 43])) == [severity]


@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_decision_that_was_made_after_the_move_does_not(tmp_path, has_checksums):
    deliver_splits(tmp_path, range(4), range(40, 44))
    exclude_without_checksums(tmp_path, "test.jsonl", 2, "2026-01-01")
    deliver_splits(tmp_path, [*range(4), 50], [40, 42, 43])
    if has_checksums:
        exclude(tmp_path, 1, file="train.jsonl")
    else:
        exclude_without_checksums(tmp_path, "train.jsonl", 1, "2026-01-02")
    assert severities(tmp_path) == ["error"]


def stored_review(folder, number, without=(), train="A new day.\tEin neuer Tag.\n"):
    """The sample of a stored format as a test split, `without` some lines, beside a training split."""
    shutil.copytree(Path(__file__).parents[1] / f"formats/review-{number}", folder, dirs_exist_ok=True)
    review, pairs = folder / "batchlens-review.toml", folder / "pairs.tsv"
    review.write_text(review.read_text().replace("pairs.tsv", "test.tsv"))
    lines = [line for at, line in enumerate(pairs.read_text().splitlines(True), 1) if at not in without]
    pairs.unlink()
    return write(folder, {"test.tsv": "".join(lines), "train.tsv": train})


@pytest.mark.parametrize("number", [1, 2, 3])
@pytest.mark.parametrize(("without", "found"), [((), []), ((3,), ["warning"])])
def test_a_former_review_opens_while_its_rows_are_there_or_were_spare_copies(
    tmp_path, number, without, found
):
    assert severities(stored_review(tmp_path, number, without)) == found
    assert len(loaders.load(tmp_path)["test"]) == 4


@pytest.mark.parametrize(("number", "line"), [(1, 4), (2, 4), (3, 4), (3, 2)])
def test_a_former_review_stops_if_another_split_may_have_its_row_and_the_advice_works(tmp_path, number, line):
    stored_review(tmp_path, number, (3, line), "A new day.\tEin neuer Tag.\nWe win.\tWir siegen.\n")
    assert sorted(severities(tmp_path)) == ["error", "warning"]
    with pytest.raises(loaders.DataError, match="That row was not found") as raised:
        loaders.load(tmp_path)
    assert run(*shlex.split(str(raised.value).rpartition("batchlens ")[2]))[0] == 0
    assert len(loaders.load(tmp_path)["train"]) == 2


def test_a_former_review_is_also_settled_by_deciding_again_and_undoing(tmp_path):
    stored_review(tmp_path, 3, (2,), "A new day.\tEin neuer Tag.\nWe win.\tWir siegen.\n")
    assert run("review", tmp_path, "--exclude", "train.tsv:2", "--undo", "stale-review")[0] == 0
    assert (severities(tmp_path), len(loaders.load(tmp_path)["train"])) == ([], 1)
