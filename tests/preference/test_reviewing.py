"""Checks, decisions, diffs, recipes and batches of preference data."""

import numpy as np
import pytest

import loaders
from loaders import Batching, Loader
from loaders.analysis import capping, search
from loaders.batching.bounds import largest_shapes
from loaders.recipe import Recipe
from tests.app.helpers import listed, open_app, text
from tests.cli.running import run
from tests.corpora.helpers import lines, only, places
from tests.preference.helpers import PAIRS, as_texts, assistant, learned, save, user


def findings(tmp_path, rows, **options):
    return loaders.check(loaders.load(save(tmp_path / "train.jsonl", rows), **options)).findings


def singles():
    return [{"prompt": q, "completion": t, "label": t == a} for q, a, b in PAIRS for t in (a, b)]


@pytest.fixture(scope="module")
def demo():
    return loaders.load("demo:preference")


def test_the_demo_has_just_its_planted_faults(demo):
    assert places(loaders.check(demo).findings) == [
        ("flipped-pair", "train.jsonl", 2),
        ("identical-answers", "train.jsonl", 6),
        ("flipped-pair", "train.jsonl", 21),
    ]


def test_several_answers_to_one_prompt_are_no_fault(tmp_path):
    ranked = [(q, *two) for q, a, b in PAIRS for two in ((a, b), (a, "Hm."), (b, "Hm."))]
    assert findings(tmp_path, as_texts(ranked)) == ()
    assert findings(tmp_path, singles()) == ()


def test_real_repeats_are_still_found(tmp_path):
    assert places(findings(tmp_path, as_texts([*PAIRS, PAIRS[1]]))) == [("duplicate", "train.jsonl", 5)]
    rows = singles()
    assert lines(findings(tmp_path, [*rows, rows[0] | {"label": False}]), "conflicting-labels") == [1, 9]


def test_identical_answers_also_after_truncation(tmp_path):
    pairs = [PAIRS[0], ("Why?", "Just so.", "Just so."), ("Why?", "It is so, I think.", "It is so, I know.")]
    assert lines(findings(tmp_path, as_texts(pairs)), "identical-answers") == [2]
    cut = findings(tmp_path, as_texts(pairs), truncate=7)
    assert (lines(cut, "identical-answers"), lines(cut, "no-loss-tokens")) == ([2, 3], [1])


def test_a_flipped_pair_is_settled_once_one_of_the_two_is_excluded(tmp_path):
    q, a, b = PAIRS[1]
    found = findings(tmp_path, as_texts([*PAIRS, (q, b, a), ("Name another.", b, a)]))
    assert [(f.code, f.line, f.twins[0][1]) for f in found] == [
        ("flipped-pair", 2, 5),
        ("flipped-pair", 5, 2),
    ]
    loaders.decide(loaders.load(tmp_path), "exclude", [("train.jsonl", 5)])
    assert loaders.check(loaders.load(tmp_path)).findings == ()


@pytest.mark.parametrize(("count", "shorter", "is_biased"), [(30, 3, True), (30, 4, False), (19, 0, False)])
def test_a_chosen_side_that_is_nearly_always_longer(tmp_path, count, shorter, is_biased):
    answers = ["It is a number.", "No."]
    pairs = [(f"What is {n}?", *answers[:: -1 if n < shorter else 1]) for n in range(count)]
    assert [finding.code for finding in findings(tmp_path, as_texts(pairs))] == ["length-bias"] * is_biased


def test_sides_that_answer_different_prompts(tmp_path):
    rows = [{"chosen": [user(q), assistant(a)], "rejected": [user(q), assistant(b)]} for q, a, b in PAIRS]
    rows[2]["rejected"][0] = user("And an ant?")
    assert places(findings(tmp_path, rows)) == [("different-prompts", "train.jsonl", 3)]


def test_a_budget_counts_both_sides(demo):
    corpus = demo["train"]
    for more in ({}, {"buckets": 3}, {"buckets": 2, "fixed_shapes": True}, {"max_recurrence": 0.5}):
        batching = Batching(max_tokens=200, **more)
        batches = list(Loader(corpus, batching))
        cells = [batch["chosen_input_ids"].size + batch["rejected_input_ids"].size for batch in batches]
        assert 150 < max(cells) <= 200
        index = np.concatenate([batch["index"] for batch in batches])
        assert sorted(index[index >= 0]) == list(range(len(corpus)))
        plan = loaders.plan({name: corpus.lengths(name) for name in corpus.fields}, batching)
        assert plan.batching == batching
        assert all(2 * rows * max(widths) <= 200 for rows, *widths in largest_shapes(plan))


