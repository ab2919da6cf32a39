"""A change from an old page is refused if its rows have changed, and taking it back undoes nothing else."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import loaders
from loaders.review import receipts
from tests.corpora.helpers import skip, write


@pytest.fixture
def data(tmp_path):
    """Lines 3 and 4 repeat line 1."""
    return write(tmp_path, {"train.tsv": "a cat\teine Katze\na dog\tein Hund\n" + "a cat\teine Katze\n" * 2})


def change(dataset, action, line, note="", text=None):
    places = [("train.tsv", line)]
    return receipts.change_as_seen(
        dataset, places, lambda: loaders.decide(dataset, action, places, note, text)
    )


def decided(data):
    return sorted((place[1], d.action, d.note) for d, place in skip(data).decisions)


def test_of_several_who_decide_on_one_row_at_once_only_one_does(data):
    seen = skip(data)
    with ThreadPoolExecutor(4) as pool:
        tries = {note: pool.submit(change, seen, "exclude", 2, note) for note in "ABCD"}
    (winner,) = (note for note, each in tries.items() if each.exception() is None)
    assert decided(data) == [(2, "exclude", winner)]
    assert {str(each.exception()) for note, each in tries.items() if note != winner} == {
        f'train.tsv:2: This was already excluded, with the note "{winner}".'
    }


def test_decisions_on_other_rows_are_no_obstacle_and_outlast_an_undo(data):
    seen = skip(data)
    mine = change(seen, "exclude", 3, "Mine")
    change(seen, "exclude", 4, "Theirs")
    receipts.take_back(skip(data), mine)
    assert decided(data) == [(4, "exclude", "Theirs")]


def test_taking_back_a_second_correction_brings_back_the_first(data):
    change(skip(data), "correct", 2, "First", {"target": "der Hund"})
    second = change(skip(data), "correct", 2, "Second", {"source": "the dog"})
    receipts.take_back(skip(data), second)
    assert (decided(data), skip(data).corrections) == (
        [(2, "correct", "First")],
        {("train.tsv", 2): {"target": "der Hund"}},
    )


def test_a_decision_that_someone_has_made_their_own_is_not_taken_back(data):
    mine = change(skip(data), "exclude", 2, "Mine")
    change(skip(data), "exclude", 2, "Theirs")
    with pytest.raises(loaders.DataError, match='already excluded, with the note "Theirs"'):
        receipts.take_back(skip(data), mine)
    assert decided(data) == [(2, "exclude", "Theirs")]


def test_a_row_whose_correction_was_undone_is_not_the_row_that_was_seen(data):
    correction = change(skip(data), "correct", 2, text={"target": "der Hund"})
    seen = skip(data)
    receipts.take_back(seen, correction)
    with pytest.raises(loaders.DataError, match="undone in the meantime"):
        change(seen, "exclude", 2)


def test_nothing_is_decided_or_taken_back_once_the_file_has_changed(data):
    seen = skip(data)
    mine = change(seen, "exclude", 2)
    write(data, {"train.tsv": "a hen\tein Huhn\n" + (data / "train.tsv").read_text()})
    for attempt in (lambda: change(seen, "exclude", 1), lambda: receipts.take_back(skip(data), mine)):
        with pytest.raises(loaders.DataError, match="files have changed"):
            attempt()
    assert decided(data) == [(3, "exclude", "")]


@pytest.mark.parametrize("blank", ["", " "])
def test_a_correction_cannot_leave_a_cell_blank(data, blank):
    with pytest.raises(loaders.DataError, match='cannot leave "target" blank'):
        loaders.decide(skip(data), "correct", [("train.tsv", 2)], text={"target": blank})
    assert decided(data) == []
