"""Choosing the columns of a table that become fields."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from loaders.core import DataError, Finding
from loaders.core.finding import assumed
from loaders.core.spelling import listed, visible
from loaders.corpora.manifests import (
    FRAME_SECONDS,
    frame_seconds,
    is_whole,
    length_column,
    meta_columns,
    rate_column,
)
from loaders.corpora.table.options import Options
from loaders.corpora.tables import BOOKKEEPING, MASK
from loaders.formats.columns import column_type
from loaders.formats.roles import cell_role, is_sentence
from loaders.formats.rows import ColumnType, Format, Table

_WORDS = re.compile(r".*(tokens|words)", re.IGNORECASE)
_FRACTION = re.compile(r"[0-9]*\.([0-9]{1,2}|[0-9]{4,})|([0-9]{4,}|0)\.[0-9]+")
_TOKEN_IDS = re.compile(r"(?!.*(label|tag)).*(ids|token|input|target).*", re.IGNORECASE)

Sample = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Choice:
    """The columns that become fields, by type, and the length column with its field's name."""

    fields: Mapping[str, ColumnType]
    length: str | None = None
    length_field: str = ""
    rate: str | None = None
    #: Whether 93.680 means thousands in the length column. None where that cannot be told.
    whole: bool | None = None
    #: For each field of ids that are padded already, the column of its attention mask.
    masks: Mapping[str, str] = field(default_factory=dict)
    doubt: Finding | None = None
    #: How long a frame of the length column lasts.
    seconds: float = FRAME_SECONDS

    @property
    def selected(self) -> dict[str, ColumnType]:
        numbers: dict[str, ColumnType] = {name: "number" for name in (self.length, self.rate) if name}
        return {**self.fields, **numbers}


def column_types(table: Format) -> dict[str, ColumnType]:
    assert isinstance(table, Table)
    return types_of(table.sample())


def types_of(sample: Sample) -> dict[str, ColumnType]:
    return {name: column_type(name, values) for name, values in sample.items()}


def choose(sample: Sample, options: Options, name: str, usual: tuple[str, ...] | None = None) -> Choice:
    """Settle the options against the columns of the file called `name`. Its form may have `usual` ones."""
    types = types_of(sample)
    usable = [column for column, kind in types.items() if kind in ("text", "tokens", "ids")]

    def refuse(cause: str) -> DataError:
        shown = visible(", ".join(f"{column} ({kind})" for column, kind in types.items())[:600]) or "none"
        cause = f"{cause} Its columns are: {shown}."
        return DataError(cause, name, code="choose-columns", choices={"columns": usable})

    if not types:
        raise DataError("The table is empty.", name)
    for column in options.column_names:
        if column not in types:
            raise refuse(f"The table has no column {column!r}.")
    known, chosen, doubt = length_column(types), options.columns or usual, None
    # Beside other columns, one of numbers is text, such as answers to sums, unless its name says length.
    numbers = {column: types[column] for column in chosen or () if types[column] == "number"}
    named = length_column(numbers)
    alone = next(iter(numbers), None) if len(options.columns or ()) == 1 else None
    length = options.length or alone or (named.name if named else None)
    if length is None and known is not None and (not chosen or known.timed):
        # Beside token ids, a column called length only repeats them.
        length = known.name if known.timed or "ids" not in types.values() else None
    if chosen is None and length and not options.length and not {"audio", "text"} & set(meta_columns(types)):
        doubt = _doubt_length(sample, length, usable, name)
    if chosen is None and length is None:
        if len(types) > 1 and all(map(str.isdigit, types)) and next(iter(types)) == "1":
            raise refuse("The table has no header. Choose its columns by number, with the option columns.")
        chosen, doubt = _content(sample, {column: types[column] for column in usable}, name)
        if not 1 <= len(chosen) <= 2:
            raise refuse("Choose the columns of text or token ids with the option columns.")
    fields: dict[str, ColumnType] = {
        c: "text" if c in numbers else types[c] for c in chosen or () if c != length
    }
    for column in fields:
        if column not in usable and column not in numbers:
            raise refuse(f"The column {column!r} holds neither text nor token ids.")
    timed = known is not None and known.timed and known.name == length and length not in (chosen or ())
    length_field = "frames" if timed else length or ""
    names = [*fields, *filter(None, [length_field])]
    if clash := [
        n for n in names if n == "index" or (n.endswith("_length") and n.removesuffix("_length") in names)
    ]:
        raise refuse(f"Batches use the name {clash[0]!r} themselves, so that column cannot be a field.")
    masks = {c: mask for c in fields if (mask := c.replace("input_ids", MASK)) != c and mask in types}
    whole = None if length is None else is_whole(length)
    # A number that JSON or Parquet holds has no marks for thousands, and nor has a column with fractions.
    if whole and any(not isinstance(v, str) or _FRACTION.fullmatch(v) for v in sample[length or ""]):
        whole = None
    rate, seconds = rate_column(types, length), frame_seconds(sample, length)
    return Choice(fields, length, length_field, rate, whole, masks, doubt, seconds)


def _content(
    sample: Sample, usable: Mapping[str, ColumnType], name: str
) -> tuple[tuple[str, ...], Finding | None]:
    """The columns that hold the examples. Token ids stand for the text that they were made from."""
    content = [c for c in usable if not BOOKKEEPING.fullmatch(c) and not _mostly(sample[c], _is_path)]
    # Beside a text, a list of strings holds its tags or authors, unless its name says tokens.
    texts = [
        c for c in content if usable[c] != "ids" and (_WORDS.fullmatch(c) or not _mostly(sample[c], _is_list))
    ]
    content = [c for c in content if c in texts or usable[c] == "ids" or not texts]
    ids = [column for column in content if usable[column] == "ids"]
    content = ids if any(map(_TOKEN_IDS.fullmatch, ids)) else content
    filled = [column for column in content if not _mostly(sample[column], lambda value: not value, 0.3)]
    if len(content) <= 2 or not 1 <= len(filled) <= 2:
        return tuple(content), None
    statement = f"{listed([c for c in content if c not in filled])} is often empty, and was left out."
    return tuple(filled), assumed(
        statement, name, None, *({"columns": ",".join(c)} for c in (filled, content))
    )


def _doubt_length(sample: Sample, length: str, usable: Sequence[str], name: str) -> Finding | None:
    """A column called duration does not make a list of films a manifest."""
    prose = [
        c for c in usable if _mostly(sample[c], lambda value: is_sentence(str(value)) and not _is_path(value))
    ]
    statement = f"Only the lengths in {length} were read, and not the text in {listed(prose)}."
    return assumed(statement, name, None, {"length": length}, {"columns": ",".join(prose)}) if prose else None


def _is_list(value: Any) -> bool:
    return isinstance(value, list) or column_type("", [value]) == "tokens"


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and cell_role(value) == "path"


def _mostly(values: Sequence[Any], test: Any, share: float = 0.8) -> bool:
    return bool(values) and sum(map(test, values)) >= share * len(values)