def test_the_advice_on_a_small_budget_works(demo):
    corpus, longest = demo["train"], int(demo["train"].lengths().max())
    with pytest.raises(ValueError, match=f"Raise max_tokens to {2 * longest} .* max_length=25 "):
        Loader(corpus, Batching(max_tokens=50))
    assert not Loader(corpus, Batching(max_tokens=2 * longest)).dropped
    dropped = Loader(corpus, Recipe.of(demo, Batching(max_tokens=50)).batching).dropped
    assert dropped["max_length"].tolist() == np.flatnonzero(corpus.lengths() > 25).tolist()


def test_packing_is_refused(demo, tmp_path):
    for corpus in (demo["train"], only(loaders.load(save(tmp_path / "t.jsonl", singles())))):
        with pytest.raises(ValueError, match=r"Use buckets in place of pack\.$"):
            Loader(corpus, Batching(batch_size=2, pack=128))


def test_what_a_cap_costs_counts_both_sides(demo):
    cut, sides = loaders.load("demo:preference", truncate=16)["train"], ("chosen_labels", "rejected_labels")
    whole, kept = (sum((row[n] != -100).sum() for row in c for n in sides) for c in (demo["train"], cut))
    lost = capping.costs(demo["train"], None, 16).set_index("what").loc["Loss tokens lost"]
    assert (lost["total"], lost["truncate"], len(cut)) == (whole, whole - kept, len(demo["train"]))


@pytest.mark.parametrize("name", ["train.jsonl", "train.parquet", "train.csv"])
def test_a_review_holds_in_the_copy_the_diff_and_the_recipe(tmp_path, name):
    (data := tmp_path / "data").mkdir()
    dataset = loaders.load(save(data / name, as_texts()).parent)
    corpus, recipe = only(dataset), tmp_path / "recipe.toml"
    Recipe.of(dataset, Batching(batch_size=2)).save(recipe)
    assert search.search(corpus, "a lemon").tolist() == [1]
    loaders.decide(dataset, "exclude", [corpus.place(0)])
    loaders.decide(dataset, "correct", [corpus.place(1)], text={"rejected": "A plum."})
    with (data / "batchlens-review.toml").open("a") as review:
        review.write('\n[[rule]]\ncode = "six"\ncolumn = "rejected"\nmatches = "^Six"\naction = "exclude"\n')
    with pytest.raises(loaders.DataError, match="renew the recipe"):
        Loader.from_recipe(recipe)
    assert run("plan", recipe, "-o", recipe)[0] == 0
    loaders.export(loaders.load(data), tmp_path / "copy")
    for each in (Loader.from_recipe(recipe).corpus, only(loaders.load(tmp_path / "copy"))):
        assert [learned(each, row, "rejected") for row in range(len(each))] == [
            "A plum. <eos>",
            "Nobody knows that. <eos>",
        ]
    changes = list(loaders.diff(data, tmp_path / "copy").rows)
    assert sorted(change.sort for change in changes) == ["changed", "removed", "removed"]


def test_a_label_can_be_corrected(tmp_path):
    dataset = loaders.load(save(tmp_path / "t.jsonl", singles()))
    loaders.decide(dataset, "correct", [("t.jsonl", 1)], text={"label": "false"})
    assert only(loaders.load(tmp_path / "t.jsonl")).label.tolist() == [0, 0, 1, 0, 1, 0, 1, 0]


def test_examples_shows_the_answers_side_by_side_with_their_differences():
    app = open_app("examples", data="demo:preference", search="sixty")
    (body,) = (each.proto.body for each in app.get("html") if 'class="bl-answers"' in each.proto.body)
    assert 'is <span class="bl-differs">six</span> kilometres' in body
    assert '<span class="bl-differs"><mark>sixty</mark></span>' in body
    assert text(app).count("How long is the cliff walk?") == 2  # In the list, and above the answers.
    assert "‹sixty›" in listed(app, "rejected_input_ids")["rejected_input_ids"][0]


#: As Batchlens 0.1 wrote it for `PAIRS` with a label, whose bad answers it trained on.
FORMER = """format = 1
[data]
path = "train.jsonl"
kind = "chat"
[batching]
batch_size = 2
[fingerprints]
train = "427a3406649246ca"
"""


def test_a_former_recipe_that_trained_on_bad_answers_says_so_and_is_renewed(tmp_path):
    rows = [{"messages": [user(q), assistant(t)], "label": t == a} for q, a, b in PAIRS for t in (a, b)]
    save(tmp_path / "train.jsonl", rows)
    (recipe := tmp_path / "recipe.toml").write_text(FORMER)
    with pytest.raises(loaders.DataError, match="misread it"):
        Loader.from_recipe(recipe)
    assert run("plan", recipe, "-o", recipe)[0] == 0
    corpus = Loader.from_recipe(recipe).corpus
    assert [learned(corpus, row) for row in range(len(corpus))] == [f"{a} <eos>" for _, a, _ in PAIRS]
