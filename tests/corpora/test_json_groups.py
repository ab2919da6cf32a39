"""JSON whose rows lie in groups or in columns, or run over several lines."""

import io
import json

import pandas as pd
import pytest

import loaders
from tests.corpora.helpers import asked, clean, only, refusal, texts, write
from tests.corpora.test_json_shapes import CHATS, copied

TASKS = [{"instruction": f"What is {at} and one?", "output": f"That makes {at + 1}."} for at in range(6)]
SUBJECTS = {
    "biology": [{"text": "Bees make honey and wax."}, {"text": "A spider has eight legs."}],
    "history": [{"text": "Rome was not built in a day."}],
}
INTENTS = {
    "greeting": ["hi there", "good morning to you", "hello"],
    "see_off": ["see you soon", "bye for now"],
}
FRAME = pd.DataFrame(
    {
        "text": [
            'She said "no" to it.',
            "Grüße aus a/b, 你好.",
            "Two lines\nof plain text.",
            "The last one.",
        ],
        "label": [1, 0, 0, 1],
        "score": [0.5, None, 2.25, -1.0],
        "seen": [True, False, True, True],
    },
    index=[10, 3, 7, 2],
)


def saved(folder, value, name="all.json", indent=1):
    return write(folder, {f"data/{name}": json.dumps(value, indent=indent)}) / "data"


def column(corpus, name):
    return [corpus.text(row, name) for row in range(len(corpus))]


def exam(*numbers):
    questions = [{"question": f"What follows on {at}?", "answer": f"It is {at + 1}."} for at in numbers]
    return {"source": "paper", "questions": questions}


def test_an_array_of_one_object_is_that_row(tmp_path):
    dataset = clean(saved(tmp_path, [[task] for task in TASKS]))
    assert texts(only(dataset)) == texts(only(clean(saved(tmp_path / "flat", TASKS))))
    copy = copied(tmp_path, "all.json", [1], {2: {"output": "Two."}})
    assert copy == json.dumps([[TASKS[1] | {"output": "Two."}], *([t] for t in TASKS[2:])], indent=1)


def test_an_array_of_exchanges_is_a_chat(tmp_path):
    chats = [TASKS[:1], TASKS[1:4], TASKS[4:]]
    named = saved(tmp_path / "named", [{"conversation": chat} for chat in chats])
    assert texts(only(clean(saved(tmp_path, chats)))) == texts(only(clean(named)))


@pytest.mark.parametrize("as_lines", [False, True])
def test_other_objects_in_arrays_are_rows(tmp_path, as_lines):
    arrays = [SUBJECTS["biology"], [], SUBJECTS["history"]]
    content = "".join(json.dumps(each) + "\n" for each in arrays) if as_lines else json.dumps(arrays)
    corpus = only(clean(write(tmp_path, {"all.json": content})))
    assert texts(corpus) == [(row["text"],) for each in arrays for row in each]


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"version": 1, "data": rows, "by": "us"}])
def test_the_name_of_a_list_is_a_column_of_its_rows(tmp_path, wrap):
    corpus = only(clean(saved(tmp_path, wrap(SUBJECTS))))
    assert column(corpus, "text") == [row["text"] for rows in SUBJECTS.values() for row in rows]
    assert list(corpus.to_hf()["group"]) == ["biology", "biology", "history"]
    expected = {"biology": SUBJECTS["biology"][1:], "history": [{"text": "Rome fell."}]}
    assert copied(tmp_path, "all.json", [1], {3: {"text": "Rome fell."}}) == json.dumps(
        wrap(expected), indent=1
    )


def test_a_later_list_is_found_after_a_long_one(tmp_path):
    rows = {
        "biology": [{"text": f"This is fact {at}."} for at in range(8000)],
        "history": SUBJECTS["history"],
    }
    assert len(only(clean(saved(tmp_path, rows, indent=None)))) == 8001


