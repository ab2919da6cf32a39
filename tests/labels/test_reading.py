"""Which column is the label, and which numbers its cells become."""

import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders import DataError
from tests.labels.helpers import CONTAINERS, MOODS, TEXTS, labelled, line_of, write

containers = pytest.mark.parametrize("suffix", CONTAINERS)


def train(path, **options):
    return loaders.load(path, **options)["train"]


def question(path, **options):
    with pytest.raises(DataError) as caught:
        loaders.load(path, on_error="skip", **options)
    return caught.value.question


def faults(dataset):
    return [(finding.code, finding.line) for finding in dataset.findings]


@containers
@pytest.mark.parametrize(
    "options", [{}, {"columns": "review,label"}, {"columns": "review"}, {"label": "LABEL"}]
)
def test_a_column_called_label_is_the_label(tmp_path, suffix, options):
    dataset = loaders.load(write(tmp_path / f"train.{suffix}", label=[1, 0, 1, 0], review=TEXTS), **options)
    corpus = dataset["train"]
    assert (list(corpus.fields), corpus.label.tolist(), corpus.classes) == (
        ["review"],
        [1, 0, 1, 0],
        ("0", "1"),
    )
    assert dataset.source.spec.columns == {"label": "label", "review": "field"}
    assert not loaders.check(dataset).findings


@containers
@pytest.mark.parametrize(
    ("cells", "numbers", "dtype", "classes"),
    [
        ([5, 1, 3], [5, 1, 3], "int64", tuple("012345")),
        ([1.0, 0.0, 1.0], [1, 0, 1], "int64", ("0", "1")),
        ([True, False, True], [1, 0, 1], "int64", ("false", "true")),
        (["pos", "neg", "none"], [2, 0, 1], "int64", ("neg", "none", "pos")),
        (["+", "-", "+"], [0, 1, 0], "int64", ("+", "-")),
        ([-1, 1, -1], [-1, 1, -1], "int64", ()),
        ([-2, -1, 2], [-2, -1, 2], "int64", ()),
        ([1999, 2024, 1999], [1999, 2024, 1999], "int64", ()),
        ([0.5, -1.0, 2.25], [0.5, -1, 2.25], "float32", ()),
        ([-100, -3, 7], [-100, -3, 7], "float32", ()),
    ],
)
def test_cells_become_numbers(tmp_path, suffix, cells, numbers, dtype, classes):
    corpus = train(labelled(tmp_path / f"train.{suffix}", cells))
    assert (corpus.label.tolist(), corpus.label.dtype, corpus.classes) == (numbers, dtype, classes)


@containers
@pytest.mark.parametrize("seed", range(3))
def test_the_names_of_all_splits_are_numbered_in_sorted_order(tmp_path, suffix, seed):
    rng, names = random.Random(seed), ["Sci/Tech", "b", "B", "très bien", "好", "a, b", "10", "NA"]
    cells = {"train": rng.choices(names[:-2], k=300), "test": rng.choices(names, k=40)}
    for split, own in cells.items():
        labelled(tmp_path / f"{split}.{suffix}", own)
    classes = sorted({*cells["train"], *cells["test"]})
    for _ in ("read", "from the cache"):
        for split, corpus in loaders.load(tmp_path).items():
            assert list(corpus.classes) == classes
            assert corpus.label.tolist() == list(map(classes.index, cells[split]))


@pytest.mark.parametrize(
    "name", ["Label", "labels", "CLASS", "category", "intent", "sentiment", "gold_label"]
)
def test_names_like_label(tmp_path, name):
    corpus = train(labelled(tmp_path / "train.csv", MOODS, name))
    assert (list(corpus.fields), corpus.label.tolist()) == (["text"], [1, 0, 1, 0])


def test_label_wins_and_its_other_spellings_are_no_input(tmp_path):
    path = write(
        tmp_path / "train.csv", text=TEXTS, sentiment=MOODS, label=[0, 0, 1, 1], label_text=MOODS[::-1]
    )
    corpus = train(path)
    assert (list(corpus.fields), corpus.label.tolist()) == (["text"], [0, 0, 1, 1])
    assert list(corpus.meta) == ["sentiment", "label_text"]


def test_two_labels_of_one_rank_are_a_question(tmp_path):
    path = write(tmp_path / "train.csv", text=TEXTS, coarse_label=[0, 0, 1, 1], fine_label=[0, 1, 2, 2])
    assert question(path).choices == {"label": ["coarse_label", "fine_label", "none"]}
    assert train(path, label="fine_label").label.tolist() == [0, 1, 2, 2]


@pytest.mark.parametrize("cells", [["a", "b", "c", "d"], ["a", "", "a", "b"], ["a"] * 4])
def test_a_weak_name_needs_the_look_of_classes(tmp_path, cells):
    assert train(labelled(tmp_path / "train.csv", cells, "category")).label is None


