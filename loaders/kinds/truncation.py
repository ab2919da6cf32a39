"""Cutting long rows short, and counting what that loses."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset, Field
from loaders.core.arrays import TEXT, offsets_of, spans
from loaders.core.phrases import option
from loaders.core.segments import Segments
from loaders.core.spelling import count_of, listed


def truncated(dataset: Dataset, limit: int | None) -> Dataset:
    if limit is None:
        return dataset
    splits = {split: truncate(corpus, limit) for split, corpus in dataset.items()}
    lost: Counter[str] = Counter()
    for corpus in splits.values():
        lost.update({name: int(counts.sum()) for name, counts in corpus.truncated.items()})
    examples = count_of(sum(corpus.truncated_count for corpus in splits.values()), "example")
    losses = listed([f"{count_of(count, 'token')} of {name}" for name, count in lost.items()])
    note = f"Truncation to {count_of(limit, 'token')} cuts {examples}" + f", by {losses}" * bool(lost) + "."
    return replace(dataset, splits=splits, notes=(*dataset.notes, note))


def truncate(corpus: Corpus, limit: int) -> Corpus:
    """Each field of tokens with at most `limit` of them in a row, its end marks included."""
    long = {n: f for n, f in corpus.fields.items() if f.is_tokens and f.lengths.max(initial=0) > limit}
    short = replace(
        corpus,
        fields={**corpus.fields, **{name: _cut(field, limit) for name, field in long.items()}},
        truncated={name: np.maximum(field.lengths - limit, 0) for name, field in long.items()},
    )
    return short.with_tokens(corpus.ledger.tokens.truncate(corpus.token_count() - short.token_count()))


def _cut(field: Field, limit: int) -> Field:
    long, marks, raw = field.lengths > limit, field.end_marks, field.raw
    if marks >= limit:
        raise ValueError(
            option("truncate") + f" must be more than the {count_of(marks, 'mark')} that each row ends in."
        )
    if raw is not None:
        # The same memory, with nulls for the rows whose text no longer says what the model gets.
        whole = np.packbits(np.append(np.ones(raw.offset, bool), ~long), bitorder="little")
        raw = pa.Array.from_buffers(
            TEXT, len(raw), [pa.py_buffer(whole), *raw.buffers()[1:]], offset=raw.offset
        )
    short = replace(field, lengths=np.minimum(field.lengths, limit), raw=raw, row_hashes=None)
    if not marks:
        return short
    # The marks move, so this field cannot share its values.
    assert isinstance(field.values, np.ndarray | Segments)
    offsets, counts = offsets_of(short.lengths), np.full(np.count_nonzero(long), marks)
    values = np.empty(offsets[-1], field.values.dtype)
    for rows, block in short.blocks():
        values[offsets[rows.start] : offsets[rows.stop]] = block
    ends = (field.starts + field.lengths)[long]
    values[spans(offsets[1:][long] - marks, counts)] = field.values[spans(ends - marks, counts)]
    return replace(short, values=values, starts=offsets[:-1])
