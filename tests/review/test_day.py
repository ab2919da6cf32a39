"""A reviewer's day in the app: open, find, exclude, restart, export, and train without those rows."""

import re
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

import loaders
from benchmarks.browser import CHROMIUM
from loaders.review.places import NAME
from tests.app.helpers import action, browser_page, listed, metrics, open_app, run, serve, settle, text, visit
from tests.corpora.helpers import skip, write


@pytest.fixture
def delivery(tmp_path):
    rows = [f"sentence number {n}\tSatz Nummer {n}" for n in range(1, 31)]
    rows[9] = rows[19] = rows[0]
    rows[4] = "this one was never translated\tthis one was never translated"
    rows[24] = "no target\t"
    return write(tmp_path, {"train.tsv": "\n".join(rows)})


def press(page, name, then):
    page.get_by_role("button", name=name).click()
    page.get_by_text(then).first.wait_for()
    settle(page)


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")
@pytest.mark.long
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
            press(page, "Next Shortcut N", "This row repeats")
            page.get_by_role("textbox", name="Note").fill("Pasted twice")
            page.get_by_role("button", name="Exclude all 2").click()
            press(page, "Yes, exclude all 2", "no errors, and 1 warning")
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


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed.")
@pytest.mark.long
def test_the_longer_day_in_a_browser(tmp_path):
    """Correct, exclude a leak, export, open the copy and find it clean, and compare it with the original."""
    rows = [f"I see {n} green doors.\tIch sehe {n} grüne Türen.\r\n" for n in range(30)]
    train = [*rows[:26], "no target\t\r\n"]
    train[3] = train[3].encode().decode("cp1252")
    data = write(tmp_path / "data", {"train.tsv": "".join(train), "test.tsv": "".join(rows[25:])})
    with browser_page() as page, serve() as url:
        page.set_viewport_size({"width": 1440, "height": 700})
        visit(page, f"{url}/findings?data={quote(str(data))}")
        page.get_by_role("button", name="Edit").click()
        page.get_by_role("textbox", name="target").fill("kein Ziel")
        press(page, "Save the correction", "no errors, and 2 warnings")
        expect(page.locator(".bl-said")).to_be_in_viewport()
        press(page, "Next Shortcut N", "Suggested")
        press(page, "Apply the suggestion", "no errors, and 1 warning")
        press(page, "Next Shortcut N", "Exclude its copy")
        page.get_by_role("textbox", name="Note").fill("Also in test")
        press(page, "Exclude its copy in train", "every finding is settled")
        page.get_by_role("link", name="Export").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the clean copy").click()
        shutil.unpack_archive(download.value.path(), tmp_path / "clean", "zip")
        copy = tmp_path / "clean/data"
        visit(page, f"{url}/findings?data={quote(str(copy))}")
        page.get_by_text("Ready to train on: no errors and no warnings").wait_for()
        page.get_by_role("link", name="What changed").click()
        page.get_by_role("textbox", name="The old delivery").fill(str(data))
        page.keyboard.press("Enter")
        page.get_by_text("2 rows changed and 1 removed. 29 rows are the same.").wait_for()
    assert (copy / "train.tsv").read_bytes() == "".join([*rows[:25], "no target\tkein Ziel\r\n"]).encode()
    assert (copy / "test.tsv").read_bytes() == (data / "test.tsv").read_bytes()
    assert (data / "train.tsv").read_bytes() == "".join(train).encode()


def test_a_group_is_chosen_from_the_list_and_decided(delivery):
    app = open_app("findings", delivery)
    run(app.main.selectbox[0].select("untranslated/warning"))
    assert "this one was never translated" in text(app)
    run(action(app, "findings.one.exclude").click())
    assert [metrics(app)[name] for name in ("Errors", "Warnings", "Rows excluded")] == ["1", "2", "1"]


def test_files_that_drift_are_shown_side_by_side(tmp_path):
    app = open_app("findings", write(tmp_path, {"train.en": "one\ntwo\n", "train.de": "eins\n\nzwei\n"}))
    assert all(word in text(app) for word in ("two", "zwei", "drift apart near line 2"))
    assert action(app, "findings.one.exclude").disabled


