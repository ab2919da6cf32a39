from functools import partial

import pytest

import loaders
from loaders.checks.remedies import REMEDIES
from tests.checks.helpers import PAIRS, SENTENCES, as_json, as_lines, chats, found, parallel
from tests.corpora.helpers import skip, texts


def garbled(text, codec="cp1252"):
    return "".join(bytes([byte]).decode(codec, "ignore") or chr(byte) for byte in text.encode())


def mojibake(findings):
    return [f for f in findings if f.code == "mojibake"]


def test_text_that_was_encoded_twice_or_lost(tmp_path):
    rows = ["the café is open", "the cafÃ© is shut", "a small\ufffd\ufffdbird sang", "StraÃŸe und TÃ¼r"]
    findings = found(tmp_path, {"train.txt": as_lines(rows)})
    assert [(f.code, f.line, f.position, f.suggested) for f in findings] == [
        ("mojibake", 2, 7, "the café is shut"),
        ("mojibake", 3, 7, None),
        ("mojibake", 4, 4, "Straße und Tür"),
    ]
    assert REMEDIES["mojibake"]({"text": " the  cafÃ©"}, findings[0]) == {"text": " the  café"}
    with pytest.raises(ValueError, match="suggests no repair"):
        REMEDIES["mojibake"]({"text": rows[2]}, findings[1])


@pytest.mark.parametrize("tokenizer", ["whitespace", "character"])
@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("It’s “fine”", "cp1252"),
        ("It’s “fine”", "latin-1"),
        ("voilà le travail", "cp1252"),
        ("Привет, как дела", "cp1251"),
        ("Привет, как дела", "latin-1"),
        ("我们在等火车。", "cp1252"),
        ("the café isn’t open", "mac_roman"),
        ("nice 😀", "cp1252"),
        (garbled("schön"), "cp1252"),
    ],
)
def test_each_wrong_codec_is_undone(tmp_path, text, codec, tokenizer):
    files = {"train.txt": as_lines([*["a b"] * 50, garbled(text, codec)])}
    (finding,) = mojibake(found(tmp_path, files, kind="lm", tokenizer=tokenizer))
    assert (finding.line, finding.suggested) == (51, "schön" if text.startswith("sch") else text)


def test_sound_text_of_many_languages_is_left_alone(tmp_path):
    rows = [
        "NÃO HÁ PÃO",
        "„Spaß“, sagte er",
        "«CAFÉ»",
        "Він її бачив",
        "Þú átt",
        "žluťoučký kůň",
        "5 °C ± ½",
        SENTENCES[0][2],
    ]
    assert not mojibake(found(tmp_path, {"train.txt": as_lines(rows)}, kind="lm"))


WRONG = [*PAIRS[:5], ("It is too big.", garbled("Es ist zu groß."))]


@pytest.mark.parametrize(
    ("files", "place", "field"),
    [
        (parallel("train", WRONG), "train.de:6", "target"),
        ({"train.jsonl": as_json({"ask": a, "reply": b} for a, b in WRONG)}, "train.jsonl:6", "reply"),
        ({"train.jsonl": chats(WRONG)}, "train.jsonl:6", "input_ids"),
        ({"train.jsonl": as_json({"duration": 3.0, "text": b} for _, b in WRONG)}, "train.jsonl:6", "text"),
    ],
)
def test_mojibake_in_any_kind_of_text(tmp_path, files, place, field):
    (finding,) = found(tmp_path, files)
    assert (finding.place, finding.field, finding.suggested) == (place, field, "Es ist zu groß.")


@pytest.mark.parametrize(
    ("text", "mended"),
    [
        ("zero\u200bwidth and\xad soft\u2060", "zerowidth and soft"),
        ("two\u2028lines", "two lines"),
        ("carriage\rreturn", "carriage return"),
        ("a\u200db \U0001f468\u200d\U0001f467", "ab \U0001f468\u200d\U0001f467"),
        (garbled("Straße", "latin-1"), "Straße"),
    ],
)
def test_an_invisible_character_is_suggested_away(tmp_path, text, mended):
    findings = found(tmp_path, parallel("train", [("one", "eins"), ("two", text)]))
    (finding,) = (f for f in findings if f.code == "invisible-character")
    assert (finding.place, finding.suggested) == ("train.de:2", mended)
    assert REMEDIES[finding.code]({"source": "two", "target": text}, finding) == {"target": mended}


def test_an_invisible_character_outside_the_fields_is_not_reported(tmp_path):
    files = {"train.tsv": "source\ttarget\tnote\nGood day.\tGuten Tag.\tby\u200b me\n"}
    findings = found(tmp_path, files, source="source", target="target")
    assert not findings


@pytest.mark.parametrize(
    "form",
    [
        partial(parallel, "train"),
        lambda pairs: {"train.jsonl": as_json({"en": a, "de": b} for a, b in pairs)},
    ],
)
def test_a_corpus_is_clean_once_its_suggestions_are_applied(tmp_path, form):
    good = PAIRS[:20]
    bad = [
        good[0][::-1],
        (good[1][0], garbled(good[1][1] + " Schön.")),
        ("\u200e".join(good[2][0]), good[2][1]),
        *good[3:],
    ]
    findings = found(tmp_path, form(bad))
    assert {f.line: f.code for f in findings} == {
        1: "wrong-language",
        2: "mojibake",
        3: "invisible-character",
    }
    loaders.decide(skip(tmp_path), "correct", findings)
    mended = skip(tmp_path)
    assert texts(mended["train"]) == [good[0], (good[1][0], good[1][1] + " Schön."), *good[2:]]
    assert not loaders.check(mended).findings


def test_an_invisible_character_that_gets_its_row_rejected_can_be_removed(tmp_path):
    findings = found(tmp_path, {"train.txt": "a.wav\tni3 hao3\t你\u200b好\nb.wav\tlv4 se4\t绿色\n"})
    assert {f.code for f in findings} == {"invisible-character", "misaligned"}
    loaders.decide(skip(tmp_path), "correct", "invisible-character")
    assert len(loaders.load(tmp_path)["train"]) == 2
