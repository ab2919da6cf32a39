"""Rows that are the same: within a split, across splits, and the same but for their label."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from loaders.checks.copies import Copies, where
from loaders.core import Corpus, Field, Finding
from loaders.core.arrays import HashArray, mix
from loaders.core.field import hash_texts
from loaders.core.spelling import quote


def check_repeats(splits: Mapping[str, Corpus], labelled: tuple[str, str] | None) -> Iterator[Finding]:
    """`splits` come in the order train, dev, test."""
    # A length with no id or path beside it says nothing of the content.
    corpora = [
        c
        for c in splits.values()
        if len(c) and (c.meta or any(f.values is not None for f in c.fields.values()))
    ]
    same = Copies(corpora, [corpus.hashes for corpus in corpora])
    for corpus, row, twins in same.repeats(same.repeated):
        message = f"This row repeats {where(twins[0], corpus, row)}."
        yield corpus.finding(row, "duplicate", "warning", message, twins=twins)
    for corpus, row, home, twins in same.leaks(same.leaked):
        message = f"This row is also in {home}, at {where(twins[0], corpus, row)}."
        yield corpus.finding(row, "split-overlap", "warning", message, twins=twins)
    if labelled is not None:
        for corpus in corpora:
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
        twin = corpus.place(other)
        message = (
            f"The same input has the {label} {quote(corpus.text(row, label))} here, but "
            f"{quote(corpus.text(other, label))} at {where(twin, corpus, row)}."
        )
        yield corpus.finding(row, "conflicting-labels", "warning", message, twins=(twin,))


def _label_hashes(field: Field) -> HashArray:
    if field.style != "list" or not field.is_text:
        return field.hashes
    # A list of answers is a set: its order means nothing.
    return field.row_sums(mix(hash_texts(field.token_table)).view(np.int64)).view(np.uint64)
