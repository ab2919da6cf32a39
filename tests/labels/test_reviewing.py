"""Labels in checks, decisions, copies and recipes."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

import loaders
from loaders import Batching, DataError, Loader
from loaders.recipe import Recipe
from tests.labels.helpers import CONTAINERS, MOODS, RELEASED, TEXTS, labelled, line_of, write

RELEASE = Path(__file__).with_name("release")


def found(path, **options):
    return [(f.code, f.line) for f in loaders.check(loaders.load(path, **options)).findings]


def test_one_text_with_two_labels_is_a_conflict_and_no_duplicate(tmp_path):
    texts = [*TEXTS[:3], TEXTS[0], TEXTS[1], TEXTS[2].upper()]
    path = write(tmp_path / "train.csv", text=texts, label=[0, 1, 1, 1, 1, 0])
    assert found(path) == [("conflicting-labels", 2), ("conflicting-labels", 5), ("duplicate", 6)]


def test_a_text_leaks_into_another_split_whatever_its_label(tmp_path):
    write(tmp_path / "train.csv", text=TEXTS[:3], label=[0, 1, 1])
    write(tmp_path / "test.csv", text=TEXTS[2:], label=[-1, -1])
    assert found(tmp_path) == [("split-overlap", 2)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize(
    ("cells", "text", "number"),
    [([0, 1], "1", 1), (["bad", "good"], "good", 1), ([False, True], "true", 1), ([0.5, 2.0], "1.5", 1.5)],
)
def test_a_label_is_corrected_or_its_row_excluded(tmp_path, suffix, cells, text, number):
    path = labelled(tmp_path / f"data/train.{suffix}", [cells[0], None, cells[1], None, cells[0]])
    dataset = loaders.load(path.parent, on_error="skip")
    loaders.decide(
        dataset, "correct", [(path.name, line_of(path, row)) for row in (0, 1)], text={"label": text}
    )
    loaders.decide(loaders.load(path.parent, on_error="skip"), "exclude", "rejected")
    dataset = loaders.load(path.parent)
    expected = [number, number, *loaders.load(path, on_error="skip", review=False)["train"].label[1:]]
    assert dataset["train"].label.tolist() == expected
    loaders.export(dataset, tmp_path / "copy")
    assert loaders.load(tmp_path / "copy")["train"].label.tolist() == expected
    if suffix == "jsonl":
        row = json.loads((tmp_path / "copy" / path.name).read_text().splitlines()[1])
        assert type(row["label"]) is type(cells[0])


def test_a_row_that_lacks_the_key_can_be_given_a_label(tmp_path):
    path = labelled(tmp_path / "train.jsonl", [0, 1, 0])
    path.write_text(path.read_text() + '{"text": "No label came with this."}\n')
    loaders.decide(loaders.load(path, on_error="skip"), "correct", [(path.name, 4)], text={"label": "1"})
    assert loaders.load(path)["train"].label.tolist() == [0, 1, 0, 1]


@pytest.mark.filterwarnings("error")
def test_a_correction_renumbers_no_class(tmp_path):
    path = labelled(tmp_path / "data/train.csv", ["good", "baad", "bad", "good"])
    loaders.decide(loaders.load(path), "correct", [(path.name, 3)], text={"label": "awful"})
    corpus = loaders.load(path)["train"]
    assert (corpus.classes, corpus.label.tolist()) == (("baad", "bad", "good", "awful"), [2, 3, 1, 2])
    loaders.export(loaders.load(path), tmp_path / "copy")


@pytest.mark.filterwarnings("error")
def test_a_copy_keeps_a_file_of_labels_in_step(tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "train_text.txt").write_text("\n".join(TEXTS) + "\n")
    (data / "train_labels.txt").write_text("0\n1\n\n2\n")
    loaders.decide(loaders.load(data, on_error="skip"), "exclude", [("train_text.txt", 2)])
    loaders.decide(
        loaders.load(data, on_error="skip"), "correct", [("train_text.txt", 3)], text={"label": "1"}
    )
    loaders.export(loaders.load(data), tmp_path / "copy")
    assert (tmp_path / "copy/train_labels.txt").read_text() == "0\n1\n2\n"
    assert (tmp_path / "copy/train_text.txt").read_text().splitlines() == [TEXTS[0], *TEXTS[2:]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RELEASED)
def test_a_review_from_before_labels_holds(tmp_path, name):
    columns, options = RELEASED[name]
    write(tmp_path / "train.parquet", review=TEXTS, **columns)
    shutil.copy(RELEASE / f"{name}.review.toml", tmp_path / "batchlens-review.toml")
    corpus = loaders.load(tmp_path, **options)["train"]
    assert [corpus.text(row, "review") for row in range(3)] == [TEXTS[0], "Breakfast was late.", TEXTS[3]]
    assert len(corpus) == len(corpus.label) == 3


def former(folder, name):
    write(folder / "train.parquet", review=TEXTS, **RELEASED[name][0])
    return shutil.copy(RELEASE / f"{name}.recipe.toml", folder / "recipe.toml")


@pytest.mark.parametrize("name", ["unread", "blank"])
def test_a_former_recipe_that_read_no_label_gives_its_batches(tmp_path, name):
    batches = [
        {key: values.tolist() for key, values in b.items()}
        for b in Loader.from_recipe(former(tmp_path, name))
    ]
    assert batches == [
        {
            "review": [[5, 8, 20, 10, 19, 17], [3, 11, 2, 14, 12, 13]],
            "review_length": [6, 6],
            "index": [3, 1],
        },
        {"review": [[4, 2, 16, 21, 18, 0], [3, 15, 2, 7, 6, 9]], "review_length": [5, 6], "index": [2, 0]},
    ]


@pytest.mark.parametrize("name", ["named", "as-text"])
def test_a_former_recipe_that_read_the_label_as_tokens_stops(tmp_path, name):
    with pytest.raises(DataError, match=r"misread.*batchlens plan"):
        Loader.from_recipe(recipe := former(tmp_path, name))
    Recipe.of(Recipe.open(recipe).read(), Batching(batch_size=4, shuffle=False)).save(recipe)
    assert next(iter(Loader.from_recipe(recipe)))["label"].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("split", "cells", "message"),
    [
        ("train", MOODS[::-1], 'labels of the split "train" have changed'),
        ("test", ["good", "so-so"], "classes were"),
    ],
)
def test_a_recipe_pins_the_labels_and_the_classes(tmp_path, split, cells, message):
    labelled(tmp_path / "train.parquet", MOODS)
    labelled(tmp_path / "test.parquet", MOODS[:2])
    Recipe.of(loaders.load(tmp_path), Batching(batch_size=4, shuffle=False)).save(
        recipe := tmp_path / "recipe.toml"
    )
    assert tomllib.loads(recipe.read_text())["source"][0]["label"]["classes"] == ["bad", "good"]
    assert next(iter(Loader.from_recipe(recipe)))["label"].tolist() == [1, 0, 1, 0]
    labelled(tmp_path / f"{split}.parquet", cells)
    with pytest.raises(DataError, match=message):
        Loader.from_recipe(recipe)


def test_a_diff_sees_a_changed_label(tmp_path):
    old, new = (
        labelled(tmp_path / "old/train.csv", MOODS),
        labelled(tmp_path / "new/train.csv", ["bad", *MOODS[1:]]),
    )
    assert [change.columns for change in loaders.diff(old, new).rows] == [("label",)]
