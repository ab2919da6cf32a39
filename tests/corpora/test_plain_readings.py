"""A wide table is first offered as one input and one target, and nothing of it is lost in silence."""

import json

import pytest

import loaders
from loaders.checks.summary import kind_advice
from loaders.formats import json_lines
from loaders.io import text
from tests.corpora.helpers import clean, only, places, refusal, texts, write
from tests.corpora.test_whole_readings import as_jsonl

TOWNS = ["Oslo", "Lima", "Cairo", "Quito"]
DAYS = [(day, TOWNS[day % 4]) for day in range(24)]


def saved(folder, rows):
    write(folder, {"train.jsonl": as_jsonl(rows)})
    return folder


def offers(path):
    return [dict(offer) for offer in refusal(path).question.offers]


def test_a_tag_that_training_lacks_is_found_at_its_row(tmp_path):
    sentence = "We\tO\nsaw\tO\n{}\t{}\n\n".format
    train = "".join(sentence(town, "B-town") for _, town in DAYS)
    test = sentence("Bergen", "B-town") * 99 + sentence("Ann", "B-person")
    write(tmp_path, {"train.conll": train, "test.conll": test})
    (found,) = (f for f in loaders.check(clean(tmp_path)).findings if f.code == "unseen-tag")
    assert (places([found]), found.position) == ([("unseen-tag", "test.conll", 397)], 2)
    assert found.message == 'The tag "B-person" in tags never occurs in train.'


def test_tags_are_known_by_their_look_and_lemmas_are_none(tmp_path):
    def row(word, mark):
        return {"words": ["See", word], "lemmas": ["see", word.lower()], "marks": ["v", mark]}

    train = [row(f"Town{day}", "n") for day, _ in DAYS]
    write(tmp_path, {"train.jsonl": as_jsonl(train), "dev.jsonl": as_jsonl([row("A", "n"), row("B", "x")])})
    findings = loaders.check(clean(tmp_path, columns="words,lemmas,marks")).findings
    assert [(f.field, f.line) for f in findings if f.code == "unseen-tag"] == [("marks", 2)]


