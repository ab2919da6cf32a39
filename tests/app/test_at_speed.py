"""Reviewing in a real browser, at a laptop's size: many decisions, two tabs, and scripts that come late."""

import hashlib
import json
import re
from itertools import pairwise
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

import loaders
from benchmarks.browser import CHROMIUM
from tests.app.helpers import settle
from tests.corpora.helpers import skip, write

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")

LAPTOP = {"width": 1366, "height": 768}
# Polled, since the turns and the script that reveals an example may both come after the page has settled.
SCROLL_PAST = """element => {
    const main = document.querySelector("[data-testid=stMain]");
    main.scrollTo(0, main.scrollHeight);
    return element.getBoundingClientRect().bottom <= 0;
}"""


@pytest.fixture
def data(tmp_path):
    """Lines 1 to 12 are encoded twice, and lines 33 to 52 repeat the twenty before them."""
    broken = [f"I see {n} doors.\tIch sehe {n} grüne Türen.\n".encode().decode("cp1252") for n in range(12)]
    sound = [f"I see {n} cats.\tIch sehe {n} Katzen.\n" for n in range(20)]
    return write(tmp_path, {"train.tsv": "".join(broken + sound * 2)})


def decided(data):
    return sorted((place[1], d.action, d.note) for d, place in skip(data).decisions)


def button(page, name):
    return page.get_by_role("button", name=name)


def reach(page, line):
    """Wait until the finding on this line is on show, with its buttons."""
    expect(page.locator(".bl-what small")).to_have_text(f"train.tsv:{line}")
    settle(page, 0)


def begin(page, url, data, line=33):
    page.set_viewport_size(LAPTOP)
    page.goto(f"{url}/findings?data={data}")
    reach(page, line)
    return page


def choose_mojibake(page):
    page.get_by_role("combobox", name="Group").click()
    page.get_by_role("option", name="12 warnings").click()
    reach(page, 1)


@pytest.mark.long
def test_five_clicks_on_one_spot_take_five_rows_of_the_chosen_group(url, page, data):
    choose_mojibake(begin(page, url, data))
    exclude = button(page, "Exclude this row")
    spot = exclude.bounding_box()
    for line in range(2, 7):
        page.mouse.click(spot["x"] + 20, spot["y"] + 20)
        reach(page, line)
        assert exclude.bounding_box() == spot
    assert decided(data) == [(line, "exclude", "") for line in range(1, 6)]
    for part in (".bl-picked", ".bl-what", "tr.bl-warning", ".st-key-bl-buttons", ".st-key-bl-decided"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)

    button(page, "Exclude all 7 rows").click()
    expect(button(page, "Yes, exclude all 7 rows")).to_be_visible()
    assert len(decided(data)) == 5
    button(page, "Yes, exclude all 7 rows").click()
    expect(page.get_by_text("Nothing is open in this group")).to_be_visible()
    expect(exclude).to_be_disabled()
    assert [line for line, _, _ in decided(data)] == list(range(1, 13))


@pytest.mark.long
def test_keys_decide_move_and_undo_but_not_while_a_note_is_typed(url, page, data):
    choose_mojibake(begin(page, url, data))
    for key, line in [("s", 2), ("a", 3), ("n", 4), ("e", 5), ("e", 6), ("u", 5), ("p", 3)]:
        page.keyboard.press(key)
        reach(page, line)
    note = page.get_by_role("textbox", name="Note")
    note.press_sequentially("a pun, see us")
    note.press("Enter")
    expect(note).not_to_be_focused()
    # The second press is the repeat of a key that is held down.
    for line in (5, 5):
        page.keyboard.down("e")
        reach(page, line)
    page.keyboard.up("e")
    expect(note).to_have_value("")
    page.keyboard.press("a")
    reach(page, 6)
    assert decided(data) == [
        (1, "correct", ""),
        (2, "accept", ""),
        (3, "exclude", "a pun, see us"),
        (4, "exclude", ""),
        (5, "accept", ""),
    ]


