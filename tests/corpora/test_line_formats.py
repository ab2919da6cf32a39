"""Sentences that lie in lines: running text, words with their tags, long delimiters and M2."""

import csv
import io
import random
import re

import pytest

import loaders
from loaders.io import text
from tests.corpora.helpers import clean, lines, only, refusal, skip, texts, write

WORDS = re.findall(
    r"\w+", "the river stone light garden small walks under old bread winter door sings over a hill"
)
SAID = [" ".join(random.Random(n).choices(WORDS, k=6 + n % 5)).capitalize() + "." for n in range(120)]
STORY = "\n".join(SAID) + "\n"
TAGGED = [
    ("Ann left Acme Inc . yesterday .", "B-PER O B-ORG I-ORG I-ORG O O"),
    ('Well , did she say " no " ? !', "O O O O O O O O O O"),
    ("( Bo lives in Oslo . )", "O B-PER O O B-LOC O O"),
    ("# 1 is Rome 。", "O O O B-LOC O"),
]
PARTS = [
    ("The dog ate 1/2 a bone .", "DT NN VBD CD DT NN ."),
    ("A cat , a_b and a|b sleep .", "DT NN , NN CC NN VBP ."),
    ("Her bird sings .", "PRP$ NN VBZ ."),
]


def pairs(sentence):
    return list(zip(*map(str.split, sentence), strict=True))


