"""Every key of a turn is used, listed or asked about, and a speaker has one role in the whole corpus."""

import json
import random

import pytest

import loaders
from tests.cli.running import run
from tests.corpora.helpers import clean, fingerprints, only, places, refusal, skip, write
from tests.corpora.test_unseen import save, sentences, verdict

ROLES = ("user", "assistant")
ROWS = 8


def talks(count=ROWS, turns=4):
    said = sentences(count * turns, 11)
    return [said[at : at + turns] for at in range(0, len(said), turns)]


def turns_of(dataset):
    cells = only(dataset).meta["messages"].to_pylist()
    return [[(turn["role"], turn["content"]) for turn in json.loads(cell)] for cell in cells]


def alternating(said, roles=ROLES):
    return [(roles[at % 2], text) for at, text in enumerate(said)]


def spoken(said, name="role", text="content", names=ROLES):
    return [{name: who, text: words} for who, words in alternating(said, names)]


def exchanged(said, asking, answer):
    return [{asking: a, answer: b} for a, b in zip(said[::2], said[1::2], strict=True)]


def numbered(items):
    return {f"turn_{at}": item for at, item in enumerate(items, 1)}


def in_parts(said):
    return [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in alternating(said)]


def under_data(said, names, **others):
    turns = alternating(said, names)
    return [{"turn": who, "data": {**others, "utterance": text}} for who, text in turns]


#: Each makes a row of what is said, and opens with no question.
SHAPES = {
    "messages": lambda s: {"messages": spoken(s)},
    "parts": lambda s: {"messages": in_parts(s)},
    "sharegpt": lambda s: {"conversations": spoken(s, "from", "value", ("human", "gpt"))},
    "role and text": lambda s: {"messages": spoken(s, "role", "text")},
    "roles of a dialogue": lambda s: {"dialogue": spoken(s)},
    "other roles": lambda s: {"messages": spoken(s, names=("USER", "CHATBOT"))},
    "known names": lambda s: {"utterances": spoken(s, "name", "text", ("user", "agent"))},
    "system answers": lambda s: {"turns": spoken(s, "speaker", "utterance", ("USER", "SYSTEM"))},
    "any key for the name": lambda s: {"messages": spoken(s, "type", "content", ("human", "ai"))},
    "text one level deeper": lambda s: {"dialogue": under_data(s, ("user", "assistant"))},
    "xtuner": lambda s: {"conversation": exchanged(s, "input", "output")},
    "firefly": lambda s: {"conversation": exchanged(s, "human", "assistant")},
    "numbered": lambda s: {"chat": numbered(exchanged(s, "Human", "MOSS"))},
    "prompt": lambda s: {"prompt": spoken(s)[:3], "completion": spoken(s)[3:]},
    "history of exchanges": lambda s: {"history": exchanged(s[:2], "user", "bot"), **last(s)},
    "history of turns": lambda s: {"history": spoken(s[:2]), **last(s)},
}
JUDGED = {
    "sides": lambda s: {"chosen": spoken(s), "rejected": spoken([*s[:3], s[0]])},
    "one turn a side": lambda s: {
        "conversations": spoken(s, "from", "value", ("human", "gpt"))[:3],
        "chosen": {"from": "gpt", "value": s[3]},
        "rejected": {"from": "gpt", "value": s[0]},
    },
    "openai": lambda s: {
        "input": {"messages": spoken(s)[:3]},
        "preferred_output": spoken(s)[3:],
        "non_preferred_output": spoken(s)[1:2],
    },
    "verdict": lambda s: {"messages": spoken(s), "label": len(s[0]) % 2 == 0},
}
#: These have no room for another key.
BARE = {
    "names as keys": lambda s: {"dialog": [{who: text} for who, text in alternating(s)]},
    "pairs": lambda s: {"dialog": list(map(list, alternating(s)))},
    "prefixes": lambda s: {"dialog": [f"{who}: {text}" for who, text in alternating(s, ("User", "Bot"))]},
}


def last(said):
    return {"instruction": said[2], "output": said[3]}


