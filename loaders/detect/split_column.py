"""A column that says which split each row belongs to."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from loaders.core import DataError, Question
from loaders.core.splits import SPLIT_WORDS, role_of
from loaders.detect.columns import as_cell
from loaders.detect.json_shapes import split_keys
from loaders.formats.json_document import JsonSplits
from loaders.formats.options import ALL, ColumnOptions
from loaders.formats.rows import Format, Table
from loaders.io.files import local_path
from loaders.kinds.spec import Spec

_NAMES = ("split", "set", "subset", "partition", "fold", "data_split", "dataset_split", "data_type", "usage")
_MOST_VALUES = 20


def ask_about_split_column(spec: Spec) -> list[Question]:
    """It is known by its name, or by values such as train and test.

    A file is not asked about if it is named as the one split that its first rows are marked as.
    """
    columns = [name for name, role in spec.columns.items() if role == "meta"]
    split, formats = next(iter(spec.splits.items()), ("", ()))
    if not (columns and formats and isinstance(spec.options, ColumnOptions)) or spec.options.where:
        return []
    sample = replace(formats[0], select=None).sample() if isinstance(formats[0], Table) else {}
    if isinstance(first := formats[0], JsonSplits):
        sample = {first.key: list(split_keys(local_path(first.file), first.encoding))}
    for column in columns:
        values = list(dict.fromkeys(filter(None, (as_cell(cell).strip() for cell in sample.get(column, ())))))
        is_named = column.lower() in _NAMES
        if not is_named and 2 * sum(value.lower() in SPLIT_WORDS for value in values) < max(len(values), 1):
            continue
        roles = set(map(role_of, values))
        if roles - {None} and roles != {role_of(split)} and (len(spec.splits) == 1 or len(roles) > 1):
            # A file that is sorted by split may begin with any.
            values = _all_values(first, column) or values
            if not is_named and len(set(map(role_of, values)) - {None}) < 2:
                continue
            wheres = [f"{column}={value}" for value in sorted(values, key=lambda v: role_of(v) != "train")]
            text = f"The column {column} says which split a row belongs to. Which rows should be read?"
            answers = [{"where": where} for where in (wheres[0], ALL, *wheres[1:])]
            return [Question(text, answers, "choose-rows", formats[0].file.name)]
    return []


def _all_values(form: Format, column: str) -> list[str]:
    """Those of the whole file, so that each answer has rows."""
    if not isinstance(form, Table):
        return []
    values: dict[str, None] = {}
    with suppress(DataError):
        for _, part in form.column(column):
            values |= dict.fromkeys(as_cell(cell).strip() for cell in part.unique().to_pylist())
    return list(filter(None, values))[:_MOST_VALUES]
