import numpy as np
import pytest

import loaders
from benchmarks import readings as benchmark
from loaders.io.tasks import Runner
from loaders.pinyin import grading
from loaders.pinyin.judge import read_aloud
from loaders.pinyin.network import network
from tests.pinyin.helpers import check, places, rows, write


@pytest.mark.parametrize(
    ("pinyin", "sentence", "found"),
    [
        ("yin hang", "银行", []),
        ("yin xing", "银行", [("doubtful-reading", 1, 1)]),
        ("yin mao", "银行", [("impossible-reading", 1, 1)]),
        ("gan jing", "乾淨", []),
        ("qian jing", "乾淨", [("doubtful-reading", 1, 0)]),
        ("qian kun", "乾坤", []),
        ("lü se", "绿色", []),
        ("lu: se", "绿色", []),
        ("lu se", "绿色", [("doubtful-reading", 1, 0)]),
        ("nu hai", "女孩", [("doubtful-reading", 1, 0)]),
        ("hu lve", "忽略", []),
        ("hu lüe", "忽略", []),
        ("hu lue", "忽略", []),
        ("hu lyue", "忽略", []),
        ("nyu3 hai2", "女孩", []),
        ("zou lyu", "走路", [("impossible-reading", 1, 1)]),
        ("zher4 ne5", "这儿呢", []),
        ("er2 zi5", "儿子", []),
        ("shei2 a", "谁啊", []),
        ("shui2 a", "谁啊", []),
    ],
)
def test_grades(tmp_path, pinyin, sentence, found):
    assert places(check(write(tmp_path, f"a.wav\t{pinyin}\t{sentence}\n", "rows.txt"))) == found


def test_a_wrong_reading_is_named_but_never_corrected(tmp_path):
    path = write(tmp_path, "1\twoquyinxing。\t我_去_银__行___。\n")
    (finding,) = check(path)
    assert (finding.severity, finding.position, "hang" in finding.message) == ("warning", 3, True)
    assert rows(loaders.load(path))[0][0] == "woquyinxing。"


@pytest.mark.parametrize(
    ("sentence", "spoken"),
    [
        ("我得走了", "wo dei zou le"),
        ("他跑得快", "ta pao de kuai"),
        ("她高兴地说", "ta gao xing de shuo"),
        ("你还得还我钱", "ni hai dei huan wo qian"),
        ("我们都会去", "wo men dou hui qu"),
        ("他看著我", "ta kan zhe wo"),
        ("著名的藉口", "zhu ming de jie kou"),
    ],
)
def test_reading_in_context(sentence, spoken):
    assert read_aloud([sentence]) == [spoken.split()]


def test_the_batched_network_agrees_with_its_package():
    from g2pM import G2pM

    model, theirs = network(), G2pM()
    sentences = [sentence for sentence, _ in benchmark.everyday_items()[:30]]
    asked = [
        (row, at) for row, text in enumerate(sentences) for at, c in enumerate(text) if c in model.polyphones
    ]
    best = model.predict(sentences, *np.array(asked).T).argmax(axis=1)
    spoken = [theirs(sentence, tone=False, char_split=True) for sentence in sentences]
    assert best.tolist() == [model.columns[spoken[row][at].replace("u:", "v")] for row, at in asked]


def test_every_copy_of_a_row_gets_its_fault_and_a_second_call_judges_nothing(tmp_path, monkeypatch):
    wrong, right = "yinxing\t银__行___\n", "yinhang\t银__行___\n"
    dataset = loaders.load(write(tmp_path, wrong + right + wrong + right + wrong))
    steps = []
    runner = Runner(progress=lambda label, done, total: steps.append((done, total)))
    assert [row for row, _ in grading.grade_dataset(dataset, runner)["zh"]] == [0, 2, 4]
    assert steps == [(0, 1), (1, 1)]
    monkeypatch.delattr(grading, "weigh")
    assert [row for row, _ in grading.grade_dataset(dataset, runner)["zh"]] == [0, 2, 4]


def test_the_demo_has_just_its_planted_faults():
    found = {finding.line: finding.code for finding in check("demo:pinyin") if finding.code != "duplicate"}
    assert found == dict.fromkeys([14, 47, 83], "doubtful-reading") | {
        112: "impossible-reading",
        150: "length-mismatch",
        178: "misaligned",
        231: "malformed-row",
    }


@pytest.mark.parametrize("script", [list, benchmark.in_traditional])
def test_held_out_everyday_sentences(script):
    items = script(benchmark.everyday_items()[1::2])
    precision, recall = benchmark.rates(benchmark.flagged, items)
    assert precision >= 0.9
    assert recall >= benchmark.rates(benchmark.flagged_by_pypinyin, items)[1] + 0.2


def test_a_sentence_longer_than_the_network_takes_is_read_throughout():
    (spoken,) = read_aloud(["银行的行长睡着了。" * 1000])
    assert spoken == ["yin", "hang", "de", "hang", "zhang", "shui", "zhao", "le", "。"] * 1000


def test_lyu_is_lv_and_the_mix_is_one_finding(tmp_path):
    lines = [
        "a.wav\tlv4 se4\t绿色",
        "b.wav\tlü4 cha2\t绿茶",
        "c.wav\tlu:4 ye4\t绿叶",
        "d.wav\tlyu4 dou4\t绿豆",
    ]
    path = write(tmp_path, "\n".join(lines), "mixed.txt")
    assert places(check(path)) == [("mixed-umlaut", 4, 0)]
    # The release gave these letters, and ids follow from them.
    assert rows(loaders.load(path))[2:] == [("lvye", "绿_叶_"), ("lyudou", "绿__豆__")]
    assert check(write(tmp_path, "\n".join(lines[:3]), "alike.txt")) == []
    assert check(write(tmp_path, lines[3], "yu.txt")) == []
    loaders.decide(loaders.load(path), "exclude", "mixed-umlaut")
    assert check(path) == []
