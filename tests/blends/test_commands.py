"""The commands, given the recipe of a blend."""

import json

import loaders
from loaders import Batching, Loader
from tests.blends.test_sources import by_hand, text
from tests.cli.running import run
from tests.training.helpers import assert_same


def recipe_of_two(folder):
    text(folder / "news", train=[" ".join(f"{at:b}".translate({48: "a", 49: "b"})) for at in range(200)])
    text(folder / "web", train=[" ".join(f"{at:b}".translate({48: "c", 49: "d"})) for at in range(600)])
    sources = ({"path": name, "kind": "lm", "weight": weight} for name, weight in (("news", 3), ("web", 1)))
    return by_hand(folder, *sources)


def test_plan_locks_a_recipe_that_was_written_by_hand_and_renews_it(tmp_path):
    file = recipe_of_two(tmp_path)
    status, printed = run("plan", file, "--pack", 64, "--set", "holdout=0.1", "-o", file, "--json")
    assert status == 0
    corpora = {name: loaders.load(tmp_path / name, holdout=0.1)["train"] for name in ("news", "web")}
    wanted = Loader(loaders.blend(corpora, {"news": 3, "web": 1}), Batching(batch_size=4, pack=64))
    assert json.loads(printed)["steps"] == len(wanted)
    assert_same(Loader.from_recipe(file), wanted)

    loaders.decide(loaders.load(tmp_path / "web"), "exclude", [("train.txt", 9)])
    status, printed = run("plan", file, "-o", file)
    assert (status, 'In the source "web"' in printed, 'In the source "news"' in printed) == (0, True, False)
    assert Loader.from_recipe(file).ledger.excluded + Loader.from_recipe(file, "dev").ledger.excluded == 1
