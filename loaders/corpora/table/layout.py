"""Finding tables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from loaders.core.values import convert, hints
from loaders.corpora.kind import Layout
from loaders.corpora.table import transcripts
from loaders.corpora.table.columns import column_types
from loaders.corpora.table.options import Options
from loaders.corpora.tables import find_tables, is_open, layout_of
from loaders.formats import open_tables
from loaders.formats.delimited import Delimited
from loaders.formats.options import ColumnOptions
from loaders.formats.pairs import pairing, stays_table, transcript_names
from loaders.formats.rows import ColumnType, Format, Table
from loaders.io.listing import Listing


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    tables = find_tables(
        listing, options, named, lambda t: not pairing(t) or stays_table(t, options.tokenizer)
    )
    plain = layout_of(listing, tables, options) if tables else None
    return transcripts.locate(listing, options, plain) or plain


def open_files(files: Sequence[Path], layout: Layout, options: Options) -> Iterator[Format]:
    if layout.form in transcripts.FORMS:
        return (transcripts.FORMS[layout.form](file, options) for file in files)
    return _with_headers(open_tables(files, options), options)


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


def _with_headers(tables: Iterator[Table], options: Options) -> Iterator[Table]:
    """A file without a header gets that of the first, or else the names of a list of transcripts."""
    header: tuple[str, ...] | None = None
    for table in tables:
        if isinstance(table, Delimited):
            dialect = table.dialect
            if dialect.header is None and not any(map(str.isdigit, options.column_names)):
                fits = header is not None and len(header) == dialect.columns
                if names := header if fits else transcript_names(table):
                    dialect = replace(dialect, header=names)
                elif is_open(table, options):
                    dialect = replace(dialect, header=tuple(table.first_rows[0]), skip=dialect.skip + 1)
                table = Delimited.of(table.path, table.encoding, dialect)
            header = header or dialect.header
        yield table