def test_any_column_can_be_set_and_none_says_that_there_is_none(tmp_path):
    path = write(tmp_path / "train.csv", text=TEXTS, label=[1, 0, 1, 0], score=[3, -1, 0, 1], sim=["0,5"] * 4)
    assert train(path, label="score").label.tolist() == [3, -1, 0, 1]
    assert train(path, label="sim").label.tolist() == [0.5] * 4
    assert train(path, label="none").label is None
    assert list(train(path, label="none", columns="text,label").fields) == ["text", "label"]
    for options, message in [
        ({"label": "stars"}, "no column 'stars'"),
        ({"label": "score", "columns": "score"}, "Name the model's input"),
        ({"label": "score", "columns": "text,label"}, "Batches use the name 'label'"),
    ]:
        with pytest.raises(DataError, match=message):
            loaders.load(path, **options)


@pytest.mark.parametrize(
    "cells",
    [[[1, 2], [0], [2], [1]], ["8,20", "3", "8", "20"], [["a", "b"], ["a"], ["b"], ["a"]], TEXTS[::-1]],
)
def test_lists_and_prose_are_no_label(tmp_path, cells):
    path = labelled(tmp_path / "train.jsonl", cells)
    assert "label" in question(path).text
    assert train(path, columns="text,label").label is None


def test_a_tag_for_each_token_stays_a_field(tmp_path):
    path = write(tmp_path / "train.jsonl", tokens=[["We", "left"], ["Go"]], labels=[[1, 2], [2]])
    assert (list(train(path).fields), train(path).label) == (["tokens", "labels"], None)
    with pytest.raises(DataError, match="a list in each row"):
        loaders.load(path, label="labels")


@containers
@pytest.mark.parametrize(
    ("cells", "gap"),
    [([0, 1], None), ([0, 1], -1), (["a", "b"], None), (["a", "b"], "-"), ([True, False], None)],
)
def test_a_row_without_a_label_is_an_error_only_in_training(tmp_path, suffix, cells, gap):
    path = labelled(tmp_path / f"train.{suffix}", [*cells, gap, *cells])
    labelled(tmp_path / f"test.{suffix}", [gap, cells[0]])
    with pytest.raises(DataError, match="has no label in label"):
        loaders.load(tmp_path)
    dataset = loaders.load(tmp_path, on_error="skip")
    assert faults(dataset) == [("missing-label", line_of(path, 2))]
    assert dataset["train"].ledger.rejected == {"missing-label": 1}
    assert dataset["test"].label.tolist() == [-100, dataset["train"].label[0]]
    assert "There is none in 1 row of train and 1 row of test." in " ".join(dataset.notes)


@containers
@pytest.mark.parametrize(("cells", "gap"), [([0, 1], -100), ([0.5, 4.0], np.nan)])
@pytest.mark.parametrize("hidden", [{}, {"label": [-1, -1]}, {"label": [None, None]}])
def test_a_test_split_may_hide_its_labels(tmp_path, suffix, cells, gap, hidden):
    labelled(tmp_path / f"train.{suffix}", cells)
    write(tmp_path / f"test.{suffix}", text=TEXTS[:2], **hidden)
    np.testing.assert_array_equal(loaders.load(tmp_path)["test"].label, [gap, gap])


def test_minus_one_that_may_be_a_class_is_a_question(tmp_path):
    path = labelled(tmp_path / "train.csv", [-1, 0, 1] * 10)
    assert question(path).choices == {"unlabelled": ["none", "-1"]}
    assert train(path, unlabelled="none").label.tolist() == [-1, 0, 1] * 10
    assert train(path, unlabelled="-1", on_error="skip").label.tolist() == [0, 1] * 10


def test_rows_after_the_sample_are_held_to_the_same_form(tmp_path):
    path = labelled(tmp_path / "train.jsonl", [0, 1] * 150 + ["maybe", [0, 1], 1e30])
    assert faults(loaders.load(path, on_error="skip")) == [("bad-label", line) for line in (301, 302, 303)]
    assert train(labelled(path, [0, 1] * 150 + [0.5])).label[-2:].tolist() == [1, 0.5]
    assert loaders.load(labelled(tmp_path / "test.csv", [None] * 250 + [10, 9]))["test"].label[-1] == 9


def test_the_names_of_a_class_label_are_the_classes(tmp_path):
    def save(split, labels, names):
        stated = {"info": {"features": {"topic": {"names": names, "_type": "ClassLabel"}}}}
        table = pa.table({"text": TEXTS, "topic": labels}, metadata={"huggingface": json.dumps(stated)})
        pq.write_table(table, tmp_path / f"{split}.parquet")

    save("train", [1, 0, 1, 3], ["World", "Sports", "Business"])
    dataset = loaders.load(tmp_path, on_error="skip")
    assert (dataset["train"].classes, faults(dataset)) == (
        ("World", "Sports", "Business"),
        [("bad-label", 4)],
    )
    save("test", [1, 0, 1, 0], ["Sports", "World", "Business"])
    with pytest.raises(DataError, match="numbers its classes as"):
        loaders.load(tmp_path)


