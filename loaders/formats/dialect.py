"""How a file of columns is written: its delimiter, its quoting, and the lines before its first row."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from loaders.io.limits import MAX_LINE_BYTES

QUOTED = r'"(?:[^"]++|"")*+"'
_MAX_JOINED_LINES = 10_000

# The limit on a cell is process-wide, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Dialect:
    delimiter: str = "\t"
    #: Whether quotes around a cell are CSV quoting rather than part of the text.
    quoted: bool = False
    #: How many columns most rows have.
    columns: int = 0
    header: tuple[str, ...] | None = None
    #: The lines before the first row: titles, blank lines and the header.
    skip: int = 0
    #: Whether those lines could as well be broken rows.
    doubtful: bool = False

    def split(self, line: str) -> list[str]:
        """One line's cells, trimmed."""
        cells = split_quoted(line, self.delimiter) if self.quoted and '"' in line else None
        return [cell.strip(" \t") for cell in cells or line.split(self.delimiter)]

    def rows(self, sample: Sequence[str]) -> list[list[str]]:
        """The cells of the first rows among the sampled lines."""
        whole = whole_rows(sample[self.skip :], self.delimiter, self.quoted)
        return [cells for cells in map(self.split, whole) if any(cells)]


def shows_quoting(lines: Iterable[str], delimiter: str) -> bool:
    """Whether the lines hold a doubled quote, and no quotes but those around whole cells."""
    doubled = False
    for line in lines:
        doubled = doubled or '""' in line
        if not all(re.fullmatch(QUOTED, cell.strip(" ")) for cell in line.split(delimiter) if '"' in cell):
            return False
    return doubled


def whole_rows(lines: Sequence[str], delimiter: str, quoted: bool) -> list[str]:
    rows, at = [], 0
    while at < len(lines):
        stop = (row_end(lines, at, delimiter) if quoted else None) or at + 1
        rows.append("\n".join(lines[at:stop]))
        at = stop
    return rows


def split_quoted(row: str, delimiter: str) -> list[str] | None:
    """The cells of a CSV row, or None if its quotes do not close."""
    if '" ' in row:
        # The csv module skips spaces before a quoted cell, but refuses those after it.
        mark = re.escape(delimiter)
        row = re.sub(rf"(?: *({QUOTED}) *|([^{mark}]*))({mark}|\Z)", r"\1\2\3", row)
    # It would end a row at a stray CR. No valid text holds the surrogate that stands in for it.
    rows = csv.reader([row.replace("\r", "\ud800")], delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        cells = next(rows) or [""]
    except csv.Error:
        return None
    return [cell.replace("\ud800", "\r") for cell in cells] if "\r" in row else cells


def spelled_cells(row: str, delimiter: str, quoted: bool) -> list[str] | None:
    """The cells with their quotes and spaces, or None if a quote does not close."""
    if not (quoted and '"' in row):
        return row.split(delimiter)
    mark = re.escape(delimiter)
    cells = re.findall(rf"( *{QUOTED} *|[^{mark}]*){mark}", row + delimiter)
    return None if split_quoted(row, delimiter) is None else cells


def cell_text(cell: str, quoted: bool) -> str:
    if quoted and re.fullmatch(f" *{QUOTED} *", cell):
        cell = cell.strip(" ")[1:-1].replace('""', '"')
    return cell.strip(" \t")


def with_text(cell: str, text: str, delimiter: str, quoted: bool) -> str:
    """The cell with another text, between the same spaces. It is quoted if it was, or has to be."""
    before, bare, after = cell.partition(cell.strip(" ")) if cell.strip(" ") else ("", "", cell)
    if quoted and (bare.startswith('"') or any(mark in text for mark in (delimiter, '"', "\n", "\r"))):
        text = '"' + text.replace('"', '""') + '"'
    return before + text + after


def row_end(lines: Sequence[str], start: int, delimiter: str) -> int | None:
    """The line after the row that begins at `start`, which a quoted line break can make long."""
    if '"' not in lines[start] or split_quoted(lines[start], delimiter) is not None:
        return start + 1
    if lines[start].count('"') % 2:
        for stop in range(start + 1, min(len(lines), start + _MAX_JOINED_LINES)):
            if lines[stop].count('"') % 2:
                cells = split_quoted("\n".join(lines[start : stop + 1]), delimiter)
                return (
                    stop + 1
                    if cells and not _are_rows(lines[start : stop + 1], delimiter, len(cells))
                    else None
                )
    return None


def _are_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether each line has the shape of the whole, so that a stray quote has run over rows."""
    counts = {len(re.findall(f"{re.escape(delimiter)}(?! )", line)) for line in lines if line.strip()}
    return width > 1 and min(counts) >= width - 1
