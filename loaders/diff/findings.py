"""The findings that a new delivery brings, has fixed, or lost along with their rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from loaders.checks.run import check
from loaders.core import Finding
from loaders.core.arrays import IntArray
from loaders.diff.delivery import Delivery
from loaders.io.tasks import Runner, release_memory
from loaders.review.match import Groups
from loaders.review.rejected import OF_REVIEW
from loaders.review.rows import NONE


@dataclass(frozen=True)
class FindingChanges:
    """`new` and `kept` are placed in the new delivery; `fixed` and `removed` in the old."""

    new: list[Finding]
    fixed: list[Finding]
    #: Those whose rows are gone.
    removed: list[Finding]
    kept: list[Finding]


def compare_findings(
    old: Delivery, new: Delivery, partners: IntArray, old_names: Mapping[str, str | None], runner: Runner
) -> FindingChanges:
    """A finding is the same if it has the same code on the same row, wherever that row stands now."""
    before, now = _findings(old, runner), _findings(new, runner)
    old_rows, new_rows = (
        d.index.find([(f.file, f.line) for f in each]) for d, each in ((old, before), (new, now))
    )
    followed = np.append(partners, NONE)[old_rows]
    gone = (old_rows != NONE) & (followed == NONE)
    removed = [finding for finding, lost in zip(before, gone, strict=True) if lost]
    was, stays = np.flatnonzero(~gone), np.arange(len(now))
    # Where a row has several findings of a code, those that say the same pair first.
    for mark in ("message", "position", "code"):
        first, second = _keys(before, followed, was, mark, {}), _keys(now, new_rows, stays, mark, old_names)
        was, stays = was[_unmatched(first, second)], stays[_unmatched(second, first)]
    kept = np.delete(np.arange(len(now)), stays)
    return FindingChanges(_at(now, stays), _at(before, was), removed, _at(now, kept))


def _at(findings: Sequence[Finding], picked: IntArray) -> list[Finding]:
    return list(map(findings.__getitem__, map(int, picked)))


def _findings(delivery: Delivery, runner: Runner) -> Sequence[Finding]:
    """As if there were no review."""
    dataset = delivery.dataset
    read = tuple(finding for finding in dataset.findings if finding.code not in OF_REVIEW)
    bare = replace(
        dataset,
        splits=dataset.rows,
        findings=read,
        review=None,
        decisions=(),
        rules=(),
        excluded={},
        benchmarks=(),
    )
    release_memory()
    return check(bare, workers=runner.workers, scheduler=runner.scheduler, progress=runner.progress).findings


def _keys(
    findings: Sequence[Finding], rows: IntArray, picked: IntArray, mark: str, names: Mapping[str, str | None]
) -> IntArray:
    """Hashes, since there may be as many findings as rows. A finding about no row goes by its split."""

    def key(finding: Finding, row: int) -> int:
        split = names.get(finding.split or "") or finding.split if row == NONE else None
        return hash((finding.code, row, split, getattr(finding, mark)))

    return np.fromiter((key(findings[at], int(rows[at])) for at in picked), np.int64, len(picked))


def _unmatched(keys: IntArray, others: IntArray) -> IntArray:
    groups = Groups(keys)
    return np.sort(groups.order[groups.ranks >= Groups(others).find(groups.keys)[1]])
