"""Rows to examples: clauses, and bounds on length. Examples share the rows' values."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field
from loaders.core.arrays import TEXT, IntArray, offsets_of, to_numpy
from loaders.corpora.pinyin.readings import MARKS


def shape(corpus: Corpus, clauses: bool, min_length: int | None, max_length: int | None) -> Corpus:
    """Each row's clauses if wanted, then the row itself; of these, those within the bounds, inclusive.

    A row that gives no example is dropped in the ledger.
    """
    if not clauses and min_length is None and max_length is None:
        return corpus
    whole = corpus.lengths("pinyin")
    rows: IntArray = np.arange(len(corpus))
    begins: IntArray = np.zeros(len(corpus), np.int64)
    lengths = whole
    if clauses:
        pieces = zip(_clauses(corpus), (rows, begins, lengths), strict=True)
        rows, begins, lengths = (np.concatenate(pair) for pair in pieces)
    kept = np.flatnonzero((lengths >= (min_length or 0)) & (lengths <= (max_length or np.inf)))
    kept = kept[np.argsort(rows[kept], kind="stable")]
    examples = corpus.take(rows[kept])
    fields = {
        name: replace(field, starts=field.starts + begins[kept], lengths=lengths[kept])
        for name, field in examples.fields.items()
    }
    lost = np.bincount(rows[kept], minlength=len(corpus)) == 0
    short = int(np.count_nonzero(lost & (whole < (min_length or 0))))
    ledger = corpus.ledger.drop(short, "shorter than min_length")
    return replace(
        examples, fields=fields, ledger=ledger.drop(int(lost.sum()) - short, "longer than max_length")
    )


def _clauses(corpus: Corpus) -> tuple[IntArray, IntArray, IntArray]:
    """The row, start and length of each clause of the rows that have several."""
    whole = corpus.lengths("pinyin")
    offsets = offsets_of(whole)
    cuts = np.concatenate([offsets, *(_after_marks(field, offsets) for field in corpus.fields.values())])
    cuts.sort()
    cuts = cuts[np.diff(cuts, prepend=-1) > 0]
    rows, lengths = np.searchsorted(offsets, cuts[:-1], side="right") - 1, np.diff(cuts)
    partial = lengths < whole[rows]
    return rows[partial], (cuts[:-1] - offsets[rows])[partial], lengths[partial]


def _after_marks(field: Field, offsets: IntArray) -> IntArray:
    is_mark = to_numpy(pc.is_in(field.token_table, value_set=pa.array(list(MARKS), TEXT)))
    found = (np.flatnonzero(is_mark[values]) + offsets[rows.start] + 1 for rows, values in field.blocks())
    return np.concatenate([offsets[:0], *found])
