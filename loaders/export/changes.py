"""Which rows a clean copy removes or changes, and the list that says so."""

from __future__ import annotations

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from loaders.core import DataError, Dataset
from loaders.core.finding import Place, Texts
from loaders.core.spelling import count_of, inert
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import SourceRows
from loaders.review.apply import ruled_places
from loaders.review.leftovers import refuse_leftovers
from loaders.review.rejected import refuse_undecided

#: After a copy's name, that of its list of changes. Opening a folder never takes such a file for data.
CHANGELOG = ".changelog.csv"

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
        rejected = f" and {self.rejected:,} rejected" if self.rejected else ""
        return (
            f"The copy has {count_of(self.kept, 'row')}, with {self.corrected:,} corrected. "
            f"It leaves out {self.excluded:,} excluded{rejected}."
        )


def row_counts(dataset: Dataset, changes: Mapping[Place, Change] | None = None) -> RowCounts:
    counts = Counter(change.action for change in (changes or changes_of(dataset)).values())
    kept = sum(len(rows) - len(dataset.excluded.get(split, ())) for split, rows in dataset.rows.items())
    return RowCounts(kept, counts["corrected"], counts["excluded"], counts["rejected"])


def changes_of(dataset: Dataset) -> dict[Place, Change]:
    """A rejected row is removed also if its error was only accepted, since `load` never serves it."""
    _refuse_rejected_files(dataset)
    refuse_undecided(dataset, "no copy is made")
    refuse_leftovers(dataset)
    mains = {
        side: main
        for corpus in dataset.rows.values()
        for sides in corpus.origin.field_files.values()
        for side, main in zip(sides, corpus.origin.files, strict=True)
    }
    decided = defaultdict[str, dict[Place, Change]](dict)
    for d, place in dataset.decisions:
        if place and d.action == "correct" and place in dataset.corrections:
            decided[d.action][place] = Change("corrected", d.code, d.note, dataset.corrections[place])
        elif place and d.action == "exclude":
            decided[d.action][place] = Change("excluded", d.code, d.note)
    rejected = {
        (mains.get(f.file, f.file), f.line): Change("rejected", f.code, f.message)
        for f in dataset.findings
        if f.row_hash is not None and f.severity == "error" and f.file and f.line
    }
    ruled = {place: Change("excluded", rule.code, rule.note) for place, rule in ruled_places(dataset)}
    return decided["correct"] | rejected | ruled | decided["exclude"]


def _refuse_rejected_files(dataset: Dataset) -> None:
    for f in dataset.findings:
        if f.code == "line-count-mismatch" and f.severity == "error":
            cause = "No copy is made, since it would lose all rows of this file. " + f.message
            raise DataError(cause, f.file, f.line, f.code)


def changelog_bytes(dataset: Dataset) -> bytes:
    """UTF-8 with a BOM, and every text quoted, as in the findings' CSV. Lines are those of the source."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_HEADER)
    for file, number, cells in _entries(dataset):
        writer.writerow([inert(file), number, *map(inert, cells)])
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")


def is_changelog(path: Path) -> bool:
    """Whether the file begins as `changelog_bytes` does."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(200).strip() == ",".join(f'"{name}"' for name in _HEADER)


def _entries(dataset: Dataset) -> Iterator[tuple[str, int, list[str]]]:
    """One for each removed row, and one for each changed text."""
    rows, changes = SourceRows(source_of(dataset)), changes_of(dataset)
    order = {file: at for at, file in enumerate(rows.source.by_name)}
    for form, chunk, numbers in rows.excerpts(sorted(changes, key=lambda place: order.get(place[0], 0))):
        own = {number: changes[form.file.name, number] for number in numbers}
        read = form.texts(chunk, numbers)
        wider = rows.writer(form, {name for change in own.values() for name in change.texts or ()})
        olds = read if wider is form else wider.texts(chunk, numbers)
        for number, (*why, texts) in own.items():
            whole = " | ".join(read[number].values()).replace("\t", " | ")
            if texts is None:
                yield form.file.name, number, [*why, "", whole, ""]
            for column, new in (texts or {}).items():
                yield form.file.name, number, [*why, column, olds[number].get(column, whole), new]
