"""The cells of a chunk with CSV quoting. Arrow reads a sound one whole; `csv` reads any other row by row."""

from __future__ import annotations

import codecs
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from loaders.core.arrays import TEXT, BoolArray, is_empty, offsets_of, to_numpy
from loaders.formats.dialect import Dialect, look_like_rows, row_end, split_quoted
from loaders.formats.rows import Rows
from loaders.formats.sheets import SheetChunk
from loaders.io.text import TextChunk

_LF, _CR = b"\n\r"


def quoted_cells(lines: Rows, chunk: TextChunk, dialect: Dialect) -> pa.Array:
    """A list of cells for each line. A row's are on its first line, and its other lines are left out."""
    found = read_whole(lines, chunk.data, dialect) if lines.alive.all() else None
    lists, continued = found or read_by_row(lines, dialect.delimiter, dialect.quote)
    lines.continue_rows(continued)
    if not isinstance(chunk, SheetChunk):
        _doubt_long_rows(lines, continued, dialect.delimiter, dialect.columns)
    return lists


def read_whole(lines: Rows, data: bytes, dialect: Dialect) -> tuple[pa.Array, BoolArray] | None:
    """The cells, and the lines that continue a row. None unless every row is sound and has all its cells."""
    delimiter, quote, width = dialect.delimiter, dialect.quote, dialect.columns
    if not (len(delimiter) == 1 and delimiter.isascii() and width) or delimiter == " ":
        return None
    if data.startswith(codecs.BOM_UTF8) or b"\0" in data:
        return None
    ended = data if data.endswith(b"\n") else data + b"\n"
    if (continued := _continued(ended, ord(delimiter), ord(quote))) is None:
        return None
    names, firsts = list(map(str, range(width))), ~continued & ~is_empty(lines.text)
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data.replace(b"\r\n", b"\n") if continued.any() else data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=quote, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, TEXT)),
        )
        if len(table) == np.count_nonzero(firsts):
            by_column = pa.concat_arrays([part for column in table for part in column.chunks])
            by_row = by_column.take(np.arange(len(by_column)).reshape(width, -1).T.ravel())
            return pa.LargeListArray.from_arrays(offsets_of(firsts * width), by_row), continued
    return None


def read_by_row(lines: Rows, delimiter: str, quote: str) -> tuple[pa.Array, BoolArray]:
    """As `read_whole`. A row with an unclosed quote is rejected, and the rows after it are still read."""
    texts: list[str] = lines.text.to_pylist()
    rows: list[list[str] | None] = []
    continued = np.zeros(len(texts), bool)
    for at, text in enumerate(texts):
        if continued[at] or not text:
            # A line that is rejected by itself needs its cells, for its hash.
            rows.append([] if lines.alive[at] else text.split(delimiter))
            continue
        cells = split_quoted(text, delimiter, quote) if quote in text else text.split(delimiter)
        if cells is None and (stop := row_end(texts, at, delimiter, quote)):
            if not lines.alive[at + 1 : stop].all():
                lines.reject_row(at, "bad-encoding", "A later line of this row is not valid UTF-8.")
            cells = split_quoted("\n".join(texts[at:stop]), delimiter, quote)
            continued[at + 1 : stop] = True
        rows.append(cells)
    return pa.array(rows, pa.large_list(TEXT)), continued


def _continued(data: bytes, delimiter: int, quote: int) -> BoolArray | None:
    """The lines that begin inside quotes. None for a stray quote or CR, which Arrow would not report."""
    octets = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(octets == quote)
    # Before the first byte comes the last, a line end.
    before, after = octets[quotes[0::2] - 1], octets[quotes[1::2] + 1]
    if len(quotes) % 2 or not np.isin(before, (delimiter, _LF, quote)).all():
        return None
    if not np.isin(after, (delimiter, _LF, _CR, quote)).all():
        return None
    if b"\r" in data and (octets[np.flatnonzero(octets == _CR) + 1] != _LF).any():
        return None
    inside = quotes.searchsorted(np.flatnonzero(octets == _LF)[:-1]) % 2 == 1
    return np.concatenate([[False], inside])


def _doubt_long_rows(lines: Rows, continued: BoolArray, delimiter: str, width: int) -> None:
    """Two stray quotes make valid CSV of the rows between them, so that gets a warning."""
    if not continued.any():
        return
    starts = np.flatnonzero(~continued)
    stops = np.append(starts[1:], len(lines))
    even = to_numpy(pc.count_substring(lines.text, delimiter)) >= width - 1
    long = (stops - starts > 1) & np.logical_and.reduceat(even, starts)
    for start, stop in zip(starts[long].tolist(), stops[long].tolist(), strict=True):
        if look_like_rows(lines.text[start:stop].to_pylist(), delimiter, width):
            message = (
                f"A quoted cell runs over {stop - start:,} lines that each look like a row. "
                "They are read as one row. If they are several, remove the stray quotes."
            )
            lines.warn(start, "malformed-row", message)
