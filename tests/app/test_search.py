"""Search finds what the list shows and nothing else, and marks it."""

import re
from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as some

import loaders
from loaders.analysis import examples
from loaders.analysis.search import excerpt, patterns, search
from loaders.core import Corpus
from tests.app.fields import ROWS, text_field
from tests.app.helpers import listed, open_app, press
from tests.corpora.helpers import write
from tests.corpora.models import jsonl

QUESTIONS = {
    "kb.txt": "Up Hill|by|Ann\nUp Hill|by|Bo\nDown|by|Bo\n",
    "qa_train.txt": "who made [Up Hill]\tAnn|Bo\nis [Down]'s movie by him\tBo\n[Down], by whom\tBo\n",
    "qa_train_qtype.txt": "movie_to_maker\n" * 3,
}


def first(path, **options):
    return next(iter(loaders.load(path, on_error="skip", **options).values()))


def hits(corpus, query):
    """Each row that is found, with the text that is marked in it."""
    rows, marks = search(corpus, query), patterns(corpus, query)
    return {
        int(row["#"]): [text for name in marks for text, hit in excerpt(row[name], marks[name], 999) if hit]
        for row in examples.listing(corpus, rows).to_dict("records")
    }


@given(ROWS, some.text("abB c.中(", min_size=1, max_size=4), some.sampled_from(["word", "char"]))
def test_search_finds_and_marks_what_a_substring_test_finds(rows, query, style):
    rows = rows if style == "word" else [list(" ".join(row)) for row in rows]
    corpus = Corpus.from_fields({"text": text_field(rows, style=style)})
    wanted = " ".join(query.split()).lower()
    expected = [row for row in range(len(rows)) if wanted in corpus.text(row, "text").lower()]
    found = hits(corpus, query)
    assert list(found) == expected
    assert not wanted or all({text.lower() for text in marked} == {wanted} for marked in found.values())


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("good day", [0]),
        ("day, sir", [0]),
        ("goodday", []),
        ("中", [1]),
        ("a_b", [1]),
        ("4 h", [2, 3]),
        ("eos", []),
    ],
)
def test_search_reads_subwords_as_the_text_they_spell(query, rows):
    pieces = [
        ["Go", "od_", "day_", ", _", "sir_"],
        ["\\", "20013", ";_", "a_", "\\u_", "b_"],
        ["4_", "\\160;_", "h_", "<EOS>"],
        ["4_", "\xa0_", "h_"],
    ]
    assert list(hits(Corpus.from_fields({"text": text_field(pieces, style="subword")}), query)) == rows


@pytest.mark.parametrize("tokenizer", ["whitespace", "character"])
@pytest.mark.parametrize("query", ["12 Tage", "12\xa0tage", "12⟨U+00A0⟩Tage", " 12   Tage"])
def test_any_space_finds_any_other(tmp_path, tokenizer, query):
    write(tmp_path, {"a.csv": "text\nnach 12\xa0Tagen\n12 Tage\n12Tage\n12\u202fTa\u200bge\n"})
    assert hits(first(tmp_path, tokenizer=tokenizer), query) == {
        0: ["12⟨U+00A0⟩Tage"],
        1: ["12 Tage"],
        3: ["12⟨U+202F⟩Ta⟨U+200B⟩ge"],
    }


def test_a_question_is_found_as_its_file_has_it(tmp_path):
    corpus = first(write(tmp_path, QUESTIONS))
    for row, line in enumerate(QUESTIONS["qa_train.txt"].splitlines()):
        assert list(hits(corpus, line)) == list(hits(corpus, line.split("\t")[0])) == [row]
    assert hits(corpus, "[Up Hill]") == {0: ["Up Hill"]}
    assert hits(corpus, "Ann|Bo") == {0: ["Ann | Bo"]}
    assert hits(corpus, "[") == {}


def test_what_the_list_does_not_show_is_not_searched(tmp_path):
    assert hits(first(write(tmp_path, QUESTIONS)), "movie") == {1: ["movie"]}
    assert hits(first(write(tmp_path / "lm", {"train.txt": "a rose\nb\n"})), "os") == {0: ["os"]}


def test_an_id_is_shown_and_searched():
    corpus = Corpus.from_fields({"text": text_field([["a"], ["b"]])})
    assert hits(replace(corpus, attributes={"id": pa.array(["first", "second"])}), "SEC") == {1: ["sec"]}


