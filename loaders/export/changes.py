"""Which rows a clean copy removes or changes, and the list that says so."""

from __future__ import annotations

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from loaders.core import DataError, Dataset
from loaders.core.finding import Place, Texts
from loaders.core.spelling import count_of
from loaders.formats.rows import Format, Namer
from loaders.report.as_csv import inert

#: Opening a folder never takes a changelog for data.
CHANGELOG = "changelog.csv"

_HEADER = ("file", "line", "change", "code", "note", "column", "old", "new")


class Change(NamedTuple):
    """A row that is excluded or rejected is removed, and has no `texts`."""

    action: Literal["excluded", "rejected", "corrected"]
    code: str
    note: str
    texts: Texts | None = None


class RowCounts(NamedTuple):
    """The `corrected` rows are among those `kept`."""

    kept: int
    corrected: int
    excluded: int
    rejected: int

    def __str__(self) -> str:
        return (
            f"The copy has {count_of(self.kept, 'row')}, with {self.corrected:,} corrected. "
            f"It leaves out {self.excluded:,} excluded and {self.rejected:,} rejected."
        )


def row_counts(dataset: Dataset, changes: Mapping[Place, Change] | None = None) -> RowCounts:
    counts = Counter(change.action for change in (changes or changes_of(dataset)).values())
    kept = sum(len(rows) - len(dataset.excluded.get(split, ())) for split, rows in dataset.rows.items())
    return RowCounts(kept, counts["corrected"], counts["excluded"], counts["rejected"])


def changes_of(dataset: Dataset) -> dict[Place, Change]:
    """A rejected row is removed with or without a decision, since `load` never serves it."""
    _refuse_rejected_files(dataset)
    mains = {
        side: main
        for corpus in dataset.rows.values()
        for sides in corpus.origin.field_files.values()
        for side, main in zip(sides, corpus.origin.files, strict=True)
    }
    decided = defaultdict[str, dict[Place, Change]](dict)
    for d, place in dataset.decisions:
        if place and d.action == "correct":
            decided[d.action][place] = Change("corrected", d.code, d.note, dataset.corrections[place])
        elif place and d.action == "exclude":
            decided[d.action][place] = Change("excluded", d.code, d.note)
    rejected = {
        (mains.get(f.file, f.file), f.line): Change("rejected", f.code, f.message)
        for f in dataset.findings
        if f.row_hash is not None and f.severity == "error" and f.file and f.line
    }
    return decided["correct"] | rejected | decided["exclude"]


def _refuse_rejected_files(dataset: Dataset) -> None:
    for f in dataset.findings:
        if f.code == "line-count-mismatch" and f.severity == "error":
            cause = f"No copy is made, since it would lose all rows of this file. {f.message}"
            raise DataError(cause, f.file, f.line, f.code)


def write_changelog(
    path: Path, formats: Mapping[str, Format], changes: Mapping[str, Mapping[int, Change]], name: Namer
) -> None:
    """UTF-8 with a BOM, and every text quoted, as in the findings' CSV. Lines are those of the source."""
    with path.open("x", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(_HEADER)
        for source, form in formats.items():
            for number, cells in _entries(form, changes.get(source, {}), name):
                writer.writerow([inert(source), number, *map(inert, cells)])


def _entries(form: Format, changes: Mapping[int, Change], name: Namer) -> Iterator[tuple[int, list[str]]]:
    """One for each removed row, and one for each changed text."""
    for chunk, own in form.chunks_with(name, changes):
        olds = form.texts(chunk, own)
        for number, (*why, texts) in own.items():
            old = olds[number]
            whole = " | ".join(old.values()).replace("\t", " | ")
            if texts is None:
                yield number, [*why, "", whole, ""]
            for column, new in (texts or {}).items():
                yield number, [*why, column, old.get(column, whole), new]
