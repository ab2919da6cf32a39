import random
from collections import Counter

import pytest

import loaders
from tests.checks.helpers import ENGLISH, PAIRS, as_json, as_lines, chats, found, parallel, summary
from tests.corpora.helpers import frames, skip, utterance, write

NEAR = ("near-duplicate", "near-overlap")


def test_a_leak_names_all_its_copies_in_the_first_split_that_has_any(tmp_path):
    files = {"train.txt": "a b\nc d\na b\n", "valid.txt": "e f\na b\n", "test.txt": "a b\ne f\na b\n"}
    in_train = (("train.txt", 1), ("train.txt", 3))
    assert [(f.code, f.place, f.twins) for f in found(tmp_path, files)] == [
        ("duplicate", "train.txt:3", (("train.txt", 1),)),
        ("split-overlap", "valid.txt:2", in_train),
        ("split-overlap", "test.txt:1", in_train),
        ("split-overlap", "test.txt:2", (("valid.txt", 1),)),
        ("duplicate", "test.txt:3", (("test.txt", 1),)),
        ("split-overlap", "test.txt:3", in_train),
    ]


def test_each_row_of_a_conflict_names_its_rival(tmp_path):
    files = {"kb.txt": "A|by|X\nA|with|Y\n", "qa_train.txt": "who made [A]\tX\nwho made [A]\tY\n"}
    assert [f.twins for f in found(tmp_path, files)] == [(("qa_train.txt", 2),), (("qa_train.txt", 1),)]


@pytest.mark.parametrize("tokenizer", ["whitespace", "character"])
@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("Don't go, Tom!", "dont go tom", True),
        ("a well-known road", "A well known road .", True),
        ("Die große Straße", "DIE GROSSE STRASSE", True),
        ("un café noir", "un cafe\u0301 noir", True),
        ("你好，世界。", "你好,世界!", True),
        ("It cost 1,000 on May 5, 2019.", "it cost 1000 on may 5 2019", True),
        ("the dog bit the man", "the man bit the dog", False),
        ("schon gut", "schön gut", False),
        ("what is the value of 12 * 3", "what is the value of 12 / 3", False),
        ("what is the sum of 12 3", "what is the sum of 1 23", False),
        ("let x += y", "let x -= y", False),
        ("1.5", "15", False),
        ("* * *", "- - -", False),
    ],
)
def test_near_duplicates_differ_only_in_case_spacing_or_punctuation(
    tmp_path, first, second, alike, tokenizer
):
    findings = found(
        tmp_path, {"train.txt": as_lines([first, "between", second])}, kind="lm", tokenizer=tokenizer
    )
    assert [(f.code, f.line, f.twins) for f in findings] == [
        ("near-duplicate", 3, (("train.txt", 1),))
    ] * alike


def test_near_repeats_equal_a_plain_search(tmp_path):
    rng, words = random.Random(0), ["ab", "Ab", "a", "b", "ba", "b,", "c."]
    files = {n: [" ".join(rng.choices(words, k=3)) for _ in range(80)] for n in ("train", "valid", "test")}
    expected, earlier = [], []

    def key(row):
        return "".join(filter(str.isalpha, row.lower()))

    for name, rows in files.items():
        for at, row in enumerate(rows):
            for code, others in (("near-duplicate", rows[:at]), ("near-overlap", earlier)):
                expected += [(code, f"{name}.txt", at + 1)] * (
                    row not in others and key(row) in map(key, others)
                )
        earlier += rows
    findings = found(tmp_path, {f"{name}.txt": as_lines(rows) for name, rows in files.items()}, kind="lm")
    assert summary(findings, *NEAR) == expected
    assert min(Counter(code for code, *_ in expected).values()) > 30


