"""Change a review file. Each change starts from the file as it is now, under a lock that processes share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from loaders.core import DataError, Dataset
from loaders.core.dataset import Review
from loaders.core.decisions import Decision, Placed
from loaders.core.finding import Place
from loaders.io.access import confine, folder_of, is_writable
from loaders.io.atomic import write_atomic
from loaders.io.limits import MAX_REVIEW_BYTES, size_text
from loaders.io.listing import Listing
from loaders.io.permissions import Readers
from loaders.io.tasks import collector_paused
from loaders.kinds.source import source_of
from loaders.review.answers import answer_path, stored_answers, with_answer
from loaders.review.apply import STALE
from loaders.review.locating import locate
from loaders.review.matching import Matcher
from loaders.review.places import ReviewFile, find_reviews, is_private, writable_review
from loaders.review.placing import place_in
from loaders.review.storage import Answer, read_answers, read_review, review_text

#: What a decision is about. A review holds one decision for each.
Subject = tuple[object, ...]

_LOCK_SECONDS = 120


def review_file(dataset: Dataset, within: Path | None = None) -> Path:
    """Where decisions on this dataset go."""
    file = dataset.review if dataset.named_review and dataset.review else writable_review(dataset.path)
    return file if is_private(file) else confine(file, within)


@collector_paused()
def record(dataset: Dataset, decisions: Sequence[Decision], within: Path | None = None) -> int:
    """Save decisions that name their rows as they stand today. Returns how many there are, repeats aside.

    A second decision on the same thing replaces the first, but keeps its note if it has none.
    """
    new, matcher = {subject(d, (d.file, d.line)): d for d in decisions}, Matcher(dataset)
    sources = {d.row.source for d in decisions} - {0}
    seen = {(d.changes, place) for d, place in dataset.decisions if d.changes}

    def add(stored: list[Placed]) -> list[Decision]:
        kept, twins, number = [], [], 1 + max((old.number for old, _ in stored), default=0)
        new.update({key: d._replace(number=number) for key, d in new.items() if d.changes and not d.number})
        for old, place in stored:
            if (key := subject(old, place or (old.file, old.line))) in new and (place or not old.row.source):
                _refuse_lost_update(seen, old, place)
                new[key] = new[key]._replace(note=new[key].note or old.note, number=old.number)
            elif place and (old.row.source in sources or not old.row.source):
                twins.append((old, place))  # The copies may be numbered anew, and format 1 lacks a hash.
            else:
                kept.append(old)
        return [*kept, *renamed(matcher, twins), *new.values()]

    notes = {subject(d, place): d.note for d, place in dataset.decisions if d.note and place}
    new = {key: d._replace(note=notes[key]) if not d.note and key in notes else d for key, d in new.items()}
    if new:
        _change(dataset, ReviewFile(review_file(dataset, within), dataset.root, dataset.root), add)
    return len(new)


def undo(dataset: Dataset, decisions: Iterable[Decision], within: Path | None = None) -> int:
    """Take some of `dataset.decisions` out of whichever files hold them. Returns how many."""
    unwanted = set(decisions)
    held = {review: unwanted.intersection(review.read()) for review in dataset.reviews}
    holders = [review for review, found in held.items() if found]
    for review in holders:
        if not is_private(review.path):
            _refuse_read_only(confine(review.path, within))
    for review in holders:
        exchange(dataset, review, unwanted, [], within)
    return len(set().union(*held.values()))


def exchange(
    dataset: Dataset,
    review: Review,
    going: Collection[Decision],
    coming: Sequence[Decision],
    within: Path | None = None,
) -> None:
    """Take some decisions out of one review, and put others in as they are."""
    if not is_private(review.path):
        confine(review.path, within)
    _change(dataset, review, lambda stored: [*(d for d, _ in stored if d not in going), *coming])


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Keep other processes and threads from changing a review. The thread that holds it may nest it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    _refuse_read_only(file)
    real = file.resolve()
    lock = FileLock(real.with_name(f".{real.name}.lock"), timeout=_LOCK_SECONDS, is_singleton=True)
    try:
        lock.acquire()
    except (Timeout, NotImplementedError, OSError) as error:
        why = "Another process holds it" if isinstance(error, Timeout) else "The file system refuses it"
        raise DataError(
            f"The review cannot be locked. {why}. Nothing was saved.", lock.lock_file, code="bad-review"
        ) from error
    try:
        yield
    finally:
        lock.release()


def record_answer(
    path: Path, options: Mapping[str, str], review: Path | None = None, within: Path | None = None
) -> Path:
    """Save an answer about the data at `path` in its review, or in the named one. Returns that file."""
    file = review or writable_review(path)
    _change_answers(path, file, partial(with_answer, new=Answer(answer_path(path), options)), within)
    return file


def forget_answers(path: Path, review: Path | None = None, within: Path | None = None) -> None:
    for each in find_reviews(path, review or True):
        if stored_answers(path, [each]):
            _change_answers(
                path, each.path, lambda old: [a for a in old if a.path != answer_path(path)], within
            )


def _change_answers(
    path: Path, file: Path, edit: Callable[[list[Answer]], list[Answer]], within: Path | None
) -> None:
    with locked(file if is_private(file) else confine(file, within)):
        guards = [folder_of(path)] if is_private(file) else []
        readers = Readers.of([*guards, *([file] if file.exists() else Listing(path).files()[:1])])
        write_atomic(file, review_text(read_review(file), edit(read_answers(file))), readers)


def carry_over(old: Dataset, new: Dataset, within: Path | None = None) -> int:
    """Save in the review of `new` the decisions on `old` that find their row there. Returns how many."""
    matcher, decisions = Matcher(new), [d for d, _ in old.decisions]
    made = {subject(d, place) for d, place in new.decisions if place}
    found = zip(decisions, locate(matcher, decisions), strict=True)
    return record(
        new, renamed(matcher, [(d, at) for d, at in found if at and subject(d, at) not in made]), within
    )


def acceptances_for_copy(dataset: Dataset) -> list[Decision]:
    """What was accepted, by the names that its rows have in a clean copy. They quote only what that holds."""
    rows = {
        split: corpus.take(np.delete(np.arange(len(corpus)), dataset.excluded.get(split, [])))
        for split, corpus in dataset.rows.items()
    }
    matcher = Matcher(replace(dataset, rows=rows, findings=(), uncorrected=None))
    accepted = [(d, place) for d, place in dataset.decisions if d.action == "accept"]
    decisions = renamed(matcher, [(d, place) for d, place in accepted if place and matcher.row(place)])
    decisions += [
        d._replace(text="") for d, at in accepted if not at and not d.row.source and d.code != STALE
    ]
    return [d._replace(pattern="") for d in decisions]


def renamed(matcher: Matcher, decisions: Sequence[tuple[Decision, Place]]) -> list[Decision]:
    """The decisions, each with the name of the row at its place."""
    names = matcher.identify([place for _, place in decisions])
    return [
        d._replace(file=file, line=line, row=row, text=text, partner=matcher.partner(file))
        for (d, (file, line)), (row, text) in zip(decisions, names, strict=True)
    ]


def subject(d: Decision, place: Place) -> Subject:
    if d.action != "accept":
        return d.action, place
    return d.code, place, d.position, 0 if d.row.source else d.row.content


def _refuse_lost_update(
    seen: Collection[tuple[object, Place | None]], old: Decision, place: Place | None
) -> None:
    if old.action == "correct" and place and (old.changes, place) not in seen:
        cause = "This row has been corrected since the data was opened. Open it again, and then decide."
        raise DataError(cause, *place, code="bad-review")


def _refuse_read_only(file: Path) -> None:
    if not is_writable(file.resolve().parent):
        cause = "This review lies in a read-only folder. Change a copy of it, and name that with review."
        raise DataError(cause, str(file), code="bad-review")


@collector_paused()
def _change(dataset: Dataset, review: Review, edit: Callable[[list[Placed]], list[Decision]]) -> None:
    with locked(review.path):
        stored = review.read()
        ours = place_in(dataset, review, stored)
        others = list(set(stored).difference(d for d, _ in ours)) if len(ours) < len(stored) else []
        decisions = edit(ours)
        content = review_text(review.stored(others + decisions), read_answers(review.path)).encode()
        if len(content) > MAX_REVIEW_BYTES:
            cause = f"The review would pass its limit of {size_text(MAX_REVIEW_BYTES)}. Export a clean copy."
            raise DataError(cause, str(review.path), code="too-large")
        # Beside the data, the folder guards it as it guards them.
        guards = [dataset.root] if is_private(review.path) else []
        write_atomic(review.path, content, Readers.of([*guards, *source_of(dataset).paths]))
