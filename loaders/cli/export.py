"""`batchlens export`: a clean copy of the reviewed data."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from loaders.cli import common
from loaders.core.spelling import count_of, listed
from loaders.export.copying import write_copy
from loaders.io.tasks import Runner


def export(
    path: common.DataPath,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or an empty folder.")],
    kind: common.KindOption = None,
    settings: common.SetOption = None,
    review: common.ReviewOption = None,
    no_review: common.NoReviewOption = False,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Write the data again in its own format, corrected, and without excluded rows."""
    dataset = common.open_dataset(
        path, kind, settings, review, no_review, workers=workers, scheduler=scheduler
    )
    with common.progress_bar() as progress:
        copy = write_copy(dataset, output, Runner(workers, scheduler, progress))
    lines = [str(copy.rows)]
    if copy.left_behind:
        lines.append(f"Not copied: {listed(copy.left_behind)}.")
    lines.append(f"Wrote {count_of(len(copy.files), 'file')} to {output}.")
    lines.append(f"{copy.changelog} lists each change. It holds the old texts, so do not hand it on.")
    common.console.print(common.literal("\n".join(lines)))
    for message in copy.warnings:
        common.errors.print(common.literal(f"Warning: {message}", "yellow"))
