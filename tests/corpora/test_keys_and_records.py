"""A key on each line is no part of its text, and a record of several lines is one row."""

import csv
import io
import json

import pytest

from loaders.io import text as text_io
from loaders.loading import locate
from tests.corpora.helpers import clean, only, refusal, skip, texts, write

SAID = [
    f"We walked to the {place} on day {day}." for day in "ABCDEF" for place in ("sea", "inn", "hill", "town")
]


def each(pattern, said=SAID):
    return "".join(pattern.format(at=at + 1, odd=at % 2, text=text) + "\n" for at, text in enumerate(said))


def first_reading(path):
    return clean(path, **refusal(path).question.offers[0])


def copied(path, edits, **options):
    """The first file as a clean copy has it."""
    form = locate(path, **options).spec.formats[0]
    (target := path.parent / f"{path.name}-copy").mkdir()
    form.copy(edits, lambda file: target / file.path.name)
    return (target / form.file.path.name).read_bytes().decode()


KEYED = [
    "UTT_{at:03}:{text}",
    "utt{at}: {text}",
    "1089-134686-{at:04} {text}",
    "LJ001-{at:04}|{text}",
    "{at}|{text}",
    "{at}\t{text}",
    '( arctic_a{at:04} "{text}" )',
    "[utt_{at}] {text}",
    "utt{at} - {text}",
    "utt{at}={text}",
    "utt{at}\t{text}",
    "{at:02}f080f2ca42c1a3 {text}",
    "{text} (spk1_{at:03})",
]


@pytest.mark.parametrize("pattern", KEYED)
def test_an_id_is_taken_off_unasked(tmp_path, pattern):
    write(tmp_path, {"prompts.data": each(pattern)})
    assert texts(only(clean(tmp_path))) == [(text,) for text in SAID]


@pytest.mark.parametrize(
    "pattern",
    [
        "{at}. {text}",
        "{at}:{text}",
        "3:{at} {text}",
        "{text}@class{odd}",
        "Gen 1:{at} {text}",
        "{at}、{text}",
        "{text} {odd}",
        "neutral {text}",
    ],
)
def test_the_first_offer_takes_off_a_key_that_may_be_text(tmp_path, pattern):
    write(tmp_path, {"lines.txt": each(pattern)})
    assert texts(only(first_reading(tmp_path))) == [(text,) for text in SAID]


def test_running_text_is_read_without_its_ids(tmp_path):
    corpus = only(clean(write(tmp_path, {"lines.txt": each("utt{at}:{text}")}), kind="lm"))
    assert corpus.text(0, "targets") == SAID[0]


def test_speakers_are_no_ids(tmp_path):
    write(tmp_path, {"talk.txt": each("S{odd}: {text}")})
    assert only(skip(tmp_path, kind="lm")).text(0, "targets") == f"S0: {SAID[0]}"


def test_a_text_and_its_reading_after_an_id(tmp_path):
    pairs = [(f"{day}に海へ行った。", f"{day}ニウミエイッタ。") for day in "月火水木金土"]
    write(tmp_path, {"a.txt": each("EMOTION100_{at:03}:{text}", map(",".join, pairs))})
    corpus = only(clean(tmp_path))
    assert texts(corpus) == pairs
    assert corpus.meta["id"].to_pylist()[0] == "EMOTION100_001"


@pytest.mark.parametrize("pattern", ["__label__{odd} {text}", "{odd} {text}"])
def test_a_label_before_each_text(tmp_path, pattern):
    corpus = only(clean(write(tmp_path, {"train.txt": each(pattern)})))
    assert texts(corpus) == [(text,) for text in SAID]
    assert list(corpus.label) == [0, 1] * 12


def test_files_with_the_same_ids_are_versions(tmp_path):
    lines = {name: each(name + "{at}:{text}") for name in ("sad", "calm")}
    write(tmp_path, {f"{name}.txt": text for name, text in lines.items()})
    write(tmp_path, {f"{name}_marked.txt": text.replace(" ", " ^") for name, text in lines.items()})
    assert list(first_reading(tmp_path)) == ["calm", "sad"]


