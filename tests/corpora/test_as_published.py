"""Labels, splits and variants as data sets are published: read rightly, or asked about."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loaders.checks.summary import reading_sentence
from tests.cli.running import run
from tests.corpora.helpers import asked, clean, only, refusal, skip, write
from tests.corpora.saved import OTHER, PROSE, TURNS, save


def test_splits_are_known_in_any_spelling(tmp_path):
    for name in ("MTS-TrainingSet.csv", "MTS-ValidationSet.csv", "MTS-testset.csv", "latest.csv"):
        save(tmp_path / name, {"text": PROSE})
    assert list(clean(tmp_path)) == ["train", "latest", "dev", "test"]


def test_pairs_in_one_script_without_spaces_ask_about_their_label(tmp_path):
    rows = "".join(
        f"花呗怎么还款第{c}次\t花呗还款怎么办第{c}次\t{n % 2}\n" for n, c in enumerate("一二三四五六")
    )
    answer = refusal(write(tmp_path, {"train.txt": rows})).question.answers[1]
    assert only(clean(tmp_path, **answer | {"label": 3})).label.tolist() == [0, 1] * 3


@pytest.mark.parametrize("names", [["joy", "fear", "anger"], ["entailment_label_en"]])
def test_columns_that_could_be_labels_are_asked_about(tmp_path, names):
    flags = {name: [(n >> at) % 2 for n in range(24)] for at, name in enumerate(names)}
    save(tmp_path / "train.csv", {"text": [f"{PROSE[n % 4]} {n}" for n in range(24)], **flags})
    assert asked(tmp_path)[1].choices == {"label": ["none", *names]}
    assert refusal(tmp_path, columns="text").choices == {"label": ["none", *names]}


def test_answers_that_are_marked_bad_are_dropped_and_counted(tmp_path):
    path = save(tmp_path / "a.jsonl", {"messages": TURNS, "label": [True, False, False, True]})
    corpus = only(clean(path, **refusal(path).question.answers[0]))
    assert (corpus.origin.lines.tolist(), corpus.ledger.dropped) == ([1, 4], {"answer marked bad": 2})


def test_questions_on_files_and_on_columns_come_together(tmp_path):
    three = {"a": PROSE, "b": OTHER, "c": PROSE[::-1]}
    for name in ("train.jsonl", "test.jsonl", "test_hard.jsonl"):
        save(tmp_path / name, three)
    save(tmp_path / "solutions.jsonl", {"a": PROSE, "guess": OTHER})
    choices = refusal(tmp_path).choices
    assert (choices["files"][1], choices["columns"][0]) == ("train.jsonl,test.jsonl", "a,b,c")
    assert list(clean(tmp_path, files=choices["files"][1], columns=choices["columns"][0])) == [
        "train",
        "test",
    ]


def test_configurations_are_asked_about_with_their_columns(tmp_path):
    for name in ("val.et.jsonl", "test.et.jsonl", "val.it.jsonl", "test.it.jsonl"):
        save(tmp_path / name, {"a": PROSE, "b": OTHER, "c": PROSE[::-1]})
    answer = {
        name: values[-1 if name == "files" else 0] for name, values in refusal(tmp_path).choices.items()
    }
    assert list(clean(tmp_path, **answer)["dev"].fields) == ["a", "b", "c"]


def test_a_file_that_may_hold_all_splits_is_asked_about(tmp_path):
    for name, rows in {"train.csv": PROSE, "test.csv": OTHER, "all.csv": PROSE + OTHER}.items():
        save(tmp_path / name, {"text": rows})
    assert list(clean(tmp_path, **asked(tmp_path)[1].answers[1])) == ["train", "test"]


def test_no_recipe_picks_one_of_several_files_by_itself(tmp_path):
    data = write(tmp_path / "data", {"law.txt": "\n".join(PROSE), "news.txt": "\n".join(OTHER)})
    assert "training takes only law, and not news" in reading_sentence(clean(data))
    plan = ("plan", data, "--batch-size", 2, "-o", tmp_path / "r.toml")
    assert [run(*plan)[0], run(*plan, "--set", "files=news.txt")[0]] == [2, 0]


def test_a_date_is_no_text_beside_an_empty_column(tmp_path):
    save(tmp_path / "a.csv", {"text": [""] * 3, "date": ["2020-01-01", "2020-01-02", "2020-01-03"]})
    assert list(only(skip(tmp_path)).fields) == ["text"]


@pytest.mark.parametrize("values", [[0, 1], [True, False], ["yes", "no"], [1.0, 0.833, 0.5, 0.0]])
def test_a_lone_column_of_yes_and_no_is_asked_about(tmp_path, values):
    save(tmp_path / "a.csv", {"text": [f"{PROSE[n % 4]} {n}" for n in range(24)], "spam": (values * 12)[:24]})
    assert "label" in refusal(tmp_path).choices
    assert "spam as the label" in reading_sentence(clean(tmp_path, label="spam"))


def test_spans_beside_a_text_are_asked_about_and_may_be_none(tmp_path):
    spans = [[{"span": [0, 3], "type": "thing"}], [], *[[{"span": [1, 2], "type": "place"}] * 2] * 2]
    save(tmp_path / "a.jsonl", {"text": PROSE, "entities": spans})
    assert "entities.span" in asked(tmp_path)[1].text
    assert "holds objects" in str(refusal(tmp_path, columns="text,entities"))
    corpus = only(clean(tmp_path, columns="text,entities.span"))
    assert corpus.lengths("entities.span").tolist() == [2, 0, 4, 4]


@pytest.mark.parametrize("split", ["eval", "unsupervised"])
def test_a_saved_split_is_named_by_its_folder(tmp_path, split):
    for folder, rows in {"train": PROSE + PROSE, split: OTHER}.items():
        (tmp_path / folder).mkdir()
        pq.write_table(pa.table({"text": rows}), tmp_path / folder / "data-00000-of-00001.parquet")
    assert list(clean(tmp_path)) == ["train", split]


def test_a_workbook_is_no_running_text(tmp_path):
    pd.DataFrame({"text": PROSE}).to_excel(tmp_path / "a.xlsx", index=False)
    assert "Open it as a table" in str(refusal(tmp_path / "a.xlsx", kind="lm"))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize(
    "columns", [{"text": PROSE}, {"en": PROSE, "de": OTHER}, {"prompt": PROSE, "completion": OTHER}]
)
def test_rows_that_a_column_marks_as_test_are_not_trained_on_unasked(tmp_path, name, columns):
    data = tmp_path / "data"
    data.mkdir()
    save(data / name, {**columns, "split": ["test", "Train", "train ", "dev"]})
    answer = refusal(data).question.answers[0]
    assert run("review", data, "--set", f"where={answer['where']}")[0] == 0
    corpus = only(clean(data))
    field = next(iter(corpus.fields.values()))
    assert (len(corpus), corpus.ledger.dropped["another split"]) == (2, 2)
    assert reading_sentence(clean(data)).endswith("rows without split=Train.")
    assert [PROSE[row + 1] in field.text(row) for row in range(2)] == [True, True]
    assert set(field.vocab.tokens).isdisjoint(
        set(PROSE[0].split()) - set(" ".join([*PROSE[1:3], *OTHER]).split())
    )
    assert [len(only(clean(data, where=where))) for where in ("split=test", "all")] == [1, 4]
    assert run("export", data, "-o", tmp_path / "copy")[0] == 0
    assert only(clean(tmp_path / "copy")).fingerprint == corpus.fingerprint


def test_a_column_that_repeats_its_file_s_split_asks_nothing(tmp_path):
    for split in ("train", "test"):
        save(tmp_path / f"{split}.csv", {"text": PROSE, "split": [split] * 4})
    assert list(clean(tmp_path)) == ["train", "test"]


def test_a_header_may_be_named_as_one_of_its_classes(tmp_path):
    rows = "".join(
        f"{PROSE[n % 4]} {n}\t{n % 2 == 0}\t{('hate', 'none', 'rude')[n % 3]}\n" for n in range(24)
    )
    write(tmp_path, {"train.tsv": f"comments\tis_biased\thate\n{rows}"})
    assert refusal(tmp_path).choices["label"] == ["none", "is_biased", "hate"]
    assert len(only(clean(tmp_path, label="hate"))) == 24


def test_sides_are_paired_within_the_folder_of_their_split(tmp_path):
    sides = {"seq.in": PROSE, "seq.out": OTHER}
    for split, rows in {"train": 4, "test": 2}.items():
        write(tmp_path / split, {name: "\n".join(lines[:rows]) for name, lines in sides.items()})
    dataset = clean(tmp_path, kind="translation", files="train,test")
    assert {split: len(corpus) for split, corpus in dataset.items()} == {"train": 4, "test": 2}


def test_devtest_is_held_out(tmp_path):
    for name in ("devtest.jsonl", "trainmodel.jsonl"):
        save(tmp_path / name, {"text": PROSE})
    assert list(clean(tmp_path)) == ["trainmodel", "devtest"]
