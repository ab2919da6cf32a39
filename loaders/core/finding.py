"""What is wrong with the data, and where."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault at one place.

    An error means that the row cannot be trained on as it is; a warning is a judgement call.
    `file` is relative to the dataset's root, `line` is a line or record number from 1, and
    `position` counts from 0. `text` keeps a row that was rejected and so is in no corpus.
    """

    code: str
    severity: Severity
    message: str
    split: str | None = None
    file: str | None = None
    line: int | None = None
    position: int | None = None
    text: str | None = None

    @property
    def place(self) -> str:
        """`file:line`, or as much of it as is known."""
        return ":".join(str(part) for part in (self.file, self.line) if part is not None)

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class DataError(ValueError):
    """Data that cannot be read or used. The message names the file, the line and the cause.

    Where an option would settle the matter, `choices` maps it to the values that it could take.
    """

    def __init__(
        self,
        cause: str,
        file: str | None = None,
        line: int | None = None,
        code: str = "unreadable",
        choices: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        super().__init__(cause, file, line, code, choices)
        self.finding = Finding(code, "error", cause, file=file, line=line)
        self.file, self.line, self.code, self.choices = file, line, code, choices or {}

    def __str__(self) -> str:
        return str(self.finding)


def raise_first_error(findings: Iterable[Finding], advice: str = "") -> None:
    for finding in findings:
        if finding.severity == "error":
            raise DataError(finding.message + advice, finding.file, finding.line, finding.code)
