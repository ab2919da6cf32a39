"""Dialogues that a table holds with a turn in each row."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders import Batching, Loader
from loaders.io import text as io_text
from loaders.recipe.recipe import Recipe
from tests.corpora.helpers import only

NAMED = "conv_id,speaker,utterance"


def turn_rows(count=12):
    return [
        {
            "conv_id": f"c{at}",
            "topic": ("rain", "sun", "snow")[at % 3],
            "turn_no": turn,
            "speaker": ("customer", "agent")[turn % 2],
            "utterance": f"This is turn {turn}, of the talk number {at}.",
        }
        for at in range(count)
        for turn in range(2 + at % 2 * 2)
    ]


def save(path, rows):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows, indent=1))
    else:
        delimiter, out = "\t" if path.suffix == ".tsv" else ",", io.StringIO()
        writer = csv.DictWriter(out, list(rows[0]), delimiter=delimiter, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        path.write_text(out.getvalue())
    return path


def chats(dataset):
    listed = map(json.loads, only(dataset).attributes["messages"].to_pylist())
    return [[(turn["role"], turn["content"]) for turn in turns] for turns in listed]


def grouped(rows):
    talks = {}
    for row in rows:
        role = "user" if row["speaker"] == "customer" else "assistant"
        talks.setdefault(row["conv_id"], []).append((role, row["utterance"]))
    return list(talks.values())


def errors(dataset):
    return [(f.line, f.message) for f in dataset.findings if f.severity == "error"]


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "json", "parquet"])
def test_rows_become_chats_and_a_review_reaches_the_clean_copy(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(io_text, "CHUNK_BYTES", 700)
    rows = turn_rows()
    if ending != "tsv":
        rows[3]["utterance"] = 'He said "no",\nand then he left the room.'
    path = save(tmp_path / f"train.{ending}", rows)
    dataset = loaders.load(path, kind="chat")
    assert chats(dataset) == grouped(rows)
    places = [(path.name, int(line)) for line in only(dataset).origin.lines]
    loaders.decide(dataset, "exclude", [places[1], places[-1]])
    loaders.decide(dataset, "correct", [places[3]], text={"messages.1.utterance": "Well, that is new."})
    rows[9]["utterance"] = "Well, that is new."
    kept = [row for row in rows if row["conv_id"] not in ("c1", "c11")]
    dataset = loaders.load(path, kind="chat")
    assert chats(dataset) == grouped(kept)
    Recipe.of(dataset, Batching(batch_size=1)).save(tmp_path / "recipe.toml")
    assert len(list(Loader.from_recipe(tmp_path / "recipe.toml"))) == 10
    loaders.export(dataset, tmp_path / "out")
    copy, wanted = tmp_path / "out" / path.name, save(tmp_path / f"wanted.{ending}", kept)
    read = pq.read_table if ending == "parquet" else type(copy).read_text
    assert read(copy) == read(wanted)


def test_a_table_without_a_label_asks_with_the_chat_first(tmp_path):
    path = save(tmp_path / "train.csv", turn_rows())
    with pytest.raises(loaders.DataError) as raised:
        loaders.load(path)
    chat, table = raised.value.question.offers[:2]
    assert chat == {"kind": "chat", "turn_columns": NAMED}
    assert chats(loaders.load(path, **chat)) == grouped(turn_rows())
    assert len(only(loaders.load(path, **table))) == len(turn_rows())


def test_a_table_with_a_label_stays_one_unless_it_is_called_a_chat(tmp_path):
    rows = [{**row, "label": ("joy", "fear", "joy")[at % 3]} for at, row in enumerate(turn_rows())]
    path = save(tmp_path / "train.csv", rows)
    assert loaders.load(path).kind == "table"
    assert chats(loaders.load(path, kind="chat")) == grouped(rows)


def test_columns_of_any_name_can_be_named(tmp_path):
    rows = [{"a": row["conv_id"], "b": row["speaker"], "c": row["utterance"]} for row in turn_rows()]
    path = save(tmp_path / "train.jsonl", rows)
    for names in "a,b,c", "a,c":
        assert chats(loaders.load(path, turn_columns=names)) == grouped(turn_rows())
    for names, cause in ("a", "Name them too"), ("x,b,c", '"x", which is no column'), ("a,a", "different"):
        with pytest.raises(ValueError, match=cause):
            loaders.load(path, turn_columns=names)


def test_a_column_of_the_whole_dialogue_chooses_rows(tmp_path):
    dataset = loaders.load(save(tmp_path / "train.csv", turn_rows()), kind="chat", where="topic=sun")
    assert chats(dataset) == grouped(row for row in turn_rows() if row["topic"] == "sun")


def test_an_id_that_comes_again_is_rejected(tmp_path):
    rows = turn_rows()
    dataset = loaders.load(save(tmp_path / "train.csv", rows + rows[:2]), kind="chat", on_error="skip")
    assert chats(dataset) == grouped(rows)
    ((line, message),) = errors(dataset)
    assert line == len(rows) + 2
    assert message.startswith('The conv_id "c0" began at train.csv:2, and comes again')


def test_a_turn_that_stands_once_for_each_annotator_is_one_turn(tmp_path):
    rows = [{**row, "annotator": annotator} for row in turn_rows() for annotator in range(3)]
    dataset = loaders.load(path := save(tmp_path / "train.csv", rows), kind="chat")
    assert chats(dataset) == grouped(turn_rows())
    loaders.decide(dataset, "correct", [(path.name, 2)], text={"messages.1.utterance": "Well, that is new."})
    loaders.export(loaders.load(path, kind="chat"), tmp_path / "out")
    for row in rows[3:6]:
        row["utterance"] = "Well, that is new."
    assert (tmp_path / "out" / path.name).read_text() == save(tmp_path / "wanted.csv", rows).read_text()


def test_turns_out_of_their_order_are_rejected(tmp_path):
    rows = turn_rows()
    rows[2], rows[4] = rows[4], rows[2]
    dataset = loaders.load(save(tmp_path / "train.csv", rows), kind="chat", on_error="skip")
    assert chats(dataset) == grouped(rows[:2] + rows[6:])
    assert errors(dataset) == [(4, "The turn_no falls from 2 to 1 at train.csv:5. Put the rows in order.")]


def test_a_file_without_the_id_has_its_rows_rejected(tmp_path):
    save(tmp_path / "train.csv", turn_rows())
    save(tmp_path / "test.csv", [{"speaker": "agent", "utterance": f"Come in, number {n}."} for n in "12"])
    dataset = loaders.load(tmp_path, kind="chat", on_error="skip")
    assert errors(dataset) == [(2, "The row has no conv_id."), (3, "The row has no conv_id.")]


def test_a_broken_row_costs_the_conversation_that_it_lies_inside(tmp_path):
    path = save(tmp_path / "train.jsonl", rows := turn_rows())
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*lines[:3], "{oops\n", *lines[4:8], '{"speaker": "agent"}\n', *lines[8:]]))
    dataset = loaders.load(path, turn_columns=NAMED, on_error="skip")
    assert chats(dataset) == grouped(rows[:2] + rows[6:])
    assert [(line, message[:42]) for line, message in errors(dataset)] == [
        (3, "The turn at train.jsonl:4 cannot be read. "),
        (9, "The row has no conv_id."),
    ]
    with pytest.raises(loaders.DataError, match="No correction mends that"):
        loaders.decide(dataset, "correct", [(path.name, 3)], text={"messages.0.utterance": "New."})
    loaders.decide(dataset, "exclude", [(path.name, 3), (path.name, 9)])
    loaders.export(loaders.load(path, turn_columns=NAMED), tmp_path / "out")
    assert (tmp_path / "out" / path.name).read_text() == "".join(lines[:2] + lines[6:])


@pytest.mark.parametrize(
    ("text", "cause"),
    [({"conv_id": "c1"}, "Only a turn's speaker and text"), ({"messages.0.utterance": "a\nb"}, "line break")],
)
def test_a_correction_that_the_table_cannot_hold_is_refused(tmp_path, text, cause):
    dataset = loaders.load(save(tmp_path / "train.tsv", turn_rows()), kind="chat")
    with pytest.raises(loaders.DataError, match=cause):
        loaders.decide(dataset, "correct", [("train.tsv", 2)], text=text)
