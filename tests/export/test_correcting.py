"""Rows' own texts, and reading under corrections."""

import json

import pytest

import loaders
from loaders.io import cache
from loaders.kinds.correcting import refuse_unwritable
from loaders.kinds.source_rows import source_rows
from tests.corpora.helpers import frames, only, places, skip, texts, utterance, write
from tests.export.containers import parquet

PAIRS = "Good morning.\tGuten Morgen.\nThank you.\tDanke sehr.\nGood night.\tGute Nacht.\n"
TMX = '<tmx><body><tu><tuv lang="en"><seg>Hi.</seg></tuv><tuv lang="de"><seg/></tuv></tu></body></tmx>'


def corrected(path, place, text, **options):
    loaders.decide(skip(path, **options), "correct", [place], text=text)
    return skip(path, **options)


def test_a_rejected_row_is_shown_by_its_cells_if_it_has_them(tmp_path):
    broken = b"No tab here.\nOne\ttoo\tmany\nCoffee.\tCaf\xe9.\n"
    dataset = skip(write(tmp_path, {"train.tsv": PAIRS.encode() * 2 + broken}))
    assert list(source_rows(dataset).texts([("train.tsv", line) for line in (7, 8, 9, 10)]).values()) == [
        {"": "No tab here."},
        {"": "One\ttoo\tmany"},
        {"source": "Coffee.", "target": "Caf\ufffd."},
    ]
    corrected(tmp_path, ("train.tsv", 7), {"": "No tab.\tKein Tab."})
    corrected(tmp_path, ("train.tsv", 7), {"source": "One tab."})
    dataset = corrected(tmp_path, ("train.tsv", 9), {"target": "Café."})
    assert texts(only(dataset))[6:] == [("One tab.", "Kein Tab."), ("Coffee.", "Café.")]
    assert places(dataset.findings) == [("malformed-row", "train.tsv", 8)]


def test_a_rejected_row_has_the_hash_that_it_would_have_if_it_were_sound(tmp_path):
    write(tmp_path, {"train.txt": "a b\na c\n", "words": "<eos>\na\nb\n"})
    (error,) = skip(tmp_path / "train.txt", vocab="words").findings
    assert (error.line, error.row_hash) == (2, only(skip(tmp_path / "train.txt")).origin.hashes[1])
    write(tmp_path, {"train.jsonl": '{"a": "x y", "b": "z"}\n' * 3 + '{"a": "x"}\n'})
    (error,) = skip(tmp_path / "train.jsonl", columns="b").findings
    assert error.row_hash == only(skip(tmp_path / "train.jsonl", columns="a")).origin.hashes[3]


def test_a_cell_that_gains_or_loses_a_line_shifts_no_other_row(tmp_path):
    rows = 'en,de\nGo on.,Geh weiter.\n"Up\nand down.",Auf und ab.\nLast one.,Der letzte.\nbroken\n'
    corrected(write(tmp_path, {"train.csv": rows}), ("train.csv", 2), {"source": 'Go\n"on",\nnow.'})
    dataset = corrected(tmp_path, ("train.csv", 3), {"source": "Up."})
    assert only(dataset).origin.lines.tolist() == [2, 3, 5]
    assert places(dataset.findings) == [("malformed-row", "train.csv", 6)]
    assert source_rows(dataset).texts([("train.csv", 2)])["train.csv", 2]["source"] == 'Go\n"on",\nnow.'


