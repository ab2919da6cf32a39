"""`batchlens plan`: the padding page's comparison in a terminal or as JSON, and a recipe."""

from __future__ import annotations

import json
import shlex
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from loaders.batching.caps import at_stake, held_back, room
from loaders.batching.settings import Batching, from_dict, parse_buckets, parse_by, parse_share, to_dict
from loaders.cli import common
from loaders.cli.common import console, literal
from loaders.cli.recipes import read_recipe
from loaders.core import Corpus, Dataset
from loaders.core.spelling import listed, visible
from loaders.core.splits import is_held_out, unnamed_rivals
from loaders.kinds.reading import files_to_train_on
from loaders.kinds.source import Source
from loaders.profiling.result import Profile
from loaders.recipe.blends import open_recipe, recipe_of
from loaders.recipe.files import is_recipe, refuse_other_file
from loaders.recipe.renewing import cap_sentences, differences


class Cost(StrEnum):
    linear = "linear"
    quadratic = "quadratic"


def plan(
    path: Annotated[
        str,
        typer.Argument(
            metavar="PATH", help="A folder, a file, a demo, or a recipe, whose settings flags then replace."
        ),
    ],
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
    pad_to_multiple: Annotated[
        int | None, typer.Option(help="Round widths up to a multiple of this.")
    ] = None,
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
    cost: Annotated[Cost | None, typer.Option(help="What a search minimises. Linear by default.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the shuffle. 0 by default.")] = None,
    profile: Annotated[
        Path | None, typer.Option(help="Estimate minutes and memory from a file that loaders.profile saved.")
    ] = None,
    list_dropped: Annotated[
        bool, typer.Option("--list-dropped", help="List the examples that an epoch leaves out.")
    ] = False,
    as_json: common.JsonOption = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", help="Write a recipe to this file. With a recipe as PATH, this renews it."
        ),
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

    old = open_recipe(path) if is_recipe(path) else None
    flags = {
        "buckets": parse_buckets(buckets),
        "shuffle": False if no_shuffle else None,
        "drop_last": drop_last or None,
        "max_length": max_length,
        "pad_to_multiple": pad_to_multiple,
        "fixed_shapes": fixed_shapes or None,
        "shortest_first": shortest_first or None,
        "cost": cost and cost.value,
        "max_recurrence": None if max_recurrence is None else parse_share(max_recurrence),
        "pack": pack,
    }
    given = {name: value for name, value in flags.items() if value is not None}
    if old is None or (batch_size, max_tokens, max_rows) != (None, None, None):
        given |= _size(batch_size, max_tokens, max_rows)
    batching = from_dict((to_dict(old.batching) if old else {}) | given)
    measured = Profile.load(profile) if profile else None
    if old is None:
        dataset = common.open_dataset(
            path, kind, settings, review, no_review, workers=workers, scheduler=scheduler, split=split
        )
    else:
        dataset = read_recipe(old, kind, settings, review, no_review, workers=workers, scheduler=scheduler)
        split, seed = split or old.split, old.seed if seed is None else seed
        dataset = common.with_split(dataset, split)
    split = split or _default_split(dataset, writes=output is not None)
    corpus, seed = dataset[split], seed or 0
    if not len(corpus):
        raise ValueError(f"The split {split!r} has no examples. `batchlens check` says where its rows went.")
    if by is not None:
        batching = replace(batching, by=parse_by(by, corpus.fields))
    changes = old.changes(dataset) if old else []
    if output is not None:
        common.refuse_source(output, dataset)
        refuse_other_file(output)
        new = recipe_of(dataset, batching, seed, split=split)
        changes = differences(old, new, dataset) if old else []
        changes += cap_sentences(dataset, batching, new.batching)
    if old is not None and max_length is None:
        changes += _outgrown_cap(corpus, old.batching, batching)
    figures = plan_figures.measure(dataset, split, batching, seed, measured)
    if output is not None:
        if not len(figures.plan):
            raise ValueError(
                "These settings give no batch, so no recipe is written. Rows: "
                f"{corpus.ledger_without(figures.plan.dropped)}. Change the setting that drops them."
            )
        new.save(output)

    if as_json:
        print(json.dumps(plan_figures.as_json(figures, list_dropped) | {"changes": changes}))
        return
    plan_figures.print_text(figures, list_dropped)
    if old is not None:
        changes = changes or ["Nothing has changed since the recipe was made."]
    if output is not None:
        changes.append(f"Wrote {'the renewed recipe' if old else 'your settings'} to {output}.")
    for line in changes:
        console.print(literal(visible(line)))


def _size(batch_size: int | None, max_tokens: int | None, max_rows: int | None) -> dict[str, Any]:
    if (batch_size is None) == (max_tokens is None):
        raise ValueError(
            "Give either --batch-size N or --max-tokens N. --max-rows caps the rows of a budget."
        )
    if max_rows is not None and max_tokens is None:
        raise ValueError("--max-rows goes with --max-tokens. With --batch-size, leave it out.")
    return {"batch_size": max_rows if batch_size is None else batch_size, "max_tokens": max_tokens}


def _outgrown_cap(corpus: Corpus, old: Batching, new: Batching) -> list[str]:
    """A sentence if the rows or the budget have grown, but the recipe's `max_length` has not."""
    if (room(new, corpus.fields) or 0) <= (room(old, corpus.fields) or 0) or not len(
        rows := held_back(corpus, new)
    ):
        return []
    return [
        f"max_length is still {new.max_length}, and leaves out {at_stake(corpus, rows)}. They would now fit. "
        f"To keep them, add --max-length {room(new, corpus.fields)}"
    ]


def _default_split(dataset: Dataset, writes: bool) -> str:
    """A file that was opened by its own name is the user's choice, whatever it is called."""
    first = next(iter(dataset))
    if writes and is_held_out(first) and not dataset.path.is_file():
        raise ValueError(
            f"The data has no training split, only {listed(list(dataset))}. To train on one all the same, "
            f"name it: --split {shlex.quote(first)}"
        )
    if writes and (rivals := unnamed_rivals(dataset)):
        if isinstance(dataset.source, Source) and dataset.source.spec.split_by:
            raise ValueError(
                f"None of the splits {listed([first, *rivals])} is named train. To train on one, name it: "
                f"--split {shlex.quote(first)}. To train on them all: --set split_column=none"
            )
        every = files_to_train_on(dataset.source.spec) if isinstance(dataset.source, Source) else "train=*"
        raise ValueError(
            f"No file is named as the training split, and {listed([first, *rivals])} are separate splits. "
            "To train on one, choose its file with --set files=NAME. To train on them all: "
            f"--set {shlex.quote(f'files={every}')}"
        )
    return first
