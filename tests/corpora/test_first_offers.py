"""The first offer is the reading that the data was made for."""

import json

import pandas as pd
import pytest

from loaders.kinds.reading import model_gets
from tests.corpora.helpers import clean, lines, only, refusal, skip, texts, write
from tests.corpora.test_whole_readings import as_csv, as_jsonl

TOWNS = ["Oslo", "Lima", "Cairo", "Quito"]


def first_offer(path):
    return dict(refusal(path).question.offers[0])


def questions(as_answers, count):
    return [
        {
            "title": f"Journey {at}",
            "context": f"On day {at} we drove to {town}, and slept there.",
            "question": f"Where did we drive on day {at}?",
            "answers": as_answers([town, f"to {town}", town][:count]),
        }
        for at, town in enumerate(TOWNS * 2)
    ]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    "as_answers",
    [
        lambda said: [{"text": text, "answer_start": 21} for text in said],
        lambda said: {"text": said, "answer_start": [21] * len(said)},
        list,
    ],
)
def test_one_answer_in_train_and_three_in_dev(tmp_path, suffix, as_answers):
    for split, count in (("train", 1), ("dev", 3)):
        rows = questions(as_answers, count)
        if suffix == "jsonl":
            write(tmp_path, {f"{split}.jsonl": as_jsonl(rows)})
        else:
            pd.DataFrame(rows).to_parquet(tmp_path / f"{split}.parquet")
    expected = [(row["context"], row["question"], row["answers"][0]) for row in questions(list, 1)]
    assert list(map(texts, (dataset := clean(tmp_path)).values())) == [expected, expected]
    assert "more than the first item of answers" in model_gets(dataset.source.spec, ())


def test_a_text_that_is_a_list_only_in_another_split_is_asked_about(tmp_path):
    train = [{"article": f"It rained on day {at}.", "summary": f"Day {at} was wet."} for at in range(6)]
    test = [row | {"summary": [row["summary"], "There was rain."]} for row in train]
    write(tmp_path, {"train.jsonl": as_jsonl(train), "test.jsonl": as_jsonl(test)})
    assert texts(clean(tmp_path, **first_offer(tmp_path))["test"]) == [tuple(row.values()) for row in train]


def test_items_that_are_several_only_in_another_split_are_kept_apart(tmp_path):
    for split, count in (("train", 1), ("dev", 2)):
        edits = [{"fixed": f"He goes home, take {at}."} for at in range(count)]
        rows = [{"text": f"He go home on day {at}.", "edits": edits} for at in range(6)]
        write(tmp_path, {f"{split}.jsonl": as_jsonl(rows)})
    assert list(map(len, clean(tmp_path, **first_offer(tmp_path)).values())) == [6, 12]


@pytest.mark.parametrize("piece", ["name", "text"])
def test_the_type_of_an_entity_is_its_label(tmp_path, piece):
    rows = [
        {
            "text": f"Ann flew to {town} on day {at}.",
            "entities": [
                {piece: "Ann", "span": [0, 3], "type": "person"},
                {piece: town, "span": [12, 12 + len(town)], "type": "place"},
            ],
        }
        for at, town in enumerate(TOWNS * 2)
    ]
    offers = refusal(write(tmp_path, {"train.jsonl": as_jsonl(rows)})).question.offers
    corpus = only(clean(tmp_path, **offers[0]))
    assert texts(corpus)[:2] == [(rows[0]["text"], "Ann"), (rows[0]["text"], "Oslo")]
    assert [corpus.classes[label] for label in corpus.label] == ["person", "place"] * 8
    assert not any("span" in offer.get("columns", "") for offer in offers)


def test_a_forum_is_a_chat_and_its_ids_and_addresses_are_no_labels(tmp_path):
    rows = [
        {
            "questionID": at // 6,
            "questionTitle": f"Why is plant {at} dying?",
            "questionText": f"I water plant {at} every day, and yet its leaves fall.",
            "page": f"https://example.org/{at // 6}",
            "answerText": f"Water it only every {at} days.",
        }
        for at in range(24)
    ]
    offers = refusal(write(tmp_path, {"forum.csv": as_csv(rows)})).question.offers
    assert offers[0] == {"kind": "chat", "columns": "questionTitle,questionText,answerText"}
    assert not any("label" in offer for offer in offers)


def test_a_column_for_each_language_is_a_translation(tmp_path):
    languages = ["indonesian", "ngaju", "english", "javanese"]
    rows = [{name: f"Sentence {at} in {name}." for name in languages} for at in range(6)]
    offers = refusal(write(tmp_path, {"train.csv": as_csv(rows)})).question.offers
    assert offers[:3] == [{"source": "english", "target": n} for n in ("indonesian", "javanese", "ngaju")]


