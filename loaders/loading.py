"""`load`: detect, read through the cache, obey the review, then shape rows into examples."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from loaders.core import DataError, Dataset
from loaders.core.spelling import count_of
from loaders.corpora.detect import detect
from loaders.corpora.kind import Kind, Layout
from loaders.corpora.splits import in_order
from loaders.demo import demo_path
from loaders.io.access import allowed, data_files, folder_of, restrict_to
from loaders.io.cache import cached, stamp_files, uncached
from loaders.io.merge import ReadContext
from loaders.io.store import Store
from loaders.io.tasks import Progress, Runner
from loaders.review.apply import apply_review, sort_findings
from loaders.review.decisions import Review
from loaders.review.places import find_review

PathLike = str | os.PathLike[str]

_DEMO = "demo:"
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
    path, within = _resolve(path, within)
    with restrict_to(within):
        found, settings, layout = _locate(path, kind, options)
        review_file = find_review(path, review)
        read = partial(_read, found, settings, layout, folder_of(path), runner)
        if cache:
            early = {k: v for k, v in dataclasses.asdict(settings).items() if k not in found.uncached_options}
            key, label = (str(path), found.name, early), f"{found.name}: {path}"
            dataset = cached(label, key, _stamp(layout), read)
        else:
            dataset = uncached(read)
        notes = (*dataset.notes, *_unread(path, layout))
    given = {name: getattr(settings, name) for name, value in options.items() if value is not None}
    dataset = replace(dataset, path=path, options=given, rows=dataset.splits, notes=notes)
    decisions = Review() if review_file is None else Review.open(review_file)
    if on_error == "raise":
        _raise_first_error(dataset, decisions)
    if review_file is not None:
        dataset = apply_review(dataset, decisions, review_file)
    return replace(dataset, splits={name: found.shape(corpus, settings) for name, corpus in dataset.items()})


def stamp(
    path: PathLike,
    kind: str | None = None,
    *,
    review: PathLike | bool = True,
    within: PathLike | None = None,
    **options: Any,
) -> str:
    """A text that changes whenever the files that `load` would read do, the review file included."""
    path, within = _resolve(path, within)
    with restrict_to(within):
        found, _, layout = _locate(path, kind, options)
        review_file = find_review(path, review)
        return f"{found.name}-{_stamp(layout)}-{stamp_files([review_file] if review_file else [])}"


def _resolve(path: PathLike, within: PathLike | None) -> tuple[Path, PathLike | None]:
    if isinstance(path, str) and path.startswith(_DEMO):
        folder = demo_path(path.removeprefix(_DEMO))
        return folder, None if within is None else folder
    # Links are not followed: a linked file's vocabulary lies beside the link.
    return Path(os.path.abspath(Path(path).expanduser())), within  # noqa: PTH100


def _locate(path: Path, kind: str | None, options: Mapping[str, Any]) -> tuple[Kind, Any, Layout]:
    try:
        if not (allowed(path).is_dir() or path.is_file()):
            raise DataError("There is no such file or folder. Check the path.", str(path), code="not-found")
        found, settings, layout = detect(path, kind, {k: v for k, v in options.items() if v is not None})
    except OSError as error:
        raise DataError(f"This cannot be opened: {error.strerror}.", str(error.filename or path)) from error
    for file in layout.files:
        allowed(file)
    return found, settings, layout


def _stamp(layout: Layout) -> str:
    try:
        return f"{stamp_files(layout.files)}-{layout.digest}"
    except OSError as error:
        raise DataError(f"The file cannot be opened: {error.strerror}.", str(error.filename)) from error


def _read(kind: Kind, settings: Any, layout: Layout, root: Path, runner: Runner, store: Store) -> Dataset:
    context = ReadContext(root, runner, store)
    dataset = kind.read(layout, settings, context)
    files = tuple(map(context.name, layout.files))
    # A fault in a vocabulary comes first: it is the cause of those in the rows.
    order = {name: at for at, name in enumerate(files)} | dict.fromkeys(
        map(context.name, layout.extras.values()), -1
    )
    findings = sorted(
        [*context.findings, *dataset.findings], key=lambda f: (order.get(f.file or "", 0), f.line or 0)
    )
    notes = tuple(dict.fromkeys([*layout.notes, *context.notes, *dataset.notes]))
    return replace(
        dataset,
        splits=in_order(dataset.splits),
        findings=tuple(findings),
        notes=notes,
        root=root,
        files=files,
    )


def _unread(path: Path, layout: Layout) -> list[str]:
    used = set(layout.files)
    names = [file.name for file in data_files(path) if file not in used] if path.is_dir() else []
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return [f"Not read: {', '.join(names[:_LISTED])}{more}."] if names else []


def _raise_first_error(dataset: Dataset, decisions: Review) -> None:
    errors = sort_findings(dataset, decisions, (f for f in dataset.findings if f.severity == "error")).open
    if errors:
        first = errors[0]
        more = f" {count_of(len(errors) - 1, 'more error follows', 'more errors follow')}." * (
            len(errors) > 1
        )
        advice = ' With on_error="skip", reading goes on and lists each fault in dataset.findings.'
        raise DataError(first.message + more + advice, first.file, first.line, first.code)
