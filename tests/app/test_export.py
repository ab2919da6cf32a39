"""The Export page: which file is written, what it replaces, and recipes whose data has moved."""

import shutil
import tomllib

import pytest

import loaders
from app import sources
from loaders import Batching
from loaders.recipe import Recipe
from tests.app.helpers import go, metrics, open_app, press, run, text, upload
from tests.corpora.helpers import write

LINES = "a b\nb c a\nc\na a\n"


def file_box(app):
    return app.text_input(key="export.file")


def saved(file):
    return tomllib.loads(file.read_text("utf-8"))


def test_the_typed_file_is_kept_from_page_to_page_and_in_a_link(tmp_path):
    app = open_app("export", write(tmp_path, {"train.txt": LINES}))
    run(file_box(app).set_value(str(tmp_path / "mine.toml")))
    press(app, "Save")
    run(go(app, "lengths").number_input(key="batch_size").set_value(3))
    assert "holds an older recipe" in text(go(app, "export"))
    assert "older recipe" not in text(press(app, "Save"))
    assert saved(tmp_path / "mine.toml")["batching"]["batch_size"] == 3
    assert [file.name for file in tmp_path.glob("*.toml")] == ["mine.toml"]
    assert file_box(open_app("export", **app.query_params)).value == str(tmp_path / "mine.toml")


def test_a_recipe_that_was_opened_is_saved_where_it_lies(tmp_path):
    Recipe.of(loaders.load("demo:lm"), Batching(batch_size=2)).save(tmp_path / "old.toml")
    assert file_box(open_app("export", tmp_path / "old.toml")).value == str(tmp_path / "old.toml")


def test_each_corpus_in_a_folder_gets_a_recipe_of_its_own(tmp_path):
    write(tmp_path / "files", {"a.txt": LINES, "b.txt": LINES})
    write(tmp_path / "sides", {f"train.{tag}": LINES for tag in ("en", "de", "fr")})
    for name in ("a.txt", "b.txt"):
        press(open_app("export", tmp_path / "files" / name), "Save")
    for tag in ("de", "fr"):
        press(open_app("export", tmp_path / "sides", set_source="en", set_target=tag), "Save")
    assert {file.name: saved(file)["source"][0]["path"] for file in tmp_path.glob("*/*.toml")} == {
        "a-txt.recipe.toml": "a.txt",
        "b-txt.recipe.toml": "b.txt",
        "en-de.recipe.toml": ".",
        "en-fr.recipe.toml": ".",
    }


def test_corpora_that_are_saved_elsewhere_get_names_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "is_writable", lambda folder: False)
    monkeypatch.chdir(tmp_path)
    for data in ("demo:lm", *(write(tmp_path / name, {"train.txt": LINES}) for name in "ab")):
        press(open_app("export", data), "Save")
    names = sorted(file.name for file in tmp_path.glob("*.toml"))
    assert names == ["a.recipe.toml", "b.recipe.toml", "demo-lm.recipe.toml"]


@pytest.mark.parametrize("other", [{"data": "demo:lm"}, {"set_source": "en", "set_target": "fr"}])
def test_a_recipe_of_other_data_is_replaced_only_after_asking(tmp_path, other):
    write(tmp_path, {f"train.{tag}": LINES for tag in ("en", "de", "fr")})
    file = tmp_path / "r.toml"
    press(open_app("export", tmp_path, set_source="en", set_target="de", recipe=file), "Save")
    before = file.read_bytes()
    app = press(open_app("export", **{"data": tmp_path, "recipe": file, **other}), "Save")
    assert f"It reads {tmp_path} (en, de)." in text(app)
    assert file.read_bytes() == before
    press(app, "Replace it")
    assert file.read_text("utf-8").strip() == app.code[-1].value.strip() != before.decode().strip()