def test_a_line_without_its_key_is_rejected(tmp_path):
    dataset = skip(write(tmp_path, {"a.txt": each("utt{at}:{text}") + "No key here.\n"}))
    assert [(each.code, each.line) for each in dataset.findings] == [("malformed-row", 25)]


@pytest.mark.parametrize("pattern", ["utt{at} {text}", "{at}\t{text}"])
def test_ids_are_taken_off_both_sides(tmp_path, pattern):
    loud = [text.upper() for text in SAID]
    write(tmp_path, {"train.en": each(pattern), "train.de": each(pattern, loud)})
    assert texts(only(clean(tmp_path))) == [*zip(SAID, loud, strict=True)]
    assert copied(tmp_path, {1: {"source": "Yes."}, 2: None}).splitlines()[:2] == [
        pattern.format(at=1, text="Yes."),
        pattern.format(at=3, text=SAID[2]),
    ]


def test_sides_whose_ids_differ_are_not_paired(tmp_path):
    lines = each("utt{at} {text}")
    write(tmp_path, {"train.en": lines, "train.de": lines.replace("utt7 ", "utt77 ")})
    assert [(each.code, each.line) for each in skip(tmp_path).findings] == [("malformed-row", 7)]


def test_a_correction_keeps_the_key_and_its_marks(tmp_path):
    write(tmp_path, {"a.data": each('( a{at:04} "{text}" )')})
    copy = copied(tmp_path, {1: {"text": 'Say "yes".'}})
    assert copy.splitlines()[:2] == [r'( a0001 "Say \"yes\"." )', f'( a0002 "{SAID[1]}" )']
    assert texts(only(clean(write(tmp_path, {"a.data": copy}))))[0] == ('Say "yes".',)


RECORDS = [("abc"[at % 3], text, f"A. Stay {at} days", f"B. Go in {at} days") for at, text in enumerate(SAID)]


@pytest.mark.parametrize("pattern", ["\n{}\n", "{}\n\n", "{}\n"])
def test_a_record_is_a_row(tmp_path, monkeypatch, pattern):
    write(tmp_path, {"train.txt": "".join(pattern.format("\n".join(record)) for record in RECORDS)})
    offer = refusal(tmp_path).question.offers[0]
    assert offer == {"lines_per_row": "4", "columns": "2,3,4", "label": "1"}
    monkeypatch.setattr(text_io, "CHUNK_BYTES", 100)
    corpus = only(clean(tmp_path, **offer, cache=False))
    assert texts(corpus) == [record[1:] for record in RECORDS]
    assert [corpus.classes[label] for label in corpus.label] == [record[0] for record in RECORDS]

    first = 2 if pattern[0] == "\n" else 1
    edits = {first: {"2": "Why?"}, first + 3 + pattern.count("\n"): None}
    kept = [("a", "Why?", *RECORDS[0][2:]), *RECORDS[2:]]
    assert copied(tmp_path, edits, **offer) == "".join(pattern.format("\n".join(each)) for each in kept)


def test_a_text_beside_the_records_is_not_cut_too(tmp_path):
    write(tmp_path, {"train.txt": "\n\n".join(map("\n".join, RECORDS)), "notes.txt": each("{text}")})
    assert list(first_reading(tmp_path)) == ["train"]


def test_a_record_that_lacks_a_line_is_rejected(tmp_path):
    records = [RECORDS[0], RECORDS[1][:3], *RECORDS[2:]]
    write(tmp_path, {"train.txt": "\n\n".join(map("\n".join, records))})
    dataset = skip(tmp_path, lines_per_row=4, columns="2,3,4")
    assert [(each.code, each.line) for each in dataset.findings] == [("malformed-row", 6)]
    assert len(only(dataset)) == len(RECORDS) - 1