def objects_in(value, path=""):
    """The turns, exchanges and parts of a row, with their columns' names."""
    if isinstance(value, list):
        return [found for item in value for found in objects_in(item, path)]
    if not isinstance(value, dict):
        return []
    inner = [found for key, item in value.items() for found in objects_in(item, f"{path}{key}.")]
    is_turn = path and any(isinstance(item, str) for item in value.values())
    return [(path, value), *inner] if is_turn else inner


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize("shape", SHAPES | BARE)
def test_each_shape_is_the_same_chat(tmp_path, shape, suffix):
    dataset = loaders.load(save(tmp_path, suffix, list(map((SHAPES | BARE)[shape], talks()))), cache=False)
    assert turns_of(dataset) == list(map(alternating, talks()))
    assert verdict(dataset).endswith("No file or column is left out.")


@pytest.mark.parametrize("shape", SHAPES | JUDGED)
def test_a_key_that_is_added_to_a_turn_is_listed_or_asked_about(tmp_path, shape, monkeypatch):
    monkeypatch.setattr("loaders.formats.json_lines.SAMPLE_ROWS", 4)
    rng, make = random.Random(shape), (SHAPES | JUDGED)[shape]
    expected = fingerprints(skip(save(tmp_path / "plain", "jsonl", list(map(make, talks())))))
    for trial, (row, is_prose) in enumerate([(1, True), (1, False), (6, True), (6, False)]):
        rows = list(map(make, talks()))
        path, turn = rng.choice(objects_in(rows[row]))
        key = rng.choice(["evidence", "note", "extra"])
        value = "This is a whole sentence of its own." if is_prose else rng.choice([3, 0.5, "x1", True])
        turn[key], name = rng.choice([(value, path + key), ({"own": value}, f"{path}{key}.own")])
        file, options = save(tmp_path / str(trial), "jsonl", rows), {}
        if is_prose:
            with pytest.raises(loaders.DataError, match=name) as raised:
                skip(file, cache=False)
            options = raised.value.question.answers[0]
        dataset = skip(file, cache=False, **options)
        assert (dataset.source.spec.columns[name], name in verdict(dataset)) == ("meta", True)
        assert fingerprints(dataset) == expected


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
def test_a_key_of_turns_is_accounted_for_in_every_container(tmp_path, suffix):
    rows = [{"messages": [{**turn, "score": 7} for turn in spoken(said)]} for said in talks()]
    assert verdict(clean(save(tmp_path / "a", suffix, rows))).endswith("the column messages.score.")
    rows[2]["messages"][1]["evidence"] = "It says so in the book."
    assert "messages.evidence could be data" in str(refusal(save(tmp_path / "b", suffix, rows)))


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
def test_a_key_of_turns_is_meta(tmp_path, suffix):
    rows = [{"messages": [{**turn, "score": at} for turn in spoken(s[:2])]} for at, s in enumerate(talks(2))]
    assert only(clean(save(tmp_path, suffix, rows))).meta["messages.score"].to_pylist() == [[0, 0], [1, 1]]


def test_an_exchange_has_its_system_prompt_context_and_weight(tmp_path):
    first = {"system": "Be kind.", "instruction": "Add.", "input": "1 2", "output": "3", "loss": False}
    second = {"system": "Be kind.", "input": "And now?", "context": "3 4", "output": "7"}
    dataset = clean(save(tmp_path, "jsonl", [{"conversation": [first, second]}]))
    said = alternating(["Add.\n\n1 2", "3", "And now?\n\n3 4", "7"])
    assert turns_of(dataset) == [[("system", "Be kind."), *said]]
    assert (only(dataset)[0]["labels"] != -100).sum() == len(["7", "<eos>"])


def test_exchanges_that_ask_nothing_are_offered_as_text(tmp_path):
    rows = [{"conversation": [{"system": "", "input": "", "output": said[0]}]} for said in talks()]
    assert refusal(save(tmp_path, "jsonl", rows)).question.offers[0] == {
        "kind": "lm",
        "columns": "conversation.output",
    }


