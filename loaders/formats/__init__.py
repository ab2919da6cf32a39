"""Files to `Rows`. A format knows no corpus kind, and no tokenizer."""

from __future__ import annotations

from pathlib import Path

from loaders.formats.delimited import Delimited
from loaders.formats.json_lines import JsonLines
from loaders.formats.parquet import Parquet
from loaders.formats.rows import Table

#: The formats whose columns have names, in the order in which they are asked.
TABLES: tuple[type[Table], ...] = (Parquet, JsonLines, Delimited)


def open_table(path: Path, encoding: str | None, named: bool) -> Table | None:
    """The file as a table, if it is one. With `named`, the user says so and its first row is a header."""
    return next(filter(None, (each.recognise(path, encoding, named) for each in TABLES)), None)
