"""The ways in which a file holds pinyin and hanzi. Each gives the same columns."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, matches, offsets_of
from loaders.formats.delimited import Cells, Delimited
from loaders.formats.dialect import Dialect, cell_text, with_text
from loaders.formats.lines import drop_blank
from loaders.formats.rows import Rows, Selected
from loaders.io.files import File
from loaders.io.text import TextChunk, text_chunks
from loaders.pinyin.readings import ANY_HAN

Form = Literal["aligned", "transcript", "typed"]

SYLLABLE = "[A-Za-zü:]+[0-5]?"
#: What to take out of alternating text to leave its pinyin, and its hanzi.
_OTHER_SIDE = (r"[^\x00-\x7fü]+", SYLLABLE)
_PAUSE = "#[1-4]"
_BOTH_LINES = re.compile(r"(\S+)([^\S\n]*)(.*)(\n\s*[^\S\n])(\S.*)")
_ROW_BYTES = 1 << 14


@dataclass(frozen=True, kw_only=True)
class PinyinFile(Delimited):
    """The columns `pinyin` and `hanzi`, and `id` if the first column is neither."""

    form: Form = "typed"
    #: Whether a row that commas cut apart is joined even without a sign of where its hanzi begin.
    join_all: bool = False

    joins = False

    @classmethod
    def at(cls, file: File, encoding: str | None, dialect: Dialect, pinyin: int, hanzi: int) -> Self:
        select = {"pinyin": Selected(pinyin), "hanzi": Selected(hanzi)}
        select |= {"id": Selected(0)} if pinyin and hanzi else {}
        expected = "an id, " * ("id" in select) + "pinyin and hanzi"
        return cls(file, encoding, select, dialect=dialect, expected=expected, least=max(pinyin, hanzi) + 1)

    def cells(self, rows: Rows, chunk: TextChunk) -> Cells:
        """Join cells that an unquoted comma cut apart. The hanzi begin at the first with a Han character."""
        cells, width = super().cells(rows, chunk), self.dialect.columns
        if not self._joins_cells:
            return cells
        if not len(wide := np.flatnonzero((cells.counts if self.join_all else cells.filled) > width)):
            return cells
        lists = pa.LargeListArray.from_arrays(offsets_of(cells.counts), cells.values).to_pylist()
        for at in wide:
            lists[at] = self._rejoined(lists[at])
        return Cells(pa.array([cell for row in lists for cell in row], TEXT), np.array(list(map(len, lists))))

    def split_row(self, row: str, quoted: bool) -> list[str] | None:
        cells = super().split_row(row, quoted)
        texts = [cell_text(cell, quoted, self.dialect.quote) for cell in cells or ()]
        if self._joins_cells and sum(bool(text) or self.join_all for text in texts) > self.dialect.columns:
            return [with_text("", text, ",", quoted, self.dialect.quote) for text in self._rejoined(texts)]
        return cells

    @property
    def _joins_cells(self) -> bool:
        places, width = [each.column for each in (self.select or {}).values()], self.dialect.columns
        return self.dialect.delimiter == "," and places[:2] == [width - 2, width - 1]

    def _rejoined(self, row: list[str]) -> list[str]:
        pinyin = self.dialect.columns - 2
        middle = (pinyin + len(row)) // 2 * self.join_all
        cut = next((at for at, cell in enumerate(row) if ANY_HAN.search(cell)), middle)
        return [*row[:pinyin], ",".join(row[pinyin:cut]), ",".join(row[cut:])] if cut > pinyin else row


class Alternating(PinyinFile):
    """AISHELL-3: `a.wav TAB 你 ni3 好 hao3`."""

    def cells(self, rows: Rows, chunk: TextChunk) -> Cells:
        cells = Delimited.cells(self, rows, chunk)
        rows.reject(
            cells.counts < 2, "malformed-row", "Expected a file's name, a TAB, and hanzi with their pinyin."
        )
        parts = (pc.replace_substring_regex(cells.column(1), other, " ") for other in _OTHER_SIDE)
        return _three(cells.column(0), *parts)

    def split_row(self, row: str, quoted: bool) -> list[str] | None:
        cells = Delimited.split_row(self, row, quoted) or []
        if len(cells) < 2:
            return None
        both = cell_text(cells[1], quoted, self.dialect.quote)
        return [cells[0], *(" ".join(re.sub(other, " ", both).split()) for other in _OTHER_SIDE)]

    def join_row(self, old: str, cells: Sequence[str]) -> str:
        quoted, quote = self.dialect.quoted, self.dialect.quote
        syllables, hanzi = (cell_text(cell, quoted, quote).split() for cell in cells[1:])
        hanzi = hanzi if len(hanzi) == len(syllables) else list("".join(hanzi))
        if len(hanzi) != len(syllables):
            raise ValueError("In this file, each hanzi needs one syllable.")
        words = " ".join(word for pair in zip(hanzi, syllables, strict=True) for word in pair)
        others = (Delimited.split_row(self, old, self.dialect.quoted) or [])[2:]
        return super().join_row(old, [cells[0], words, *others])


class TwoLines(PinyinFile):
    """Baker: `000001 TAB 今天#1很好#4。`, and below it `TAB jin1 tian1 hen2 hao3`. #1 to #4 mark pauses."""

    def chunks(self) -> Iterator[TextChunk]:
        """A row's first line waits for the chunk that holds its second."""
        waiting = None
        for chunk in text_chunks(self.file, self.encoding):
            data = (waiting.data if waiting else b"") + chunk.data
            first = (waiting or chunk).first_line
            cut = max((found.start() for found in re.finditer(rb"(?m)^\S", data[-_ROW_BYTES:])), default=0)
            cut = data.rfind(b"\n", 0, max(0, len(data) - _ROW_BYTES) + cut) + 1
            if cut:
                yield TextChunk(self.file, first, cut, None, data[:cut])
            waiting = TextChunk(
                self.file, first + data.count(b"\n", 0, cut), len(data) - cut, None, data[cut:]
            )
        if waiting:
            yield waiting

    def cells(self, rows: Rows, chunk: TextChunk) -> Cells:
        drop_blank(rows)
        filled = np.flatnonzero(rows.alive)
        second = matches(rows.text, r"^\s")[filled]
        follows = np.flatnonzero(second[1:] & ~second[:-1])
        below = np.full(len(rows), -1)
        below[filled[follows]] = filled[follows + 1]
        rows.drop(np.isin(np.arange(len(rows)), below), "second line of a row")
        rows.reject(
            below < 0, "malformed-row", "A row is a line of hanzi with an indented line of pinyin below it."
        )
        parts = pc.extract_regex(rows.text, r"^(?P<id>\S*)\s*(?P<rest>(?s:.*))")
        return _three(
            parts.field("id"),
            rows.text.take(below.clip(0)),
            pc.replace_substring_regex(parts.field("rest"), _PAUSE, ""),
        )

    def row_end(self, lines: Sequence[str], start: int, quoted: bool) -> int:
        below = next((at for at in range(start + 1, len(lines)) if lines[at].strip()), start)
        return below + 1 if lines[below][:1].isspace() and not lines[start][:1].isspace() else start + 1

    def is_open(self, lines: Sequence[str], at: int, quoted: bool) -> bool:
        return not lines[at][:1].isspace()

    def split_row(self, row: str, quoted: bool) -> list[str] | None:
        found = _BOTH_LINES.fullmatch(row)
        return [found[1], found[5], re.sub(_PAUSE, "", found[3])] if found else None

    def join_row(self, old: str, cells: Sequence[str]) -> str:
        name, pinyin, hanzi = cells
        return _BOTH_LINES.sub(lambda was: name + was[2] + _paused(was[3], hanzi) + was[4] + pinyin, old)


def _paused(old: str, hanzi: str) -> str:
    """`hanzi` with the pause marks of `old`, each after the character that it followed."""
    units = re.findall(f"(.)((?:{_PAUSE})*)", old)
    marks = [""] * (len(hanzi) + 1)
    matcher = SequenceMatcher(None, "".join(character for character, _ in units), hanzi, autojunk=False)
    for _, start, stop, first, last in matcher.get_opcodes():
        for at in range(start, stop):
            marks[min(first + at - start + 1, last)] += units[at][1]
    return "".join(character + mark for character, mark in zip(["", *hanzi], marks, strict=True))


def _three(*columns: pa.Array) -> Cells:
    count = len(columns[0])
    values = pa.concat_arrays([column.cast(TEXT) for column in columns]).take(
        np.arange(3 * count).reshape(3, -1).T.ravel()
    )
    return Cells(pc.ascii_trim_whitespace(pc.replace_substring_regex(values, r"\s+", " ")), np.full(count, 3))