def test_a_key_decides_nothing_under_the_question_about_a_whole_group(url, page, data):
    begin(page, url, data)
    button(page, "Exclude all 20 rows").click()
    expect(button(page, "Yes, exclude all 20 rows")).to_be_visible()
    page.keyboard.press("e")
    settle(page)
    page.keyboard.press("Escape")
    expect(button(page, "Yes, exclude all 20 rows")).to_be_hidden()
    page.keyboard.press("a")
    reach(page, 34)
    assert decided(data) == [(33, "accept", "")]


@pytest.mark.long
def test_a_link_may_name_a_group_by_its_code_and_a_wrong_one_moves_no_button(url, page, data):
    begin(page, url, f"{data}&group=mojibake", line=1)
    spot = button(page, "Exclude this row").bounding_box()
    begin(page, url, f"{data}&group=nonsense")
    expect(page.get_by_text("Part of this link was ignored")).to_be_in_viewport()
    assert button(page, "Exclude this row").bounding_box() == spot


@pytest.mark.long
def test_a_second_tab_is_told_what_the_first_decided_and_cannot_undo_it(url, page, data):
    first, second = begin(page, url, data), begin(page.context.new_page(), url, data)
    for tab, note in ((first, "Pasted twice"), (second, "Mine")):
        tab.bring_to_front()
        tab.get_by_role("textbox", name="Note").fill(note)
        button(tab, "Exclude this row").click()
        reach(tab, 34)
    expect(second.locator(".bl-said")).to_contain_text('already excluded, with the note "Pasted twice"')
    expect(second.locator(".st-key-bl-decided").get_by_role("button")).to_be_disabled()
    assert decided(data) == [(33, "exclude", "Pasted twice")]


@pytest.mark.long
def test_downloads_hold_the_files_and_the_review_as_they_are_at_the_click(url, page, data):
    def download(name):
        with page.expect_download() as coming:
            button(page, name).click()
        return coming.value.path().read_text("utf-8")

    begin(page, url, data)
    write(data, {"train.tsv": "a cat\teine Katze\nfresh fault\t\n"})
    report = download("Report")
    assert hashlib.sha256((data / "train.tsv").read_bytes()).hexdigest() in report
    assert ("fresh fault" in report, "Katzen" in report) == (True, False)
    reach(page, 2)
    loaders.decide(skip(data), "exclude", "empty-side", "From elsewhere")
    assert "From elsewhere" in download("Findings as CSV")
    expect(page.get_by_text("every finding is settled")).to_be_visible()
    settle(page, 0)
    (data / "train.tsv").unlink()
    button(page, "Findings as CSV").click()
    expect(page.get_by_role("button", name="Open a demo")).to_be_visible()


@pytest.mark.long
def test_a_click_before_the_controls_have_loaded_leaves_the_settings_alone(url, page, data):
    late, held = re.compile(r"/(TextInput|NumberInput|Selectbox|Multiselect|ButtonGroup|Checkbox)\..*js"), []
    page.route(late, lambda route: held.append(route))
    link = {"data": str(data), "kind": "translation", "set.header": "false", "batch_size": "7", "seed": "3"}
    page.goto(f"{url}/findings?" + "&".join(f"{name}={value}" for name, value in link.items()))
    expect(page.locator(".bl-what small")).to_have_text("train.tsv:33")
    button(page, "Next Shortcut N").click()
    expect(page.locator(".bl-what small")).to_have_text("train.tsv:34")
    page.locator("[data-test-script-state=notRunning]").wait_for()
    assert held
    for route in held:
        route.continue_()
    page.unroute(late)
    expect(page.get_by_role("textbox", name="Path")).to_have_value(str(data))
    expect(page.get_by_role("spinbutton", name="Batch size")).to_have_value("7")
    settle(page, 0)
    button(page, "Next Shortcut N").click()
    reach(page, 35)
    view = {"group": "duplicate/warning", "finding": "train.tsv:35"}
    assert dict(parse_qsl(urlsplit(page.url).query)) == link | view


