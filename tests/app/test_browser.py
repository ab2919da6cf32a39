"""The app in a real browser."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from benchmarks.browser import CHROMIUM
from tests.app.helpers import browser_page, serve, settle, visit

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")

MARKUP = "![x](/fetched.png) <img src=/fetched.png> $a$ **b**"


@pytest.fixture(scope="module")
def url():
    with serve() as address:
        yield address


@pytest.fixture
def page():
    with browser_page() as tab:
        yield tab


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def enter(page, label, value):
    box = page.get_by_label(label, exact=True).and_(page.locator("input"))
    box.fill(value)
    box.press("Enter")
    settle(page)
    return box


def test_settings_follow_from_page_to_page_and_a_link_restores_them(url, page):
    visit(page, url)
    enter(page, "Batch size", "7")
    enter(page, "Buckets", "10, 20")
    page.get_by_role("link", name="Length buckets").click()
    page.get_by_text("in 3 buckets").wait_for()
    settle(page)
    assert query(page) == {"data": "demo:translation", "batch_size": "7", "buckets": "10,20"}
    answer, link = page.locator(".bl-headline").inner_text(), page.url

    enter(page, "Boundaries", "15,")
    page.get_by_text("in 2 buckets").wait_for()
    page.go_back()
    page.get_by_text("in 3 buckets").wait_for()

    page.goto("about:blank")
    visit(page, link)
    assert page.locator(".bl-headline").inner_text() == answer
    assert page.get_by_role("spinbutton", name="Batch size").input_value() == "7"


def test_a_bar_lists_its_examples_and_their_text_stays_literal(url, page, tmp_path):
    (tmp_path / "train.txt").write_text(f"a\nb\n{MARKUP}\n")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    visit(page, f"{url}/lengths?data={tmp_path}")
    page.get_by_test_id("stVegaLiteChart").first.locator(".mark-rect.role-mark").last.locator(
        "path"
    ).first.click()
    page.get_by_text("2 examples of length 2").wait_for()

    page.get_by_role("link", name="Examples").click()
    page.get_by_text("Pick one to see").wait_for()
    enter(page, "Search", "**B**")
    page.get_by_text("finds 1 of").wait_for()
    settle(page)
    assert MARKUP in page.locator(".bl-text").first.inner_text()
    assert not [each for each in requests if "fetched" in each or not each.startswith(url)]
