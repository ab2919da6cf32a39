"""Corpora of several kinds as one blend, and its recipe."""

import json
import pickle
import tomllib

import numpy as np
import pytest

import loaders
from loaders import Batching, Corpus, DataError, Loader, blend
from loaders.blended import blend_datasets
from loaders.core.blend import Mix
from loaders.recipe import BlendRecipe, open_recipe
from tests.training.helpers import assert_same

WORDS = ["<eos>", "<unk>", "a", "b", "c", "d"]
BATCHING = Batching(batch_size=4, buckets=2)


def text(folder, **splits):
    folder.mkdir()
    (folder / "token2id.txt").write_text("".join(f"{word}\t{at}\n" for at, word in enumerate(WORDS)))
    for split, lines in splits.items():
        (folder / f"{split}.txt").write_text("".join(f"{line}\n" for line in lines))
    return folder


@pytest.fixture
def two(tmp_path):
    return {
        "news": text(tmp_path / "news", train=["a b", "b c zzz", "c"] * 40, valid=["a a"]),
        "web": text(tmp_path / "web", train=["d d d", "d a"] * 90, valid=["d"], test=["b"]),
    }


def blended(paths, **mix):
    return blend_datasets({name: loaders.load(path) for name, path in paths.items()}, Mix(**mix))


def test_an_example_keeps_its_ids_its_spelling_and_its_place(two):
    mixed = blend({name: loaders.load(path)["train"] for name, path in two.items()})
    assert [mixed[1]["inputs"].tolist(), mixed[1]["targets"].tolist()] == [[0, 3, 4, 1], [3, 4, 1, 0]]
    assert mixed.text(1, "targets") == "b c zzz"
    assert (mixed.source_of(121), mixed.place(121)) == (("web", 1), ("train.txt", 2))
    assert mixed.meta["source"][121].as_py() == "web"
    assert (mixed.ledger.read, mixed.amounts("tokens").sum()) == (300, 40 * 9 + 90 * 7)
    assert_same(Loader(pickle.loads(pickle.dumps(mixed)), BATCHING), Loader(mixed, BATCHING))


@pytest.mark.parametrize("batching", [BATCHING, Batching(batch_size=2, pack=2048)], ids=str)
def test_plain_text_beside_chats_gives_unshifted_inputs_and_labels(hub, batching):
    name = hub("HuggingFaceTB/SmolLM2-135M-Instruct")
    chats, lines = (loaders.load(demo, tokenizer=name)["train"] for demo in ("demo:chat", "demo:lm"))
    wanted = [*chats, *(dict.fromkeys(("input_ids", "labels"), row["targets"]) for row in lines)]
    for batch in Loader(blend({"chats": chats, "text": lines}, {"chats": 1, "text": 1}), batching):
        real = np.arange(batch["labels"].shape[1]) < batch["labels_length"][:, None]
        assert (batch["labels"][~real] == -100).all()
        for key in ("input_ids", "labels"):
            assert batch[key][real].tolist() == [each for at in batch["index"] for each in wanted[at][key]]


def test_speech_is_counted_in_frames():
    speech = loaders.load("demo:speech", on_error="skip")
    mixed = blend({"a": speech["train"], "b": speech["dev"]})
    assert mixed.amounts("tokens").tolist() == [
        n for s in ("train", "dev") for n in speech[s].lengths("feats")
    ]
    batch = next(iter(Loader(mixed, Batching(batch_size=len(mixed), shuffle=False))))
    last = speech["dev"][-1]["feats"]
    np.testing.assert_array_equal(batch["feats"][-1, : len(last)], last)


def test_labels_go_with_their_rows():
    one = Corpus.from_sequences(text=[[1], [2]], label=[0, 1])
    other = Corpus.from_sequences(text=[[3]], label=[2])
    for batch in Loader(blend({"a": one, "b": other}, by="examples", total=30), Batching(batch_size=4)):
        assert (batch["label"] == batch["text"][:, 0] - 1).all()
    with pytest.raises(ValueError, match='"a" has classes, and "b" has no label'):
        blend({"a": one, "b": Corpus.from_sequences(text=[[3]])})


