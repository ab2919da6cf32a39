"""The app's views of one split, each as a sentence, charts and a table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from loaders.analysis import coverage, lengths
from loaders.batching.plan import Plan, plan_quietly
from loaders.batching.settings import Batching
from loaders.charts.coverage import rank_chart, size_chart
from loaders.charts.lengths import histogram_chart, splits_chart
from loaders.charts.theme import Chart
from loaders.core import Dataset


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
    plan = plan_quietly({name: field.lengths for name, field in corpus.fields.items()}, batching, seed, 0)
    yield _lengths(dataset, split, batching, plan)
    if coverage.vocab_fields(corpus):
        yield _coverage(dataset, split)


def _lengths(dataset: Dataset, split: str, batching: Batching, plan: Plan) -> View:
    corpus = dataset[split]
    field = lengths.deciding_field(corpus, batching.by)
    tally, unit = lengths.tally_of(corpus, field), lengths.unit_of(corpus, field)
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
