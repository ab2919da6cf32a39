"""Formats by themselves: no kind, and no tokenizer."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loaders.detect.containers import open_table
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import Selected
from loaders.io import text
from tests.corpora.helpers import only, skip, texts, write

TABLE = {"id": ["a", "b"], "text": ["one, two", "three"], "speaker": ["x", "y"]}


def save(folder, suffix):
    path, rows = folder / f"t.{suffix}", list(zip(*TABLE.values(), strict=True))
    if suffix == "parquet":
        pq.write_table(pa.table(TABLE), path)
    elif suffix == "jsonl":
        path.write_text("".join(json.dumps(dict(zip(TABLE, row, strict=True))) + "\n" for row in rows))
    elif suffix == "tsv":
        path.write_text("".join("\t".join(row) + "\n" for row in [TABLE, *rows]))
    else:
        path.write_text('id,text,speaker\na,"one, two",x\nb,three,y\n')
    return open_table(path, ColumnOptions())


def parsed(form):
    (chunk,) = form.chunks()
    return form.parse(chunk)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_a_format_gives_all_columns_or_those_selected(tmp_path, suffix):
    form = save(tmp_path, suffix)
    rows = parsed(form)
    assert {name: column.filter(rows.alive).to_pylist() for name, column in rows.columns.items()} == TABLE
    assert rows.ledger.used == 2
    chosen = parsed(type(form)(**vars(form) | {"select": {"words": Selected("text")}}))
    assert list(chosen.columns) == ["words"]
    assert chosen.columns["words"].filter(chosen.alive).to_pylist() == TABLE["text"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_rows_hash_does_not_depend_on_the_tokenizer(tmp_path, suffix):
    path = save(tmp_path, suffix).file.path
    by_word, by_letter = (only(skip(path, columns="text", tokenizer=t)) for t in ("whitespace", "character"))
    assert by_word.origin.hashes.tolist() == by_letter.origin.hashes.tolist()
    assert len(set(by_word.origin.hashes.tolist() + by_word.hashes.tolist() + by_letter.hashes.tolist())) == 6


@pytest.mark.parametrize(
    ("other", "read"), [('"Say ""hi""."', "Go."), ('He said "hi".', '"Go."'), ("Hi.", '"Go."')]
)
def test_quoting_is_decided_once_for_a_file(tmp_path, monkeypatch, other, read):
    monkeypatch.setattr(text, "CHUNK_BYTES", 1 << 14)
    filler = "some plain words\teinige Worte\n" * 3000
    content = f'{filler}"Go."\tGeh.\n{filler}{other}\tHallo.\n{filler}"Go."\tGeh.\n'
    found = texts(only(skip(write(tmp_path, {"train.tsv": content}))))
    assert [source for source, target in found if target == "Geh."] == [read, read]