def test_an_uploaded_recipe_keeps_its_settings_while_its_path_is_corrected(tmp_path):
    old = write(tmp_path / "old" / "corpus", {"train.txt": LINES, "ids.txt": "<eos>\nc\nb\na\n"})
    press(open_app("examples", old), "Exclude line 1")
    dataset = loaders.load(old, vocab="ids.txt", min_length=3)
    batching = Batching(max_tokens=8, buckets=[3], shuffle=False)
    content = Recipe.of(dataset, batching, 5).to_toml(old.parent).encode()
    expected = [batch["targets"].tolist() for batch in loaders.Loader(dataset["train"], batching, seed=5)]
    new = shutil.move(old, tmp_path / "new")

    app = open_app("export", new)
    run(app.file_uploader(key="export.upload").upload("recipe.toml", content))
    assert "Where is this recipe's data?" in text(app)
    for path in (tmp_path / "typo", tmp_path / "old", new):
        run(app.text_input(key="path").set_value(str(path)))
    assert app.success[0].value == "The recipe is open"
    assert app.session_state["settings"].seed == 5
    press(app, "Save")
    assert [
        batch["targets"].tolist() for batch in loaders.Loader.from_recipe(new / "recipe.toml")
    ] == expected


@pytest.mark.parametrize("other", ["demo:lm", "folder"])
def test_an_uploaded_recipe_of_its_own_folder_does_not_open_the_data_on_show(tmp_path, monkeypatch, other):
    monkeypatch.chdir(write(tmp_path / "folder", {"train.txt": "x y\nz\n"}))
    own = write(tmp_path / "own", {"train.txt": LINES})
    Recipe.of(loaders.load(own, min_length=3), Batching(max_tokens=8, shuffle=False), 5).save(
        own / "recipe.toml"
    )
    before = saved(own / "recipe.toml")
    app = open_app("export", other if other.startswith("demo") else tmp_path / other)
    run(app.file_uploader(key="export.upload").upload("recipe.toml", (own / "recipe.toml").read_bytes()))
    assert "Where is this recipe's data?" in text(app)
    press(run(app.text_input(key="path").set_value(str(own))), "Save")
    after = saved(own / "recipe.toml")
    assert (after.pop("split"), after) == ("train", before)


