"""Obey a review: find its rows, leave out the excluded, and set aside the findings that it has settled."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from loaders.core import Dataset, Finding
from loaders.core.decisions import DONE, Decision, Placed
from loaders.core.finding import Place
from loaders.core.spelling import count_of, listed, quote
from loaders.io.access import without_compression
from loaders.io.tasks import collector_paused
from loaders.review.locating import in_split, successors
from loaders.review.matching import Matcher

STALE = "stale-review"

_LISTED_STALE = 20  # for a file; more are one finding


@dataclass(frozen=True)
class Sorted:
    """Findings by what the review says of them. Each accepted one has its note."""

    open: list[Finding]
    accepted: list[tuple[Finding, str]]
    excluded: list[Finding]


def placed(dataset: Dataset) -> Sequence[Placed]:
    """Each decision on this dataset, with the place where its row stands today, if it is found."""
    return dataset.decisions


@collector_paused()
def without_excluded(dataset: Dataset) -> Dataset:
    """A decision whose row is gone changes nothing, and is reported."""
    if dataset.review is None:
        return dataset
    matcher, keep = (
        Matcher(dataset),
        {split: np.ones(len(corpus), bool) for split, corpus in dataset.rows.items()},
    )
    for split, _, rows in matcher.sound_rows(
        [at for d, at in dataset.decisions if at and d.action == "exclude"]
    ):
        keep[split][rows] = False
    excluded = {split: np.flatnonzero(~mask) for split, mask in keep.items()}
    splits = {
        split: replace(corpus.take(keep[split]), ledger=corpus.ledger.exclude(len(excluded[split])))
        if len(excluded[split])
        else corpus
        for split, corpus in dataset.rows.items()
    }
    files = " and ".join(str(review.path) for review in dataset.reviews)
    corrects = f" and corrects {len(dataset.corrections):,}" if dataset.corrections else ""
    note = f"The review in {files} excludes {count_of(sum(map(len, excluded.values())), 'row')}{corrects}."
    findings = (*dataset.findings, *_lost(dataset, matcher, dataset.review), *_returned(dataset, matcher))
    findings += (*_unsure(dataset, matcher, dataset.review), *_unread(dataset, dataset.review))
    return replace(dataset, splits=splits, excluded=excluded, findings=findings, notes=(*dataset.notes, note))


def _lost(dataset: Dataset, matcher: Matcher, review: Path) -> Iterator[Finding]:
    lost = defaultdict[str, list[Decision]](list)
    for d in (d for d, place in dataset.decisions if place is None and d.action != "accept"):
        lost[d.file].append(d)
    known = {d.file for d, _ in dataset.decisions} if lost else set()
    heirs = {matcher.role(file) for file in matcher.files if matcher.main_file(file) not in known}
    files = successors(matcher, known)
    for file, group in lost.items():
        if files[file] not in matcher.files and matcher.role(file) in heirs:
            message = (
                f"The review has {count_of(len(group), 'decision')} on {file}, which is gone. The "
                "rows were not found in the files that took its place. They may be trained on as they are."
            )
            yield Finding(STALE, "error", message, file=review.name)
        elif len(group) > _LISTED_STALE:
            message = (
                f"The review has {len(group):,} decisions on rows of {file} that have changed or are gone."
            )
            yield Finding(STALE, "warning", f"{message} Nothing was done for them.", file=review.name)
        else:
            for d in group:
                message = (
                    f"The review {d.action}s {quote(d.text)}, once at {d.file}:{d.line}, but that row has "
                    f"changed or is gone. Nothing was {DONE[d.action]} for it."
                )
                yield Finding(STALE, "warning", message, file=review.name)


def _returned(dataset: Dataset, matcher: Matcher) -> Iterator[Finding]:
    """Further copies of a row whose every copy was excluded."""
    out = {place: d.row for d, place in dataset.decisions if place and d.action == "exclude"}
    counts = Counter(row.source for row in out.values())
    banned = {row.source: file for (file, _), row in out.items() if counts[row.source] >= row.split_copies}
    for source, files in (twins := matcher.twins(banned, "source")).items():
        if sum(map(len, files.values())) > counts[source]:
            for file, line in in_split(matcher, twins, source, banned[source]):
                if (file, line) not in out:
                    message = (
                        "The review excludes this row, but the split has gained this further copy of it."
                    )
                    yield Finding(STALE, "warning", message, matcher.files[file][0], file, line)


def _unsure(dataset: Dataset, matcher: Matcher, review: Path) -> Iterator[Finding]:
    """Exclusions that were placed by their tokens, where that may have been another row's."""
    out = [(d, place) for d, place in dataset.decisions if place and d.action == "exclude"]
    sources = matcher.sources([place for _, place in out])
    out = [each for each, source in zip(out, sources, strict=True) if each[0].row.source != source]
    neighbours = matcher.twins((d.row.neighbour for d, _ in out), "source")
    twins = matcher.twins((d.row.content for d, _ in out), "content")
    for d, (file, line) in out:
        lines = twins.get(d.row.content, {}).get(file, [])
        if d.row.neighbour in neighbours or (
            len(lines) > d.row.copies and len(set(matcher.sources([(file, each) for each in lines]))) > 1
        ):
            message = (
                f"The review excludes {quote(d.text)}, once at {d.file}:{d.line}. {file}:{line} has the same "
                "tokens and is excluded in its place, but it may be another row."
            )
            yield Finding(STALE, "warning", message, file=review.name)


def _unread(dataset: Dataset, review: Path) -> Iterator[Finding]:
    """Corrections of columns that these options do not read."""
    made = ((d, place) for d, place in dataset.decisions if place and d.action == "correct")
    if unread := [(d, at) for d, at in made if len(dataset.corrections.get(at, ())) < len(d.changes)]:
        (first, (file, line)), count = unread[0], count_of(len(unread), "row")
        message = (
            f"The review corrects {count} in columns that are not read with these options, as "
            f"{listed([quote(column) for column, _ in first.changes])} at {file}:{line}."
        )
        yield Finding(STALE, "warning", message, file=review.name)


@collector_paused()
def sort_findings(dataset: Dataset, findings: Iterable[Finding]) -> Sorted:
    if not dataset.decisions or not (findings := list(findings)):
        return Sorted(list(findings), [], [])
    matcher = Matcher(dataset)
    excluded = {place for d, place in dataset.decisions if d.action == "exclude"}
    of_rows = defaultdict[tuple[str, Place | None], list[Decision]](list)
    of_words: dict[tuple[str, str, int], str] = {}
    for d, place in dataset.decisions:
        if d.action == "accept":
            of_rows[d.code, place].append(d)
            of_words |= {} if d.row.source else {(d.code, without_compression(d.file), d.row.content): d.note}
    result = Sorted([], [], [])
    for finding in findings:
        place = matcher.place(finding)
        on_row = of_rows.get((finding.code, place), ())
        note = next((d.note for d in on_row if accepts(d, finding, place in dataset.corrections)), None)
        if note is None and of_words and not matcher.can_exclude(finding):
            note = of_words.get((finding.code, without_compression(place[0]), matcher.content(finding)))
        if place in excluded:
            result.excluded.append(finding)
        elif note is not None:
            result.accepted.append((finding, note))
        else:
            result.open.append(finding)
    return result


def accepts(decision: Decision, finding: Finding, corrected: bool) -> bool:
    """Whether an acceptance of this code and row means this finding. A correction may put another there."""
    is_other = corrected and decision.pattern not in ("", finding.pattern)
    return decision.position in (None, finding.position) and not is_other
