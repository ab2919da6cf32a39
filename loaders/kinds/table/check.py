"""What a table's columns must be to each other: the two sides of a pair."""

from __future__ import annotations

from collections.abc import Iterator

from loaders.core import Dataset, Finding
from loaders.io.tasks import Runner
from loaders.kinds.pairs import check_pairs, sides_of
from loaders.kinds.table.options import Options


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    if sides := sides_of(dataset):
        yield from check_pairs(dataset, *sides)
