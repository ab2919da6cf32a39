"""Inputs that are easy to misread without a word."""

import json

import pandas as pd
import pytest

import loaders
from tests.corpora.helpers import asked, frames, lines, only, places, skip, texts, utterance, write


@pytest.mark.parametrize(
    ("files", "code"),
    [
        (
            {"train.txt": "a.wav\tni3 hao3\t你好\n", "dev.txt": "b.wav\tzai4 jian4\t你好\n"},
            "impossible-reading",
        ),
        ({"train.tsv": "a b\tc d\n", "dev.tsv": "e\tf\nx\ny\n"}, "malformed-row"),
    ],
)
def test_a_broken_split_is_not_left_out(tmp_path, files, code):
    found = loaders.check(skip(write(tmp_path, files))).findings
    assert {(f.code, f.file) for f in found} == {(code, list(files)[-1])}


def test_a_side_without_its_partner_is_asked_about(tmp_path):
    _, question = asked(write(tmp_path, {"train.en": "a\n", "train.de": "b\n", "dev.en": "c\n"}))
    assert question.text.startswith("dev.en (2 B) could be data too")


def test_an_unreadable_split_stops_the_load(tmp_path):
    with pytest.raises(loaders.DataError, match=r"valid\.txt.*utf-16"):
        skip(write(tmp_path, {"train.txt": "a b\n", "valid.txt": "a b\n".encode("utf-16-le")}))


@pytest.mark.parametrize(
    "content",
    [
        '"Yes, sir."\tJa.\nGo.\tGeh.\n',
        "1\tYes, sir.\t7\tJa.\n2\tGo.\t9\tGeh.\n",
        "English\tDeutsch\nYes, sir.\tJa.\nGo.\tGeh.\n",
        "英语\tChinese (Simplified)\nYes, sir.\tJa.\nGo.\tGeh.\n",
        "My corpus\t\r\nYes, sir.\tJa.\r\nGo.\tGeh.\r\n",
    ],
)
def test_more_ways_to_save_the_same_pairs(tmp_path, content):
    assert texts(only(loaders.load(write(tmp_path, {"p.tsv": content})))) == [
        ("Yes, sir.", "Ja."),
        ("Go.", "Geh."),
    ]


def test_quoting_that_first_shows_late_in_a_file(tmp_path):
    corpus = only(loaders.load(write(tmp_path, {"p.tsv": "Go.\tGeh.\n" * 9000 + '"""Go."""\tGeh.\n'})))
    assert corpus.text(9000, "source") == '"Go."'


@pytest.mark.parametrize("first", ["2 3 1 3 1", "A sentence alone.", "lower case\t"])
def test_a_broken_first_row_is_no_title(tmp_path, first):
    with pytest.raises(loaders.DataError, match=r"p\.tsv:1"):
        loaders.load(write(tmp_path, {"p.tsv": f"{first}\n2 1\t3 1\n4 1\t5 1\n"}))


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        ("review,sentiment\ngreat film,pos\nbad one,neg\n", ["review"]),
        ("Sentence 1,Sentence 2\na b,c d\ne f,g h\n", ["Sentence 1", "Sentence 2"]),
        ('text\n"a; b"\nc; d\n', ["text"]),
    ],
)
def test_a_header_makes_a_table(tmp_path, content, fields):
    corpus = only(loaders.load(write(tmp_path, {"d.csv": content})))
    assert (list(corpus.fields), len(corpus)) == (fields, 2)


def test_a_chosen_column_of_digits_is_text(tmp_path):
    rows = "".join(json.dumps({"q": "what", "answer": answer}) + "\n" for answer in ("4", 6, "Bob"))
    corpus = only(loaders.load(write(tmp_path, {"d.jsonl": rows}), columns="q,answer"))
    assert [answer for _, answer in texts(corpus)] == ["4", "6", "Bob"]


def test_samples_are_counted_at_their_own_rate(tmp_path):
    write(tmp_path, {"m.csv": "id,samples,sample_rate\na,80000,8000\nb,160000,16000\n"})
    assert only(loaders.load(tmp_path)).lengths().tolist() == [999, 999]


def test_counts_with_zeros_are_not_ids(tmp_path):
    write(tmp_path, {"v": "<unk>\t0\n<eos>\t0\na\t50\nb\t30\nc\t7\n"})
    assert loaders.load_vocab(tmp_path / "v").tokens == ("<unk>", "<eos>", "a", "b", "c")


def test_invisible_characters_in_escapes_parquet_vocabularies_and_pinyin(tmp_path):
    files = {
        "a.jsonl": '{"text": "a"}\n{"text": "a\\u200bb"}\n',
        "z.tsv": "wav/a.wav\tni3 hao3\t你\u200b好\nb.wav\tni3\t你\n",
    }
    write(tmp_path, files | {"lm/train.txt": "a\n", "lm/token2id.txt": "a\t0\n\ufeffb\t1\n<eos>\t2\n"})
    pd.DataFrame({"text": ["a", "a\u200bb"]}).to_parquet(tmp_path / "a.parquet")
    for name in ("a.jsonl", "a.parquet", "lm"):
        assert lines(skip(tmp_path / name).findings, "invisible-character") == [2]
    assert [f.position for f in skip(tmp_path / "z.tsv").findings if f.code == "invisible-character"] == [1]


def test_short_phrases_are_copies_but_names_are_not(tmp_path):
    rows = ["How are you?", "我今天要去图书馆。", "Amsterdam", "12 345 678 900", "Tom!"]
    result = loaders.check(loaders.load(write(tmp_path, {"p.tsv": "".join(f"{r}\t{r}\n" for r in rows)})))
    assert places(result.findings) == [("untranslated", "p.tsv", 1), ("untranslated", "p.tsv", 2)]


def test_speech_folders_are_never_merged(tmp_path):
    write(tmp_path, {f"{name}/a.tfrecords": utterance(frames(3)) for name in ("dev_far", "dev_near")})
    assert list(loaders.load(tmp_path)) == ["dev_far", "dev_near"]
