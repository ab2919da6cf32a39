"""The app in a real browser."""

import subprocess
import sys
import tomllib
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

import loaders
from benchmarks.browser import CHROMIUM
from tests.app.helpers import PAGES, settle, visit
from tests.corpora.helpers import write

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")

MARKUP = "![x](/fetched.png) <img src=/fetched.png> $a$ **b**"


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def enter(page, label, value):
    box = page.get_by_label(label, exact=True).and_(page.locator("input"))
    box.fill(value)
    box.press("Enter")
    settle(page)
    return box


def click(page, name):
    main(page).get_by_role("button", name=name, exact=True).click()
    settle(page)


def main(page):
    return page.get_by_test_id("stMain")


def shown(page):
    """The page's text, what its boxes hold, and which of its rows and tabs are picked."""
    settle(page)
    boxes = main(page).locator("input").evaluate_all("all => all.map(box => [box.value, box.checked])")
    picks = main(page).locator(".bl-picked, [role=tab][aria-selected=true]").all_inner_texts()
    return main(page).locator(".stHtml").all_inner_texts(), boxes, picks


def on_overview(page):
    page.get_by_text("More batch settings").click()
    enter(page, "Length cap", "20")


def on_findings(page):
    box = main(page).get_by_role("combobox", name="Group")
    # A list that is open closes when the page scrolls.
    box.scroll_into_view_if_needed()
    settle(page)
    box.click()
    page.get_by_role("option", name="Doubtful readings").click()
    main(page).locator(".bl-picked", has_text="probably").wait_for()
    main(page).get_by_role("button", name="Show finding").nth(1).click()


def on_lengths(page):
    main(page).get_by_role("radio", name="target").click()
    settle(page)
    bars = page.get_by_test_id("stVegaLiteChart").first.locator(".mark-rect.role-mark").last
    bars.locator("path").nth(3).click()
    main(page).get_by_role("button", name="Show row").nth(1).click()


def on_vocabulary(page):
    table = page.get_by_test_id("stDataFrame").nth(1)
    table.click(position={"x": 16, "y": 35 * 2 + 16})
    page.wait_for_url("**token=*")
    settle(page)
    main(page).get_by_role("button", name="Show row").first.click()


def on_pinyin(page):
    enter(page, "Search", "wo")
    main(page).get_by_text("Letter grid", exact=True).click()
    settle(page)
    main(page).get_by_text("Nine keys", exact=True).click()
    settle(page)
    click(page, "Page 2")


def on_padding(page):
    enter(page, "Ranks (GPUs)", "3")
    enter(page, "Step, from 0 to 10", "5")
    main(page).get_by_role("tab", name="Lhotse").click()


def on_examples(page):
    enter(page, "Search", "the")
    click(page, "Page 2")
    main(page).get_by_role("button", name="Show row").nth(3).click()


def on_export(page):
    enter(page, "File", "mine.toml")


#: For each page, where it starts, what a user does there, and the parameters that this adds to the link.
VISITS = {
    "overview": ("", on_overview, {"batch_size", "buckets", "max_length"}),
    "findings": ("findings?data=demo:pinyin", on_findings, {"group", "finding"}),
    "blend": ("blend?data=demo:blend", lambda page: enter(page, "Temperature", "2"), {"blend.temperature"}),
    "lengths": ("lengths", on_lengths, {"field", "bar", "row"}),
    "vocabulary": ("vocabulary?split=dev", on_vocabulary, {"token", "row"}),
    "pinyin": ("pinyin?data=demo:pinyin", on_pinyin, {"search", "grid", "set.keyboard", "page"}),
    "padding": ("padding", on_padding, {"ranks", "step", "tabs"}),
    "examples": ("examples", on_examples, {"search", "page", "row"}),
    "changes": ("changes", lambda page: enter(page, "The old delivery", "demo:translation"), {"other"}),
    "export": ("export", on_export, {"recipe"}),
}


@pytest.mark.parametrize(
    "name",
    [
        name if name in ("findings", "examples") else pytest.param(name, marks=pytest.mark.long)
        for name in PAGES
    ],
)
def test_a_shared_link_opens_on_the_same_view(url, page, name):
    start, use, added = VISITS[name]
    visit(page, f"{url}/{start}")
    before, parameters = shown(page), set(query(page)) | added
    use(page)
    page.wait_for_url(lambda _: set(query(page)) == parameters)
    after, elsewhere = shown(page), page.context.new_page()
    visit(elsewhere, page.url)
    assert shown(elsewhere) == after != before
    assert elsewhere.url == page.url


@pytest.mark.long
def test_back_and_forward_retrace_a_search(url, page):
    visit(page, f"{url}/examples")
    on_examples(page)
    page.wait_for_url("**row=*")
    picked = shown(page)
    page.get_by_role("link", name="Export").click()
    page.get_by_text("With this recipe").wait_for()
    settle(page)
    page.go_back()
    page.get_by_text("The search for").wait_for()
    assert shown(page) == picked
    page.go_back()
    page.wait_for_url(lambda _: set(query(page)) == {"data", "search", "page"})
    assert shown(page) != picked
    # Past the search, and to the address as it was typed.
    for step in (page.go_back, page.go_forward):
        for _ in range(3):
            step()
            settle(page)
    page.go_forward()
    page.wait_for_url("**row=*")
    assert shown(page) == picked