FORMS = {
    "translation": lambda split, pairs: parallel(split, pairs),
    "table": lambda split, pairs: {f"{split}.jsonl": as_json({"article": a, "digest": b} for a, b in pairs)},
    "chat": lambda split, pairs: {f"{split}.jsonl": chats(pairs)},
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_near_leak_stands_at_the_later_row(tmp_path, form):
    train = [*PAIRS[:20], (PAIRS[3][0], PAIRS[40][1])]
    test = [
        PAIRS[30],
        (PAIRS[1][0].lower(), PAIRS[1][1]),
        (PAIRS[3][0], PAIRS[31][1]),
        (PAIRS[32][0], PAIRS[4][1]),
    ]
    findings = found(tmp_path, form("train", train) | form("test", test))
    assert [(f.code, f.split, f.line, [line for _, line in f.twins]) for f in findings if f.line] == [
        ("near-overlap", "test", 2, [2]),
        ("near-overlap", "test", 3, [4, 21]),
    ]


def test_a_column_of_labels_is_no_input(tmp_path):
    rows = [{"mood": ["glad", "sad"][at % 2], "text": text} for at, text in enumerate(ENGLISH[:60])]
    files = {
        "train.jsonl": as_json(rows[:30]),
        "test.jsonl": as_json([*rows[30:], rows[0] | {"mood": "sad"}]),
    }
    assert summary(found(tmp_path, files, columns="mood,text")) == [("near-overlap", "test.jsonl", 31)]


def manifest(texts, name):
    return as_json({"id": f"{name}{at}", "duration": 3.0, "text": text} for at, text in enumerate(texts))


def test_a_transcript_that_train_has_too(tmp_path):
    train, test = [*ENGLISH[:30], "yes"], [*ENGLISH[30:50], ENGLISH[4].upper(), "yes"]
    _, finding = found(tmp_path, {"train.jsonl": manifest(train, "a"), "test.jsonl": manifest(test, "b")})
    assert (finding.code, finding.place, finding.twins) == (
        "near-overlap",
        "test.jsonl:21",
        (("train.jsonl", 5),),
    )


def test_a_corpus_of_read_prompts_gets_one_summary(tmp_path):
    def records(seed):
        return b"".join(utterance(frames(50, seed=seed + n), ["LEFT", "RIGHT"][n % 2]) for n in range(12))

    (finding,) = found(tmp_path, {"train.tfrecords": records(0), "test.tfrecords": records(100)})
    assert (finding.code, finding.split, finding.line) == ("near-overlap", "test", None)
    assert "12 rows" in finding.message


def test_the_speakers_of_a_play_are_one_remark_and_a_true_duplicate_stays(tmp_path):
    rng, speakers = random.Random(0), ["First Citizen:", "MENENIUS:", "DUKE OF NEW YORK:", "Nurse:"]
    play = [row for text in ENGLISH[:300] for row in (rng.choice(speakers), text)]
    files = {
        "train.txt": as_lines([*play[:500], "Page:", "Page:", ENGLISH[7]]),
        "test.txt": as_lines(play[500:]),
    }
    findings = found(tmp_path, files)
    assert summary(findings) == [("recurring-lines", "train.txt", None), ("duplicate", "train.txt", 503)]
    assert "302 rows are copies of 5 short lines" in findings[0].message
    loaders.decide(skip(tmp_path), "exclude", "duplicate")
    assert len(loaders.load(tmp_path)["train"]) == 502


def test_a_repeated_id(tmp_path):
    said = [("u1", 2.0, "the kettle is on"), ("u2", 2.4, "a red kite rose"), ("u1", 2.2, "we walked home")]
    cuts = [
        {
            "id": name,
            "duration": seconds,
            "supervisions": [{"id": f"{name}-0", "text": text}],
            "type": "MonoCut",
        }
        for name, seconds, text in [*said, said[1]]
    ]
    findings = found(tmp_path, {"cuts_train.jsonl": as_json(cuts)})
    assert [(f.code, f.line, f.twins[0][1]) for f in findings] == [("repeated-id", 3, 1), ("duplicate", 4, 2)]


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("train.jsonl", "", '{{"id": {}, "text": "{}"}}'),
        ("train.csv", "id,text", "{},{}"),
        ("train.tsv", "id\ten\tde", "r{}\t{}\t{}"),
        (
            "train.jsonl",
            "",
            '{{"id": "c{}", "messages": [{{"role": "user", "content": "{}"}}, '
            '{{"role": "assistant", "content": "{}"}}]}}',
        ),
    ],
)
def test_a_repeated_id_in_any_kind_of_text(tmp_path, name, head, row):
    rows = [row.format(number, *pair) for number, pair in zip([1, 2, 3, 2, 4], PAIRS, strict=False)]
    (finding,) = found(tmp_path, {name: as_lines([head, *rows])})
    assert (finding.code, finding.line, finding.twins) == ("repeated-id", 5, ((name, 3),))
    loaders.decide(skip(tmp_path), "exclude", finding.twins)
    assert not loaders.check(skip(tmp_path)).findings


def test_ids_that_tell_no_rows_apart_are_one_finding(tmp_path):
    rows = ({"id": f"speaker{at % 3}", "duration": 3.0, "text": text} for at, text in enumerate(ENGLISH[:40]))
    assert summary(found(tmp_path, {"train.jsonl": as_json(rows)})) == [("repeated-id", "train.jsonl", None)]


def test_a_split_whose_rows_are_all_excluded_is_empty(tmp_path):
    dataset = skip(write(tmp_path, {"train.txt": "a b\nc d\n", "test.txt": "a c\n"}))
    loaders.decide(dataset, "exclude", [("train.txt", 1), ("train.txt", 2)])
    result = loaders.check(skip(tmp_path))
    assert ([(f.code, f.split) for f in result.findings], result.verdict) == (
        [("empty-split", "train")],
        "errors",
    )
