import re
from pathlib import Path

import numpy as np

import loaders
from loaders.checks.codes import MEANINGS
from tests.corpora.helpers import lines, places, write


def check(folder, **files):
    texts = {f"{name}.txt": "".join(row + "\n" for row in rows) for name, rows in files.items()}
    return loaders.check(loaders.load(write(folder, texts)))


def sentences(count, length, seed, words=30):
    rng = np.random.default_rng(seed)
    return [
        " ".join(f"w{n}" for n in rng.integers(0, words, rng.integers(length, 2 * length)))
        for _ in range(count)
    ]


def test_a_clean_corpus_is_ready(tmp_path):
    result = check(tmp_path, train=sentences(200, 10, 0), valid=sentences(50, 10, 1))
    assert (result.findings, result.verdict) == ((), "ready")


def test_duplicates_and_overlap_equal_a_plain_search(tmp_path):
    files = {name: sentences(60, 2, seed, words=4) for seed, name in enumerate(["train", "valid", "test"])}
    expected, earlier = set(), set()
    for name, rows in files.items():
        for at, row in enumerate(rows):
            expected |= {("duplicate", f"{name}.txt", at + 1)} if row in rows[:at] else set()
            expected |= {("split-overlap", f"{name}.txt", at + 1)} if row in earlier else set()
        earlier |= set(rows)
    found = places(check(tmp_path, **files).findings)
    assert sorted(found) == sorted(expected)
    assert len(found) > 50


def test_a_very_long_row_is_one_outlier(tmp_path):
    result = check(tmp_path, train=[*sentences(30, 10, 0), "w1 " * 300])
    assert (places(result.findings), result.verdict) == ([("length-outlier", "train.txt", 31)], "warnings")


def test_shifts_name_their_split(tmp_path):
    result = check(
        tmp_path, train=sentences(200, 10, 0), valid=sentences(50, 25, 1), test=sentences(50, 10, 2, 60)
    )
    assert [(f.code, f.split) for f in result.findings] == [
        ("length-shift", "dev"),
        ("unknown-shift", "test"),
    ]


def test_the_unknown_words_that_any_new_text_has_are_no_shift(tmp_path):
    assert not check(tmp_path, train=sentences(50, 10, 0, 2000), valid=sentences(50, 10, 1, 2000)).findings


def test_an_empty_example_is_an_error(tmp_path):
    result = loaders.check(loaders.load(write(tmp_path, {"t.jsonl": '{"text": "a"}\n{"text": " "}\n'})))
    assert (lines(result.findings, "empty-example"), result.verdict) == ([2], "errors")


def test_the_manual_explains_every_code():
    manual = (Path(__file__).parents[2] / "docs/review.md").read_text("utf-8")
    assert set(MEANINGS) <= set(re.findall(r"`([a-z-]+)`", manual))


def test_an_empty_file_is_not_ready_to_train_on(tmp_path):
    found = check(tmp_path, train=["", ""], test=[""]).findings
    assert [(f.code, f.severity) for f in found] == [("empty-split", "error"), ("empty-split", "warning")]
