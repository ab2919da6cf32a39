"""Layouts of published data sets, with made-up rows. `refusal` follows every offer of each question."""

import csv
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders.kinds.reading import model_gets
from tests.corpora.helpers import clean, fingerprints, only, refusal, skip, texts, write

WORDS = ["the", "river", "stone", "light", "garden", "small", "walks", "under", "old", "bird", "sings", "far"]


def sentences(count, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(5, 9))).capitalize() + "." for _ in range(count)]


A, B, C = (sentences(24, seed) for seed in range(3))


def lines(items):
    return "".join(f"{item}\n" for item in items)


def table(rows):
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


def save(folder, suffix, rows):
    folder.mkdir(exist_ok=True)
    path = folder / f"train.{suffix}"
    if suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif suffix == "csv":
        path.write_text(table([rows[0], *(row.values() for row in rows)]))
    else:
        path.write_text(lines(map(json.dumps, rows)))
    return path


def verdict(dataset):
    return model_gets(dataset.source.spec, ())


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize(
    ("column", "keys"),
    [
        ("history", "user bot"),
        ("conversation", "human assistant"),
        ("turns", "question answer"),
        ("dialog", ""),
    ],
)
def test_lists_of_exchanges_are_the_chats_that_their_turns_would_be(tmp_path, suffix, column, keys):
    said = [[(A[at], B[at]), (C[at], A[at + 1])] for at in range(4)]
    items = [[dict(zip(keys.split(), p, strict=True)) if keys else list(p) for p in own] for own in said]
    found = clean(save(tmp_path / "a", suffix, [{"id": at, column: own} for at, own in enumerate(items)]))
    roles = ("user", "assistant")
    turns = [[{"role": r, "content": t} for p in own for r, t in zip(roles, p, strict=True)] for own in said]
    expected = clean(save(tmp_path / "b", "jsonl", [{"messages": own} for own in turns]))
    assert (found.kind, texts(only(found))) == ("chat", texts(only(expected)))


LISTS = {
    "sentences": lambda a, b: {"text": [a, b]},
    "objects": lambda a, b: {"parts": [{"text": a}, {"text": b}]},
    "one object so far": lambda a, b: {"question": a, "answers": [{"text": b}]},
    "pairs to translate": lambda a, b: {"translation": [{"en": a, "de": b}, {"en": b, "de": a}]},
    "tokens of sentences": lambda a, b: {"parts": [{"tokens": a.split()}, {"tokens": b.split()}]},
    "exchanges with more": lambda a, b: {"history": [{"user": a, "bot": b, "evidence": a + b}] * 2},
    "exchanges of any name": lambda a, b: {"faq": [{"question": a, "answer": b}] * 2},
    "speakers and texts": lambda a, b: {"title": a + b, "dialog": [["Ann", a], ["Bo", b]]},
}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize("shape", LISTS)
def test_no_list_is_joined_or_dropped_unasked(tmp_path, suffix, shape):
    error = refusal(save(tmp_path, suffix, list(map(LISTS[shape], A[:6], B))))
    assert error.question.code == "choose-columns"
    if shape == "exchanges of any name":
        assert {"kind": "chat", "columns": "faq"} in error.question.answers


SIDE_FILES = {
    "test_ground_truth.json": json.dumps({str(at): "yes" for at in range(9)}, indent=1),
    "labels.json": '{\n "0": "bad",\n "1": "good"\n}',
    "classes.json": '["bad", "good"]',
    "broken.jsonl": "{oops\n",
    "broken.parquet": b"PAR1 and no more",
    "broken.xlsx": b"PK\x03\x04 and no more",
    "twice.csv": "text,text\nA b c.,D e f.\n",
    "test.xml": "<?xml version='1.0'?><a/>",
    "blob.dat": bytes(range(256)),
}