@containers
def test_a_label_is_offered_beside_a_pair_and_under_another_name(tmp_path, suffix):
    pairs = write(tmp_path / f"a/train.{suffix}", source=TEXTS, target=TEXTS[::-1], label=[1, 0, 1, 0])
    truths = write(tmp_path / f"b/train.{suffix}", question=TEXTS, answer=[True, False, True, False])
    assert train(truths).label.tolist() == [1, 0, 1, 0]
    truths = write(tmp_path / f"c/train.{suffix}", claim=TEXTS, answer=[True, False, True, False])
    for path in (pairs, truths):
        without, labelling = question(path).answers[:2]
        assert train(path, **without).label is None
        assert train(path, **labelling).label.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("name", ["train.tsv", "train.txt"])
@pytest.mark.parametrize("cells", [MOODS, "1010"])
def test_a_file_without_a_header_takes_one_answer(tmp_path, name, cells):
    (tmp_path / name).write_text(
        "".join(f"{text}\t{cell}\n" for text, cell in zip(TEXTS, cells, strict=True))
    )
    assert train(tmp_path, **question(tmp_path).answers[0]).label.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("texts", "labels"), [("{}_text.txt", "{}_labels.txt"), ("{}.txt", "{}.label"), ("{}/seq.in", "{}/label")]
)
def test_labels_in_a_file_of_their_own(tmp_path, texts, labels):
    for split, count in (("train", 4), ("test", 3)):
        (tmp_path / texts.format(split)).parent.mkdir(exist_ok=True)
        (tmp_path / texts.format(split)).write_text("\n".join(TEXTS[:count]) + "\n\n")
        (tmp_path / labels.format(split)).write_text("\n".join("0101"[:count]))
    dataset = loaders.load(tmp_path)
    assert [corpus.label.tolist() for corpus in dataset.values()] == [[0, 1, 0, 1], [0, 1, 0]]
    assert dataset["train"].text(3, "text") == TEXTS[3]
    (tmp_path / labels.format("test")).unlink()
    assert loaders.load(tmp_path)["test"].label.tolist() == [-100] * 3
    (tmp_path / labels.format("train")).write_text("0\n1\n")
    with pytest.raises(DataError, match="has 2 lines"):
        loaders.load(tmp_path)


def test_an_empty_optional_cell_is_no_error(tmp_path):
    instances = [
        [{"input": given, "output": text}]
        for given, text in zip(["", "two", "", "a goose"], TEXTS, strict=True)
    ]
    path = write(tmp_path / "train.jsonl", instruction=TEXTS[::-1], instances=instances)
    for answer in question(path).answers[:2]:
        dataset = loaders.load(path, **answer)
        assert (len(dataset["train"]), loaders.check(dataset).findings) == (4, ())


def test_true_false_and_blanks_are_no_text(tmp_path):
    dataset = loaders.load(write(tmp_path / "train.csv", text=TEXTS, spam=[True, None, False, True]))
    assert (list(dataset["train"].fields), loaders.check(dataset).findings) == (["text"], ())


def test_lists_of_integers_are_token_ids_only_by_name(tmp_path):
    meta = [{"title": "A stay", "line_ids": [0, 3, 7]}] * 4
    assert list(train(write(tmp_path / "train.jsonl", text=TEXTS, metadata=meta)).fields) == ["text"]
    answers = [{"text": [text[:8]], "answer_start": [0, 14]} for text in TEXTS]
    asked = question(write(tmp_path / "train.jsonl", question=TEXTS, answers=answers))
    assert "answer_start" not in asked.answers[0]["columns"]
    corpus = train(write(tmp_path / "train.jsonl", question=TEXTS, answer_start=[[3, 9]] * 4))
    assert list(corpus.fields) == ["question"]


def test_lists_of_sentences_are_offered(tmp_path):
    columns = {"source": [TEXTS[:3], TEXTS[1:]], "source_labels": [[0, 0, 1], [0, 1, 0]]}
    path = write(
        tmp_path / "train.jsonl", **columns, target=[TEXTS[:1], TEXTS[3:]], title=["On Bees", "On Figs"]
    )
    assert {"columns": "source,target"} in question(path).answers
    assert train(path, columns="source,target").text(0, "source").split() == " ".join(TEXTS[:3]).split()


def test_a_name_may_differ_in_case_or_hold_the_word_binary(tmp_path):
    assert len(train(write(tmp_path / "train.csv", TEXT=TEXTS, n=[1, 2, 3, 4]), columns="text")) == 4
    rows = [{"text": text, "binary_label": at % 2} for at, text in enumerate(TEXTS)]
    corpus = train(write(tmp_path / "train.parquet", row=rows))
    assert (list(corpus.fields), corpus.label.tolist()) == (["row.text"], [0, 1, 0, 1])
