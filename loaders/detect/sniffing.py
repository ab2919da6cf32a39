"""Telling the dialect of a file of columns from its first lines."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, islice

from loaders.detect.apostrophes import shown_quote
from loaders.detect.headers import Schema, Verdict, could_name, is_column_name, judge_header
from loaders.formats.dialect import (
    IN_QUOTES,
    QUOTED,
    Dialect,
    Quote,
    ends_in_quotes,
    shows_quoting,
    split_quoted,
    whole_rows,
    without_quoted,
)
from loaders.formats.options import BARS

#: Unlike a sentence, a title has no full stop. Unlike a token or an id, it begins with a capital or a hanzi.
_TITLE = re.compile(r"(?![a-z])[^\W\d_].*(?<![.!?。！？])")
_MAX_TITLE_LINES = 8
_JUDGED_LINES, _JUDGED_COLUMNS = 50, 200
_LONG_SAMPLE_BYTES = 1 << 14
_BROKEN_CELLS, _CELLS_PER_STRAY = 3, 10


@dataclass(frozen=True)
class Sniffed(Dialect):
    """A dialect with the evidence for it. A spec keeps only the dialect."""

    #: The share of sampled rows that have several columns.
    fit: float = 0.0
    #: Whether a space mostly follows the delimiter, as in prose.
    spaced: bool = False
    verdict: Verdict = "row"


def evidence(dialect: Dialect) -> Sniffed:
    return dialect if isinstance(dialect, Sniffed) else Sniffed(**vars(dialect))


def sniff(sample: Sequence[str], schema: Schema) -> Sniffed:
    """Tell the dialect from a file's first lines."""
    return _sniff(tuple(sample), schema)


def could_have_columns(sample: Sequence[str], schema: Schema) -> bool:
    """Whether some delimiter parts half of the rows. This costs far less than the whole dialect."""
    return _choose(tuple(sample), schema).fit >= 0.5


def has_cells_of_several_lines(sample: Sequence[str]) -> bool:
    """Quoted speech and verse do too. But CSV has no text after a closing quote, or quote in a bare cell."""
    reader = csv.reader((f"{line}\n" for line in sample), delimiter="\t", strict=True)
    broken = strays = start = 0
    try:
        for cells in reader:
            broken += any("\n" in cell for cell in cells)
            strays += '"' in without_quoted("\n".join(sample[start : reader.line_num]), "\t")
            start = reader.line_num
    except csv.Error:
        if reader.line_num < len(sample):  # The sample may end inside a cell.
            return False
    return broken >= max(_BROKEN_CELLS, _CELLS_PER_STRAY * strays)


@lru_cache(maxsize=16)  # Every kind looks at the same first lines.
def _sniff(sample: tuple[str, ...], schema: Schema) -> Sniffed:
    found = _choose(sample, schema)
    whole = list(islice(whole_rows(sample, found.delimiter, found.quoted, found.quote), _MAX_TITLE_LINES + 1))
    rows, lines = list(map(found.split, whole)), [0, *accumulate(row.count("\n") + 1 for row in whole)]
    full = (at for at, cells in enumerate(rows) if sum(map(bool, cells)) > (found.fit >= 0.5))
    start = next(full, 0)
    if start + 1 < len(rows) and _names_groups(rows[start], rows[start + 1], schema):
        start += 1
    titles = [at for at in range(start) if any(rows[at])]
    rest = replace(found, skip=lines[start + 1] if rows else 0).rows(sample, _JUDGED_LINES - 1)
    below = [row[:_JUDGED_COLUMNS] for row in rest]
    verdict = judge_header(rows[start][:_JUDGED_COLUMNS], below, schema) if rows else "row"
    has_header = verdict in ("header", "likely header")
    marked = all(whole[at].startswith(("#", "sep=")) for at in titles)
    plain = has_header or marked or not any(rows[start - 1])
    # Anything else with one cell is a broken row. A spreadsheet pads its titles with empty cells.
    if not plain and not all(
        _TITLE.fullmatch(rows[at][0]) and not schema.is_data([whole[at]]) for at in titles
    ):
        start, plain = 0, True
    header = tuple(rows[start]) if has_header else None
    return replace(found, header=header, skip=lines[start + has_header], doubtful=not plain, verdict=verdict)


def _names_groups(cells: Sequence[str], below: Sequence[str], schema: Schema) -> bool:
    """Whether a row stands above the header, with each of its cells merged over several columns."""
    named = all(below) and sum(map(is_column_name, below)) > max(1, sum(map(is_column_name, cells)))
    merged = len(cells) == len(below) and not all(cells[1:]) and could_name(list(filter(None, cells)))
    return named and merged and schema.header is not False


