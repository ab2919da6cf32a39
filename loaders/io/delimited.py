"""Columns of text, as scripts write them and as spreadsheets save them again."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, IntArray, offsets_of, sum_rows, to_numpy
from loaders.core.spelling import count_of
from loaders.io.limits import MAX_LINE_BYTES
from loaders.io.lines import Lines

DELIMITER_NAMES = {"\t": "TAB", ",": "comma", ";": "semicolon", "|": "'|'", " ": "space"}

_QUOTED = r'"(?:[^"]++|"")*+"'
#: Unlike a sentence, a title has no full stop. Unlike a token or an id, it begins with a capital or a hanzi.
_TITLE = re.compile(r"(?![a-z])[^\W\d_].*(?<![.!?。！？])")
_MAX_TITLE_LINES = 8
_MAX_JOINED_LINES = 10_000

# The limit on a cell is process-wide, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Dialect:
    delimiter: str = "\t"
    #: Whether quotes around a cell are CSV quoting rather than part of the text.
    quoted: bool = False
    #: How many columns most rows have, and the share of sampled rows that have several.
    columns: int = 0
    fit: float = 0.0
    header: tuple[str, ...] | None = None
    #: The lines before the first row: titles, blank lines and the header.
    skip: int = 0
    #: Whether those lines could as well be broken rows.
    doubtful: bool = False

    def split(self, line: str) -> list[str]:
        """One line's cells, trimmed."""
        cells = _parse(line, self.delimiter) if self.quoted and '"' in line else None
        return [cell.strip(" \t") for cell in cells or line.split(self.delimiter)]

    def rows(self, sample: Sequence[str]) -> list[list[str]]:
        """The cells of the sampled lines that are rows."""
        return [cells for cells in map(self.split, sample[self.skip :]) if any(cells)]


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
        return sum_rows(to_numpy(pc.binary_length(self.values)) > 0, self.counts)


def sniff(
    sample: Sequence[str],
    delimiters: str = "\t;,",
    *,
    is_header: Callable[[list[str], list[list[str]]], bool] = lambda first, rest: False,
    is_title: Callable[[str], bool] = lambda line: True,
) -> Dialect:
    """Tell the dialect from a file's first lines. Earlier `delimiters` are preferred.

    `is_header` gets the first full row and the rows after it. `is_title` can refuse a leading line of
    one cell, which is then a malformed row.
    """
    dialects = [_measure(sample, delimiter) for delimiter in delimiters]
    found = next((d for d in dialects if d.fit >= 0.5), max(dialects, key=lambda d: d.fit))
    rows = [found.split(line) for line in sample[:200]]
    full = (at for at, cells in enumerate(rows[: _MAX_TITLE_LINES + 1]) if sum(map(bool, cells)) > 1)
    start = next(full, 0) if found.fit >= 0.5 else 0
    titles = [at for at in range(start) if any(rows[at])]
    has_header = start < len(rows) and is_header(rows[start], [r for r in rows[start + 1 :] if any(r)])
    marked = all(sample[at].startswith(("#", "sep=")) for at in titles)
    plain = has_header or marked or not any(rows[start - 1])
    # Anything else with one cell is a broken row. A spreadsheet pads its titles with empty cells.
    if not plain and not all(_TITLE.fullmatch(rows[at][0]) and is_title(sample[at]) for at in titles):
        start, plain = 0, True
    header = tuple(rows[start]) if has_header else None
    return Dialect(
        found.delimiter, found.quoted, found.columns, found.fit, header, start + has_header, not plain
    )


def split_cells(lines: Lines, dialect: Dialect) -> Cells:
    """Split each line into cells, and drop titles, the header and blank rows."""
    leading = lines.numbers <= dialect.skip
    lines.drop_blank(dialect.delimiter + '"' * dialect.quoted)
    titles = np.flatnonzero(leading & lines.alive).tolist() if dialect.doubtful else []
    lines.drop(leading, "title or header")
    for row in titles:
        lines.warn(row, "malformed-row", "This line has a single column. It was taken for a title.")
    if _is_quoted(lines, dialect):
        lists = pa.array(_split_quoted(lines, dialect.delimiter), pa.large_list(TEXT))
    else:
        lists = pc.split_pattern(lines.text, dialect.delimiter)
    counts = to_numpy(pc.list_value_length(lists)).astype(np.int64)
    return Cells(pc.ascii_trim(lists.flatten(), " \t"), counts)


def require_columns(lines: Lines, cells: Cells, dialect: Dialect, count: int, layout: str) -> None:
    """Reject rows with fewer than `count` cells, or with more filled cells than the file has columns.

    `layout` names the expected columns. An extra cell means that a delimiter stands in the text.
    """
    name = DELIMITER_NAMES[dialect.delimiter]
    wrong = (cells.counts < count) | (cells.filled > max(count, dialect.columns))
    lines.reject(
        wrong,
        "malformed-row",
        lambda row: (
            f"Expected {layout}, separated by {name}, but found {count_of(cells.counts[row], 'column')}."
        ),
    )


