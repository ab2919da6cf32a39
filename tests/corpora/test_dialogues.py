"""Dialogues open with at most one answer, and their loss falls on just what the assistant says."""

import random

import pytest

import loaders
from tests.cli.running import run
from tests.corpora.helpers import fingerprints, only, refusal, skip
from tests.corpora.test_turn_rows import chats, errors, grouped, turn_rows
from tests.corpora.test_turn_rows import save as save_table
from tests.corpora.test_turns import ROLES, alternating, spoken, talks, turns_of
from tests.corpora.test_unseen import save, verdict

CONTAINERS = ["jsonl", "parquet", "csv"]


def learned(dataset):
    """The words of each row that carry loss."""
    corpus = only(dataset)
    tokens = corpus.fields["input_ids"].vocab.tokens
    return [[tokens[id] for id in corpus[at]["labels"] if id != -100] for at in range(len(corpus))]


def assert_reads(dataset, dialogues):
    assert turns_of(dataset) == dialogues
    said = [" ".join(f"{text} <eos>" for role, text in own if role == "assistant") for own in dialogues]
    assert learned(dataset) == [text.split() for text in said]


def pairs(said):
    return zip(said[::2], said[1::2], strict=True)


PARTS = {
    "objects": lambda a, b: {"usr": {"transcript": a, "slu": [{"act": "ask"}]}, "sys": {"sent": b, "n": 1}},
    "texts": lambda a, b: {"customer": a, "operator": b},
    "longer keys": lambda a, b: {"user_utterance": a, "system_response": b},
    "usual keys": lambda a, b: {"question": {"text": a}, "answer": {"text": b}},
}


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize("shape", PARTS)
def test_the_parts_of_an_exchange_are_two_turns(tmp_path, shape, suffix):
    rows = [{"dial": [PARTS[shape](*pair) for pair in pairs(said)]} for said in talks()]
    assert_reads(skip(save(tmp_path, suffix, rows)), list(map(alternating, talks())))


@pytest.mark.parametrize(
    "item",
    [
        lambda a, b: {"user_utterance": {"text": b}} | ({"system_utterance": {"text": a}} if a else {}),
        lambda a, b: {"system_transcript": a, "transcript": b},
    ],
)
def test_a_part_that_only_the_first_exchange_lacks_comes_first(tmp_path, item):
    rows = [{"turns": [item(*pair) for pair in pairs(["", *said])]} for said in talks(turns=5)]
    dataset = skip(file := save(tmp_path, "jsonl", rows))
    assert_reads(dataset, list(map(alternating, talks(turns=5))))
    run("plan", file, "--batch-size", "2", "-o", tmp_path / "recipe.toml")
    assert (
        loaders.Loader.from_recipe(tmp_path / "recipe.toml").corpus.fingerprint == only(dataset).fingerprint
    )


def test_parts_whose_keys_may_only_be_sorted_ask_who_speaks_first(tmp_path):
    rows = [{"turns": [{"agent": a, "customer": b} for a, b in pairs(said)]} for said in talks()]
    error = refusal(file := save(tmp_path, "jsonl", rows))
    assert error.cause == "In each exchange, does agent speak first or second?"
    assert_reads(skip(file, assistant="first"), [alternating(said, ROLES[::-1]) for said in talks()])
    assert turns_of(skip(file, assistant="second"))[0] == alternating([talks()[0][at] for at in (1, 0, 3, 2)])


def test_a_part_without_its_text_is_an_error(tmp_path):
    rows = [{"dial": [PARTS["objects"](*pair) for pair in pairs(said)]} for said in talks()]
    del rows[2]["dial"][1]["usr"]["transcript"]
    assert [line for line, _ in errors(skip(save(tmp_path, "jsonl", rows)))] == [3]


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize(("history", "answer"), [("context", "response"), ("past_convo", "tutorResponses")])
def test_a_history_ends_with_the_user_and_only_its_answer_is_learned(tmp_path, history, answer, suffix):
    dialogues = [said[at % 2 :] for at, said in enumerate(talks())]
    rows = [
        {history: s[:-1], answer: [s[-1], "That is another way."] if answer.endswith("s") else s[-1]}
        for s in dialogues
    ]
    offer = refusal(file := save(tmp_path, suffix, rows)).question.offers[0]
    assert offer == {"kind": "chat", "columns": f"{history},{answer}"}
    dataset = skip(file, **offer)
    assert turns_of(dataset) == [alternating(s[::-1], ROLES[::-1])[::-1] for s in dialogues]
    assert learned(dataset) == [[*said[-1].split(), "<eos>"] for said in dialogues]
    assert (f"Only the first of {answer} is read." in dataset.notes) == answer.endswith("s")


