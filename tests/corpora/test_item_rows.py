"""Lists inside rows: their items as rows, their first items, and lists of phrases."""

import json

import pandas as pd
import pytest

import loaders
from tests.corpora.helpers import clean, only, refusal, texts, write
from tests.corpora.test_json_shapes import copied

ESSAYS = [
    {
        "id": f"e{at}",
        "sentence": f"He go to shop number {at}.",
        "edits": [{"id": n, "correction": f"He goes to shop {at}\nin way {n}."} for n in range(count)],
    }
    for at, count in enumerate([2, 3, 1, 2])
]
SPELLINGS = {
    "train.jsonl": lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
    "train.json": lambda rows: json.dumps(rows),
    "dev.json": lambda rows: json.dumps({"version": 1, "data": rows}),
}
PAIR = {"rows": "edits", "columns": "sentence,correction"}


def plain(text):
    return " ".join(text.split())


def pairs_of(essays):
    return [(essay["sentence"], plain(edit["correction"])) for essay in essays for edit in essay["edits"]]


def saved(folder, name, rows):
    if name.endswith(".parquet"):
        pd.DataFrame(rows).to_parquet(folder / name)
    elif name.endswith(".csv"):
        pd.DataFrame(rows).to_csv(folder / name, index=False)
    else:
        write(folder, {name: SPELLINGS[name](rows)})
    return folder


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_first_offer_makes_a_row_of_each_item(tmp_path, name):
    offer = refusal(saved(tmp_path, name, ESSAYS)).question.offers[0]
    assert offer == PAIR
    corpus = only(clean(tmp_path, **offer))
    assert texts(corpus) == pairs_of(ESSAYS)
    outer = "data_id" if name == "dev.json" else "parent_id"
    assert corpus.meta[outer].to_pylist() == [essay["id"] for essay in ESSAYS for _ in essay["edits"]]


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_copy_keeps_the_nesting(tmp_path, name):
    write(tmp_path, {f"data/{name}": SPELLINGS[name](ESSAYS)})
    corrected = {at: {"sentence": "He go home." if at == 3 else "He go out."} for at in (3, 4, 5)}
    corrected[8] = {"correction": "He goes."}
    copy = copied(tmp_path, name, [1, 2, 7], corrected, **PAIR)
    _, second, third, fourth = ESSAYS
    expected = [
        {**second, "sentence": "He go home.", "edits": second["edits"][:1]},
        {**second, "sentence": "He go out.", "edits": second["edits"][1:]},
        third,
        {**fourth, "edits": [{"id": 1, "correction": "He goes."}]},
    ]
    assert copy == SPELLINGS[name](expected)


def test_sentences_of_two_languages_in_dialogues_are_pairs(tmp_path):
    turns = [{"no": n, "en_text": f"It is {n} now.", "de_text": f"Es ist jetzt {n}."} for n in range(12)]
    talks = [{"title": f"A talk about time {at}", "lines": turns[at : at + 3]} for at in range(0, 12, 3)]
    dataset = clean(tmp_path, **refusal(saved(tmp_path, "train.json", talks)).question.offers[0])
    assert dataset.kind == "translation"
    assert texts(only(dataset)) == [(turn["en_text"], turn["de_text"]) for turn in turns]


def test_an_item_never_gets_the_outer_value_of_a_key_that_it_lacks(tmp_path):
    rows = [{"text": "The whole story.", "parts": [{"text": "One part."}, {"text": "Two parts."}, {"n": 3}]}]
    dataset = loaders.load(
        saved(tmp_path, "train.jsonl", rows), rows="parts", columns="text", on_error="skip"
    )
    assert texts(only(dataset)) == [("One part.",), ("Two parts.",)]


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [
        ("train.parquet", "edits", "Save the rows as JSON Lines"),
        ("train.csv", "edits", "Save the rows as JSON Lines"),
        ("train.jsonl", "edit", "no row has one"),
        ("train.json", "sentence", "no row has one"),
    ],
)
def test_rows_is_never_passed_over(tmp_path, name, rows, cause):
    saved(tmp_path, name, ESSAYS)
    for columns in ("sentence", "sentence,correction", None):
        assert cause in str(refusal(tmp_path, rows=rows, columns=columns))


def test_files_are_not_offered_if_none_can_be_read(tmp_path):
    files = {f"{name}-train.json": json.dumps([[at, at] for at in range(9)]) for name in ("easy", "hard")}
    error = refusal(write(tmp_path, files))
    assert (error.question, error.code) == (None, "malformed-row")


def test_a_broken_line_is_named(tmp_path):
    lines = SPELLINGS["train.jsonl"](ESSAYS).splitlines()
    lines[2] = lines[2].replace(":", "", 1)
    assert refusal(write(tmp_path, {"train.jsonl": "\n".join(lines)}), **PAIR).line == 3