@pytest.mark.parametrize("corpus", ["all.jsonl", "train.jsonl"])
@pytest.mark.parametrize("name", SIDE_FILES)
def test_a_file_without_rows_is_listed_or_asked_about(tmp_path, corpus, name):
    write(tmp_path, {corpus: lines(json.dumps({"text": a}) for a in A), name: SIDE_FILES[name]})
    try:
        dataset = loaders.load(tmp_path)
    except loaders.DataError:
        dataset = clean(tmp_path, **refusal(tmp_path).question.answers[0])
    assert texts(only(dataset)) == [(a,) for a in A]
    assert name in dataset.source.spec.ignored


def test_a_larger_file_that_cannot_be_read_is_asked_about_with_the_reason(tmp_path):
    error = refusal(write(tmp_path, {"train.xml": "<?xml version='1.0'?><a/>" * 9, "notes.txt": A[0]}))
    assert ("XML" in str(error), error.choices) == (True, {"files": ["notes.txt"]})


def test_a_column_of_few_classes_is_offered_as_the_label_with_the_columns(tmp_path):
    votes = ["yes", "no", "maybe"]
    rows = [
        {"question": a, "contexts": [b, c], "guess": votes[at % 2], "final_decision": votes[at % 3]}
        | {"long_answer": c + a}
        for at, (a, b, c) in enumerate(zip(A, B, C, strict=True))
    ]
    error = refusal(path := save(tmp_path, "jsonl", rows))
    assert 'columns="question,contexts" with label="final_decision"' in str(error)
    assert only(clean(path, columns="question,contexts", label="final_decision")).classes == (
        "maybe",
        "no",
        "yes",
    )


def tags_of(sentence):
    return " ".join("B-thing" if word in ("river", "stone", "bird") else "O" for word in sentence.split())


@pytest.mark.parametrize(
    "names", [("{}/seq.in", "{}/seq.out", "{}/label"), ("{}.words.txt", "{}.tags.txt", "{}.labels.txt")]
)
def test_words_tags_and_labels_by_line_are_one_table(tmp_path, names):
    columns = A, list(map(tags_of, A)), ["find", "book"] * 12
    files = {
        n.format(s): lines(own) for s in ("train", "test") for n, own in zip(names, columns, strict=True)
    }
    dataset = clean(write(tmp_path / "data", files))
    assert texts(dataset["test"]) == list(zip(*columns[:2], strict=True))
    assert dataset["train"].label.tolist() == [1, 0] * 12

    place = dataset["train"].place
    loaders.decide(dataset, "correct", [place(1)], text={"text": "Go on", "tags": "O B-way", "label": "find"})
    loaders.decide(dataset, "exclude", [place(0)])
    loaders.decide(skip(tmp_path / "data"), "accept", "uncorrected-copy")  # test has the same rows
    copy = loaders.export(skip(tmp_path / "data"), tmp_path / "copy").folder
    for name, first, own in zip(names, ("Go on", "O B-way", "find"), columns, strict=True):
        assert (copy / name.format("train")).read_text() == lines([first, *own[2:]])


def test_an_output_with_as_many_words_is_no_tags(tmp_path):
    files = {"train/seq.in": lines(A), "train/seq.out": lines(a.upper() for a in A)}
    assert "source" in refusal(write(tmp_path, files)).choices


def test_a_sample_that_ends_inside_a_long_cell_has_no_broken_rows(tmp_path):
    talks = ["\n".join(f"Well, {text} Yes, it is, indeed" for text in sentences(250, at)) for at in range(8)]
    rows = [(f"D2N{at:03}", talk, note) for at, (talk, note) in enumerate(zip(talks, A, strict=False))]
    dataset = clean(write(tmp_path, {"train.csv": table([("encounter_id", "dialogue", "note"), *rows])}))
    assert list(only(dataset).fields) == ["dialogue", "note"]


def test_metadata_beside_its_table_is_only_listed(tmp_path):
    files = {f"{name}.csv": table([["text"], *zip(own)]) for name, own in (("train", A), ("test", B))}
    files |= {f"{name}_metadata.csv": "id,doctor\n1,Lee\n2,Kim\n" for name in ("train", "test")}
    assert clean(write(tmp_path, files)).source.spec.unread == ["test_metadata.csv", "train_metadata.csv"]


