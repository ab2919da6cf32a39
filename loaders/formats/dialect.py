"""How a file of columns is written: its delimiter, its quoting, and the lines before its first row."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from loaders.io.limits import MAX_LINE_BYTES

Quote = Literal['"', "'"]

#: A cell in each kind of quotes.
IN_QUOTES = {'"': r'"(?:[^"]++|"")*+"', "'": r"'(?:[^']++|'')*+'"}
QUOTED = IN_QUOTES['"']
#: Once quoting would break this many more rows than it mends, the rest of a file is not searched.
_ENOUGH_BROKEN = 20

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
    #: What stands around a quoted cell, and is doubled inside it.
    quote: Quote = '"'

    @property
    def undivided(self) -> bool:
        """Whether it is CSV of one named column, in which a bare comma or TAB is text."""
        return self.columns == 1 and self.quoted and self.delimiter == "\t" and self.header is not None

    def split(self, line: str) -> list[str]:
        """One line's cells, trimmed."""
        cells = split_quoted(line, self.delimiter, self.quote) if self.quoted and self.quote in line else None
        return [cell.strip(" \t") for cell in cells or line.split(self.delimiter)]

    def rows(self, sample: Sequence[str], most: int | None = None) -> list[list[str]]:
        """The cells of the first rows among the sampled lines."""
        return list(islice(filter(any, map(self.split, self._sampled_rows(sample[self.skip :]))), most))

    def _sampled_rows(self, lines: Sequence[str]) -> Iterator[str]:
        """A sample may end inside a quoted cell. The lines of that cell are no rows."""
        at = 0
        for row in whole_rows(lines, self.delimiter, self.quoted, self.quote):
            is_open = self.quoted and ends_in_quotes(row, self.delimiter, self.quote)
            if is_open and self._is_one_open_row(lines[at:]):
                if at == 0:
                    yield "\n".join(lines) + self.quote
                return
            yield row
            at += row.count("\n") + 1

    def _is_one_open_row(self, lines: Sequence[str]) -> bool:
        """After a stray quote, the lines are still rows."""
        if split_quoted("\n".join(lines) + self.quote, self.delimiter, self.quote) is None:
            return False
        like_rows = sum(line.count(self.delimiter) == self.columns - 1 for line in lines[1:])
        return 2 * like_rows < len(lines)


def shows_quoting(rows: Iterable[str], delimiter: str, width: int) -> bool:
    """Whether some cell needs its quotes: it holds a quote, or only they give its row `width` cells.

    If other quotes are plainly text, quoting must mend more rows than it breaks.
    """
    needed, has_strays = False, False
    long = doubtful = mended = broken = 0
    for row in (row for row in rows if '"' in row):
        lines, bare = row.split("\n"), without_quoted(row, delimiter)
        full = sum(line.count(delimiter) == width - 1 for line in lines)
        fits = bare.count(delimiter) == width - 1
        if '"' in bare:
            has_strays = True
            fits = fits and split_quoted(row, delimiter) is not None
        is_mended = fits and full < len(lines)
        needed = needed or is_mended or '""' in row
        long, doubtful = long + (len(lines) > 1), doubtful + look_like_rows(lines, delimiter, width)
        # Several full lines are rather rows between two stray quotes.
        mended += is_mended and width > 1 and full < 2
        broken += full > 1 or (full == 1 and not fits)
        if has_strays and broken > mended + _ENOUGH_BROKEN:
            return False
    return mended > broken if has_strays else needed and not 0 < long == doubtful


def ends_in_quotes(line: str, delimiter: str, quote: str = '"') -> bool:
    """Whether the last cell is quoted and does not close. A quote in the middle of a bare cell is text."""
    if quote not in line:
        return False
    mark = re.escape(delimiter)
    closed = rf"(?: *{IN_QUOTES[quote]} *|(?! *{quote})[^{mark}]*+){mark}"
    return re.fullmatch(rf"(?:{closed})*+ *{quote}(?:[^{quote}]++|{quote}{quote})*+", line) is not None


def without_quoted(row: str, delimiter: str, quote: str = '"') -> str:
    """The row with its quoted cells emptied."""
    mark = re.escape(delimiter)
    return re.sub(rf"(?:^|(?<={mark})) *{IN_QUOTES[quote]} *(?={mark}|\Z)", "", row)


def look_like_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether the lines of one row could be three or more rows between two stray quotes."""
    counts = (len(re.findall(f"{re.escape(delimiter)}(?! )", line)) for line in lines)
    return width > 1 and len(lines) > 2 and all(count == width - 1 for count in counts)


def whole_rows(lines: Sequence[str], delimiter: str, quoted: bool, quote: str = '"') -> Iterator[str]:
    at = 0
    while at < len(lines):
        stop = (row_end(lines, at, delimiter, quote) if quoted else None) or at + 1
        yield "\n".join(lines[at:stop])
        at = stop


def split_quoted(row: str, delimiter: str, quote: str = '"') -> list[str] | None:
    """The cells of a CSV row, or None if its quotes do not close."""
    if f"{quote} " in row:
        # The csv module skips spaces before a quoted cell, but refuses those after it.
        mark = re.escape(delimiter)
        row = re.sub(rf"(?: *({IN_QUOTES[quote]}) *|([^{mark}]*))({mark}|\Z)", r"\1\2\3", row)
    # It would end a row at a stray CR. No valid text holds the surrogate that stands in for it.
    rows = csv.reader(
        [row.replace("\r", "\ud800")],
        delimiter=delimiter,
        quotechar=quote,
        strict=True,
        skipinitialspace=True,
    )
    try:
        cells = next(rows) or [""]
    except csv.Error:
        return None
    return [cell.replace("\ud800", "\r") for cell in cells] if "\r" in row else cells


def spelled_cells(row: str, delimiter: str, quoted: bool, quote: str) -> list[str] | None:
    """The cells with their quotes and spaces, or None if a quote does not close."""
    if not (quoted and quote in row):
        return row.split(delimiter)
    mark = re.escape(delimiter)
    cells = re.findall(rf"( *{IN_QUOTES[quote]} *|[^{mark}]*){mark}", row + delimiter)
    return None if split_quoted(row, delimiter, quote) is None else cells


def cell_text(cell: str, quoted: bool, quote: str) -> str:
    if quoted and re.fullmatch(f" *{IN_QUOTES[quote]} *", cell):
        cell = cell.strip(" ")[1:-1].replace(2 * quote, quote)
    return cell.strip(" \t")


def with_text(cell: str, text: str, delimiter: str, quoted: bool, quote: str) -> str:
    """The cell with another text, between the same spaces. It is quoted if it was, or has to be."""
    before, bare, after = cell.partition(cell.strip(" ")) if cell.strip(" ") else ("", "", cell)
    if quoted and (bare.startswith(quote) or any(mark in text for mark in (delimiter, quote, "\n", "\r"))):
        text = quote + text.replace(quote, 2 * quote) + quote
    return before + text + after


def row_end(lines: Sequence[str], start: int, delimiter: str, quote: str) -> int | None:
    """The line after the row that begins at `start`, which a quoted line break can make long."""
    if quote not in lines[start] or split_quoted(lines[start], delimiter, quote) is not None:
        return start + 1
    if ends_in_quotes(lines[start], delimiter, quote):
        for stop in range(start + 1, len(lines)):
            if quote in lines[stop] and not ends_in_quotes(quote + lines[stop], delimiter, quote):
                row = "\n".join(lines[start : stop + 1])
                return stop + 1 if split_quoted(row, delimiter, quote) else None
    return None
