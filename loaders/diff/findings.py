"""The findings that a new delivery brings, has fixed, or lost along with their rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from loaders.checks.run import check
from loaders.core import Finding
from loaders.core.arrays import IntArray
from loaders.diff.delivery import Delivery
from loaders.io.tasks import Runner
from loaders.review.rows import NONE
from loaders.review.rules import BAD_RULE
from loaders.review.stale import STALE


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
    # A finding about no row goes by its split.
    was = [
        ((f.code, row, f.split if row == NONE else None), f)
        for f, row, lost in zip(before, followed.tolist(), gone, strict=True)
        if not lost
    ]
    stays = [
        ((f.code, row, old_names.get(f.split or "") or f.split if row == NONE else None), f)
        for f, row in zip(now, new_rows.tolist(), strict=True)
    ]
    # Where a row has several findings of a code, those that say the same pair first.
    for mark in ("message", "position", "code"):
        keys = [[(key, getattr(finding, mark)) for key, finding in each] for each in (was, stays)]
        was = [was[at] for at in _unmatched(keys[0], keys[1])]
        stays = [stays[at] for at in _unmatched(keys[1], keys[0])]
    fresh = {id(finding) for _, finding in stays}
    kept = [finding for finding in now if id(finding) not in fresh]
    return FindingChanges([f for _, f in stays], [f for _, f in was], removed, kept)


def _findings(delivery: Delivery, runner: Runner) -> Sequence[Finding]:
    """As if there were no review."""
    dataset = delivery.dataset
    read = tuple(finding for finding in dataset.findings if finding.code not in (STALE, BAD_RULE))
    bare = replace(
        dataset, splits=dataset.rows, findings=read, review=None, decisions=(), rules=(), excluded={}
    )
    return check(bare, workers=runner.workers, scheduler=runner.scheduler, progress=runner.progress).findings


def _unmatched(keys: Sequence[Hashable], others: Sequence[Hashable]) -> list[int]:
    spare, left = Counter(others), []
    for at, key in enumerate(keys):
        spare[key] -= 1
        left += [at] * (spare[key] < 0)
    return left
