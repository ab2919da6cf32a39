"""The settings: in the URL, in the sidebar, and through a recipe."""

from dataclasses import fields, replace

import pytest
from hypothesis import given
from hypothesis import strategies as some

import loaders
from app.settings import DEFAULT_BATCHING, Settings, from_query, to_query
from loaders import Batching
from loaders.kinds.registry import KINDS
from loaders.recipe import Recipe
from tests.app.helpers import go, metrics, open_app, run, text

BATCHINGS = [
    Batching(batch_size=32),
    Batching(max_tokens=300, buckets=[12], drop_last=True, shuffle=False, by="target", shortest_first=True),
    Batching(batch_size=4, max_tokens=900, buckets=3, max_recurrence=0.5, cost="quadratic", max_length=40),
    Batching(batch_size=2, pack=128, pad_to_multiple=8, fixed_shapes=True),
]
TEXT = some.text() | some.sampled_from(["null", "12", "true", '"a"', "a,b", " a", "[1]"])


def sidebar(app):
    kinds = ("number_input", "text_input", "selectbox", "multiselect", "toggle")
    return {widget.key: widget.value for kind in kinds for widget in getattr(app.sidebar, kind)}


@given(TEXT, TEXT, some.lists(TEXT, min_size=1), some.sampled_from(BATCHINGS), some.booleans() | TEXT)
def test_a_link_restores_the_settings(data, name, names, batching, review):
    options = {"vocab": name, "source": tuple(names), "stride": 2, "clauses": True, "keyboard": "nine"}
    settings = Settings(data, "lm", options, review, name, batching, 7)
    assert from_query(to_query(settings), "") == (settings, [])


def test_a_link_is_readable():
    settings = Settings("/a", options={"stride": 2}, batching=Batching(max_tokens=99, buckets=[10, 20]))
    assert to_query(settings) == {"data": "/a", "set.stride": "2", "max_tokens": "99", "buckets": "10,20"}


@given(
    some.dictionaries(
        some.sampled_from([*(f.name for f in fields(Batching)), "seed", "kind", "set.stride"]), TEXT
    )
)
def test_any_link_gives_settings_that_can_be_linked_again(query):
    settings, _ = from_query(query, "demo:lm")
    assert from_query(to_query(settings), "") == (settings, [])


@pytest.mark.parametrize(
    "query",
    [
        {"batch_size": "lots"},
        {"batch_size": "-1"},
        {"buckets": "9,3"},
        {"seed": "-4"},
        {"kind": "x"},
        {"set_y": "1"},
    ],
)
def test_a_bad_parameter_is_reported_and_ignored(query):
    app = open_app(**query)
    assert "ignored" in app.warning[0].value
    assert app.session_state["settings"] == Settings()
    assert app.metric


def test_the_app_opens_on_a_demo_or_on_the_launchers_path(tmp_path, monkeypatch):
    assert "Made-up demo" in text(open_app(data=None))
    (tmp_path / "train.txt").write_text("a b\n")
    monkeypatch.setenv("BATCHLENS_OPEN", str(tmp_path))
    assert metrics(open_app(data=None))["Examples"] == "1"


def test_settings_are_shared_by_the_pages_and_kept_in_the_url():
    app = open_app()
    run(app.number_input(key="batch_size").set_value(7))
    run(app.selectbox(key="split").select("dev"))
    go(app, "lengths")
    assert app.query_params == {"data": "demo:translation", "split": "dev", "batch_size": "7", "buckets": "5"}
    assert app.session_state["selection"].batching.batch_size == 7


def test_a_refused_change_is_explained_and_springs_back():
    app = open_app()
    run(app.text_input(key="buckets").set_value("20, 10"))
    assert "strictly increase" in text(app)
    assert app.text_input(key="buckets").value == "5"
    assert app.session_state["settings"].batching == DEFAULT_BATCHING


def test_the_newest_batch_setting_wins_over_its_rivals():
    app = open_app()
    run(app.number_input(key="max_tokens").set_value(512))
    run(app.number_input(key="pack").set_value(128))
    assert app.session_state["settings"].batching == Batching(max_tokens=512, pack=128)


@pytest.mark.parametrize("kind", KINDS)
def test_the_sidebar_has_a_control_for_every_setting(kind, tmp_path):
    (tmp_path / "train.jsonl").write_text('{"text": "a b"}\n')
    keys = {
        part
        for key in sidebar(open_app(data=tmp_path if kind == "table" else f"demo:{kind}"))
        for part in key.split(".")
    }
    wanted = {each.name for each in (*fields(Batching), *fields(KINDS[kind].options))}
    assert wanted - keys == ({"pack"} if kind == "preference" else set())