def _choose(sample: tuple[str, ...], schema: Schema) -> Sniffed:
    """The delimiter that gives the rows the most even shape. Text seldom holds a TAB, so any TABs count."""
    dialects = [_measure(sample, delimiter) for delimiter in schema.delimiters]
    if commas := next((d for d in dialects if d.delimiter in (",", ";") and d.fit >= 0.9), None):
        rows = _closed_rows(sample, commas.delimiter, True, commas.quote)[:_JUDGED_LINES]
        # Inside its quoted cells, other delimiters are text.
        bare = [re.sub(IN_QUOTES[commas.quote], "", row) for row in rows if row.strip()]
        dialects = [
            d for d in dialects if 2 * sum(d.delimiter in row for row in bare) >= len(bare)
        ] or dialects
    first = dialects[0]
    if first.fit >= 0.5 and first.delimiter == schema.delimiters[0] and not schema.csv:
        return first
    return max(dialects, key=lambda d: (d.fit, not d.spaced or d.delimiter in ("\t", BARS)))


@lru_cache(maxsize=32)
def _measure(sample: tuple[str, ...], delimiter: str) -> Sniffed:
    # A lone column of CSV or TSV may still be quoted.
    telling = [delimiter, '"', "'"] if delimiter in "\t," else [delimiter]
    if not any(mark in line for mark in telling for line in sample):
        return Sniffed(delimiter, delimiter in (",", ";"), 1)
    quote: Quote = shown_quote(sample, delimiter) or '"'
    lines = [line for line in sample if line.strip(" \t" + delimiter)]
    quoted = quote == "'" or _uses_quotes(lines, delimiter)
    filled = (
        row for row in _closed_rows(sample, delimiter, quoted, quote) if row.strip(" \t" + quote + delimiter)
    )
    text = "\n".join(rows := list(islice(filled, 200)))
    split = Dialect(delimiter, quoted, quote=quote).split
    widths = Counter(len(cells) for cells in map(split, rows) if len(cells) > 1)
    if not widths:
        return Sniffed(delimiter, quoted, 1)
    columns = min(widths, key=lambda width: (-widths[width], width))
    # Prose holds commas too, but not the same number on each line. It never holds TABs.
    fitting = widths.total() if delimiter == "\t" else widths[columns]
    bare = re.sub(IN_QUOTES[quote], '""', text) if quoted else text
    spaced = 2 * bare.count(delimiter + " ") > bare.count(delimiter) + bare.count(delimiter + ' "')
    return Sniffed(delimiter, quoted, columns, quote=quote, fit=fitting / len(rows), spaced=spaced)


def _closed_rows(lines: Sequence[str], delimiter: str, quoted: bool, quote: str = '"') -> list[str]:
    """Without a last row that is still inside its quotes where a long sample ends."""
    rows = list(whole_rows(lines, delimiter, quoted, quote))
    if not quoted or sum(len(line.encode(errors="replace")) for line in lines) <= _LONG_SAMPLE_BYTES:
        return rows
    for at in (at for at in range(1, len(rows)) if ends_in_quotes(rows[at], delimiter, quote)):
        rest = "\n".join(rows[at:])
        if ends_in_quotes(rest, delimiter, quote) and split_quoted(rest + quote, delimiter, quote):
            return rows[:at]
    return rows


def _uses_quotes(lines: Sequence[str], delimiter: str) -> bool:
    """Commas and semicolons need quoting. Between TABs, a quotation is text unless it shows otherwise."""
    if delimiter in (",", ";") or len(delimiter) > 1 or not any('"' in line for line in lines):
        return delimiter in (",", ";")
    if not any(delimiter in line for line in lines) and has_cells_of_several_lines(lines):
        return True
    cells = [cell.strip(" ") for line in lines for cell in line.split(delimiter)]
    marked = [cell for cell in cells if '"' in cell]
    whole = [cell for cell in marked if re.fullmatch(QUOTED, cell)]
    doubled = any('"' in cell[1:-1] for cell in whole)
    if len(whole) < len(marked):
        # The others may be the halves of cells that hold a line break or the delimiter.
        rows = _closed_rows(lines, delimiter, True)
        widths = Counter(len(split_quoted(row, delimiter) or ()) for row in rows)
        return shows_quoting(rows, delimiter, widths.most_common(1)[0][0])
    bare = [cell for cell in cells if cell and '"' not in cell and not re.fullmatch(r"[-+.\d]+", cell)]
    # Some programs quote all text but perhaps a title. Excel quotes just the cells that hold a comma.
    everything = len(bare) * 4 < len(marked) and len(bare) <= _MAX_TITLE_LINES
    commas = bool(marked) and all("," in cell for cell in marked) and not any("," in cell for cell in bare)
    return doubled or everything or commas
