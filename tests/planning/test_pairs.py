"""Batching by two lengths, and the comparison and the pictures that go with it."""

import json
import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import loaders
from benchmarks import pairs as peers
from loaders import Batching, Corpus, Loader, plan
from loaders.analysis import comparison, padding
from loaders.analysis.suggestion import suggestion, suggestion_sentence
from loaders.analysis.trials import Trials
from loaders.batching.plan import grouping_of
from loaders.batching.sizes import measure
from tests.app.helpers import go, metrics, open_app, run, table, text
from tests.planning.helpers import lists, recurrence

BOTH = ("source", "target")


def padding_of(batches, pairs):
    cells = sum(len(batch) * each[batch].max() for batch in batches for each in pairs.values())
    return 1 - sum(each[batch].sum() for batch in batches for each in pairs.values()) / cells


def made_up(shape, count=6000):
    rng = np.random.default_rng(0)
    base = rng.lognormal(3, 0.6, count)
    first, second = {
        "alike": (base * rng.lognormal(0, 0.2, count), base * rng.lognormal(0, 0.2, count)),
        "unrelated": (base, rng.lognormal(3, 0.6, count)),
        "frames and labels": (40 * base, 6 * base * rng.lognormal(0, 0.25, count)),
        "both directions": tuple(
            base * np.where(np.arange(count) % 2 == side, 1, rng.normal(2, 0.2, count)) for side in (0, 1)
        ),
    }[shape]
    return {"source": first.astype(int) + 1, "target": second.astype(int) + 1}


def corpus_of(pairs):
    return Corpus.from_sequences(
        **{name: [np.ones(n, np.int32) for n in each] for name, each in pairs.items()}
    )


@pytest.fixture(scope="module")
def real(real_data):
    return peers._corpora(real_data / "translation")


def test_pairs_of_one_longer_side_are_parted_by_the_other():
    pairs = {"source": [9, 2, 9, 2], "target": [2, 9, 2, 9]}
    for more in ({"buckets": 2}, {"buckets": [5]}, {"max_recurrence": 1}):
        batches = plan(pairs, Batching(batch_size=2, by=list(BOTH), **more))
        assert sorted(map(sorted, lists(batches))) == [[0, 2], [1, 3]]


def test_a_packed_row_takes_pairs_whose_longer_sides_would_not_fit():
    corpus = corpus_of({"source": [6, 2], "target": [2, 6]})
    (batch,) = Loader(corpus, Batching(batch_size=1, pack=8, by=BOTH, fixed_shapes=True))
    assert sorted(batch["index"]) == [0, 1]
    assert batch["source_segment_ids"].min() == batch["target_segment_ids"].min() == 1
    assert len(Loader(corpus, Batching(batch_size=1, pack=8))) == 2


def test_one_seed_gives_exactly_this_order():
    pairs = {"source": [5, 1, 4, 2, 8, 3, 9, 7, 6, 2], "target": [2, 6, 4, 7, 3, 3, 8, 1, 9, 2]}

    def order(**settings):
        return lists(plan(pairs, Batching(by=BOTH, **settings), seed=7, epoch=2))

    assert order(batch_size=3, max_recurrence=1) == [[9, 5, 2], [6], [8, 3, 1], [7, 0, 4]]
    assert order(max_tokens=18, max_recurrence=0.5) == [[0, 2], [3, 1], [6, 8], [7, 4], [9, 5]]
    assert order(batch_size=3, buckets=3) == [[1, 3], [2, 5, 7], [6, 8], [9, 0, 4]]
    assert order(batch_size=2, pack=12) == [[4, 2, 1], [3, 5, 6], [7, 0, 9, 8]]


@pytest.mark.parametrize("by", [[], ["a", "a"], ["a", "b", "c"], ["a", 1], 3])
def test_by_takes_one_name_or_two(by):
    with pytest.raises(ValueError, match="two different names"):
        Batching(batch_size=2, by=by)


@pytest.mark.parametrize(
    ("name", "settings", "most", "steps"),
    [
        ("tatoeba", {"batch_size": 64, "max_recurrence": 0.05}, 0.065, 456),
        ("tatoeba", {"batch_size": 64, "max_recurrence": 1}, 0.032, 456),
        ("tatoeba", {"max_tokens": 4096, "max_recurrence": 1}, 0.07, 90),
        ("t2t", {"max_tokens": 4096, "max_recurrence": 1}, 0.095, 90),
    ],
)
def test_real_pairs_pad_little_in_few_steps(real, name, settings, most, steps):
    first, second = (plan(real[name], Batching(**settings, by=BOTH), epoch=epoch) for epoch in (0, 1))
    assert padding_of(first, real[name]) < most
    assert len(first) <= steps
    assert settings["max_recurrence"] == 1 or recurrence(first, second) <= settings["max_recurrence"]


