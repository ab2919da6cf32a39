"""What one task makes of one chunk: sound rows, and an account of the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from loaders.core import Field, Finding
from loaders.core.arrays import BoolArray, IntArray

#: A message, or a function from a row's index to its message.
Message = str | Callable[[int], str]

EVIDENCE_CHARACTERS = 2000


@dataclass(frozen=True)
class Part:
    """Rows of one file. Each field has a symbol table of its own, which merging unifies."""

    file: str
    read: int
    lines: IntArray
    fields: Mapping[str, Field]
    meta: Mapping[str, pa.Array] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    rejected: Mapping[str, int] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)


class Sieve:
    """Marks the rows of a chunk that are left out, and why.

    Rows keep their index throughout: compute fields over all of them, and `part` takes the sound ones.
    A row is left out once, for the first reason given.
    """

    def __init__(self, file: str, numbers: IntArray, text: pa.Array | None = None) -> None:
        self.file = file
        self.numbers = numbers
        self.alive: BoolArray = np.ones(len(numbers), bool)
        self.findings: list[Finding] = []
        self._evidence = text
        self._rejected: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self.numbers)

    def reject(self, mask: BoolArray, code: str, message: Message) -> None:
        """Leave out rows that cannot be trained on, each with an error."""
        for row in np.flatnonzero(mask & self.alive).tolist():
            self.reject_row(row, code, message if isinstance(message, str) else message(row))

    def reject_row(self, row: int, code: str, message: str, position: int | None = None) -> None:
        if self.alive[row]:
            self.alive[row] = False
            self._rejected[code] += 1
            line = int(self.numbers[row])
            self.findings.append(
                Finding(code, "error", message, None, self.file, line, position, self._kept(row))
            )

    def drop(self, mask: BoolArray, reason: str) -> None:
        """Leave out rows that hold no example, such as blank lines. The ledger counts them."""
        self._dropped[reason] += int(np.count_nonzero(mask & self.alive))
        self.alive &= ~mask

    def warn(self, row: int, code: str, message: str, position: int | None = None) -> None:
        text = None if self.alive[row] else self._kept(row)
        line = int(self.numbers[row])
        self.findings.append(Finding(code, "warning", message, None, self.file, line, position, text))

    def part(self, fields: Mapping[str, Field], meta: Mapping[str, pa.Array] | None = None) -> Part:
        meta = meta or {}
        rows = np.flatnonzero(self.alive)
        if len(rows) < len(self):
            fields = {name: column.take(rows) for name, column in fields.items()}
            meta = {name: column.take(rows) for name, column in meta.items()}
        findings = tuple(sorted(self.findings, key=lambda finding: finding.line or 0))
        rejected, dropped = dict(self._rejected), dict(+self._dropped)
        return Part(self.file, len(self), self.numbers[rows], fields, meta, findings, rejected, dropped)

    def _kept(self, row: int) -> str | None:
        return None if self._evidence is None else str(self._evidence[row].as_py())[:EVIDENCE_CHARACTERS]
