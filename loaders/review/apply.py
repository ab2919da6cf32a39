"""Obey a review: find its rows, leave out the excluded, and set aside the findings that it has settled."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from loaders.core import Dataset, Finding
from loaders.core.finding import Place, Texts
from loaders.core.spelling import count_of, quote
from loaders.io.access import file_in, without_compression
from loaders.io.tasks import collector_paused
from loaders.review.decisions import DONE, Decision, Placed
from loaders.review.matching import Matcher, role_of
from loaders.review.places import ReviewFile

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
def with_decisions(dataset: Dataset, reviews: Sequence[ReviewFile], named: bool) -> Dataset:
    """The dataset with its decisions placed, but not yet obeyed. `named`: the user chose the review."""
    read = {review: concerning(dataset, review.read(), review.folder == review.root) for review in reviews}
    reviews = [review for review, found in read.items() if found or review.folder == review.root]
    decisions = (
        list(dict.fromkeys(d for found in read.values() for d in found))
        if len(read) > 1
        else next(iter(read.values()), [])
    )
    places = Matcher(dataset).locate(decisions) if decisions else []
    return replace(
        dataset,
        review=reviews[0].path if reviews else None,
        reviews=tuple(reviews),
        named_review=named,
        decisions=list(zip(decisions, places, strict=True)),
    )


def concerning(dataset: Dataset, decisions: list[Decision], own: bool = True) -> list[Decision]:
    """The review of a folder may also speak of files that were not opened. It may not be their `own`."""
    opened = set(map(without_compression, dataset.files))

    def is_other(name: str) -> bool:
        if not name or without_compression(name) in opened:
            return False
        forms = (file_in(dataset.root, each) for each in (name, without_compression(name), f"{name}.gz"))
        return (name.startswith("../") and not own) or any(map(os.path.isfile, forms))

    others = set(filter(is_other, {name for d in decisions for name in (d.file, d.partner)}))
    others |= set() if own else {""}
    return [
        d
        for d in decisions
        if (d.file not in others or (own and d.code == STALE and not d.line))
        and not (d.partner and d.partner in others)
    ]


def corrections_of(dataset: Dataset) -> dict[Place, Texts]:
    """In the order in which they were made."""
    made = [(d.number, place, d.changes) for d, place in dataset.decisions if d.action == "correct" and place]
    return {place: dict(changes) for _, place, changes in sorted(made)}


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
    return replace(dataset, splits=splits, excluded=excluded, findings=findings, notes=(*dataset.notes, note))


def _lost(dataset: Dataset, matcher: Matcher, review: Path) -> Iterator[Finding]:
    lost = defaultdict[str, list[Decision]](list)
    for d in (d for d, place in dataset.decisions if place is None and d.action != "accept"):
        lost[d.file].append(d)
    known = {d.file for d, _ in dataset.decisions} if lost else set()
    heirs = {role_of(file) for file in matcher.files if matcher.main_file(file) not in known}
    files = matcher.successors(known)
    for file, group in lost.items():
        if files[file] not in matcher.files and role_of(file) in heirs:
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
    counts = Counter((row.source, place[0]) for place, row in out.items() if row.source_copies > 1)
    banned = {
        row.source: place[0]
        for place, row in out.items()
        if row.source_copies in (1, counts.get((row.source, place[0])))
    }
    for source, files in matcher.twins(banned, "source").items():
        for line in files.get(file := banned[source], ()):
            if (file, line) not in out:
                message = "The review excludes this row, but the file has gained this further copy of it."
                yield Finding(STALE, "warning", message, matcher.files[file][0], file, line)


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
