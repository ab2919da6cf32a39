"""Rows of `question TAB answer|answer` to tokens. A bracketed entity is one token."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field
from loaders.core.arrays import TEXT, BoolArray, is_empty, sum_rows, to_numpy
from loaders.formats.rows import Rows
from loaders.kinds.context import Encoded
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.fields import from_lists

# An entity, which may hold one level of brackets itself ([[REC] 2]), or a word, or a stray bracket.
# An entity keeps its opening bracket as a mark until the tokens are told apart.
_TOKEN = r"\s*(?:(\[(?:[^\[\]]|\[[^\[\]]*\])+)\],?|([^\s\[\]]+|[\[\]]))"
_ENTITY = r"\[((?:[^\[\]]|\[[^\[\]]*\])+)\]"


def encode_questions(tokenizer: Tokenizer | None, rows: Rows) -> Encoded:
    """The fields `question` and `answers`, and `_named`: the entities that each question names.

    With a `tokenizer`, `_split` holds its tokens of the question without the brackets.
    """
    marked = pc.replace_substring_regex(
        pc.ascii_trim_whitespace(rows.columns["question"]), _TOKEN, "\\1\\2\n"
    )
    question = _filled(from_lists(pc.split_pattern(marked, "\n")))
    stray = to_numpy(pc.is_in(question.token_table, pa.array(["[", "]"], TEXT)))
    rows.reject(
        question.row_sums(stray) > 0, "malformed-row", "A square bracket in the question has no partner."
    )
    is_entity = pc.starts_with(question.token_table, "[")
    names = pc.ascii_trim_whitespace(pc.utf8_slice_codeunits(question.token_table, 1))
    question = replace(question, token_table=pc.if_else(is_entity, names, question.token_table))
    answers = from_lists(pc.split_pattern(rows.columns["answers"], "|"), "list")
    answers = _filled(replace(answers, token_table=pc.ascii_trim_whitespace(answers.token_table)))
    rows.reject(question.lengths == 0, "empty-side", "The question is empty.")
    rows.reject(answers.lengths == 0, "empty-side", "The question has no answer.")
    fields = {"question": question, "answers": answers, "_named": _only(question, to_numpy(is_entity))}
    if tokenizer is not None:
        fields["_split"] = tokenizer.encode(
            pc.replace_substring_regex(rows.columns["question"], _ENTITY, "\\1")
        )
    return fields, {}


def _filled(field: Field) -> Field:
    return _only(field, ~is_empty(field.token_table))


def _only(field: Field, marked: BoolArray) -> Field:
    values = field.flat()
    keep = marked[values]
    return Field.from_lengths(
        values[keep], sum_rows(keep, field.lengths), token_table=field.token_table, style=field.style
    )
