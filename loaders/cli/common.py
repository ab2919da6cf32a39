"""What the commands share: options, opening a dataset, progress, and printing users' text as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as ProgressBar
from rich.text import Text

from loaders.blended import BlendedDataset
from loaders.core import Dataset
from loaders.core.spelling import visible
from loaders.core.values import hints
from loaders.io.addresses import Address, local_path
from loaders.io.files import StoredFile
from loaders.io.tasks import Progress
from loaders.kinds.registry import KINDS
from loaders.loading import load

console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
errors = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

DataPath = Annotated[
    str,
    typer.Argument(
        metavar="PATH", help="A folder or a file, also in a bucket, or a demo such as demo:pinyin."
    ),
]
DataOrRecipe = Annotated[
    str,
    typer.Argument(
        metavar="PATH", help="A folder or a file, also in a bucket, a demo such as demo:pinyin, or a recipe."
    ),
]
SourceOption = Annotated[
    str | None, typer.Option("--source", metavar="NAME", help="Only this source of a blend's recipe.")
]
KindOption = Annotated[str | None, typer.Option("--kind", help=f"{', '.join(KINDS)}. Detected by default.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="OPTION=VALUE", help="An option of the kind. Repeatable.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON to standard output.")]
ReviewOption = Annotated[
    Path | None, typer.Option("--review", help="A review file, in place of the corpus's own.")
]
AgainstOption = Annotated[
    list[Path] | None,
    typer.Option("--against", metavar="PATH", help="A benchmark's file or folder, to look for. Repeatable."),
]
NoReviewOption = Annotated[bool, typer.Option("--no-review", help="Ignore the corpus's review file.")]
WorkersOption = Annotated[
    int | None, typer.Option("--workers", min=1, help="Local cores to use. All by default.")
]
SchedulerOption = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."),
]


def literal(text: str, style: str = "") -> Text:
    """Text that cannot act on the terminal: no markup, and control characters written out."""
    return Text("\n".join(map(visible, text.split("\n"))), style)


def open_dataset(
    path: str,
    kind: str | None = None,
    settings: Sequence[str] | None = None,
    review: Path | None = None,
    no_review: bool = False,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    split: str | None = None,
) -> Dataset:
    """Read past bad rows, with a progress bar. `settings` are the values of --set."""
    options = parse_settings(settings)
    with progress_bar() as progress:
        where: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "progress": progress}
        dataset = load(path, kind, "skip", review=chosen_review(review, no_review), **where, **options)
    return with_split(dataset, split)


def parse_settings(settings: Sequence[str] | None) -> dict[str, Any]:
    known = dict.fromkeys(name for each in KINDS.values() for name in hints(each.options))
    options: dict[str, Any] = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals or name not in known:
            raise ValueError(
                f"--set takes OPTION=VALUE, not {setting!r}. The options are: {', '.join(known)}."
            )
        options[name] = value
    return options


def with_split(dataset: Dataset, split: str | None) -> Dataset:
    if split is not None and split not in dataset:
        raise ValueError(f"There is no split {split!r}. The splits are: {', '.join(dataset)}.")
    return dataset


def chosen_review(review: Path | None, no_review: bool) -> Path | bool:
    if review is not None and no_review:
        raise ValueError("Give --review or --no-review, not both.")
    return review or not no_review


def print_some(lines: Sequence[str], total: int) -> None:
    for line in lines:
        console.print(literal(f"  {visible(line)}"))
    if total > len(lines):
        console.print(literal(f"  and {total - len(lines):,} more", "dim"))


def refuse_source(output: Path, dataset: Dataset, against: Sequence[Path] = ()) -> None:
    """Stop an output path from replacing a file that was read."""
    if isinstance(dataset, BlendedDataset):
        for source in dataset.sources.values():
            refuse_source(output, source)
    sources = [
        *(StoredFile.named(dataset.root, name).path for name in dataset.files),
        *(each.path for each in dataset.reviews),
    ]
    on_disk = [source for source in sources if not isinstance(source, Address)]
    if local_path(output).exists() and any(map(output.samefile, on_disk)):
        raise ValueError(f"{output} is one of the corpus's own files. Choose another path to write to.")
    benchmarks = (*dataset.benchmarks, *against)
    if any(output.resolve().is_relative_to(each.expanduser().resolve()) for each in benchmarks):
        raise ValueError(f"{output} would change a benchmark. Choose another path to write to.")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal. It leaves nothing behind."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with ProgressBar(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("", total=None)
        yield lambda label, done, total: bar.update(
            task, description=visible(label), completed=done, total=total or None
        )
