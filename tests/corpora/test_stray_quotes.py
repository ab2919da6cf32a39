"""Files with quoted cells, and with quotes that are text."""

import csv
import io
import random

import pytest

from loaders.io import text
from loaders.io.quotes import row_breaks
from tests.corpora.helpers import clean, lines, only, skip, texts, write

HEADER, STRAY, LONG = "text\tlabel\n", 'he said "wow" there\tpos\n', '"bad film\n"\tneg\n'


def filler(count):
    return "".join(f"a good film, number {at}\t{('pos', 'neg')[at % 2]}\n" for at in range(count))


@pytest.mark.parametrize(
    "body",
    [
        STRAY + LONG + "fine film too\tpos\n",
        LONG + 'a 5" disk\tpos\n' + LONG,
        STRAY + '"bad\tfilm"\tneg\n' + filler(3),
        'a 5" disk\tpos\n' + (filler(700) + '"bad\n\n""film""\n"\tneg\n') * 4,
        filler(3000) + STRAY + filler(1000) + LONG,
    ],
    ids=["pair", "odd", "tab", "chunks", "late"],
)
def test_a_quote_inside_a_cell_does_not_undo_quoting(tmp_path, monkeypatch, body):
    monkeypatch.setattr(text, "CHUNK_BYTES", 1 << 14)
    corpus = only(clean(write(tmp_path, {"train.tsv": HEADER + body})))
    rows = list(csv.reader(io.StringIO(body), delimiter="\t"))
    assert texts(corpus) == [(" ".join(cell.split()),) for cell, _ in rows]
    assert [corpus.classes[label] for label in corpus.label] == [label for _, label in rows]


def test_a_row_may_have_both(tmp_path):
    corpus = only(clean(write(tmp_path, {"a.csv": 'en,de\na 5" disk,"eine\nDiskette"\n"a\ndisk",mit 5"\n'})))
    assert texts(corpus) == [('a 5" disk', "eine Diskette"), ("a disk", 'mit 5"')]


@pytest.mark.parametrize(
    ("body", "rejected"),
    [
        (STRAY + '"Go."\tneg\n"Go," he said.\tpos\n', []),
        (STRAY + '"Come in.\tpos\nSit down."\tneg\n', []),
        (STRAY + '"Come in.\tpos\nno label\nSit down."\tneg\n', [4]),
    ],
)
def test_quotes_that_mend_no_row_stay_text(tmp_path, body, rejected):
    dataset = skip(write(tmp_path, {"train.tsv": HEADER + body + filler(4)}))
    rows = [line.split("\t") for line in (body + filler(4)).splitlines() if "\t" in line]
    assert texts(only(dataset)) == [(cell,) for cell, _ in rows]
    assert lines(dataset.findings, "malformed-row") == rejected


def test_a_sample_may_end_in_the_second_long_cell_of_a_row(tmp_path):
    talk, note = "well , hello there\n" * 20 + "bye", "a note , with commas , too\n" * 600 + "done"
    write(tmp_path, {"train.csv": "id,dialogue,note\n" + f'1,"{talk}","{note}"\n' * 6})
    assert texts(only(clean(tmp_path))) == [(" ".join(talk.split()), " ".join(note.split()))] * 6


def test_text_is_cut_only_where_csv_ends_a_row():
    choose = random.Random(0).choice
    cells = ["a", 'a"', 'a "b" c', 'a""', '""', '"a\nb"', '"\n"', ' "a,\n,"', '"""\n"""', '"a"', ""]
    for _ in range(200):
        data = "".join(f"{choose(cells)},{choose(cells)}\n" for _ in range(5))
        reader = csv.reader(io.StringIO(data), skipinitialspace=True)
        ends = [data[: at + 1].count("\n") for at in row_breaks(data.encode(), ",")]
        assert ends == [reader.line_num for _ in reader]
