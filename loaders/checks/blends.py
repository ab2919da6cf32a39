"""The checks of a blend: each source's own, and its training rows against the others' dev and test rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from loaders.blended import TRAIN, BlendedDataset
from loaders.checks.contamination import CONTAMINATED, check_against_datasets
from loaders.checks.repeats import STOCK_PHRASE
from loaders.checks.result import CheckResult
from loaders.checks.run import check_with
from loaders.core import Corpus, Finding
from loaders.core.arrays import HashArray, is_among
from loaders.core.holdout import cut_rows
from loaders.io.tasks import Runner
from loaders.kinds.holdout import content_hashes, field_hashes
from loaders.kinds.pairs import sides_of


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
    corpus = cut_rows(dataset).kept_rows(trained)
    for source, (other, splits) in others.items():
        if other.kind == dataset.kind:
            for held in map(cut_rows(other).kept_rows, splits):
                for finding in _copies(corpus, sides_of(dataset), held, sides_of(other), source, runner):
                    found.setdefault((finding.file, finding.line), finding)
    return list(found.values())


def _copies(
    trained: Corpus,
    sides: Sequence[str],
    held: Corpus,
    held_sides: Sequence[str],
    source: str,
    runner: Runner,
) -> Iterator[Finding]:
    """Whole rows, and whole sentences of pairs, also those that are too short to count as a passage."""

    def findings(own: HashArray, theirs: HashArray, side: str | None, other: str | None) -> Iterator[Finding]:
        hashes, firsts = np.unique(theirs, return_index=True)
        for row in np.flatnonzero(is_among(own, hashes)).tolist():
            if side is None or len(trained.text(row, side).encode()) > STOCK_PHRASE:
                file, line = held.place(firsts[hashes.searchsorted(own[row])], other)
                message = (
                    f"This {side or 'row'} is also in the {held.split} split of {source}, at "
                    f"{source}/{file}:{line}."
                )
                yield trained.finding(row, CONTAMINATED, "warning", message, pattern=source)

    yield from findings(content_hashes(trained, runner), content_hashes(held, runner), None, None)
    for side in sides:
        own = field_hashes(trained.fields[side], runner)
        for other in held_sides:
            yield from findings(own, field_hashes(held.fields[other], runner), side, other)
