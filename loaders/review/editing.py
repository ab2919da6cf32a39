"""Change a review file. Each change starts from the file as it is now, under a lock that processes share."""

from __future__ import annotations

import datetime
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from loaders.core import DataError, Dataset
from loaders.core.dataset import Review
from loaders.core.decisions import Decision, FormerName, Placed, RowName, Rule
from loaders.core.finding import Place
from loaders.io.access import confine, folder_of, is_writable
from loaders.io.addresses import local_path
from loaders.io.atomic import write_atomic
from loaders.io.limits import MAX_REVIEW_BYTES, size_text
from loaders.io.listing import Listing
from loaders.io.permissions import Readers
from loaders.io.tasks import collector_paused
from loaders.kinds.source import source_of
from loaders.kinds.vocabs import added_tokens
from loaders.review.answers import answer_path, stored_answers, with_answer
from loaders.review.homes import under_present_names
from loaders.review.naming import named, twins
from loaders.review.places import ReviewFile, find_reviews, is_private, mark_folder, writable_review
from loaders.review.placing import place_in
from loaders.review.rows import NONE, RowIndex
from loaders.review.rules import fault_of
from loaders.review.stale import STALE
from loaders.review.storage import Answer, Contents, read_review, review_text

#: What a decision is about. A review holds one decision for each.
Subject = tuple[object, ...]

#: In place of a row's name, until `record` gives it one.
UNNAMED = RowName(0, 0, 0)

_LOCK_SECONDS = 120


def signed(decision: Decision, reviewer: str | None = None) -> Decision:
    """With today's date, and the reviewer's name if they have given or set one."""
    name = os.environ.get("BATCHLENS_REVIEWER", "") if reviewer is None else reviewer
    return decision._replace(date=datetime.date.today().isoformat(), reviewer=name.strip())


def review_file(dataset: Dataset, within: Path | None = None) -> Path:
    """Where decisions on this dataset go."""
    file = dataset.review if dataset.named_review and dataset.review else writable_review(dataset.path)
    return file if is_private(file) else confine(file, within)


@collector_paused()
def record(
    dataset: Dataset,
    decisions: Sequence[Decision],
    within: Path | None = None,
    seen_rows: Collection[Place] = (),
) -> int:
    """Save decisions on the rows at their `file` and `line`, which get their names here. Returns how many.

    A second decision on the same thing replaces the first, but keeps its note if it has none. One on
    any of the `seen_rows`, which were picked one by one, replaces a lapsed decision that may have meant it.
    """
    new, index = {subject(d, (d.file, d.line)): d for d in decisions}, RowIndex(dataset)
    seen = {(d.changes, place) for d, place in dataset.decisions if d.changes}
    meant = {(d.file, d.line): d for d in decisions if d.action != "accept" and (d.file, d.line) in seen_rows}
    settled = {
        d: subject(heir, lapse.place)
        for d, lapse in dataset.lapses.items()
        if lapse.fate == "changed" and lapse.place and (heir := meant.get(lapse.place))
    }
    for old, key in settled.items():
        new[key] = new[key]._replace(
            code=new[key].code.replace(STALE, old.code).strip() or old.code, note=new[key].note or old.note
        )
    notes = {subject(d, place): d.note for d, place in dataset.decisions if d.note and place}
    new = {key: d._replace(note=notes[key]) if not d.note and key in notes else d for key, d in new.items()}

    def add(stored: list[Placed]) -> list[Decision]:
        number = 1 + max((old.number for old, _ in stored), default=0)
        new.update({key: d._replace(number=number) for key, d in new.items() if d.changes and not d.number})
        kept = []
        for old, place in stored:
            if (key := subject(old, place or (old.file, old.line))) in new and (place or old.row.words):
                _refuse_lost_update(seen, old, place)
                new[key] = new[key]._replace(note=new[key].note or old.note, number=old.number)
            elif old not in settled:
                kept.append((old, place))
        on_rows = [(d, (d.file, d.line)) for d in new.values() if not d.row.words]
        return [*_with_names(index, kept, on_rows, stored), *(d for d in new.values() if d.row.words)]

    if new:
        _change(dataset, own_review(dataset, within), add)
    return len(new)


def undo(dataset: Dataset, decisions: Iterable[Placed], within: Path | None = None) -> int:
    """Take some of `dataset.decisions` out of whichever files hold them. Returns how many."""
    unwanted = set(decisions)
    held = {review: {d for d, _ in unwanted}.intersection(review.read()) for review in dataset.reviews}
    holders = [review for review, found in held.items() if found]
    for review in holders:
        if not is_private(review.path):
            _refuse_read_only(confine(review.path, within))
    for review in holders:
        exchange(dataset, review, unwanted, [], within)
    stored = set().union(*held.values())
    return sum(d in stored for d, _ in unwanted)


def exchange(
    dataset: Dataset,
    review: Review,
    going: Collection[Placed],
    coming: Sequence[Placed],
    within: Path | None = None,
) -> None:
    """Take some decisions out of one review, and put others in."""
    if not is_private(review.path):
        confine(review.path, within)

    def edit(stored: list[Placed]) -> list[Decision]:
        kept = [*(each for each in stored if each not in going), *(each for each in coming if not each[1])]
        return _with_names(RowIndex(dataset), kept, [(d, at) for d, at in coming if at], stored)

    _change(dataset, review, edit)


