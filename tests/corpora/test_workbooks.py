import csv
import datetime
import io
import zipfile

import openpyxl
import pandas as pd
import pytest

import loaders
from loaders.io import limits
from loaders.recipe.recipe import Recipe
from tests.corpora.helpers import asked, clean, fingerprints, only, refusal, texts, write

TRAIN = [
    ("id", "text"),
    (1, "The box was wet, and torn."),
    (2, 'He said "no"\nand left.'),
    (3, "Is it open?"),
]
TEST = [("id", "text"), (4, "Where is my parcel?"), (5, "Can I pay in cash?")]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def as_csv(rows):
    csv.writer(out := io.StringIO()).writerows(rows)
    return out.getvalue()


def with_member(book, name, change):
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(out := io.BytesIO(), "w", 8) as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if name in member else old.read(member))
    return out.getvalue()


def sizes(dataset):
    return {split: len(corpus) for split, corpus in dataset.items()}


@pytest.mark.parametrize(
    "rows",
    [
        TRAIN,
        [("Tickets of May", None), (None, None), *TRAIN[:2], (None, None), *TRAIN[2:]],
        [("text",), ("One, two\tand three.",), ("Four and five.",)],
        [("en", "de"), ("Good day.", "Guten Tag."), ("Yes, gladly.", "Ja, gern.")],
    ],
    ids=["plain", "title and gaps", "one column", "pairs"],
)
def test_a_sheet_reads_as_its_csv(tmp_path, rows):
    ours = clean(write(tmp_path / "a", {"train.xlsx": workbook(data=rows)}))
    plain = [[cell.replace("\t", " ") if isinstance(cell, str) else cell for cell in row] for row in rows]
    theirs = clean(write(tmp_path / "b", {"train.csv": as_csv(plain)}))
    assert (ours.kind, fingerprints(ours)) == (theirs.kind, fingerprints(theirs))
    assert only(ours).ledger == only(theirs).ledger


def test_numbers_and_dates(tmp_path):
    values = [3.0, 0.25, True, datetime.date(2024, 2, 1), datetime.datetime(2024, 2, 1, 9, 30), "007"]
    frame = pd.DataFrame({"text": "Some words here.", "value": values})
    frame.to_excel(tmp_path / "train.xlsx", index=False, startrow=2, startcol=1)
    cells = only(clean(tmp_path, columns="text")).meta["value"].to_pylist()
    assert cells == ["3", "0.25", "TRUE", "2024-02-01", "2024-02-01 09:30:00", "007"]


def test_sheets_that_are_named_so_are_splits(tmp_path):
    book = workbook(About=[("Ours",)], Test=[("Held out", None), *TEST], Train=TRAIN)
    for path in (write(tmp_path, {"book.xlsx": book}), tmp_path / "book.xlsx"):
        dataset = clean(path)
        assert sizes(dataset) == {"train": 3, "test": 2}
        assert dataset.source.spec.ignored == {"book.xlsx#About": "not read"}
    Recipe.of(dataset, loaders.Batching(batch_size=2)).save(tmp_path / "recipe.toml")
    assert len(list(loaders.Loader.from_recipe(tmp_path / "recipe.toml"))) == 2


def test_other_sheets_are_a_question(tmp_path):
    dataset, question = asked(write(tmp_path, {"train.xlsx": workbook(May=TEST, June=TRAIN)}))
    assert (question.choices, sizes(dataset)) == ({"sheet": ["June", "May"]}, {"train": 3})
    assert sizes(clean(tmp_path, sheet="May")) == {"train": 2}
    assert "no filled sheet" in str(refusal(tmp_path, sheet="July"))


def test_a_split_with_other_columns_is_a_question(tmp_path):
    write(tmp_path, {"book.xlsx": workbook(train=TRAIN, test=[row[::-1] for row in TEST])})
    assert refusal(tmp_path).choices == {"sheet": ["train", "test"]}


@pytest.mark.parametrize("opened", ["data", "data/book.xlsx"])
@pytest.mark.parametrize(
    ("sheets", "name", "copies"),
    [
        ({"only": TRAIN}, "book.xlsx", {"book.csv": TRAIN}),
        ({"train": TRAIN, "test": TEST}, "book.xlsx#train", {"book.train.csv": TRAIN, "book.test.csv": TEST}),
    ],
    ids=["one", "two"],
)
def test_the_clean_copy_is_csv_and_says_so(tmp_path, opened, sheets, name, copies):
    path = write(tmp_path, {"data/book.xlsx": workbook(**sheets)}) / opened
    loaders.decide(loaders.load(path), "exclude", [(name, 3)])
    loaders.decide(loaders.load(path), "correct", [(name, 4)], text={"text": "Is it shut, then?"})
    dataset = loaders.load(path)
    with pytest.warns(UserWarning, match="was copied as"):
        copy = loaders.export(dataset, tmp_path / "copy")
    assert (set(copy.files), len(copy.warnings)) == (set(copies), len(copies))
    for file, rows in copies.items():
        expected = [*TRAIN[:2], (3, "Is it shut, then?")] if rows is TRAIN else rows
        assert (copy.folder / file).read_bytes().decode("utf-8-sig") == as_csv(expected)
    assert list(map(texts, clean(copy.folder).values())) == list(map(texts, dataset.values()))


@pytest.mark.parametrize(
    ("member", "change", "code"),
    [
        ("sheet2", lambda xml: xml + b" " * (2 << 20), "too-large"),
        ("sheet2", lambda xml: xml.replace(b'<row r="4"', b'<row r="99999999999"'), "too-large"),
        ("sheet2", lambda xml: xml[:-40], "corrupt-record"),
        ("sheet2", lambda xml: b'<!DOCTYPE a [<!ENTITY b "c">]>' + xml, "corrupt-record"),
    ],
    ids=["zip bomb", "far row", "cut short", "entities"],
)
def test_a_bad_workbook_is_refused(tmp_path, monkeypatch, member, change, code):
    monkeypatch.setattr(limits, "MIN_INFLATED_BYTES", 1 << 20)
    write(
        tmp_path, {"train.xlsx": with_member(workbook(data=TRAIN), member, change), "dev.csv": as_csv(TEST)}
    )
    for path in (tmp_path, tmp_path / "train.xlsx"):
        error = refusal(path)
        assert (error.file, error.code) == ("train.xlsx", code)
