"""Files and columns that must neither hide the data nor be asked about."""

import json
import random
import struct

import pytest

from tests.corpora.helpers import asked, clean, only, refusal, texts, write

SPANISH = [f"la casa número {at} es grande" for at in range(12)]
BRIBRI = [f"ù {at} dör bërie" for at in range(12)]
ROWS = [{"text": f"The film number {at} was long.", "label": ("pos", "neg")[at % 2]} for at in range(230)]
MODEL = b"mmap lm format version 5\n" + struct.pack("<600q", *range(600))


def as_lines(lines):
    return "".join(f"{line}\n" for line in lines)


def as_jsonl(rows):
    return as_lines(map(json.dumps, rows))


def as_csv(rows):
    return as_lines([",".join(rows[0]), *(",".join(row.values()) for row in rows)])


def sides(folder, table):
    files = {f"{split}.es": as_lines(SPANISH) for split in ("train", "dev", "test")}
    files |= {f"{split}.bzd": as_lines(BRIBRI) for split in ("train", "dev")}
    return write(folder, files | {"spelling.csv": table})


@pytest.mark.parametrize(
    "table", ["glyph,old,new,sound\nax,à,â,low a\nex,è,ê,low e\n", "es,en\ncasa,house\n"]
)
def test_a_small_table_does_not_hide_sides_with_a_rare_tag(tmp_path, table):
    error = refusal(sides(tmp_path, table))
    answer = {"source": "train.es,dev.es", "target": "train.bzd,dev.bzd"}
    assert answer in error.question.answers
    assert "spelling.csv" not in str(error)
    for options in (answer, {"source": "es", "target": "bzd"}):
        dataset = clean(tmp_path, **options)
        assert list(dataset) == ["train", "dev"]
        assert texts(dataset["dev"]) == list(zip(SPANISH, BRIBRI, strict=True))
        assert "Not read: spelling.csv and test.es." in dataset.notes


def test_one_rare_tag_settles_the_direction(tmp_path):
    write(tmp_path, {"train.es-bzd.es": as_lines(SPANISH), "train.es-bzd.bzd": as_lines(BRIBRI)})
    assert texts(only(clean(tmp_path, target="bzd"))) == list(zip(SPANISH, BRIBRI, strict=True))


@pytest.mark.parametrize("content", [MODEL, random.Random(0).randbytes(5000)], ids=["model", "noise"])
def test_a_binary_file_is_no_data(tmp_path, content):
    dataset = clean(write(tmp_path, {"films.csv": as_csv(ROWS), "lm.scorer": content}))
    assert "Not data: lm.scorer." in dataset.notes


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("line", ["la casa es grande", "这所房子很大。"])
def test_text_with_nul_bytes_could_be_data(tmp_path, codec, line):
    write(tmp_path, {"films.csv": as_csv(ROWS), "more.txt": as_lines([line] * 9).encode(codec)})
    assert "more.txt" in str(refusal(tmp_path))


def test_a_binary_file_that_is_named_as_a_split_is_not_offered(tmp_path):
    error = refusal(write(tmp_path, {"train.csv": as_csv(ROWS), "dev.scorer": MODEL}))
    assert error.choices["files"] == ["train.csv"]


@pytest.mark.parametrize(("ending", "line"), [("yaml", "- text: A film.\n"), ("xml", "<row>A film.</row>\n")])
def test_a_copy_in_a_format_that_is_not_read_is_listed(tmp_path, ending, line):
    dataset = clean(write(tmp_path, {"films.json": json.dumps(ROWS), f"films.{ending}": line * 20_000}))
    assert len(only(dataset)) == len(ROWS)
    assert f"Not read: films.{ending}." in dataset.notes


def test_of_conll_and_json_with_the_same_rows_one_is_read(tmp_path):
    # So long that the sample of CoNLL ends inside a sentence.
    birds = ["mockingbirds"] * 40
    rows = [{"words": ["Ana", str(at), *birds], "tags": ["B-PER", *["O"] * 41]} for at in range(120)]
    conll = as_lines(as_lines(map(" ".join, zip(*row.values(), strict=True))) for row in rows)
    for split in ("train", "dev"):
        write(tmp_path, {f"{split}.json": as_jsonl(rows), f"{split}.conll": conll})
    dataset = clean(tmp_path)
    assert [len(corpus) for corpus in dataset.values()] == [120, 120]
    assert texts(dataset["dev"])[2] == ("Ana 2" + " mockingbirds" * 40, "B-PER" + " O" * 41)


def test_of_csv_and_json_lines_with_the_same_rows_one_is_read(tmp_path):
    dataset = clean(write(tmp_path, {"train.csv": as_csv(ROWS), "train.jsonl": as_jsonl(ROWS)}))
    assert len(only(dataset)) == len(ROWS)
    assert "Not read: train.csv." in dataset.notes


@pytest.mark.parametrize(
    "other",
    [ROWS[:220], [{**row, "label": "pos"} for row in ROWS], [{**row, "topic": "film"} for row in ROWS]],
    ids=["fewer rows", "other labels", "another column"],
)
def test_containers_that_differ_are_a_question(tmp_path, other):
    error = refusal(write(tmp_path, {"train.csv": as_csv(ROWS), "train.jsonl": as_jsonl(other)}))
    assert sorted(error.choices["files"]) == ["train.csv", "train.jsonl"]


def test_a_manifest_without_header_or_audio_is_asked_for_its_transcript(tmp_path):
    rows = (f"{at:06}|01|es|es/wavs/{at}.wav|{text}" for at, text in enumerate(SPANISH))
    error = refusal(write(tmp_path, {"all.txt": as_lines(rows)}))
    assert 'Column 4 ("es/wavs/0.wav") lists audio' in str(error)
    assert error.question.answers[0] == {"columns": "5"}
    assert texts(only(clean(tmp_path, columns="5"))) == [(text,) for text in SPANISH]


def test_a_source_and_its_target_are_offered_before_a_title(tmp_path):
    rows = (
        {
            "source": [f"We study problem {at} in depth.", "It turns out to be hard."],
            "target": [f"Problem {at} is hard to solve."],
            "title": f"On the nature of problem {at}",
        }
        for at in range(12)
    )
    _, question = asked(write(tmp_path, {"train.jsonl": as_jsonl(rows)}))
    assert question.answers[0] == {"columns": "source,target"}


def test_an_id_that_is_always_1_is_no_label(tmp_path):
    rows = "".join(f"1,The harbour had {n} boats at noon.\n" for n in range(40))
    dataset = clean(write(tmp_path, {"train.csv": f"id,text\n{rows}"}))
    assert (list(dataset["train"].fields), dataset["train"].label) == (["text"], None)