@pytest.mark.parametrize(
    ("other", "message"),
    [("demo:lm", "must share one tokenizer or vocabulary"), ("demo:translation", "the same inputs")],
)
def test_sources_that_do_not_go_together_are_refused(two, other, message):
    with pytest.raises(ValueError, match=message):
        blend({"news": loaders.load(two["news"])["train"], "other": loaders.load(other)["train"]})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"weights": {"a": 1}}, 'no weight for "b"'),
        ({"weights": {"a": 1, "b": 1, "c": 1}}, 'a weight for "c"'),
        ({"weights": {"a": -1, "b": 1}}, "0 or more"),
        ({"weights": {"a": float("nan"), "b": 1}}, "0 or more"),
        ({"weights": {"a": 0, "b": 0}}, "above 0"),
        ({"weights": [1, 1]}, "must map"),
        ({"temperature": 0}, "above 0"),
        ({"total": 0.5}, "whole number"),
        ({"by": "rows"}, "tokens, examples or loss_tokens"),
        ({"by": "loss_tokens"}, "carries loss"),
        ({"total": 10**15}, "the limit is"),
    ],
)
def test_bad_settings_are_refused(given, message):
    corpus = Corpus.from_sequences(text=[[1]])
    with pytest.raises((ValueError, TypeError), match=message):
        Loader(blend({"a": corpus, "b": corpus}, **given), BATCHING)


def test_a_recipe_gives_the_blend_s_batches_after_a_move(two, tmp_path):
    shown = blended(two, weights={"news": 70, "web": 30}, total=900)
    BlendRecipe.of(shown, BATCHING, 5).save(tmp_path / "recipe.toml")
    document = tomllib.loads((tmp_path / "recipe.toml").read_text())
    assert document["blend"] == {"by": "tokens", "total": 900}
    assert [(s["name"], s["weight"], s["path"]) for s in document["source"]] == [
        ("news", 70, "news"),
        ("web", 30, "web"),
    ]
    wanted = {split: list(Loader(corpus, BATCHING, 5)) for split, corpus in shown.items()}
    (moved := tmp_path / "elsewhere").mkdir()
    for name in ("news", "web", "recipe.toml"):
        (tmp_path / name).rename(moved / name)
    for split, batches in wanted.items():
        assert_same(Loader.from_recipe(moved / "recipe.toml", split), batches)
    assert {split: len(corpus) for split, corpus in shown.items()} == {"train": 300, "dev": 2, "test": 1}


def test_a_source_s_review_is_obeyed_and_a_later_decision_stops_the_recipe(two, tmp_path):
    loaders.decide(loaders.load(two["web"]), "exclude", [("train.txt", 1)])
    shown = blended(two, temperature=2)
    assert shown["train"].ledger.excluded > 0
    BlendRecipe.of(shown, BATCHING).save(file := tmp_path / "recipe.toml")
    loaders.decide(loaders.load(two["news"]), "exclude", [("train.txt", 3)])
    with pytest.raises(DataError, match=r'In the source "news".*batchlens plan'):
        Loader.from_recipe(file)


def by_hand(folder, *sources, top=""):
    tables = ("[[source]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in s.items()) for s in sources)
    (folder / "mix.toml").write_text(f"format = 2\n[batching]\nbatch_size = 4\n{top}\n{''.join(tables)}")
    return folder / "mix.toml"


def test_a_recipe_written_by_hand_needs_only_paths_and_kinds(two, tmp_path):
    file = by_hand(tmp_path, {"path": "news", "kind": "lm"}, {"path": "web", "kind": "lm"})
    assert list(Loader.from_recipe(file).corpus.sources) == ["news", "web"]


@pytest.mark.parametrize(
    ("first", "top", "message"),
    [
        ({"weight": 2}, "", '"web" has no weight'),
        ({"weight": "much"}, "", "needs a number"),
        ({"name": "web"}, "", 'Two sources are called "web"'),
        ({}, "[blend]\ntemprature = 2", "unknown key"),
        ({"split": "nope"}, "", 'no split "nope"'),
    ],
)
def test_a_faulty_recipe_says_what_is_wrong(two, tmp_path, first, top, message):
    file = by_hand(tmp_path, {"path": "news", "kind": "lm", **first}, {"path": "web", "kind": "lm"}, top=top)
    with pytest.raises(ValueError, match=message):
        open_recipe(file).load()
