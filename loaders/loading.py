"""`load`: resolve, read through the cache, obey the review, then transform rows into examples."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, Literal

import xxhash

from loaders.core import Corpus, DataError, Dataset, Finding, Question, Vocab
from loaders.core.corpus import shelf_of
from loaders.core.finding import Place, Texts, raise_first_error
from loaders.core.holdout import cut_rows
from loaders.core.phrases import option, warn
from loaders.core.sharing import Work, shared
from loaders.core.spelling import count_of
from loaders.demo import DEMO, data_path
from loaders.formats.rows import LATER
from loaders.io.access import confine, existing, file_in, folder_of, restrict_to
from loaders.io.addresses import as_path, full_path, listed_path, one_listing
from loaders.io.cache import stamp_files
from loaders.io.files import File, StoredFile
from loaders.io.shelf import CacheShelf
from loaders.io.store import Store
from loaders.io.stores import store_faults_as_errors
from loaders.io.tasks import Progress, Runner
from loaders.kinds.handing_on import with_source_rows
from loaders.kinds.holdout import holdout_notes
from loaders.kinds.kind import Kind, Reopening
from loaders.kinds.meta import with_meta, without_unwanted_errors
from loaders.kinds.plain import from_plain, to_plain
from loaders.kinds.reading import (
    FirstReading,
    corrected_reading,
    first_reading,
    refuse_other_files,
    with_later_columns,
    with_option_files,
)
from loaders.kinds.registry import KINDS
from loaders.kinds.source import Source, source_of
from loaders.kinds.source_rows import SourceRows
from loaders.kinds.spec import Spec
from loaders.kinds.tokenizing import open_tokenizers, tokenizer_places
from loaders.kinds.transforms import transformed
from loaders.kinds.truncation import truncated
from loaders.review.answers import accepted_answer, with_stored_answers
from loaders.review.apply import splits_with_ledgers, with_exclusions
from loaders.review.leftovers import with_leftovers
from loaders.review.places import ReviewFile, find_reviews, is_named
from loaders.review.placing import corrections_of, with_decisions
from loaders.review.rejected import open_errors, open_lapses, refuse_lapses
from loaders.review.storage import read_review
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.vocab_files import read_vocab
from loaders.tokenizers.vocab_formats import READINGS, VocabFormat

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
    """Read the corpus in a folder or file, also in a bucket, or a demo such as `"demo:pinyin"`.

    The kind is detected unless given, and `options` are the kind's own. A row that cannot be read raises
    `DataError`; with `on_error="skip"` it is left out and recorded in the dataset's findings.
    Where it is not sure how the data is to be read, it raises a `DataError` with `choices` either way.

    `review` is a review file to obey, True for the corpus's own if it has one, or False for none.
    An exclusion or a correction whose row may have changed is an error, and one whose row is gone a warning.
    It is an error too if a text that a correction removes still stands in another row or column.
    `within` is a folder that every file must lie in. Reading runs on `workers` local cores, or on the
    Dask cluster that `scheduler` (an address or a client) leads to.
    """
    if on_error not in ("raise", "skip"):
        raise ValueError(f"on_error must be 'raise' or 'skip', not {on_error!r}.")
    found = locate(path, kind, review=review, within=within, **options)
    return warn_of_stale(found.load(on_error, cache, Runner(workers, scheduler, progress)))


def warn_of_stale(dataset: Dataset) -> Dataset:
    if stale := open_lapses(dataset):
        more = count_of(len(stale) - 1, "more follows", "more follow")
        warn(f"{stale[0]} {more} in dataset.findings." if stale[1:] else str(stale[0]), stacklevel=3)
    return dataset


@store_faults_as_errors()
def load_vocab(
    path: PathLike, *, encoding: str | None = None, vocab_format: VocabFormat | None = None
) -> Vocab:
    """Read a vocabulary file. A repeated token or a gap in the ids raises `DataError`.

    So does a file that tools would give different ids, unless `vocab_format` names one.
    """
    from loaders.detect.vocabs import find_vocab

    if vocab_format is not None and vocab_format not in READINGS:
        raise ValueError(
            option("vocab_format") + f" must be one of {', '.join(READINGS)}; not {vocab_format!r}."
        )
    file = StoredFile(existing(as_path(path), "vocabulary file"), str(path))
    found, questions = find_vocab(file, encoding, vocab_format)
    if questions:
        raise questions[0].error()
    vocab, findings = read_vocab(found)
    raise_first_error(findings)
    return vocab


@dataclass(frozen=True)
class Located:
    """A corpus that was found but not yet read. Two are equal if loading them would give the same dataset."""

    path: Path
    spec: Spec = field(compare=False)
    #: Those that the options name, by option.
    tokenizers: Mapping[str, Tokenizer] = field(compare=False)
    #: The options that the user gave, or answered with before.
    given: tuple[tuple[str, Any], ...]
    #: `load` raises the first.
    questions: Sequence[Question] = field(compare=False)
    reviews: tuple[ReviewFile, ...]
    within: PathLike | None
    #: The first changes whenever the files or their reading do, and the second with all else.
    stamp: str
    review_stamp: str
    #: Whether the user named the review.
    named_review: bool = False
    ignores_review: bool = False
    file_versions: Mapping[File, str] = field(default_factory=dict, compare=False)

    @property
    def kind(self) -> Kind:
        return KINDS[self.spec.kind]

    @property
    def options(self) -> Any:
        return self.spec.options

    @store_faults_as_errors()
    def load(self, on_error: str, cache: bool, runner: Runner) -> Dataset:
        if self.questions:
            raise self.questions[0].error()
        kind, path = self.kind, self.path
        early = {k: v for k, v in vars(self.options).items() if k not in (*kind.uncached_options, "truncate")}
        entry = f"{kind.name}: {path}", (str(path), kind.name, early)
        source = Source(self.spec, folder_of(path), self.tokenizers, self.within, self.stamp, cache, *entry)
        with restrict_to(self.within):
            first = first_reading(replace(source, file_versions=self.file_versions), runner)
            dataset = self._attached(first.dataset, source, runner, "")
        spec, findings = with_later_columns(self.spec, dataset.findings)
        dataset = replace(
            dataset,
            path=path,
            options=dict(self.given),
            rows=dataset.splits,
            findings=findings,
            ignores_review=self.ignores_review,
            source=replace(source, spec=spec, bookmarks=first.bookmarks),
        )
        dataset = with_decisions(dataset, self.reviews, self.named_review, runner)
        dataset = self._corrected(dataset, first, corrections_of(dataset), runner)
        dataset = with_exclusions(with_meta(dataset), runner)
        dataset = with_source_rows(_with_kept_rows(dataset, spec))
        if on_error == "raise":
            refuse_lapses(dataset)
            refuse_bad_rows(dataset, _SKIP_ADVICE)
        dataset = with_leftovers(self._with_examples(dataset))
        if note := spec.ignored_note:
            dataset = replace(dataset, notes=(*dataset.notes, note))
        return dataset

    def _with_examples(self, dataset: Dataset) -> Dataset:
        transforms, limit = list(self.kind.transforms(self.options)), getattr(self.options, "truncate", None)
        if not transforms and limit is None:
            return dataset

        def build() -> tuple[Mapping[str, Corpus], tuple[str, ...]]:
            examples = truncated(reduce(transformed, transforms, replace(dataset, notes=())), limit)
            return examples.splits, examples.notes

        work = Work("examples", dataset.splits, (self.kind.name, vars(self.options)), passed=dataset.splits)
        splits, notes = shared(shelf_of(dataset.splits), work, build)
        return replace(dataset, splits=splits, notes=(*dataset.notes, *notes))

    def _corrected(
        self, plain: Dataset, first: FirstReading, corrections: dict[Place, Texts], runner: Runner
    ) -> Dataset:
        """What a corrected copy of the files would give, but with the same line numbers and ids as before.

        A correction that was made under another kind may name columns that this one lacks. It is left out.
        """
        if not corrections:
            return plain
        source, tokens = source_of(plain), dict[str, Sequence[str]]()
        for review in plain.reviews:
            tokens |= read_review(review.path).tokens
        while corrections:
            try:
                with restrict_to(self.within):
                    rows = SourceRows(source, corrections)
                    inputs = first.dataset.splits, [each.corpus for each in first.parsed.values()]
                    work = Work("corrected rows", inputs, (source.key, source.stamp, corrections, tokens))
                    read = partial(corrected_reading, first, rows, tokens, runner)
                    new = shared(shelf_of(plain.rows), work, read)
                    new = self._attached(new, source, runner, "corrected ")
            except DataError as error:
                file = error.file or ""
                if error.code != "unwritable" or not (unfit := corrections.get((file, error.line or 0))):
                    raise
                corrections = {
                    p: texts for p, texts in corrections.items() if (p[0], set(texts)) != (file, set(unfit))
                }
                continue
            return replace(
                plain,
                splits=new.splits,
                rows=new.splits,
                tables=new.tables,
                findings=tuple(_of_correction(f, corrections) for f in new.findings if f.code != LATER),
                notes=new.notes,
                corrections=corrections,
                uncorrected=plain,
            )
        return plain

    def _attached(self, dataset: Dataset, source: Source, runner: Runner, prefix: str) -> Dataset:
        def beside(name: str, stamp: str, build: Callable[[Store], Any]) -> Any:
            return source.keep(prefix + name, stamp, build)

        # The cache has the folder's name, but an address also holds its listing.
        dataset = without_unwanted_errors(replace(dataset, root=source.root), self.spec)
        dataset = self.kind.attach(dataset, self.spec, Reopening(self.within, runner, beside, source.cache))
        if not source.cache:
            return dataset
        # Corrections bring a review's text into the corpus.
        shelf = CacheShelf(source.label, (source.root, *source.paths, *(each.path for each in self.reviews)))
        return replace(dataset, splits={name: replace(each, shelf=shelf) for name, each in dataset.items()})


def _with_kept_rows(dataset: Dataset, spec: Spec) -> Dataset:
    """With the splits that `holdout` makes, and without the rows that the review excludes."""

    def build() -> tuple[list[str], Mapping[str, Corpus]]:
        return holdout_notes(spec, dataset.rows), splits_with_ledgers(cut_rows(dataset))

    inputs = dataset.rows, dataset.excluded, list(dataset.ruled_out.values())
    settings = spec.options.holdout, spec.options.holdout_by, list(dataset.ruled_out)
    notes, splits = shared(
        shelf_of(dataset.rows), Work("kept rows", inputs, settings, passed=dataset.rows), build
    )
    return replace(dataset, splits=splits, notes=(*dataset.notes, *notes))


def locate(
    path: PathLike,
    kind: str | None = None,
    *,
    review: PathLike | bool = True,
    within: PathLike | None = None,
    **options: Any,
) -> Located:
    """The first half of `load`: find the spec and the review. Answers that the review holds are obeyed."""
    # Imported here, since a job that opens a recipe guesses nothing.
    from loaders.detect.resolving import resolve

    explicit = {name: value for name, value in {"kind": kind, **options}.items() if value is not None}
    with _at(path, within) as (path, within):
        own = find_reviews(path, review)
        given = with_stored_answers(explicit, path, own)
        while True:
            rest = {name: value for name, value in given.items() if name != "kind"}
            tokenizers = open_tokenizers(path, rest)
            spec, questions = resolve(
                path, given.get("kind"), aside=tokenizer_places(path, tokenizers), **rest
            )
            implied = {n: v for n, v in KINDS[spec.kind].defaults(tokenizers).items() if n not in rest}
            spec = replace(spec, options=replace(spec.options, **implied))
            found = _located(path, spec, tokenizers, {**rest, **implied}, review, within)
            accepted = accepted_answer(questions, found.reviews)
            if accepted.items() <= given.items() or not accepted.keys() - explicit.keys():
                return replace(found, questions=questions)
            given = {**given, **accepted, **explicit}


def reopen(
    path: PathLike,
    kind: str,
    reading: Mapping[str, Any],
    *,
    review: PathLike | bool = True,
    within: PathLike | None = None,
    **options: Any,
) -> Located:
    """As `locate`, with the spec that `to_plain` once gave. Raises if the files are no longer those."""
    with _at(path, within) as (path, within):
        try:
            spec = from_plain(reading, kind, KINDS[kind].make_options(options), folder_of(path))
        except ValueError as error:
            raise DataError(f"The stored reading is damaged: {error}.", code="bad-recipe") from None
        spec = with_option_files(spec, path)
        refuse_other_files(spec, path)
        return _located(path, spec, open_tokenizers(path, options), options, review, within)


@contextmanager
def _at(path: PathLike, within: PathLike | None) -> Iterator[tuple[Path, PathLike | None]]:
    """The path in full, and the folder that reading is confined to meanwhile."""
    if isinstance(path, str) and path.startswith(DEMO):
        path = data_path(path)
        within = within and path
    # Links are not followed: a linked file's vocabulary lies beside the link.
    path = confine(full_path(path), within)
    with restrict_to(within), one_listing(), store_faults_as_errors():
        path = listed_path(path)
        try:
            if not (path.is_dir() or path.is_file()):
                is_pattern = any(mark in path.name for mark in "*{")
                advice = (
                    "Open the folder, and choose with " + option("files") + "."
                    if is_pattern
                    else "Check the path."
                )
                raise DataError("There is no such file or folder. " + advice, str(path), code="not-found")
            yield path, within
        except OSError as error:
            cause = f"This cannot be opened: {error.strerror}."
            raise DataError(cause, str(error.filename or path)) from error


def _located(
    path: Path,
    spec: Spec,
    tokenizers: Mapping[str, Tokenizer],
    given: Iterable[str],
    review: PathLike | bool,
    within: PathLike | None,
) -> Located:
    versions = {file: file.version for file in spec.files}
    source = Source(spec, folder_of(path), tokenizers, within, file_versions=versions)
    plain = to_plain(spec)
    plain.pop("ignored", None)
    stamp = f"{source.versions()}-{xxhash.xxh3_64_hexdigest(ascii((spec.kind, plain)).encode())}"
    inner = [file_in(path, name) for name in spec.ignored if name.endswith("/")]
    reviews = find_reviews(path, review, source.paths, inner)
    others = ascii((stamp_files(each.path for each in reviews), spec.passed_over))
    options = tuple((name, getattr(spec.options, name)) for name in given)
    parts = (path, spec, tokenizers, options, (), reviews, within, stamp, others)
    return Located(
        *parts, named_review=is_named(review), ignores_review=review is False, file_versions=versions
    )


def _of_correction(finding: Finding, corrections: Mapping[Place, Texts]) -> Finding:
    if finding.severity != "error" or (finding.file, finding.line) not in corrections:
        return finding
    return replace(finding, message=finding.message + " This is the row as the review corrects it.")


def refuse_bad_rows(dataset: Dataset, advice: str) -> None:
    """Raise the first error of reading that the review has not settled."""
    if len(errors := open_errors(dataset)) > 1:
        advice = f"{count_of(len(errors) - 1, 'more error follows', 'more errors follow')}. " + advice
    raise_first_error(errors, " " + advice)
