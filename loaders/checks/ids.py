"""Different rows under one id."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa

from loaders.checks.copies import first_equal, where
from loaders.core import Corpus, DataError, Dataset, Finding
from loaders.core.arrays import is_empty
from loaders.core.field import hash_texts
from loaders.core.spelling import count_of, quote
from loaders.formats.columns import as_text
from loaders.io.tasks import Runner
from loaders.kinds.source_rows import source_rows
from loaders.review.keys import id_column

_MANY_ROWS, _MANY_SHARE = 20, 1 / 3


def check_ids(dataset: Dataset, splits: Mapping[str, Corpus], runner: Runner) -> Iterator[Finding]:
    """Within each of `splits`: many corpora number each split from the start."""
    column = None if dataset.source is None else id_column(dataset)
    for corpus in filter(len, splits.values()):
        if "id" in corpus.attributes:
            yield from _repeats(corpus, corpus.attributes["id"].fill_null(""))
        elif column:
            # Files that have changed since they were opened have no ids to compare.
            with suppress(DataError):
                yield from _repeats(corpus, as_text(source_rows(dataset).read(column, corpus.origin)))


def _repeats(corpus: Corpus, ids: pa.Array) -> Iterator[Finding]:
    firsts, numbers = first_equal(hash_texts(ids)), np.arange(len(ids))
    # A row that repeats another whole is a `duplicate`.
    rows = np.flatnonzero(
        (firsts != numbers)
        & ~is_empty(ids)
        & (first_equal(corpus.with_label_hashes(corpus.hashes)) == numbers)
    )
    if len(rows) >= max(_MANY_ROWS, _MANY_SHARE * len(corpus)):
        file, line = corpus.place(rows[0])
        message = (
            f"{count_of(len(rows), 'row')} of {corpus.split} repeat an id, such as "
            f"{quote(ids[rows[0]].as_py())} at line {line}. These ids do not tell rows apart."
        )
        yield Finding("repeated-id", "warning", message, corpus.split, file)
        return
    for row in rows.tolist():
        twin = corpus.place(firsts[row])
        message = f"Another row has the same id, {quote(ids[row].as_py())}, at {where(twin, corpus, row)}."
        yield Finding("repeated-id", "warning", message, corpus.split, *corpus.place(row), twins=(twin,))
