import json
import shutil
import tomllib
from pathlib import Path

import pytest

import loaders
from loaders import Batching, DataError, Loader
from loaders.demo import DEMOS, demo_path
from loaders.recipe import Recipe
from tests.training.helpers import assert_same, indices

FORMATS = Path(__file__).resolve().parents[1] / "formats"
SMALL = Batching(batch_size=2)
MINIMAL = 'format = 1\n[batching]\nbatch_size = 2\n[data]\npath = "corpus"\nkind = "lm"\n'


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    (folder / "corpus").mkdir(parents=True)
    (folder / "corpus/train.txt").write_text("a b\nb c a\nc\na a\n")
    (folder / "corpus/valid.txt").write_text("b\n")
    return folder


def moved(folder):
    return Path(shutil.move(folder, folder.with_name("cluster")))


def review_without(dataset, line):
    content = f"{dataset.rows['train'].hashes[line - 1]:016x}"
    return f'format = 1\n[[exclude]]\nfile = "train.txt"\nline = {line}\ncontent = "{content}"\n'


@pytest.mark.parametrize("kind", DEMOS)
def test_a_recipe_gives_the_reviewed_batches_of_every_demo(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("BATCHLENS_HOME", str(tmp_path / "home"))
    loaders.decide(loaders.load(f"demo:{kind}", on_error="skip"), "exclude", "rejected")
    dataset, batching = loaders.load(f"demo:{kind}"), Batching(batch_size=8, buckets=3)
    Recipe.of(dataset, batching, 7).save(tmp_path / "recipe.toml")
    assert tomllib.loads((tmp_path / "recipe.toml").read_text())["source"][0]["path"] == f"demo:{kind}"
    for split, corpus in dataset.items():
        assert_same(
            Loader.from_recipe(tmp_path / "recipe.toml", split, 1, 2), Loader(corpus, batching, 7, 1, 2)
        )


def test_a_recipe_moves_with_its_data_vocabulary_and_state(project, monkeypatch):
    (project / "ids.txt").write_text("c\t0\nb\t1\na\t2\n<eos>\t3\n")
    monkeypatch.chdir(project)
    dataset, batching = loaders.load("corpus", vocab="ids.txt", min_length=2), Batching(batch_size=1, pack=6)
    Recipe.of(dataset, batching, 3, split="dev").save("recipes/lm.toml")
    reviewed = Loader(dataset["train"], batching, 3)
    monkeypatch.chdir(project.parent)

    loader = Loader.from_recipe(moved(project) / "recipes/lm.toml")
    assert_same(loader, reviewed)
    loader.load_state_dict(reviewed.state_dict(steps=1))
    reviewed.set_epoch(0)
    assert_same(loader, list(reviewed)[1:])


def test_a_link_on_the_way_does_not_tie_a_recipe_to_its_machine(project):
    (project.parent / "link").symlink_to(project)
    Recipe.of(loaders.load(project.parent / "link/corpus"), SMALL).save(project.parent / "link/recipe.toml")
    assert tomllib.loads((project / "recipe.toml").read_text())["source"][0]["path"] == "corpus"


@pytest.mark.parametrize(("source", "target"), [("en", "de"), ("train.en", "train.de")])
def test_language_tags_and_file_lists_both_survive(tmp_path, source, target):
    shutil.copytree(demo_path("translation"), tmp_path / "project/pairs")
    dataset = loaders.load(tmp_path / "project/pairs", "translation", "skip", source=source, target=target)
    Recipe.of(dataset, SMALL).save(tmp_path / "project/recipe.toml")
    assert_same(
        Loader.from_recipe(moved(tmp_path / "project") / "recipe.toml"), Loader(dataset["train"], SMALL)
    )


@pytest.mark.parametrize("place", ["project/corpus/batchlens-review.toml", "project/mine.toml", "far.toml"])
def test_a_review_travels_wherever_it_lay(project, place):
    review = project.parent / place
    review.write_text(review_without(loaders.load(project / "corpus"), 2))
    dataset = loaders.load(project / "corpus", review=review)
    Recipe.of(dataset, SMALL).save(project / "recipe.toml")
    cluster = moved(project)
    review.unlink(missing_ok=True)
    loader = Loader.from_recipe(cluster / "recipe.toml")
    assert loader.ledger.excluded == 1
    assert_same(loader, Loader(dataset["train"], SMALL))


@pytest.mark.parametrize(("added", "change"), [("d\n", "now has 5 tokens"), ("c c c c\n", "another order")])
def test_changed_ids_are_refused(project, added, change):
    Recipe.of(loaders.load(project / "corpus"), SMALL).save(project / "recipe.toml")
    train = project / "corpus/train.txt"
    train.write_text(train.read_text() + added)
    with pytest.raises(DataError, match=f"vocabulary of .inputs. had 4 tokens.*{change}"):
        Loader.from_recipe(project / "recipe.toml")


def test_the_snippet_runs_in_another_folder(project, monkeypatch):
    recipe, names = Recipe.of(loaders.load(project / "corpus"), SMALL, split="dev"), {}
    recipe.save(project / "it's.toml")
    monkeypatch.chdir(project)
    snippet = recipe.snippet("it's.toml")
    monkeypatch.chdir(project / "corpus")
    exec(snippet, names)
    assert names["batch"]["targets_length"].tolist() == [2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = ", "not a TOML file"),
        (b"\xff\xfe", "not a TOML file"),
        ("[project]", "no line `format = 2`"),
        (MINIMAL.replace("format = 1", "format = 3"), "has format 3"),
        ("format = 1", 'lacks "data"'),
        ("sede = 1\n" + MINIMAL, 'unknown key "sede"'),
        ("seed = -1\n" + MINIMAL, "seed must be"),
        (MINIMAL.replace('"corpus"', "3"), 'needs a string for "path"'),
        (MINIMAL.replace('"corpus"', '"demo:nope"'), "no demo 'nope'"),
        (MINIMAL.replace('"lm"', '"prose"'), 'no kind "prose"'),
        (MINIMAL.replace("batch_size", "size"), "no batch setting 'size'"),
        (MINIMAL.replace("= 2", "= 0"), "batch_size must be"),
        (MINIMAL + 'on_error = "ignore"', "on_error must be"),
        (MINIMAL + "[options]\nworkers = 9", "no option 'workers'"),
        (MINIMAL + "[options]\nvocab = 3", "must be text or a path"),
        (MINIMAL + "[vocabulary.inputs]\nsize = 3", 'lacks "digest"'),
    ],
)
def test_a_bad_recipe_says_what_is_wrong(project, text, message):
    (project / "recipe.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(DataError, match=f"recipe.toml: .*{message}"):
        Loader.from_recipe(project / "recipe.toml")


def test_a_missing_recipe_or_split_is_named(project):
    with pytest.raises(DataError, match="no such recipe"):
        Loader.from_recipe(project / "recipe.toml")
    (project / "recipe.toml").write_text(MINIMAL)
    with pytest.raises(KeyError, match="The splits are: train, dev"):
        Loader.from_recipe(project / "recipe.toml", "test")


@pytest.mark.parametrize(
    "text",
    [
        MINIMAL.replace('"corpus"', '"../outside.txt"'),
        MINIMAL.replace('"corpus"', '"link.txt"'),
        MINIMAL + 'review = "../outside.txt"',
        MINIMAL + '[options]\nvocab = "../outside.txt"',
        MINIMAL + '[options]\nvocab = "link.txt"',
    ],
)
def test_within_confines_every_path(project, text):
    (project.parent / "outside.txt").write_text("a\n")
    (project / "link.txt").symlink_to(project.parent / "outside.txt")
    (project / "recipe.toml").write_text(text)
    with pytest.raises(DataError, match="outside the data folder"):
        Recipe.open(project / "recipe.toml", within=project)


def test_a_stored_recipe_and_state_of_format_1_still_resume():
    loader = Loader.from_recipe(FORMATS / "recipe-1/recipe.toml")
    loader.load_state_dict(json.loads((FORMATS / "recipe-1/state.json").read_text()))
    assert (loader.epoch, indices(loader)) == (1, [[4], [5, 6]])