def stories(folder, column, listed=TOWNS):
    write(folder, {f"{town}.txt": f"We came to {town} at night.\nIt was cold there.\n" for town in TOWNS})
    rows = [{"name": town, column: 1830 + at % 2} for at, town in enumerate(listed)]
    return write(folder, {"info.csv": as_csv(rows)})


def test_texts_with_an_index_are_one_split(tmp_path):
    dataset = clean(stories(tmp_path, "year"))
    assert {split: len(corpus) for split, corpus in dataset.items()} == {"train": 8}


def test_a_table_that_lists_fewer_is_no_index(tmp_path):
    assert refusal(stories(tmp_path, "year", TOWNS[:3])).code == "choose-files"


@pytest.mark.parametrize(("ending", "kind"), [("", "chat"), ("?", "chat"), (".", None)])
def test_bare_lists_are_a_chat_unless_they_are_sentences_of_documents(tmp_path, ending, kind):
    rows = [[f"we met on day {at} at {hour}{ending}" for hour in range(2 + at % 3)] for at in range(24)]
    assert first_offer(write(tmp_path, {"train.json": json.dumps(rows)})).get("kind") == kind


def test_a_dialogue_that_is_asked_about_is_no_chat(tmp_path):
    rows = [
        {
            "dialogue": [f"A: Shall we go to {town}?", "B: Yes, let us go there."],
            "question": f"Where do they go on day {at}?",
            "choice": ["To the sea", f"To {town} by train"],
            "answer": f"To {town} by train",
        }
        for at, town in enumerate(TOWNS * 2)
    ]
    write(tmp_path, {"train.jsonl": as_jsonl(rows)})
    assert first_offer(tmp_path) == {"columns": "dialogue,question,choice,answer"}


@pytest.mark.parametrize(
    "columns",
    [
        {"device": [0], "outdoors": [0], "noisy": [0], "mood": [0, 1]},
        {"is_odd": [True, False, False], "bias": ["odd", "other", "none"], "mood": ["sad", "glad"]},
    ],
)
def test_a_constant_or_derived_column_is_not_the_likeliest_label(tmp_path, columns):
    rows = [
        {"text": f"This is remark {at}."} | {name: own[at % len(own)] for name, own in columns.items()}
        for at in range(210)
    ]
    assert first_offer(write(tmp_path, {"train.csv": as_csv(rows)})) == {"label": "mood"}


@pytest.mark.parametrize("options", [{"columns": "en,de"}, {"source": "en", "target": "de"}])
def test_invisible_characters_count_only_in_the_cells_that_are_read(tmp_path, options):
    rows = [
        "note,en,de",
        "a\u200bb,Good day.,Guten Tag.",
        "a\u200bb,Good\u200e night.,Gute Nacht.",
        "ab,Thank you.,Dan\u200bke.",
        '"a\nb\u200bc",Good luck.,Viel Erfolg.',
    ]
    dataset = skip(write(tmp_path, {"train.csv": "\n".join(rows) + "\n"}), **options)
    assert lines(dataset.findings, "invisible-character") == [3, 4]


def test_a_file_that_is_chosen_with_opposite_classes_is_a_further_class(tmp_path):
    names = ("neg", "pos", "q")
    write(
        tmp_path,
        {f"{name}.txt": "".join(f"We saw {town} in a {name} way.\n" for town in TOWNS) for name in names},
    )
    corpus = only(clean(tmp_path, files="neg.txt,pos.txt,q.txt"))
    assert (corpus.classes, corpus.label.tolist()) == (names, [0] * 4 + [1] * 4 + [2] * 4)


def test_latin_words_above_sentences_in_another_script_are_a_header(tmp_path):
    rows = [
        "\t".join(f"고양이를 {at}마리나 키우고 있어{end}" for end in ("요.", ".", "라.")) for at in range(9)
    ]
    write(tmp_path, {"styles.tsv": "\n".join(["formal\tinformal\tking", *rows])})
    assert all("1" not in offer.values() for offer in refusal(tmp_path).question.offers)
    assert len(only(clean(tmp_path, source="formal", target="king"))) == 9


def test_a_paper_beside_running_text_is_not_read(tmp_path):
    text = "".join(f"We drove on to {town}, and slept there.\n" for town in TOWNS)
    write(tmp_path, {"notes.txt": text, "paper.pdf": b"%PDF-1.4\n" + bytes(range(256)) * 40})
    assert list(skip(tmp_path, kind="lm")) == ["notes"]