def test_splits_under_a_key_are_splits(tmp_path):
    splits = {"version": 1, "data": {"train": SUBJECTS["biology"], "test": SUBJECTS["history"]}}
    sizes = {split: len(corpus) for split, corpus in clean(saved(tmp_path, splits)).items()}
    assert sizes == {split: len(rows) for split, rows in splits["data"].items()}


def test_lists_of_sentences_are_classes(tmp_path):
    corpus = only(clean(saved(tmp_path, INTENTS)))
    assert column(corpus, "text") == [*INTENTS["greeting"], *INTENTS["see_off"]]
    assert list(corpus.classes) == ["greeting", "see_off"]
    copy = copied(tmp_path, "all.json", [4, 5], {1: {"text": "hey there"}})
    assert json.loads(copy) == {"greeting": ["hey there", *INTENTS["greeting"][1:]], "see_off": []}


def test_a_class_is_found_though_the_first_fills_the_sample(tmp_path):
    intents = {
        name: [f"{name} in way number {at}" for at in range(size)] for name, size in (("ask", 300), ("go", 9))
    }
    assert list(only(clean(saved(tmp_path, intents))).classes) == ["ask", "go"]


def test_equally_long_lists_of_sentences_are_asked_about(tmp_path):
    jokes = {
        "setup": ["Why did it cross?", "Who is there now?"],
        "punchline": ["To get over.", "It is only me."],
    }
    dataset, question = asked(saved(tmp_path, jokes))
    assert len(only(dataset)) == 4
    assert texts(only(clean(tmp_path / "data", **question.answers[1]))) == list(
        zip(*jokes.values(), strict=True)
    )


def test_lists_of_turns_under_ids_are_chats(tmp_path):
    chats = {f"dialogue_{at}": chat for at, chat in enumerate(CHATS)}
    corpus = only(clean(saved(tmp_path, chats)))
    assert texts(corpus) == texts(only(clean(saved(tmp_path / "flat", CHATS))))
    assert corpus.meta["id"].to_pylist() == list(chats)
    copy = json.loads(copied(tmp_path, "all.json", [1, 3, 4], {2: {"messages.1.content": "Bees."}}))
    assert copy == {"dialogue_1": [CHATS[1][0], {"role": "assistant", "content": "Bees."}]}


@pytest.mark.parametrize("under", [None, "data"])
@pytest.mark.parametrize(
    ("shape", "key"),
    [
        (lambda first, second: {"biology": [first], "history": [second]}, "group"),
        (lambda first, second: {"e1": first, "e2": second}, "id"),
        (lambda first, second: {"high": {"e1": first}, "middle": {"e2": second}}, "id"),
    ],
)
def test_rows_leads_into_the_lists_under_keys(tmp_path, shape, key, under):
    def document(*exams):
        return {"version": 1.0, under: shape(*exams)} if under else shape(*exams)

    options = {"rows": "questions", "columns": "question,answer"}
    offers = refusal(saved(tmp_path, document(exam(1, 2), exam(3)))).question.offers
    assert "questions" in [offer.get("rows") for offer in offers]
    corpus = only(clean(tmp_path / "data", **options))
    assert column(corpus, "answer") == ["It is 2.", "It is 3.", "It is 4."]
    assert corpus.meta[key].to_pylist() in (["e1", "e1", "e2"], ["biology", "biology", "history"])
    last = exam(3)
    last["questions"][0]["answer"] = "Four."
    assert json.loads(copied(tmp_path, "all.json", [1], {3: {"answer": "Four."}}, **options)) == document(
        exam(2), last
    )


def test_one_key_cannot_hold_two_versions_of_an_outer_column(tmp_path):
    saved(tmp_path, {"e1": exam(1, 2), "e2": exam(3)})
    with pytest.raises(loaders.DataError, match="rows 1 to 2 share their outer columns"):
        copied(tmp_path, "all.json", [], {1: {"source": "book"}}, rows="questions", columns="source,question")


def as_lists(frame):
    return json.dumps({name: list(cells.values()) for name, cells in json.loads(frame.to_json()).items()})


