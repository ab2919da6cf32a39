"""`batchlens plan`: the padding page's comparison in a terminal or as JSON, and a recipe."""

from __future__ import annotations

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from loaders.batching.settings import from_dict, parse_buckets, parse_by, parse_share
from loaders.cli import common
from loaders.cli.common import console, literal
from loaders.core.spelling import visible
from loaders.profiling.result import Profile
from loaders.recipe import Recipe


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
        str | None, typer.Option(metavar="SHARE", help="Pad least within this recurrence: 0.01 or 1%.")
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
        bool, typer.Option("--list-dropped", help="List the examples that an epoch leaves out.")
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
    from loaders.cli import plan_figures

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
            "max_recurrence": None if max_recurrence is None else parse_share(max_recurrence),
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
    figures = plan_figures.measure(dataset, split, batching, seed, measured)
    if output is not None:
        common.refuse_source(output, dataset)
        Recipe.of(dataset, batching, seed, split=split).save(output)

    if as_json:
        print(json.dumps(plan_figures.as_json(figures, list_dropped)))
        return
    plan_figures.print_text(figures, list_dropped)
    if output is not None:
        console.print(literal(visible(f"Wrote your settings to {output}.")))