def test_an_option_changes_the_examples():
    app = open_app(data="demo:kbqa")
    run(app.toggle(key="set.kbqa.per_answer").set_value(True))
    expanded = loaders.load("demo:kbqa", on_error="skip", per_answer=True)
    assert metrics(app)["Examples"] == f"{sum(map(len, expanded.values())):,}"
    assert app.query_params["set.per_answer"] == "true"


@pytest.mark.parametrize("batching", BATCHINGS)
def test_a_saved_recipe_gives_the_batches_shown_and_opens_with_the_same_settings(tmp_path, batching):
    settings = Settings(
        "demo:translation", "translation", {"target_tokenizer": "character"}, True, "dev", batching, 2**60
    )
    app = open_app("export", **to_query(settings))
    run(next(each for each in app.text_input if each.label == "File").set_value(str(tmp_path / "r.toml")))
    run(app.button(key="export.save").click())

    shown = app.session_state["selection"].plan()
    loader = loaders.Loader.from_recipe(tmp_path / "r.toml", split="dev")
    assert [sorted(set(batch["index"].ravel()) - {-1}) for batch in loader] == [
        sorted(rows) for rows in shown
    ]

    again = open_app(data=tmp_path / "r.toml")
    # The recipe spells out the cap that a budget or a packed row sets.
    capped = replace(batching, max_length=loader.batching.max_length)
    saved = replace(settings, batching=capped, recipe=str(tmp_path / "r.toml"))
    assert again.session_state["settings"] == saved
    assert again.success[0].value == "The recipe is open"
    assert sidebar(again) == sidebar(open_app("export", **to_query(saved)))


@pytest.mark.parametrize("review", [True, False])
def test_a_recipe_obeys_a_review_that_came_later_unless_it_says_not_to(tmp_path, review):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/train.txt").write_text("a b\nb\n")
    Recipe.of(loaders.load(tmp_path / "data", review=review), DEFAULT_BATCHING).save(tmp_path / "r.toml")
    (tmp_path / "data/batchlens-review.toml").write_text("format = 1\n")
    assert open_app(data=tmp_path / "r.toml").session_state["settings"].review is review


def test_an_uploaded_recipe_opens_and_tells_of_changed_data(tmp_path):
    (tmp_path / "train.txt").write_text("a b\nb\n")
    recipe = Recipe.of(loaders.load(tmp_path, min_length=2), Batching(max_tokens=64), 3)
    (tmp_path / "train.txt").write_text("a b\nb c\n")
    app = open_app("export", tmp_path)
    run(app.file_uploader(key="export.upload").upload("recipe.toml", recipe.to_toml(tmp_path).encode()))
    assert "Where is this recipe's data?" in text(app)
    run(next(each for each in app.sidebar.text_input if "path" in each.key).set_value(str(tmp_path)))
    assert app.session_state["settings"] == Settings(
        str(tmp_path), "lm", {"min_length": 2}, batching=recipe.batching, seed=3
    )
    assert 'The split "train" had' in text(app)


def test_saving_never_replaces_a_file_that_is_not_a_recipe(tmp_path):
    (tmp_path / "train.txt").write_text("a b\n")
    (tmp_path / "recipe.toml").write_text("flour = 500\n")
    app = open_app("export", tmp_path)
    run(app.button(key="export.save").click())
    assert "is not a recipe" in text(app)
    assert (tmp_path / "recipe.toml").read_text() == "flour = 500\n"


TEMPLATE = "{% for m in messages %}{{ m.content }} typed {% endfor %}"


@pytest.mark.parametrize("given", [TEMPLATE, '"\\u007b\\u007b 1 }}"'])
def test_a_link_cannot_carry_a_templates_text(given):
    app = open_app(data="demo:chat", set_template=given)
    assert app.session_state["settings"].options == {}
    assert "A link cannot carry a chat template's text" in text(app)
    assert "set.template" not in app.query_params


def test_a_link_may_name_a_templates_file():
    named = Settings("chats", options={"template": "own.jinja"})
    assert to_query(named) == {"data": "chats", "set.template": "own.jinja"}
    assert from_query(to_query(named), "") == (named, [])


def test_a_typed_template_stays_in_its_tab_and_a_link_says_that_it_is_missing():
    typed = Settings("chats", options={"template": TEMPLATE})
    query = to_query(typed)
    assert query == {"data": "chats", "incomplete": "true"}
    assert from_query(query, "", earlier=[Settings(), typed]) == (typed, [])
    opened, (ignored,) = from_query(query, "", earlier=[replace(typed, data="others")])
    assert (opened, "chat template" in ignored) == (Settings("chats"), True)
