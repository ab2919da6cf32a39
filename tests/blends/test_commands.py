"""The commands, given the recipe of a blend."""

import json

import loaders
from loaders import Batching, Loader
from loaders.blended import blend_datasets
from loaders.checks.blends import leaks_into_others
from loaders.core.blend import Mix
from loaders.io.tasks import Runner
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
    shares = [each["share"] for each in json.loads(printed)["shares"] if each["unit"] == "tokens"]
    assert [round(share, 2) for share in shares] == [0.75, 0.25]
    assert_same(Loader.from_recipe(file), wanted)

    loaders.decide(loaders.load(tmp_path / "web"), "exclude", [("train.txt", 9)])
    status, printed = run("plan", file, "-o", file)
    assert (status, 'In the source "web"' in printed, 'In the source "news"' in printed) == (0, True, False)
    assert Loader.from_recipe(file).ledger.excluded + Loader.from_recipe(file, "dev").ledger.excluded == 1


def test_a_leak_into_another_source_s_dev_split_is_found_and_the_training_row_goes(tmp_path):
    passage = "the harbour light went out at nine and nobody in the village saw the ship come in"
    text(tmp_path / "news", train=["a b", f"Breaking: {passage}!", "D, c", "a a"], valid=["b b"])
    text(tmp_path / "web", train=["d d", "c c"], valid=["c a", passage, "d c"])
    file = by_hand(tmp_path, *({"path": name, "kind": "lm"} for name in ("news", "web")))

    def leaks():
        found = json.loads(run("check", file, "--json")[1])["findings"]
        return [(f["source"], f["file"], f["line"]) for f in found if f["code"] == "contaminated"]

    assert leaks() == [("news", "train.txt", 2), ("news", "train.txt", 3)]
    assert "web/valid.txt:2" in run("check", file)[1]
    assert run("review", file, "--exclude", "train.txt:1")[0] == 2
    assert run("review", file, "--exclude", "contaminated")[0] == 0
    assert leaks() == []
    assert [len(Loader.from_recipe(file, split).corpus) for split in ("train", "dev")] == [4, 4]


def test_language_pairs_hold_out_the_same_sentences_and_a_short_one_that_leaks_is_found(tmp_path):
    def pairs(target, numbers, split="train"):
        (tmp_path / target).mkdir(exist_ok=True)
        (tmp_path / target / f"{split}.en").write_text(
            "".join(f"Negotiations w{n} stalled.\n" for n in numbers)
        )
        (tmp_path / target / f"{split}.{target}").write_text("".join(f"{target} x{n}\n" for n in numbers))
        return tmp_path / target

    held = [
        loaders.load(pairs(t, range(200)), source="en", target=t, holdout=0.1, prefix=f"{t}: ")["dev"]
        for t in ("de", "fr")
    ]
    assert held[0].origin.lines.tolist() == held[1].origin.lines.tolist()

    pairs("fr", [7, 900], "dev")
    (tmp_path / "words.txt").write_text("<pad>\n<EOS>\nUNK\n")
    words = dict.fromkeys(("source_vocab", "target_vocab"), tmp_path / "words.txt")
    sources = {t: loaders.load(tmp_path / t, source="en", target=t, **words) for t in ("de", "fr")}
    (leak,) = leaks_into_others(blend_datasets(sources, Mix()), "de", Runner())
    assert str(leak) == "train.en:8: This source is also in the dev split of fr, at fr/dev.en:1."
    twice = blend_datasets({"one": sources["de"], "two": sources["de"]}, Mix())
    assert twice.notes == ('"one" and "two" read the same rows of the same files.',)
