"""CoNLL: a token and its tags on each line, and a blank line after each sentence."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.spelling import count_of, listed, quote
from loaders.formats.blocks import rows_of_runs
from loaders.formats.columns import tokens_of
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import split_lines
from loaders.formats.recutting import chunks_of_rows
from loaders.formats.rows import SAMPLE_ROWS, Rows, Table, missing_column, require_columns
from loaders.io.text import TextChunk, head

#: The column of the lines that stand above a sentence and begin with #.
COMMENTS = "comments"
DOCUMENT_MARK = "-DOCSTART-"
#: CoNLL-U numbers a contraction 1-2, beside its words, and an elided word 1.1.
NO_WORD = re.compile(r"[0-9]+[-.][0-9]+\t")

_SPACE = " \t\r"
_BLANK_LINE = re.compile(rb"\n[ \t\r]*\n")
_SECTION_MARK = re.compile(r"</?\w+>")
_KEYED_COMMENT = re.compile(r"#\s*[\w.:-]+\s*=|# id\s")


def cells_of(line: str, tabs: bool) -> list[str]:
    line = line.strip(_SPACE)
    if tabs:
        return [cell.strip(" ") for cell in line.split("\t")]
    return re.split("[ \t]+", line) if "\t" in line or "  " in line else line.split(" ")


def is_comment(line: str, tabs: bool, width: int) -> bool:
    """A token may be # too."""
    is_marked = line.rstrip(_SPACE) == "#" or line.startswith(("# ", "#\t"))
    return bool(_KEYED_COMMENT.match(line)) or (is_marked and len(cells_of(line, tabs)) != width)


def sentence_runs(lines: Sequence[str], start: int = 0) -> list[range]:
    """The lines of each sentence, without a document's mark above it."""
    runs = []
    for at in range(start, len(lines) + 1):
        if at == len(lines) or not lines[at].strip(_SPACE):
            is_marked = start + 1 < at and lines[start].startswith(DOCUMENT_MARK)
            runs.append(range(start + is_marked, at))
            start = at + 1
    return list(filter(None, runs))


