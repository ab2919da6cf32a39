"""CoNLL: a token and its tags on each line, and mostly a blank line after each sentence."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.spelling import count_of, listed, quote
from loaders.formats.blocks import rows_of_runs
from loaders.formats.columns import spelled_tokens, tokens_of
from loaders.formats.dialect import split_quoted, with_text
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import split_lines
from loaders.formats.recutting import chunks_of_rows
from loaders.formats.rows import SAMPLE_ROWS, Rows, Table, require_columns
from loaders.io.text import TextChunk, head

#: The column of the lines that stand above a sentence and begin with #.
COMMENTS = "comments"
#: The column of a sentence's number.
SENTENCE = "sentence_id"
#: Where nothing else parts the sentences, these tokens end them.
STOPS = frozenset(".!?。！？।॥؟۔።։")
DOCUMENT_MARK = "-DOCSTART-"
#: CoNLL-U numbers a contraction 1-2, beside its words, and an elided word 1.1.
NO_WORD = re.compile(r"[0-9]+[-.][0-9]+\t")

_SPACE = " \t\r"
#: After a stop, these still belong to its sentence.
_CLOSING = STOPS | frozenset(")]”’»）」』")
_INSIDE_ENTITY = ("B-", "I-", "M-", "E-", "L-", "S-", "U-")
_LAST_LINES = 256
_SECTION_MARK = re.compile(r"</?\w+>")
_KEYED_COMMENT = re.compile(r"#\s*[\w.:-]+\s*=|# id\s")


def cells_of(line: str, tabs: bool) -> list[str]:
    line = line.strip(_SPACE)
    if tabs:
        return [cell.strip(" ") for cell in line.split("\t")]
    return re.split("[ \t]+", line) if "\t" in line or "  " in line else line.split(" ")


def csv_cells(line: str, delimiter: str, width: int = 0) -> list[str]:
    """Scripts often write a token that is a quote or the delimiter without quotes. `width` shows that."""
    quoted = split_quoted(line, delimiter) if '"' in line else None
    if quoted and len(quoted) < width == line.count(delimiter) + 1:
        quoted = None  # A quote, with itself as its tag.
    cells = [cell.strip(_SPACE) for cell in quoted or line.split(delimiter)]
    if len(cells) == 2 * width and not any(cells) and delimiter != "\t":
        return [delimiter] * width  # A comma, with itself as its tag.
    for at in reversed(range(len(cells) - 1) if 0 < width < len(cells) else ()):
        if len(cells) > width and cells[at : at + 2] == ["", ""] and any(cells[at + 2 :]):
            cells[at : at + 2] = [delimiter]
    return cells


def is_comment(line: str, tabs: bool, width: int) -> bool:
    """A token may be # too."""
    is_marked = line.rstrip(_SPACE) == "#" or line.startswith(("# ", "#\t"))
    return bool(_KEYED_COMMENT.match(line)) or (is_marked and len(cells_of(line, tabs)) != width)


