"""A blend in the app: making it, what the pages show of it, its link and its recipe."""

import re
import shutil
from collections import Counter

import numpy as np
import pytest

import loaders
from app.settings import Blending, BlendSource, Settings, focused, from_query, to_query
from loaders import Batching, Loader
from loaders.demo import demo_path
from tests.app.helpers import PAGES, go, listed, metrics, open_app, press, run, text, upload
from tests.training.helpers import assert_same

BATCHING = Batching(batch_size=32, buckets=5)
WEIGHTS = {"log": 50, "postcards": 20, "stories": 30}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(
        demo_path("blend").parent, tmp_path / "data", ignore=shutil.ignore_patterns("*.toml")
    )


def link(*sources, **more):
    """The parameters of a blend. A source is its path, or its own parameters."""
    own = [each if isinstance(each, dict) else {"data": each} for each in sources]
    query = {f"blend.{at}.{name}": value for at, each in enumerate(own, 1) for name, value in each.items()}
    return {"data": None, **query, **more}


def weighted(folder, **more):
    return link(*({"data": folder / name, "weight": weight} for name, weight in WEIGHTS.items()), **more)


def by_hand(folder, weights=WEIGHTS, **mix):
    return loaders.blend({name: loaders.load(folder / name)["train"] for name in weights}, weights, **mix)


def enter(app, key, value):
    return run(app.text_input(key=key).set_value(str(value)))


def show(app, name):
    return run(next(each for each in app.get("button_group") if each.label == "On show").set_value(name))


def cells(app):
    """The figures of the Blend page's table, a list for each source."""
    bodies = [each.proto.body for each in app.get("html") if 'class="bl-cells "' in each.proto.body]
    return [re.findall("<span>(.*?)<small>", body) for body in bodies]


def query_of(app):
    return {name: value if isinstance(value, str) else value[0] for name, value in app.query_params.items()}


def test_from_nothing_to_a_recipe_that_gives_the_batches_on_show(folder):
    app = press(open_app("blend", folder / "log"), "Start with the open data: log")
    for name in ("postcards", "stories"):
        enter(app, "blend.add", folder / name)
    for name, weight in WEIGHTS.items():
        enter(app, f"blend.weight.{name}", weight)
    enter(app, "blend.total", "9k")
    mixed = by_hand(folder, total=9000)
    rows = [mixed.source_of(at) for batch in Loader(mixed, BATCHING) for at in batch["index"].tolist()]
    examples, tokens = Counter(name for name, _ in rows), Counter()
    for name, at in rows:
        tokens[name] += len(mixed.sources[name][at]["targets"])
    for name, shown in zip(WEIGHTS, cells(app), strict=True):
        assert shown[:2] == [f"{examples[name] / len(rows):.1%}", f"{tokens[name] / tokens.total():.1%}"]
        assert float(shown[3].rstrip("×")) == pytest.approx(
            examples[name] / len(mixed.sources[name]), abs=0.01
        )

    press(go(app, "export"), "Save")
    file = folder / "blend.recipe.toml"
    assert (metrics(app)["Examples"], metrics(app)["Dropped by batching"]) == (f"{len(rows):,}", "0")
    assert_same(Loader.from_recipe(file), Loader(mixed, BATCHING))
    on_show = app.session_state["selection"].plan()
    assert [batch["index"].tolist() for batch in Loader.from_recipe(file)] == [b.tolist() for b in on_show]
    again = open_app("blend", file)
    assert "The recipe is open" in text(again)
    assert cells(again) == cells(go(app, "blend")) == cells(open_app("blend", None, **query_of(app)))


def test_the_pages_count_the_epoch_and_call_nothing_dropped(folder):
    mixed, app = by_hand(folder), open_app("lengths", **weighted(folder))
    batches = list(Loader(mixed, BATCHING))
    lengths = np.sort(np.concatenate([batch["targets_length"] for batch in batches]))
    assert metrics(app)["99th percentile"] == str(lengths[int(np.ceil(0.99 * len(lengths))) - 1])
    assert metrics(app)["Examples dropped"] == "0"
    assert f"{lengths.sum():,} tokens" in text(go(app, "vocabulary"))
    assert "No example is dropped" in text(go(app, "padding"))
    assert metrics(app)["Steps"] == str(len(batches))
    first = list(dict.fromkeys(np.concatenate([batch["index"] for batch in batches]).tolist()))[:10]
    table = listed(go(app, "examples"), "from")
    assert table["from"].tolist() == [mixed.source_of(at)[0] for at in first]
    assert table["file:line"].tolist() == ["{}:{}".format(*mixed.place(at)) for at in first]
    enter(app, "examples.search", "tailor")
    assert listed(app, "from")[["from", "file:line"]].to_numpy().tolist() == [["stories", "train.txt:1"]]


def test_a_decision_goes_to_the_review_of_its_source_and_into_the_blend(folder):
    file = folder / "postcards" / "train.txt"
    file.write_text(file.read_text() + file.read_text().splitlines()[0] + "\n")
    app = open_app("overview", **weighted(folder))
    assert "Blend of 3 sources · train · 613 examples" in text(app)
    assert "Duplicates" in text(app)
    show(go(app, "findings"), "postcards")
    assert "Only the source postcards" in text(app)
    press(app, "Exclude this row")
    assert [each.parent.name for each in folder.glob("*/*.toml")] == ["postcards"]
    assert "Blend of 3 sources · train · 612 examples" in text(go(app, "examples"))


def test_a_source_that_does_not_open_loses_nobodys_settings(folder):
    wrong = {"data": folder / "nowhere", "name": "cards", "weight": 3, "set.truncate": 9}
    app = open_app("padding", **link({"data": folder / "log", "weight": 1}, wrong))
    assert "The blend cannot be shown yet" in text(app)
    enter(go(app, "blend"), "blend.path.cards", folder / "postcards")
    assert [(each[1][:2], each[4]) for each in cells(app)] == [("25", "9"), ("75", "9")]


