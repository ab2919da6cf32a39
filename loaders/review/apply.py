"""Obey a review: leave its rows out, and set aside the findings that it has settled."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from loaders.core import Dataset, Finding
from loaders.core.spelling import count_of, quote
from loaders.io.access import file_in
from loaders.review.decisions import Decision, Review
from loaders.review.matching import Matcher, Place


@dataclass(frozen=True)
class Sorted:
    """Findings by what the review says of them. Each accepted one has its note."""

    open: list[Finding]
    accepted: list[tuple[Finding, str]]
    excluded: list[Finding]


def apply_review(dataset: Dataset, review: Review, file: Path) -> Dataset:
    """The dataset without the excluded rows.

    An exclusion whose row is gone excludes nothing, and is reported.
    """
    matcher = Matcher(dataset)
    # The review of a folder may also speak of files that were not opened.
    named = {decision.file for decision in review.decisions} - set(dataset.files)
    unopened = {name for name in named if os.path.isfile(file_in(dataset.root, name))}  # noqa: PTH113 - It never raises.
    exclusions = [d for d in review.decisions if d.action == "exclude" and d.file not in unopened]
    keep = {split: np.ones(len(corpus), bool) for split, corpus in dataset.rows.items()}
    stale = []
    for decision, place in zip(exclusions, matcher.locate(exclusions), strict=True):
        if place is None:
            message = (
                f"The review excludes {quote(decision.text)}, once at {decision.file}:{decision.line}, "
                "but that row has changed or is gone. Nothing was excluded for it."
            )
            stale.append(Finding("stale-review", "warning", message, file=file.name))
        elif found := matcher.row(place):
            keep[found[0]][found[1]] = False
    excluded = {split: np.flatnonzero(~mask) for split, mask in keep.items()}
    splits = {
        split: replace(corpus.take(keep[split]), ledger=corpus.ledger.exclude(len(excluded[split])))
        if len(excluded[split])
        else corpus
        for split, corpus in dataset.rows.items()
    }
    note = f"The review in {file} excludes {count_of(sum(map(len, excluded.values())), 'row')}."
    findings, notes = (*dataset.findings, *stale), (*dataset.notes, note)
    return replace(dataset, splits=splits, excluded=excluded, findings=findings, notes=notes, review=file)


def placed(dataset: Dataset) -> list[tuple[Decision, Place | None]]:
    """Each decision on this dataset, with the place where its row stands today, if it is found."""
    decisions = () if dataset.review is None else Review.open(dataset.review).decisions
    return list(zip(decisions, Matcher(dataset).locate(decisions), strict=True))


def sort_findings(dataset: Dataset, review: Review, findings: Iterable[Finding]) -> Sorted:
    if not review.decisions:
        return Sorted(list(findings), [], [])
    matcher = Matcher(dataset)
    located = list(zip(review.decisions, matcher.locate(review.decisions), strict=True))
    excluded = {place for decision, place in located if decision.action == "exclude"}
    of_rows = {(d.code, place): d.note for d, place in located if d.action == "accept"}
    of_words = {
        (d.code, d.file, int(d.content, 16)): d.note for d in review.decisions if d.action == "accept"
    }
    result = Sorted([], [], [])
    for finding in findings:
        place = matcher.place(finding)
        note = of_rows.get((finding.code, place))
        if note is None and of_words and not matcher.can_exclude(finding):
            note = of_words.get((finding.code, place[0], matcher.content(finding)))
        if place in excluded:
            result.excluded.append(finding)
        elif note is not None:
            result.accepted.append((finding, note))
        else:
            result.open.append(finding)
    return result
