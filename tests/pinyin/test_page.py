import re

import pytest
from playwright.sync_api import expect

import loaders
from benchmarks.browser import CHROMIUM, settle
from loaders.analysis import pinyin
from loaders.charts import ruby
from tests.app.helpers import browser_page, go, listed, metrics, open_app, press, run, serve, text, visit
from tests.pinyin.helpers import ALIGNED, check, only, write

MISREAD = (
    "a.wav\tqu4 yin2 xing2\t去银行\n"
    "b.wav\tyin2 xing2 de5 yin1 le4\t银行的音乐\n"
    "c.wav\tzhong4 xin1 kai1 shi3\t重新开始\n"
    "d.wav\tzhang3 da4\t长大\n"
)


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
    loaders.decide(dataset, "exclude", [("zh.tsv", 3)])
    graded = pinyin.grade_split(loaders.load(dataset.path), "zh")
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


def test_a_pattern_is_settled_at_once_and_every_page_counts_alike(tmp_path):
    path = write(tmp_path, MISREAD, "rows.txt")
    app = open_app("pinyin", path, pattern="行 as xing, not hang")
    assert listed(app, "written").iloc[0].tolist()[:4] == ["行", "xing", "hang", "2"]
    assert "rows.txt:3" not in text(app)
    assert metrics(press(app, "Yes, correct all 2 to hang"))["Doubtful readings"] == "2"
    assert loaders.load(path).corrections["rows.txt", 1] == {"pinyin": "qu4 yin2 hang2"}
    app = press(open_app("pinyin", path, pattern="重 as zhong, not chong"), "Accept it as zhong")
    assert metrics(app)["Doubtful readings"] == "1"
    assert [(each.line, each.suggested) for each in check(path)] == [(2, "yue")]
    assert "1 may be misread" in text(go(app, "overview"))


def test_a_row_that_was_begun_on_stays_first(tmp_path):
    path = write(tmp_path, MISREAD, "rows.txt")
    assert pinyin.grade_split(loaders.load(path), "rows").order.tolist() == [1, 0, 2, 3]
    loaders.decide(loaders.load(path), "accept", check(path)[1])
    graded = pinyin.grade_split(loaders.load(path), "rows")
    assert (graded.order.tolist(), graded.syllables("doubtful")) == ([1, 0, 2, 3], 3)


def test_without_a_review_nothing_can_be_picked(tmp_path):
    app = open_app("pinyin", write(tmp_path, MISREAD, "rows.txt"), review="off", pattern="乐 as le, not yue")
    assert not any("data-pick" in each.proto.body for each in app.get("html"))
    assert not any(each.label.startswith(("Correct", "Accept")) for each in app.button)


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")
@pytest.mark.long
def test_a_reading_is_picked_on_its_syllable(tmp_path):
    path = write(tmp_path, MISREAD, "rows.txt")
    with serve() as url, browser_page() as page:
        page.set_default_timeout(60_000)
        visit(page, f"{url}/pinyin?data={path}")
        for line, character, choice, saved in [
            (2, "乐", "yue suggested", "Corrected"),
            (2, "行", "xing accept as written", "Accepted"),
            (4, "长", "chang", "Corrected"),
        ]:
            row = page.locator(".py-row", has_text=f"rows.txt:{line}")
            row.locator("summary", has_text=character).click()
            row.get_by_role("button", name=choice, exact=True).click()
            confirmation = page.locator(".st-key-bl-decided")
            expect(confirmation).to_contain_text(re.compile(f"{saved}.*:{line}"), timeout=60_000)
            settle(page)
    assert loaders.load(path).corrections == {
        ("rows.txt", 2): {"pinyin": "yin2 xing2 de5 yin1 yue4"},
        ("rows.txt", 4): {"pinyin": "chang2 da4"},
    }
    assert [each.line for each in check(path)] == [1, 3, 4]