def test_a_shared_app_does_not_write_through_a_link(delivery, tmp_path_factory, monkeypatch):
    outside = tmp_path_factory.mktemp("outside") / "victim.toml"
    (delivery / NAME).symlink_to(outside)
    monkeypatch.setenv("BATCHLENS_DATA_ROOT", str(delivery))
    app = open_app("findings", delivery)
    run(action(app, "findings.one.exclude").click())
    assert ("was not saved" in text(app), outside.exists()) == (True, False)


def test_a_row_without_a_finding_can_be_excluded_where_it_is_shown(delivery):
    app = open_app("examples", delivery)
    run(app.number_input("examples.line").set_value(7))
    run(action(app, "review.exclude.row").click())
    assert 7 not in loaders.load(delivery, on_error="skip")["train"].origin.lines


@pytest.fixture
def repeats(tmp_path):
    """Lines 21 to 40 repeat the first twenty, and line 41 is an error."""
    return write(
        tmp_path,
        {
            "train.tsv": "".join(f"I see {n} cats.\tIch sehe {n} Katzen.\n" for n in [*range(20)] * 2)
            + "no target\t"
        },
    )


def picked(app):
    (row,) = (each.proto.body for each in app.get("html") if "bl-item bl-picked" in each.proto.body)
    return re.search("<span>(.*?)</span>", row)[1]


def test_the_reviewer_keeps_their_place_after_a_decision_and_can_take_it_back(repeats):
    app = open_app("findings", repeats, group="duplicate/warning", finding="train.tsv:32")
    run(action(app, "findings.one.exclude").click())
    assert (picked(app), "Excluded 1 row, at train.tsv:32." in text(app)) == ("train.tsv:33", True)
    run(action(app, "undo").click())
    assert (picked(app), metrics(app)["Rows excluded"]) == ("train.tsv:32", "0")


def test_a_colleague_s_decisions_do_not_move_the_reviewer(repeats):
    loaders.decide(skip(repeats), "exclude", "empty-side")
    app = open_app("findings", repeats, group="duplicate/warning", finding="train.tsv:29")
    assert picked(app) == "train.tsv:29"
    loaders.decide(skip(repeats), "undo", "empty-side")
    loaders.decide(skip(repeats), "exclude", [("train.tsv", line) for line in (21, 22)])
    assert picked(run(app)) == "train.tsv:29"
    loaders.decide(skip(repeats), "exclude", [("train.tsv", 29)])
    assert picked(run(app)) == "train.tsv:30"


def test_decisions_are_searched_and_show_today_s_line(repeats):
    loaders.decide(skip(repeats), "exclude", [("train.tsv", 3)], "Rude")
    loaders.decide(skip(repeats), "exclude", [("train.tsv", 5)], "Dull")
    write(
        repeats,
        {"train.tsv": "I see no cats.\tIch sehe keine Katzen.\n" + (repeats / "train.tsv").read_text()},
    )
    for query in ("RUDE", "2 Katzen excluded Rud", "tsv:4"):
        assert listed(open_app("findings", repeats, decided=query), "note")["place"].tolist() == [
            "train.tsv:4"
        ]


def test_a_leak_stands_beside_its_twins_with_both_ways_out(tmp_path):
    leak = "a leak\tein Leck\n"
    app = open_app(
        "findings",
        write(tmp_path, {"train.tsv": f"{leak}b\tc\n{leak}", "test.tsv": f"d\te\n{leak}"}),
        group="split-overlap/warning",
    )
    assert re.search("test.tsv:2 +a leak +ein Leck +train.tsv:1 +a leak +ein Leck +train.tsv:3", text(app))
    labels = [action(app, f"findings.one.exclude{side}").label for side in ("", ".later")]
    assert labels == ["Exclude its 2 copies in train", "Exclude this row from test"]


def test_any_row_can_be_edited_and_a_refused_edit_is_kept(delivery):
    app = open_app("findings", delivery, edit="true")
    assert [area.value for area in app.text_area] == ["no target", ""]
    app.text_area[1].set_value("kein\nZiel")
    run(action(app, "edit.save").click())
    assert ("was not saved" in text(app), app.text_area[1].value) == (True, "kein\nZiel")
    app.text_area[1].set_value("kein Ziel")
    run(action(app, "edit.save").click())
    assert [metrics(app)[name] for name in ("Errors", "Rows corrected")] == ["0", "1"]
    app = open_app("examples", delivery, line=7, edit="true")
    app.text_area[0].set_value("seven")
    run(action(app, "edit.save").click())
    assert loaders.load(delivery)["train"].text(6, "source") == "seven"
