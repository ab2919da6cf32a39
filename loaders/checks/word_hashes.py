"""The words of rows as hashes, for comparing rows with each other."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from loaders.checks.row_texts import CorpusTexts, RowTexts
from loaders.checks.words import Words
from loaders.core.arrays import BoolArray, HashArray, IntArray, offsets_of, spans, sum_rows


class WordHashes(NamedTuple):
    """Part p, a field or a turn of the row `rows[p]`, has the next `counts[p]` of `hashes`."""

    hashes: HashArray
    counts: IntArray
    #: Of each part's words together.
    weights: IntArray
    rows: IntArray
    is_system: BoolArray
    row_count: int

    @classmethod
    def of(cls, texts: RowTexts) -> WordHashes:
        parts = texts.parts()
        words = Words.of(parts.texts)
        weights = sum_rows(words.weights(), words.counts)
        return cls(words.hashes(), words.counts, weights, parts.rows, parts.is_system, len(texts))


class _Table(NamedTuple):
    """The words of each distinct token: "well-made," has two, and a dash has none."""

    hashes: HashArray
    #: For each token: its first word, their count, and their weight. Side by side, they are one look-up.
    tokens: IntArray

    @classmethod
    def of(cls, tokens: pa.Array) -> _Table:
        steps = [WordHashes.of(step)[:3] for _, step in RowTexts((tokens,)).steps()]
        hashes, counts, weights = map(np.concatenate, zip(*steps, strict=True))
        return cls(hashes, np.column_stack([offsets_of(counts)[:-1], counts, weights]).astype(np.int32))


def hashing_tasks(texts: CorpusTexts, blocks: list[IntArray]) -> Iterator[RowTexts | WordHashes]:
    """Each block of rows. Where text is split on whitespace, each distinct token is hashed only once."""
    if not texts.fields or not all(texts.by_word):
        yield from map(texts.take, blocks)
        return
    tables = [_Table.of(field.token_table) for field in texts.fields]
    for rows in blocks:
        columns = []
        for field, table in zip(texts.fields, tables, strict=True):
            lengths = field.lengths[rows]
            starts, counts, weights = table.tokens.take(field.flat(rows), axis=0).T
            hashes = table.hashes.take(starts if (counts == 1).all() else spans(starts, counts))
            columns.append((hashes, sum_rows(counts, lengths), sum_rows(weights, lengths)))
        hashes, counts, weights = map(np.concatenate, zip(*columns, strict=True))
        owners = np.tile(np.arange(len(rows)), len(tables))
        yield WordHashes(hashes, counts, weights, owners, np.zeros(len(owners), bool), len(rows))
