"""The checks of a blend: each source's own, and its training rows against the others' dev and test rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from loaders.blended import TRAIN, BlendedDataset
from loaders.checks.contamination import CONTAMINATED, check_against_datasets
from loaders.checks.result import CheckResult
from loaders.checks.run import check_with
from loaders.core import Corpus, Finding
from loaders.core.arrays import is_among
from loaders.core.holdout import cut_rows
from loaders.io.tasks import Runner
from loaders.kinds.holdout import content_hashes


def check_source(
    blended: BlendedDataset, name: str, *, against: Iterable[Path] = (), **running: Any
) -> CheckResult:
    """Under that source's own review. `running` goes to the `Runner`, as `progress` does."""
    runner = Runner(**running)
    return check_with(blended.sources[name], leaks_into_others(blended, name, runner), against, runner)


def leaks_into_others(blended: BlendedDataset, name: str, runner: Runner) -> list[Finding]:
    """The training rows of a source that are, or hold a passage of, a row that another is scored on."""
    scored = defaultdict[str, list[str]](list)
    for split, members in blended.members.items():
        for source, own in members.values():
            if split != TRAIN and source != name:
                scored[source].append(own)
    if not scored:
        return []
    dataset, trained = blended.sources[name], blended.trained(name)
    others = {source: (blended.sources[source], splits) for source, splits in scored.items()}
    found = {(f.file, f.line): f for f in check_against_datasets(dataset, [trained], others, runner)}
    alike = {
        source: list(map(cut_rows(other).kept_rows, splits))
        for source, (other, splits) in others.items()
        if other.kind == dataset.kind
    }
    for finding in _copies(cut_rows(dataset).kept_rows(trained), alike, runner):
        found.setdefault((finding.file, finding.line), finding)
    return list(found.values())


def _copies(trained: Corpus, scored: dict[str, list[Corpus]], runner: Runner) -> Iterator[Finding]:
    """Whole rows, also those that are too short to count as a passage."""
    if not scored:
        return
    own = content_hashes(trained, runner)
    for source, corpora in scored.items():
        for corpus in corpora:
            hashes, firsts = np.unique(content_hashes(corpus, runner), return_index=True)
            for row in np.flatnonzero(is_among(own, hashes)).tolist():
                file, line = corpus.place(firsts[hashes.searchsorted(own[row])])
                message = (
                    f"This row is also in the {corpus.split} split of {source}, at {source}/{file}:{line}."
                )
                yield trained.finding(row, CONTAMINATED, "warning", message, pattern=source)
