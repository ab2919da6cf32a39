"""Arrays of text to fields of tokens, with no Python work per token."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field
from loaders.core.arrays import TEXT, BoolArray, IntArray, offsets_of, to_numpy
from loaders.core.spelling import Style, quote
from loaders.io.part import Sieve
from loaders.io.words import split_words


def from_lists(lists: pa.Array, style: Style = "word") -> Field:
    """From an Arrow array of lists of tokens. A null is an empty row."""
    encoded = pc.dictionary_encode(lists.flatten())
    lengths = to_numpy(pc.list_value_length(lists).fill_null(0))
    symbols = encoded.dictionary.cast(TEXT)
    return Field.from_lengths(to_numpy(encoded.indices), lengths, token_table=symbols, style=style)


def split_characters(texts: pa.Array) -> Field:
    """One token per code point, spaces included."""
    whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(texts)], texts), pa.scalar("", TEXT))
    encoded = pc.dictionary_encode(pa.array(np.frombuffer(whole[0].as_py().encode("utf-32-le"), "<u4")))
    symbols = pa.array(map(chr, encoded.dictionary.to_pylist()), TEXT)
    lengths = to_numpy(pc.utf8_length(texts))
    return Field.from_lengths(to_numpy(encoded.indices), lengths, token_table=symbols, style="char")


def split_ids(texts: pa.Array, sieve: Sieve, what: str, signed: bool = False) -> Field:
    """Ids written as digits between spaces. Rows with anything else are rejected; `what` names the column."""
    words = split_words(texts)
    numeric = pc.match_substring_regex(words.token_table, r"^-?[0-9]{1,9}$" if signed else r"^[0-9]{1,9}$")
    wrong = ~to_numpy(numeric)
    if wrong.any():
        sieve.reject(
            words.row_sums(wrong) > 0,
            "malformed-row",
            lambda row: f"{quote(first_token(words, row, wrong))} in {what} is not a token id.",
        )
    ids = to_numpy(pc.if_else(numeric, words.token_table, pa.scalar("0", TEXT)).cast(pa.int32()))
    return Field.from_lengths(ids[words.flat()], words.lengths)


def as_ids(values: list[int]) -> IntArray:
    """As int32. A larger value stays out of any vocabulary's range rather than wrapping into it."""
    return np.array(values, np.int64).clip(-(2**31), 2**31 - 1).astype(np.int32)


def first_token(field: Field, row: int, mask: BoolArray) -> str:
    """The first token of a row whose symbol is in `mask`."""
    return field.spell(row)[int(mask[field.stored(row)].argmax())]


def symbol_index(field: Field, symbol: str) -> tuple[Field, int]:
    """Where `symbol` stands in the field's table, adding it if need be."""
    at = int(pc.index(field.token_table, symbol).as_py())
    if at >= 0:
        return field, at
    return replace(field, token_table=pa.concat_arrays([field.token_table, pa.array([symbol], TEXT)])), len(
        field.token_table
    )


def append_value(field: Field, value: int, where: BoolArray) -> Field:
    """End the rows in `where` with `value`."""
    lengths = field.lengths + where
    values = np.insert(field.flat(), offsets_of(field.lengths)[1:][where], value)
    return replace(field, values=values, starts=offsets_of(lengths)[:-1], lengths=lengths)


def last_values(field: Field, empty: int = -1) -> IntArray:
    """Each row's last stored value."""
    assert field.values is not None
    last = np.full(len(field), empty, np.int64)
    filled = field.lengths > 0
    last[filled] = field.values[(field.starts + field.lengths - 1)[filled]]
    return last


def rows_outside(field: Field, size: int) -> BoolArray:
    """Which rows hold an id that a vocabulary of `size` lacks."""
    return field.row_totals(lambda values: (values < 0) | (values >= size)) > 0


def by_frequency(fields: Sequence[Field]) -> pa.Array:
    """The tokens that occur in `fields`, most frequent first; ties go in code point order."""
    tables = [pa.table({"token": field.token_table, "count": field.counts}) for field in fields]
    table = pa.concat_tables(tables).group_by("token", use_threads=False).aggregate([("count", "sum")])
    table = table.filter(pc.field("count_sum") > 0).sort_by(
        [("count_sum", "descending"), ("token", "ascending")]
    )
    return table["token"].combine_chunks()