@pytest.mark.long
def test_a_length_typed_without_enter_is_the_one_that_truncate_takes(url, page):
    page.goto(f"{url}/lengths")
    box = page.get_by_role("spinbutton", name="At a length of")
    expect(box).to_be_visible()
    settle(page, 0)
    box.fill("12")
    button(page, "Truncate to").click()
    page.wait_for_url(re.compile("set.truncate="))
    assert dict(parse_qsl(urlsplit(page.url).query))["set.truncate"] == "12"


def test_an_example_stands_beside_its_list_and_a_narrow_window_cuts_no_label(url, page, data):
    page.set_viewport_size(LAPTOP)
    page.goto(f"{url}/examples?data={data}")
    for part in (".bl-picked", ".bl-text"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)
    page.set_viewport_size({"width": 820, "height": 900})
    page.get_by_role("link", name="Findings").click()
    reach(page, 33)
    labels = page.locator(".st-key-bl-desk button p")
    cut = labels.evaluate_all("all => all.filter(p => p.scrollWidth > p.clientWidth).map(p => p.innerText)")
    assert (labels.count() > 6, cut) == (True, [])


def test_the_next_chat_or_page_of_turns_is_shown_from_its_start(url, page, tmp_path):
    turns = [("user", "Tell me more."), ("assistant", "And so on. " * 4000)]
    chat = json.dumps({"messages": [{"role": role, "content": text} for role, text in turns]})
    page.set_viewport_size(LAPTOP)
    write(tmp_path, {"train.jsonl": f"{chat}\n" * 12})
    page.goto(f"{url}/examples?data={tmp_path}")
    next_page = page.get_by_role("tabpanel", name="Turns").get_by_role("button", name="Next page")
    for move in (lambda: page.keyboard.press("e"), lambda: page.keyboard.press("n"), next_page.click):
        expect(next_page).to_be_visible()
        settle(page)
        page.wait_for_function(SCROLL_PAST, arg=button(page, "Exclude line").element_handle())
        move()
        expect(button(page, "Exclude line")).to_be_in_viewport()
    settle(page)
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
    pages, bar = (page.locator(part).bounding_box() for part in (".st-key-bl-pages", ".st-key-bl-decided"))
    assert pages["y"] + pages["height"] <= bar["y"]
    expect(page.locator(".st-key-bl-pages").get_by_role("button", name="Page 2")).to_be_visible()


@pytest.mark.long
def test_a_narrow_window_leaves_lists_figures_and_the_misread_chart_readable(url, page, data):
    def count_cut(selector):
        return page.locator(selector).evaluate_all(
            "all => all.filter(e => e.scrollWidth > e.clientWidth).length"
        )

    page.set_viewport_size({"width": 820, "height": 900})
    loaders.decide(skip(data), "exclude", "mojibake", "Encoded twice by the vendor's tool")
    page.goto(f"{url}/findings?data={data}")
    assert page.locator(".bl-item span", has_text="I see 0 doors").bounding_box()["width"] > 400

    misread = zip("牛我你他好天人大小山水火木金土", ["zhuang", "shuang", "chuang"] * 5, strict=True)
    rows = "".join(f"{n}\t{wrong}\t{hanzi}_____\n" for n, (hanzi, wrong) in enumerate(misread))
    page.goto(f"{url}/pinyin?kind=pinyin&data={write(data / 'pinyin', {'zh.tsv': rows})}")
    labels = page.get_by_test_id("stVegaLiteChart").first.locator(".mark-text.role-mark text")
    expect(labels.first).to_be_visible()
    settle(page)
    boxes = sorted((label.bounding_box() for label in labels.all()), key=lambda box: box["x"])
    assert all(left["x"] + left["width"] <= right["x"] for left, right in pairwise(boxes))
    assert count_cut(".bl-item, [data-testid=stMetricLabel] :is(div, p)") == 0
