"""Columns inside objects, of mixed types, and beside rows that are not wanted."""

import json

import pytest

import loaders
from tests.corpora.helpers import clean, fingerprints, only, refusal, skip, texts, write
from tests.corpora.test_whole_tasks import TWO, A, B, C, as_jsonl, as_table, offers


def test_answers_inside_objects_are_offered_as_preference_pairs(tmp_path):
    plain, nested = [], []
    for asked, better, worse in zip(A, B, C, strict=True):
        turns = [{"role": "user", "content": asked}]
        plain.append({"prompt": turns, "chosen": better, "rejected": worse})
        nested.append(
            {"talk": turns, "chosen": {"by": "a", "text": better}, "reject": {"by": "b", "text": worse}}
        )
    write(tmp_path, {"plain/train.jsonl": as_jsonl(plain), "nested/train.jsonl": as_jsonl(nested)})
    dataset = clean(tmp_path / "nested", **offers(tmp_path / "nested")[0])
    assert fingerprints(dataset) == fingerprints(clean(tmp_path / "plain"))
    assert only(dataset).meta["chosen.by"].to_pylist() == ["a"] * 60


def test_a_chat_takes_columns_inside_objects(tmp_path):
    pairs = list(zip(A, B, strict=True))
    files = {
        "plain/train.jsonl": as_jsonl({"prompt": a, "completion": b} for a, b in pairs),
        "nested/train.jsonl": as_jsonl(
            {"ask": {"text": a}, "say": {"text": b, "votes": 1}} for a, b in pairs
        ),
    }
    nested = clean(write(tmp_path, files) / "nested", kind="chat", columns="ask.text,say.text")
    assert fingerprints(nested) == fingerprints(clean(tmp_path / "plain"))


def test_files_with_numbered_exchanges_are_a_chat_each(tmp_path):
    for at, said in enumerate(zip(A, B, strict=True)):
        exchange = {"Human": f"<|Human|>: {said[0]}<eoh>", "MOSS": f"<|MOSS|>: {said[1]}<eom>"}
        row = {"conversation_id": at, "chat": {"turn_1": exchange, "turn_2": exchange}}
        write(tmp_path, {f"talk_{at}.json": json.dumps(row, indent=1)})
    dataset = clean(tmp_path)
    assert (dataset.kind, len(only(dataset))) == ("chat", 60)


def test_answers_of_several_types_are_read_whole(tmp_path):
    answers = [[0, 5] if at % 10 == 0 else True if at % 7 == 0 else at / 2 for at in range(60)]
    write(
        tmp_path,
        {"test.jsonl": as_jsonl({"question": q, "answer": a} for q, a in zip(A, answers, strict=True))},
    )
    assert [answer for _, answer in texts(only(clean(tmp_path)))] == list(map(str, answers))


@pytest.mark.parametrize("corrects", [False, True])
def test_a_row_that_where_leaves_out_is_no_error(tmp_path, corrects):
    rows = [{"lang": "de" if at % 3 else "en", "text": text} for at, text in enumerate(A)]
    rows[40]["text"] = rows[41]["text"] = None
    write(tmp_path, {"train.jsonl": as_jsonl(rows)})
    if corrects:
        loaders.decide(
            clean(tmp_path, where="lang=en"), "correct", [("train.jsonl", 1)], text={"text": "New."}
        )
    corpus = only(loaders.load(tmp_path, where="lang=en"))
    assert corpus.ledger == loaders.Ledger(60, 20, dropped={"another lang": 40})
    assert [error.line for error in skip(tmp_path, where="lang=de").findings] == [41, 42]


@pytest.mark.parametrize(
    "header", [("text", "length"), ("text", "length", "label"), ("text", "duration", "label")]
)
def test_a_length_never_displaces_a_text_that_has_no_audio(tmp_path, header):
    write(tmp_path, {"train.csv": as_table(header, *(A, map(len, A), TWO)[: len(header)])})
    assert [row[-1] for row in texts(only(clean(tmp_path, **offers(tmp_path)[0])))] == A


def test_ids_are_never_taken_for_columns(tmp_path):
    def talk(at):
        return [{"speaker": "user", "utterance": A[at]}, {"speaker": "agent", "utterance": B[at]}]

    files = {
        "talks.json": json.dumps({f"tr_{at}": [talk(at)] for at in range(60)}, indent=1),
        "notes.json": json.dumps({f"tr_{at}": [[{"note": A[at]}]] for at in range(60)}, indent=1),
    }
    dataset = clean(write(tmp_path, files) / "talks.json")
    assert (dataset.kind, len(only(dataset))) == ("chat", 60)
    assert refusal(tmp_path / "notes.json").code == "unsupported-format"


def test_the_number_before_a_record_is_its_id(tmp_path):
    records = (f'{at + 1}\t"{text}"\n{"ab"[at % 2]}\nComment:\n\n' for at, text in enumerate(A))
    data = write(tmp_path / "data", {"train.txt": "".join(records)})
    options = {"lines_per_row": 3, "columns": "1", "label": "2"}
    loaders.decide(clean(data, **options), "correct", [("train.txt", 5)], text={"1": "New."})
    corpus = only(dataset := clean(data, **options))
    assert texts(corpus) == [(text,) for text in (A[0], "New.", *A[2:])]
    assert corpus.meta["id"].to_pylist() == [str(at + 1) for at in range(60)]
    loaders.export(dataset, tmp_path / "copy")
    assert (tmp_path / "copy/train.txt").read_text().splitlines()[4] == '2\t"New."'


def test_a_trailing_separator_hides_no_label(tmp_path):
    write(tmp_path, {"train.tsv": as_table(None, A, A[1:] + A[:1], TWO, [""] * 60, mark="\t")})
    assert only(clean(tmp_path)).label.tolist() == TWO
