"""The app keeps the user's place and work."""

import pytest
from hypothesis import given
from hypothesis import strategies as some

from app import internals, uploads
from app.settings import Settings, from_query, to_query
from app.view import View
from tests.app.helpers import go, listed, metrics, open_app, press, run, text, upload
from tests.corpora.helpers import write

TABLE = b"alpha,beta,gamma\nred fox,one two,x y\nblue jay,three four five,z w\n"
NUMBER, TEXT = some.none() | some.integers(0, 10**6), some.text() | some.sampled_from(["null", "48", "none"])


@pytest.fixture
def numbered(tmp_path):
    """Every third of 90 lines is fizz."""
    lines = "".join(f"{'fizz' if n % 3 == 0 else 'plain'} {n}\n" for n in range(90))
    return write(tmp_path, {"train.txt": lines, "test.txt": "fizz 1\n"})


def turn_to(app, source):
    return run(app.button_group(key="mode").set_value(source))


@given(some.builds(View, search=TEXT, token=TEXT, row=NUMBER, grid=some.booleans(), tabs=some.tuples(TEXT)))
def test_a_link_restores_the_view_of_its_own_page(view):
    settings = Settings(views={"examples": view})
    assert from_query(to_query(settings, "examples"), "", "examples") == (settings, [])
    assert to_query(settings, "padding") == {"data": "demo:translation"}


def test_a_search_its_page_and_its_pick_are_in_the_link_and_wait_for_a_return(numbered):
    app = open_app("examples", numbered)
    run(app.text_input(key="examples.search").set_value("fizz"))
    run(app.pagination(key="examples.page").set_value(2))
    press(app, "Show row 36")
    link = dict(app.query_params)
    assert link == {"data": str(numbered), "search": "fizz", "page": "2", "row": "36"}
    assert go(app, "lengths").query_params == {"data": str(numbered)}
    for each in (go(app, "examples"), open_app("examples", **link)):
        assert list(listed(each, "#")["#"]) == [str(n) for n in range(30, 60, 3)]
        assert "From train.txt:37" in text(each)


def test_a_new_search_or_split_starts_at_the_top(numbered):
    app = open_app("examples", numbered, search="fizz", page=2, row=36)
    run(app.text_input(key="examples.search").set_value("fiz"))
    assert app.query_params == {"data": str(numbered), "search": "fiz"}
    run(press(app, "Show row 3").selectbox(key="split").select("test"))
    assert app.query_params == {"data": str(numbered), "search": "fiz", "split": "test"}


def test_a_url_that_lags_behind_an_edit_does_not_undo_it():
    app = run(open_app("export").number_input(key="batch_size").set_value(7))
    app.query_params = {"data": "demo:translation"}
    assert run(app).number_input(key="batch_size").value == 7


def test_a_link_with_an_unknown_split_says_so():
    app = open_app("examples", split="valid")
    assert 'no split "valid". This is train instead. The splits are: train, dev, test.' in text(app)
    assert "split" not in app.query_params


@pytest.mark.parametrize(
    ("page", "name", "value"),
    [
        ("examples", "row", 252),
        ("examples", "line", -1),
        ("examples", "order", "best"),
        ("findings", "group", "none/error"),
        ("findings", "finding", "train.en:1"),
        ("lengths", "field", "text"),
        ("lengths", "bar", 9999),
        ("vocabulary", "token", "the"),
        ("padding", "ranks", 0),
        ("padding", "step", 10**18),
    ],
)
def test_a_link_to_something_that_is_not_there_says_so(page, name, value):
    app = open_app(page, **{name: value})
    assert "ignored" in app.warning[0].value
    assert f'"{value}"' in text(app)
    assert not app.error


def test_each_source_is_found_as_it_was_left(numbered):
    app = open_app("examples", numbered, max_tokens=64, buckets="3,", set_min_length=4, search="fizz")
    at_path = dict(app.query_params)
    run(turn_to(app, "Demo").selectbox(key="demo").select("lm"))
    at_demo = dict(run(app.number_input(key="pack").set_value(128)).query_params)
    upload(turn_to(app, "Upload"), [("train.txt", b"my own words\n")])
    at_upload = dict(run(app.number_input(key="batch_size").set_value(3)).query_params)
    for source, left in (("Demo", at_demo), ("Path", at_path), ("Demo", at_demo), ("Upload", at_upload)):
        assert turn_to(app, source).query_params == left
    assert list(listed(app, "targets")["targets"]) == ["my own words"]


def test_a_further_upload_keeps_the_columns_and_the_review():
    app = upload(open_app("examples", "upload:"), [("train.csv", TABLE)])
    run(app.selectbox(key="kind").select("table"))
    run(app.multiselect(key="set.columns.many").select("beta"))
    press(app, "Exclude line 2")
    upload(app, [("test.csv", TABLE)])
    assert list(app.session_state["selection"].dataset) == ["train", "test"]
    assert list(listed(app, "beta")["beta"]) == ["three four five"]


def test_an_upload_replaces_the_file_of_its_name_and_can_be_removed():
    app = upload(open_app(data="upload:"), [("train.txt", b"a\n"), ("test.txt", b"b\n")])
    assert metrics(upload(app, [("train.txt", b"a\nb\nc\n")]))["Examples"] == "4"
    assert metrics(run(app.multiselect(key="uploaded").unselect("test.txt")))["Examples"] == "3"


def test_the_limit_counts_earlier_uploads_but_not_a_replaced_one(monkeypatch):
    monkeypatch.setattr(uploads, "MOST_BYTES", 5)
    app = upload(open_app(data="upload:"), [("train.txt", b"a\nb\n")])
    assert "Uploads are limited" in text(upload(app, [("test.txt", b"c\n")]))
    assert metrics(upload(app, [("train.txt", b"abcd\n")]))["Examples"] == "1"


@pytest.mark.parametrize("removed_first", [True, False])
def test_what_was_set_for_an_upload_goes_with_it(removed_first):
    app = upload(open_app("examples", "upload:"), [("old.txt", "café\n".encode("cp1252"))])
    run(app.selectbox(key="set.encoding").select("cp1252"))
    if not removed_first:
        upload(app, [("new.txt", "größer\n".encode())])
    run(app.multiselect(key="uploaded").unselect("old.txt"))
    if removed_first:
        upload(app, [("new.txt", "größer\n".encode())])
    assert "set.encoding" not in app.query_params
    assert list(listed(app, "targets")["targets"]) == ["größer"]


@pytest.mark.parametrize("data", ["upload:", "upload:old.txt"])
def test_a_reload_ends_what_was_set_for_the_uploads(tmp_path, data):
    app = open_app("examples", data, set_encoding="cp1252", batch_size=3)
    assert app.query_params == {"data": "upload:", "batch_size": "3", "buckets": "5"}
    run(
        turn_to(app, "Path").text_input(key="path").set_value(str(write(tmp_path, {"train.txt": "größer\n"})))
    )
    assert list(listed(app, "targets")["targets"]) == ["größer"]


def test_a_number_that_arrives_with_the_click_is_the_one_that_is_used():
    app = open_app("lengths")
    app.number_input(key="lengths.cap").set_value(12)
    assert run(app.button(key="lengths.truncate").click()).query_params["set.truncate"] == "12"


def test_a_streamlit_that_lacks_a_private_part_is_refused_with_advice():
    with pytest.raises(ImportError, match=r"does not work with Streamlit .* lacks is_new\. Run `pip install"):
        internals._private("scriptrunner", "ScriptRunContext", "is_new")
