"""What `csv`, pandas and Arrow write comes back cell for cell, whichever way it is parsed."""

import csv
import io
import json
import random

import pandas as pd
import pyarrow as pa
import pytest

import loaders
from loaders.formats import json_lines, quoted
from loaders.formats.delimited import Delimited
from loaders.formats.dialect import Dialect
from loaders.formats.json_lines import JsonLines
from loaders.formats.rows import Selected
from loaders.io import text
from loaders.io.files import StoredFile
from tests.corpora.helpers import clean, only, write

PIECES = ["word", "Two words", "é", "1,200", "a;b", "x|y", "\\", "NA", "null", "2024-01-02", "#", "'", " "]
MARKS = ['"', '""', ",", "\n", "\n\n", "\t", '","', '"\n"']


def table(seed):
    """Some tables are plain for longer than the sample, and some have cells as long as it."""
    rng = random.Random(seed)
    plain, longest = rng.choice([(0, 6), (0, 6), (0, 6), (3000, 6), (0, 4000)])
    pieces = PIECES + rng.sample(MARKS, rng.randint(1, len(MARKS)))

    def cell(at):
        parts = rng.choices(PIECES if at < plain else pieces, k=rng.randint(0, longest))
        parts.insert(rng.randint(0, len(parts)), "some text")
        return "".join(parts).strip(" \t")

    return [{"id": f"r{at}", "text": cell(at), "note": cell(at)} for at in range(plain + rng.randint(4, 30))]


def by_csv(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def as_datasets_saves(path, rows):
    whole = pa.Table.from_pylist(rows)
    with pa.ipc.new_stream(path, whole.schema) as writer:
        writer.write_table(whole, 1000)


WRITERS = {
    "csv.csv": by_csv,
    "all.csv": lambda path, rows: by_csv(path, rows, quoting=csv.QUOTE_ALL),
    "semicolons.csv": lambda path, rows: by_csv(path, rows, delimiter=";"),
    "csv.tsv": lambda path, rows: by_csv(path, rows, dialect="excel-tab"),
    "pandas.csv": lambda path, rows: pd.DataFrame(rows).to_csv(path, index=False),
    "pandas.tsv": lambda path, rows: pd.DataFrame(rows).to_csv(path, sep="\t", index=False),
    "pandas.jsonl": lambda path, rows: pd.DataFrame(rows).to_json(path, orient="records", lines=True),
    "pandas.json": lambda path, rows: pd.DataFrame(rows).to_json(path, orient="records", indent=1),
    "pandas.parquet": lambda path, rows: pd.DataFrame(rows).to_parquet(path),
    "datasets.arrow": as_datasets_saves,
}


@pytest.mark.parametrize("seed", [*range(6), 17])
@pytest.mark.parametrize("name", WRITERS)
def test_a_random_table_comes_back_cell_for_cell(tmp_path, monkeypatch, name, seed):
    monkeypatch.setattr(text, "CHUNK_BYTES", 1 << 14)
    rows = table(seed)
    WRITERS[name](tmp_path / name, rows)
    corpus = only(loaders.load(tmp_path / name, columns="text", tokenizer="whitespace"))
    assert [corpus.text(at, "text") for at in range(len(corpus))] == [
        " ".join(r["text"].split()) for r in rows
    ]
    assert corpus.meta["id"].to_pylist() == [row["id"] for row in rows]
    assert corpus.meta["note"].to_pylist() == [row["note"] for row in rows]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (
            'text,category\nWhere is it?,delivery\n"\nCan I pay?",payment\n"Wet, and torn.",damage\n',
            [2, 3, 5],
        ),
        (
            'id,text\r\n0,A plain one.\r\n1,"It cost 1,200.\nThen it cost 2,400."\r\n2,The last.\r\n',
            [2, 3, 5],
        ),
        ('id,text,"a long\nname"\n0,A plain one.,3\n1,The last.,4\n', [3, 4]),
        ('text\nA TAB\tis text.\n"So is, a comma."\n', [2, 3]),
    ],
    ids=["leading line break", "numbers", "header of two lines", "one column"],
)
def test_valid_csv_loses_no_row(tmp_path, content, lines):
    corpus = only(clean(write(tmp_path, {"train.csv": content}), columns="text"))
    expected = [" ".join(row["text"].split()) for row in csv.DictReader(io.StringIO(content))]
    assert [corpus.text(at, "text") for at in range(len(corpus))] == expected
    assert corpus.origin.lines.tolist() == lines