def test_a_history_without_its_answer_is_an_error(tmp_path):
    rows = [{"history": said[:3], "replies": said[3:]} for said in talks()]
    rows[1]["replies"] = []
    dataset = skip(save(tmp_path, "jsonl", rows), kind="chat", columns="history,replies")
    assert errors(dataset) == [(2, "The row has no replies.")]


def test_passages_beside_a_question_are_no_history(tmp_path):
    rows = [{"context": said[:2], "query": said[2], "response": said[3]} for said in talks()]
    offers = refusal(save(tmp_path, "jsonl", rows)).question.offers
    assert {"kind": "chat", "columns": "context,response"} not in offers


@pytest.mark.parametrize(("key", "text"), [("role", "content"), ("speaker", "lines")])
def test_a_turn_may_be_a_list_of_lines(tmp_path, key, text):
    lines = [[[line, "And so on."] for line in said] for said in talks()]
    dataset = skip(save(tmp_path, "jsonl", [{"messages": spoken(own, key, text)} for own in lines]))
    assert_reads(dataset, [alternating(map("\n".join, own)) for own in lines])


@pytest.mark.parametrize("name", ["train.csv", "train.jsonl"])
def test_scattered_rows_of_lines_are_sorted_into_chats(tmp_path, name):
    rows = [{**row, "utterance": [row["utterance"], "So it is."]} for row in turn_rows()]
    random.Random(0).shuffle(rows)
    path = save_table(tmp_path / name, rows)
    dataset = skip(path, **refusal(path).question.offers[0])
    ids = list(dict.fromkeys(row["conv_id"] for row in rows))
    rows.sort(key=lambda row: (ids.index(row["conv_id"]), row["turn_no"]))
    assert_reads(dataset, grouped({**row, "utterance": "\n".join(row["utterance"])} for row in rows))


def test_a_review_of_scattered_rows_reaches_the_clean_copy(tmp_path):
    rows = sorted(turn_rows(), key=lambda row: row["speaker"])
    dataset = skip(path := save_table(tmp_path / "train.csv", rows), kind="chat")
    assert chats(dataset) == grouped(turn_rows())
    loaders.decide(dataset, "correct", [(path.name, 2)], text={"messages.0.utterance": "Well, that is new."})
    loaders.decide(dataset, "exclude", [(path.name, 3)])
    loaders.export(skip(path, kind="chat"), tmp_path / "out")
    next(row for row in rows if row["turn_no"] == 0)["utterance"] = "Well, that is new."
    wanted = save_table(tmp_path / "wanted.csv", [row for row in rows if row["conv_id"] != "c1"])
    assert (tmp_path / "out" / path.name).read_text() == wanted.read_text()


def test_scattered_turns_with_one_number_have_no_order(tmp_path):
    rows = sorted(turn_rows(), key=lambda row: row["speaker"])
    rows.append({**rows[0], "utterance": "This is another one."})
    ((line, message),) = errors(skip(save_table(tmp_path / "train.csv", rows), kind="chat"))
    assert (line, message.startswith("The turn_no does not tell the order")) == (2, True)


@pytest.mark.parametrize("turn", [lambda who, text: {"speaker": who, "text": text}, "{}: {}".format])
def test_of_three_speakers_one_is_the_assistant_by_place_or_by_name(tmp_path, turn):
    casts = [[f"Ann{'a' * at}", f"Bo{'b' * at}", "Cy"][:: 1 if at % 4 else -1] * 2 for at in range(8)]
    dialogues = [list(zip(cast, said, strict=True)) for cast, said in zip(casts, talks(turns=6), strict=True)]
    file = save(tmp_path, "jsonl", [{"dialog": [turn(*each) for each in own]} for own in dialogues])
    offers = [offer["assistant"] for offer in refusal(file).question.offers]
    assert offers == ["cy", "second", "first", "third"]
    for offer, place in zip(offers, (None, 1, 0, 2), strict=True):
        names = ["Cy" if place is None else cast[place] for cast in casts]
        expected = [[(ROLES[w == n], t) for w, t in own] for n, own in zip(names, dialogues, strict=True)]
        assert_reads(skip(file, assistant=offer), expected)