def test_a_file_is_read_and_its_own_parts_are_not(tmp_path):
    wholes = {"train.en": lines(A), "train.de": lines(B)}
    parts = {
        f"train.{tag}.{at:03}": lines(own[12 * at : 12 * at + 12])
        for tag, own in (("en", A), ("de", B))
        for at in (0, 1)
    }
    dataset = clean(write(tmp_path / "a", wholes | parts | {"train.en.vocab": "the\n"}))
    assert fingerprints(dataset) == fingerprints(clean(write(tmp_path / "b", wholes)))
    unread = "train.de.000, train.de.001, train.en.000 and train.en.001"
    assert verdict(dataset).endswith(f"what is in {unread}.")
    assert dataset.notes[-1] == f"Not read: {unread}. Not data: train.en.vocab."


def test_no_offer_reads_two_copies(tmp_path):
    files = {"train.txt": lines(A), "train.000.txt": lines(A[:9]), "train.001.txt": lines(A[9:20])}
    assert refusal(write(tmp_path, files)).choices == {"files": ["train.txt", "train.[0-9]*.txt"]}


@pytest.mark.parametrize("name", ["split", "status", "data"])
def test_only_the_splits_that_a_column_has_are_made(tmp_path, name):
    rows = [{"text": text, name: "train" if at < 250 else "test"} for at, text in enumerate(A * 11)]
    path = save(tmp_path, "jsonl", rows).rename(tmp_path / "all.jsonl")
    assert {split: len(corpus) for split, corpus in clean(path).items()} == {
        "train": 250,
        "test": len(rows) - 250,
    }


def test_trains_among_other_things_are_no_split(tmp_path):
    rows = [{"text": text, "topic": ("train", "taxi")[at % 2]} for at, text in enumerate(A)]
    path = save(tmp_path, "jsonl", rows).rename(tmp_path / "all.jsonl")
    assert len(only(clean(path, label="none"))) == len(A)


def test_numbered_columns_are_shown_by_their_values(tmp_path):
    rows = (f"{a}\t{['OTHER', 'RUDE'][at % 2]}\t{['MILD', 'HARD', 'NONE'][at % 3]}" for at, a in enumerate(A))
    script = "#! /usr/bin/perl -w\nuse strict;\n"
    write(tmp_path, {"train.txt": lines(rows), "score.pl": script, "LICENSE.md/LICENSE.md": "Free to use."})
    assert 'column 2 ("OTHER", "RUDE")' in str(refusal(tmp_path))
    assert verdict(clean(tmp_path, columns="1", label="2")) == (
        "The model gets column 1, with column 2 as the label. It does not get the column 3."
    )


def test_polish_is_no_script(tmp_path):
    assert clean(write(tmp_path, {"train.en": lines(A), "train.pl": lines(B)})).kind == "translation"


def test_rival_labels_are_alternatives(tmp_path):
    rows = [{"Text": a, "Category": "abc"[at % 3], "Polarity": "+-"[at % 2]} for at, a in enumerate(A)]
    assert "Polarity or Category?" in str(refusal(save(tmp_path, "csv", rows)))


@pytest.mark.parametrize("names", [("sent1", "sent2"), ("en", "de")])
def test_a_column_without_a_name_goes_by_its_number(tmp_path, names):
    dataset = clean(
        write(
            tmp_path, {"train.csv": table([("", *names, ""), *zip(range(24), A, B, [""] * 24, strict=True)])}
        )
    )
    assert dataset.source.spec.columns == {"1": "meta"} | dict.fromkeys(names, "field")
    assert only(dataset).meta["1"].to_pylist() == list(map(str, range(24)))


def test_another_spelling_of_the_text_is_no_second_input_unasked(tmp_path):
    rows = [{"transcript": a, "ipa": b, "label": at % 2} for at, (a, b) in enumerate(zip(A, B, strict=True))]
    assert refusal(save(tmp_path, "jsonl", rows)).choices["columns"][:2] == ["transcript", "transcript,ipa"]
