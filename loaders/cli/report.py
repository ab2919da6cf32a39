"""`batchlens report`: one HTML file with the verdict, the findings and the charts."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from loaders.batching.settings import Batching, parse_buckets
from loaders.checks.run import check
from loaders.checks.summary import verdict_sentence
from loaders.cli import common
from loaders.io.atomic import write_atomic
from loaders.kinds.source import source_of


def report(
    path: common.DataPath,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file to write.")] = Path(
        "report.html"
    ),
    kind: common.KindOption = None,
    settings: common.SetOption = None,
    against: common.AgainstOption = None,
    split: Annotated[str | None, typer.Option(help="The split to chart. The first by default.")] = None,
    batch_size: Annotated[int | None, typer.Option(min=1, help="Rows in a batch. 32 by default.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The most cells in a batch.")] = None,
    buckets: Annotated[
        str, typer.Option(metavar="K|A,B,C", help="A number of buckets, or boundaries.")
    ] = "5",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    review: common.ReviewOption = None,
    no_review: common.NoReviewOption = False,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Write a report that opens offline. The exit status is 0 whatever its verdict."""
    from loaders.report.as_html import report_html

    rows = batch_size or (None if max_tokens else 32)
    batching = Batching(batch_size=rows, max_tokens=max_tokens, buckets=parse_buckets(buckets))
    dataset = common.open_dataset(
        path, kind, settings, review, no_review, workers=workers, scheduler=scheduler, split=split
    )
    common.refuse_source(output, dataset, against or ())
    with common.progress_bar() as progress:
        result = check(
            dataset, against=against or (), workers=workers, scheduler=scheduler, progress=progress
        )
    write_atomic(output, report_html(result, batching, seed, split), source_of(dataset).readers)
    common.console.print(common.literal(f"{verdict_sentence(result)}\nWrote {output}"))
