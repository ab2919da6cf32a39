"""Finding tables."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from loaders.core.values import convert, hints
from loaders.corpora.kind import Layout
from loaders.corpora.table.columns import column_types
from loaders.corpora.table.options import Options
from loaders.corpora.transcripts import locate_tables, open_files
from loaders.formats import open_tables
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import ColumnType, Format
from loaders.io.listing import Listing


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    return locate_tables(listing, options, named, options.tokenizer)


def first_table(path: str | os.PathLike[str], **given: Any) -> Format | None:
    """How the first table at `path` is written. Of the options `given`, those of every format count."""
    options = Options(**{name: convert(given.get(name), hint) for name, hint in hints(ColumnOptions).items()})
    layout = locate(Listing(Path(path), options.files), options, True)
    if layout is None:
        return None
    files = next(iter(layout.splits.values()))
    return next(open_files(files, layout, options) if layout.form else open_tables(files, options), None)


def describe(path: str | os.PathLike[str], **given: Any) -> dict[str, ColumnType]:
    """Each column of the first table at `path`, and what it holds, judged by its first rows."""
    return {} if (table := first_table(path, **given)) is None else column_types(table)
