"""A column that says which split each row belongs to."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from loaders.core import DataError, Question
from loaders.core.splits import SPLIT_WORDS, role_of
from loaders.detect.columns import as_cell
from loaders.detect.json_objects import split_keys
from loaders.formats.json_document import JsonSplits
from loaders.formats.options import ALL, ColumnOptions
from loaders.formats.rows import Format, Table
from loaders.kinds.spec import Spec

_NAMES = ("split", "set", "subset", "partition", "fold", "data_split", "dataset_split", "data_type", "usage")
_MOST_VALUES = 20


def ask_about_split_column(spec: Spec) -> list[Question]:
    """It is known by its name, or by first values such as train and test. Then all its rows are read.

    A split is not asked about if all its rows are marked as what it is named.
    """
    columns = [name for name, role in spec.columns.items() if role == "meta"]
    split, formats = next(iter(spec.splits.items()), ("", ()))
    if not (columns and formats and isinstance(spec.options, ColumnOptions)) or spec.options.where:
        return []
    sample = replace(formats[0], select=None).sample() if isinstance(formats[0], Table) else {}
    if isinstance(first := formats[0], JsonSplits) and first.key in _NAMES and not first.under:
        sample = {first.key: list(split_keys(first.file.path, first.encoding))}
    for column in columns:
        values = list(dict.fromkeys(filter(None, (as_cell(cell).strip() for cell in sample.get(column, ())))))
        is_named = column.lower() in _NAMES
        if not is_named and 2 * sum(value.lower() in SPLIT_WORDS for value in values) < max(len(values), 1):
            continue
        # A file that is sorted by split begins with only one.
        values = _all_values(formats, column) or values
        roles = set(map(role_of, values))
        if not roles - {None} or roles == {role_of(split)} or (len(spec.splits) > 1 and len(roles) == 1):
            continue
        if not is_named and len(roles - {None}) < 2:
            continue
        values.sort(key=lambda value: (role_of(value) != "train", role_of(value) is None))
        wheres = [f"{column}={value}" for value in values[:_MOST_VALUES]]
        text = f"The column {column} says which split a row belongs to. Which rows should be read?"
        answers = [{"where": where} for where in (wheres[0], ALL, *wheres[1:])]
        return [Question(text, answers, "choose-rows", formats[0].file.name)]
    return []


def _all_values(formats: Sequence[Format], column: str) -> list[str]:
    values: dict[str, None] = {}
    for table in (form for form in formats if isinstance(form, Table)):
        with suppress(DataError):  # Reading says what is wrong with the file.
            for _, part in table.column(column):
                if not pa.types.is_nested(part.type):
                    values |= dict.fromkeys(as_cell(cell).strip() for cell in part.unique().to_pylist())
    return list(filter(None, values))