def test_marked_steps_are_turns_without_their_marks(tmp_path):
    def exchange(command, result):
        return {
            "Human": "<|Human|>: What is 2 + 2?<eoh>\n",
            "Inner Thoughts": "<|Inner Thoughts|>: None<eot>\n",
            "Commands": f"<|Commands|>: {command}<eoc>\n",
            "Tool Responses": f"<|Results|>:\n{result}\n<eor>\n",
            "MOSS": "<|MOSS|>: It is 4.<eom>\n",
        }

    chat = {"turn_10": exchange("None", "None"), "turn_2": exchange("Calculate(2 + 2)", "4")}
    dataset = clean(save(tmp_path, "jsonl", [{"meta_instruction": "Be exact.", "chat": chat}]))
    asking, answer = alternating(["What is 2 + 2?", "It is 4."])
    steps = [("assistant", "Calculate(2 + 2)"), ("tool", "4")]
    assert turns_of(dataset) == [[("system", "Be exact."), asking, *steps, answer, asking, answer]]
    assert verdict(dataset).endswith("No file or column is left out.")


def test_a_second_system_prompt_is_reported(tmp_path):
    turns = [{"role": "system", "content": "Be brief."}, *spoken(talks()[0])]
    rows = [{"system": system, "messages": turns} for system in ("Be brief.", "Be long.")]
    assert [(f.code, f.line) for f in skip(save(tmp_path, "jsonl", rows)).findings] == [
        ("unrendered-turn", 2)
    ]


def test_columns_beside_the_turns_are_read_when_they_are_named(tmp_path):
    rows = [{"persona": s[4], "messages": spoken(s[:3]), "response": s[3]} for s in talks(turns=5)]
    offer = refusal(file := save(tmp_path, "jsonl", rows)).question.offers[0]
    assert turns_of(clean(file, **offer)) == [[("system", s[4]), *alternating(s[:4])] for s in talks(turns=5)]


def either_begins(key, text, names=("teller", "hearer")):
    """The second of the names begins every fourth row."""
    orders = [names[::-1] if at % 4 == 3 else names for at in range(ROWS)]
    return [spoken(said, key, text, order) for said, order in zip(talks(), orders, strict=True)]


@pytest.mark.parametrize(
    ("column", "key", "text"),
    [("dialog", "speaker", "content"), ("messages", "role", "content"), ("log", "who", "line")],
)
def test_a_name_has_one_role_whoever_begins(tmp_path, column, key, text):
    lists = either_begins(key, text)
    file = save(tmp_path, "jsonl", [{column: turns} for turns in lists])
    offers = refusal(file).question.offers
    assert offers[0]["assistant"] == "hearer"
    assert [offer["assistant"] for offer in offers if "assistant" in offer] == ["hearer", "teller", "second"]
    for name in ("hearer", "teller"):
        expected = [[(ROLES[turn[key] == name], turn[text]) for turn in turns] for turns in lists]
        assert turns_of(skip(file, **offers[0] | {"assistant": name})) == expected
    assert turns_of(clean(file, **offers[0] | {"assistant": "second"})) == list(map(alternating, talks()))
    assert '"teller" and "hearer"' in str(refusal(file, **offers[0] | {"assistant": "nobody"}))


def test_the_assistant_is_kept_in_the_review_and_in_a_recipe(tmp_path):
    file = save(tmp_path, "jsonl", [{"dialog": turns} for turns in either_begins("speaker", "text")])
    expected = only(skip(file, kind="chat", assistant="teller")).fingerprint
    run("review", file, "--kind", "chat", "--set", "columns=dialog", "--set", "assistant=teller")
    assert only(loaders.load(file)).fingerprint == expected
    run("plan", file, "--batch-size", "2", "-o", tmp_path / "recipe.toml")
    assert 'teller = "assistant"' in (tmp_path / "recipe.toml").read_text()
    assert loaders.Loader.from_recipe(tmp_path / "recipe.toml").corpus.fingerprint == expected


def test_a_later_name_without_a_role_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("loaders.formats.json_lines.SAMPLE_ROWS", 4)
    rows = [{"dialog": spoken(said, "speaker", "text", ("user", "agent"))} for said in talks()]
    rows[6]["dialog"][1]["speaker"] = "narrator"
    assert [(f.code, f.line) for f in skip(save(tmp_path, "jsonl", rows)).findings] == [("malformed-row", 7)]


