"""A text file for each example, beside a table that names the files."""

import pandas as pd
import pytest

import loaders
from loaders import Batching, DataError, Loader
from loaders.export.copying import write_copy
from loaders.io.tasks import Runner
from loaders.loading import locate
from loaders.recipe.recipe import Recipe
from tests.corpora.helpers import clean, only, places, refusal, skip, write
from tests.corpora.test_matched_files import article

COUNT = 24
LABELS = [("ham", "spam")[at % 3 == 0] for at in range(COUNT)]


def corpus(folder, file="texts/d{at}.txt", cell="d{at}", table="labels.csv", **columns):
    """The rows are in another order than the files."""
    order = range(COUNT - 1, -1, -1)
    names = [{"at": at, "split": ("train", "test")[at >= 18], "own": at % 18} for at in order]
    write(folder, {file.format(**each): article(each["at"]) + "\n" for each in names})
    rows = pd.DataFrame({"file": [cell.format(**each) for each in names], "label": LABELS, **columns})
    if table.endswith(".jsonl"):
        rows.to_json(folder / table, orient="records", lines=True)
    elif table.endswith(".parquet"):
        rows.to_parquet(folder / table)
    elif table.endswith(".xlsx"):
        rows.to_excel(folder / table, index=False)
    else:
        rows.to_csv(folder / table, index=False, sep="," if table.endswith(".csv") else "\t")
    paths = [folder / file.format(**each) for each in names]
    return [(path.read_text().split(), label) for path, label in zip(paths, LABELS, strict=True)]


def examples(dataset):
    return [
        (own.text(at, "text").split(), own.classes[own.label[at]])
        for own in dataset.values()
        for at in range(len(own))
    ]


@pytest.mark.parametrize(
    ("file", "cell", "table"),
    [
        ("texts/d{at}.txt", "d{at}", "labels.csv"),
        ("texts/d{at}.txt", "d{at}.txt", "labels.tsv"),
        ("texts/d{at}.txt", "./texts/d{at}.txt", "labels.jsonl"),
        ("texts/d{at}.txt", "C:\\corpus\\texts\\d{at}.txt", "labels.parquet"),
        ("texts/{at}.txt", "{at}", "labels.xlsx"),
        ("d{at}.txt", "d{at}", "labels.csv"),
        ("mail/raw/d{at}", "d{at}", "labels.txt"),
        ("paper_{at}/body.txt", "paper_{at}/body.txt", "labels.csv"),
    ],
)
def test_each_row_has_the_text_of_its_file_and_a_copy_has_the_review(tmp_path, file, cell, table):
    expected = corpus(data := tmp_path / "data", file, cell, table, year=range(2000, 2000 + COUNT))
    rows = only(dataset := clean(data))
    assert examples(dataset) == expected
    assert list(map(int, rows.meta["year"].to_pylist())) == list(range(2000, 2000 + COUNT))
    loaders.decide(dataset, "exclude", [rows.place(0)])
    loaders.decide(skip(data), "correct", [rows.place(1)], text={"text": "All new.\nIn two lines."})
    loaders.decide(skip(data), "correct", [rows.place(2)], text={"label": "spam"})
    expected[:3] = [(["All", "new.", "In", "two", "lines."], "ham"), (expected[2][0], "spam")]
    reviewed = skip(data)
    assert examples(reviewed) == expected
    assert [(r["text"].split(), r["label"]) for r in only(reviewed).to_hf()] == expected
    copy = write_copy(reviewed, tmp_path / "copy", Runner()).folder
    assert not (copy / file.format(at=23)).exists()
    assert (copy / file.format(at=22)).read_text() == "All new.\nIn two lines.\n"
    assert examples(clean(copy)) == expected


def test_a_missing_file_rejects_its_row_and_a_file_without_a_row_is_listed(tmp_path):
    expected = corpus(tmp_path)
    (tmp_path / "texts/d23.txt").rename(tmp_path / "texts/d99.txt")
    (tmp_path / "texts/d22.txt").write_bytes(b"caf\xe9 au lait")
    dataset = skip(tmp_path)
    assert places(dataset.findings) == [
        ("unmatched-rows", "labels.csv", 2),
        ("bad-encoding", "labels.csv", 3),
    ]
    assert examples(dataset) == expected[2:]
    assert locate(tmp_path).spec.unread == ["texts/d99.txt"]
    with pytest.raises(DataError, match="file is missing"):
        loaders.decide(dataset, "correct", [("labels.csv", 2)], text={"text": "Found again."})
    with pytest.raises(DataError, match="another file"):
        loaders.decide(dataset, "correct", [("labels.csv", 2)], text={"file": "d99"})


