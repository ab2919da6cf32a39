"""Lines in which each cell follows its column's name: `IN: jump twice OUT: JUMP JUMP`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import drop_blank, split_lines
from loaders.formats.rows import SAMPLE_ROWS, Rows, Table, require_columns
from loaders.io.text import TextChunk, head, text_chunks

#: A word in capitals with a colon, between spaces.
CAPTION = re.compile(r"(?<![^ \t])([A-Z][A-Z0-9_]{0,30}):(?![^ \t\r])")
_SPACE = " \t\r"


@dataclass(frozen=True, kw_only=True)
class Captioned(LineFormat, Table):
    """A line has each of the `names` once, in their order, and begins with the first. Any other is text."""

    names: tuple[str, ...]

    joins = True

    @property
    def slow(self) -> bool:
        return True

    def sample(self) -> dict[str, list[Any]]:
        rows = list(filter(None, map(self.cells, head(self.file, self.encoding))))[:SAMPLE_ROWS]
        return {name: [row[name] for row in rows] for name in self.names}

    def chunks(self) -> Iterator[TextChunk]:
        return text_chunks(self.file, self.encoding)

    def parse(self, chunk: TextChunk) -> Rows:
        rows = split_lines(chunk)
        drop_blank(rows)
        found = list(map(self.cells, rows.text.to_pylist()))
        captions = " ".join(f"{name}: text" for name in self.names)
        for row, cells in enumerate(found):
            if cells is None:
                rows.reject_row(
                    row, "malformed-row", f"Expected a line such as {captions}, with each mark once."
                )
        rows.columns = {
            name: pa.array([cells[own] if cells else "" for cells in found], TEXT)
            for name, own in self.selected_among(self.names).items()
        }
        return rows

    def read_row(self, row: str, quoted: bool) -> Texts:
        if (cells := self.cells(row)) is None:
            return {WHOLE_ROW: row}
        return {name: cells[own] for name, own in self.selected_among(self.names).items()}

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        require_columns(texts, self.read_row(row, quoted))
        selected = self.selected_among(self.names)
        new = (self.cells(row) or {}) | {selected[name]: text.strip(_SPACE) for name, text in texts.items()}
        written = " ".join(f"{name}: {text}".rstrip(_SPACE) for name, text in new.items())
        if self.cells(written) != new:
            raise ValueError("The text would be read back as another, the way that this file is laid out.")
        return written

    def cells(self, line: str) -> dict[str, str] | None:
        """None if the line is written otherwise."""
        marks = [found for found in CAPTION.finditer(line) if found[1] in self.names]
        if tuple(mark[1] for mark in marks) != self.names or line[: marks[0].start()].strip(_SPACE):
            return None
        stops = [*(mark.start() for mark in marks[1:]), len(line)]
        return {
            mark[1]: line[mark.end() : stop].strip(_SPACE) for mark, stop in zip(marks, stops, strict=True)
        }