def test_numbered_speakers_go_by_their_names(tmp_path, monkeypatch):
    monkeypatch.setattr("loaders.formats.json_lines.SAMPLE_ROWS", 4)
    names = [(f"operator_{at // 3}", f"customer_{at}") for at in range(8)]
    rows = [{"log": spoken(said, "name", "text", own)} for said, own in zip(talks(), names, strict=True)]
    assert_reads(skip(save(tmp_path, "jsonl", rows)), [alternating(said, ROLES[::-1]) for said in talks()])


@pytest.mark.parametrize(
    "names", [("seeker", "supporter"), ("Patient", "Doctor"), ("customer", "driver"), ("driver", "system")]
)
def test_names_that_tell_who_serves_need_no_question(tmp_path, names):
    rows = [{"topic": "cars", "events": spoken(said, "speaker", "text", names)} for said in talks()]
    dataset = skip(file := save(tmp_path, "jsonl", rows))
    assert_reads(dataset, list(map(alternating, talks())))
    assert f'The assistant is "{names[1].lower()}".' in dataset.notes
    assert fingerprints(skip(file, kind="chat")) == fingerprints(dataset)


@pytest.mark.parametrize(
    "names",
    [("doctor", "nurse"), ("agent_1", "agent_2"), ("doctor", "teacher"), ("doctor", "patient", "mother")],
)
def test_names_that_leave_a_doubt_are_asked_about(tmp_path, names):
    turns = [[{"speaker": names[at % len(names)], "text": t} for at, t in enumerate(s)] for s in talks()]
    assert refusal(save(tmp_path, "jsonl", [{"events": own} for own in turns])).code == "choose-assistant"


@pytest.mark.parametrize("other", ["label", "sentiment", "summary"])
def test_a_label_or_prose_beside_the_turns_is_asked_about(tmp_path, other):
    rows = [
        {"log": spoken(s[:4], "speaker", "text"), other: s[4] if other == "summary" else "ab"[at % 2]}
        for at, s in enumerate(talks(turns=5))
    ]
    assert refusal(save(tmp_path, "jsonl", rows)).code == "choose-columns"


def test_a_dialogue_that_is_asked_about_is_a_passage(tmp_path):
    rows = [
        {"meeting": spoken(s[:4], "speaker", "text"), "queries": [{"query": s[4], "answer": s[5]}] * 2}
        for s in talks(turns=6)
    ]
    assert refusal(save(tmp_path, "jsonl", rows)).question.offers[0]["rows"] == "queries"


@pytest.mark.parametrize("row", [1, 6])
def test_slots_are_meta_and_sentences_among_them_are_asked_about(tmp_path, row, monkeypatch):
    monkeypatch.setattr("loaders.formats.json_lines.SAMPLE_ROWS", 4)
    rows = [{"turns": spoken(said, "speaker", "text")} for said in talks()]
    rows[row]["turns"][0]["state"] = {"place": "The Old Town Hall"}
    assert "turns.state.place" in verdict(skip(save(tmp_path / "a", "jsonl", rows)))
    rows[row]["turns"][0]["state"]["note"] = "She wants to be there by noon."
    assert "turns.state.note" in refusal(save(tmp_path / "b", "jsonl", rows)).cause


def test_acts_tell_that_the_assistant_begins(tmp_path):
    acts = ("sys_greet", "usr_inform") * 2
    rows = [{"log": [{"text": t, "acts": [a]} for t, a in zip(s, acts, strict=True)]} for s in talks()]
    error = refusal(file := save(tmp_path, "jsonl", rows))
    assert error.cause == "Is this a table, or a chat with its turns in log, where the assistant begins?"
    assert_reads(skip(file, **error.question.offers[0]), [alternating(s, ROLES[::-1]) for s in talks()])
