"""Record and undo decisions in a review file."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from pathlib import Path

from loaders.core import Dataset, Finding
from loaders.io.access import confine
from loaders.review.decisions import Action, Decision, Review
from loaders.review.matching import Matcher
from loaders.review.places import is_private, new_review

# Each change starts from the file as it is now, so that two browser tabs keep each other's decisions.
_lock = threading.Lock()


def review_file(dataset: Dataset, within: Path | None = None) -> Path:
    """Where decisions on this dataset go."""
    file = dataset.review or new_review(dataset.path)
    return file if is_private(file, dataset.path) else confine(file, within)


def record(dataset: Dataset, file: Path, action: Action, findings: Sequence[Finding], note: str = "") -> int:
    """Exclude the rows of `findings`, or accept the findings. Returns how many decisions that made."""
    decisions = Review().plus(Matcher(dataset).decide(action, findings, note.strip())).decisions
    with _lock:
        Review.open(file).plus(decisions).save(file)
    return len(decisions)


def undo(file: Path, decisions: Sequence[Decision]) -> None:
    with _lock:
        Review.open(file).minus(decisions).save(file)
