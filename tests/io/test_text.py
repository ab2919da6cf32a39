import gzip
import pickle

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import loaders
from loaders.formats.lines import read_lines, split_lines
from loaders.io import limits, text
from loaders.io.files import StoredFile
from loaders.tokenizers.words import split_words
from tests.corpora.helpers import lines, only, skip, texts, write

ROWS = ["első sor", "你好 世界", "", "last"]
CLEAN = "\n".join(ROWS) + "\n"


def read(tmp_path, data, encoding=None):
    return read_lines(StoredFile.at(write(tmp_path, {"x": data}) / "x"), encoding)


@pytest.mark.parametrize("size", [5, 1 << 20])
@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN[:-1].encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        gzip.compress(CLEAN.encode("utf-16")),
        gzip.compress(CLEAN[:5].encode()) + gzip.compress(CLEAN[5:].encode()),
    ],
)
def test_files_as_people_save_them_give_the_same_lines(tmp_path, monkeypatch, data, size):
    monkeypatch.setattr(text, "CHUNK_BYTES", size)
    assert read(tmp_path, data) == ROWS


@pytest.mark.parametrize("mark", ["\r", "\u2028", "\x85", "\ufeff", "\u200b", "\x00", "\x7f"])
def test_only_a_line_feed_ends_a_line_and_other_marks_are_reported(tmp_path, mark):
    dataset = loaders.load(write(tmp_path, {"train.en": f"é{mark}b\nc\n", "train.de": "x\ny\n"}))
    assert len(dataset["train"]) == 2
    (finding,) = dataset.findings
    assert (finding.code, finding.file, finding.line, finding.position) == (
        "invisible-character",
        "train.en",
        1,
        1,
    )
    assert f"U+{ord(mark):04X}" in finding.message


def test_no_break_spaces_and_persian_joiners_are_no_findings(tmp_path):
    dataset = loaders.load(write(tmp_path, {"a.txt": "5\u00a0km\nمی\u200cخواهم\n"}))
    assert not dataset.findings
    assert only(dataset).fields["targets"].spell(0) == ["5\u00a0km", "<eos>"]


def test_gbk_is_never_guessed(tmp_path):
    # The first line is valid UTF-8 by chance.
    write(tmp_path, {"a.txt": "女\n你好\n".encode("gbk")})
    with pytest.raises(loaders.DataError, match=r"a\.txt:2: .*gb18030"):
        skip(tmp_path)
    assert [row[1] for row in texts(only(loaders.load(tmp_path, encoding="gb18030")))] == ["女", "你好"]


def test_one_bad_byte_costs_one_row(tmp_path):
    dataset = skip(write(tmp_path, {"a.txt": "é\nà\n".encode() + b"b\xffd\nok\n"}))
    assert (lines(dataset.findings, "bad-encoding"), len(only(dataset))) == ([3], 3)


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (CLEAN.encode("utf-16-le"), None, "utf-16-le"),
        (gzip.compress(CLEAN.encode() * 50)[:-12], None, "cut short"),
        (b"PK\x03\x04rest", None, "spreadsheet"),
        (b"ok\n\x81\x20", "gb18030", "x:2: .*gb18030"),
        (b"ok", "zlib", "no text encoding"),
    ],
)
def test_unreadable_text_names_its_cause(tmp_path, data, encoding, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, data, encoding)


def test_a_line_past_the_limit_is_refused(tmp_path):
    with pytest.raises(loaders.DataError, match=r"x:2: .*16 MiB"):
        read(tmp_path, b"ok\n" + b"a" * (limits.MAX_LINE_BYTES + 1) + b"\nok\n")


def test_a_decompression_bomb_is_refused_before_any_of_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MIN_INFLATED_BYTES", 1 << 20)
    write(tmp_path, {"x": gzip.compress((b"a" * 999 + b"\n") * 5000)})
    with pytest.raises(loaders.DataError, match="inflates"):
        next(text.text_chunks(StoredFile.at(tmp_path / "x"), size=1000))


def test_another_process_gets_a_byte_range_not_the_bytes(tmp_path):
    path = write(tmp_path, {"x": "\ufeff" + "word\n" * 5000}) / "x"
    sent = [pickle.dumps(chunk) for chunk in text.text_chunks(StoredFile.at(path), size=9999)]
    assert max(map(len, sent)) < 999
    assert [line for each in sent for line in split_lines(pickle.loads(each)).text.to_pylist()] == [
        "word"
    ] * 5000


@given(st.lists(st.text("ab\0é好 \t\r\v\x1c\u00a0", max_size=30), max_size=6))
def test_words_are_split_as_bytes_split(rows):
    field = split_words(pa.array(["cut off", *rows], pa.large_string())[1:])
    expected = [[word.decode() for word in row.encode().split()] for row in rows]
    assert [field.spell(at) for at in range(len(rows))] == expected
    assert len(set(field.token_table.to_pylist())) == len(field.token_table)