def test_real_pairs_fill_both_packed_rows(real):
    packed = plan(real["t2t"], Batching(batch_size=8, max_length=256, pack=256, by=BOTH))
    assert sum(each[packed.indices].sum() for each in real["t2t"].values()) > 0.97 * 512 * packed.rows.sum()


@pytest.mark.parametrize("shape", ["alike", "unrelated", "frames and labels", "both directions"])
def test_a_full_sort_by_both_pads_less_than_by_one_or_by_fairseqs_rule(shape):
    pairs, one = made_up(shape), Batching(batch_size=32, max_recurrence=1)
    ours = padding_of(plan(pairs, replace(one, by=BOTH)), pairs)
    assert ours <= min(
        padding_of(plan(pairs, one), pairs), padding_of(peers._fairseq(pairs, one, 0, 0), pairs)
    )


@pytest.mark.parametrize("shape", ["alike", "unrelated", "frames and labels"])
def test_searched_cells_pad_less_than_two_levels_of_equal_mass(shape):
    pairs, batching = made_up(shape), Batching(batch_size=16, buckets=60, by=BOTH)
    assert padding_of(plan(pairs, batching), pairs) < padding_of(peers._nemo(pairs, batching, 0, 0), pairs)


def test_many_pairs_that_seldom_repeat_are_packed_tightly_and_anew():
    pairs = {
        name: (each * 7 + np.arange(len(each)) % 7).clip(max=2048)
        for name, each in made_up("alike", 70_000).items()
    }
    first, second = (plan(pairs, Batching(batch_size=4, pack=2048, by=BOTH), epoch=at) for at in (0, 1))
    assert np.array_equal(np.sort(first.indices), np.arange(70_000))
    rows = first.packed_rows + 4 * np.repeat(np.arange(len(first)), np.diff(first.offsets))
    for each in pairs.values():
        filled = np.bincount(rows, each[first.indices])
        assert 0.95 * 2048 < filled.mean() <= filled.max() <= 2048
    assert padding.recurrence_between(first, second) < 0.01


@pytest.mark.parametrize("buckets", [12, 40, (10, 30)])
def test_the_drawn_lines_run_between_the_cells_and_nowhere_else(buckets):
    planned = plan(made_up("unrelated"), Batching(batch_size=8, buckets=buckets, by=BOTH))
    grid = dict(zip(BOTH, np.indices((60, 60)).reshape(2, -1), strict=True))
    cells = grouping_of(planned).buckets(measure(grid, planned.batching)).reshape(60, 60)
    drawn = set()
    for x, y, x2, y2 in padding.bucket_outlines(planned, *BOTH, 200).itertuples(index=False):
        drawn |= {(x - 1, at, x, at) for at in range(y, y2) if x == x2}
        drawn |= {(at, y - 1, at, y) for at in range(x, x2) if y == y2}
    # Beside the diagonal, a straight line stands for the staircase.
    steps = [(x, y, x + a, y + 1 - a) for x, y, a in product(range(59), range(59), (0, 1)) if abs(x - y) > 1]
    assert {each for each in steps if cells[each[:2]] != cells[each[2:]]} == drawn.intersection(steps)


def test_each_cell_is_named_by_the_lengths_in_it():
    pairs = {"source": [9, 2, 8, 2, 30], "target": [2, 9, 2, 7, 1]}
    cells = padding.by_bucket(plan(pairs, Batching(batch_size=2, buckets=[5], by=BOTH, max_length=20)))
    assert cells[["bucket", "examples", "dropped"]].values.tolist() == [
        ["8–30 × 1–2", 2, 1],
        ["2 × 7–9", 2, 0],
    ]


def test_searched_never_pads_more_than_equal_mass(real_data):
    trials = Trials(loaders.load(real_data / "translation" / "t2t")["train"])
    batching = Batching(max_tokens=4096, buckets=5)
    named = {trial.name: trial for trial in comparison.compare(trials, batching)}
    shares = [named[name].summary.padding for name in ("searched by both", "searched", "equal-mass", "yours")]
    assert shares == sorted(shares)
    assert shares[1] < shares[3]
    assert trials.run(named["searched"].batching).summary == named["searched"].summary
    curves = comparison.bucket_curves(trials, batching).pivot(index="buckets", columns="batching")["padding"]
    assert (curves["searched"] <= curves["equal-mass"]).all()


def test_the_suggestion_goes_by_both_lengths_and_tells_the_steps():
    trials = Trials(corpus_of(made_up("unrelated", 2000)))
    for batching, name in (
        (Batching(batch_size=16, buckets=8), "loose sort by both"),
        (Batching(batch_size=2, pack=256), "packed by both"),
    ):
        yours, *_ = ways = comparison.compare(trials, batching)
        best = suggestion(ways)
        assert best.name == name
        assert f"in {best.summary.steps} steps against {yours.summary.steps}" in suggestion_sentence(
            yours, best
        )
    capped = suggestion(comparison.compare(trials, Batching(batch_size=16, by="source", max_length=40)))
    assert capped.batching.by == "source"


