"""What `batchlens plan` says of batch settings, in a terminal or as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from loaders.analysis import blends, comparison, lengths, padding
from loaders.analysis.suggestion import RECURRENCE, suggestion, suggestion_sentence
from loaders.analysis.trials import Trial, Trials
from loaders.batching import exports
from loaders.batching.plan import Plan, ordinary_epoch
from loaders.batching.settings import Batching, to_dict
from loaders.cli import common
from loaders.cli.common import console, literal
from loaders.core import Dataset
from loaders.core.blend import Blend
from loaders.core.spelling import count_of, visible
from loaders.profiling.result import Profile, describe


@dataclass(frozen=True)
class Figures:
    """An ordinary epoch of one split, and the user's settings beside the other ways to batch it."""

    dataset: Dataset
    split: str
    seed: int
    profile: Profile | None
    plan: Plan
    trials: Sequence[Trial]


def measure(dataset: Dataset, split: str, batching: Batching, seed: int, profile: Profile | None) -> Figures:
    plan = padding.plan_of(dataset[split], batching, seed)
    with common.progress_bar() as progress:
        trials = comparison.compare(
            Trials(dataset[split], seed, profile=profile), batching, progress=progress
        )
    return Figures(dataset, split, seed, profile, plan, trials)


def as_json(figures: Figures, list_dropped: bool) -> dict[str, Any]:
    corpus, plan, trials = figures.dataset[figures.split], figures.plan, figures.trials
    deciding = lengths.deciding_field(corpus, plan.batching.by) or next(iter(corpus.fields))
    seconds, exportable = corpus.fields[deciding].seconds, exports.is_exportable(plan)
    best = suggestion(trials)
    document = {
        "format": 1,
        "kind": figures.dataset.kind,
        "split": figures.split,
        "examples": len(corpus),
        "seed": figures.seed,
        "epoch": ordinary_epoch(plan.batching),
        **_of_trial(trials[0]),
        "notes": list(plan.notes),
        "buckets": json.loads(padding.by_bucket(plan).to_json(orient="records")),
        "largest_batches": list(_largest_batches(plan)),
        "comparison": [
            {"name": trial.name, "title": comparison.title_of(trial.name), **_of_trial(trial)}
            for trial in trials
        ],
        "suggestion": best and best.name,
        "tf_data": exports.tf_data_settings(plan) if exportable else None,
        "lhotse": exports.lhotse_settings(plan, seconds) if exportable else None,
        "lhotse_max_length": exports.lhotse_max_length(plan, seconds),
    }
    if figures.profile:
        names = ("device", "time_error", "memory_error", "safe_max_tokens")
        document["profile"] = {name: getattr(figures.profile, name) for name in names}
    if isinstance(corpus, Blend):
        document["shares"] = json.loads(blends.shares(corpus, plan).to_json(orient="records"))
        document["sources"] = json.loads(blends.sources(corpus, plan).to_json(orient="records"))
    if list_dropped:
        document["dropped_examples"] = list(padding.dropped_examples(corpus, plan))
    return document


def print_text(figures: Figures, list_dropped: bool) -> None:
    dataset, plan, yours = figures.dataset, figures.plan, figures.trials[0]
    corpus = dataset[figures.split]
    title = f"{dataset.path}: {dataset.kind}, {figures.split}, {count_of(len(corpus), 'example')}"
    console.print(literal(visible(title), "bold"))
    lines = [*dataset.notes, f"Rows: {corpus.ledger}", repr(plan.batching)]
    if plan.boundaries:
        cells = (
            "" if exports.is_exportable(plan) else f" of the longer side, cut into {yours.buckets} buckets"
        )
        lines.append(f"Boundaries: {','.join(map(str, plan.boundaries))}{cells}")
    for line in (*lines, *plan.notes, f"Plan: {padding.dropped_sentence(yours.summary.dropped)}"):
        console.print(literal(f"  {visible(line)}"))
    if isinstance(corpus, Blend):
        _print_table(list(_source_rows(corpus, plan)))
    _print_table(comparison.comparison_table(figures.trials).to_dict("records"))
    console.print(literal(RECURRENCE))
    if figures.profile:
        console.print(literal(visible(describe(figures.profile))))
    if best := suggestion(figures.trials):
        console.print(literal(f"{suggestion_sentence(yours, best)}\n  {visible(repr(best.batching))}"))
    if list_dropped:
        for each in padding.dropped_examples(corpus, plan):
            sizes = ", ".join(f"{name} {length:,}" for name, length in each["lengths"].items())
            print(visible(f"{each['file']}:{each['line']}: {padding.REASONS[each['reason']]} ({sizes})"))


def _source_rows(blend: Blend, plan: Plan) -> Iterator[dict[str, str]]:
    shares = blends.shares(blend, plan).to_dict("records")
    for source in blends.sources(blend, plan).to_dict("records"):
        own = {f"of {r['unit']}": f"{r['share']:.1%}" for r in shares if r["source"] == source["source"]}
        yield {"source": visible(source["source"]), **own, "passes": f"{source['passes']:,.2f}"}


def _of_trial(trial: Trial) -> dict[str, Any]:
    summary, cost = trial.summary, trial.estimate
    return {
        "batching": to_dict(trial.batching),
        "boundaries": list(trial.boundaries),
        "padding": summary.padding,
        "first_epoch_padding": trial.first_padding,
        "field_padding": summary.field_padding,
        "recurrence": trial.recurrence,
        "steps": summary.steps,
        "shapes": summary.shapes,
        "largest_batch": list(trial.largest),
        "dropped": summary.dropped,
        **({"minutes": cost.seconds / 60, "peak_memory": cost.memory, "fits": cost.fits} if cost else {}),
    }


def _largest_batches(plan: Plan) -> Iterator[dict[str, Any]]:
    largest = padding.largest_batches(plan)
    for place, row in enumerate(largest.to_dict("records")):
        home, step = padding.batch_like(plan, largest, place)
        yield {
            "step": row["step"],
            "rows": row["rows"],
            "widths": {name: row[f"{name} width"] for name in plan.lengths},
            "examples": home[step].tolist(),
        }


def _print_table(rows: Sequence[dict[Any, Any]]) -> None:
    """Aligned by hand: a table fitted to a narrow terminal would lose digits."""
    headers = [["", *visible(name).rsplit(" ", 1)][-2:] for name in rows[0]]
    lines = [*zip(*headers, strict=True), *([_cell(*each) for each in row.items()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    console.print()
    for place, (name, *figures) in enumerate(lines):
        text = "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
        console.print(literal(text, "bold" if place < 3 else ""))
    console.print()


def _cell(name: str, value: object) -> str:
    if name.endswith(("padding", "recurrence")):
        return f"{value:.2%}"
    return f"{value:,}" if isinstance(value, int | float) else str(value)