@dataclass(frozen=True, kw_only=True)
class Conll(LineFormat, Table):
    """A row is a sentence, with a list in each column. It ends with its blank line.

    If a column numbers the sentences, a row ends before the next number instead.
    """

    names: tuple[str, ...]
    #: Whether only TABs part the cells, so that a token may hold a space.
    tabs: bool
    #: How many lines stand above the header, or else above the first token.
    titles: int = 0
    #: Whether the first line below the titles names the columns.
    header: bool = False
    #: Whether the first column numbers the words, as in CoNLL-U.
    numbered: bool = False
    #: What parts the cells, if they are written as in CSV.
    delimiter: str | None = None
    #: The place of the tokens, if a row also ends after one of `STOPS` that is in no entity.
    stop_column: int | None = None

    @property
    def slow(self) -> bool:
        return True

    @property
    def looks_ahead(self) -> bool:
        return self.stop_column is not None or SENTENCE in self.names

    @property
    def skip(self) -> int:
        """The lines before the first row."""
        return self.titles + self.header

    def sample(self) -> dict[str, list[Any]]:
        lines, rows = head(self.file, self.encoding), []
        for run in islice(self.sentence_runs(lines, self.skip), SAMPLE_ROWS):
            with suppress(ValueError):
                rows.append(self._columns(lines[run.start : run.stop]))
        rows = [row for row in rows if row[self._lists[0]]]
        names = (*self.names, COMMENTS) if any(row[COMMENTS] for row in rows) else self.names
        return {name: [row[name] for row in rows] for name in names}

    def chunks(self) -> Iterator[TextChunk]:
        return chunks_of_rows(self.file, self.encoding, self._last_start, "sentence")

    def _last_start(self, data: bytes) -> int:
        """Where the last sentence begins, which the next chunk may go on with."""
        count = _LAST_LINES
        while True:
            raw = data.rsplit(b"\n", count)
            is_whole = len(raw) <= count
            raw = raw if is_whole else raw[1:]
            lines = [line.decode(errors="replace").rstrip("\r") for line in raw]
            runs = list(self.sentence_runs(lines))
            if len(runs) > 1:
                start = next(at for at in range(runs[-2].stop, len(lines)) if not self._is_blank(lines[at]))
                return len(data) - len(b"\n".join(raw[start:]))
            if is_whole:
                return 0
            count *= 8

    def sentence_runs(self, lines: Sequence[str], start: int = 0) -> Iterator[range]:
        """The lines of each sentence, without a document's mark above it or blank lines below it."""
        while start < len(lines):
            if self._is_blank(lines[start]):
                start += 1
                continue
            last = stop = self.row_end(lines, start, False)
            while self._is_blank(lines[last - 1]):
                last -= 1
            is_marked = start + 1 < last and lines[start].startswith(DOCUMENT_MARK)
            yield range(start + is_marked, last)
            start = stop

    def parse(self, chunk: TextChunk) -> Rows:
        lines = split_lines(chunk)
        texts = lines.text.to_pylist()
        runs = list(self.sentence_runs(texts, int(np.count_nonzero(lines.numbers <= self.skip))))
        rows = rows_of_runs(lines, runs)
        columns: dict[str, list[Any]] = {own: [None] * len(runs) for own in self._selected.values()}
        is_empty = np.zeros(len(runs), bool)
        for row, run in enumerate(runs):
            try:
                found = self._columns(texts[run.start : run.stop])
            except ValueError as error:
                rows.reject_row(row, "malformed-row", str(error))
                continue
            is_empty[row] = not found[self._lists[0]]
            for own, values in columns.items():
                values[row] = found[own]
        rows.drop(is_empty, "document mark or comment")
        rows.columns = {
            name: pa.array(columns[own], pa.large_list(TEXT) if own in self._lists else TEXT)
            for name, own in self._selected.items()
        }
        return rows

    def row_end(self, lines: Sequence[str], start: int, quoted: bool) -> int:
        if SENTENCE in self.names:
            return self._next_number(lines, start)
        has_stopped = False
        for at in range(start, len(lines)):
            if at > start and self._is_blank(lines[at]):
                return at + 1
            if self.stop_column is not None:
                token = self._free_token(lines[at], self.stop_column)
                if has_stopped and token not in _CLOSING:
                    return at
                has_stopped = has_stopped or token in STOPS
        return len(lines)

    def _next_number(self, lines: Sequence[str], start: int) -> int:
        """The first line that has a number, and another than the line above."""
        place = self.names.index(SENTENCE)
        above = self._cells(lines[start])[place : place + 1]
        for at in range(start + 1, len(lines)):
            if not self._is_blank(line := lines[at]):
                own = self._cells(line)[place : place + 1]
                if any(own) and own != above:
                    return at
                above = own
        return len(lines)

    def _free_token(self, line: str, place: int) -> str | None:
        """None if the line is broken, or its token is in an entity."""
        cells = self._cells(line)
        if len(cells) != len(self.names) or cells[place] not in _CLOSING:
            return None
        return None if any(cell.startswith(_INSIDE_ENTITY) for cell in cells) else cells[place]

    def read_row(self, row: str, quoted: bool) -> Texts:
        try:
            found = self._columns(row.split("\n"))
        except ValueError:
            return {WHOLE_ROW: row.rstrip()}
        return {
            name: spelled_tokens(found[own]) if own in self._lists else found[own]
            for name, own in self._selected.items()
        }

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        require_columns(texts, self.read_row(row, quoted))
        lines, given = row.split("\n"), {self._selected[name]: text for name, text in texts.items()}
        places, old = self._words(lines), self._columns(lines)
        new: dict[str, Any] = old | {
            own: tokens_of(text) if own in self._lists else text for own, text in given.items()
        }
        if new.get(SENTENCE) != old.get(SENTENCE):
            raise ValueError("A sentence's number cannot be corrected, since it says where the row ends.")
        counts = {name: len(new[name]) for name in self._lists}
        if len(set(counts.values())) > 1 or not new[self._lists[0]]:
            have = listed([f"{name} has {count}" for name, count in counts.items()], 12)
            raise ValueError(f"Each column needs an item for each token, but {have}.")
        mark = self.delimiter or ("\t" if "\t" in lines[places[0]] else " ")
        words = [list(cells) for cells in zip(*(new[name] for name in self._lists), strict=True)]
        if SENTENCE in self.names:
            # The number stands on the first line, and on the others if it did so before.
            place = self.names.index(SENTENCE)
            later = self._cells(lines[places[-1]])[place]
            for at, cells in enumerate(words):
                cells.insert(place, later if at else old[SENTENCE])
        if len(words) == len(places):
            for at, cells in zip(places, words, strict=True):
                lines[at] = lines[at] if cells == self._cells(lines[at]) else self._line(cells, mark)
        else:
            lines[places[0] : places[-1] + 1] = [self._line(cells, mark) for cells in words]
        lines[: self._comment_count(lines)] = new[COMMENTS].split("\n") if new[COMMENTS] else []
        if self._columns(lines) != new:
            raise ValueError("The text would be read back as another, the way that this file is laid out.")
        return "\n".join(lines)

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        """The blank line stays, or the sentence would run into the next."""
        if WHOLE_ROW in texts:
            sentence, _, last = old.rpartition("\n")
            end = f"\n{last}" if sentence and self._is_blank(last) else ""
            texts = {**texts, WHOLE_ROW: texts[WHOLE_ROW].strip("\r\n" if self.delimiter else None) + end}
        new = self.with_texts(old, texts, quoted)
        if self.looks_ahead:
            self._require_same_bounds(old.split("\n"), new.split("\n"))
        return super().rewritten(old, {WHOLE_ROW: new}, quoted)

    def _require_same_bounds(self, old: list[str], new: list[str]) -> None:
        """A corrected sentence must not join its neighbours, or fall apart."""
        is_one = self.row_end(new, 0, False) == len(new)
        if self.stop_column is None:
            place = self.names.index(SENTENCE)
            before, after = (self._cells(lines[0])[place : place + 1] for lines in (old, new))
            if not is_one or before != after:
                raise ValueError("The sentence must keep its number, since that says where the row ends.")
            return
        did_end, ends = (self.row_end([*lines, "next"], 0, False) == len(lines) for lines in (old, new))
        did_close, closes = (self._free_token(lines[0], self.stop_column) for lines in (old, new))
        if not is_one or (did_end and not ends) or (closes and not did_close):
            raise ValueError(
                "In this file, only a token such as . ! or ? ends a sentence. So the sentence must end with "
                "one that is in no entity, hold no other, and not begin with a closing mark."
            )

    @property
    def _selected(self) -> dict[str, str]:
        return self.selected_among((*self.names, COMMENTS))

    @cached_property
    def _lists(self) -> list[str]:
        """The columns that have an item for each token."""
        return [name for name in self.names if name != SENTENCE]

    def _cells(self, line: str) -> list[str]:
        if self.delimiter is None:
            return cells_of(line, self.tabs)
        return csv_cells(line, self.delimiter, len(self.names))

    def _line(self, cells: Sequence[str], mark: str) -> str:
        return mark.join(with_text("", cell, mark, bool(self.delimiter), '"') for cell in cells)

    def _is_blank(self, line: str) -> bool:
        """A spreadsheet writes the delimiters of an empty row."""
        if self.delimiter is None:
            return not line.strip(_SPACE)
        return not line.strip(_SPACE + self.delimiter) and not any(self._cells(line))

    def _comment_count(self, lines: Sequence[str]) -> int:
        if self.delimiter:
            return 0
        are_words = (at for at, line in enumerate(lines) if not is_comment(line, self.tabs, len(self.names)))
        return next(are_words, len(lines))

    def _words(self, lines: Sequence[str]) -> list[int]:
        """Which of a sentence's lines hold its tokens."""
        return [
            at
            for at in range(self._comment_count(lines), len(lines))
            if not self._is_blank(lines[at])
            and not lines[at].startswith(DOCUMENT_MARK)
            and not _SECTION_MARK.fullmatch(lines[at].strip(_SPACE))
            and not (self.numbered and NO_WORD.match(lines[at]))
        ]

    def _columns(self, lines: Sequence[str]) -> dict[str, Any]:
        """A ValueError names the line that has other cells."""
        words, places = [], self._words(lines)
        # Files that were joined may have TABs in some sentences and spaces in others.
        is_spaced = self.tabs and not any("\t" in lines[at] for at in places)
        for at in places:
            words.append(cells := cells_of(lines[at], False) if is_spaced else self._cells(lines[at]))
            if len(cells) != len(self.names):
                raise ValueError(
                    f"Expected {count_of(len(self.names), 'column')} for each token, but found "
                    f"{len(cells)} in {quote(lines[at])}."
                )
        columns: dict[str, Any] = {name: [cells[at] for cells in words] for at, name in enumerate(self.names)}
        if SENTENCE in columns:
            columns[SENTENCE] = "".join(columns[SENTENCE][:1])
        return {**columns, COMMENTS: "\n".join(lines[: self._comment_count(lines)])}
