"""Pairs whose target is a copy of the source."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from loaders.checks.borrowed import is_name
from loaders.checks.identifying import prose
from loaders.checks.languages import is_third_language, side_languages
from loaders.core import Corpus, Field, Finding
from loaders.core.arrays import IntArray, row_blocks
from loaders.core.field import hash_texts
from loaders.core.spelling import quote
from loaders.kinds.pairs import bare, letters
from loaders.tokenizers.base import Characters

# A name, a number or "OK" is rightly the same in both languages. A phrase is not.
_PHRASE = re.compile(r"[^\W\d]{2}[,']? +[^\W\d]|[\u3040-\u9fff]{4}")
_COPY_SIZE = 9  # in bytes, so that a hanzi counts for more than a letter
# Nor is a saying in a third language translated. It is short, and a split with more copies has other causes.
_SAYING_CHARACTERS, _MOST_SAYINGS = 80, 2000
_BLOCK = 1 << 18


def check_untranslated(splits: Mapping[str, Corpus], sides: Sequence[str]) -> Iterator[Finding]:
    if not sides:
        return
    languages = None
    for corpus in splits.values():
        copies = dict(_copies(*(corpus.fields[side] for side in sides)))
        if copies and languages is None:
            languages = side_languages(max(splits.values(), key=len), sides)
        for row, text in copies.items():
            is_short = len(text) <= _SAYING_CHARACTERS and len(copies) <= _MOST_SAYINGS
            if not (is_short and is_third_language(text, languages or ())):
                message = f"The target is a copy of the source: {quote(text)}."
                yield corpus.finding(row, "untranslated", "warning", message)


def _copies(source: Field, target: Field) -> Iterator[tuple[int, str]]:
    if source.token_table is None or target.token_table is None:
        same = (source.hashes == target.hashes) & (source.lengths > 3)
    else:
        same = _letter_sums(source) == _letter_sums(target)
    for row in np.flatnonzero(same).tolist():
        text = target.text(row)
        if (target.token_table is None or _is_phrase(text)) and text.split() == source.text(row).split():
            yield row, text


def _is_phrase(text: str) -> bool:
    return bool(_PHRASE.search(prose(text))) and len(text.encode()) > _COPY_SIZE and not is_name(text)


def _letter_sums(field: Field) -> IntArray:
    """A sum over each row's characters. Equal texts have equal sums, however each side cuts them."""
    if field.raw is None:
        return field.row_sums(_sums(letters(field)))
    blocks = row_blocks(field.lengths, _BLOCK)
    return np.concatenate([field.lengths[:0], *(_sums(bare(field.raw[rows])) for rows in blocks)])


def _sums(texts: pa.Array) -> IntArray:
    characters = Characters().encode(texts)
    return characters.row_sums((hash_texts(characters.token_table) >> np.uint64(32)).astype(np.int64))
