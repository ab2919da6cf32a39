"""Files whose first rows could be taken for something else."""

import csv
import io

import pytest

from tests.corpora.helpers import clean, refusal, skip, write

SAID = [f"The ferry left with {n} people on board." for n in range(30)]


def rows_under(header):
    return (
        header
        + "\n"
        + "".join(f"{n},{text},{['calm', 'rough'][n % 2]},{n % 7}\n" for n, text in enumerate(SAID))
    )


@pytest.mark.parametrize("header", ["Sr No.,text,label,day", "No.,text,label,Day no."])
def test_a_name_that_ends_in_a_full_stop_is_still_a_header(tmp_path, header):
    corpus = clean(write(tmp_path, {"train.csv": rows_under(header)}))["train"]
    assert (len(corpus), corpus.classes) == (30, ("calm", "rough"))


def test_a_long_name_above_numbers_is_asked_about(tmp_path):
    long = "How was the crossing from the harbour to the island on the day of your trip"
    error = refusal(write(tmp_path, {"train.csv": rows_under(f"number,text,{long},day")}))
    assert error.question.answers[0]["header"] == "true"


def test_quoted_cells_of_several_lines_are_not_cut_unasked(tmp_path):
    csv.writer(out := io.StringIO(), lineterminator="\n").writerows(
        [text.replace(" with", ",\nwith")] for text in SAID
    )
    offer = refusal(write(tmp_path, {"train.txt": out.getvalue()})).question.offers[0]
    corpus = skip(tmp_path, **offer)["train"]
    assert [corpus.text(row, "1") for row in range(30)] == [text.replace(" with", ", with") for text in SAID]


def test_speech_that_runs_over_lines_is_prose(tmp_path):
    story = "".join(f'"We leave at {n} if the\nwind holds!" said the captain.\n' for n in range(30))
    assert len(clean(write(tmp_path, {"train.txt": story}))["train"]) == 60


def test_tags_whose_first_entity_comes_late_are_conll(tmp_path):
    plain, named = "It\tO\nrained\tO\nagain\tO\n\n", "Ann\tB-PER\nleft\tO\n\n"
    dataset = clean(write(tmp_path, {"ner.train": named * 40, "ner.dev": plain * 40 + named}))
    assert dataset["dev"].text(40, "tags") == "B-PER O"
