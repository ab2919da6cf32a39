"""The app's views of one split, each as a sentence, charts and a table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from loaders.analysis import comparison, coverage, labels, lengths, padding, pinyin
from loaders.analysis.suggestion import RECURRENCE
from loaders.analysis.trials import Trials
from loaders.batching.plan import Plan
from loaders.batching.settings import Batching
from loaders.charts.coverage import rank_chart, size_chart
from loaders.charts.labels import labels_chart
from loaders.charts.lengths import histogram_chart, splits_chart
from loaders.charts.padding import bucket_chart, step_chart
from loaders.charts.pinyin import homophones_chart, misread_chart
from loaders.charts.theme import Chart
from loaders.core import Corpus, Dataset
from loaders.core.spelling import count_of
from loaders.kinds.registry import kind_of


@dataclass(frozen=True)
class View:
    title: str
    sentence: str
    charts: dict[str, Chart]
    table: pd.DataFrame
    #: The table's columns that hold shares.
    percent: tuple[str, ...] = ()


def views(dataset: Dataset, split: str, batching: Batching, seed: int) -> Iterator[View]:
    """Those that apply to this data."""
    corpus = dataset[split]
    if not len(corpus):
        return
    plan = padding.plan_of(corpus, batching, seed)
    if labels.has_labels(dataset):
        yield _labels(dataset)
    yield _lengths(dataset, split, batching, plan)
    if coverage.vocab_fields(corpus):
        yield _coverage(dataset, split)
    if kind_of(dataset).is_aligned:
        yield _pinyin(dataset, split)
    yield _padding(corpus, batching, seed, plan)


def _labels(dataset: Dataset) -> View:
    counts = labels.label_counts(dataset)
    charts = {"Labels by split": labels_chart(counts)}
    return View("Labels", labels.label_sentence(dataset), charts, labels.label_table(counts))


def _lengths(dataset: Dataset, split: str, batching: Batching, plan: Plan) -> View:
    corpus = dataset[split]
    field = lengths.deciding_field(corpus, batching.by)
    tally, unit = lengths.length_counts(corpus, field), lengths.unit_of(corpus, field)
    title = f"Length of {field or 'the longest field'} ({unit})"
    charts = {
        "Lengths and boundaries": histogram_chart(lengths.histogram(corpus, field), title, plan.boundaries)
    }
    if len(dataset) > 1:
        charts["Splits overlaid"] = splits_chart(lengths.split_histograms(dataset, field), title, dataset)
    sentence = (
        f"The examples of {split} run from {tally.quantile(0):,} to {tally.quantile(1):,} {unit}, "
        f"with a median of {tally.quantile(0.5):,}."
    )
    return View("Length buckets", sentence, charts, lengths.quantiles(corpus))


def _coverage(dataset: Dataset, split: str) -> View:
    table = coverage.coverage(dataset)
    worst = table.sort_values("token_coverage", kind="stable").to_dict("records")[0]
    name = worst["field"]
    charts = {
        f"Coverage of {name} by vocabulary size": size_chart(coverage.size_curve(dataset, name)[0], dataset),
        f"Rank against frequency in {split}": rank_chart(
            coverage.rank_frequency(dataset[split].fields[name])
        ),
    }
    sentence = (
        f"The lowest coverage is {worst['token_coverage']:.2%} of the tokens of {name}, in {worst['split']}."
    )
    shares = ("token_coverage", "type_coverage", "example_coverage")
    return View(
        "Vocabulary coverage",
        sentence,
        charts,
        table[["split", "field", "tokens", "unknown_tokens", *shares]],
        shares,
    )


def _pinyin(dataset: Dataset, split: str) -> View:
    graded = pinyin.grade_split(dataset, split)
    found, misread = pinyin.homophones(graded.corpus), pinyin.misread(graded)
    charts = {"Characters most often misread": misread_chart(misread)} if len(misread) else {}
    charts |= {"Homophones": homophones_chart(found)} if len(found.summary) else {}
    sentence = pinyin.graded_sentence(graded)
    return View("Pinyin alignment", sentence, charts, found.summary, ("best_guess",))


def _padding(corpus: Corpus, batching: Batching, seed: int, plan: Plan) -> View:
    summary = padding.summarise(plan)
    dropped = padding.dropped_sentence(summary.dropped)
    if not len(plan):
        return View("Padding efficiency", f"These settings leave no batch. {dropped}", {}, pd.DataFrame())
    trials = comparison.compare(Trials(corpus, seed), batching)
    sentence = (
        f"Padding takes {summary.padding:.1%} of the cells over {count_of(summary.steps, 'step')}."
        f"{padding.first_epoch_sentence(trials[0].first_padding)} {dropped} {RECURRENCE}"
    )
    charts = {
        "Cells by bucket": bucket_chart(padding.by_bucket(plan)),
        "Cells by step": step_chart(padding.by_step(plan)),
    }
    table = comparison.comparison_table(trials)
    shares = tuple(str(name) for name in table if str(name).endswith(("padding", "recurrence")))
    return View("Padding efficiency", sentence, charts, table, shares)
