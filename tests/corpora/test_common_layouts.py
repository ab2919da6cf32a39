"""Layouts that repositories of text data often have: what needs no question, and which offer is first."""

import json

import pytest

from loaders.detect import containers
from loaders.detect.resolving import resolve
from tests.corpora.helpers import clean, only, refusal, texts, write
from tests.corpora.test_keys_and_records import SAID, each

TABLE = "text,label\n" + each("{text},{odd}")


def as_jsonl(make):
    return "".join(json.dumps(make(at, text)) + "\n" for at, text in enumerate(SAID))


def offers(path):
    return list(map(dict, refusal(path).question.offers))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train.stats", '{\n "sentences": 24\n}\n'),
        ("train_stats.txt", "sentences 24\ntokens 192\n"),
        ("train_ids.txt", each("{at}")),
        ("test_urls.txt", each("https://example.org/{at}")),
        ("test_predictions.txt", each("{odd}")),
        ("stopwords.txt", "the\nto\non\nwe\n"),
        ("train_small.csv", "".join(TABLE.splitlines(True)[:9])),
    ],
)
def test_a_leftover_that_is_no_data_is_listed(tmp_path, name, content):
    write(tmp_path, {"train.csv": TABLE, name: content})
    assert len(only(clean(tmp_path))) == 24
    assert name in resolve(tmp_path)[0].ignored


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test_predictions.txt", each("{text}", SAID[:9])),
        ("train_stats.txt", each("{text}", SAID[:9])),
        ("train_1k.csv", "".join(TABLE.splitlines(True)[:9]) + "This row is new.,1\n"),
    ],
)
def test_sentences_under_such_a_name_are_asked_about(tmp_path, name, content):
    write(tmp_path, {"train_9k.csv": TABLE, name: content})
    assert name in refusal(tmp_path).cause


def test_a_sample_of_the_data_is_no_split(tmp_path):
    write(tmp_path, {"data.csv": TABLE, "sample.csv": "".join(TABLE.splitlines(True)[:9])})
    assert list(clean(tmp_path)) == ["data"]


def test_a_further_class_is_offered_with_the_opposites(tmp_path):
    names = ("neg", "neu", "pos", "q")
    write(tmp_path, {f"{name}.txt": each("{text}", SAID[at::4]) for at, name in enumerate(names)})
    assert tuple(only(clean(tmp_path, **offers(tmp_path)[0])).classes) == names


def test_the_cleaned_file_is_offered_before_what_it_was_made_from(tmp_path):
    raw = as_jsonl(lambda at, text: {"text": f"{text} {text}"})
    write(
        tmp_path, {"raw.jsonl": raw, "discarded.txt": each("{text}", SAID[:5]), "clean.txt": each("{text}")}
    )
    assert [offer["files"] for offer in offers(tmp_path)] == ["clean.txt", "raw.jsonl", "discarded.txt"]


def test_short_endings_give_the_direction(tmp_path):
    write(tmp_path, {"train.for": each("{text}"), "train.inf": each("{text}").lower()})
    assert offers(tmp_path)[0] == {"source": "train.inf", "target": "train.for"}


def test_numbered_classes_without_a_header(tmp_path):
    write(tmp_path, {"train.txt": "".join(f"{text}\t{at % 4}\n" for at, text in enumerate(SAID))})
    assert list(only(clean(tmp_path)).label) == [0, 1, 2, 3] * 6


def test_all_choices_are_read_without_a_header(tmp_path):
    rows = (
        f"{text},Stay {at} days,Go in {at} days,Ask {at} men,{'ABC'[at % 3]}\n"
        for at, text in enumerate(SAID)
    )
    write(tmp_path, {"test.csv": "".join(rows)})
    corpus = only(clean(tmp_path))
    assert (list(corpus.fields), corpus.classes) == (list("1234"), tuple("ABC"))


def test_choices_in_a_list_of_objects_are_all_read(tmp_path):
    def row(at, text):
        choices = [{"text": f"For {days + at} days", "label": name} for days, name in enumerate("AB")]
        return {"question": {"stem": text, "choices": choices}, "answerKey": "AB"[at % 2]}

    write(tmp_path, {"train.jsonl": as_jsonl(row)})
    assert texts(only(clean(tmp_path)))[0] == (SAID[0], "For 0 days For 1 days")


def test_a_yes_or_no_answer_is_the_label(tmp_path):
    rows = as_jsonl(
        lambda at, text: {"question": f"Was day {at} dry?", "passage": text, "answer": at % 2 > 0}
    )
    assert list(only(clean(write(tmp_path, {"train.jsonl": rows}))).label) == [0, 1] * 12


def test_parses_and_votes_are_meta(tmp_path):
    def row(at, text):
        label, sides = ("neutral", "entailment")[at % 2], {"sentence1": text, "sentence2": text.upper()}
        parses = {f"{name}_parse": f"(ROOT (S {own}))" for name, own in sides.items()}
        return {"annotator_labels": [label, "neutral"], "gold_label": label, **sides, **parses}

    corpus = only(clean(write(tmp_path, {"train.jsonl": as_jsonl(row)})))
    assert list(corpus.fields) == ["sentence1", "sentence2"]


def test_polarity_is_offered_before_its_category(tmp_path):
    rows = (
        f"{text},{('food', 'price', 'staff')[at % 3]},{('good', 'bad')[at % 2]}\n"
        for at, text in enumerate(SAID)
    )
    write(tmp_path, {"a.csv": "Text,Category,Polarity\n" + "".join(rows)})
    assert offers(tmp_path)[:2] == [{"label": "Polarity"}, {"label": "Category"}]


@pytest.mark.parametrize(
    ("names", "first"),
    [
        ("formal informal robot king chat child", "formal,informal"),
        ("question truth mistake profile confusion conversation", "question,conversation"),
    ],
)
def test_of_many_texts_two_are_offered_first(tmp_path, names, first):
    write(
        tmp_path, {"a.jsonl": as_jsonl(lambda at, text: {n: f"{text[:-1]} as {n}." for n in names.split()})}
    )
    assert offers(tmp_path)[0] == {"columns": first}


def test_a_short_code_is_left_out_of_the_first_offer(tmp_path):
    rows = as_jsonl(lambda at, text: {"poem": text, "marked": text.upper(), "scheme": "A" * at + "B"})
    assert offers(write(tmp_path, {"a.jsonl": rows}))[0] == {"columns": "poem,marked"}


def test_a_question_with_a_short_answer_is_offered_as_a_chat(tmp_path):
    rows = as_jsonl(lambda at, text: {"question": text, "hint": text.upper(), "answer": f"Day {at}"})
    write(tmp_path, {"a.jsonl": rows})
    assert {"kind": "chat", "columns": "question,answer"} in offers(tmp_path)


def test_a_persona_is_offered_with_its_dialogue(tmp_path):
    rows = as_jsonl(
        lambda at, text: {
            "persona": [text, "I like tea."],
            "dialogue": [[f"How was day {at}?", "It was dry."]],
        }
    )
    assert offers(write(tmp_path, {"a.jsonl": rows}))[0] == {"kind": "chat", "columns": "persona,dialogue"}


def test_each_of_many_texts_is_judged_once(tmp_path, monkeypatch):
    names = ["".join(chr(ord("g") + int(digit)) for digit in f"{at:03}") for at in range(520)]
    write(tmp_path, {f"tale{name}.txt": SAID[0] for name in names})
    judged, judge = [], containers._open_table
    monkeypatch.setattr(containers, "_open_table", lambda *given: judged.append(given[0]) or judge(*given))
    assert len(resolve(tmp_path)[0].formats) == len(judged) == 520
