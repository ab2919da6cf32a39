"""Files to `Rows`. A format knows no corpus kind, and no tokenizer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from loaders.formats.arrow import Arrow
from loaders.formats.delimited import Delimited
from loaders.formats.foreign import foreign_text
from loaders.formats.json_array import JsonArray
from loaders.formats.json_lines import JsonLines
from loaders.formats.markup import Xml
from loaders.formats.options import ColumnOptions
from loaders.formats.parquet import Parquet
from loaders.formats.rows import Table

#: The formats whose columns have names, in the order in which they are asked.
TABLES: tuple[type[Table], ...] = (Parquet, Arrow, Xml, JsonArray, JsonLines, Delimited)


def open_table(path: Path, options: ColumnOptions, named: bool = False) -> Table | None:
    """The file as a table, if it is one. With `named`, the user says so."""
    table = next(filter(None, (each.recognise(path, options, named) for each in TABLES)), None)
    by_lines = isinstance(table, Delimited | JsonLines) and not isinstance(table, JsonArray)
    return None if by_lines and not named and foreign_text(path, options.encoding) else table


def open_tables(files: Iterable[Path], options: ColumnOptions) -> Iterator[Table]:
    """The tables of files that are known to be such, and mostly written alike. An empty file is none."""
    last = None
    for file in files:
        if table := (last and last.like(file)) or open_table(file, options, True):
            yield (last := table)