def test_lines_that_take_turns_between_scripts_are_offered_as_pairs(tmp_path):
    write(tmp_path, {"a.txt": each("{text}\n我们第{at}天去了海边。")})
    assert texts(only(first_reading(tmp_path)))[1] == (SAID[1], "我们第2天去了海边。")


def test_so_are_those_of_two_alphabets(tmp_path):
    write(tmp_path, {"a.txt": each("{text}\nМы шли к морю в день {at}.\n")})
    assert texts(only(first_reading(tmp_path)))[1] == (SAID[1], "Мы шли к морю в день 2.")


def test_csv_whose_rows_end_in_cr_and_whose_cells_hold_lf(tmp_path):
    rows = [("text", "label"), *((f"{text}\nThen home.", at % 2) for at, text in enumerate(SAID))]

    def written(rows):
        csv.writer(out := io.StringIO(), lineterminator="\r", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
        return out.getvalue()

    corpus = only(clean(write(tmp_path, {"a.csv": written(rows)})))
    assert texts(corpus) == [(f"{text} Then home.",) for text in SAID]
    assert copied(tmp_path, {4: None}) == written([*rows[:2], *rows[3:]])


DIALOGUES = [[*SAID[at : at + 2 + at % 2 * 2]] for at in range(20)]


def test_an_object_of_splits_whose_rows_are_lists_of_turns(tmp_path):
    write(tmp_path, {"all.json": json.dumps({"train": DIALOGUES, "valid": DIALOGUES[:3]})})
    offer = refusal(tmp_path).question.offers[0]
    assert offer == {"kind": "chat", "columns": "texts"}
    assert list(map(len, clean(tmp_path, **offer).values())) == [20, 3]
    assert len(only(clean(tmp_path, **offer | {"where": "split=valid"}))) == 3


def test_an_object_of_splits_whose_rows_are_a_text_and_its_label(tmp_path):
    rows = [[text, ("go", "stay")[at % 2]] for at, text in enumerate(SAID)]
    write(tmp_path, {"all.json": json.dumps({"train": rows, "test": rows[:2]})})
    corpus = clean(tmp_path)["train"]
    assert (texts(corpus), list(corpus.classes)) == ([(text,) for text in SAID], ["go", "stay"])
    copy = json.loads(copied(tmp_path, {1: {"1": "Yes."}, 2: None}, where="split=train"))
    assert copy == {"train": [["Yes.", "go"], *rows[2:]], "test": rows[:2]}


def test_an_array_of_pairs(tmp_path):
    rows = [[text, text.upper()] for text in SAID]
    write(tmp_path, {"a.json": json.dumps(rows)})
    assert texts(only(first_reading(tmp_path))) == list(map(tuple, rows))
    assert json.loads(copied(tmp_path, {1: {"2": "YES."}}, columns="1,2")) == [[SAID[0], "YES."], *rows[1:]]


def test_an_object_of_sentences_by_id(tmp_path):
    rows = {f"u{at}": text for at, text in enumerate(SAID)}
    assert texts(only(clean(write(tmp_path, {"a.json": json.dumps(rows)})))) == [(text,) for text in SAID]
    assert json.loads(copied(tmp_path, {1: {"text": "Yes."}})) == rows | {"u0": "Yes."}


def test_a_dialogue_beside_its_relations(tmp_path):
    def row(text, host, *guests):
        turns = [f"{host}: {text}", f"{guests[0]}: Was {guests[1]} there too?"]
        return [turns, [{"x": host, "y": name, "r": ["per:friends"], "rid": [9]} for name in guests]]

    names = [[start + end for start in ("An", "Bo", "Ev")] for end in "abcdefghijklmnopqrstuvwx"]
    rows = [row(text, *own) for text, own in zip(SAID, names, strict=True)]
    corpus = only(first_reading(write(tmp_path, {"train.json": json.dumps(rows)})))
    assert len(corpus) == 48
    assert texts(corpus)[1] == (f"Ana: {SAID[0]} Boa: Was Eva there too?", "Ana", "Eva", "per:friends")
