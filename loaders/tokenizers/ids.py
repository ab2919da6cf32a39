"""Columns that hold token ids already, and so need no tokenizer."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field
from loaders.core.arrays import TEXT, sum_rows, to_numpy
from loaders.core.spelling import quote
from loaders.formats.columns import MAX_ID, as_text, is_list
from loaders.formats.rows import Rows
from loaders.tokenizers.fields import first_token
from loaders.tokenizers.words import split_words


def as_ids(column: pa.Array, rows: Rows, name: str) -> Field:
    """From lists of integers, or from text such as `[1, 2]` or `1 2`."""
    if not is_list(column):
        spaced = pc.replace_substring_regex(as_text(column), r"^\s*\[|\]\s*$|,", " ")
        return split_ids(spaced, rows, name, signed=True)
    lengths = to_numpy(pc.list_value_length(column).fill_null(0))
    values = to_numpy(column.flatten().cast(pa.int64(), safe=False).fill_null(MAX_ID + 1))
    rows.reject(
        sum_rows(np.abs(values) > MAX_ID, lengths) > 0,
        "malformed-row",
        f"{name} holds a null or an id past 2^31.",
    )
    return Field.from_lengths(values.astype(np.int32), lengths)


def split_ids(texts: pa.Array, rows: Rows, what: str, signed: bool = False) -> Field:
    """Ids written as digits between spaces. Rows with anything else are rejected; `what` names the column."""
    words = split_words(texts)
    numeric = pc.match_substring_regex(words.token_table, r"^-?[0-9]{1,9}$" if signed else r"^[0-9]{1,9}$")
    wrong = ~to_numpy(numeric)
    if wrong.any():
        rows.reject(
            words.row_sums(wrong) > 0,
            "malformed-row",
            lambda row: f"{quote(first_token(words, row, wrong))} in {what} is not a token id.",
        )
    ids = to_numpy(pc.if_else(numeric, words.token_table, pa.scalar("0", TEXT)).cast(pa.int32()))
    return Field.from_lengths(ids[words.flat()], words.lengths)
