"""Finding the tables at a path, for the kinds that take any container."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from loaders.core.finding import assumed
from loaders.corpora.kind import Layout
from loaders.corpora.shards import families, judged
from loaders.corpora.splits import folder_split, group_splits, grouped
from loaders.formats import open_table
from loaders.formats.delimited import Delimited
from loaders.formats.options import ColumnOptions
from loaders.formats.pairs import transcript_names
from loaders.formats.rows import Table
from loaders.io.listing import Listing

MASK = "attention_mask"
#: The names of columns that say something of an example, and are none of it.
BOOKKEEPING = re.compile(
    r"idx?|index|key|uid|url|path|name|label|split|lang|language|.*[._]id|.*\.(role|from|tool_calls\..*)|"
    rf".*({MASK}|token_type_ids|special_tokens_mask)|.*\.channel(s|_ids)?",
    re.IGNORECASE | re.DOTALL,
)

_NOT_TABLES = re.compile(
    r"(tokenizer|vocab|dataset_(info|dict)|special_tokens|config|state\.json|cache-[0-9a-f]).*"
)


def find_tables(
    listing: Listing, options: ColumnOptions, named: bool, wanted: Callable[[Table], bool]
) -> dict[Path, Table]:
    """The `wanted` tables. If there are none and the kind is `named`, whatever can be read as one."""
    path = listing.path
    files = [file for file in listing.files() if file == path or not _NOT_TABLES.match(file.name)]
    files = files or [file for file in listing.files(depth=1) if not _NOT_TABLES.match(file.name)]

    def evident(file: Path) -> Table | None:
        table = open_table(file, options)
        return table if table and wanted(table) else None

    tables = _tables(files, evident)
    if not tables and listing.is_folder and (path / "data").is_dir():
        tables = _tables(listing.files(path / "data"), evident)
    if not tables and named:
        tables = _tables(files, lambda file: open_table(file, options, True))
    # A Lhotse folder describes the same audio three times over.
    return {file: table for file, table in tables.items() if "cuts" in file.name} or tables


def layout_of(listing: Listing, tables: dict[Path, Table], options: ColumnOptions) -> Layout:
    path = listing.path
    distinct = {table.path: table for table in tables.values()}
    doubts = [doubt for file, table in distinct.items() for doubt in table.doubts(listing.name(file))]
    first = next(iter(distinct.values()))
    if isinstance(first, Delimited) and is_open(first, options) and not _is_spreadsheet(first):
        statement, line = "The first line was taken for a header, but could be a row.", first.dialect.skip + 1
        doubts.append(assumed(statement, first.path.name, line, {"header": "true"}, {"header": "false"}))
    if (path / "dataset_dict.json").is_file():
        splits = grouped((folder_split(file, path) or file.stem, file) for file in tables)
    else:
        splits = group_splits(tables, path)
    saved = (first.path.suffix, first.path.with_name("state.json").is_file()) == (".arrow", True)
    return Layout(splits, confident=saved, doubts=tuple(doubts[:1]))


def _tables(files: Sequence[Path], judge: Callable[[Path], Table | None]) -> dict[Path, Table]:
    """Beside a table whose columns have names, a file of bare columns is a list of labels or the like."""
    found = {file: table for file, table in judged(files, judge).items() if table}
    bare = {
        file for file, table in found.items() if isinstance(table, Delimited) and not table.dialect.header
    }
    first = next(iter(found), None)
    # The shards of a file that was cut up have its header only in the first.
    kept = set(next((f for f in families(map(str, found)) if str(first) in f and first not in bare), ()))
    return {file: table for file, table in found.items() if file not in bare or str(file) in kept} or found


def is_open(table: Delimited, options: ColumnOptions) -> bool:
    """Whether the first row could be a header for all that is known. A table is expected to have one."""
    numbered = any(map(str.isdigit, options.column_names))
    wide = table.dialect.columns > 1 or _is_spreadsheet(table, 1)
    return table.dialect.verdict == "open" and wide and not numbered and not transcript_names(table)


def _is_spreadsheet(table: Delimited, columns: int = 2) -> bool:
    return table.dialect.columns >= columns and ".csv" in table.path.name.lower().replace(".tsv", ".csv")