@pytest.mark.parametrize(
    ("files", "options", "text", "cause"),
    [
        ({"train.txt": "a b\n"}, {}, {"text": "a\nb"}, "line break"),
        ({"train.txt": "a b\n"}, {}, {"text": "a\rb"}, "line break"),
        ({"train.txt": "a b\n"}, {}, {"text": " "}, "would be blank"),
        ({"train.txt": "a b\n"}, {}, {"txet": "a"}, 'no column "txet"'),
        ({"train.txt": "a b\n"}, {"encoding": "cp1252"}, {"text": "你"}, "U.4F60.*encoding lacks"),
        ({"train.tsv": PAIRS}, {}, {"target": "a\tb"}, "holds a TAB"),
        ({"train.tsv": PAIRS}, {}, {"target": "a\nb"}, "line break"),
        ({"train.en": "Hi.\n", "train.de": "Hallo.\n"}, {}, {"": "x"}, "cannot be given whole"),
        ({"train.jsonl": '{"ids": [1, 2]}\n'}, {}, {"ids": "one"}, "should hold ids"),
        ({"train.json": '[{"text": "a b"}]'}, {}, {"": "{"}, "not valid JSON"),
        ({"train.parquet": parquet([{"ids": [1, 2]}])}, {}, {"ids": "[1.5]"}, "holds list"),
        ({"train.tmx": TMX}, {}, {"target": "a\0"}, "control character"),
        ({"train.tfrecords": utterance(frames(9))}, {}, {"labels": "Hi"}, "only A to Z"),
    ],
)
def test_a_text_that_the_file_cannot_hold_is_refused_with_its_cause(tmp_path, files, options, text, cause):
    dataset = skip(write(tmp_path, files), **options)
    with pytest.raises(loaders.DataError, match=cause) as raised:
        refuse_unwritable(dataset, {(dataset.files[0], 1): text})
    assert raised.value.line == 1


def test_a_json_row_gets_the_key_that_it_lacks_and_keeps_its_escapes(tmp_path):
    rows = '{"en": "A b.", "de": "C d."}\n' * 3 + '{"en": "Caf\\u00e9."}\n'
    options = {"source": "en", "target": "de"}
    dataset = corrected(
        write(tmp_path / "in", {"a.jsonl": rows}), ("a.jsonl", 4), {"target": "Grün."}, **options
    )
    last = (loaders.export(dataset, tmp_path / "out").folder / "a.jsonl").read_text().splitlines()[3]
    assert last == json.dumps({"en": "Café.", "de": "Grün."})


def test_an_empty_segment_is_filled(tmp_path):
    dataset = corrected(write(tmp_path / "in", {"a.tmx": TMX}), ("a.tmx", 1), {"target": "Hallo."})
    copy = loaders.export(dataset, tmp_path / "out").folder / "a.tmx"
    assert copy.read_text() == TMX.replace("<seg/>", "<seg>Hallo.</seg>")


def test_pause_marks_stay_with_their_hanzi(tmp_path):
    write(tmp_path / "in", {"a.txt": "1\t今天#1很好#4。\n\tjin1 tian1 hen2 hao3\n"})
    new = {"hanzi": "我明天很好。", "pinyin": "wo3 ming2 tian1 hen2 hao3"}
    copy = loaders.export(corrected(tmp_path / "in", ("a.txt", 1), new), tmp_path / "out")
    assert (copy.folder / "a.txt").read_text("utf-8") == "1\t我明天#1很好#4。\n\two3 ming2 tian1 hen2 hao3\n"


@pytest.mark.parametrize(
    ("size", "tokens", "ids"),
    [
        (None, "<eos> b a c d", [3, 3, 4, 0]),
        (5, "<eos> b a c d", [3, 3, 4, 0]),
        (4, "<eos> b a <unk>", [3, 3, 3, 0]),
    ],
)
def test_new_tokens_follow_the_last_id_as_far_as_there_is_room(tmp_path, size, tokens, ids):
    write(tmp_path, {"train.txt": "b a\nb\nb\n"})
    targets = only(corrected(tmp_path, ("train.txt", 1), {"text": "c c d"}, vocab_size=size)).fields[
        "targets"
    ]
    assert (" ".join(targets.vocab.tokens), targets[0].tolist()) == (tokens, ids)


def test_further_corrections_take_no_further_entries_of_the_cache(tmp_path):
    write(tmp_path, {"train.tsv": PAIRS})
    for line in (1, 2, 3):
        corrected(tmp_path, ("train.tsv", line), {"target": "Neu."})
    # The reading, the corrected reading, and the copies of the replaced texts.
    assert sum(str(tmp_path) in entry.label for entry in cache.entries()) == 3