def test_a_question_is_answered_for_its_own_source(tmp_path):
    (file := tmp_path / "train.txt").write_text("0.5 0.25\n0.1 0.3\n0.9 0.8\n")
    app = open_app("blend", **link("demo:blend/log", file))
    assert "It has a question" in text(app)
    run(press(app, "Answer").button(key="answer.0").click())
    press(app, "Looks right")
    assert "It has a question" not in text(app)
    assert {name.split(".")[1] for name in app.query_params if ".set." in name or "kind" in name} == {"2"}


def test_different_vocabularies_lead_to_one_tokenizer_for_all(hub):
    name, app = hub("HuggingFaceTB/SmolLM2-135M-Instruct"), open_app("blend", **link("demo:chat", "demo:lm"))
    assert "Choose one tokenizer for all sources" in text(app)
    run(app.selectbox(key="blend.tokenizer").select(name))
    assert [each[3] for each in cells(app)] == ["1.00×", "1.00×"]
    enter(go(app, "examples"), "examples.search", "first ferry leave")
    assert any('class="bl-turn bl-answer"' in each.proto.body for each in app.get("html"))
    enter(app, "examples.search", "borrow my ladder if you like .")
    assert "as both input_ids and labels" in text(app)


def test_a_share_is_held_out_of_the_sources_that_have_no_dev_split(folder):
    (folder / "log" / "valid.txt").unlink()
    app = enter(open_app("blend", **weighted(folder)), "blend.holdout.text", "10%")
    assert [name for name in app.query_params if "holdout" in name] == ["blend.1.set.holdout"]
    assert cells(app)[0][-1] == str(len(loaders.load(folder / "log", holdout=0.1)["train"]))


def test_a_path_that_is_added_twice_is_shown_for_setting_up(folder):
    app = enter(open_app("blend", **link(folder / "log")), "blend.add", folder / "log")
    assert "The source log has the same path" in text(app)
    assert "read the same rows" in text(press(app, "Back to the blend"))


def test_audio_plays_in_a_blend():
    app = open_app(
        "examples", **link("demo:speech", {"data": "demo:speech", "name": "again"}, search="101-1-0000")
    )
    assert listed(app, "from")["from"].nunique() == 2
    assert len(app.get("audio")) == 1


def test_the_sources_of_an_uploaded_recipe_are_all_found_from_one(folder, tmp_path):
    press(open_app("export", **weighted(folder)), "Save")
    app = upload(open_app("blend", "upload:"), [("mine.toml", (folder / "blend.recipe.toml").read_bytes())])
    assert "3 sources need your attention" in text(app)
    enter(app, "blend.path.log", folder / "log")
    assert "The recipe is open" in text(app)
    assert cells(app) == cells(open_app("blend", "demo:blend"))


@pytest.mark.filterwarnings("ignore:.*in place of")
def test_a_recipe_of_changed_data_is_renewed(folder):
    app = press(open_app("export", **weighted(folder)), "Save")
    (folder / "log" / "train.txt").write_text("the ferry came in at six .\nwind north .\n")
    assert 'In the source "log"' in text(run(app))
    press(app, "Renew it with its own settings")
    assert_same(Loader.from_recipe(folder / "blend.recipe.toml"), Loader(by_hand(folder), BATCHING))


def test_no_source_lies_outside_the_data_root(folder, monkeypatch):
    monkeypatch.setenv("BATCHLENS_DATA_ROOT", str(folder / "log"))
    app = open_app("examples", **link(".", "../stories", "demo:blend/postcards"))
    assert text(app).count("outside the data folder") == 1
    assert "tailor" not in text(show(app, "stories"))


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("blend.weight.log", "-1", "must be 0 or more"),
        ("blend.name.log", "stories", "already"),
        ("blend.total", "900B", "the app plans at most"),
    ],
)
def test_what_cannot_be_is_refused_in_words(key, value, said):
    assert said in text(enter(open_app("blend", "demo:blend"), key, value))


def test_a_link_holds_the_blend_but_no_template_text():
    chats = BlendSource(
        "a.b c", "x.json", 0.5, "valid", "chat", {"template": "{{ 1 }}", "holdout": 0.1}, False
    )
    blend = Blending((BlendSource("text", "y"), chats), 2.5, "loss_tokens", 10**9)
    settings = focused(Settings(blend=blend, alone=True, seed=3), chats.name)
    query = to_query(settings)
    assert "{{" not in "".join(query.values())
    assert from_query(query, "", earlier=[settings]) == (settings, [])
    planted, ignored = from_query(query | {"blend.1.set.template": "{{ 2 }}", "blend.total": "0"}, "")
    assert [dict(each.options) for each in planted.blend.sources] == [{}, {"holdout": 0.1}]
    assert len(ignored) == 3


@pytest.mark.long
@pytest.mark.parametrize("kind", ["blend", "translation", "speech", "pinyin", "kbqa", "chat", "preference"])
def test_every_page_shows_a_blend_of_any_kind_and_its_sources(kind):
    name, data = "<b>$a$ **b**", f"demo:{kind}".replace("blend", "blend/log")
    query = link({"data": data, "weight": 1}, {"data": data, "name": name, "weight": 3})
    for more in ({}, {"source": name, "alone": True, "split": "dev"}):
        for page in PAGES:
            app = open_app(page, **query, **more)
            assert not any("cannot" in each.value for each in (*app.error, *app.warning)), (page, text(app))
            assert not any(name in each.proto.body for each in app.get("html")), page
