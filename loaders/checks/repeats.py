"""Rows that are the same: within a split, across splits, and the same but for their label."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from loaders.core import Corpus, Field, Finding
from loaders.core.arrays import HashArray, mix, offsets_of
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
    found = [np.unique(corpus.hashes, return_index=True, return_inverse=True) for corpus in corpora]
    # The distinct rows of all splits in turn, and for each of them where it first stands among these.
    starts = offsets_of(np.array([len(distinct) for distinct, *_ in found], np.int64))
    origins = np.arange(starts[-1])
    if len(found) > 1:
        every = np.concatenate([distinct for distinct, *_ in found])
        # Sorted runs, which a stable sort merges quickly.
        order = np.argsort(every, kind="stable")
        new = np.diff(every[order], prepend=~every[order[:1]]) != 0
        origins[order] = order[new][new.cumsum() - 1]
    for corpus, start, (_, firsts, groups) in zip(corpora, starts.tolist(), found, strict=False):
        for row in np.flatnonzero(firsts[groups] != np.arange(len(corpus))).tolist():
            message = f"This row repeats {_where(corpus, firsts[groups[row]], corpus, row)}."
            yield corpus.finding(row, "duplicate", "warning", message)
        rows = np.flatnonzero((origins[start : start + len(firsts)] < start)[groups])
        twins = origins[start + groups[rows]]
        homes = starts.searchsorted(twins, side="right") - 1
        for row, home, twin in zip(
            rows.tolist(), homes.tolist(), (twins - starts[homes]).tolist(), strict=True
        ):
            other = corpora[home]
            message = (
                f"This row is also in {other.split}, at {_where(other, found[home][1][twin], corpus, row)}."
            )
            yield corpus.finding(row, "split-overlap", "warning", message)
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