def test_names_that_differ_from_row_to_row_go_by_order(tmp_path):
    rows = [{"log": spoken(s, "speaker", "text", (f"z{at}", f"a{at}"))} for at, s in enumerate(talks())]
    assert turns_of(clean(save(tmp_path, "jsonl", rows))) == list(map(alternating, talks()))


def test_whoever_is_not_the_user_is_the_assistant(tmp_path):
    rows = [{"dialog": spoken(s, "speaker", "text", (f"hero{at}", "user"))} for at, s in enumerate(talks())]
    dataset = skip(save(tmp_path, "jsonl", rows), kind="chat")
    assert turns_of(dataset) == [alternating(said, ROLES[::-1]) for said in talks()]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize("as_turn", [str, lambda text: {"message": text}])
def test_turns_without_roles_are_offered_first_and_alternate(tmp_path, suffix, as_turn):
    file = save(tmp_path, suffix, [{"id": 1, "messages": list(map(as_turn, said))} for said in talks()])
    offer = refusal(file).question.offers[0]
    assert offer == {"kind": "chat", "columns": "messages"}
    assert turns_of(clean(file, **offer)) == list(map(alternating, talks()))
    assert turns_of(skip(file, **offer, assistant="first")) == [alternating(s, ROLES[::-1]) for s in talks()]


@pytest.mark.parametrize("name", ["train.json", "train.jsonl"])
def test_rows_that_are_lists_of_sentences_can_be_a_chat(tmp_path, name):
    rows = [said[: 2 + at % 2 * 2] for at, said in enumerate(talks())]
    write(tmp_path, {name: json.dumps(rows) if name.endswith("json") else "\n".join(map(json.dumps, rows))})
    offer = {"kind": "chat", "columns": "texts"}
    assert offer in refusal(tmp_path).question.offers[:2]
    assert turns_of(clean(tmp_path, **offer)) == list(map(alternating, rows))


def test_a_dialogue_that_is_one_text_is_the_question_to_its_summary(tmp_path):
    file = save(tmp_path, "jsonl", [{"dialogue": f"[{s[0]}", "summary": s[1]} for s in talks()])
    dataset = clean(file, kind="chat", columns="dialogue,summary")
    assert turns_of(dataset) == [alternating([f"[{s[0]}", s[1]]) for s in talks()]


def test_a_row_that_has_lost_its_roles_does_not_alternate(tmp_path):
    rows = [{"messages": spoken(said)} for said in talks()]
    rows[3] = {"messages": [{"content": text} for text in talks()[3]]}
    assert [(f.code, f.line) for f in skip(save(tmp_path, "jsonl", rows)).findings] == [("malformed-row", 4)]


def test_one_answer_settles_the_files_and_the_turns(tmp_path):
    for name, rows in (("data", talks()[:4]), ("other", talks()[4:])):
        lists = [{"said": spoken(s[:2], "name", "text", ("user", "agent")), "gloss": s[2]} for s in rows]
        write(tmp_path, {f"{name}.jsonl": "".join(json.dumps(row) + "\n" for row in lists)})
    offer = refusal(tmp_path).question.offers[0]
    assert (offer["kind"], offer["columns"]) == ("chat", "said")


@pytest.mark.parametrize(
    "options", [{"kind": "chat", "columns": "messages"}, {"columns": "messages.content"}]
)
def test_only_invisible_characters_that_are_read_are_reported(tmp_path, options):
    rows = [{"messages": spoken(said)} for said in talks(3)]
    rows[0]["messages"][0]["place"] = "Main\u200e Street"
    rows[2]["messages"][0]["content"] += "\u200e"
    write(tmp_path, {"a.jsonl": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)})
    assert places(skip(tmp_path, **options).findings) == [("invisible-character", "a.jsonl", 3)]


def test_turns_with_their_text_one_level_deeper_are_a_chat(tmp_path):
    rows = [{"dialogue": under_data(said, ("driver", "assistant"), end_dialogue=False)} for said in talks()]
    (path := tmp_path / "train.json").write_text(json.dumps(rows))
    dataset = clean(path)
    assert turns_of(dataset) == list(map(alternating, talks()))
    assert dataset.source.spec.columns["dialogue.data.end_dialogue"] == "meta"