def test_merged_cells_above_the_header_are_a_title(tmp_path):
    write(tmp_path, {"train.csv": "Details,,Values,\nid,text,score,date\n1,It is wet.,2,2024-02-13\n"})
    assert only(clean(tmp_path)).text(0, "text") == "It is wet."


def outcome(form):
    (rows,) = map(form.parse, form.chunks())
    columns = {name: (c.type, c.filter(rows.alive).to_pylist()) for name, c in rows.columns.items()}
    return columns, rows.hashes().tolist(), [(f, f.field) for f in rows.findings], rows.ledger


def counted(monkeypatch, module, name):
    """Whether each call of a function gave a result."""
    calls, function = [], getattr(module, name)

    def spy(*arguments):
        calls.append((result := function(*arguments)) is not None)
        return result

    monkeypatch.setattr(module, name, spy)
    return calls


def test_arrow_and_csv_read_a_chunk_alike(tmp_path, monkeypatch):
    calls = counted(monkeypatch, quoted, "read_whole")
    form = Delimited.of(StoredFile.at(tmp_path / "a.csv"), "utf-8", Dialect(",", True, 2))
    for rng in map(random.Random, range(400)):
        out = io.StringIO()
        cells = ("".join(rng.choices([*MARKS, "a", " ", "é", "\r\n"], k=rng.randint(0, 4))) for _ in range(8))
        csv.writer(out, lineterminator=rng.choice(["\n", "\r\n"])).writerows(zip(cells, cells, strict=True))
        content, at = out.getvalue(), rng.randrange(len(out.getvalue()))
        fault = rng.choice(["", "", '"', ",", "\n", "\r", " ", "\0", "\ufeff"])
        write(tmp_path, {"a.csv": (content[:at] + fault + content[at:])[: rng.choice([None, -1])] + "\nx,y"})
        whole = outcome(form)
        with monkeypatch.context() as patch:
            patch.setattr(quoted, "read_whole", lambda *_: None)
            assert whole == outcome(form), content
    assert 100 < sum(calls) < len(calls)


VALUES = [
    *map(json.dumps, ["a b c", "", "2024-01-02", "é\n", 7, 1.0, True, None, [], [1, 2], ["a", "b"], [None]]),
    *map(json.dumps, [[2**31], 2**64, {"x": "d e f"}, {}, [{"x": "g"}], [[1]], "\udc00", "\ud800", "\0"]),
    *["NaN", "Inf", "-0", "01", "1e999", "[Inf]", '"\t"', '1,"a":2', "1}{", "{}\n", '1,"a.x":"h"'],
]


def test_arrow_and_json_read_a_chunk_alike(tmp_path, monkeypatch):
    calls = counted(monkeypatch, json_lines, "whole_columns")
    monkeypatch.setattr("loaders.formats.json_whole.SAMPLE_ROWS", 2)
    for rng in map(random.Random, range(1500)):
        rows = [
            {"a": rng.choice(['"a b c"', "7", "[1, 2]", '["a"]', '{"x": "y"}']), "b": rng.choice(VALUES[:7])}
        ] * 5
        if rng.random() < 0.8:
            at = rng.randrange(5)
            rows[at] = {**rows[at], rng.choice("aabc"): rng.choice(VALUES)}
        if rng.random() < 0.1:
            rows[rng.randrange(5)] = {"b": rows[0]["b"]}
        lines = ["{" + ",".join(f'"{key}":{value}' for key, value in row.items()) + "}" for row in rows]
        lines.insert(
            rng.randrange(6), rng.choice([lines[0]] * 6 + ["", "", " ", "\f", "null", lines[0] + " "])
        )
        write(tmp_path, {"a.jsonl": rng.choice(["\n", "\r\n"]).join(lines)})
        kind = rng.choice(["text", "text", "tokens", "ids", "number", "other"])
        select = {"own": Selected("a.x" if "x" in rows[0].get("a", "") else "a", kind, rng.random() < 0.3)}
        known = rng.choice([None, ("b",), ("b",), ()])
        form = JsonLines(StoredFile.at(tmp_path / "a.jsonl"), select=select, known=known)
        whole = outcome(form)
        with monkeypatch.context() as patch:
            patch.setattr(json_lines, "whole_columns", lambda *_: None)
            assert whole == outcome(form), lines
    assert 100 < sum(calls) < len(calls)
