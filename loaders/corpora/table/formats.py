"""Which format a table is in, and the delimited one. Each gives named columns a chunk at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from loaders.core import DataError
from loaders.core.spelling import quote
from loaders.corpora.headers import is_column_name, is_header, side_columns
from loaders.corpora.splits import plain_name
from loaders.corpora.table.columns import SAMPLE_ROWS, Wanted
from loaders.corpora.table.json_lines import JsonLines
from loaders.corpora.table.parquet import Parquet
from loaders.io.delimited import Dialect, require_columns, sniff, split_cells
from loaders.io.lines import Lines
from loaders.io.part import Sieve
from loaders.io.streams import first_bytes
from loaders.io.text import TextChunk, head, text_chunks


class Format(Protocol):
    def sample(self) -> dict[str, list[Any]]:
        """The first values of each column."""

    def chunks(self, name: str) -> Iterator[Any]: ...

    def columns(self, chunk: Any, wanted: Wanted) -> tuple[Sieve, dict[str, pa.Array]]: ...


def table_format(file: Path, encoding: str | None, named: bool) -> Format | None:
    """The file's format, if it is a table. With `named`, the user says so and its first row is a header."""
    if first_bytes(file, 4) == b"PAR1" or file.suffix == ".parquet":
        return Parquet(file)
    suffix = Path(plain_name(file)).suffix.lower()
    sample = head(file, encoding)
    first = next((line.strip() for line in sample if line.strip()), "")
    if suffix in (".jsonl", ".ndjson", ".json") or first.startswith('{"'):
        return JsonLines(file, encoding)
    tabular = suffix in (".csv", ".tsv")
    if not sample or not (tabular or named or "\t" in first):
        return None
    if tabular and is_column_name(first.strip('"')):
        skip = next(at for at, line in enumerate(sample, 1) if line.strip())
        # With one column, nothing in a row is a delimiter.
        return Delimited(file, encoding, Dialect("\t", suffix == ".csv", 1, 1.0, (first.strip('"'),), skip))
    heads = (lambda first, rest: True) if named else is_header
    dialect = sniff(sample, "\t;," if tabular or named else "\t", is_header=heads)
    if dialect.fit < 0.5:
        # A file of one column has no delimiter to go by, but its name tells whether it quotes.
        dialect = sniff(sample, "," if suffix == ".csv" else "\t", is_header=heads)
    if dialect.header is None or (not named and side_columns(dialect.header)):
        return None
    return Delimited(file, encoding, dialect)


@dataclass(frozen=True)
class Delimited:
    path: Path
    encoding: str | None
    dialect: Dialect

    def sample(self) -> dict[str, list[Any]]:
        rows = self.dialect.rows(head(self.path, self.encoding))[:SAMPLE_ROWS]
        return {name: [row[at] for row in rows if at < len(row)] for name, at in self._indices().items()}

    def chunks(self, name: str) -> Iterator[TextChunk]:
        return text_chunks(self.path, name, self.encoding, quoted=self.dialect.quoted)

    def columns(self, chunk: TextChunk, wanted: Wanted) -> tuple[Sieve, dict[str, pa.Array]]:
        lines = Lines(chunk)
        cells = split_cells(lines, self.dialect)
        count = len(self.dialect.header or ())
        require_columns(lines, cells, self.dialect, count, f"the header's {count} columns")
        lines.reject(
            cells.filled > count, "malformed-row", f"This row has more cells than the header's {count}."
        )
        return lines, {name: cells.column(at) for name, at in self._indices().items() if name in wanted}

    def _indices(self) -> dict[str, int]:
        names = [name for name in self.dialect.header or () if name]
        if repeated := [name for name in names if names.count(name) > 1]:
            cause = f"The header names the column {quote(repeated[0])} twice. Rename one."
            raise DataError(cause, self.path.name, self.dialect.skip, "malformed-row")
        return {name: at for at, name in enumerate(self.dialect.header or ()) if name}
