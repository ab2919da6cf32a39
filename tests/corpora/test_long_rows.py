"""Rows that span lines are numbered as openpyxl numbers them, and counted as `csv` counts them."""

import csv
import io
import random

import openpyxl
import pytest

import loaders
from loaders.analysis.findings import context
from loaders.io import text
from loaders.kinds.source_rows import source_rows
from loaders.review.rows import RowIndex
from tests.corpora.helpers import lines, only, refusal, skip, write
from tests.corpora.test_workbooks import as_csv, workbook

PIECES = ["word", " two words ", "é", ",", '"', '","', "\n", "\n", "\n\n", '"\n"']


def table(seed):
    """Titles, a header, and rows with gaps. Some lack their source, and some hide a character in it."""
    rng = random.Random(seed)

    def cell(at):
        return f"Text {at} is here" + "".join(rng.choices(PIECES, k=rng.randint(0, 6))) + " and ends."

    rows = [(None,) * 4] * rng.randint(0, 2)
    rows += rng.choice(
        [[], [("Tickets", None, None, None)], [("Tickets\nof May", None, None, None), (None,) * 4]]
    )
    rows.append(("id", "source", "target", rng.choice(["note", "our\nnote"])))
    for at in range(rng.randint(15, 40)):
        rows += [(None,) * 4] * rng.choice([0, 0, 0, 1, 2])
        own = rng.choices([cell(at), None, cell(at) + "\nA\u200bB"], [8, 1, 1])[0]
        rows.append((f"r{at}", own, cell(at), rng.choice(["a", "b\nc", None])))
    return rows


def as_excel_shows(path):
    """The rows below the header, by their numbers."""
    rows = openpyxl.load_workbook(path)["data"].iter_rows()
    return {row[0].row: [cell.value for cell in row] for row in rows if str(row[0].value).startswith("r")}


def records(content):
    return list(csv.reader(io.StringIO(content, newline="")))


@pytest.fixture(params=range(12))
def rows(request, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", [300, 1 << 20][request.param % 2])
    return table(request.param)


def test_a_place_in_a_workbook_is_the_row_that_excel_shows(tmp_path, rows):
    write(tmp_path, {"train.xlsx": workbook(data=rows)})
    shown, dataset = as_excel_shows(tmp_path / "train.xlsx"), skip(tmp_path, kind="translation")
    corpus, sound = only(dataset), {number: row for number, row in shown.items() if row[1]}
    places = [corpus.place(row) for row in range(len(corpus))]
    assert places == [("train.xlsx", number) for number in sound]
    assert [each["source"] for each in source_rows(dataset).texts(places).values()] == [
        r[1] for r in sound.values()
    ]
    assert corpus.meta["id"].to_pylist() == [row[0] for row in sound.values()]
    assert [f.line for f in dataset.findings if f.severity == "error"] == sorted(shown.keys() - sound.keys())
    assert lines(dataset.findings, "invisible-character") == [n for n in sound if "\u200b" in sound[n][1]]
    assert corpus.ledger.read == len(rows)
    around = context(dataset, RowIndex(dataset), corpus.finding(3, "", "warning", ""))
    assert around.unit == "row"
    assert around.rows.keys() >= {number for number in sound if abs(number - places[3][1]) <= 2}


def test_decisions_hit_the_rows_that_excel_shows(tmp_path, rows):
    path = write(tmp_path, {"data/train.xlsx": workbook(data=rows)}) / "data"
    shown, rng = as_excel_shows(path / "train.xlsx"), random.Random(len(rows))
    picked = rng.sample([number for number, row in shown.items() if row[1]], 6)
    excluded = picked[:3] + [number for number, row in shown.items() if not row[1]]
    corrected = dict(zip(picked[3:], ["One line.", "Now\non\n\nfour, lines.", 'A "b"\nc.'], strict=True))
    loaders.decide(skip(path, kind="translation"), "exclude", [("train.xlsx", number) for number in excluded])
    for number, new in corrected.items():
        loaders.decide(
            skip(path, kind="translation"), "correct", [("train.xlsx", number)], text={"source": new}
        )
    loaders.decide(skip(path, kind="translation"), "accept", "uncorrected-copy")  # Both sides are much alike.
    dataset = loaders.load(path, kind="translation")
    corpus = only(dataset)
    kept = {
        n: [row[0], corrected.get(n, row[1]), row[2], row[3] or ""]
        for n, row in shown.items()
        if n not in excluded
    }
    assert corpus.origin.lines.tolist() == list(kept)
    assert corpus.meta["id"].to_pylist() == [row[0] for row in kept.values()]
    assert corpus.ledger.read == len(rows)

    with pytest.warns(UserWarning, match="was copied as"):
        copy = loaders.export(dataset, tmp_path / "copy")
    assert len(copy.warnings) == 1
    others = {number: [cell or "" for cell in row] for number, row in enumerate(rows, 1)}
    expected = [row for number, row in (others | kept).items() if number not in excluded]
    assert records((copy.folder / "train.csv").read_text("utf-8-sig")) == expected
    changes = csv.DictReader(io.StringIO(copy.changelog.read_text("utf-8-sig")))
    assert sorted(int(change["line"]) for change in changes) == sorted([*excluded, *corrected])


def test_a_csv_has_as_many_rows_read_as_it_has_records(tmp_path, rows):
    content = as_csv(rows)
    ledger = only(skip(write(tmp_path, {"train.csv": content}), kind="translation")).ledger
    assert ledger.read == len(records(content))
    assert sum(ledger.dropped.values()) == sum(not row[0].startswith("r") for row in records(content))


def test_a_row_with_a_bad_byte_in_a_later_line_counts_once(tmp_path):
    content = b'id,text\n1,"Some words\nand a b\xffd byte"\n2,More words here.\n'
    dataset = skip(write(tmp_path, {"train.csv": content}))
    ledger = only(dataset).ledger
    assert (ledger.read, ledger.used, ledger.rejected) == (3, 1, {"bad-encoding": 1})
    assert sorted(lines(dataset.findings, "bad-encoding")) == [2, 3]


def test_a_cell_of_a_sheet_is_never_taken_for_rows_between_stray_quotes(tmp_path):
    book = workbook(data=[("text", "id"), ("a,b\nc,d\ne", 1), ("Some words here.", 2)])
    assert skip(write(tmp_path, {"train.xlsx": book}), columns="text").findings == ()


def test_a_fault_in_a_header_names_its_row(tmp_path):
    book = workbook(data=[("Tickets\nof May",), ("id", "text", "text"), (1, "Some words.", "More words.")])
    assert refusal(write(tmp_path, {"train.xlsx": book})).line == 2
