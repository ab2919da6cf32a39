import re

import numpy as np

import loaders
from benchmarks import readings as benchmark
from tests.pinyin.helpers import check, only, rows


def errors(path):
    return [finding for finding in check(path) if finding.severity == "error"]


def test_tatoeba_loads_whole_and_breaks_at_seven_lines(real_data):
    path = real_data / "pinyin/tatoeba/zh.tsv"
    lines = path.read_text("utf-8").splitlines()
    assert rows(loaders.load(path)) == [tuple(line.split("\t")[1:]) for line in lines]
    assert len(lines) == 25_859
    broken = [5741, 13816, 18876, 18969, 20345, 23769, 25002]
    assert [(finding.code, finding.line) for finding in errors(path)] == [
        ("misaligned", line) for line in broken
    ]


def test_clauses_equal_a_plain_implementation(real_data):
    path = real_data / "pinyin/tatoeba/zh.tsv"
    expected = []
    for line in path.read_text("utf-8").splitlines():
        pinyin = line.split("\t")[1]
        clauses = re.findall("[^。，！？]*[。，！？]|[^。，！？]+", pinyin)
        expected += [text for text in clauses * (len(clauses) > 1) + [pinyin] if 11 <= len(text) <= 50]
    dataset = loaders.load(path, clauses=True, min_length=11, max_length=50)
    assert only(dataset).fields["pinyin"].joined(slice(None)).to_pylist() == expected


def test_thchs30(real_data):
    dataset = loaders.load(real_data / "pinyin/thchs30")
    sizes = {split: (len(corpus), len(set(corpus.hashes))) for split, corpus in dataset.items()}
    assert sizes == {"train": (10_000, 750), "dev": (893, 535), "test": (2_495, 250)}
    assert [np.isin(dataset[split].hashes, dataset["train"].hashes).sum() for split in ("dev", "test")] == [
        893,
        0,
    ]
    assert errors(real_data / "pinyin/thchs30") == []


def test_aishell_has_one_impossible_reading(real_data):
    path = real_data / "pinyin/aishell"
    assert len(only(loaders.load(path))) == 14_326
    (finding,) = errors(path)
    assert (finding.code, finding.message[0], '"chu"' in finding.message) == (
        "impossible-reading",
        "蓄",
        True,
    )


def test_doubtful_readings_on_the_held_out_half_of_cpp(real_data):
    items = benchmark.cpp_items(real_data / "pinyin/cpp")
    precision, recall = benchmark.rates(benchmark.flagged, items[1::2])
    assert len(items) == 9_893
    assert precision >= 0.85
    assert recall >= 0.80


def test_true_readings_draw_few_doubts_and_planted_ones_are_found(real_data):
    items = benchmark.cpp_items(real_data / "pinyin/cpp")[1::2]
    true = benchmark.true_rows(items, benchmark.first_readings)
    raised, alone = benchmark.false_alarms(items, true)
    found, _, planted = benchmark.planted_found(items, true, seed=0)
    assert raised <= 0.4 * alone
    assert found >= 0.85 * planted > 0
