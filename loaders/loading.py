"""`load`: detect, read through the cache, obey the review, then transform rows into examples."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from loaders.core import DataError, Dataset, Finding
from loaders.core.finding import ASSUMED, Place, Texts, raise_first_error
from loaders.core.spelling import count_of, listed
from loaders.core.values import convert, hints
from loaders.corpora.context import ReadContext, by_file
from loaders.corpora.correcting import Source, corrections_stamp
from loaders.corpora.detect import detect
from loaders.corpora.kind import Kind, Layout, Reopening
from loaders.corpora.offers import offer_for
from loaders.corpora.splits import in_order
from loaders.corpora.tokenizing import open_tokenizers, tokenizer_places, with_tokenizers
from loaders.corpora.truncation import truncated
from loaders.demo import DEMO, data_path
from loaders.formats.options import FileOptions
from loaders.io.access import allowed, folder_of, restrict_to
from loaders.io.cache import cached, stamp_files, uncached
from loaders.io.listing import Listing
from loaders.io.permissions import Readers
from loaders.io.store import Store
from loaders.io.tasks import Progress, Runner
from loaders.review.apply import STALE, sort_findings, without_excluded
from loaders.review.places import ReviewFile, find_reviews, is_named
from loaders.review.placing import corrections_of, with_decisions
from loaders.review.rejected import open_errors

PathLike = str | os.PathLike[str]

_SKIP_ADVICE = 'With on_error="skip", reading goes on and lists each fault in dataset.findings.'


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
    A guess about the format is a finding too, and unless errors are skipped, also a `UserWarning`.

    `review` is a review file to obey, True for the corpus's own if it has one, or False for none.
    An exclusion or a correction whose row is not found gives a `UserWarning`.
    `within` is a folder that every file must lie in. Reading runs on `workers` local cores, or on the
    Dask cluster that `scheduler` (an address or a client) leads to.
    """
    if on_error not in ("raise", "skip"):
        raise ValueError(f"on_error must be 'raise' or 'skip', not {on_error!r}.")
    runner = Runner(workers, scheduler, progress)
    dataset = locate(path, kind, review=review, within=within, **options).load(on_error, cache, runner)
    if stale := sort_findings(dataset, (f for f in dataset.findings if f.code == STALE)).open:
        more = f" {count_of(len(stale) - 1, 'more follows', 'more follow')} in dataset.findings." * (
            len(stale) > 1
        )
        warnings.warn(f"{stale[0]}{more}", stacklevel=2)
    return dataset


