"""All splits of one corpus."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from loaders.core.arrays import IntArray
from loaders.core.corpus import Corpus
from loaders.core.decisions import Decision, Lapse, Placed, Rule
from loaders.core.finding import Finding, Place, Texts


class Review(Protocol):
    """A file of decisions."""

    @property
    def path(self) -> Path: ...

    @property
    def is_own(self) -> bool:
        """Whether it is that of the opened folder, and not of one above or below."""

    def read(self) -> list[Decision]:
        """Its decisions, under the dataset's names for their files."""

    def stored(self, decisions: list[Decision]) -> list[Decision]:
        """The reverse."""

    def rules(self) -> Sequence[Rule]: ...

    def benchmarks(self) -> Sequence[Path]:
        """In full."""

    def stored_benchmark(self, path: Path) -> str:
        """How it writes a benchmark's path."""


class SourceFiles(Protocol):
    """The files that a dataset was read from. `kinds.source.source_of` gives the means to read them again."""

    @property
    def cache(self) -> bool:
        """Whether what is learned of them may be kept on disk."""

    def require_unchanged(self) -> None: ...


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Mapping[str, Corpus]):
    """A read-only mapping of split name to `Corpus`: train splits first, and dev and test last."""

    kind: str
    splits: Mapping[str, Corpus]
    #: What reading found. `loaders.check` looks deeper.
    findings: tuple[Finding, ...] = ()
    #: What was detected, in sentences.
    notes: tuple[str, ...] = ()
    #: Data that belongs to no split, such as a knowledge base.
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    #: What was opened, and the options given.
    path: Path = Path()
    options: Mapping[str, Any] = field(default_factory=dict)
    #: The folder that file names are relative to, and every file that was read.
    root: Path = Path()
    files: tuple[str, ...] = ()
    #: Each split with one example per sound row: before a review excluded any, and before options
    #: such as `clauses` or `per_answer` cut or joined them. Checks and reviews work on these.
    rows: Mapping[str, Corpus] = field(default_factory=dict)
    #: The review file that was applied, and the indices in `rows` that it excluded.
    review: Path | None = None
    excluded: Mapping[str, IntArray] = field(default_factory=dict)
    #: All the review files that speak of this data, and whether the user named that one.
    reviews: tuple[Review, ...] = ()
    named_review: bool = False
    #: Whether the user said that no review is to be obeyed.
    ignores_review: bool = False
    #: Their decisions, each with the place where its row stands today.
    decisions: Sequence[Placed] = ()
    #: What became of the rows of the exclusions and corrections that have no place.
    lapses: Mapping[Decision, Lapse] = field(default_factory=dict)
    #: Their rules. Of the `excluded` rows, those that no decision but a rule takes, by rule and split.
    rules: Sequence[Rule] = ()
    ruled_out: Mapping[Rule, Mapping[str, IntArray]] = field(default_factory=dict)
    #: The benchmarks that they remember, for `check` to look for.
    benchmarks: tuple[Path, ...] = ()
    #: The corrections that `rows` and `splits` obey; and if there are any, the dataset without them.
    corrections: Mapping[Place, Texts] = field(default_factory=dict)
    uncorrected: Dataset | None = None
    source: SourceFiles | None = None

    # Mapping would compare by content, and so be unhashable.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __getitem__(self, split: str) -> Corpus:
        if split not in self.splits:
            raise KeyError(f"There is no split {split!r}. The splits are: {', '.join(self.splits)}.")
        return self.splits[split]

    def kept_rows(self, split: str) -> Corpus:
        """A split's `rows` without the `excluded` ones."""
        rows, excluded = self.rows[split], self.excluded.get(split, ())
        return rows.take(np.delete(np.arange(len(rows)), excluded)) if len(excluded) else rows

    def __iter__(self) -> Iterator[str]:
        return iter(self.splits)

    def __len__(self) -> int:
        return len(self.splits)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(corpus):,}" for name, corpus in self.items())
        return f"Dataset({self.kind}; {sizes}; {len(self.findings):,} findings)"