@pytest.mark.parametrize("is_first_missing", [False, True])
def test_the_first_row_of_a_table_without_a_header_is_a_row(tmp_path, is_first_missing):
    expected = corpus(tmp_path)
    pd.read_csv(tmp_path / "labels.csv").to_csv(tmp_path / "labels.csv", header=False, index=False)
    if is_first_missing:
        (tmp_path / "texts/d23.txt").unlink()
    assert refusal(tmp_path).question.offers == [{"label": "2"}, {"label": "none"}]
    dataset = skip(tmp_path, label="2")
    assert (examples(dataset), len(dataset.findings)) == (expected[is_first_missing:], is_first_missing)


@pytest.mark.parametrize("given_by", ["column", "folders", "tables"])
def test_splits(tmp_path, given_by):
    splits = ["test"] * 6 + ["train"] * 18
    if given_by == "column":
        expected = corpus(tmp_path, split=splits)
    elif given_by == "folders":
        expected = corpus(tmp_path, "{split}/d{at}.txt")
    else:
        expected = corpus(tmp_path, "{split}/d{own}.txt", "d{own}")
        for split, rows in pd.read_csv(tmp_path / "labels.csv").groupby(pd.Series(splits)):
            rows.to_csv(tmp_path / f"{split}.csv", index=False)
        (tmp_path / "labels.csv").unlink()
    dataset = clean(tmp_path)
    assert {split: len(own) for split, own in dataset.items()} == {"train": 18, "test": 6}
    assert examples(dataset) == expected[6:] + expected[:6]
    next(tmp_path.rglob("d7.txt")).unlink()
    assert {split: len(own) for split, own in skip(tmp_path).items()} == {"train": 17, "test": 6}


@pytest.mark.parametrize(
    ("file", "old", "new"), [("labels.csv", "d22,ham", "d22,spam"), ("texts/d3.txt", ".\n", ". More.\n")]
)
def test_a_recipe_stops_if_a_label_or_a_text_changes(tmp_path, file, old, new):
    corpus(data := tmp_path / "data")
    Recipe.of(loaders.load(data), Batching(batch_size=1)).save(tmp_path / "recipe.toml")
    assert len(list(Loader.from_recipe(tmp_path / "recipe.toml"))) == COUNT
    (data / file).write_text((data / file).read_text().replace(old, new))
    with pytest.raises(DataError, match=r"changed|other content"):
        Loader.from_recipe(tmp_path / "recipe.toml")


def test_a_file_of_two_rows_stays_while_one_does(tmp_path):
    expected = corpus(data := tmp_path / "data")
    with (data / "labels.csv").open("a") as table:
        table.write("d23,ham\n")
    with pytest.raises(DataError, match="Other rows name"):
        loaders.decide(skip(data), "correct", [("labels.csv", 2)], text={"text": "All new."})
    loaders.decide(skip(data), "exclude", [("labels.csv", 2)])
    copy = loaders.export(skip(data), tmp_path / "copy").folder
    assert examples(clean(copy)) == [*expected[1:], (expected[0][0], "ham")]


def test_a_folder_of_copies_is_listed_but_one_of_other_texts_is_a_question(tmp_path):
    expected = corpus(tmp_path)
    write(tmp_path, {f"picked/d{at}.txt": article(at) + "\n" for at in range(5)})
    assert (examples(clean(tmp_path)), locate(tmp_path).spec.unread) == (expected, ["picked/"])
    write(tmp_path, {f"picked/d{at}.txt": article(at + 50) for at in range(5)})
    assert refusal(tmp_path).question
    assert examples(clean(tmp_path, files="labels.csv,texts")) == expected


def test_the_index_of_pandas_names_no_files(tmp_path):
    expected = corpus(tmp_path, "texts/{at}.txt", "{at}")
    (tmp_path / "pieces.model").write_bytes(bytes(range(256)))
    pd.read_csv(tmp_path / "labels.csv").to_csv(tmp_path / "labels.csv")
    assert examples(clean(tmp_path)) == expected


def test_names_and_addresses_alone_leave_the_texts_running_text(tmp_path):
    corpus(tmp_path, "d{at}.txt", origin=[f"https://example.org/{at}" for at in range(COUNT)])
    assert skip(tmp_path, kind="lm", files="*.txt").kind == "lm"
    pd.read_csv(tmp_path / "labels.csv").drop(columns="label").to_csv(tmp_path / "labels.csv", index=False)
    assert (skip(tmp_path).kind, locate(tmp_path).spec.unread) == ("lm", ["labels.csv"])
