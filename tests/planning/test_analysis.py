import numpy as np
import pytest

import loaders
from loaders import Batching, Corpus, Loader, plan
from loaders.analysis import comparison, padding, regrouping
from loaders.analysis.suggestion import suggestion
from loaders.analysis.trials import Trials
from tests.planning.helpers import lists, recurrence, shaped
from tests.planning.test_pairs import corpus_of

KINDS = ["speech", "translation", "pinyin", "kbqa", "lm"]
SETTINGS = [
    Batching(batch_size=16, buckets=4),
    Batching(max_tokens=4096, buckets=3, fixed_shapes=True, pad_to_multiple=8),
    Batching(batch_size=8, max_recurrence=0.2, drop_last=True),
    Batching(batch_size=2, pack=2048),
]


def demo(kind):
    return next(iter(loaders.load(f"demo:{kind}", on_error="skip").values()))


def cells(batch, field):
    return int(batch[f"{field}_length"].sum()), batch[field].shape[0] * batch[field].shape[1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("batching", SETTINGS, ids=repr)
def test_the_figures_are_those_of_the_loaders_batches(kind, batching):
    corpus = demo(kind)
    batches, planned = list(Loader(corpus, batching, seed=3)), padding.plan_of(corpus, batching, 3)
    summary = padding.summarise(planned)
    assert summary.steps == len(batches)
    assert summary.shapes == len({tuple(batch[name].shape for name in corpus.fields) for batch in batches})
    assert sum(summary.dropped.values()) == len(corpus) - sum(
        (batch["index"] >= 0).sum() for batch in batches
    )
    totals = 0
    for name in corpus.fields:
        counted = np.array([cells(batch, name) for batch in batches])
        real, allocated = counted.sum(axis=0)
        assert summary.field_padding[name] == pytest.approx(1 - real / allocated)
        assert padding.by_bucket(planned, name)[["real", "allocated"]].sum().tolist() == [real, allocated]
        assert np.array_equal(padding.by_step(planned, name, len(batches))[["real", "allocated"]], counted)
        runs = padding.batch_cells(planned, 0, name)
        drawn = (
            (runs["stop"] - runs["start"])[runs["example"].notna()].sum(),
            (runs["stop"] - runs["start"]).sum(),
        )
        assert drawn == cells(batches[0], name)
        for row, start, stop, example in runs.dropna().itertuples(index=False):
            assert np.array_equal(batches[0][name][row, start:stop], corpus[example][name], equal_nan=True)
        totals += counted[:, 1]
    largest = padding.largest_batches(planned)
    assert largest["cells"].tolist() == sorted(largest["cells"], reverse=True)
    assert largest["cells"][0] >= totals.max()
    met = largest.dropna()
    assert met["cells"].tolist() == totals[met["step"].tolist()].tolist()


@pytest.mark.parametrize("batching", SETTINGS[:3], ids=repr)
def test_the_rehearsal_is_what_each_rank_gets(batching):
    corpus = demo("translation")
    ranks, _ = padding.by_rank(padding.plan_of(corpus, batching), 3)
    for rank, row in ranks.iterrows():
        batches = list(Loader(corpus, batching, rank=rank, world_size=3))
        counted = np.sum([cells(batch, name) for batch in batches for name in corpus.fields], axis=0)
        assert [row["steps"], row["real"], row["allocated"]] == [len(batches), *counted]


def test_ranks_trail_the_fullest_of_their_step():
    assert padding.by_rank(plan([8, 2, 6, 4], Batching(batch_size=1, shuffle=False)), 2)[1] == pytest.approx(
        8 / 28
    )


def test_drops_are_listed_by_bucket():
    batches = plan([1, 1, 1, 9, 30], Batching(batch_size=2, buckets=[5], drop_last=True, max_length=20))
    table = padding.by_bucket(batches)
    assert table[["bucket", "examples", "dropped"]].to_numpy().tolist() == [
        ["under 5", 2, 1],
        ["5 and over", 0, 2],
    ]
    assert padding.dropped_sentence(padding.summarise(batches).dropped) == (
        "3 examples dropped: 1 longer than max_length; 2 in a last batch that is not full."
    )


def test_frames_for_the_browser_do_not_grow_with_the_corpus():
    batches = plan(shaped("few-lengths", 200_000), Batching(batch_size=50_000))
    assert len(padding.batch_cells(batches, 0, "length")) <= 4000
    assert len(padding.by_step(plan(shaped("uniform", 50_000), Batching(batch_size=1)))) <= 80


@pytest.mark.parametrize("batching", SETTINGS, ids=repr)
def test_adopting_any_row_of_the_comparison_gives_its_figures(batching):
    corpus = demo("translation")
    trials = comparison.compare(Trials(corpus, 2), batching)
    names = ["yours", "random", "sorted", "equal-count", "equal-mass", "searched", "loose sort", "packed"]
    both = ["sorted by both", "searched by both", "loose sort by both", "packed by both"]
    assert [trial.name for trial in trials] == names + both
    for trial in trials:
        batches = list(Loader(corpus, trial.batching, seed=2))
        real, allocated = np.sum([cells(batch, name) for batch in batches for name in corpus.fields], axis=0)
        assert trial.summary.padding == pytest.approx(1 - real / allocated)
        epochs = (padding.plan_of(corpus, trial.batching, 2, epoch) for epoch in (0, 1))
        assert trial.recurrence == recurrence(*epochs)


def test_equal_count_and_equal_mass_boundaries():
    corpus = Corpus.from_sequences(tokens=[[0] * length for length in (1, 2, 3, 4, 5, 15)])
    trials = {
        trial.name: trial for trial in comparison.compare(Trials(corpus), Batching(batch_size=2, buckets=2))
    }
    assert (trials["equal-count"].boundaries, trials["equal-mass"].boundaries) == ((4,), (6,))


def test_a_suggestion_pads_less_and_keeps_fixed_shapes():
    corpus = demo("lm")
    for batching in (Batching(batch_size=8), Batching(batch_size=8, fixed_shapes=True)):
        trials = comparison.compare(Trials(corpus), batching)
        best = suggestion(trials)
        assert best.summary.padding < trials[0].summary.padding
        assert best.batching.fixed_shapes == batching.fixed_shapes
        assert suggestion(comparison.compare(Trials(corpus), best.batching)) is None


@pytest.mark.parametrize("rows", [[[1]], [[], []], [[1] * 9] * 3])
@pytest.mark.parametrize(
    "batching", [Batching(batch_size=1), Batching(max_tokens=4, drop_last=True)], ids=repr
)
def test_tiny_corpora_can_be_compared(rows, batching):
    corpus = Corpus.from_sequences(tokens=rows)
    assert {trial.summary.padding for trial in comparison.compare(Trials(corpus), batching)[:7]} == {0}
    assert set(
        comparison.best_curve(Trials(corpus), comparison.compare(Trials(corpus), batching))["padding"]
    ) == {0}
    assert set(comparison.bucket_curves(Trials(corpus), batching)["padding"]) == {0}
    planned = padding.plan_of(corpus, batching)
    assert padding.by_bucket(planned)["batches"].sum() == len(lists(planned))


@pytest.mark.parametrize("batching", SETTINGS, ids=repr)
def test_examples_are_followed_to_the_rows_that_a_loader_gives_them(batching):
    corpus, examples = demo("translation"), np.arange(0, 250, 9)
    found = regrouping.regrouped(padding.plan_of(corpus, batching), examples, "target")
    rows = []
    for batch in Loader(corpus, batching):
        members = iter(batch["index"].tolist())
        for row, filled in enumerate(batch["target_length"]):
            count = batch["target_segment_ids"][row].max() if batching.pack else 1
            if set(examples.tolist()) & {next(members) for _ in range(count)}:
                rows.append((filled, batch["target"].shape[1]))
    runs = found.runs
    drawn = zip(runs.dropna().groupby("row")["stop"].max(), runs.groupby("row")["stop"].max(), strict=True)
    assert sorted(drawn) == sorted(rows)
    assert set(runs["example"][~runs["mate"]].dropna()) <= set(examples)
    real, allocated = np.sum(rows, axis=0)
    assert f"{allocated - real:,} of {allocated:,} cells" in found.sentence


def test_a_large_corpus_places_the_examples_among_a_sample():
    lengths = shaped("long-tailed", 120_000)
    corpus, examples = corpus_of({"source": lengths, "target": lengths}), np.arange(5000, 5032)
    batching = Batching(batch_size=32, buckets=[50, 100])
    planned = Trials(corpus, quick=True).plan_holding(batching, examples)
    assert set(examples) < set(planned.indices)
    assert len(planned.indices) < 40_000
    assert all(len(set(np.digitize(lengths[batch], [50, 100]))) == 1 for batch in planned)
