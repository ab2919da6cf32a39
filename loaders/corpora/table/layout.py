"""Finding tables, and choosing their columns."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loaders.core import DataError
from loaders.core.spelling import visible
from loaders.core.values import convert, hints
from loaders.corpora.kind import Layout
from loaders.corpora.splits import group_splits
from loaders.corpora.table.manifests import length_column, rate_column
from loaders.corpora.table.options import Options
from loaders.formats import open_table
from loaders.formats.columns import column_type
from loaders.formats.delimited import Delimited
from loaders.formats.headers import side_columns
from loaders.formats.options import ColumnOptions
from loaders.formats.rows import ColumnType, Format, Table
from loaders.io.access import Listing, option_path
from loaders.tokenizers import BUILT_IN

_NOT_TABLES = ("tokenizer", "vocab", "dataset_info", "special_tokens", "config", "state.json")
_BOOKKEEPING = re.compile(
    "idx?|index|key|uid|url|path|name|label|split|lang|language|.*_id|"
    "attention_mask|token_type_ids|special_tokens_mask",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Choice:
    """The columns that become fields, by type, and the length column with its field's name."""

    fields: Mapping[str, ColumnType]
    length: str | None = None
    length_field: str = ""
    rate: str | None = None

    @property
    def numbers(self) -> list[str]:
        return [column for column in (self.length, self.rate) if column is not None]


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path, files = listing.path, listing.files() or listing.files(depth=1)
    if path.is_dir():
        files = [file for file in files if not file.name.startswith(_NOT_TABLES)]
    tables = [file for file in files if _is_table(file, options.encoding, named and file == path)]
    if named and not tables:
        tables = [file for file in files if _is_table(file, options.encoding, True)]
    # A Lhotse folder describes the same audio three times over.
    tables = [file for file in tables if "cuts" in file.name] or tables
    if not tables:
        return None
    own = options.tokenizer not in BUILT_IN
    extras = {"tokenizer": option_path(path, options.tokenizer, "tokenizer file")} if own else {}
    return Layout(group_splits(tables, path), extras, confident=False)


def first_table(path: str | os.PathLike[str], **given: Any) -> Format | None:
    """How the first table at `path` is written. Of the options `given`, those of every format count."""
    options = Options(**{name: convert(given.get(name), hint) for name, hint in hints(ColumnOptions).items()})
    layout = locate(Listing(Path(path)), options, True)
    return layout and next(open_files(next(iter(layout.splits.values())), layout, options), None)


def describe(path: str | os.PathLike[str], **given: Any) -> dict[str, ColumnType]:
    """Each column of the first table at `path`, and what it holds, judged by its first rows."""
    return {} if (table := first_table(path, **given)) is None else column_types(table)


def open_files(files: Sequence[Path], layout: Layout, options: Options) -> Iterator[Format]:
    """An empty file is no table."""
    return filter(None, (open_table(file, options.encoding, True) for file in files))


def column_types(table: Format) -> dict[str, ColumnType]:
    assert isinstance(table, Table)
    return {name: column_type(name, values) for name, values in table.sample().items()}


def _is_table(file: Path, encoding: str | None, named: bool) -> bool:
    table = open_table(file, encoding, named)
    # A header that names two sides is the translation kind's.
    is_pairs = isinstance(table, Delimited) and side_columns(table.dialect.header or ()) is not None
    return table is not None and (named or not is_pairs)


def choose(types: Mapping[str, ColumnType], options: Options, name: str) -> Choice:
    """Settle the options against the columns of the file called `name`."""
    usable = [column for column, kind in types.items() if kind in ("text", "ids")]

    def refuse(cause: str) -> DataError:
        listed = visible(", ".join(f"{column} ({kind})" for column, kind in types.items())[:600]) or "none"
        return DataError(
            f"{cause} Its columns are: {listed}.", name, code="choose-columns", choices={"columns": usable}
        )

    if not types:
        raise DataError("The table is empty.", name)
    for column in (*(options.columns or ()), *filter(None, [options.length])):
        if column not in types:
            raise refuse(f"The table has no column {column!r}.")
    known = length_column(types)
    chosen = options.columns
    # Beside other columns, one of numbers is text, such as answers to sums, unless its name says length.
    numbers = {column: types[column] for column in chosen or () if types[column] == "number"}
    named = length_column(numbers)
    alone = next(iter(numbers), None) if len(chosen or ()) == 1 else None
    length = options.length or alone or (named.name if named else None)
    if length is None and known is not None and (not chosen or known.timed):
        # Beside token ids, a column called length only repeats them.
        length = known.name if known.timed or "ids" not in types.values() else None
    if chosen is None and length is None:
        content = [column for column in usable if not _BOOKKEEPING.fullmatch(column)]
        chosen = tuple([column for column in content if types[column] == "ids"] or content)
        if not 1 <= len(chosen) <= 2:
            raise refuse("Choose the columns of text or token ids with the option columns.")
    fields: dict[str, ColumnType] = {
        c: "text" if c in numbers else types[c] for c in chosen or () if c != length
    }
    for column, kind in fields.items():
        if kind not in ("text", "ids"):
            raise refuse(f"The column {column!r} holds neither text nor token ids.")
    timed = known is not None and known.timed and known.name == length and length not in (chosen or ())
    choice = Choice(fields, length, "frames" if timed else length or "", rate_column(types, length))
    names = [*fields, *filter(None, [choice.length_field])]
    if clash := [
        n for n in names if n == "index" or (n.endswith("_length") and n.removesuffix("_length") in names)
    ]:
        raise refuse(f"Batches use the name {clash[0]!r} themselves, so that column cannot be a field.")
    return choice
