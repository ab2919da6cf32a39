"""Cutting the rows that are marked `held_out` from their splits."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from loaders.core.arrays import IntArray
from loaders.core.corpus import Corpus
from loaders.core.dataset import Dataset
from loaders.core.ledger import Ledger
from loaders.core.splits import in_order, is_held_out

HELD_OUT = "dev"


def holds_out(splits: Mapping[str, Corpus]) -> bool:
    return any(corpus.held_out is not None for corpus in splits.values())


def parted(splits: Mapping[str, Corpus]) -> dict[str, tuple[str, IntArray]]:
    """For each split after the cut, the one that it comes from and its rows there.

    Several training splits each give their own: train-clean gives dev-clean.
    """
    parts, cut = {}, [split for split, corpus in splits.items() if corpus.held_out is not None]
    for split, corpus in splits.items():
        if corpus.held_out is None:
            parts[split] = split, np.arange(len(corpus))
            continue
        dev = HELD_OUT if len(cut) == 1 else re.sub("(?i)train(ing)?", HELD_OUT, split)
        parts["train" if is_held_out(split) else split] = split, np.flatnonzero(~corpus.held_out)
        parts[dev] = split, np.flatnonzero(corpus.held_out)
    return in_order(parts)


def cut_splits(splits: Mapping[str, Corpus]) -> Mapping[str, Corpus]:
    """Rows that were rejected or dropped in reading stay on the training split's ledger."""
    if not holds_out(splits):
        return splits
    result = dict[str, Corpus]()
    for name, (home, rows) in parted(splits).items():
        corpus = splits[home]
        if corpus.held_out is not None:
            count = int(np.count_nonzero(corpus.held_out))
            held = Ledger(count, count)
            ledger = held if is_held_out(name) else corpus.ledger - held
            corpus = replace(corpus.take(rows), split=name, ledger=ledger, held_out=None)
        result[name] = corpus
    return result


def cut_rows(dataset: Dataset) -> Dataset:
    """With `rows`, and the indices into them, by the splits that training gets. It is not for reviews."""
    if not holds_out(dataset.rows):
        return dataset
    parts = parted(dataset.rows)

    def moved(indices: Mapping[str, IntArray]) -> dict[str, IntArray]:
        return {
            name: np.flatnonzero(np.isin(rows, indices[home]))
            for name, (home, rows) in parts.items()
            if home in indices
        }

    return replace(
        dataset,
        rows=cut_splits(dataset.rows),
        excluded=moved(dataset.excluded),
        ruled_out={rule: moved(indices) for rule, indices in dataset.ruled_out.items()},
    )


def home_split(dataset: Dataset, split: str) -> str:
    """The split of `dataset.rows` that the examples of `split` come from."""
    return parted(dataset.rows)[split][0] if holds_out(dataset.rows) else split