def test_the_overview_fits_one_screen_and_leads_to_what_it_speaks_of(url, page):
    visit(page, url)
    lines = page.locator(".st-key-bl-glances")
    expect(lines.get_by_test_id("stVegaLiteChart")).to_have_count(4)
    expect(lines).to_be_in_viewport(ratio=1)
    lines.get_by_role("link", name="Alignment").click()
    expect(page.locator(".bl-picked")).to_contain_text("a ratio of")
    assert query(page)["group"] == "length-ratio/warning"


def test_browsed_data_shows_its_rows_and_its_question_on_one_screen(url, page, tmp_path):
    write(tmp_path / "words", {"train.tsv": f"it\tes\nhouse\tHaus\ndog\tHund\n{MARKUP}\tBild\n"})
    visit(page, f"{url}/?data=&browse={tmp_path}")
    for name in ("words", "Open this folder"):
        main(page).get_by_role("button", name=name).click()
        settle(page)
    for part in (".bl-file", ".bl-read"):
        expect(page.locator(part)).to_contain_text(MARKUP)
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    main(page).get_by_role("button", name="It is a row").click()
    expect(page.locator(".bl-context")).to_contain_text("4 examples")
    assert query(page)["set.header"] == "false"


def test_the_snippet_gives_the_batches_shown_from_another_folder(url, page, tmp_path):
    data = write(tmp_path / "data", {"train.txt": "".join("a " * (n % 7 + 1) + "\n" for n in range(20))})
    elsewhere = write(tmp_path / "job", {"recipe.toml": "an older recipe"})
    visit(page, f"{url}/export?data={data}&batch_size=3&seed=4")
    box = page.get_by_role("textbox", name="File")
    # Neither name is confirmed with Enter.
    box.fill(str(tmp_path / "far.toml"))
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").first.click()
    assert download.value.suggested_filename == "far.toml"
    assert tomllib.loads(download.value.path().read_text("utf-8"))["source"][0]["path"] == "data"
    box.fill(str(data / "near.toml"))
    page.get_by_role("button", name="Save").click()
    page.get_by_text("The recipe is saved").wait_for()
    settle(page)

    snippet = page.locator("code.language-python").inner_text()
    script = snippet.replace("...", "print(batch['index'].tolist()) if epoch == 0 else None")
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=elsewhere, text=True)
    loader = loaders.Loader(loaders.load(data)["train"], loaders.Batching(batch_size=3), seed=4)
    assert printed.splitlines() == [str(batch["index"].tolist()) for batch in loader]
    assert "7 steps over 20 examples" in page.locator(".bl-headline").inner_text()


@pytest.mark.long
def test_uploads_add_up_and_outlast_a_look_at_a_demo(url, page, tmp_path):
    visit(page, f"{url}/examples?data=upload:")
    for lines, count in (("a\n", "1 example"), ("a\nb\nc\n", "3 examples")):
        write(tmp_path, {"train.txt": lines})
        page.locator("input[type=file]").set_input_files(tmp_path / "train.txt")
        page.get_by_text(f"The split train has {count}").wait_for()
        settle(page)
    for source, count in (("Demo", "252 examples"), ("Upload", "3 examples")):
        page.get_by_role("radio", name=source).click()
        expect(page.locator(".bl-headline")).to_contain_text(count)


@pytest.mark.long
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
    assert not [each for each in requests if "fetched" in each or not each.startswith((url, f"blob:{url}"))]


@pytest.mark.long
def test_padding_opens_on_two_pictures_and_a_click_in_the_chart_adopts_a_way(url, page):
    page.set_viewport_size({"width": 1366, "height": 768})
    visit(page, f"{url}/padding?data=demo:lm&batch_size=8")
    charts = page.get_by_test_id("stVegaLiteChart")
    now, suggested = (charts.nth(at).bounding_box() for at in range(2))
    assert now["y"] == suggested["y"] < 768 - now["height"]
    assert not page.get_by_test_id("stExpander").get_by_test_id("stDataFrame").is_visible()

    ways = [("Fully sorted", "max_recurrence"), ("Packed rows", "pack"), ("Best buckets", "buckets")]
    for title, parameter in ways:
        # A whole row takes the click, from a mark that lies above its text.
        charts.nth(2).locator(f".mark-rect [aria-label*='Way: {title};']").click()
        page.wait_for_url(lambda _, parameter=parameter: parameter in query(page))
        settle(page)
    assert {"max_recurrence", "pack"}.isdisjoint(query(page))

    main(page).get_by_text("Padding against recurrence").click()
    page.wait_for_url("**tabs=tradeoff*")
    page.reload()
    expect(main(page).get_by_text("A line is the least padding")).to_be_visible()


@pytest.mark.long
def test_overviews_lines_lead_to_the_split_and_the_group_that_they_speak_of(url, page):
    visit(page, f"{url}/?data=demo:translation")
    said = main(page).get_by_text("its worst split").inner_text()
    main(page).get_by_role("link", name="Coverage").click()
    page.wait_for_url("**/vocabulary?*")
    settle(page)
    now = query(page)
    assert now["split"] != "train"
    assert f"{now['field']} tokens in {now['split']}," in said
    expect(main(page).get_by_text(f"tokens of {now['field']} in {now['split']}:")).to_be_visible()

    visit(page, f"{url}/?data=demo:translation")
    main(page).get_by_role("link", name="Alignment").click()
    page.wait_for_url("**/findings?*")
    settle(page)
    assert "group" in query(page)