def _with_names(
    index: RowIndex, kept: Sequence[Placed], new: Sequence[tuple[Decision, Place]], stored: Sequence[Placed]
) -> list[Decision]:
    """The `kept` decisions, and the `new` ones with their rows' names.

    Those on twins of a row that gains or loses a decision are named anew, so that all count their copies
    alike. So are those of formats 1 to 3.
    """
    left, delivered = set(kept), index.delivered
    rows = delivered.find([*(place for _, place in new), *(each[1] for each in stored if each not in left)])
    own = {split: rows[(span.start <= rows) & (rows < span.stop)] for split, span in delivered.spans.items()}
    alike = [twins(delivered, split, each) for split, each in own.items() if len(each) and kept]
    touched = np.isin(delivered.find([place for _, place in kept]), np.concatenate([[NONE - 1], *alike]))
    # A decision that has passed to further copies is named anew for all of them, or for none.
    anew = {
        d
        for (d, _), is_touched in zip(kept, touched, strict=True)
        if is_touched or isinstance(d.row, FormerName)
    }
    renamed = [(under_present_names(index, d, place[0]), place) for d, place in kept if place and d in anew]
    return [*(d for d, place in kept if not place or d not in anew), *named(index, [*renamed, *new])]


def own_review(dataset: Dataset, within: Path | None = None) -> ReviewFile:
    return ReviewFile(review_file(dataset, within), dataset.root, dataset.root)


def change_rules(
    dataset: Dataset, going: Collection[Rule], coming: Sequence[Rule], within: Path | None = None
) -> None:
    """Take rules out of whichever reviews hold them, and add others to the dataset's own."""
    for rule in coming:
        if fault := fault_of(rule):
            raise ValueError(f"In this rule, {fault}.")
    own = own_review(dataset, within)
    for review in dict.fromkeys([*dataset.reviews, own]):
        added = coming if review.path == own.path else ()
        if added or not set(going).isdisjoint(review.rules()):
            with locked(review.path if is_private(review.path) else confine(review.path, within)):
                contents = read_review(review.path)
                rules = dict.fromkeys([*(rule for rule in contents.rules if rule not in going), *added])
                _write(dataset, review, contents._replace(rules=list(rules)))


def change_benchmarks(
    dataset: Dataset, going: Collection[Path], coming: Sequence[Path], within: Path | None = None
) -> None:
    """Take benchmarks out of whichever reviews remember them, and add others to the dataset's own."""
    own = own_review(dataset, within)
    for review in dict.fromkeys([*dataset.reviews, own]):
        added = coming if review.path == own.path else ()
        if added or not set(going).isdisjoint(review.benchmarks()):
            with locked(review.path if is_private(review.path) else confine(review.path, within)):
                contents = read_review(review.path)
                names = {path: review.stored_benchmark(path) for path in added}
                names = dict(zip(review.benchmarks(), contents.benchmarks, strict=True)) | names
                kept = [name for path, name in names.items() if path in added or path not in going]
                _write(dataset, review, contents._replace(benchmarks=kept))


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Keep other processes and threads from changing a review. The thread that holds it may nest it."""
    local_path(file).parent.mkdir(parents=True, exist_ok=True)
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
    _change_answers(path, file, lambda old: with_answer(old, Answer(answer_path(path), options)), within)
    return file


def forget_answers(path: Path, review: Path | None = None, within: Path | None = None) -> None:
    for each in find_reviews(path, review or True):
        if stored_answers(path, [each]):
            _change_answers(
                path, each.path, lambda old: [a for a in old if a.path != answer_path(path)], within
            )


def _change_answers(
    path: Path, file: Path, edit: Callable[[Sequence[Answer]], list[Answer]], within: Path | None
) -> None:
    with locked(file if is_private(file) else confine(file, within)):
        guards = [folder_of(path)] if is_private(file) else []
        readers = Readers.of([*guards, *([file] if file.exists() else Listing(path).files()[:1])])
        contents = read_review(file)
        write_atomic(file, review_text(contents._replace(answers=edit(contents.answers))), readers)
        if is_private(file):
            mark_folder(file, folder_of(path))


def subject(d: Decision, place: Place) -> Subject:
    if d.action != "accept":
        return d.action, place
    return d.code, place, d.position, d.row.words if isinstance(d.row, RowName) or not place[1] else 0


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
        contents, stored = read_review(review.path), review.read()
        ours = place_in(dataset, review, stored)
        others = list(set(stored).difference(d for d, _ in ours))
        decisions = edit(ours)
        tokens = dict(contents.tokens)
        if tokens or {d.changes for d, _ in ours} - {(), *(d.changes for d in decisions)}:
            # A correction that goes leaves its tokens' ids free, so that those after them do not move.
            tokens |= added_tokens(dataset)
        tokens = {
            name: own for name, own in tokens.items() if own and any(d.changes for d in (*others, *decisions))
        }
        _write(dataset, review, contents._replace(decisions=review.stored(others + decisions), tokens=tokens))


def _write(dataset: Dataset, review: Review, contents: Contents) -> None:
    content = review_text(contents).encode()
    if len(content) > MAX_REVIEW_BYTES:
        cause = f"The review would pass its limit of {size_text(MAX_REVIEW_BYTES)}. Export a clean copy."
        raise DataError(cause, str(review.path), code="too-large")
    # Beside the data, the folder guards it as it guards them.
    guards = [dataset.root] if is_private(review.path) else []
    write_atomic(review.path, content, Readers.of([*guards, *source_of(dataset).paths]))
    if guards and review.is_own:
        mark_folder(review.path, dataset.root)
