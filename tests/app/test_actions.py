"""An action does what it was drawn for, or says why not."""

import json

import pytest

import loaders
from app import state
from app.settings import Settings
from tests.app.helpers import action, go, listed, metrics, open_app, press, run, text
from tests.corpora.helpers import skip, write

CATS = "".join(f"I see {n} cats.\tIch sehe {n} Katzen.\n" for n in range(5))


@pytest.fixture
def data(tmp_path):
    """Lines 6 to 10 repeat the first five, and line 11 is an error."""
    return write(tmp_path / "data", {"train.tsv": CATS * 2 + "no target\t\n"})


def lines(data):
    return sorted(place[1] for _, place in skip(data).decisions)


def duplicates(data):
    return open_app("findings", data, group="duplicate/warning")


def click(app, name):
    return run(action(app, name).click())


def test_a_click_that_arrives_after_the_page_has_moved_on_does_nothing(data):
    app = duplicates(data)
    late, step = action(app, "findings.one.exclude"), app.button("step.Next")
    run(step.click())
    step.set_value(False)
    assert "did nothing, as the page was changing" in text(run(late.click()))
    assert lines(data) == []


def test_a_click_on_a_file_that_has_changed_does_nothing(data):
    app = duplicates(data)
    write(data, {"train.tsv": "I see a hen.\tIch sehe ein Huhn.\n" + CATS * 2})
    assert "The files have changed" in text(click(app, "findings.one.exclude"))
    assert lines(data) == []


def test_a_repeat_is_not_excluded_once_a_colleague_has_excluded_the_row_that_it_repeats(data):
    app = duplicates(data)
    loaders.decide(skip(data), "exclude", [("train.tsv", 1)])
    assert "train.tsv:1: This was already excluded." in text(click(app, "findings.one.exclude"))
    assert lines(data) == [1]


def test_the_note_of_a_refused_decision_does_not_pass_to_the_next_row(data):
    app = duplicates(data)
    next(box for box in app.text_input if box.label == "Note").set_value("Mine")
    loaders.decide(skip(data), "exclude", [("train.tsv", 6)])
    assert "already excluded" in text(click(app, "findings.one.exclude"))
    assert next(box for box in app.text_input if box.label == "Note").value == ""


def test_undo_goes_back_through_this_tab_s_decisions_alone(data):
    app = duplicates(data)
    loaders.decide(skip(data), "exclude", [("train.tsv", 10)])
    for name, left in [
        ("findings.one.accept", [6, 10]),
        ("findings.all.exclude", [6, 7, 8, 9, 10]),
        ("undo", [6, 10]),
        ("undo", [10]),
    ]:
        click(app, name)
        assert lines(data) == left
    assert action(app, "undo").disabled


def test_a_settled_group_waits_for_next(data):
    app = click(open_app("findings", data), "findings.one.exclude")
    assert "Next goes on to Duplicates · 5 warnings" in text(app)
    assert next(button for button in app.button if button.label == "Exclude this row").disabled
    assert listed(press(app, "Next"), "what is wrong")["place"][0] == "train.tsv:6"


def test_a_listed_decision_is_not_undone_if_it_has_changed_and_its_undoing_can_be_taken_back(data):
    loaders.decide(skip(data), "exclude", [("train.tsv", 6)], "First")
    app = open_app("findings", data, decision="train.tsv:6")
    loaders.decide(skip(data), "exclude", [("train.tsv", 6)], "Second")
    assert 'with the note "Second"' in text(click(app, "decisions.one"))
    assert metrics(click(app, "decisions.one"))["Rows excluded"] == "0"
    assert listed(click(app, "undo"), "note")["note"].tolist() == ["Second"]


def test_undo_stays_with_its_data(data):
    app = click(duplicates(data), "findings.one.exclude")
    assert "Saved." not in text(run(app.button_group(key="mode").set_value("Demo")))


def test_the_next_match_follows_an_excluded_example(data):
    app = click(open_app("examples", data, search="3 cats"), "review.exclude.row")
    assert "From train.tsv:9" in text(app)
    assert "From train.tsv:4" in text(click(app, "undo"))


def test_decisions_are_not_carried_over_a_colleague_s_and_can_be_taken_back(data, tmp_path):
    new = write(tmp_path / "new", {"train.tsv": CATS})
    old = write(tmp_path / "old", {"train.tsv": CATS + "a hen\tein Huhn\n"})
    loaders.decide(skip(old), "exclude", [("train.tsv", 1), ("train.tsv", 2)])
    app = open_app("changes", new, other=old)
    loaders.decide(skip(new), "exclude", [("train.tsv", 1)], "Theirs")
    assert 'with the note "Theirs"' in text(click(app, "changes.carry"))
    click(app, "changes.carry")
    assert lines(new) == [1, 2]
    click(app, "undo")
    assert lines(new) == [1]


def test_a_pattern_is_not_settled_over_a_colleague_s_decision(tmp_path):
    rows = write(tmp_path, {"zh.tsv": "qu yin xing\t去银行\nzai yin xing\t在银行\n"})
    app = open_app("pinyin", rows, pattern="行 as xing, not hang")
    loaders.decide(skip(rows), "exclude", [("zh.tsv", 2)])
    assert "already excluded" in text(click(app, "pinyin.correct"))
    assert not skip(rows).corrections


def test_a_long_chat_can_be_read_to_its_end(tmp_path):
    said = [{"role": role, "content": "word " * 3000} for role in ("user", "assistant") * 2]
    said[-1]["content"] += "farewell"
    app = open_app("examples", write(tmp_path, {"train.jsonl": json.dumps({"messages": said})}))
    assert "farewell" not in text(app)
    for pager in ("turns_page", "tokens_page"):
        pages = app.pagination(key=f"examples.{pager}")
        run(pages.set_value(pages.proto.num_pages))
    assert text(app).count("farewell") == 2


def test_drawing_a_page_leaves_the_link_as_it_is_and_cannot_change_a_setting(data):
    assert go(open_app("findings", data), "findings").query_params == {"data": str(data)}
    with state.drawing(), pytest.raises(RuntimeError, match="must not change the settings"):
        state.turn_to(Settings())
