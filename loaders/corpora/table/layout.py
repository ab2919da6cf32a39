"""Finding tables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from loaders.core.finding import assumed
from loaders.core.values import convert, hints
from loaders.corpora.kind import Layout
from loaders.corpora.shards import families, judged
from loaders.corpora.splits import folder_split, group_splits, grouped
from loaders.corpora.table import transcripts
from loaders.corpora.table.columns import column_types
from loaders.corpora.table.options import Options
from loaders.corpora.vocabs import tokenizer_file
from loaders.formats import open_table, open_tables
from loaders.formats.delimited import Delimited
from loaders.formats.options import ColumnOptions
from loaders.formats.pairs import pairing, transcript_names
from loaders.formats.rows import ColumnType, Format, Table
from loaders.io.listing import Listing

_NOT_TABLES = re.compile(
    r"(tokenizer|vocab|dataset_(info|dict)|special_tokens|config|state\.json|cache-[0-9a-f]).*"
)


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    plain = _locate_tables(listing, options, named)
    layout = transcripts.locate(listing, options, plain) or plain
    return layout and replace(
        layout, extras={**layout.extras, **tokenizer_file(listing.path, options.tokenizer)}
    )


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


def _locate_tables(listing: Listing, options: Options, named: bool) -> Layout | None:
    path = listing.path
    files = [file for file in listing.files() if file == path or not _NOT_TABLES.match(file.name)]
    files = files or [file for file in listing.files(depth=1) if not _NOT_TABLES.match(file.name)]
    tables = _tables(files, options, False)
    if not tables and listing.is_folder and (path / "data").is_dir():
        tables = _tables(listing.files(path / "data"), options, False)
    if not tables and named:
        tables = _tables(files, options, True)
    # A Lhotse folder describes the same audio three times over.
    tables = {file: table for file, table in tables.items() if "cuts" in file.name} or tables
    if not tables:
        return None
    distinct = {table.path: table for table in tables.values()}
    doubts = [doubt for file, table in distinct.items() for doubt in table.doubts(listing.name(file))]
    first = next(iter(distinct.values()))
    if isinstance(first, Delimited) and _is_open(first, options) and not _is_spreadsheet(first):
        statement, line = "The first line was taken for a header, but could be a row.", first.dialect.skip + 1
        doubts.append(assumed(statement, first.path.name, line, {"header": "true"}, {"header": "false"}))
    if (path / "dataset_dict.json").is_file():
        splits = grouped((folder_split(file, path) or file.stem, file) for file in tables)
    else:
        splits = group_splits(tables, path)
    saved = (first.path.suffix, first.path.with_name("state.json").is_file()) == (".arrow", True)
    return Layout(splits, confident=saved, doubts=tuple(doubts[:1]))


def _tables(files: Sequence[Path], options: Options, named: bool) -> dict[Path, Table]:
    """Beside a table whose columns have names, a file of bare columns is a list of labels or the like."""
    found = {
        file: table for file, table in judged(files, lambda f: _table(f, options, named)).items() if table
    }
    bare = {
        file for file, table in found.items() if isinstance(table, Delimited) and not table.dialect.header
    }
    first = next(iter(found), None)
    # The shards of a file that was cut up have its header only in the first.
    kept = set(next((f for f in families(map(str, found)) if str(first) in f and first not in bare), ()))
    return {file: table for file, table in found.items() if file not in bare or str(file) in kept} or found


def _table(file: Path, options: Options, named: bool) -> Table | None:
    table = open_table(file, options, named)
    # Pairs are the translation kind's, which has other options for its tokenizers.
    return table if named or options.tokenizer or not pairing(table) else None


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
                elif _is_open(table, options):
                    dialect = replace(dialect, header=tuple(table.first_rows[0]), skip=dialect.skip + 1)
                table = Delimited.of(table.path, table.encoding, dialect)
            header = header or dialect.header
        yield table


def _is_open(table: Delimited, options: Options) -> bool:
    """Whether the first row could be a header for all that is known. A table is expected to have one."""
    numbered = any(map(str.isdigit, options.column_names))
    wide = table.dialect.columns > 1 or _is_spreadsheet(table, 1)
    return table.dialect.verdict == "open" and wide and not numbered and not transcript_names(table)


def _is_spreadsheet(table: Delimited, columns: int = 2) -> bool:
    return table.dialect.columns >= columns and ".csv" in table.path.name.lower().replace(".tsv", ".csv")