def spreadsheet(rows, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(rows)
    return out.getvalue()


def read(folder, name, content, **options):
    return texts(only(clean(write(folder, {name: content}), **options)))


def test_quoted_verse_in_prose_is_no_csv(tmp_path):
    verse = 'He said: "Come in."\n"The gate is wide,\nthe hall is warm."\n'
    assert clean(write(tmp_path, {"a.txt": verse * 5 + STORY})).kind == "lm"


def test_a_table_of_contents_does_not_make_a_table(tmp_path):
    numbers = "".join(f" {n} \n" for n in range(1, 81))
    assert len(read(tmp_path, "a.txt", "A speech\n" + numbers + STORY)) == 201
    assert refusal(write(tmp_path, {"a.txt": numbers * 20 + STORY[:200]})).code == "ambiguous-kind"


@pytest.mark.parametrize(("count", "is_asked"), [(2, True), (12, False)])
def test_one_odd_file_among_many_is_only_noted(tmp_path, count, is_asked):
    files = {f"{WORDS[n]}.txt": "\n".join(SAID[n * 8 : n * 9 + 8]) for n in range(count)}
    write(tmp_path, files | {"sums.txt": "1 + 2\n3 * 4\n5 / 6\n"})
    if is_asked:
        assert refusal(tmp_path).code == "ambiguous-kind"
    else:
        assert any("no prose: sums.txt" in note for note in clean(tmp_path).notes)


def test_a_list_of_addresses_is_not_read(tmp_path):
    links = "#\n# Where it came from\n\n" + "".join(f"https://example.org/{n % 7}\n" for n in range(9))
    dataset = clean(write(tmp_path, {"news.txt": STORY, "agric.txt": links}))
    assert list(dataset) == ["news"]
    assert any("Not read: agric.txt" in note for note in dataset.notes)


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize(("name", "mark"), [("a.bio", " "), ("a.tsv", "\t"), ("a.csv", ",")])
def test_without_a_mark_a_row_ends_after_a_stop(tmp_path, name, mark, copies):
    sentences = [TAGGED[0], TAGGED[1], TAGGED[2]] * copies
    words = [pair for sentence in sentences for pair in pairs(sentence)]
    content = spreadsheet(words) if mark == "," else "".join(mark.join(pair) + "\n" for pair in words)
    dataset = clean(write(tmp_path, {name: content}))
    assert texts(only(dataset)) == sentences
    assert any("a row ends after a token" in note for note in dataset.notes)


def test_parts_of_speech_without_blank_lines(tmp_path):
    content = "".join(f"{word}\t{tag}\n" for sentence in PARTS * 9 for word, tag in pairs(sentence))
    assert read(tmp_path, "a.txt", content) == PARTS * 9


def test_each_split_is_parted_as_its_own_lines_show(tmp_path):
    blocks = ["".join(f"{word} {tag}\n" for word, tag in pairs(each)) for each in TAGGED[:3]]
    dataset = clean(write(tmp_path, {"train.bio": "\n".join(blocks), "dev.bio": "".join(blocks)}))
    assert texts(dataset["train"]) == texts(dataset["dev"]) == TAGGED[:3]


@pytest.mark.parametrize("tokens", ["Ann left", "Ann . left", ") left ."])
def test_a_correction_may_not_move_the_end_of_a_sentence(tmp_path, tokens):
    content = "".join(f"{word} {tag}\n" for each in TAGGED[:3] for word, tag in pairs(each))
    dataset = clean(write(tmp_path, {"a.bio": content}))
    new = {"tokens": tokens, "tags": " ".join("O" for _ in tokens.split())}
    with pytest.raises(loaders.DataError, match="ends a sentence"):
        loaders.decide(dataset, "correct", [("a.bio", 8)], text=new)


WORD_ROWS = {
    "first row": (
        ["Sentence #", "Word", "POS", "Tag"],
        lambda n, at, w, t: ["" if at else f"Sentence: {n}", w, "NN", t],
    ),
    "every row": (["sentence_id", "words", "labels"], lambda n, at, w, t: [n, w, t]),
    "index": (["", "sentence_id", "words", "labels"], lambda n, at, w, t: [20 * n + at, n, w, t]),
    "last": (["word", "tag", "sent"], lambda n, at, w, t: [w, t, f"{n}.0"]),
    "no header": (None, lambda n, at, w, t: [n, w, t]),
}


@pytest.mark.parametrize("mark", ",;\t")
@pytest.mark.parametrize("form", WORD_ROWS)
def test_a_column_numbers_the_sentences(tmp_path, form, mark):
    header, cells = WORD_ROWS[form]
    rows = [cells(n, at, *pair) for n, each in enumerate(TAGGED) for at, pair in enumerate(pairs(each))]
    content = spreadsheet([header, *rows] if header else rows, delimiter=mark)
    assert read(tmp_path, "train.csv", content) == TAGGED


def test_a_sentence_number_between_spaces(tmp_path):
    rows = (f"{n} {word} {tag}\n" for n, each in enumerate(TAGGED) for word, tag in pairs(each))
    assert read(tmp_path, "train.txt", "".join(rows)) == TAGGED


@pytest.mark.parametrize("mark", ",\t")
def test_quotes_are_told_from_tokens_that_are_quotes(tmp_path, mark):
    rows = ["sent word pos", '1 "Say" "VB"', '1 " "', '1 """" X', "2 Go VB", '2 " X', "2 on RP"]
    content = "".join(row.replace(" ", mark) + "\n" for row in rows + [f"3 w{c} NN" for c in "abcdefgh"])
    assert read(tmp_path, "a.csv", content)[:2] == [('Say " "', 'VB " X'), ('Go " on', "VB X RP")]


def test_the_headers_own_names_choose_columns(tmp_path):
    rows = [[n, *pair, "O"] for n, each in enumerate(PARTS) for pair in pairs(each)]
    content = spreadsheet([["Sentence #", "Word", "POS", "Tag"], *rows])
    assert read(tmp_path, "a.csv", content, columns="Word,POS") == PARTS


@pytest.mark.parametrize("blank", ["\n", ",\n"])
@pytest.mark.parametrize("header", ["", "word,tag\n"])
@pytest.mark.parametrize("sentences", [TAGGED, PARTS])
def test_commas_and_blank_lines(tmp_path, sentences, header, blank):
    blocks = ("".join(f"{word},{tag}\n" for word, tag in pairs(each)) for each in sentences)
    assert read(tmp_path, "a.csv", header + blank.join(blocks)) == sentences


def test_a_lexicon_in_groups_has_no_sentences(tmp_path):
    rows = [[n // 4, word, "NV"[n % 2]] for n, word in enumerate(WORDS)]
    assert len(read(tmp_path, "a.csv", spreadsheet([["lesson", "word", "pos"], *rows]), columns="word")) == 16


@pytest.mark.parametrize("mark", "/_|")
@pytest.mark.parametrize("sentences", [PARTS, TAGGED, [(a, b.lower()) for a, b in PARTS] * 4])
def test_a_tag_joined_to_each_token(tmp_path, sentences, mark):
    content = "".join(" ".join(map(mark.join, pairs(each))) + "\n" for each in sentences)
    assert read(tmp_path, "train.txt", content) == sentences
    assert skip(tmp_path, kind="lm")["train"].text(0, "targets").startswith(content.splitlines()[0])


def test_a_token_without_its_tag_is_rejected(tmp_path):
    content = "Ulysses_B-work_of_art is_O long_O\n" * 20 + "It_O is long_O\n"
    dataset = skip(write(tmp_path, {"a.txt": content}))
    assert texts(only(dataset))[0] == ("Ulysses is long", "B-work_of_art O O")
    assert lines(dataset.findings, "malformed-row") == [21]


@pytest.mark.parametrize("mark", ["_!_", "@@@", "::", " +++$+++ ", " || "])
def test_a_long_delimiter_is_found(tmp_path, mark):
    rows = [(f'"{a}" he said, ""so""', b) for a, b in zip(SAID[:30], SAID[30:], strict=False)]
    content = "".join(f"L{1000 + n}{mark}{a}{mark}{b}\n" for n, (a, b) in enumerate(rows))
    assert read(tmp_path, "a.txt", content) == rows
    assert read(tmp_path, "a.txt", content, delimiter=mark, columns="2,3") == rows


@pytest.mark.parametrize("mark", [" and so ", "<sep>", ",;", "|||"])
def test_any_string_can_be_the_delimiter(tmp_path, mark):
    rows = [(f'""{a}"', b) for a, b in zip(SAID[:9], SAID[9:], strict=False)]
    assert read(tmp_path, "a.txt", "".join(mark.join(row) + "\n" for row in rows), delimiter=mark) == rows


def test_a_mark_inside_a_cell_is_no_delimiter(tmp_path):
    rows = [(f"Call std::sort on {a}", b) for a, b in zip(SAID[:9], SAID[9:], strict=False)]
    assert read(tmp_path, "a.csv", spreadsheet(rows)) == rows


@pytest.mark.parametrize("name", ["train.txt", "text"])
@pytest.mark.parametrize("mark", [" - ", " – ", " : ", " = ", " | "])
def test_the_mark_after_an_id_is_no_text(tmp_path, name, mark):
    content = "".join(f"utt{n}{mark}{said}\n" for n, said in enumerate(SAID[:30]))
    assert read(tmp_path, name, content) == [(said,) for said in SAID[:30]]


def edit(span, kind, new, annotator=0):
    return f"A {span}|||{kind}|||{new}|||REQUIRED|||-NONE-|||{annotator}\n"


M2 = [
    "S He go to to school\n"
    + edit("3 4", "U", "")
    + edit("1 2", "R", "goes||went")
    + edit("5 5", "M", ".")
    + edit("1 2", "R", "went", 1),
    "S All is well .\n" + edit("-1 -1", "noop", "-NONE-"),
    "S Only one sees fault .\n" + edit("3 3", "M", "a", 1),
    "S It are a odd thing .\n"
    + edit("1 3", "R", "is an")
    + edit("3 4", "UNK", "")
    + edit("5 6", "U", "-NONE-"),
    "S No edits .\n",
]
CORRECTED = [
    ("He go to to school", "He goes to school ."),
    ("All is well .", "All is well ."),
    ("Only one sees fault .", "Only one sees fault ."),
    ("It are a odd thing .", "It is an odd thing"),
    ("No edits .", "No edits ."),
]


def test_m2_gives_the_first_annotators_sentence(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 100)
    dataset = clean(write(tmp_path, {"train.m2": "\n".join(M2)}))
    assert (dataset.kind, texts(only(dataset))) == ("translation", CORRECTED)


@pytest.mark.parametrize(
    "edits", [edit("2 9", "R", "x"), edit("0 2", "R", "x") + edit("1 2", "R", "y"), "A 1\n"]
)
def test_edits_that_cannot_be_applied_reject_their_sentence(tmp_path, edits):
    dataset = skip(write(tmp_path, {"a.m2": f"{M2[1]}\nS One two three\n{edits}\n{M2[4]}"}))
    assert (lines(dataset.findings, "malformed-row"), len(only(dataset))) == ([4], 2)


def test_m2_rows_can_be_excluded_but_not_corrected(tmp_path):
    dataset = clean(source := write(tmp_path / "data", {"a.m2": "\n".join(M2)}))
    with pytest.raises(loaders.DataError, match="cannot be corrected"):
        loaders.decide(dataset, "correct", [("a.m2", 1)], text={"target": "He went ."})
    loaders.decide(dataset, "exclude", [("a.m2", 7)])
    copy = loaders.export(skip(source), tmp_path / "copy")
    assert (copy.folder / "a.m2").read_text() == "\n".join([M2[0], *M2[2:]])