@pytest.mark.parametrize("chunk_bytes", [20, 1 << 20])
def test_empty_lists_are_counted_wherever_they_lie(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(text, "CHUNK_BYTES", chunk_bytes)
    rows = [{"notes": [{"text": "We drove on and on."}] * count} for count in (0, 2, 0, 0, 1, 0)]
    write(tmp_path, {f"train-0000{at}-of-00002.jsonl": as_jsonl(rows) for at in range(2)})
    corpus = only(clean(tmp_path, rows="notes"))
    assert (corpus.ledger.read, corpus.ledger.used, corpus.ledger.dropped) == (14, 6, {"empty list": 8})
    assert list(corpus.origin.lines) == [1, 2, 3, 1, 2, 3]


def scored(*names):
    return [
        {**{name: f"On day {day} {name} saw {town}." for name in names}, "year": 1990 + day, "score": day / 5}
        for day, town in DAYS
    ]


def test_the_score_of_two_sentences_is_advised_as_the_label(tmp_path):
    assert 'set label="score"' in kind_advice(clean(saved(tmp_path, scored("sentence1", "sentence2"))))
    assert kind_advice(clean(tmp_path, label="none")) == ""


def test_a_table_without_a_target_names_the_option(tmp_path):
    advice = kind_advice(clean(saved(tmp_path, scored("text"))))
    assert advice == 'The model gets no label. To have it predict score, set label="score".'
    assert only(labelled := clean(tmp_path, label="score")).label[5] == 1.0
    assert kind_advice(labelled) == ""


@pytest.mark.parametrize("names", [("en", "de"), ("article", "summary")])
def test_the_score_of_a_text_with_its_target_is_left_alone(tmp_path, names):
    assert kind_advice(clean(saved(tmp_path, scored(*names)))) == ""


def test_a_question_goes_with_the_answer_and_passage_of_its_language(tmp_path):
    rows = [
        {
            "question_en": f"Where were we on day {day}?",
            "question_de": f"Wo waren wir am Tag {day}?",
            "answer_en": f"In {town}, on day {day}.",
            "answer_de": f"In {town}, am Tag {day}.",
            "abstract": f"On day {day} we drove to {town}, and slept there.",
            "abstract_de": f"Am Tag {day} fuhren wir nach {town} und schliefen dort.",
        }
        for day, town in DAYS
    ]
    assert offers(saved(tmp_path, rows))[:2] == [
        {"columns": "abstract,question_en,answer_en"},
        {"columns": "abstract_de,question_de,answer_de"},
    ]


def test_an_offer_that_rejects_rows_for_a_null_comes_last(tmp_path):
    rows = [
        {
            "question_text": f"Where were we on day {day}?",
            "query": f"SELECT town WHERE day = {day}" if day else None,
            "answer_text": f"{town} {day}",
        }
        for day, town in DAYS
    ]
    found = offers(saved(tmp_path, rows))
    assert found[0] == {"columns": "question_text,answer_text"}
    rejecting = ["query" in offer["columns"] for offer in found]
    assert rejecting == sorted(rejecting)


def test_no_column_is_offered_with_its_near_copy(tmp_path):
    rows = [
        {
            "act": f"inform(day={day}, place={town})",
            "masked_act": f"inform(day={day}, place=X)",
            "text": f"On day {day} we drove to {town}.",
            "masked_text": f"On day {day} we drove to X.",
        }
        for day, town in DAYS
    ]
    found = [offer["columns"] for offer in offers(saved(tmp_path, rows))]
    assert found[:2] == ["act,text", "masked_act,masked_text"]
    assert not any("act,masked_act" in each or "text,masked_text" in each for each in found)


def test_choices_come_with_the_right_ones_and_their_count_is_no_label(tmp_path):
    rows = [
        {
            "question": f"Where were we on day {day}?",
            "answers": {letter: f"In {town} for {day} {letter}" for letter in "abc"},
            "correct_answers": ["a", "c"][: 1 + day % 2],
            "num_correct": 1 + day % 2,
        }
        for day, town in DAYS
    ]
    corpus = only(clean(saved(tmp_path, rows)))
    assert list(corpus.fields) == ["question", "answers.a", "answers.b", "answers.c", "correct_answers"]
    assert corpus.label is None


def test_a_source_is_the_least_likely_label(tmp_path):
    rows = [
        {
            "sentence": f"On day {day} we saw {town}.",
            "fluent": int(day % 3 == 0),
            "fault": ["none", "order", "case"][day % 3],
            "book_source": town,
        }
        for day, town in DAYS
    ]
    assert [o["label"] for o in offers(saved(tmp_path, rows))] == ["fluent", "fault", "book_source", "none"]


def test_questions_keep_the_answers_of_their_own_list(tmp_path):
    def asked(day, count):
        return [
            {"query": f"Who spoke in hour {n}?", "answer": f"Guide {day} did, {n}."} for n in range(count)
        ]

    rows = [
        {
            "topics": [{"topic": f"The way to {town}"}, {"topic": f"The costs of day {day}"}],
            "broad": asked(day, 1),
            "narrow": asked(day, 3),
            "minutes": [{"content": f"On day {day} we drove to {town}, and slept there."}] * 9,
        }
        for day, town in DAYS
    ]
    found = offers(saved(tmp_path, rows))
    assert found[:2] == [{"rows": r, "columns": "minutes.content,query,answer"} for r in ("narrow", "broad")]
    assert not any("topic" in offer["columns"] and "answer" in offer["columns"] for offer in found)


def test_each_turn_is_a_row_and_its_file_is_sampled_once_a_shape(tmp_path, monkeypatch):
    def turn(day, town):
        state = [{"slot": "town", "value": town}, {"slot": "day", "value": f"day {day}"}]
        return {"state": state, "guest": {"text": f"Take me to {town} on day {day}."}}

    rows = [
        {"turns": [turn(*each), *[{**turn(*each), "host": {"text": f"Is it day {each[0]} then?"}}] * 4]}
        for each in DAYS
    ]
    write(tmp_path, {"train.json": json.dumps(rows)})
    sampled, parse = [], json_lines.JsonLines._first_objects
    monkeypatch.setattr(json_lines.JsonLines, "_first_objects", lambda t: sampled.append(t) or parse(t))
    with pytest.raises(loaders.DataError) as raised:
        loaders.load(tmp_path)
    assert len(sampled) <= 5
    assert (first := raised.value.question.offers[0]) == {"rows": "turns", "columns": "guest.text,host.text"}
    assert len(only(clean(tmp_path, **first))) == 5 * len(DAYS)


@pytest.mark.parametrize("opened", ["talk.jsonl", "."])
def test_plain_text_under_the_name_of_json(tmp_path, opened):
    write(tmp_path, {"talk.jsonl": "<start>\n[Ann] Come in.\n7\n[Bo] Thank you.\n"})
    assert 'seems to be plain text. To read it as running text, set kind="lm"' in str(
        refusal(tmp_path / opened)
    )
    corpus = only(clean(tmp_path / opened, kind="lm"))
    assert len(corpus) == 4
    assert "[Ann] Come in." in str(texts(corpus))


def test_broken_json_is_no_plain_text(tmp_path):
    write(tmp_path, {"talk.jsonl": "{'text': 'Come in.'}\n{'text': 'Thank you.'}\n"})
    assert "plain text" not in str(refusal(tmp_path / "talk.jsonl", kind="lm"))


def test_a_column_without_a_name_is_called_a_column(tmp_path):
    rows = [
        [
            [f"M: Where are we on day {day}?", f"W: We are in {town}.", "M: That is far."],
            [{"question": "Where are they now?", "choice": TOWNS, "answer": town}],
        ]
        for day, town in DAYS
    ]
    write(tmp_path, {"train.json": json.dumps(rows)})
    assert refusal(tmp_path).cause.startswith("Each row has a list in column 1,")


@pytest.mark.parametrize("is_locked", [True, False])
def test_a_recipe_of_format_1_gets_no_score(tmp_path, is_locked):
    data = saved(tmp_path / "data", scored("sentence1", "sentence2"))
    recipe = 'format = 1\n[data]\npath = "data"\nkind = "table"\n[batching]\nbatch_size = 24\n'
    if is_locked:
        recipe += f'[fingerprints]\ntrain = "{only(clean(data, label="none")).fingerprint}"\n'
    write(tmp_path, {"r.toml": recipe})
    (batch,) = loaders.Loader.from_recipe(tmp_path / "r.toml", "train")
    assert len(batch["sentence1"]) == 24
    assert "label" not in batch
