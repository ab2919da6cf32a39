import gzip
import io
import json

import pandas as pd
import pytest

import loaders
from loaders.detect.table import first_table
from loaders.detect.table_content import types_of
from loaders.formats.options import ColumnOptions
from loaders.io import text
from tests.corpora.helpers import lines, only, skip, write

FRAME = pd.DataFrame(
    {"id": [1, 2, 3], "text": ['say "hi", now', "two\nlines; 你好", "x"], "ids": [[5, 6], [7], [0, 1, 2]]}
)
WRITERS = {
    "t.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.csv": lambda path: FRAME.to_csv(path, index=False),
    "semicolons.csv": lambda path: FRAME.to_csv(path, sep=";", encoding="utf-8-sig"),
    "t.tsv": lambda path: FRAME.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "t.parquet": lambda path: FRAME.to_parquet(path, row_group_size=2),
}


def jsonl(*rows):
    return "".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_fields(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text, "CHUNK_BYTES", 80)
    WRITERS[name](tmp_path / name)
    assert types_of(first_table(tmp_path / name, ColumnOptions()).sample()) == {
        "id": "number",
        "text": "text",
        "ids": "ids",
    } | ({"1": "number"} if name == "semicolons.csv" else {})  # That has the index, without a name.
    corpus = only(loaders.load(tmp_path / name, columns="text,ids", tokenizer="character", workers=1))
    assert [corpus.text(row, "text") for row in range(3)] == list(FRAME["text"])
    assert [row["ids"].tolist() for row in corpus] == list(FRAME["ids"])


def test_columns_are_chosen_when_it_is_plain_and_asked_for_when_not(tmp_path):
    write(
        tmp_path,
        {"a.jsonl": jsonl({"id": "x1", "text": "a b"}), "b.jsonl": jsonl(dict.fromkeys("pqr", "a b"))},
    )
    assert list(only(loaders.load(tmp_path / "a.jsonl")).fields) == ["text"]
    with pytest.raises(loaders.DataError, match="has p, q and r") as raised:
        loaders.load(tmp_path / "b.jsonl")
    assert raised.value.choices == {"columns": ["p,q,r", "p,q", "p", "q", "r"]}
    with pytest.raises(loaders.DataError, match="no column 'z'"):
        loaders.load(tmp_path / "b.jsonl", columns=["z"])


def test_bad_json_rows_are_rejected_at_their_lines(tmp_path):
    bad = ['{"text": ', "[1]", {"other": 1}, {"text": [5]}, "[" * 10**5, '{"text": "\\ud800"}']
    good = {"text": "[" * 99}
    dataset = skip(write(tmp_path, {"t.jsonl": jsonl(good, good, *bad, good)}), columns="text")
    assert (lines(dataset.findings, "malformed-row"), len(only(dataset))) == ([3, 4, 5, 6, 7, 8], 3)


def test_an_unclosed_quote_costs_one_row(tmp_path):
    dataset = skip(write(tmp_path, {"t.csv": 'id,text\n1,a b\n2,"open\n3,"c, d"\n4,e,f\n5,g h\n'}))
    assert (lines(dataset.findings, "malformed-row"), only(dataset).origin.lines.tolist()) == (
        [3, 5],
        [2, 4, 6],
    )


@pytest.mark.parametrize(
    "row",
    [
        {"audio_filepath": "a.wav", "duration": 2.345, "text": "hi"},
        {
            "id": "a",
            "start": 0,
            "duration": 2.345,
            "supervisions": [{"text": "hi", "duration": 1}],
            "type": "MonoCut",
        },
    ],
)
def test_nemo_and_lhotse_manifests_open_without_audio(tmp_path, row):
    corpus = loaders.load(write(tmp_path, {"dev.json.gz": gzip.compress(jsonl(row).encode())}), "table")[
        "dev"
    ]
    assert (corpus.lengths("frames").tolist(), corpus.meta["text"].to_pylist()) == ([235], ["hi"])
    (batch,) = loaders.Loader(corpus, loaders.Batching(batch_size=2))
    assert (batch["index"].tolist(), batch["frames_length"].tolist()) == ([0], [235])


def test_any_number_column_can_be_the_length(tmp_path):
    dataset = skip(write(tmp_path, {"t.csv": "name,size\na,7\nb,-1\nc,oops\nd,2\n"}), length="size")
    assert (only(dataset).lengths("size").tolist(), lines(dataset.findings, "malformed-row")) == (
        [7, 2],
        [3, 4],
    )


def test_a_tokenizer_json_gives_its_own_ids_and_never_truncates(tmp_path):
    model = {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 99,
    }
    settings = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": model | {"vocab": {"a": 0, "[PAD]": 1, "[UNK]": 2, "##b": 3}},
    }
    write(tmp_path, {"tokenizer.json": json.dumps(settings)})
    corpus = only(
        loaders.load(write(tmp_path, {"t.jsonl": jsonl({"text": "ab zebra a"})}), tokenizer="tokenizer.json")
    )
    field = corpus.fields["text"]
    assert (corpus[0]["text"].tolist(), field.vocab.pad_id) == ([0, 3, 2, 0], 1)
    assert (field.spell(0), field.text(0)) == (["a", "##b", "zebra", "a"], "ab zebra a")


def test_a_sentencepiece_model_gives_its_own_ids(tmp_path):
    import sentencepiece

    model = io.BytesIO()
    sentences = iter(["the cat sat on the mat", "a rat ate the hat"])
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=sentences, model_writer=model, vocab_size=16, minloglevel=2
    )
    write(tmp_path, {"sp.model": model.getvalue(), "t.jsonl": jsonl({"text": "the 猫 sat"})})
    corpus = only(loaders.load(tmp_path / "t.jsonl", tokenizer=tmp_path / "sp.model"))
    assert corpus[0]["text"].tolist() == sentencepiece.SentencePieceProcessor(
        model_proto=model.getvalue()
    ).encode("the 猫 sat")
    assert "猫" in corpus.fields["text"].spell(0)
