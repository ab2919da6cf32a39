"""How a file of columns is written: its delimiter, its quoting, and the lines before its first row."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from loaders.formats.headers import Schema, Verdict, judge_header
from loaders.formats.options import BARS
from loaders.io.limits import MAX_LINE_BYTES

_QUOTED = r'"(?:[^"]++|"")*+"'
#: Unlike a sentence, a title has no full stop. Unlike a token or an id, it begins with a capital or a hanzi.
_TITLE = re.compile(r"(?![a-z])[^\W\d_].*(?<![.!?。！？])")
_MAX_TITLE_LINES = 8
_MAX_JOINED_LINES = 10_000
_JUDGED_LINES, _JUDGED_COLUMNS = 50, 200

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
    #: Whether a space mostly follows the delimiter, as in prose.
    spaced: bool = field(default=False, compare=False)
    verdict: Verdict = field(default="row", compare=False)

    def split(self, line: str) -> list[str]:
        """One line's cells, trimmed."""
        cells = split_quoted(line, self.delimiter) if self.quoted and '"' in line else None
        return [cell.strip(" \t") for cell in cells or line.split(self.delimiter)]

    def rows(self, sample: Sequence[str]) -> list[list[str]]:
        """The cells of the first rows among the sampled lines."""
        whole = _whole_rows(sample[self.skip :], self.delimiter, self.quoted)
        return [cells for cells in map(self.split, whole) if any(cells)]


def sniff(sample: Sequence[str], schema: Schema) -> Dialect:
    """Tell the dialect from a file's first lines."""
    return _sniff(tuple(sample), schema)


@lru_cache(maxsize=16)  # Every kind looks at the same first lines.
def _sniff(sample: tuple[str, ...], schema: Schema) -> Dialect:
    found = _choose(sample, schema)
    rows = list(map(found.split, sample[: _MAX_TITLE_LINES + 1]))
    full = (at for at, cells in enumerate(rows) if sum(map(bool, cells)) > (found.fit >= 0.5))
    start = next(full, 0)
    titles = [at for at in range(start) if any(rows[at])]
    below = [
        row[:_JUDGED_COLUMNS] for row in replace(found, skip=start + 1).rows(sample[: start + _JUDGED_LINES])
    ]
    verdict = judge_header(rows[start][:_JUDGED_COLUMNS], below, schema) if rows else "row"
    has_header = verdict in ("header", "likely header")
    marked = all(sample[at].startswith(("#", "sep=")) for at in titles)
    plain = has_header or marked or not any(rows[start - 1])
    # Anything else with one cell is a broken row. A spreadsheet pads its titles with empty cells.
    if not plain and not all(
        _TITLE.fullmatch(rows[at][0]) and not schema.is_data([sample[at]]) for at in titles
    ):
        start, plain = 0, True
    header = tuple(rows[start]) if has_header else None
    return replace(found, header=header, skip=start + has_header, doubtful=not plain, verdict=verdict)


def _choose(sample: tuple[str, ...], schema: Schema) -> Dialect:
    """The delimiter that gives the rows the most even shape. Text seldom holds a TAB, so any TABs count."""
    dialects = [_measure(sample, delimiter) for delimiter in schema.delimiters]
    if commas := next((d for d in dialects if d.delimiter in ",;" and d.fit >= 0.9), None):
        rows = _whole_rows(sample[:_JUDGED_LINES], commas.delimiter, True)
        # Inside its quoted cells, other delimiters are text.
        bare = [re.sub(_QUOTED, "", row) for row in rows if row.strip()]
        dialects = [
            d for d in dialects if 2 * sum(d.delimiter in row for row in bare) >= len(bare)
        ] or dialects
    first = dialects[0]
    if first.fit >= 0.5 and first.delimiter == schema.delimiters[0] and not schema.csv:
        return first
    return max(dialects, key=lambda d: (d.fit, not d.spaced or d.delimiter in ("\t", BARS)))


def shows_quoting(lines: Iterable[str], delimiter: str) -> bool:
    """Whether the lines hold a doubled quote, and no quotes but those around whole cells."""
    doubled = False
    for line in lines:
        doubled = doubled or '""' in line
        if not all(re.fullmatch(_QUOTED, cell.strip(" ")) for cell in line.split(delimiter) if '"' in cell):
            return False
    return doubled


@lru_cache(maxsize=32)
def _measure(sample: tuple[str, ...], delimiter: str) -> Dialect:
    if not any(delimiter in line for line in sample) and delimiter not in "\t,":
        return Dialect(delimiter, delimiter == ";", 1)
    filled = [line for line in sample if line.strip(' \t"' + delimiter)]
    quoted, text = _uses_quotes(filled, delimiter), "\n".join(filled[:200])
    rows = _whole_rows(filled[:200], delimiter, quoted) if delimiter in text else []
    widths = Counter(len(cells) for cells in map(Dialect(delimiter, quoted).split, rows) if len(cells) > 1)
    if not widths:
        return Dialect(delimiter, quoted, 1)
    columns = min(widths, key=lambda width: (-widths[width], width))
    # Prose holds commas too, but not the same number on each line. It never holds TABs.
    fitting = widths.total() if delimiter == "\t" else widths[columns]
    bare = re.sub(_QUOTED, '""', text) if quoted else text
    spaced = 2 * bare.count(delimiter + " ") > bare.count(delimiter) + bare.count(delimiter + ' "')
    return Dialect(delimiter, quoted, columns, fitting / len(rows), spaced=spaced)


def _whole_rows(lines: Sequence[str], delimiter: str, quoted: bool) -> list[str]:
    rows, at = [], 0
    while at < len(lines):
        stop = (row_end(lines, at, delimiter) if quoted else None) or at + 1
        rows.append("\n".join(lines[at:stop]))
        at = stop
    return rows


def _uses_quotes(lines: Sequence[str], delimiter: str) -> bool:
    """Commas and semicolons need quoting. Between TABs, a quotation is text unless it shows otherwise."""
    if delimiter in (",", ";", BARS) or not any('"' in line for line in lines):
        return delimiter in ",;"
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
        widths = {len(split_quoted(row, delimiter) or ()) for row in rows}
        return doubled or len(widths) == 1 < len({line.count(delimiter) for line in lines})
    bare = [cell for cell in cells if cell and '"' not in cell and not re.fullmatch(r"[-+.\d]+", cell)]
    # Some programs quote all text but perhaps a title. Excel quotes just the cells that hold a comma.
    everything = len(bare) * 4 < len(marked) and len(bare) <= _MAX_TITLE_LINES
    commas = bool(marked) and all("," in cell for cell in marked) and not any("," in cell for cell in bare)
    return doubled or everything or commas


def split_quoted(row: str, delimiter: str) -> list[str] | None:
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


def spelled_cells(row: str, delimiter: str, quoted: bool) -> list[str] | None:
    """The cells with their quotes and spaces, or None if a quote does not close."""
    if not (quoted and '"' in row):
        return row.split(delimiter)
    mark = re.escape(delimiter)
    cells = re.findall(rf"( *{_QUOTED} *|[^{mark}]*){mark}", row + delimiter)
    return None if split_quoted(row, delimiter) is None else cells


def cell_text(cell: str, quoted: bool) -> str:
    if quoted and re.fullmatch(f" *{_QUOTED} *", cell):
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