def _is_quoted(lines: Lines, dialect: Dialect) -> bool:
    """A doubled quote shows CSV quoting even where the file's first lines gave no sign of it."""
    marked = lines.text.filter(pc.match_substring(lines.text, '"'))
    if dialect.quoted or not pc.any(pc.match_substring(marked, '""')).as_py():
        return dialect.quoted and len(marked) > 0
    cells = (cell.strip(" ") for line in marked.to_pylist() for cell in line.split(dialect.delimiter))
    return all(re.fullmatch(_QUOTED, cell) for cell in cells if '"' in cell)


def _measure(sample: Sequence[str], delimiter: str) -> Dialect:
    filled = [line for line in sample if line.strip(' \t"' + delimiter)]
    quoted = _uses_quotes(filled, delimiter)
    rows = [Dialect(delimiter, quoted).split(line) for line in _whole_rows(filled[:200], delimiter, quoted)]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return Dialect(delimiter, quoted, 1)
    columns = min(widths, key=lambda width: (-widths[width], width))
    # Prose holds commas too, but not the same number on each line. It never holds TABs.
    fitting = widths.total() if delimiter in "\t|" else widths[columns]
    return Dialect(delimiter, quoted, columns, fitting / len(rows))


def _whole_rows(lines: Sequence[str], delimiter: str, quoted: bool) -> list[str]:
    rows, at = [], 0
    while at < len(lines):
        stop = (_row_end(lines, at, delimiter) if quoted else None) or at + 1
        rows.append("\n".join(lines[at:stop]))
        at = stop
    return rows


def _uses_quotes(lines: Sequence[str], delimiter: str) -> bool:
    """Commas and semicolons need quoting. Between TABs, a quotation is text unless it shows otherwise."""
    if delimiter in ",;":
        return True
    cells = [cell.strip(" ") for line in lines for cell in line.split(delimiter)]
    marked = [cell for cell in cells if '"' in cell]
    whole = [cell for cell in marked if re.fullmatch(_QUOTED, cell)]
    doubled = any('"' in cell[1:-1] for cell in whole)
    if len(whole) < len(marked):
        # The others may be the halves of cells that hold a line break or the delimiter.
        rows = _whole_rows(lines, delimiter, True)
        quoted_cell = re.compile(rf"(?:^|{re.escape(delimiter)}) *{_QUOTED} *(?={re.escape(delimiter)}|\Z)")
        if any('"' in quoted_cell.sub("", row) for row in rows[: -1 if len(rows) > 100 else None]):
            return False  # The sample may end inside its last row, but not inside the others.
        # Quoting shows if it gives ragged lines their shape.
        widths = {len(_parse(row, delimiter) or ()) for row in rows}
        return doubled or len(widths) == 1 < len({line.count(delimiter) for line in lines})
    bare = [cell for cell in cells if cell and '"' not in cell and not re.fullmatch(r"[-+.\d]+", cell)]
    # Some programs quote all text but perhaps a title. Excel quotes just the cells that hold a comma.
    everything = len(bare) * 4 < len(marked) and len(bare) <= _MAX_TITLE_LINES
    commas = bool(marked) and all("," in cell for cell in marked) and not any("," in cell for cell in bare)
    return doubled or everything or commas


def _parse(row: str, delimiter: str) -> list[str] | None:
    """The cells of a CSV row, or None if its quotes do not close."""
    if '" ' in row:
        # The csv module skips spaces before a quoted cell, but refuses those after it.
        mark = re.escape(delimiter)
        row = re.sub(rf"(?: *({_QUOTED}) *|([^{mark}]*))({mark}|\Z)", r"\1\2\3", row)
    # It would end a row at a stray CR. No valid text holds the surrogate that stands in for it.
    rows = csv.reader([row.replace("\r", "\ud800")], delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        cells = next(rows) or [""]
    except csv.Error:
        return None
    return [cell.replace("\ud800", "\r") for cell in cells] if "\r" in row else cells


def _row_end(lines: Sequence[str], start: int, delimiter: str) -> int | None:
    """The line after the row that begins at `start`, which a quoted line break can make long."""
    if _parse(lines[start], delimiter) is not None:
        return start + 1
    if lines[start].count('"') % 2:
        for stop in range(start + 1, min(len(lines), start + _MAX_JOINED_LINES)):
            if lines[stop].count('"') % 2:
                return stop + 1 if _parse("\n".join(lines[start : stop + 1]), delimiter) else None
    return None


def _split_quoted(lines: Lines, delimiter: str) -> list[list[str]]:
    texts: list[str] = lines.text.to_pylist()
    rows: list[list[str]] = []
    continued = np.zeros(len(texts), bool)
    for at, text in enumerate(texts):
        cells = text.split(delimiter) if '"' not in text or continued[at] else _parse(text, delimiter)
        if cells is None and lines.alive[at]:
            if stop := _row_end(texts, at, delimiter):
                cells = _parse("\n".join(texts[at:stop]), delimiter)
                continued[at + 1 : stop] = True
            else:
                message = 'A quoted cell does not close where it should. Write a quote inside a cell as "".'
                lines.reject_row(at, "malformed-row", message)
        rows.append(cells or [])
    lines.drop(continued, "rest of a quoted cell")
    return rows
