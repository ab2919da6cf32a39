"""Rows of `question TAB answer|answer` to tokens. A bracketed entity is one token."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field
from loaders.core.arrays import TEXT, BoolArray, sum_rows, to_numpy
from loaders.io.delimited import Dialect, require_columns, sniff, split_cells
from loaders.io.lines import Lines
from loaders.io.part import Part
from loaders.io.text import TextChunk
from loaders.tokenizers.fields import from_lists

# An entity, which may hold one level of brackets itself ([[REC] 2]), or a word, or a stray bracket.
# An entity keeps its opening bracket as a mark until the tokens are told apart.
_TOKEN = r"\s*(?:(\[(?:[^\[\]]|\[[^\[\]]*\])+)\],?|([^\s\[\]]+|[\[\]]))"


def question_dialect(sample: Sequence[str]) -> Dialect:
    return sniff(
        sample,
        is_header=lambda first, rest: first[0].lower() in ("question", "questions", "query", "q"),
        is_title=lambda line: "[" not in line,
    )


def parse_questions(dialect: Dialect, chunk: TextChunk) -> Part:
    """The fields `question` and `answers`, and `_named`: the entities that each question names."""
    lines = Lines(chunk)
    cells = split_cells(lines, dialect)
    require_columns(lines, cells, dialect, 2, "a question and its answers")
    marked = pc.replace_substring_regex(pc.ascii_trim_whitespace(cells.column(0)), _TOKEN, "\\1\\2\n")
    question = _filled(from_lists(pc.split_pattern(marked, "\n")))
    stray = to_numpy(pc.is_in(question.token_table, pa.array(["[", "]"], TEXT)))
    lines.reject(
        question.row_sums(stray) > 0, "malformed-row", "A square bracket in the question has no partner."
    )
    is_entity = pc.starts_with(question.token_table, "[")
    names = pc.ascii_trim_whitespace(pc.utf8_slice_codeunits(question.token_table, 1))
    question = replace(question, token_table=pc.if_else(is_entity, names, question.token_table))
    answers = from_lists(pc.split_pattern(cells.column(1), "|"), "list")
    answers = _filled(replace(answers, token_table=pc.ascii_trim_whitespace(answers.token_table)))
    lines.reject(question.lengths == 0, "empty-side", "The question is empty.")
    lines.reject(answers.lengths == 0, "empty-side", "The question has no answer.")
    return lines.part(
        {"question": question, "answers": answers, "_named": _only(question, to_numpy(is_entity))}
    )


def _filled(field: Field) -> Field:
    return _only(field, to_numpy(pc.binary_length(field.token_table)) > 0)


def _only(field: Field, symbols: BoolArray) -> Field:
    values = field.flat()
    keep = symbols[values]
    return Field.from_lengths(
        values[keep], sum_rows(keep, field.lengths), token_table=field.token_table, style=field.style
    )
