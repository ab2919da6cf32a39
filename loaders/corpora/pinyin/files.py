"""The ways in which a file holds pinyin and hanzi. Each gives the same columns."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, matches, offsets_of
from loaders.corpora.pinyin.readings import ANY_HAN, HAN
from loaders.formats.delimited import Cells, Delimited
from loaders.formats.dialect import Dialect
from loaders.formats.lines import drop_blank
from loaders.formats.rows import Namer, Rows, Selected
from loaders.io.text import TextChunk, text_chunks

Form = Literal["aligned", "transcript", "typed"]

_SYLLABLE = "[A-Za-zü:]+[0-5]?"
_ALTERNATING = re.compile(rf"([{HAN}]+\s+{_SYLLABLE}\s*)+")
_TWO_LINES = re.compile(rf"\S+\s.*[{HAN}].*\n(\s+{_SYLLABLE})+\s*")
_ROW_BYTES = 1 << 14


@dataclass(frozen=True, kw_only=True)
class PinyinFile(Delimited):
    """The columns `pinyin` and `hanzi`, and `id` if the first column is neither."""

    form: Form = "typed"
    #: Whether the content bears this out, and whether the hanzi are in another encoding than was used.
    confident: bool = False
    garbled: bool = False
    #: Whether a row that commas cut apart is joined even without a sign of where its hanzi begin.
    join_all: bool = False

    joins = False

    @classmethod
    def at(cls, file: Path, encoding: str | None, dialect: Dialect, pinyin: int, hanzi: int) -> Self:
        select = {"pinyin": Selected(pinyin), "hanzi": Selected(hanzi)}
        select |= {"id": Selected(0)} if pinyin and hanzi else {}
        expected = "an id, " * ("id" in select) + "pinyin and hanzi"
        return cls(file, encoding, select, dialect=dialect, expected=expected, least=max(pinyin, hanzi) + 1)

    def cells(self, rows: Rows, quoted: bool) -> Cells:
        """Join cells that an unquoted comma cut apart. The hanzi begin at the first with a Han character."""
        cells, width = super().cells(rows, quoted), self.dialect.columns
        pinyin, hanzi = (int(each.column) for each in list((self.select or {}).values())[:2])
        if self.dialect.delimiter != "," or (pinyin, hanzi) != (width - 2, width - 1):
            return cells
        if not len(wide := np.flatnonzero((cells.counts if self.join_all else cells.filled) > width)):
            return cells
        lists = pa.LargeListArray.from_arrays(offsets_of(cells.counts), cells.values).to_pylist()
        for row in (lists[at] for at in wide):
            middle = (pinyin + len(row)) // 2 * self.join_all
            if (cut := next((at for at, cell in enumerate(row) if ANY_HAN.search(cell)), middle)) > pinyin:
                row[pinyin:] = [",".join(row[pinyin:cut]), ",".join(row[cut:])]
        return Cells(pa.array([cell for row in lists for cell in row], TEXT), np.array(list(map(len, lists))))


class Alternating(PinyinFile):
    """AISHELL-3: `a.wav TAB 你 ni3 好 hao3`."""

    @staticmethod
    def shows(rows: Sequence[Sequence[str]]) -> bool:
        return 2 * sum(len(row) > 1 and _ALTERNATING.fullmatch(row[1]) is not None for row in rows) > len(
            rows
        )

    def cells(self, rows: Rows, quoted: bool) -> Cells:
        cells = Delimited.cells(self, rows, quoted)
        rows.reject(
            cells.counts < 2, "malformed-row", "Expected a file's name, a TAB, and hanzi with their pinyin."
        )
        parts = (
            pc.replace_substring_regex(cells.column(1), other, " ")
            for other in (r"[^\x00-\x7fü]+", _SYLLABLE)
        )
        return _three(cells.column(0), *parts)


class TwoLines(PinyinFile):
    """Baker: `000001 TAB 今天#1很好#4。`, and below it `TAB jin1 tian1 hen2 hao3`. #1 to #4 mark pauses."""

    @staticmethod
    def shows(sample: Sequence[str]) -> bool:
        lines = [line for line in sample if line.strip()]
        pairs = sum(_TWO_LINES.fullmatch(f"{a}\n{b}") is not None for a, b in pairwise(lines))
        return 4 * pairs >= len(lines) > 0

    def chunks(self, name: Namer) -> Iterator[TextChunk]:
        """A row's first line waits for the chunk that holds its second."""
        waiting = None
        for chunk in text_chunks(self.path, name(self.path), self.encoding):
            data = (waiting.data if waiting else b"") + chunk.data
            first = (waiting or chunk).first_line
            cut = max((found.start() for found in re.finditer(rb"(?m)^\S", data[-_ROW_BYTES:])), default=0)
            cut = data.rfind(b"\n", 0, max(0, len(data) - _ROW_BYTES) + cut) + 1
            if cut:
                yield TextChunk(self.path, chunk.name, first, cut, None, data[:cut])
            waiting = TextChunk(
                self.path, chunk.name, first + data.count(b"\n", 0, cut), len(data) - cut, None, data[cut:]
            )
        if waiting:
            yield waiting

    def cells(self, rows: Rows, quoted: bool) -> Cells:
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
            pc.replace_substring_regex(parts.field("rest"), "#[1-4]", ""),
        )


def _three(*columns: pa.Array) -> Cells:
    count = len(columns[0])
    values = pa.concat_arrays([column.cast(TEXT) for column in columns]).take(
        np.arange(3 * count).reshape(3, -1).T.ravel()
    )
    return Cells(pc.ascii_trim_whitespace(pc.replace_substring_regex(values, r"\s+", " ")), np.full(count, 3))
