"""Rows that are the same: within a split, across splits, and the same but for their label."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from loaders.core import Corpus, Field, Finding
from loaders.core.arrays import HashArray, IntArray, mix
from loaders.core.field import hash_texts
from loaders.core.spelling import quote


def check_repeats(splits: Mapping[str, Corpus], labelled: tuple[str, str] | None) -> Iterator[Finding]:
    """`splits` come in the order train, dev, test."""
    earlier: list[tuple[Corpus, HashArray, IntArray]] = []
    for corpus in splits.values():
        # A length with no id or path beside it says nothing of the content.
        if not len(corpus) or (not corpus.meta and all(f.values is None for f in corpus.fields.values())):
            continue
        distinct, firsts, groups = np.unique(corpus.hashes, return_index=True, return_inverse=True)
        for row in np.flatnonzero(firsts[groups] != np.arange(len(corpus))).tolist():
            message = f"This row repeats {_where(corpus, firsts[groups[row]], corpus, row)}."
            yield corpus.finding(row, "duplicate", "warning", message)
        unseen = np.ones(len(corpus), bool)
        for other, hashes, rows in earlier:
            at = hashes.searchsorted(distinct).clip(max=len(hashes) - 1)[groups]
            held = unseen & (hashes[at] == corpus.hashes)
            unseen &= ~held
            for row in np.flatnonzero(held).tolist():
                message = (
                    f"This row is also in {other.split}, at {_where(other, rows[at[row]], corpus, row)}."
                )
                yield corpus.finding(row, "split-overlap", "warning", message)
        earlier.append((corpus, distinct, firsts))
        if labelled is not None:
            yield from _conflicts(corpus, *labelled)


def _conflicts(corpus: Corpus, given: str, label: str) -> Iterator[Finding]:
    """Every row of a conflict is reported, since any of them may be the wrong one."""
    labels = _label_hashes(corpus.fields[label])
    _, firsts, groups = np.unique(corpus.fields[given].hashes, return_index=True, return_inverse=True)
    differs = labels != labels[firsts[groups]]
    rivals = np.full(len(firsts), -1)
    rivals[groups[differs]] = np.flatnonzero(differs)
    for row in np.flatnonzero(rivals[groups] >= 0).tolist():
        other = (firsts if differs[row] else rivals)[groups[row]]
        message = (
            f"The same input has the {label} {quote(corpus.text(row, label))} here, but "
            f"{quote(corpus.text(other, label))} at {_where(corpus, other, corpus, row)}."
        )
        yield corpus.finding(row, "conflicting-labels", "warning", message)


def _label_hashes(field: Field) -> HashArray:
    if field.style != "list" or not field.is_text:
        return field.hashes
    # A list of answers is a set: its order means nothing.
    return field.row_sums(mix(hash_texts(field.token_table)).view(np.int64)).view(np.uint64)


def _where(corpus: Corpus, row: int, seen_from: Corpus, at: int) -> str:
    file, line = corpus.place(row)
    return f"line {line}" if file == seen_from.place(at)[0] else f"{file}:{line}"
