"""Rows to examples: clauses, and bounds on length."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field
from loaders.core.arrays import TEXT, IntArray, offsets_of, to_numpy
from loaders.core.phrases import option
from loaders.kinds.pinyin.options import Options
from loaders.kinds.transforms import Transform, cut, drop
from loaders.pinyin.readings import MARKS


def transforms(options: Options) -> Iterator[Transform]:
    least, most = options.min_length, options.max_length
    if options.clauses:
        yield _with_clauses
    if least is not None:
        yield lambda corpus: drop(
            corpus, corpus.lengths("pinyin") < least, "shorter than " + option("min_length")
        )
    if most is not None:
        yield lambda corpus: drop(
            corpus, corpus.lengths("pinyin") > most, "longer than " + option("max_length")
        )


def _with_clauses(corpus: Corpus) -> Corpus:
    """Each row's clauses, then the row itself."""
    whole = np.arange(len(corpus)), np.zeros(len(corpus), np.int64), corpus.lengths("pinyin")
    rows, begins, lengths = (np.concatenate(pair) for pair in zip(_clauses(corpus), whole, strict=True))
    order = np.argsort(rows, kind="stable")
    return cut(corpus, rows[order], begins[order], lengths[order], corpus.fields)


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
