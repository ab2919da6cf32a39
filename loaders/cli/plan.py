"""`batchlens plan`: the padding page's comparison in a terminal or as JSON, and a recipe."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loaders.batching import exports
from loaders.batching.plan import Plan
from loaders.batching.settings import from_dict, parse_buckets, parse_by, to_dict
from loaders.cli import common
from loaders.cli.common import console, literal
from loaders.core.spelling import count_of, visible
from loaders.profiling.result import Profile, describe
from loaders.recipe import Recipe

if TYPE_CHECKING:
    from loaders.analysis.trials import Trial


class Cost(StrEnum):
    linear = "linear"
    quadratic = "quadratic"


def plan(
    path: common.DataPath,
    split: Annotated[str | None, typer.Option(help="The split to plan. The first by default.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Rows in a batch.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="The most rows x padded width in a batch.")] = None,
    max_rows: Annotated[int | None, typer.Option(help="With --max-tokens, also cap the rows.")] = None,
    buckets: Annotated[
        str, typer.Option(metavar="K|A,B,C", help="A count to search for, or boundaries.", show_default=False)
    ] = "",
    max_recurrence: Annotated[
        float | None, typer.Option(help="Pad least within this recurrence: 0.01 is 1%.")
    ] = None,
    pack: Annotated[int | None, typer.Option(help="Pack whole examples into rows of this length.")] = None,
    max_length: Annotated[int | None, typer.Option(help="Leave out longer examples.")] = None,
    pad_to_multiple: Annotated[int, typer.Option(help="Round widths up to a multiple of this.")] = 1,
    fixed_shapes: Annotated[bool, typer.Option("--fixed-shapes", help="One shape for each bucket.")] = False,
    drop_last: Annotated[
        bool, typer.Option("--drop-last", help="Leave out incomplete last batches.")
    ] = False,
    no_shuffle: Annotated[bool, typer.Option("--no-shuffle", help="Keep the order of the files.")] = False,
    shortest_first: Annotated[bool, typer.Option("--shortest-first", help="Sort epoch 0 by length.")] = False,
    by: Annotated[
        str | None,
        typer.Option(help="The field to bucket by, or two, as in source,target. The longest by default."),
    ] = None,
    cost: Annotated[Cost, typer.Option(help="What a search minimises.")] = Cost.linear,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the shuffle.")] = 0,
    profile: Annotated[
        Path | None, typer.Option(help="Estimate minutes and memory from a file that loaders.profile saved.")
    ] = None,
    list_dropped: Annotated[
        bool, typer.Option("--list-dropped", help="List the examples that epoch 0 leaves out.")
    ] = False,
    as_json: common.JsonOption = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write a recipe to this file.")
    ] = None,
    kind: common.KindOption = None,
    settings: common.SetOption = None,
    review: common.ReviewOption = None,
    no_review: common.NoReviewOption = False,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Compare batch settings with other ways to batch: padding, recurrence, steps and shapes."""
    # Imported here, since pandas would slow every other command.
    from loaders.analysis import comparison, lengths, padding
    from loaders.analysis.suggestion import suggestion, suggestion_sentence
    from loaders.analysis.trials import Trials

    if (batch_size is None) == (max_tokens is None):
        raise ValueError(
            "Give either --batch-size N or --max-tokens N. --max-rows caps the rows of a budget."
        )
    if max_rows is not None and max_tokens is None:
        raise ValueError("--max-rows goes with --max-tokens. With --batch-size, leave it out.")
    batching = from_dict(
        {
            "batch_size": max_rows if batch_size is None else batch_size,
            "max_tokens": max_tokens,
            "buckets": parse_buckets(buckets),
            "shuffle": not no_shuffle,
            "drop_last": drop_last,
            "max_length": max_length,
            "pad_to_multiple": pad_to_multiple,
            "fixed_shapes": fixed_shapes,
            "shortest_first": shortest_first,
            "cost": cost.value,
            "max_recurrence": max_recurrence,
            "pack": pack,
        }
    )
    measured = Profile.load(profile) if profile else None
    dataset = common.open_dataset(
        path, kind, settings, review, no_review, workers=workers, scheduler=scheduler, split=split
    )
    split = next(iter(dataset)) if split is None else split
    corpus = dataset[split]
    if not len(corpus):
        raise ValueError(f"The split {split!r} has no examples. `batchlens check` says where its rows went.")
    batching = replace(batching, by=parse_by(by, corpus.fields))
    planned = padding.plan_of(corpus, batching, seed)
    with common.progress_bar() as progress:
        trials = comparison.compare(Trials(corpus, seed, profile=measured), batching, progress=progress)
    best, listed = suggestion(trials), padding.dropped_examples(corpus, planned) if list_dropped else ()
    if output is not None:
        common.refuse_source(output, dataset)
        Recipe.of(dataset, batching, seed, split=split).save(output)

    if as_json:
        deciding = lengths.deciding_field(corpus, batching.by) or next(iter(corpus.fields))
        seconds, exportable = corpus.fields[deciding].seconds, exports.is_exportable(planned)
        document = {
            "format": 1,
            "kind": dataset.kind,
            "split": split,
            "examples": len(corpus),
            "seed": seed,
            **_figures(trials[0]),
            "notes": list(planned.notes),
            "buckets": json.loads(padding.by_bucket(planned).to_json(orient="records")),
            "largest_batches": [_shape(planned, step) for step in padding.largest_batches(planned)["step"]],
            "comparison": [{"name": trial.name, **_figures(trial)} for trial in trials],
            "suggestion": best and best.name,
            "tf_data": exports.tf_data_settings(planned) if exportable else None,
            "lhotse": exports.lhotse_settings(planned, seconds) if exportable else None,
            "lhotse_max_length": exports.lhotse_max_length(planned, seconds),
            **({"profile": _trust(measured)} if measured else {}),
            **({"dropped_examples": list(listed)} if list_dropped else {}),
        }
        print(json.dumps(document))
        return

    title = f"{dataset.path}: {dataset.kind}, {split}, {count_of(len(corpus), 'example')}"
    console.print(literal(visible(title), "bold"))
    cells = (
        "" if exports.is_exportable(planned) else f" of the longer side, cut into {trials[0].buckets} buckets"
    )
    boundaries = (
        [f"Boundaries: {','.join(map(str, planned.boundaries))}{cells}"] if planned.boundaries else []
    )
    dropped = padding.dropped_sentence(trials[0].summary.dropped)
    for line in (f"Rows: {corpus.ledger}", repr(batching), *boundaries, *planned.notes, f"Plan: {dropped}"):
        console.print(literal(f"  {visible(line)}"))
    _print_table(comparison.comparison_table(trials).to_dict("records"))
    if measured:
        console.print(literal(visible(describe(measured))))
    if best is not None:
        console.print(literal(f"{suggestion_sentence(trials[0], best)}\n  {visible(repr(best.batching))}"))
    for each in listed:
        sizes = ", ".join(f"{name} {length:,}" for name, length in each["lengths"].items())
        print(visible(f"{each['file']}:{each['line']}: {padding.REASONS[each['reason']]} ({sizes})"))
    if output is not None:
        console.print(literal(visible(f"Wrote your settings to {output}.")))


def _figures(trial: Trial) -> dict[str, Any]:
    summary, cost = trial.summary, trial.estimate
    return {
        "batching": to_dict(trial.batching),
        "boundaries": list(trial.boundaries),
        "padding": summary.padding,
        "field_padding": summary.field_padding,
        "recurrence": trial.recurrence,
        "steps": summary.steps,
        "shapes": summary.shapes,
        "largest_batch": list(summary.largest),
        "dropped": summary.dropped,
        **({"minutes": cost.seconds / 60, "peak_memory": cost.memory, "fits": cost.fits} if cost else {}),
    }


def _trust(profile: Profile) -> dict[str, Any]:
    names = ("device", "time_error", "memory_error", "safe_max_tokens")
    return {name: getattr(profile, name) for name in names}


def _shape(planned: Plan, step: int) -> dict[str, Any]:
    widths = {name: int(widths[step]) for name, widths in planned.widths.items()}
    return {"step": step, "rows": int(planned.rows[step]), "widths": widths}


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
