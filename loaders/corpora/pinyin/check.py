"""The checks that only pinyin has: the alignment of each row, and the reading of each syllable."""

from __future__ import annotations

from collections.abc import Iterator

from loaders.core import Dataset, Finding
from loaders.core.finding import Severity
from loaders.corpora.pinyin.grading import grade_corpus
from loaders.io.tasks import Runner

_FINDINGS: dict[str, tuple[str, Severity]] = {
    "misaligned": ("misaligned", "error"),
    "impossible": ("impossible-reading", "error"),
    "doubtful": ("doubtful-reading", "warning"),
}


def check(dataset: Dataset, options: object, runner: Runner) -> Iterator[Finding]:
    for corpus in dataset.rows.values():
        faults = grade_corpus(corpus, runner).select(["row", "position", "grade", "message"])
        for row, position, grade, message in zip(*faults.to_pydict().values(), strict=True):
            yield corpus.finding(row, *_FINDINGS[grade], message, position=position)