@dataclass(frozen=True, kw_only=True)
class Conll(LineFormat, Table):
    """A row is a sentence, with a list in each column. It ends with its blank line."""

    names: tuple[str, ...]
    #: Whether only TABs part the cells, so that a token may hold a space.
    tabs: bool
    #: Whether the first line names the columns.
    header: bool = False
    #: Whether the first column numbers the words, as in CoNLL-U.
    numbered: bool = False

    @property
    def slow(self) -> bool:
        return True

    def sample(self) -> dict[str, list[Any]]:
        lines, rows = head(self.file, self.encoding), []
        for run in sentence_runs(lines, self.header)[:SAMPLE_ROWS]:
            with suppress(ValueError):
                rows.append(self._columns(lines[run.start : run.stop]))
        rows = [row for row in rows if row[self.names[0]]]
        names = (*self.names, COMMENTS) if any(row[COMMENTS] for row in rows) else self.names
        return {name: [row[name] for row in rows] for name in names}

    def chunks(self) -> Iterator[TextChunk]:
        """Each ends with a blank line."""

        def end_of(data: bytes) -> int:
            return max((found.end() for found in _BLANK_LINE.finditer(data)), default=0)

        return chunks_of_rows(self.file, self.encoding, end_of, "sentence")

    def parse(self, chunk: TextChunk) -> Rows:
        lines = split_lines(chunk)
        texts = lines.text.to_pylist()
        runs = sentence_runs(texts, self.header and lines.numbers[:1].tolist() == [1])
        rows = rows_of_runs(lines, runs)
        columns: dict[str, list[Any]] = {own: [None] * len(runs) for own in self._selected.values()}
        is_empty = np.zeros(len(runs), bool)
        for row, run in enumerate(runs):
            try:
                found = self._columns(texts[run.start : run.stop])
            except ValueError as error:
                rows.reject_row(row, "malformed-row", str(error))
                continue
            is_empty[row] = not found[self.names[0]]
            for own, values in columns.items():
                values[row] = found[own]
        rows.drop(is_empty, "document mark or comment")
        rows.columns = {
            name: pa.array(columns[own], TEXT if own == COMMENTS else pa.large_list(TEXT))
            for name, own in self._selected.items()
        }
        return rows

    def row_end(self, lines: Sequence[str], start: int, quoted: bool) -> int:
        for at in range(start + 1, len(lines)):
            if not lines[at].strip(_SPACE):
                return at + 1
        return len(lines)

    def read_row(self, row: str, quoted: bool) -> Texts:
        try:
            found = self._columns(row.split("\n"))
        except ValueError:
            return {WHOLE_ROW: row.rstrip()}
        return {
            name: found[own] if own == COMMENTS else _spelled(found[own])
            for name, own in self._selected.items()
        }

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        require_columns(texts, self.read_row(row, quoted))
        lines, given = row.split("\n"), {self._selected[name]: text for name, text in texts.items()}
        places, old = self._words(lines), self._columns(lines)
        new: dict[str, Any] = old | {
            own: text if own == COMMENTS else tokens_of(text) for own, text in given.items()
        }
        counts = {name: len(new[name]) for name in self.names}
        if len(set(counts.values())) > 1 or not new[self.names[0]]:
            have = listed([f"{name} has {count}" for name, count in counts.items()], 12)
            raise ValueError(f"Each column needs an item for each token, but {have}.")
        mark = "\t" if "\t" in lines[places[0]] else " "
        words = [list(cells) for cells in zip(*(new[name] for name in self.names), strict=True)]
        if len(words) == len(places):
            for at, cells in zip(places, words, strict=True):
                lines[at] = lines[at] if cells == cells_of(lines[at], self.tabs) else mark.join(cells)
        else:
            lines[places[0] : places[-1] + 1] = map(mark.join, words)
        lines[: self._comment_count(lines)] = new[COMMENTS].split("\n") if new[COMMENTS] else []
        if self._columns(lines) != new:
            raise ValueError("The text would be read back as another, the way that this file is laid out.")
        return "\n".join(lines)

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        """The blank line stays, or the sentence would run into the next."""
        if WHOLE_ROW in texts:
            sentence, _, last = old.rpartition("\n")
            end = f"\n{last}" if sentence and not last.strip(_SPACE) else ""
            texts = {**texts, WHOLE_ROW: texts[WHOLE_ROW].strip() + end}
        return super().rewritten(old, texts, quoted)

    @property
    def _selected(self) -> dict[str, str]:
        names = (*self.names, COMMENTS)
        if lacking := [own for own in self.own_names.values() if own not in names]:
            raise missing_column(lacking[0], self.file.name)
        return self.own_names or {name: name for name in names}

    def _comment_count(self, lines: Sequence[str]) -> int:
        are_words = (at for at, line in enumerate(lines) if not is_comment(line, self.tabs, len(self.names)))
        return next(are_words, len(lines))

    def _words(self, lines: Sequence[str]) -> list[int]:
        """Which of a sentence's lines hold its tokens."""
        return [
            at
            for at in range(self._comment_count(lines), len(lines))
            if lines[at].strip(_SPACE)
            and not lines[at].startswith(DOCUMENT_MARK)
            and not _SECTION_MARK.fullmatch(lines[at].strip(_SPACE))
            and not (self.numbered and NO_WORD.match(lines[at]))
        ]

    def _columns(self, lines: Sequence[str]) -> dict[str, Any]:
        """A ValueError names the line that has other cells."""
        words = []
        for at in self._words(lines):
            words.append(cells := cells_of(lines[at], self.tabs))
            if len(cells) != len(self.names):
                raise ValueError(
                    f"Expected {count_of(len(self.names), 'column')} for each token, but found "
                    f"{len(cells)} in {quote(lines[at])}."
                )
        columns = {name: [cells[at] for cells in words] for at, name in enumerate(self.names)}
        return {**columns, COMMENTS: "\n".join(lines[: self._comment_count(lines)])}


def _spelled(items: list[str]) -> str:
    """With spaces between them, unless that would be read back as other items."""
    plain = " ".join(items)
    return plain if tokens_of(plain) == items else json.dumps(items, ensure_ascii=False)
