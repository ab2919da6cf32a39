"""A reviewer's day in the app: open, find, exclude, restart, export, and train without those rows."""

from urllib.parse import quote

import pytest

import loaders
from benchmarks.browser import CHROMIUM
from loaders.review.places import NAME
from tests.app.helpers import browser_page, metrics, open_app, run, serve, settle, text, visit
from tests.corpora.helpers import write


@pytest.fixture
def delivery(tmp_path):
    rows = [f"sentence number {n}\tSatz Nummer {n}" for n in range(1, 31)]
    rows[9] = rows[19] = rows[0]
    rows[4] = "this one was never translated\tthis one was never translated"
    rows[24] = "no target\t"
    return write(tmp_path, {"train.tsv": "\n".join(rows)})


def press(page, name, then):
    page.get_by_role("button", name=name).click()
    page.get_by_text(then).wait_for()
    settle(page)


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")
def test_the_day_in_a_browser(delivery):
    source, query = (delivery / "train.tsv").read_bytes(), f"?data={quote(str(delivery))}"
    with browser_page() as page:
        with serve() as url:
            visit(page, url + query)
            page.get_by_text("Not ready to train on: 1 error").wait_for()
            page.get_by_test_id("stMain").get_by_role("link", name="Findings").click()
            page.get_by_text("Findings by kind").wait_for()
            settle(page)
            assert "no target" in page.locator("tr.bl-error").inner_text()
            press(page, "Exclude this row", "no errors, and 3 warnings")
            page.get_by_role("textbox", name="Note").fill("Pasted twice")
            press(page, "Exclude all 2", "no errors, and 1 warning")
        with serve() as url:
            visit(page, f"{url}/findings{query}")
            press(page, "Accept this finding", "every finding is settled")
            with page.expect_download() as report:
                page.get_by_role("button", name="Report").click()
            assert "Pasted twice" in report.value.path().read_text("utf-8")
            page.get_by_role("link", name="Export").click()
            press(page, "Save", "The recipe is saved")
    loader = loaders.Loader.from_recipe(delivery / "recipe.toml", split="train")
    trained = sorted(loader.corpus.place(row)[1] for batch in loader for row in batch["index"])
    assert trained == [line for line in range(1, 31) if line not in (10, 20, 25)]
    assert (delivery / "train.tsv").read_bytes() == source


def test_a_group_is_chosen_from_the_list_and_decided(delivery):
    app = open_app("findings", delivery)
    run(app.selectbox("findings.group").select("untranslated/warning"))
    assert "this one was never translated" in text(app)
    run(app.button("findings.decision.0").click())
    assert [metrics(app)[name] for name in ("Errors", "Warnings", "Rows excluded")] == ["1", "2", "1"]


def test_files_that_drift_are_shown_side_by_side(tmp_path):
    app = open_app("findings", write(tmp_path, {"train.en": "one\ntwo\n", "train.de": "eins\n\nzwei\n"}))
    assert all(word in text(app) for word in ("two", "zwei", "drift apart near line 2"))
    assert app.button("findings.decision.0").disabled


def test_a_shared_app_does_not_write_through_a_link(delivery, tmp_path_factory, monkeypatch):
    outside = tmp_path_factory.mktemp("outside") / "victim.toml"
    (delivery / NAME).symlink_to(outside)
    monkeypatch.setenv("BATCHLENS_DATA_ROOT", str(delivery))
    app = open_app("findings", delivery)
    run(app.button("findings.decision.0").click())
    assert ("was not saved" in text(app), outside.exists()) == (True, False)


def test_a_row_without_a_finding_can_be_excluded_where_it_is_shown(delivery):
    app = open_app("examples", delivery)
    run(app.number_input("examples.line").set_value(7))
    run(app.button("review.exclude.row").click())
    assert 7 not in loaders.load(delivery, on_error="skip")["train"].origin.lines