def test_rejected_rows_are_excluded_in_one_click_before_anything_is_handed_on(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLENS_HOME", str(tmp_path / "home"))
    app = open_app("export", "demo:pinyin", recipe=tmp_path / "recipe.toml")
    assert "zh.tsv:231" in text(app)
    assert "Save" not in [button.label for button in app.button]
    assert not app.get("download_button")
    press(press(app, "Exclude 2 rejected rows"), "Save")
    assert "on_error" not in saved(tmp_path / "recipe.toml")["source"][0]
    assert len(loaders.Loader.from_recipe(tmp_path / "recipe.toml").corpus) == 264


def test_a_button_renews_a_recipe_with_its_own_settings_and_says_what_changed(tmp_path):
    file = write(tmp_path, {"train.txt": LINES}) / "recipe.toml"
    Recipe.of(loaders.load(tmp_path), Batching(batch_size=3, shuffle=False), 5).save(file)
    loaders.decide(loaders.load(tmp_path), "exclude", [("train.txt", 2)])
    assert "had 4 examples and now has 3" in text(open_app("overview", file))
    app = press(open_app("export", tmp_path), "Renew it with its own settings")
    assert app.success[0].value == "The recipe is renewed"
    assert "had 4 examples and now has 3 (excluded rows: 0, now 1)" in text(app)
    assert (saved(file)["batching"], saved(file)["seed"]) == ({"batch_size": 3, "shuffle": False}, 5)
    assert len(loaders.Loader.from_recipe(file).corpus) == 3


def test_save_does_nothing_if_the_review_has_changed_since_it_was_drawn(tmp_path):
    app = open_app("export", write(tmp_path, {"train.txt": LINES}))
    loaders.decide(loaders.load(tmp_path), "exclude", [("train.txt", 2)])
    assert "Nothing was saved" in text(press(app, "Save"))
    assert not (tmp_path / "recipe.toml").exists()
    press(app, "Save")
    assert saved(tmp_path / "recipe.toml")["source"][0]["counts"] == {"train": {"examples": 3, "excluded": 1}}


def test_a_recipe_is_not_saved_as_the_review(tmp_path):
    file = write(tmp_path, {"train.txt": LINES}) / "batchlens-review.toml"
    assert "is the name of the review" in text(press(open_app("export", tmp_path, recipe=file), "Save"))
    assert not file.exists()


def test_examples_that_do_not_fit_are_shown_and_capped_in_the_recipe(tmp_path):
    app = press(open_app("export", write(tmp_path, {"train.txt": LINES}), batch_size=2, pack=3), "Save")
    assert 'In "train" that leaves out 1 of 4 examples, with 4 of 12 tokens' in text(app)
    assert "rank=0" not in app.code[0].value
    assert loaders.Loader.from_recipe(tmp_path / "recipe.toml").ledger.dropped == {"max_length": 1}
    assert "older recipe" not in text(run(app))


def test_a_link_keeps_its_settings_while_its_path_is_corrected_and_no_longer(tmp_path):
    app = open_app("export", tmp_path / "gone", max_tokens=8, set_min_length=3)
    run(app.text_input(key="path").set_value(str(write(tmp_path / "a", {"train.txt": LINES}))))
    assert app.query_params == {
        "data": str(tmp_path / "a"),
        "max_tokens": "8",
        "set.min_length": "3",
        "preview": "true",
    }
    run(app.text_input(key="path").set_value(str(write(tmp_path / "b", {"train.txt": LINES}))))
    assert app.query_params == {"data": str(tmp_path / "b"), "preview": "true"}


def test_a_recipe_uploaded_with_its_data_applies_to_that(tmp_path):
    dataset = loaders.load(write(tmp_path / "corpus", {"train.txt": LINES, "test.txt": "a\n"}))
    files = [(file.name, file.read_bytes()) for file in (tmp_path / "corpus").iterdir()]
    recipe = Recipe.of(dataset, Batching(batch_size=3)).to_toml(tmp_path)
    app = upload(open_app("export", "upload:"), [*files, ("recipe.toml", recipe.encode())])
    assert (app.success[0].value, metrics(app)["Steps"]) == ("The recipe is open", "2")


@pytest.mark.parametrize("page", ["overview", "lengths", "padding", "export"])
def test_a_cap_that_drops_everything_is_a_warning_and_no_figure(tmp_path, page):
    app = open_app(page, write(tmp_path, {"train.txt": LINES}), max_length=1)
    assert app.warning[0].value == "These settings leave no batch."
    assert "4 examples dropped: longer than “Length cap”." in text(app)
    assert not [label for label in metrics(app) if label.startswith(("Padding", "Steps"))]
    assert "Save" not in [button.label for button in app.button]


def test_the_page_says_that_errors_are_open_though_they_stop_no_recipe(tmp_path):
    def links(app):
        return [link.proto.label for link in app.main.get("page_link")]

    app = open_app("export", write(tmp_path, {"zh.tsv": "1\tmao\t牛__\n2\tnihao\t你_好__\n"}))
    assert links(app) == [":red[**Not ready to train on: 1 error to fix or exclude.**]"]
    assert "The recipe is saved" in text(press(app, "Save"))
    loaders.decide(loaders.load(tmp_path), "exclude", "impossible-reading")
    assert links(run(app)) == ["Ready to train on: every finding is settled."]


def test_one_rejected_row_is_spoken_of_as_one(tmp_path):
    write(tmp_path, {"train.tsv": "a cat\teine Katze\n" * 9 + "a dog\t\n"})
    app = open_app("export", tmp_path, kind="translation")
    assert [link.proto.label for link in app.main.get("page_link")] == ["Look at it on Findings"]