def test_arrays_with_a_list_of_questions(tmp_path):
    def ask(at):
        return {
            "question": f"Who is in room {at}?",
            "choice": ["The cook is.", "No one is."],
            "answer": f"Cook {at} is.",
        }

    rows = [
        [[f"Room {at} is warm.", "A cook is in it."], [ask(at), ask(at + 5)], f"1-{at}"] for at in range(3)
    ]
    write(tmp_path, {"data/train.json": json.dumps(rows)})
    offer = refusal(tmp_path / "data").question.offers[0]
    assert texts(only(clean(tmp_path / "data", **offer))) == [
        (" ".join(passage), each["question"], " ".join(each["choice"]), each["answer"])
        for passage, questions, _ in rows
        for each in questions
    ]
    copy = copied(tmp_path, "train.json", [1], {4: {"question": "Who?"}}, **offer)
    del rows[0][1][0]
    rows[1][1][1]["question"] = "Who?"
    assert json.loads(copy) == rows


@pytest.mark.parametrize("indent", [None, 1])
def test_rows_under_ids_in_groups(tmp_path, indent):
    groups = {
        room: {f"{room}{at}": {"text": f"Take {at} in the {room}.", "rms": 0.5} for at in range(3)}
        for room in ("hall", "yard")
    }
    write(tmp_path, {"data/all.json": json.dumps(groups, indent=indent)})
    corpus = only(clean(tmp_path / "data", columns="text"))
    found = zip(corpus.meta["group"].to_pylist(), corpus.meta["id"].to_pylist(), texts(corpus), strict=True)
    assert list(found) == [
        (room, key, (row["text"],)) for room in groups for key, row in groups[room].items()
    ]
    copy = copied(tmp_path, "all.json", [3, 4], {5: {"text": "New words."}}, columns="text")
    del groups["hall"]["hall2"], groups["yard"]["yard0"]
    groups["yard"]["yard1"]["text"] = "New words."
    assert copy == json.dumps(groups, indent=indent)


def test_a_length_with_fractions_does_not_displace_the_text(tmp_path):
    rows = [{"text": f"Take {at} in the hall.", "length": at + 0.7} for at in range(4)]
    assert refusal(saved(tmp_path, "train.jsonl", rows)).question.offers[0] == {"columns": "text"}


@pytest.mark.parametrize("name", [*SPELLINGS, "train.parquet"])
def test_first_reads_the_first_object_of_a_list(tmp_path, name):
    offer = {"columns": "sentence,edits.correction", "first": "edits.correction"}
    assert offer in refusal(saved(tmp_path, name, ESSAYS)).question.offers[:2]
    expected = [(essay["sentence"], plain(essay["edits"][0]["correction"])) for essay in ESSAYS]
    assert texts(only(clean(tmp_path, **offer))) == expected


def test_first_is_refused_where_it_cannot_apply(tmp_path):
    saved(tmp_path, "train.csv", ESSAYS)
    assert "no text to read" in str(refusal(tmp_path, columns="sentence,edits", first="edits"))
    with pytest.raises(ValueError, match="name the two columns in pair"):
        loaders.load(tmp_path, source="sentence", target="edits", first="edits")


ANSWERS = [["George Clinton"], ["Topeka"], ["People's Party", "The Left"], ["Oslo"], ["1979"]]


@pytest.mark.parametrize("name", ["train.jsonl", "train.csv", "train.parquet"])
@pytest.mark.parametrize("spell", [list, repr, lambda items: "['" + "', '".join(items) + "']"])
def test_a_list_of_phrases_is_no_list_of_tokens(tmp_path, name, spell):
    rows = [
        {"question": f"What is thing {at}?", "old_question": f"What was it {at}?", "answers": spell(items)}
        for at, items in enumerate(ANSWERS)
    ]
    offer = refusal(saved(tmp_path, name, rows)).question.offers[0]
    assert offer == {"columns": "question,answers", "first": "answers"}
    for options, count in ((offer, 1), ({"columns": "question,answers"}, None)):
        corpus = only(clean(tmp_path, **options))
        words = [" ".join(items[:count]).split() for items in ANSWERS]
        assert [answer.split() for _, answer in texts(corpus)] == words
        assert corpus.fields["answers"].lengths.tolist() == list(map(len, words))


@pytest.mark.parametrize("column", ["tokens", "sentence"])
def test_a_sentence_keeps_its_tokens_that_hold_a_space(tmp_path, column):
    rows = [{column: ["Tôi", "sống", "ở", "Hà Nội", str(at), "năm"]} for at in range(4)]
    corpus = only(clean(saved(tmp_path, "train.jsonl", rows)))
    assert corpus.fields[column].lengths.tolist() == [6] * 4


def test_written_lists_are_no_sides_of_a_translation(tmp_path):
    rows = [{"source": f"What is thing {at}?", "target": items} for at, items in enumerate(ANSWERS)]
    offer = refusal(saved(tmp_path, "train.csv", rows)).question.offers[0]
    assert texts(only(clean(tmp_path, **offer)))[0] == ("What is thing 0?", "George Clinton")
    assert "in pair" in str(refusal(tmp_path, source="source", target="target"))
