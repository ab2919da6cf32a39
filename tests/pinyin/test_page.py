import re
from dataclasses import replace

import numpy as np
import pytest

import loaders
from loaders.analysis import pinyin
from loaders.charts import ruby
from tests.app.helpers import metrics, open_app, run, text
from tests.pinyin.helpers import ALIGNED, only, write


def test_homophones_by_hand(tmp_path):
    found = pinyin.homophones(only(loaders.load(write(tmp_path, "1\tnimi。\t你_米_。\n2\tnini\t你_泥_\n"))))
    assert found.syllables.to_dict("records") == [
        {"syllable": "ni", "keys": "64", "hanzi": 2, "count": 3, "examples": "你泥"},
        {"syllable": "mi", "keys": "64", "hanzi": 1, "count": 1, "examples": "米"},
    ]
    qwerty, nine = found.summary.to_dict("records")
    assert (qwerty["candidates"], qwerty["best_guess"]) == (1.75, 0.75)
    assert (nine["candidates"], nine["best_guess"], nine["perplexity"]) == (3, 0.5, pytest.approx(2**1.5))


def test_rows_come_worst_first_and_can_be_searched():
    graded = pinyin.grade_split(loaders.load("demo:pinyin", on_error="skip"), "zh")

    def lines(grade, query):
        rejected, rows = pinyin.select(graded, grade, query)
        return [finding.line for finding in rejected] + graded.corpus.origin.lines[rows].tolist()

    assert lines(None, "")[:8] == [150, 231, 178, 112, 14, 47, 83, 1]
    assert lines("doubtful", "银行") == lines(None, "Yin2 xing2") == [14]


def test_markup_in_a_row_stays_text(tmp_path):
    dataset = loaders.load(write(tmp_path, ALIGNED + "4\t<b>hao\t<b>好__\n5\t<i>\t<i>好\n"), on_error="skip")
    markup = ruby.graded_html(only(dataset), 3, [], grid=True) + ruby.rejected_html(dataset.findings[0])
    assert "<ruby>好<rt>hao</rt></ruby>" in markup
    assert "<b>" not in markup
    assert "<i>" not in markup


def test_the_page_counts_the_demo_and_follows_its_controls():
    app = open_app("pinyin", "demo:pinyin")
    assert [
        metrics(app)[name] for name in ("Broken rows", "Impossible readings", "Doubtful readings")
    ] == list("313")
    assert "probably hang" in text(run(app.text_input("pinyin.search").set_value("yinxing")))
    assert "As the model gets it" not in text(run(app.toggle("pinyin.grid").set_value(True)))
    assert "No row matches" in text(run(app.text_input("pinyin.search").set_value("[")))


def test_the_page_shows_a_file_with_no_sound_row(tmp_path):
    app = open_app("pinyin", write(tmp_path, "1\tnihaoma\t你_好_吗_\n"))
    assert metrics(app)["Broken rows"] == "1"


def test_another_kind_is_offered_the_demo():
    app = open_app("pinyin", "demo:lm")
    (button,) = (each for each in app.button if each.label == "Open the pinyin demo")
    assert metrics(run(button.click()))["Broken rows"] == "3"


def test_repeats_do_not_fill_the_first_page_and_excluded_rows_are_gone(tmp_path):
    bank, music = "yinxing\t银__行___\n", "yinle\t音__乐_\n"
    dataset = loaders.load(write(tmp_path, bank + bank + music + "nihao\t你_好__\n"))
    assert pinyin.grade_split(dataset, "zh").order.tolist() == [0, 2, 1, 3]
    graded = pinyin.grade_split(replace(dataset, excluded={"zh": np.array([2])}), "zh")
    assert (graded.order.tolist(), pinyin.misread(graded)["count"].tolist()) == ([0, 1, 3], [2])


def test_the_nine_key_switch_gives_the_letters_of_one_key_one_id():
    app = run(open_app("pinyin", "demo:pinyin", search="nihao").toggle("pinyin.nine").set_value(True))
    vocab = app.session_state["selection"].corpus.fields["pinyin"].vocab
    assert vocab["m"] == vocab["n"] == vocab["o"] != vocab["p"]
    assert app.query_params == {"data": "demo:pinyin", "set.keyboard": "nine", "search": "nihao"}
    assert "set.keyboard" not in run(app.toggle("pinyin.nine").set_value(False)).query_params


@pytest.mark.parametrize("query", ["银行", "yin xing"])
def test_a_search_marks_its_syllables(query):
    markup = "".join(each.proto.body for each in open_app("pinyin", "demo:pinyin", search=query).get("html"))
    assert re.findall('py-hit"><ruby>(.)', markup)[:2] == ["银", "行"]
