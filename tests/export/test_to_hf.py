"""`Corpus.to_hf`: the reviewed rows of any kind, as their files have them."""

import json
import random
import sys

import pyarrow as pa
import pytest

import loaders
from tests.corpora.helpers import only, skip, write
from tests.export.containers import CONTAINERS
from tests.preference.helpers import PAIRS, assistant, save, user

datasets = pytest.importorskip("datasets")


@pytest.mark.parametrize("name", CONTAINERS)
def test_the_rows_are_those_of_files_that_were_edited_alike(tmp_path, name):
    container, rng = CONTAINERS[name], random.Random(0)
    rows = [(f"u{at:03}", *container.texts(rng)) for at in range(8)]
    dataset = skip(write(tmp_path / "data", container.files(rows)), **container.options)
    new = container.texts(rng)
    rows[5] = (rows[5][0], *(new[at] if container.columns[at] else rows[5][at + 1] for at in (0, 1)))
    texts = {column: text for column, text in zip(container.columns, new, strict=True) if column}
    loaders.decide(dataset, "correct", [only(dataset).place(5)], text=texts)
    loaders.decide(dataset, "exclude", [only(dataset).place(2)])
    write(tmp_path / "edited", container.files(rows[:2] + rows[3:]))
    ours, edited = (only(skip(tmp_path / each, **container.options)).to_hf() for each in ("data", "edited"))
    assert (len(ours), ours.features, ours[:]) == (7, edited.features, edited[:])
    assert ours[4] != only(dataset).to_hf()[5]


@pytest.mark.parametrize("name", ["t.jsonl", "t.json", "t.parquet", "t.arrow", "t.csv", "t.xlsx"])
def test_columns_keep_their_names_and_types(tmp_path, name):
    rows = [
        {"id": f"00{n}", "prompt": [user(q)], "completion": [assistant(a)], "label": n > 1, "score": n + 0.5}
        for n, (q, a, _) in enumerate(PAIRS)
    ]
    corpus = only(loaders.load(save(tmp_path / name, rows)))
    assert repr(corpus.to_hf().to_list()) == repr(rows)
    assert corpus.take([3, 0, 3]).to_hf().to_list() == [rows[3], rows[0], rows[3]]
    assert len(corpus.take([]).to_hf()) == 0


def test_turns_with_different_keys_do_not_get_each_other_s(tmp_path):
    calls = [{"name": "add", "arguments": {"a": 1}}, {"name": "half", "arguments": {"a": 0.5, "b": "2"}}]
    rows = [{"messages": [user("Go."), assistant("") | {"tool_calls": [call]}]} for call in calls]
    assert json.dumps(list(only(loaders.load(save(tmp_path / "t.jsonl", rows))).to_hf())) == json.dumps(rows)


def test_a_saved_dataset_keeps_its_features_and_its_binary_columns(tmp_path):
    columns = {"text": [q for q, _, _ in PAIRS], "label": [0, 1, 1, 0], "blob": [b"\0", b"\1", b"", b"\xff"]}
    saved = datasets.Dataset(pa.table(columns)).cast_column("label", datasets.ClassLabel(names=["no", "yes"]))
    saved.to_parquet(path := tmp_path / "train.parquet")
    loaders.decide(loaders.load(path), "correct", [("train.parquet", 2)], text={"text": "Why?"})
    columns["text"][1] = "Why?"
    ours = only(loaders.load(path)).to_hf()
    assert (ours.features, ours[:]) == (saved.features, columns)


def test_rows_that_were_joined_or_cut_come_once_each(tmp_path):
    said = ["a b", "c", "d e f", "g h", "i j k l"]
    path = write(tmp_path, {"train.txt": "\n".join(said)})
    loaders.decide(loaders.load(path), "exclude", [("train.txt", 2)])
    joined = only(loaders.load(path, min_length=5))
    assert (len(joined), joined.to_hf()[:]) == (2, {"text": [said[0], *said[2:]]})
    whole, cut = (skip("demo:kbqa", per_answer=each)["train"] for each in (False, True))
    assert len(cut) > len(whole)
    assert cut.to_hf()[:] == whole.to_hf()[:]


def test_without_datasets_or_files_it_says_what_is_needed(monkeypatch):
    with pytest.raises(ValueError, match="not read from files"):
        loaders.Corpus.from_sequences(tokens=[[1]]).to_hf()
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(ImportError, match=r"batchlens\[datasets\]"):
        loaders.load("demo:lm")["train"].to_hf()
