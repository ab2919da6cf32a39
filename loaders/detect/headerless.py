"""Tables without a header whose cells show plainly which columns are the texts, and which is the label."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from loaders.detect.cells import column_shape, is_sentence, word_count
from loaders.detect.classes import SEVERAL, class_columns, is_flag_column, mostly
from loaders.detect.columns import as_cell, is_multiple_choice
from loaders.formats.rows import Sample

_DOCUMENT_WORDS, _MOST_TEXTS = 50, 3
_INFERENCES = frozenset(["entailment", "neutral", "contradiction", "entails", "not_entailment"])


class NumberedTask(NamedTuple):
    texts: tuple[str, ...]
    label: str


def numbered_task(sample: Sample) -> NumberedTask | None:
    """A question with its choices; or sentences beside one column of classes, and perhaps their ids."""
    if is_multiple_choice(sample):
        *choices, key = sample
        return NumberedTask(tuple(choices), key)
    cells = {name: list(map(as_cell, values)) for name, values in sample.items() if name != "split"}
    cells = {name: own for name, own in cells.items() if any(own)}
    if "1" not in cells or not all(map(str.isdigit, cells)) or len(cells["1"]) < SEVERAL:
        return None
    if task := _choices_by_number(cells):
        return task
    if len(classes := [name for name in class_columns(sample) if name in cells]) != 1:
        return None
    label, order = classes[0], list(cells)
    texts = [name for name in cells if name != label and _are_sentences(cells[name])]
    if not 1 <= len(texts) <= _MOST_TEXTS:
        return None
    if not all(_are_ids(cells[name]) for name in cells if name not in (label, *texts)):
        return None
    values = cells[label]
    if values.count(values[0]) == 1:
        return None  # The first row may be a header.
    if texts[1:]:
        is_plain = _are_numbered(values) or is_flag_column(label, values) or set(values) <= _INFERENCES
    else:
        is_plain = _are_classes(values, cells[texts[0]], order.index(label) < order.index(texts[0]))
    return NumberedTask(tuple(texts), label) if is_plain else None


def _choices_by_number(cells: Mapping[str, Sequence[str]]) -> NumberedTask | None:
    """A text, three or more choices, and last the number of the right one."""
    *others, key = cells
    numbers = set(cells[key])
    count = len(numbers)
    if count < 3 or numbers not in (set(map(str, range(first, first + count))) for first in (0, 1)):
        return None
    texts = [name for name in others if column_shape(cells[name]) == "text"]
    return NumberedTask(tuple(texts), key) if texts == others[-count - 1 :] and len(texts) > count else None


def _are_classes(values: Sequence[str], texts: Sequence[str], come_first: bool) -> bool:
    """Words with capitals before a text may be speakers, unless the texts are too long to be their turns."""
    may_be_speakers = come_first and not mostly([word_count(text) >= _DOCUMENT_WORDS for text in texts])
    word = "[a-z][-a-z_]*" if may_be_speakers else r"[^\W\d][-\w]*"
    return _are_numbered(values) or all(re.fullmatch(word, value) for value in values)


def _are_numbered(values: Sequence[str]) -> bool:
    """Classes are numbered from 0 without gaps. Stars are counted from 1."""
    return set(values) == set(map(str, range(len(set(values)))))


def _are_sentences(cells: Sequence[str]) -> bool:
    return column_shape(cells) == "text" and mostly(list(map(is_sentence, cells)))


def _are_ids(cells: Sequence[str]) -> bool:
    """Numbers with fractions may be the scores that are to be learned."""
    are_keys = column_shape(cells) == "key" or all(map(str.isdigit, cells))
    return are_keys and len(set(cells)) == len(cells)
