"""A column gives the splits of one dataset. The expected splits are those of pandas' groupby."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import loaders
from loaders.analysis.findings import context
from loaders.recipe import Recipe
from loaders.review.rows import RowIndex
from tests.cli.running import run
from tests.corpora.helpers import clean, fingerprints, only, refusal, skip, write

NAMES = ["a.csv", "a.jsonl", "a.parquet"]
SPELLINGS = {"TRAIN": "train", "training": "train", "validate": "dev", "Validation": "dev", "test ": "test"}
WORDS = [
    "the",
    "a",
    "river",
    "stone",
    "light",
    "morning",
    "garden",
    "runs",
    "falls",
    "under",
    "over",
    "small",
    "old",
    "nobody",
    "came",
    "bridge",
]
BATCHING = loaders.Batching(batch_size=4)


def sentences(rng, count):
    return [f"{' '.join(rng.choice(WORDS, rng.integers(5, 12)))} w{row}." for row in range(count)]


def table(count=60, seed=0, values=("train", "train", "dev", "test")):
    rng = np.random.default_rng(seed)
    columns = {"label": rng.choice(["bad", "good"], count), "split": rng.choice(values, count)}
    return pd.DataFrame({"text": sentences(rng, count), **columns})


def save(path, frame):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    elif path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        frame.to_parquet(path, index=False)
    return path


def place(path, row):
    return path.name, int(row) + 1 + (path.suffix == ".csv")


def served(dataset, field="text"):
    return {s: [c.text(row, field) for row in range(len(c))] for s, c in dataset.items() if len(c)}


def groups(frame, by="split", column="text"):
    return {split: list(rows[column]) for split, rows in frame.groupby(by)}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seed", range(2))
def test_the_splits_are_the_groups_of_the_column(tmp_path, name, seed):
    frame = table(seed=seed, values=list(SPELLINGS))
    frame.loc[frame.split == "test ", "label"] = "rare"
    path = save(tmp_path / name, frame)
    dataset = clean(path)
    assert list(dataset) == ["train", "dev", "test"]
    for split, rows in frame.groupby(frame.split.map(SPELLINGS)):
        corpus = dataset[split]
        assert served(dataset)[split] == list(rows.text)
        assert [corpus.place(row) for row in range(len(corpus))] == [place(path, row) for row in rows.index]
        headers = int(name == "a.csv" and split == "train")
        assert (corpus.ledger.read, sum(corpus.ledger.dropped.values())) == (len(rows) + headers, headers)
        assert corpus.classes == ("bad", "good", "rare")
        assert [corpus.classes[each] for each in corpus.label] == list(rows.label)
        assert [cell.strip() for cell in corpus.meta["split"].to_pylist()] == list(rows.split.str.strip())
        known = {f"w{row}." in corpus.fields["text"].vocab.tokens for row in rows.index}
        assert known == {split == "train"}
    assert fingerprints(skip(path, cache=False)) == fingerprints(dataset)
    for whole in ({"split_column": "none"}, {"where": "all"}):
        assert len(only(clean(path, **whole))) == len(frame)


def test_to_hf_gives_a_split_s_own_rows(tmp_path):
    pytest.importorskip("datasets")
    dataset = clean(save(tmp_path / "a.jsonl", frame := table()))
    assert {split: list(corpus.to_hf()["text"]) for split, corpus in dataset.items()} == groups(frame)


@pytest.mark.parametrize(
    ("kind", "columns"),
    [
        ("translation", ["en", "de"]),
        ("chat", ["prompt", "completion"]),
        ("preference", ["prompt", "chosen", "rejected"]),
        ("lm", ["text"]),
        ("speech", ["text"]),
    ],
)
def test_each_kind_reads_as_it_would_a_file_for_each_split(tmp_path, kind, columns):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({name: sentences(rng, 30) for name in columns} | {"split": table(30).split})
    if kind == "speech":
        frame = frame.assign(audio_filepath=[f"{n}.wav" for n in range(30)], duration=rng.uniform(4, 6, 30))
    for split, rows in frame.groupby("split"):
        save(tmp_path / "apart" / f"{split}.jsonl", rows)
    one, apart = skip(save(tmp_path / "a.jsonl", frame), kind=kind), skip(tmp_path / "apart", kind=kind)
    assert list(one) == ["train", "dev", "test"]
    assert fingerprints(one) == fingerprints(apart)
    assert [corpus.ledger for corpus in one.values()] == [corpus.ledger for corpus in apart.values()]


@pytest.mark.parametrize(
    ("values", "splits"),
    [
        (["TRAIN", "TRIAL", "TEST"], ["train", "dev", "test"]),
        (["train", "trial", "dev"], ["train", "trial", "dev"]),
        (["Training", "PublicTest", "PrivateTest"], ["train", "PrivateTest", "PublicTest"]),
        (["train_set", "test_set"], ["train", "test"]),
        (["oos_train", "train", "val", "oos_val"], ["train", "oos_train", "dev", "oos_val"]),
    ],
)
def test_values_are_named_as_files_would_be(tmp_path, values, splits):
    assert list(clean(save(tmp_path / "a.csv", table(values=values)))) == splits


@pytest.mark.parametrize("name", NAMES)
def test_late_values_and_blanks_are_kept(tmp_path, name):
    frame = table(500, values=["train"]).rename(columns={"split": "part"})
    frame.loc[[400, 450], "part"] = ["test", None]
    dataset = clean(save(tmp_path / name, frame))
    assert served(dataset) == groups(frame.fillna("unassigned"), "part")
    assert "Rows in which it is blank are in the split unassigned." in " ".join(dataset.notes)
    frame.loc[499, "part"] = "spare"
    error = refusal(save(tmp_path / name, frame))
    assert "spare" in str(error)
    assert error.choices["split_column"] == ["part", "none"]
    assert served(clean(tmp_path, split_column="part")) == groups(frame.fillna("unassigned"), "part")


def test_a_column_that_only_late_rows_have_is_asked_about(tmp_path):
    rows = [{"text": text} for text in table(300).text]
    rows[-1]["split"] = "test"
    write(tmp_path, {"a.jsonl": "\n".join(map(json.dumps, rows))})
    assert refusal(tmp_path).line == 300
    sizes = {split: len(corpus) for split, corpus in clean(tmp_path, split_column="split").items()}
    assert sizes == {"unassigned": 299, "test": 1}


@pytest.mark.parametrize("values", [["fold0", "fold1", "fold2"], [0, 1]])
def test_the_option_names_a_column_of_other_words(tmp_path, values):
    frame = table(values=values).rename(columns={"split": "group"}).drop(columns="label")
    path = save(tmp_path / "a.parquet", frame)
    assert served(clean(path, split_column="group")) == groups(frame, frame.group.astype(str))
    code, said = run(
        "plan", path, "--set", "split_column=group", "--batch-size", 4, "-o", tmp_path / "r.toml"
    )
    assert (code != 0, "--split" in said) == (True, True)
    for wrong in ("absent", "text"):
        with pytest.raises(ValueError, match="split_column"):
            loaders.load(path, columns="text", split_column=wrong)


def test_two_columns_are_a_question(tmp_path):
    frame = table().assign(other=table(seed=1).split)
    path = save(tmp_path / "a.csv", frame)
    assert refusal(path).choices["split_column"] == ["split", "other", "none"]
    assert run("review", path, "--set", "split_column=other")[0] == 0
    assert served(clean(path)) == groups(frame, "other")


def test_files_that_are_named_otherwise_are_a_question_and_keep_their_unmarked_rows(tmp_path):
    save(tmp_path / "train.csv", frame := table(values=["train", "dev"]))
    save(tmp_path / "test.csv", test := table(9, seed=1).drop(columns="split"))
    assert refusal(tmp_path).choices["split_column"] == ["split", "none"]
    assert served(clean(tmp_path, split_column="split")) == groups(frame) | {"test": list(test.text)}


def test_shards_share_their_splits_also_when_one_is_added(tmp_path):
    frames = [table(20, seed, values) for seed, values in enumerate([["train"], ["dev", "test"], ["train"]])]
    for count in (2, 3):
        for at in range(count - 1 if count == 3 else 0, count):
            save(tmp_path / f"part-{at:05}.jsonl", frames[at])
        assert served(clean(tmp_path)) == groups(pd.concat(frames[:count]))


def test_where_is_counted_in_each_split(tmp_path):
    frame = table().assign(site=["a", "b", "b"] * 20)
    path = save(tmp_path / "a.csv", frame)
    dataset = clean(path, where="site=a")
    assert served(dataset) == groups(frame[frame.site == "a"])
    dropped = {split: corpus.ledger.dropped["another site"] for split, corpus in dataset.items()}
    assert dropped == frame[frame.site == "b"].groupby("split").size().to_dict()
    for more in ({}, {"split_column": "split"}):
        corpus = only(dataset := clean(path, where="split=test", **more))
        assert list(served(dataset).values()) == [groups(frame)["test"]]
        assert corpus.ledger.dropped["another split"] == len(frame) - len(corpus)


def test_holdout_cuts_only_the_training_rows(tmp_path):
    frame = table(values=["train", "train", "test"])
    found = served(clean(save(tmp_path / "a.csv", frame), holdout=0.3))
    assert sorted(found["train"] + found["dev"]) == sorted(groups(frame)["train"])
    assert found["test"] == groups(frame)["test"]
    with pytest.raises(ValueError, match="the column split gives one"):
        loaders.load(save(tmp_path / "b.csv", table()), holdout=0.3)


@pytest.mark.parametrize("name", NAMES)
def test_a_leak_is_found_excluded_followed_and_left_out_of_the_copy(tmp_path, name):
    frame = table()
    frame.loc[[5, 40], ["text", "label", "split"]] = [[frame.text[5], "bad", s] for s in ("test", "train")]
    path = save(tmp_path / "data" / name, frame)
    dataset = loaders.load(path)
    (leak,) = [f for f in loaders.check(dataset).findings if f.code == "split-overlap"]
    assert (leak.split, leak.file, leak.line) == ("test", *place(path, 5))
    assert loaders.decide(dataset, "exclude", "split-overlap") == 1
    row = frame.index[frame.split == "dev"][2]
    loaders.decide(loaders.load(path), "correct", [place(path, row)], text={"text": "a new stone falls."})
    expected = frame.drop(40)
    expected.loc[row, "text"] = "a new stone falls."
    dataset = loaders.load(path)
    assert served(dataset) == groups(expected)
    counts = Recipe.of(dataset, BATCHING).lock.counts
    assert [counts[split].get("corrected") for split in dataset] == [None, 1, None]
    copy = loaders.export(dataset, tmp_path / "copy")
    assert (copy.files, copy.warnings) == ((name,), ())
    assert served(loaders.load(tmp_path / "copy")) == groups(expected)
    save(path, frame[::-1])
    assert served(loaders.load(path)) == groups(expected[::-1])


def test_a_rejected_row_counts_in_its_split_and_a_mended_one_goes_to_its_own(tmp_path):
    frame = table(values=["train", "test"])
    rows = [json.dumps(row) for row in frame.to_dict("records")]
    mended = json.dumps({"text": "light over the garden.", "label": "bad", "split": "test"})
    rows[10:10] = [json.dumps({"label": "bad", "split": "test"}), mended[:-1]]
    path = write(tmp_path / "data", {"a.jsonl": "\n".join(rows) + "\n"}) / "a.jsonl"
    dataset = skip(path)
    assert [(f.split, f.line) for f in dataset.findings] == [("test", 11), ("train", 12)]
    assert [sum(corpus.ledger.rejected.values()) for corpus in dataset.values()] == [1, 1]
    shown = context(dataset, RowIndex(dataset), dataset.findings[0]).rows
    assert (shown[10][0], shown[13][0]) == (frame.text[9], frame.text[10])
    loaders.decide(dataset, "exclude", [("a.jsonl", 11)])
    loaders.decide(skip(path), "correct", [("a.jsonl", 12)], text={"": mended})
    expected = pd.concat([frame[:10], pd.DataFrame([json.loads(mended)]), frame[10:]])
    dataset = loaders.load(path)
    assert served(dataset) == groups(expected)
    assert loaders.export(dataset, tmp_path / "copy").warnings == ()
    assert served(clean(tmp_path / "copy")) == groups(expected)


@pytest.mark.parametrize("name", NAMES)
def test_correcting_the_cell_moves_the_row(tmp_path, name):
    path = save(tmp_path / name, frame := table())
    row, other = frame.index[frame.split == "train"][:2]
    loaders.decide(loaders.load(path), "correct", [place(path, row)], text={"split": "test"})
    frame.loc[row, "split"] = "test"
    dataset = loaders.load(path)
    assert served(dataset) == groups(frame)
    assert {s: corpus.ledger.used for s, corpus in dataset.items()} == frame.groupby("split").size().to_dict()
    loaders.decide(dataset, "correct", [place(path, other)], text={"split": "tset"})
    with pytest.raises(loaders.DataError, match="names none of the splits"):
        loaders.load(path)


def test_diff_tells_a_row_that_changed_its_split(tmp_path):
    old = save(tmp_path / "old" / "a.csv", frame := table())
    row = frame.index[frame.split == "train"][3]
    frame.loc[row, "split"] = "test"
    result = loaders.diff(old, save(tmp_path / "new" / "a.csv", frame.drop(50)))
    found = sorted((each.sort, each.old.line) for each in result.rows)
    assert found == [("moved", row + 2), ("removed", 52)]


def test_a_recipe_detects_nothing_and_stops_at_a_new_value(tmp_path, monkeypatch):
    path = save(tmp_path / "a.csv", frame := table())
    Recipe.of(dataset := loaders.load(path), BATCHING).save(file := tmp_path / "recipe.toml")
    save(path, frame)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "loaders.detect.resolving", None)
        assert fingerprints(Recipe.open(file).load()) == fingerprints(dataset)
        save(path, pd.concat([frame, table(1, values=["test_hard"])]))
        with pytest.raises(loaders.DataError, match=r"a\.csv:62 is new"):
            Recipe.open(file).load("train")
    assert run("plan", file, "-o", file)[0] == 0
    assert list(Recipe.open(file).load()) == ["train", "dev", "test", "test_hard"]


def test_diff_knows_ids_that_only_count_the_file_s_rows(tmp_path):
    frames = {"old": table(), "new": table().drop(7)}
    paths = [save(tmp_path / n / "a.csv", each.assign(id=range(len(each)))) for n, each in frames.items()]
    assert [(each.sort, each.old.line) for each in loaders.diff(*paths).rows] == [("removed", 9)]


def test_a_review_of_format_3_holds_in_the_splits():
    """It excludes the test copy of a leak, and one more."""
    data = Path(__file__).parents[1] / "formats" / "misread-1-split-column" / "data"
    frame = pd.read_csv(data / "a.csv")
    frame.loc[12, "text"] = "a mended stone falls."
    assert served(clean(data)) == groups(frame.drop([3, 9]))


def test_a_recipe_of_format_1_that_trained_on_test_rows_says_so_and_can_be_renewed(tmp_path):
    sample = shutil.copytree(Path(__file__).parents[1] / "formats" / "misread-1-split-column", tmp_path / "a")
    with pytest.raises(loaders.DataError, match=r"misread it.*batchlens plan"):
        loaders.Loader.from_recipe(recipe := sample / "recipe.toml")
    assert run("plan", recipe, "-o", recipe)[0] == 0
    assert set(loaders.Loader.from_recipe(recipe).corpus.meta["split"].to_pylist()) == {"train"}
