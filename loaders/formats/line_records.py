"""Records of equally many lines, such as an answer's letter, a question and its choices."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.spelling import count_of
from loaders.formats.blocks import rows_of_runs
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import split_lines
from loaders.formats.recutting import chunks_of_rows
from loaders.formats.rows import SAMPLE_ROWS, Rows, Table, missing_column, require_columns
from loaders.io.text import TextChunk, head

_SPACE = " \t\r"
#: A first line that begins with the record's number. Quotes around all of its text are no part of that.
NUMBERED = re.compile(r'[ \t]*(?P<id>[0-9]+)\t(?P<quote>"?)(?P<text>.*)(?P=quote)[ \t\r]*')


@dataclass(frozen=True, kw_only=True)
class LineRecords(LineFormat, Table):
    """A row is a record, and its lines are the columns, numbered from 1."""

    lines: int
    #: Whether blank lines part the records. Otherwise lines are only counted, and a blank one is a cell.
    parted: bool
    #: Whether each begins as `NUMBERED` has it. That number is the column `id`.
    numbered: bool = False

    @property
    def slow(self) -> bool:
        return True

    def sample(self) -> dict[str, list[Any]]:
        lines = head(self.file, self.encoding)
        found = (self._cells(lines[run.start : run.stop]) for run in self._runs(lines))
        rows = list(filter(None, found))[:SAMPLE_ROWS]
        return {name: [row[at] for row in rows] for name, at in self._places.items()} if rows else {}

    def chunks(self) -> Iterator[TextChunk]:
        return chunks_of_rows(self.file, self.encoding, self._end_of_records, "record")

    def _end_of_records(self, data: bytes) -> int:
        lines = data.split(b"\n")[:-1]
        if self.parted:
            blanks = (at for at in range(len(lines), 0, -1) if not lines[at - 1].strip(_SPACE.encode()))
            count = next(blanks, 0)
        else:
            count = len(lines) - len(lines) % self.lines
        return sum(map(len, lines[:count])) + count

    def parse(self, chunk: TextChunk) -> Rows:
        lines = split_lines(chunk)
        texts = lines.text.to_pylist()
        runs = self._runs(texts)
        rows = rows_of_runs(lines, runs)
        cells = [self._cells(texts[run.start : run.stop]) for run in runs]
        for row, run in enumerate(runs):
            if cells[row] is None:
                message = f"Expected a record of {count_of(self.lines, 'line')}, but found {len(run)}."
                if len(run) == self.lines:
                    message = "Expected a record that begins with its number and a TAB."
                rows.reject_row(row, "malformed-row", message)
        rows.columns = {
            name: pa.array([own[at] if own else "" for own in cells], TEXT)
            for name, at in self._selected.items()
        }
        return rows

    def row_end(self, lines: Sequence[str], start: int, quoted: bool) -> int:
        if not self.parted:
            return min(start + self.lines, len(lines))
        blanks = (at + 1 for at in range(start + 1, len(lines)) if not lines[at].strip(_SPACE))
        return next(blanks, len(lines))

    def read_row(self, row: str, quoted: bool) -> Texts:
        if (cells := self._cells(self._own_lines(row))) is None:
            return {WHOLE_ROW: row.rstrip()}
        return {name: cells[at] for name, at in self._selected.items()}

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        require_columns(texts, self.read_row(row, quoted))
        lines = row.split("\n")
        for name, text in texts.items():
            if "\n" in text or (self.parted and not text.strip(_SPACE)):
                raise ValueError("Each column must be one line, or the record would have other columns.")
            if (at := self._selected[name]) == self.lines:
                raise ValueError("A record's number cannot be corrected.")
            if at == 0 and self.numbered and (found := NUMBERED.fullmatch(lines[0])):
                lines[0] = lines[0][: found.start("text")] + text + lines[0][found.end("text") :]
            else:
                lines[at] = text
        return "\n".join(lines)

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        """A whole record keeps its blank line, or it would run into the next."""
        if WHOLE_ROW in texts:
            lines = texts[WHOLE_ROW].strip().split("\n")
            if len(lines) != self.lines:
                raise ValueError(f"A record has {count_of(self.lines, 'line')}, not {len(lines)}.")
            end = old.split("\n")[len(self._own_lines(old)) :]
            texts = {**texts, WHOLE_ROW: "\n".join([*lines, *end])}
        return super().rewritten(old, texts, quoted)

    @property
    def _places(self) -> dict[str, int]:
        places = {str(at + 1): at for at in range(self.lines)}
        return {**places, "id": self.lines} if self.numbered else places

    @property
    def _selected(self) -> dict[str, int]:
        places = self._places
        if lacking := [own for own in self.own_names.values() if own not in places]:
            raise missing_column(lacking[0], self.file.name)
        return {name: places[own] for name, own in self.own_names.items()} or places

    def _runs(self, lines: Sequence[str]) -> list[range]:
        """The lines of each record. Blank lines alone are none."""
        if self.parted:
            groups = groupby(range(len(lines)), lambda at: bool(lines[at].strip(_SPACE)))
            places = (list(group) for is_filled, group in groups if is_filled)
            return [range(own[0], own[-1] + 1) for own in places]
        runs = (range(at, min(at + self.lines, len(lines))) for at in range(0, len(lines), self.lines))
        return [run for run in runs if any(lines[at].strip(_SPACE) for at in run)]

    def _own_lines(self, row: str) -> list[str]:
        lines = row.split("\n")
        return lines[:-1] if self.parted and not lines[-1].strip(_SPACE) else lines

    def _cells(self, lines: Sequence[str]) -> list[str] | None:
        if len(lines) != self.lines:
            return None
        cells = [line.strip(_SPACE) for line in lines]
        if not self.numbered:
            return cells
        found = NUMBERED.fullmatch(cells[0])
        return [found["text"].strip(_SPACE), *cells[1:], found["id"]] if found else None
