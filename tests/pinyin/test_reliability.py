import pytest

import loaders
from benchmarks import readings as benchmark
from loaders.pinyin import grading
from loaders.pinyin.reliability import LEAST_CONFIDENCE, Doubt, Reliability
from tests.pinyin.helpers import check, write

HANG, YUE = Doubt("行", "xing", "hang", 0.003), Doubt("乐", "le", "yue", 0.003)
CAREFUL = {("行", "xing"): 500, ("行", "hang"): 500, ("乐", "le"): 500, ("乐", "yue"): 500}
BLIND = {("行", "xing"): 1000, ("乐", "le"): 1000}


def confidence(doubt, others, written):
    return Reliability.of([doubt, *others], written).confidence([doubt])[0]


def test_the_same_doubt_weighs_less_in_a_corpus_that_is_mostly_right():
    assert (
        LEAST_CONFIDENCE < confidence(HANG, [], CAREFUL) < 0.7 < 0.95 < confidence(HANG, [HANG] * 50, BLIND)
    )


def test_it_weighs_more_on_the_character_that_the_corpus_gets_wrong():
    written, slips = {**CAREFUL, ("乐", "yue"): 0}, [YUE] * 50
    assert confidence(HANG, slips, written) < 0.7 < 0.95 < confidence(YUE, slips, written)


def test_a_rare_reading_is_taken_as_meant_until_the_corpus_proves_careless():
    rare, written = Doubt("行", "hang", "xing", 0.003), {cell: 20 * count for cell, count in CAREFUL.items()}
    assert confidence(rare, [], written) < LEAST_CONFIDENCE
    assert confidence(rare, [rare._replace(odds=1e-11)] * 300, written) > 0.5


def test_a_close_call_is_raised_only_where_first_readings_are_the_rule():
    close = HANG._replace(odds=0.2)
    assert confidence(close, [], CAREFUL) < LEAST_CONFIDENCE < confidence(close, [YUE] * 50, BLIND)


def test_a_doubt_has_a_suggestion_a_confidence_and_a_pattern(tmp_path):
    text = "a\tqu4 yin2 xing2\t去银行\nb\tyin2 xing2 ka3\t银行卡\nc\tyin2 mao2\t银行\n"
    found = check(write(tmp_path, text, "rows.txt"))
    assert [(each.suggested, each.pattern) for each in found] == [
        *[("hang", "行 as xing, not hang")] * 2,
        ("hang", "行 as mao, not hang"),
    ]
    assert min(found[0].confidence, found[1].confidence) > 0.9
    assert found[2].confidence is None


@pytest.mark.parametrize("action", ["correct", "exclude"])
def test_a_decision_changes_no_other_doubt_and_judges_no_other_row(tmp_path, monkeypatch, action):
    sentences = [sentence for sentence, _ in benchmark.everyday_items()]
    spoken = zip(benchmark.first_readings(sentences), sentences, strict=True)
    path = write(tmp_path, "".join(f"{''.join(letters)}\t{sentence}\n" for letters, sentence in spoken))
    before = [each for each in check(path) if each.code == "doubtful-reading"]
    lines = {each.line for each in before[:-5]}
    loaders.decide(loaders.load(path), action, [each for each in before if each.line in lines])
    judged, weigh = [], grading.weigh
    monkeypatch.setattr(grading, "weigh", lambda texts: judged.extend(texts) or weigh(texts))
    after = [(each, each.confidence) for each in check(path) if each.code == "doubtful-reading"]
    assert after == [(each, each.confidence) for each in before if each.line not in lines] != []
    assert len(judged) == len(lines) * (action == "correct")


def test_a_weak_doubt_is_worded_as_one(monkeypatch):
    row = [("音", "yin"), ("乐", "le")]
    assert "it is probably yue" in grading.grade_rows([row])[0][0].message
    monkeypatch.setattr(Reliability, "confidence", lambda self, doubts: [0.2])
    assert "it may be yue" in grading.grade_rows([row])[0][0].message
