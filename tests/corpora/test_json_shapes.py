"""JSON whose rows are not one object a line, nor one array."""

import json
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders.io import text
from tests.corpora.helpers import clean, only, refusal, texts, write

FACTS = [
    ("Bees make honey and wax.", ["What do bees make?", "Who makes wax?", "Who makes honey?"]),
    ("A spider has eight legs.", ["How many legs has a spider?"]),
    ("Nobody asks about this.", []),
]
CHATS = [
    [{"role": "user", "content": question}, {"role": "assistant", "content": context}]
    for context, questions in FACTS
    for question in questions
]
UTTERANCES = {f"u{at}": {"words": words, "speaker": "s1"} for at, words in enumerate(FACTS[0][1])}


def squad(facts=FACTS):
    """With the keys in the order of SQuAD 2.0, where a paragraph's text follows its questions."""
    paragraphs = [
        {
            "qas": [{"id": q[-6:], "question": q, "answers": []} for q in questions],
            "context": context,
            "id": 7,
        }
        for context, questions in facts
    ]
    return {"data": [{"paragraphs": paragraphs, "title": title} for title in ("One", "Two")], "version": 2.0}


def questions_of(document):
    return [
        (article["title"], paragraph["context"], each["question"])
        for article in document["data"]
        for paragraph in article["paragraphs"]
        for each in paragraph["qas"]
    ]


def copied(tmp_path, name, excluded, corrected, **options):
    loaders.decide(loaders.load(tmp_path / "data", **options), "exclude", [(name, at) for at in excluded])
    for at, new in corrected.items():
        loaders.decide(loaders.load(tmp_path / "data", **options), "correct", [(name, at)], text=new)
        # Other rows of these files share the corrected texts.
        with warnings.catch_warnings(action="ignore"):
            dataset = loaders.load(tmp_path / "data", on_error="skip", **options)
        loaders.decide(dataset, "accept", "uncorrected-copy")
    assert loaders.export(loaders.load(tmp_path / "data", **options), tmp_path / "copy").warnings == ()
    return (tmp_path / "copy" / name).read_text()


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("chunk", [8, 1 << 20])
def test_a_question_is_a_row_with_its_paragraph(tmp_path, monkeypatch, indent, chunk):
    monkeypatch.setattr(text, "CHUNK_BYTES", chunk)
    write(tmp_path, {"dev.json": json.dumps(squad(), indent=indent)})
    corpus = only(clean(tmp_path, columns="title,context,question"))
    assert texts(corpus) == questions_of(squad())
    assert corpus.meta["paragraphs_id"].to_pylist() == [7] * 8


def test_a_copy_of_nested_rows_changes_only_those_that_were_decided(tmp_path):
    write(tmp_path, {"data/dev.json": json.dumps(squad())})
    corrected = {2: {"context": "Bees make wax."}, 5: {"question": "Which?"}}
    copy = json.loads(copied(tmp_path, "dev.json", [4, 8], corrected, columns="context,question"))
    expected = questions_of(squad())
    expected[1], expected[4] = ("One", "Bees make wax.", "Who makes wax?"), ("Two", FACTS[0][0], "Which?")
    assert questions_of(copy) == expected[:3] + expected[4:7]
    assert ("spider" in str(copy), "Nobody" in str(copy), copy["version"]) == (False, True, 2.0)


def test_rows_under_one_key(tmp_path):
    document = {"name": "facts", "keywords": ["a", "b"], "rows": [{"text": fact} for fact, _ in FACTS]}
    dataset = clean(write(tmp_path, {"data/train.json": json.dumps(document, indent=1)}) / "data")
    assert texts(only(dataset)) == [(fact,) for fact, _ in FACTS]
    assert "Any keys beside rows are not read" in " ".join(dataset.notes)
    del document["rows"][0]
    assert copied(tmp_path, "train.json", [1], {}) == json.dumps(document, indent=1)


@pytest.mark.parametrize(
    ("copies", "cause"), [(1, "does not show what its rows are"), (12_000, "has lists under")]
)
def test_a_second_list_of_rows_is_never_passed_over(tmp_path, copies, cause):
    rows = [{"text": fact} for fact, _ in FACTS]
    assert cause in str(
        refusal(write(tmp_path, {"a.json": json.dumps({"data": rows * copies, "more": rows})}))
    )


