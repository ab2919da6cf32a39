"""What `check` returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from loaders.core import Dataset, Finding


@dataclass(frozen=True, eq=False)
class CheckResult:
    """`findings` are those that the review has not settled, in order of place."""

    dataset: Dataset
    findings: tuple[Finding, ...]
    #: Findings that a reviewer accepted, each with the note.
    accepted: tuple[tuple[Finding, str], ...] = ()
    #: Findings on rows that a reviewer excluded.
    excluded: tuple[Finding, ...] = ()
    #: What was searched for, and what was not checked. These end the dataset's notes too.
    notes: tuple[str, ...] = ()

    @cached_property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    @property
    def warnings(self) -> int:
        return len(self.findings) - self.errors

    @property
    def verdict(self) -> Literal["ready", "warnings", "errors"]:
        return "errors" if self.errors else "warnings" if self.findings else "ready"

    def __repr__(self) -> str:
        return f"CheckResult({self.errors:,} errors, {self.warnings:,} warnings)"