@pytest.mark.parametrize(
    ("query", "marked"),
    [("北京", "北京"), ("beijing", "bei jing"), ("bei3 jing1", "bei jing"), ("Běi jīng", "bei jing")],
)
def test_pinyin_is_found_however_it_is_spaced_and_toned(tmp_path, query, marked):
    write(tmp_path, {"zh.tsv": "1\tbeijing\t北__京___\n2\tbeifang\t北__方___\n"})
    assert hits(first(tmp_path), query) == {0: [marked]}


@given(some.text("ab ", max_size=60), some.integers(2, 20))
def test_an_excerpt_is_a_stretch_of_the_text_that_holds_its_first_hit(text, limit):
    pieces = excerpt(text, re.compile("ab"), limit)
    shown = "".join(piece for piece, _ in pieces)
    assert shown.strip("…") in text
    assert len(shown.strip("…")) == min(limit, len(text))
    assert ("…" in shown) == (len(text) > limit)
    assert (("ab", True) in pieces) == ("ab" in text)


def test_a_long_cell_is_cut_around_its_marked_hit(tmp_path):
    write(tmp_path, {"train.txt": "hay " * 300 + "<Needle> " + "hay " * 300 + "\nhay\n"})
    (cell,) = listed(open_app("examples", tmp_path, search="<needle>"), "targets")["targets"]
    assert re.fullmatch("…[hay ]{46}‹<Needle>›[hay ]{46}…", cell)


def test_ntrex_has_its_48_hours(real_data):
    folder = real_data / "translation" / "ntrex"
    lines = (folder / "newstest2019-ref.deu.txt").read_text("utf-8").split("\n")
    expected = [row for row, line in enumerate(lines) if "48 Stunden" in line.replace("\xa0", " ")]
    assert expected
    assert list(hits(first(folder, source="eng", target="deu"), "48 Stunden")) == expected
    assert len(hits(first(folder.with_name("ntrex-shards")), "48 Stunden")) == len(expected)


def test_metaqa_is_searched_as_its_file_reads(real_data):
    folder = real_data / "kbqa" / "MetaQA" / "1-hop"
    corpus, lines = first(folder), (folder / "vanilla" / "qa_dev.txt").read_text("utf-8").splitlines()
    kept = [lines[line - 1] for line in corpus.origin.lines]
    assert search(corpus, "movie").tolist() == [
        row for row, line in enumerate(kept) if "movie" in line.lower()
    ]
    for row in range(0, len(kept), 250):
        assert row in search(corpus, kept[row].split("\t")[0])


def chat(question, **answer):
    return {"messages": [{"role": "user", "content": question}, {"role": "assistant", **answer}]}


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    call = {"type": "function", "function": {"name": "forecast", "arguments": {"city": "Zürich"}}}
    rows = [
        chat("Was I Helpful?", content="Yes."),
        chat('Say "hi"\n\tnow', content="C:\\new 中文"),
        chat("Weather?", content="", tool_calls=[call]),
        chat("Why?", content="So.", reasoning_content="Let me ponder."),
    ]
    template = "You are helpful. {% for m in messages %}<{{ m.role }}> {{ m.content }} {% endfor %}"
    folder = write(tmp_path_factory.mktemp("chats"), {"train.jsonl": jsonl(*rows), "t.jinja": template})
    return first(folder / "train.jsonl", template=str(folder / "t.jinja"), loss="all")


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("helpful", [0]),
        ("assistant", []),
        ("content", []),
        ('"hi" now', [1]),
        ("tnow", []),
        ("c:\\new 中", [1]),
        ("zürich", [2]),
        ("ponder", [3]),
        ("Why?\tSo.", [3]),
    ],
)
def test_a_chat_is_searched_in_its_turns_and_not_in_its_template(chats, query, rows):
    assert search(chats, query).tolist() == rows


def test_a_search_without_hits_points_to_the_splits_that_have_some(tmp_path):
    write(tmp_path, {"train.txt": "a b\n", "dev.txt": "a needle\nb\nneedle b\n", "test.txt": "a\n"})
    app = open_app("examples", tmp_path, search="needle")
    assert [button.label for button in app.button if "hit" in button.label] == ["Show 2 hits in dev"]
    assert list(listed(press(app, "Show 2 hits in dev"), "targets")["targets"]) == [
        "a ‹needle›",
        "‹needle› b",
    ]


def test_the_pinyin_page_does_so_too(tmp_path):
    write(tmp_path, {"train.tsv": "1\tbeijing\t北__京___\n", "dev.tsv": "2\tbeifang\t北__方___\n"})
    assert (
        press(open_app("pinyin", tmp_path, search="fang"), "Show 1 hit in dev").query_params["split"] == "dev"
    )