@pytest.mark.parametrize("size", [{"batch_size": 32}, {"max_tokens": 1024, "max_length": 60}])
@pytest.mark.long
def test_a_sample_gives_about_the_figures_of_the_whole(size):
    pairs, batching = made_up("alike", 120_000), Batching(**size, buckets=5)
    corpus = corpus_of(pairs)
    quick, whole = (comparison.compare(Trials(corpus, quick=each), batching) for each in (True, False))
    assert "a sample of up to 32,768 of the 120,000" in comparison.sample_sentence(quick, len(corpus))
    assert not comparison.sample_sentence(whole, len(corpus))
    assert quick[0] == whole[0]
    for ours, exact in zip(quick, whole, strict=True):
        assert ours.summary.padding == pytest.approx(exact.summary.padding, abs=0.012)
        assert ours.summary.steps == pytest.approx(exact.summary.steps, rel=0.03)
        if ours.batching.batch_size and not ours.batching.pack:
            assert ours.summary.steps >= len(corpus) / ours.batching.batch_size
        assert ours.recurrence == pytest.approx(
            exact.recurrence, rel=0.2, abs=0.005 * bool(ours.batching.pack)
        )
        assert sum(ours.summary.dropped.values()) == pytest.approx(
            sum(exact.summary.dropped.values()), rel=0.1
        )


def test_the_largest_batches_include_the_worst_for_attention(real_data):
    frames = loaders.load(real_data / "speech" / "manifests" / "train-clean-100.tsv")[
        "train-clean-100"
    ].lengths()
    planned = plan(frames, Batching(max_tokens=20_000, buckets=10))
    listed = padding.largest_batches(planned)
    epochs = [plan(frames, planned.batching, epoch=epoch) for epoch in range(5)]
    for worst, power in (("cells", 1), ("attention", 2)):
        most = max(len(batch) * int(frames[batch].max()) ** power for each in epochs for batch in each)
        ((rows, width),) = listed.loc[
            listed["worst for"].str.contains(worst), ["rows", "length width"]
        ].values
        assert most <= rows * width**power <= 1.01 * most


def test_the_app_takes_two_lengths_from_a_link_and_carries_them_into_a_recipe():
    app = open_app("lengths", "demo:translation", batch_size=8, buckets=12, by="source,target")
    corpus = loaders.load("demo:translation", on_error="skip")["train"]
    steps = len(Loader(corpus, Batching(batch_size=8, buckets=12, by=BOTH)))
    assert not app.error
    assert app.selectbox("by").value == BOTH
    assert table(app, "bucket")["batches"].sum() == steps
    assert any(
        '"x2"' in chart.proto.spec and '"rule"' in chart.proto.spec for chart in app.get("vega_lite_chart")
    )
    assert open_app("lengths", "demo:translation", by=app.query_params["by"]).selectbox("by").value == BOTH
    for page in ("overview", "padding", "export"):
        assert not go(app, page).error
    assert metrics(app)["Steps"] == f"{steps:,}"


def test_the_app_lists_what_a_setting_drops():
    app = open_app("lengths", "demo:translation", batch_size=8, max_length=17)
    lengths = loaders.load("demo:translation", on_error="skip")["train"].lengths()
    (reasons,) = (each for each in app.button_group if each.label == "List the dropped examples")
    run(reasons.set_value("max_length"))
    assert reasons.options == [f"{(lengths > 17).sum()} longer than “Length cap”"]
    assert f"1 to 10 of {(lengths > 17).sum()}." in text(app)


def test_the_command_lists_what_a_setting_drops(tmp_path):
    (path := tmp_path / "train.tsv").write_text("source\ttarget\na b\tc\nd\te f g h i j\nk\tl m\n")
    command = [
        sys.executable,
        "-m",
        "loaders.cli",
        "plan",
        path,
        "--kind",
        "translation",
        "--batch-size",
        "2",
    ]
    command += ["--by", "source,target", "--max-length", "5", "--list-dropped"]
    result = json.loads(subprocess.check_output([*command, "--json"]))
    assert result["batching"]["by"] == list(BOTH)
    assert [(each["index"], each["line"], each["reason"]) for each in result["dropped_examples"]] == [
        (1, 3, "max_length")
    ]
    assert "train.tsv:3: longer than max_length (source " in subprocess.check_output(command, text=True)


@pytest.mark.parametrize("settings", [{"buckets": 12}, {"max_recurrence": 0.5}])
def test_groups_that_are_found_by_two_lengths_cannot_be_typed_into_a_grid(settings):
    app = open_app("lengths", "demo:translation", batch_size=8, by="source,target", **settings)
    assert app.text_input("lengths.boundaries").disabled
    assert "the groups are found for you" in text(app)
    run(app.text_input("buckets").set_value("10, 20"))
    assert "apply to both lengths, which makes up to 9 buckets" in app.toast[-1].value
    assert not app.text_input("lengths.boundaries").disabled
