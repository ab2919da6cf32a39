"""Text that is rightly foreign, or rightly the same on both sides."""

import unicodedata

import pytest

from benchmarks.checks import ntrex
from loaders.checks.identifying import chances
from tests.checks.helpers import (
    ENGLISH,
    FRENCH,
    PAIRS,
    SENTENCES,
    as_lines,
    chats,
    found,
    parallel,
    summary,
)


def test_names_and_sayings_are_rightly_on_both_sides(tmp_path):
    right = [
        "Borussia Mönchengladbach",
        "Brighton and Hove Albion",
        "Real Madrid Club de Fútbol",
        "Cup Final: Leeds United 2-1 FC St. Pauli",
        "Ursula von der Leyen",
        "FC BAYERN MÜNCHEN",
        "Liberté, égalité, fraternité ou la mort.",
    ]
    wrong = ["Good morning", "Tom is in Paris.", "PLEASE DO NOT FEED THE ANIMALS", "Wir warten auf den Zug."]
    wrong += ["Why We Never Left Town"]
    findings = found(tmp_path, parallel("train", [*PAIRS[:40], *((each, each) for each in right + wrong)]))
    assert [(f.code, f.line) for f in findings] == [("untranslated", line) for line in range(48, 53)]


BORROWED = [
    f'She whispered: "{FRENCH}"',
    f"The old sign reads: {FRENCH}",
    f"He kept saying «{FRENCH}» to us.",
    "She studies at the Universidad Nacional Autónoma de México in Ciudad de México.",
    "Société Nationale des Chemins de Fer Français",
    "The sign at the door said 请勿在此吸烟违者罚款 in red.",
]


def test_a_name_or_a_quotation_in_running_text(tmp_path):
    foreign = [
        FRENCH,
        f'"{FRENCH}"',
        "Вчера мы весь день устанавливали новый open source на старый компьютер.",
    ]
    findings = found(tmp_path, {"train.txt": as_lines([*ENGLISH[:100], *BORROWED, *foreign])})
    assert [line for _, _, line in summary(findings, "wrong-language")] == [107, 108, 109]


def test_a_quotation_that_the_translator_kept(tmp_path):
    pairs = [(en, zh) for en, _, zh in SENTENCES[:60]]
    pairs += [
        (FRENCH, f"我们找了一整天的车钥匙（{FRENCH}）"),
        (f'He wrote "{FRENCH}"', f"他写道：“{FRENCH}”"),
    ]
    assert not summary(found(tmp_path, parallel("train", pairs, ("en", "zh"))), "wrong-language")


TALKS = [
    ("Translate into French: We looked all day for the keys.", f"{FRENCH} {FRENCH}"),
    (f"Please translate.\n{FRENCH} {FRENCH}", "We looked for the keys."),
    ("Write a story in French.", f"{FRENCH} {FRENCH}"),
    ("Write a story.", f"{FRENCH} {FRENCH}"),
    ("Traduis cette phrase, s'il te plaît.", FRENCH),
]


def test_a_chat_that_asks_for_another_language(tmp_path):
    findings = found(
        tmp_path, {"train.jsonl": chats([*zip(ENGLISH[:60], ENGLISH[60:120], strict=True), *TALKS])}
    )
    assert [line for _, _, line in summary(findings, "wrong-language")] == [64, 65]


@pytest.mark.parametrize(("target", "tag"), [("deu", "de"), ("zho-CN", "zh")])
def test_ntrex_has_neither_fault(real_data, tmp_path, target, tag):
    findings = found(tmp_path, parallel("train", ntrex(real_data, target), ("en", tag)))
    assert not summary(findings, "untranslated", "wrong-language")


def test_arabic_in_presentation_forms_is_arabic():
    shaped = {unicodedata.normalize("NFKC", chr(code)): chr(code) for code in range(0xFE80, 0xFEF5)}
    text = "ذهب الطلاب إلى المدرسة في الصباح الباكر مع أصدقائهم".translate(str.maketrans(shaped))
    assert next(iter(chances(text))) == "ar"
