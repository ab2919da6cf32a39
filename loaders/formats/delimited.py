"""Columns of text, as scripts write them and as spreadsheets save them again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError
from loaders.core.arrays import TEXT, IntArray, is_empty, matches, offsets_of, sum_rows, to_numpy
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.spelling import count_of, quote
from loaders.formats.columns import PROSE
from loaders.formats.dialect import (
    Dialect,
    cell_text,
    ends_in_quotes,
    row_end,
    shows_quoting,
    spelled_cells,
    whole_rows,
    with_text,
)
from loaders.formats.json_cells import object_columns
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import is_blank, keep_invisible_in_columns, split_lines, trimmed
from loaders.formats.objects import in_written_cells
from loaders.formats.quoted import quoted_cells
from loaders.formats.rows import SAMPLE_ROWS, Rows, Selected, Table, missing_column, require_columns
from loaders.formats.sheets import SheetChunk, sheet_chunks
from loaders.formats.written import written_value
from loaders.io.files import File
from loaders.io.quotes import quote_runs
from loaders.io.text import TextChunk, head, text_chunks
from loaders.io.workbooks import is_sheet, row_numbers

_DELIMITER_NAMES = {"\t": "TAB", ",": "comma", ";": "semicolon", " ": "space"}
_UNCLOSED = "A quoted cell does not close where it should. Write a quote inside a cell as {0}{0}."


@dataclass(frozen=True)
class Cells:
    """The trimmed cells of every line of a chunk. `counts` says how many each line has."""

    values: pa.Array
    counts: IntArray

    def column(self, index: int) -> pa.Array:
        """One column, with an empty text where a line is too short."""
        at = pa.array(offsets_of(self.counts)[:-1] + index, mask=self.counts <= index)
        return self.values.take(at).fill_null("")

    @property
    def filled(self) -> IntArray:
        """How many cells of each line are not empty."""
        return sum_rows(~is_empty(self.values), self.counts)


@dataclass(frozen=True, kw_only=True)
class Delimited(LineFormat, Table):
    """Without a header, columns are named by their numbers from 1."""

    dialect: Dialect
    #: The cells that a row needs, in words and in number.
    expected: str
    least: int
    #: Whether a row may have no more than those, even if most rows do.
    exact: bool = False

    @property
    def joins(self) -> bool:  # type: ignore[override]
        """Only double quotes are checked for being closed before small files are joined."""
        return self.dialect.quote == '"'

    @classmethod
    def of(cls, file: File, encoding: str | None, dialect: Dialect) -> Self:
        """With rows that have just the dialect's columns."""
        count = len(dialect.header or ()) or dialect.columns
        expected = "the header's " * (dialect.header is not None) + count_of(count, "column")
        return cls(file, encoding, dialect=dialect, expected=expected, least=count, exact=True)

    @cached_property
    def first_rows(self) -> list[list[str]]:
        return self.dialect.rows(head(self.file, self.encoding), SAMPLE_ROWS)

    def sample(self) -> dict[str, list[Any]]:
        """Spreadsheets pad their rows, so a column needs a name or a value."""
        header, places = self.dialect.header, self.places()
        columns = {name: [row[at] for row in self.first_rows if at < len(row)] for name, at in places.items()}
        return {name: cells for name, cells in columns.items() if not header or name in header or any(cells)}

    @property
    def names(self) -> list[str]:
        """By place. A column that the header leaves blank goes by its number, unless names are numbers."""
        header = self.dialect.header or [""] * self.dialect.columns
        if any(map(str.isdigit, header)):
            return list(header)
        return [name or str(at + 1) for at, name in enumerate(header)]

    @property
    def own_names(self) -> dict[str, str]:
        return {
            name: each.column if isinstance(each.column, str) else self._name_at(each.column)
            for name, each in (self.select or {}).items()
        }

    def whole(self) -> Self:
        """The selected columns stay first."""
        count = max(self.dialect.columns, len(self.dialect.header or ()))
        places = [*self._selected(self.file.name).values(), *range(count)]
        return replace(self, select={self._name_at(at): Selected(at) for at in places}, known=None)

    def _name_at(self, at: int) -> str:
        header = self.dialect.header or ()
        return header[at] if at < len(header) and header[at] else str(at + 1)

    def chunks(self) -> Iterator[TextChunk]:
        return sheet_chunks(self.file) if is_sheet(self.file) else self._text_chunks()

    def _text_chunks(self) -> Iterator[TextChunk]:
        """Where the first lines show no quoting, the whole file decides once a quote turns up."""
        mark = self.dialect.delimiter
        # A longer delimiter is chosen so that cells need no quotes.
        undecided = not self.dialect.quoted and len(mark) == 1
        between = mark if self.dialect.quoted else None
        for chunk in text_chunks(self.file, self.encoding, quoted_between=between, quote=self.dialect.quote):
            if undecided and b'"' in chunk.data:
                undecided = False
                if shows_quoting(self._rows_with_quotes(), mark, self.dialect.columns):
                    again = text_chunks(self.file, self.encoding, quoted_between=mark)
                    yield from (replace(c, quoted=True) for c in again if c.first_line >= chunk.first_line)
                    return
            yield replace(chunk, quoted=self.dialect.quoted)

    def _rows_with_quotes(self) -> Iterator[str]:
        """Of a chunk in which no cell begins with a quote, one such row tells all."""
        mark = self.dialect.delimiter
        for chunk in text_chunks(self.file, self.encoding, quoted_between=mark):
            data = chunk.data
            if (first := data.find(b'"')) < 0:
                continue
            if not quote_runs(data, mark).begins_cell.any():
                data = data[data.rfind(b"\n", 0, first) + 1 :].partition(b"\n")[0]
            lines = [line.rstrip("\r") for line in data.decode(errors="replace").split("\n")]
            yield from whole_rows(lines, mark, True)

    def parse(self, chunk: TextChunk) -> Rows:
        rows = split_lines(chunk)
        cells = self.cells(rows, chunk)
        lists = pa.LargeListArray.from_arrays(offsets_of(cells.counts), cells.values)
        rows.identity = [joined := pc.binary_join(lists, pa.scalar("\t", TEXT))]
        if self.dialect.undivided:
            cells = Cells(trimmed(joined, "\t"), np.ones(len(rows), np.int64))
        mark = self.dialect.delimiter
        expected = f"Expected {self.expected}, separated by {_DELIMITER_NAMES.get(mark, repr(mark))}"
        rows.reject(
            (cells.counts < self.least) | (cells.filled > self._most),
            "malformed-row",
            lambda row: f"{expected}, but found {count_of(cells.counts[row], 'column')}.",
        )
        rows.columns = {name: cells.column(at) for name, at in self._selected(rows.file).items()}
        self._report_later(rows, cells)
        if self.select:
            keep_invisible_in_columns(rows, joined)
        return rows

    def column(self, name: str, chunks: Iterable[Any] | None = None) -> Iterator[tuple[IntArray, pa.Array]]:
        """Also a key inside cells that spell objects, such as messages.score."""
        if name in self.sample() or (outer := name.partition(".")[0]) == name:
            yield from super().column(name, chunks)
            return
        for numbers, cells in super().column(outer, chunks):
            objects = {at: {outer: written_value(cell or "")} for at, cell in enumerate(cells.to_pylist())}
            if (values := object_columns(objects, len(cells)).get(name)) is not None:
                yield numbers, values

    def _report_later(self, rows: Rows, cells: Cells) -> None:
        if self.known is None:
            return
        for name, at in self.places().items():
            if name not in self.known and at not in self._selected(rows.file).values():
                for row in np.flatnonzero(matches(cells.column(at), PROSE) & rows.alive)[:1].tolist():
                    rows.report_later(row, name, True)

    def cells(self, rows: Rows, chunk: TextChunk) -> Cells:
        """Split each line into cells, and drop titles, the header and blank rows."""
        lines = np.arange(len(rows)) + chunk.first_line if isinstance(chunk, SheetChunk) else rows.numbers
        dialect, leading = self.dialect, lines <= self.dialect.skip
        if chunk.quoted and dialect.quote.encode() in chunk.data:
            lists = quoted_cells(rows, chunk, dialect)
        else:
            lists = pc.split_pattern(rows.text, dialect.delimiter)
        counts = to_numpy(pc.list_value_length(lists).fill_null(0)).astype(np.int64)
        cells, unclosed = Cells(trimmed(lists.flatten(), " \t"), counts), to_numpy(lists.is_null())
        rows.drop((sum_rows(~is_blank(cells.values, "\n"), counts) == 0) & ~unclosed, "blank line")
        titles = np.flatnonzero(leading & rows.alive).tolist() if dialect.doubtful else []
        if len(dialect.header or ()) > 1 and dialect.skip:
            # Files that were joined end to end repeat their header.
            leading |= to_numpy(pc.equal(rows.text, dialect.delimiter.join(dialect.header or ())))
        rows.drop(leading, "title or header")
        for row in titles:
            rows.warn(row, "malformed-row", "This line has a single column. It was taken for a title.")
        rows.reject(unclosed, "malformed-row", _UNCLOSED.format(dialect.quote))
        return cells

    def row_end(self, lines: Sequence[str], start: int, quoted: bool) -> int:
        return (
            row_end(lines, start, self.dialect.delimiter, self.dialect.quote) if quoted else None
        ) or start + 1

    def is_open(self, lines: Sequence[str], at: int, quoted: bool) -> bool:
        return quoted and ends_in_quotes(lines[at], self.dialect.delimiter, self.dialect.quote)

    def read_row(self, row: str, quoted: bool) -> Texts:
        cells = [cell_text(cell, quoted, self.dialect.quote) for cell in self.split_row(row, quoted) or ()]
        if len(cells) < self.least or sum(map(bool, cells)) > self._most:
            return {WHOLE_ROW: row}
        return {name: "".join(cells[at : at + 1]) for name, at in self._selected(self.file.name).items()}

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        old = self.read_row(row, quoted)
        require_columns(texts := in_written_cells(old, texts), old)
        cells, places = self.split_row(row, quoted) or [], self._selected(self.file.name)
        for name, text in texts.items():
            cells += [""] * (places[name] + 1 - len(cells))
            if text != old[name]:
                special = "," if self.dialect.undivided else self.dialect.delimiter
                cells[places[name]] = with_text(
                    cells[places[name]], text, special, quoted, self.dialect.quote
                )
        written = self.join_row(row, cells)
        new = self.read_row(written, quoted)
        if any("".join(new.get(n, "").split()) != "".join(t.split()) for n, t in {**old, **texts}.items()):
            mark = self.dialect.delimiter
            if any(mark in text for text in texts.values()):
                name = _DELIMITER_NAMES.get(mark, repr(mark))
                raise ValueError(f"The text holds a {name}, which would end its cell in this file.")
            raise ValueError("The text would be read back as another, the way that this file is laid out.")
        return written

    def split_row(self, row: str, quoted: bool) -> list[str] | None:
        """As `cells` splits one row, but each cell keeps its quotes and spaces."""
        cells = spelled_cells(row, self.dialect.delimiter, quoted, self.dialect.quote)
        return [row] if cells and self.dialect.undivided else cells

    def join_row(self, old: str, cells: Sequence[str]) -> str:
        return self.dialect.delimiter.join(cells)

    @property
    def _most(self) -> int:
        """An extra cell means that a delimiter stands in the text."""
        return self.least if self.exact else max(self.least, self.dialect.columns)

    def _selected(self, file: str) -> dict[str, int]:
        return {n: self._place(each.column, file) for n, each in (self.select or {}).items()} or self.places()

    def _place(self, column: str | int, file: str) -> int:
        if isinstance(column, str) and column not in self.places():
            raise missing_column(column, file)
        return column if isinstance(column, int) else self.places()[column]

    def places(self) -> dict[str, int]:
        names = self.names
        if repeated := [name for name in names if name and names.count(name) > 1]:
            cause = f"The header names the column {quote(repeated[0])} twice. Rename one."
            line = self.dialect.skip
            number = int(row_numbers(self.file)[line - 1]) if line and is_sheet(self.file) else line
            raise DataError(cause, self.file.name, number, "malformed-row")
        return {name: at for at, name in enumerate(names) if name}
