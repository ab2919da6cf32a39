import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loaders
from tests.pinyin.helpers import ALIGNED, ROWS, check, only, places, rows, write

TYPED = "NUM,PINYIN,EXPECTED\n1,nihao。,你好。\n2,lvse,绿色\n3,zherne？,这儿呢？\n"
SPOKEN = "a.wav\tni3 hao3\t你好。\nb.wav\tlv4 se4\t绿色\nc.wav\tzher4 ne5\t这儿 呢？\n"
SAVED = {
    "aligned": ALIGNED,
    "no ids": "".join(f"{pinyin}\t{grid}\n" for pinyin, grid in ROWS),
    "typed": TYPED,
    "transcript": SPOKEN,
    "tone marks": "a\tNǐ hǎo。\t你好。\nb\tlǜsè\t绿色\nc\tzhèr ne？\t这儿呢？\n",
    "grid with tones": "1\tni3hao3。\t你__好___。\n2\tlu:se\t绿__色_\n3\tzhèrne？\t这__儿呢_？\n",
    "upper case": ALIGNED.upper(),
    "bom and crlf": "\ufeff" + TYPED.replace("\n", "\r\n"),
    "utf-16": ALIGNED.encode("utf-16"),
    "gzip": gzip.compress(SPOKEN.encode()),
    "semicolons": TYPED.replace(",", ";"),
    "title and header": "Export of May\n\nid\tpinyin\thanzi\n" + ALIGNED,
    "chinese header": "编号\t拼音\t汉字\n" + ALIGNED,
    "quoted": "".join(f'"{at}","{pinyin}","{grid}"\n' for at, (pinyin, grid) in enumerate(ROWS)),
    "spaces and blanks": ALIGNED.replace("\n", "  \n\n").rstrip(),
    "hanzi first": "".join(f"{grid}\t{pinyin}\n" for pinyin, grid in ROWS),
    "a spare column": ALIGNED.replace("\n", "\t\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_layout_and_way_of_saving_gives_the_same_rows(tmp_path, form):
    dataset = loaders.load(write(tmp_path, SAVED[form], "语料 1.txt"))
    assert (dataset.kind, rows(dataset), dataset.findings) == ("pinyin", ROWS, ())


def test_ids_on_both_keyboards(tmp_path):
    path = write(tmp_path, "1\tni。\t你_。\n" * 6 + "7\twoE\t我_E\n")
    qwerty, nine = (only(loaders.load(path, keyboard=name)) for name in ("qwerty", "nine"))
    assert qwerty[0]["pinyin"].tolist() == [15, 10, 38]
    assert nine[0]["pinyin"].tolist() == [6, 4, 20]
    assert qwerty[0]["hanzi"].tolist() == [4, 2, 3]
    # 我 is too rare for the vocabulary, and a literal E must not become padding.
    assert (qwerty[6]["pinyin"].tolist(), qwerty[6]["hanzi"].tolist()) == ([24, 16, 6], [1, 2, 1])


def test_the_evaluation_file_keeps_its_numbers_commas_and_long_rows(tmp_path):
    text = f'NUM,PINYIN,EXPECTED\n7,hao,ma,好,吗\n\n8,"hao,ma",好，吗\n9,{"hao" * 20},{"好" * 20}\n'
    dataset = loaders.load(write(tmp_path, text, "input.csv"))
    assert rows(dataset)[:2] == [("hao,ma", "好__,吗_"), ("hao,ma", "好__，吗_")]
    assert only(dataset).meta["id"].to_pylist() == ["7", "8", "9"]
    assert only(dataset).meta["expected"].to_pylist() == ["好,吗", "好，吗", "好" * 20]


def test_rows_that_cannot_be_two_equal_fields_are_rejected_with_their_text(tmp_path):
    path = write(tmp_path, ALIGNED + "4\tnihao\n5\tnihaoma\t你_好_吗_\n6\t\t好__\n")
    dataset = loaders.load(path, on_error="skip")
    assert places(dataset.findings) == [
        ("malformed-row", 4, None),
        ("length-mismatch", 5, 1),
        ("empty-side", 6, None),
    ]
    assert dataset.findings[1].text == "5\tnihaoma\t你_好_吗_"
    assert (only(dataset).ledger.read, len(only(dataset))) == (6, 3)
    with pytest.raises(loaders.DataError, match=r"zh\.tsv:4"):
        loaders.load(path)


def test_a_typed_row_with_a_lost_syllable_is_rejected_at_the_break(tmp_path):
    dataset = loaders.load(write(tmp_path, TYPED + "4,wohuanni,我喜欢你\n", "input.csv"), on_error="skip")
    assert places(dataset.findings) == [("misaligned", 5, 1)]


@pytest.mark.parametrize("text", [ALIGNED, "1\tnv\t女_\n"])
def test_gbk_is_never_guessed(tmp_path, text):
    path = write(tmp_path, text, encoding="gbk")
    with pytest.raises(loaders.DataError, match="gb18030"):
        loaders.load(path, on_error="skip")
    assert rows(loaders.load(path, encoding="gb18030"))[0][1] == text.split()[2]


def test_english_beside_chinese_is_not_pinyin(tmp_path):
    path = write(tmp_path, "Hi.\t嗨。\nI made a den.\t我做了个窝。\nShe is here.\t她在这里。\n", "pairs.tsv")
    assert loaders.load(path).kind == "translation"


def test_clauses_come_before_their_sentence_and_a_lone_clause_comes_once(tmp_path):
    path = write(tmp_path, "1\thao，zouba。\t好__，走__吧_。\n2\tnihao。\t你_好__。\n3\to\t哦\n")
    assert rows(loaders.load(path, clauses=True)) == [
        ("hao，", "好__，"),
        ("zouba。", "走__吧_。"),
        ("hao，zouba。", "好__，走__吧_。"),
        ("nihao。", "你_好__。"),
        ("o", "哦"),
    ]
    bounded = only(loaders.load(path, clauses=True, min_length=2, max_length=4))
    assert (bounded.lengths().tolist(), bounded.place(0)) == ([4], ("zh.tsv", 1))
    assert bounded.ledger.dropped == {"shorter than min_length": 1, "longer than max_length": 1}


def test_the_original_project_folder_opens(tmp_path):
    write(tmp_path, ALIGNED, "data/zh.tsv")
    write(tmp_path, TYPED, "eval/input.csv")
    assert {split: len(corpus) for split, corpus in loaders.load(tmp_path).items()} == {"zh": 3, "input": 3}


@pytest.mark.parametrize(
    "options", [{"keyboard": "ten"}, {"min_length": 5, "max_length": 4}, {"min_length": -1}]
)
def test_bad_options_are_named(tmp_path, options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        loaders.load(write(tmp_path, ALIGNED), "pinyin", **options)


_PIECES = [
    b"",
    b"\t",
    b"\n",
    b"_",
    b",",
    b'"',
    b" ",
    b"3",
    b"\xff",
    b"\0",
    *(c.encode() for c in "儿。ü\u0308İ\u200b"),
]


@settings(max_examples=120)
@given(
    st.sampled_from([ALIGNED, TYPED, SPOKEN]),
    st.lists(st.tuples(st.integers(0, 90), st.integers(0, 9), st.sampled_from(_PIECES)), max_size=5),
)
def test_damaged_files_give_findings_or_a_data_error(tmp_path_factory, text, edits):
    data = text.encode()
    for at, width, piece in edits:
        data = data[:at] + piece + data[at + width :]
    path = write(tmp_path_factory.mktemp("damaged"), data)
    try:
        dataset = loaders.load(path, "pinyin", "skip", cache=False, clauses=True)
    except loaders.DataError:
        return
    assert all(len(pinyin) == len(grid) > 0 for pinyin, grid in rows(dataset))
    assert all(finding.message for finding in check(path, kind="pinyin", cache=False))
