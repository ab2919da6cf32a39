import pytest

from benchmarks.checks import ntrex, planted
from loaders.checks import languages
from loaders.checks.remedies import REMEDIES
from tests.checks.helpers import (
    ENGLISH,
    FRENCH,
    PAIRS,
    SENTENCES,
    as_json,
    as_lines,
    chats,
    found,
    parallel,
    summary,
)

CODE = "wrong-language"


def swapped(pairs):
    return [pair[::-1] for pair in pairs]


def test_swapped_rows_among_ten(tmp_path):
    pairs = [
        ("The road is long.", "Дорога длинная."),
        ("My brother plays chess.", "Мой брат играет в шахматы."),
        ("The bus is late.", "Автобус опаздывает."),
        ("We sold the old car.", "Мы продали старую машину."),
        ("The door is open.", "Дверь открыта."),
        ("She lost her hat.", "Она потеряла шляпу."),
        ("Rain fell at night.", "Ночью шёл дождь."),
        ("The school is closed.", "Школа закрыта."),
        ("Я люблю чёрный кофе.", "I like black coffee."),
        ("Они живут у реки.", "They live by the river."),
    ]
    findings = found(tmp_path, parallel("train", pairs, ("en", "ru")))
    assert summary(findings) == [(CODE, "train.en", 9), (CODE, "train.en", 10)]
    mended = REMEDIES[CODE]({"source": pairs[8][0], "target": pairs[8][1]}, findings[0])
    assert (findings[0].suggested, mended) == (pairs[8][1], {"source": pairs[8][1], "target": pairs[8][0]})


@pytest.mark.parametrize("options", [{}, {"tokenizer": "character"}])
@pytest.mark.parametrize(("side", "tag"), [(1, "de"), (2, "zh")])
def test_faults_are_found_among_more_rows_than_are_identified(tmp_path, side, tag, options):
    pairs = [(row[0], row[side]) for row in SENTENCES]
    pairs[700], pairs[800], pairs[900] = (
        pairs[700][::-1],
        (pairs[800][0], ENGLISH[3]),
        (FRENCH, pairs[900][1]),
    )
    findings = [
        f for f in found(tmp_path, parallel("train", pairs, ("en", tag)), **options) if f.code == CODE
    ]
    assert [(f.place, f.suggested is not None) for f in findings] == [
        ("train.en:701", True),
        ("train.en:901", False),
        (f"train.{tag}:801", False),
    ]
    assert "French" in findings[1].message
    with pytest.raises(ValueError, match="no two sides to swap"):
        REMEDIES[CODE]({"source": "a", "target": "b"}, findings[1])


def test_files_that_are_swapped_against_their_names_get_one_finding(tmp_path):
    (finding,) = found(
        tmp_path, parallel("train", swapped(PAIRS[:50])) | parallel("test", swapped(PAIRS[50:60]))
    )
    assert (finding.code, finding.place) == (CODE, "train.en")
    assert "swapped" in finding.message
    assert "train.en and test.en, judged by a sample of 60 rows" in finding.message


def test_a_split_that_is_swapped_against_the_others_gets_one_finding(tmp_path):
    tags = ("src", "tgt")
    files = parallel("train", PAIRS[:50], tags) | parallel("test", swapped(PAIRS[50:70]), tags)
    assert summary(found(tmp_path, files), CODE) == [(CODE, "test.src", None)]


def test_a_side_that_was_never_translated_gets_one_finding(tmp_path):
    files = parallel("train", PAIRS[:500]) | parallel(
        "test", list(zip(ENGLISH[500:700], ENGLISH[700:900], strict=True))
    )
    assert summary(found(tmp_path, files), CODE) == [(CODE, "test.de", None)]


def test_the_direction_that_the_user_chose_is_no_swap(tmp_path):
    assert not found(tmp_path, parallel("train", PAIRS[:50]), source="de", target="en")


def test_names_and_numbers_are_in_no_language(tmp_path):
    pairs = [
        *PAIRS[:30],
        ("Jean-Luc Mélenchon, La France Insoumise", "Jean-Luc Mélenchon (La France Insoumise)"),
    ]
    assert not found(tmp_path, parallel("train", [*pairs, ("12:30", "12.30"), ("OK", "Okay")]))


ALONE = {
    "lm": lambda texts: {"train.txt": as_lines(texts)},
    "table": lambda texts: {"train.jsonl": as_json({"text": text} for text in texts)},
    "chat": lambda texts: {"train.jsonl": chats(zip(texts, texts, strict=True))},
    "manifest": lambda texts: {"train.jsonl": as_json({"duration": 4.0, "text": text} for text in texts)},
}


@pytest.mark.parametrize("form", ALONE.values(), ids=ALONE)
def test_a_foreign_row_in_any_kind_of_text(tmp_path, form):
    (finding,) = found(tmp_path, form([*ENGLISH[:600], FRENCH, *ENGLISH[600:]]))
    assert (finding.code, finding.line, finding.pattern) == (CODE, 601, "French in place of English")


def test_a_mixture_of_languages_is_not_judged(tmp_path):
    assert not found(tmp_path, {"train.txt": as_lines(row[at % 2] for at, row in enumerate(PAIRS[:90]))})


def test_a_search_that_stops_early_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(languages, "_LIMIT", 50)
    monkeypatch.setattr(languages, "_BATCH", 25)
    pairs = [(pair[0], ENGLISH[at - 1]) if at % 10 == 0 else pair for at, pair in enumerate(PAIRS)]
    remark, *rows = (f for f in found(tmp_path, parallel("train", pairs)) if f.code == CODE)
    assert "Only the 50 most unusual rows of target" in remark.message
    assert [f.line % 10 for f in rows] == [1] * 50


@pytest.mark.parametrize(
    ("names", "options", "codes"),
    [
        (("en", "de"), {"kind": "table"}, [CODE, "untranslated", "length-ratio"]),
        (("ours", "theirs"), {"pair": "ours,theirs"}, [CODE, "untranslated", "length-ratio"]),
        (("ours", "theirs"), {}, [CODE]),
    ],
)
def test_two_columns_of_a_table_as_a_pair(tmp_path, names, options, codes):
    pairs = [*PAIRS[:30], PAIRS[30][::-1], (ENGLISH[31], ENGLISH[31]), (ENGLISH[32], "Ja.")]
    findings = found(
        tmp_path, {"train.jsonl": as_json(dict(zip(names, p, strict=True)) for p in pairs)}, **options
    )
    assert [(f.code, f.line) for f in findings if f.line == 31 or f.code != CODE] == list(
        zip(codes, [31, 32, 33], strict=False)
    )
    assert REMEDIES[CODE](dict(zip(names, pairs[30], strict=True)), findings[0]) == dict(
        zip(names, PAIRS[30], strict=True)
    )


@pytest.mark.parametrize("options", [{"pair": "a"}, {"pair": "a,a"}, {"pair": "a,b", "columns": "a,c"}])
def test_a_pair_is_two_of_the_columns(tmp_path, options):
    with pytest.raises(ValueError, match="pair must name two"):
        found(tmp_path, {"train.jsonl": as_json([dict.fromkeys("abc", "x y")])}, kind="table", **options)


@pytest.mark.parametrize(("target", "tag"), [("deu", "de"), ("zho-CN", "zh")])
def test_nine_of_ten_faults_planted_in_ntrex_are_found(tmp_path, real_data, target, tag):
    pairs = ntrex(real_data, target)
    counts, others = planted(tmp_path, pairs, tag, seed=100)
    assert min(counts.values()) >= 9
    assert others < 0.005 * len(pairs)