def test_a_report_beside_the_data_is_not_taken_for_it(tmp_path):
    report = {"model": "small", "epochs": [{"loss": 2.5, "note": "It went well enough."}]}
    write(tmp_path, {"train.json": json.dumps(CHATS), "report.json": json.dumps(report, indent=1)})
    assert list(clean(tmp_path)) == ["train"]


def test_nested_rows_that_repeat_a_long_text_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("loaders.io.limits.MIN_INFLATED_BYTES", 1 << 20)
    write(tmp_path, {"dev.json": json.dumps(squad([("Long text. " * 5000, ["Why?"] * 500)]))})
    assert refusal(tmp_path, columns="context,question").code == "too-large"


def test_a_document_that_is_cut_short_says_where(tmp_path):
    content = json.dumps(squad(), indent=1)[:-300]
    error = refusal(write(tmp_path, {"dev.json": content}), columns="question")
    assert (error.file, error.line) == ("dev.json", content.count("\n") + 1)


@pytest.mark.parametrize("indent", [None, 1])
def test_rows_under_their_ids(tmp_path, indent):
    write(tmp_path, {"data/dev.json": json.dumps(UTTERANCES, indent=indent)})
    corpus = only(clean(tmp_path / "data", columns="words"))
    assert texts(corpus) == [(row["words"],) for row in UTTERANCES.values()]
    assert corpus.meta["id"].to_pylist() == list(UTTERANCES)
    expected = {"u1": {"words": "New words.", "speaker": "s1"}, "u2": UTTERANCES["u2"]}
    copy = copied(tmp_path, "dev.json", [1], {2: {"words": "New words."}}, columns="words")
    assert copy == json.dumps(expected, indent=indent)


def test_columns_of_ids_are_not_taken_for_rows(tmp_path):
    frame = {"text": {"row_a": "a b", "row_b": "c d"}, "label": {"row_a": 0, "row_b": 1}}
    corpus = only(clean(write(tmp_path, {"frame.json": json.dumps(frame)})))
    assert (corpus.meta["index"].to_pylist(), corpus.text(1, "text")) == (["row_a", "row_b"], "c d")


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("train.jsonl", lambda chats: "".join(json.dumps(chat) + "\n" for chat in chats)),
        ("train.json", lambda chats: json.dumps(chats, indent=1)),
    ],
)
def test_a_list_of_turns_is_a_chat(tmp_path, name, spell):
    write(
        tmp_path,
        {f"data/{name}": spell(CHATS), f"named/{name}": json.dumps([{"messages": c} for c in CHATS])},
    )
    dataset = clean(tmp_path / "data")
    assert (dataset.kind, texts(only(dataset))) == ("chat", texts(only(clean(tmp_path / "named"))))
    expected = [[CHATS[1][0], {"role": "assistant", "content": "Bees."}], *CHATS[2:]]
    assert copied(tmp_path, name, [1], {2: {"messages.1.content": "Bees."}}) == spell(expected)


@pytest.mark.parametrize(("source", "english"), [("en", "en"), ("en", "en-US"), ("*all*", "en")])
def test_english_is_the_source_of_a_tmx_that_begins_without_it(tmp_path, source, english):
    units = [{"de": "Nur deutsch."}, {"de": "Guten Tag.", english: "Good day."}]
    body = "".join(
        "<tu>" + "".join(f'<tuv xml:lang="{k}"><seg>{t}</seg></tuv>' for k, t in unit.items()) + "</tu>"
        for unit in units
    )
    write(
        tmp_path, {"train.tmx": f'<tmx version="1.4"><header srclang="{source}"/><body>{body}</body></tmx>'}
    )
    assert texts(only(loaders.load(tmp_path, on_error="skip"))) == [("Good day.", "Guten Tag.")]


@pytest.mark.parametrize("name", ["train.parquet", "train.arrow"])
def test_a_column_that_holds_prose_only_later_is_asked_about(tmp_path, name):
    rows = [{"text": f"Sentence number {at}.", "more": None} for at in range(300)]
    hashes = []
    for more in (None, "A later remark of some length."):
        rows[250]["more"] = more
        table = pa.Table.from_pylist(rows, pa.schema({"text": pa.string(), "more": pa.string()}))
        if name.endswith("parquet"):
            pq.write_table(table, tmp_path / name, 100)
        else:
            with pa.ipc.new_stream(tmp_path / name, table.schema) as writer:
                writer.write_table(table, 100)
        hashes.append(only(clean(tmp_path, columns="text")).origin.hashes.tolist())
    error = refusal(tmp_path)
    assert (error.code, error.line, hashes[0]) == ("choose-columns", 251, hashes[1])
