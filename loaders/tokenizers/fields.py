"""Work on whole fields of tokens, with no Python step per token."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field
from loaders.core.arrays import TEXT, BoolArray, IntArray, offsets_of, to_numpy
from loaders.core.spelling import Style


def from_lists(lists: pa.Array, style: Style = "word") -> Field:
    """From an Arrow array of lists of tokens. A null is an empty row."""
    encoded = pc.dictionary_encode(lists.flatten().cast(TEXT).fill_null(""))
    lengths = to_numpy(pc.list_value_length(lists).fill_null(0))
    symbols = encoded.dictionary.cast(TEXT)
    return Field.from_lengths(to_numpy(encoded.indices), lengths, token_table=symbols, style=style)


def first_token(field: Field, row: int, mask: BoolArray) -> str:
    """The first token of a row that `mask` marks in the table."""
    return field.spell(row)[int(mask[field.stored(row)].argmax())]


def table_index(field: Field, token: str) -> tuple[Field, int]:
    """Where `token` stands in the field's table, adding it if need be."""
    table = field.token_table
    if (at := int(pc.index(table, token).as_py())) >= 0:
        return field, at
    return replace(field, token_table=pa.concat_arrays([table, pa.array([token], TEXT)])), len(table)


def end_lines(field: Field, separator: str) -> tuple[Field, int]:
    """End each row that has tokens in one `separator`, and say where that stands in the table."""
    field, end = table_index(field, separator)
    return append_value(field, end, (field.lengths > 0) & (last_values(field) != end)), end


def append_value(field: Field, value: int, where: BoolArray) -> Field:
    """End the rows in `where` with `value`."""
    lengths = field.lengths + where
    values = np.insert(field.flat(), offsets_of(field.lengths)[1:][where], value)
    return replace(field, values=values, starts=offsets_of(lengths)[:-1], lengths=lengths)


def last_values(field: Field, empty: int = -1) -> IntArray:
    """Each row's last stored value."""
    assert isinstance(field.values, np.ndarray)
    last = np.full(len(field), empty, np.int64)
    filled = field.lengths > 0
    last[filled] = field.values[(field.starts + field.lengths - 1)[filled]]
    return last


def rows_outside(field: Field, size: int) -> BoolArray:
    """Which rows hold an id that a vocabulary of `size` lacks."""
    return field.row_totals(lambda values: (values < 0) | (values >= size)) > 0