@pytest.mark.parametrize(
    ("spell", "orient"),
    [
        (lambda frame: frame.to_json(), "columns"),
        (lambda frame: frame.to_json(indent=2, force_ascii=False), "columns"),
        (lambda frame: frame.to_json(orient="split"), "split"),
        (lambda frame: frame.to_json(orient="split", index=False), "split"),
        (as_lists, "columns"),
    ],
)
def test_columns_are_read_as_pandas_reads_them(tmp_path, spell, orient):
    def read(content):
        return pd.read_json(io.StringIO(content), orient=orient)

    frame = read(spell(FRAME))
    corpus = only(clean(write(tmp_path, {"data/all.json": spell(FRAME)}) / "data"))
    rows = corpus.to_hf().to_pandas()
    pd.testing.assert_frame_equal(rows[list(frame)], frame.reset_index(drop=True))
    assert list(map(int, rows.get("index", range(4)))) == list(frame.index)
    expected = FRAME.replace("The last one.", "A new end.").drop(index=10)
    copy = copied(tmp_path, "all.json", [1], {4: {"text": "A new end."}})
    pd.testing.assert_frame_equal(read(copy), read(spell(expected)))


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"text": ["One of them.", "Two of them."], "label": [1]}, "(a list of 2 texts) and "),
        ({"images": [{"file": "a.png"}], "notes": [{"text": "A red car."}], "v": 1}, "(a list of 1 object)"),
        ({"columns": ["text", "text"], "data": [["a b c", "d e f"]]}, "Two columns are named"),
        ({"columns": ["text"], "index": [0, 1], "data": [["a b c"]]}, "has 2 values, but"),
    ],
)
def test_a_refusal_says_what_the_object_holds(tmp_path, document, cause):
    assert cause in str(refusal(saved(tmp_path, document)))


@pytest.mark.parametrize("name", ["all.json", "all.jsonl"])
@pytest.mark.parametrize(("indent", "between"), [(2, "\n"), (2, ""), (None, ""), (None, " ")])
def test_objects_may_follow_each_other_on_any_lines(tmp_path, name, indent, between):
    def spell(rows):
        return between.join(json.dumps(row, indent=indent) for row in rows) + "\n"

    dataset = clean(write(tmp_path, {f"data/{name}": spell(TASKS)}) / "data")
    assert texts(only(dataset)) == texts(only(clean(saved(tmp_path / "flat", TASKS))))
    copy = copied(tmp_path, name, [1, 4], {2: {"output": "Two."}})
    assert copy == spell([TASKS[1] | {"output": "Two."}, TASKS[2], *TASKS[4:]])


def test_a_broken_object_of_several_lines_is_named_by_its_line(tmp_path):
    content = "\n".join(json.dumps(task, indent=1) for task in TASKS).replace('"That makes 3."', "three")
    assert refusal(write(tmp_path, {"all.jsonl": content})).line == 11


def test_lines_stay_lines_if_a_few_are_joined(tmp_path):
    content = "\n".join(map(json.dumps, TASKS)).replace("\n", "", 1)
    assert len(only(loaders.load(write(tmp_path, {"all.jsonl": content}), on_error="skip"))) == 4


def test_a_description_with_lists_is_no_data(tmp_path):
    card = {"name": "facts", "authors": ["The first team", "The second team"], "keywords": ["small data set"]}
    assert refusal(saved(tmp_path, card)).code == "unsupported-format"


@pytest.mark.parametrize("name", ["all.json", "all.parquet"])
def test_a_cell_that_is_a_table_has_a_line_for_each_of_its_rows(tmp_path, name):
    tables = [[["Year", "Title"], ["2015", "Come in"]], [["Year"], ["2016"], ["2017"]]]
    frame = pd.DataFrame({"table": tables, "question": ["What came in 2015?", "Which years are there?"]})
    if name.endswith(".json"):
        frame.to_json(tmp_path / name, orient="records")
    else:
        frame.to_parquet(tmp_path / name)
    corpus = only(clean(tmp_path, columns="table,question", tokenizer="character"))
    assert column(corpus, "table") == ["Year | Title\n2015 | Come in", "Year\n2016\n2017"]
