"""`load`: detect, read through the cache, obey the review, then transform rows into examples."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from loaders.core import DataError, Dataset
from loaders.core.finding import raise_first_error
from loaders.core.spelling import count_of
from loaders.corpora.context import ReadContext
from loaders.corpora.detect import detect
from loaders.corpora.kind import Kind, Layout
from loaders.corpora.splits import in_order
from loaders.demo import DEMO, data_path
from loaders.io.access import Listing, allowed, folder_of, restrict_to
from loaders.io.cache import cached, stamp_files, uncached
from loaders.io.store import Store
from loaders.io.tasks import Progress, Runner
from loaders.review.apply import apply_review, sort_findings
from loaders.review.decisions import Review
from loaders.review.places import find_review

PathLike = str | os.PathLike[str]

_LISTED = 5


def load(
    path: PathLike,
    kind: str | None = None,
    on_error: Literal["raise", "skip"] = "raise",
    *,
    review: PathLike | bool = True,
    cache: bool = True,
    within: PathLike | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Dataset:
    """Read the corpus in a folder or file, or a demo such as `"demo:pinyin"`.

    The kind is detected unless given, and `options` are the kind's own. A row that cannot be read raises
    `DataError`; with `on_error="skip"` it is left out and recorded in the dataset's findings.

    `review` is a review file to obey, True for the corpus's own if it has one, or False for none.
    `within` is a folder that every file must lie in. Reading runs on `workers` local cores, or on the
    Dask cluster that `scheduler` (an address or a client) leads to.
    """
    if on_error not in ("raise", "skip"):
        raise ValueError(f"on_error must be 'raise' or 'skip', not {on_error!r}.")
    runner = Runner(workers, scheduler, progress)
    return locate(path, kind, review=review, within=within, **options).load(on_error, cache, runner)


@dataclass(frozen=True)
class Located:
    """A corpus that was found but not yet read. Two are equal if loading them would give the same dataset."""

    path: Path
    kind: Kind
    options: Any
    #: The names of the options that the user gave.
    given: tuple[str, ...]
    review: Path | None
    within: PathLike | None
    #: Each changes whenever the files do.
    stamp: str
    review_stamp: str
    layout: Layout = field(compare=False)
    #: The names of the files beside the corpus that are no part of it.
    unread: tuple[str, ...]

    def load(self, on_error: str, cache: bool, runner: Runner) -> Dataset:
        kind, path = self.kind, self.path
        read = partial(_read, kind, self.options, self.layout, folder_of(path), runner)
        early = {k: v for k, v in vars(self.options).items() if k not in kind.uncached_options}
        key, label = (str(path), kind.name, early), f"{kind.name}: {path}"
        with restrict_to(self.within):
            dataset = cached(label, key, self.stamp, read) if cache else uncached(read)
        more = f" and {len(self.unread) - _LISTED:,} more" * (len(self.unread) > _LISTED)
        notes = dataset.notes + (f"Not read: {', '.join(self.unread[:_LISTED])}{more}.",) * bool(self.unread)
        given = {name: getattr(self.options, name) for name in self.given}
        dataset = replace(dataset, path=path, options=given, rows=dataset.splits, notes=notes)
        decisions = Review() if self.review is None else Review.open(self.review)
        if on_error == "raise":
            _refuse_bad_rows(dataset, decisions)
        if self.review is not None:
            dataset = apply_review(dataset, decisions, self.review)
        for transform in kind.transforms(self.options):
            dataset = replace(dataset, splits={name: transform(corpus) for name, corpus in dataset.items()})
        return dataset


def locate(
    path: PathLike,
    kind: str | None = None,
    *,
    review: PathLike | bool = True,
    within: PathLike | None = None,
    **options: Any,
) -> Located:
    """The first half of `load`: detect the kind, and find its files and its review."""
    if isinstance(path, str) and path.startswith(DEMO):
        path = data_path(path)
        within = within and path
    # Links are not followed: a linked file's vocabulary lies beside the link.
    path = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100
    given = {name: value for name, value in options.items() if value is not None}
    with restrict_to(within):
        try:
            if not (allowed(path).is_dir() or path.is_file()):
                raise DataError(
                    "There is no such file or folder. Check the path.", str(path), code="not-found"
                )
            found, settings, layout = detect(listing := Listing(path), kind, given)
            used = set(layout.files)
            unread = tuple(file.name for file in listing.files() if file != path and file not in used)
            stamp = f"{stamp_files(map(allowed, layout.files))}-{layout.digest}"
            file = find_review(path, review)
            review_stamp = stamp_files([file] if file else [])
        except OSError as error:
            cause = f"This cannot be opened: {error.strerror}."
            raise DataError(cause, str(error.filename or path)) from error
    return Located(path, found, settings, tuple(given), file, within, stamp, review_stamp, layout, unread)


def _read(kind: Kind, settings: Any, layout: Layout, root: Path, runner: Runner, store: Store) -> Dataset:
    context = ReadContext(root, runner, store)
    sources = {split: list(kind.open(files, layout, settings)) for split, files in layout.splits.items()}
    dataset = kind.read(sources, layout, settings, context)
    files = tuple(map(context.name, layout.files))
    # A fault in a vocabulary comes first: it is the cause of those in the rows.
    order = {name: at for at, name in enumerate(files)} | {
        context.name(f): -1 for f in layout.extras.values()
    }
    findings = [*context.findings, *dataset.findings]
    findings.sort(key=lambda finding: (order.get(finding.file or "", 0), finding.line or 0))
    notes = tuple(dict.fromkeys([*layout.notes, *context.notes, *dataset.notes]))
    splits = in_order(dataset.splits)
    return replace(dataset, splits=splits, findings=tuple(findings), notes=notes, root=root, files=files)


def _refuse_bad_rows(dataset: Dataset, decisions: Review) -> None:
    errors = sort_findings(dataset, decisions, (f for f in dataset.findings if f.severity == "error")).open
    more = f" {count_of(len(errors) - 1, 'more error follows', 'more errors follow')}." * (len(errors) > 1)
    advice = ' With on_error="skip", reading goes on and lists each fault in dataset.findings.'
    raise_first_error(errors, more + advice)