@dataclass(frozen=True)
class Located:
    """A corpus that was found but not yet read. Two are equal if loading them would give the same dataset."""

    path: Path
    kind: Kind
    options: Any
    #: The names of the options that the user gave.
    given: tuple[str, ...]
    reviews: tuple[ReviewFile, ...]
    within: PathLike | None
    #: Each changes whenever the files do.
    stamp: str
    review_stamp: str
    layout: Layout = field(compare=False)
    #: The names of the files beside the corpus that are no part of it.
    unread: tuple[str, ...]
    #: What was guessed, which differs if the kind is named.
    doubts: tuple[Finding, ...]
    #: Whether each file is a split, in place of what they are together.
    by_file: bool = False
    #: Whether the user named the review.
    named_review: bool = False
    ignores_review: bool = False

    def load(self, on_error: str, cache: bool, runner: Runner) -> Dataset:
        kind, path, layout = self.kind, self.path, self.layout
        dataset = self._cached(cache, runner)
        given = {name: getattr(self.options, name) for name in self.given}
        review = {name: getattr(self, name) for name in ("reviews", "named_review", "ignores_review")}
        reopen = partial(_load_by_file, path, kind.name, given, review, self.within, on_error, cache)
        dataset = replace(
            dataset,
            path=path,
            options=given,
            rows=dataset.splits,
            findings=(*layout.doubts, *dataset.findings),
            notes=dataset.notes + (f"Not read: {listed(self.unread)}.",) * bool(self.unread),
            aliases=frozenset(layout.by_file.splits if layout.by_file else ()) - set(dataset),
            by_file=reopen,
            ignores_review=self.ignores_review,
            source=Source(kind.name, self.options, layout, folder_of(path), self.within, self.stamp, cache),
        )
        if (offer := offer_for(dataset)) and offer.note not in dataset.notes:
            dataset = replace(dataset, notes=(*dataset.notes, offer.note))
        dataset = with_decisions(dataset, self.reviews, self.named_review)
        dataset = self._obeying(dataset, corrections_of(dataset), cache, runner)
        if on_error == "raise":
            refuse_bad_rows(dataset, _SKIP_ADVICE)
        dataset = without_excluded(dataset)
        for transform in kind.transforms(self.options):
            dataset = replace(dataset, splits={name: transform(corpus) for name, corpus in dataset.items()})
        return truncated(dataset, getattr(self.options, "truncate", None))

    def _obeying(
        self, dataset: Dataset, corrections: dict[Place, Texts], cache: bool, runner: Runner
    ) -> Dataset:
        """A correction that was made under another kind may name columns that this one lacks."""
        try:
            return self.corrected(dataset, corrections, cache, runner)
        except DataError as error:
            if error.code != "unwritable" or not (
                unfit := corrections.get((error.file or "", error.line or 0))
            ):
                raise
            file = error.file
        others = {at: texts for at, texts in corrections.items() if (at[0], set(texts)) != (file, set(unfit))}
        return self._obeying(dataset, others, cache, runner)

    def corrected(
        self, dataset: Dataset, corrections: Mapping[Place, Texts], cache: bool, runner: Runner
    ) -> Dataset:
        """The dataset, before any exclusion or transform, read again with other texts in some rows.

        It holds what a corrected copy of the files would, but with the same line numbers and ids as before.
        """
        plain = dataset.uncorrected or dataset
        if not corrections:
            return plain
        new, old = self._cached(cache, runner, corrections, plain), plain.notes
        # Reading gives as many notes as before, and those that `load` has added follow them.
        return replace(
            plain,
            splits=new.splits,
            rows=new.splits,
            tables=new.tables,
            findings=(*self.layout.doubts, *(_of_correction(f, corrections) for f in new.findings)),
            notes=new.notes + old[len(new.notes) :],
            corrections=corrections,
            uncorrected=plain,
        )

    def _cached(
        self,
        cache: bool,
        runner: Runner,
        corrections: Mapping[Place, Texts] | None = None,
        uncorrected: Dataset | None = None,
    ) -> Dataset:
        """A corpus has one entry in the cache, and one more for its latest corrections."""
        kind, path = self.kind, self.path

        def read(store: Store) -> Dataset:
            rows = corrections or {}
            texts = [text for each in rows.values() for _, text in sorted(each.items())]
            context = ReadContext(folder_of(path), runner, store, [], [], by_file(rows), uncorrected, texts)
            return _read(kind, self.options, self.layout, context)

        early = {k: v for k, v in vars(self.options).items() if k not in (*kind.uncached_options, "truncate")}
        key, label = (str(path), kind.name, early, self.by_file), f"{kind.name}: {path}"

        keep = partial(cached, readers=Readers.of([folder_of(path), *self.layout.files]))

        def beside(name: str, stamp: str, build: Callable[[Store], Any]) -> Any:
            own = (*key, name, bool(corrections))
            return keep(f"{label} ({name})", own, stamp, build) if cache else uncached(build)

        with restrict_to(self.within):
            if cache and corrections:
                stamp = f"{self.stamp}-{corrections_stamp(corrections)}"
                dataset = keep(f"{label} (corrected)", (*key, "corrected"), stamp, read)
            else:
                dataset = keep(label, key, self.stamp, read) if cache else uncached(read)
            return kind.attach(dataset, self.options, self.layout, Reopening(self.within, runner, beside))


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
            tokenizers = open_tokenizers(path, given)
            patterns = convert(given.get("files"), hints(FileOptions)["files"])
            listing = Listing(path, patterns, tokenizer_places(path, tokenizers))
            found, settings, layout = detect(listing, kind, given)
            layout = with_tokenizers(layout, tokenizers)
            used = set(layout.files)
            unread = tuple(file.name for file in listing.everything() if file not in used)
            stamp = layout.stamp()
            reviews = find_reviews(path, review, layout.files, listing.folders())
            review_stamp = stamp_files(each.path for each in reviews)
        except OSError as error:
            cause = f"This cannot be opened: {error.strerror}."
            raise DataError(cause, str(error.filename or path)) from error
    parts = (path, found, settings, tuple(given), reviews, within, stamp, review_stamp, layout, unread)
    return Located(*parts, layout.doubts, named_review=is_named(review), ignores_review=review is False)


def _load_by_file(
    path: Path, kind: str, options: Any, review: Any, within: PathLike | None, on_error: str, cache: bool
) -> Dataset:
    found = locate(path, kind, review=False, within=within, **options)
    layout = found.layout.by_file or found.layout
    with restrict_to(within):
        found = replace(found, layout=layout, stamp=layout.stamp(), unread=(), by_file=True, **review)
    return found.load(on_error, cache, Runner())


def _read(kind: Kind, settings: Any, layout: Layout, context: ReadContext) -> Dataset:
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
    return replace(
        dataset, splits=splits, findings=tuple(findings), notes=notes, root=context.root, files=files
    )


def _of_correction(finding: Finding, corrections: Mapping[Place, Texts]) -> Finding:
    if finding.severity != "error" or (finding.file, finding.line) not in corrections:
        return finding
    return replace(finding, message=f"{finding.message} This is the row as the review corrects it.")


def refuse_bad_rows(dataset: Dataset, advice: str) -> None:
    """Raise the first error of reading that the review has not settled, and warn of each such guess."""
    for guess in sort_findings(dataset, (f for f in dataset.findings if f.code == ASSUMED)).open:
        warnings.warn(str(guess), stacklevel=4)
    if len(errors := open_errors(dataset)) > 1:
        advice = f"{count_of(len(errors) - 1, 'more error follows', 'more errors follow')}. {advice}"
    raise_first_error(errors, f" {advice}")
