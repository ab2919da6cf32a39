import re
from pathlib import Path

import numpy as np
import pytest

import loaders
from loaders.checks.codes import MEANINGS
from tests.checks.helpers import found, parallel
from tests.corpora.helpers import lines, places, write
from tests.corpora.models import model_folder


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


@pytest.mark.parametrize("split", ["train", "dev"])
def test_a_named_tokenizer_may_lack_far_less_than_a_list_of_words(tmp_path, split):
    tokenizer = model_folder(tmp_path / "model", {"eos_token": "</s>", "unk_token": "<unk>"})
    known = [("the cat sat the cat sat .", "die Katze sass die Katze sass .")] * 3
    lacking = [(source, target.replace("sass .", "schlief .")) for source, target in known]
    files = parallel("train", known) | parallel(split, lacking)
    (finding,) = (
        f for f in found(tmp_path / "data", files, tokenizer=tokenizer) if f.code == "unknown-shift"
    )
    assert (finding.severity, finding.file) == ("warning", f"{split}.de")
    assert finding.message.startswith(
        f"12.5% of the tokens of target in {split} are unknown to the tokenizer"
    )


def test_an_end_mark_that_is_also_the_unknown_token_is_not_counted(tmp_path):
    tokenizer = model_folder(tmp_path / "model", {"eos_token": "<unk>", "unk_token": "<unk>"})
    files = parallel("train", [("the cat sat", "die Katze sass")])
    assert not found(tmp_path / "data", files, tokenizer=tokenizer)
