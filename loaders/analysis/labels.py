"""How the labels are spread over the splits."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import pandas as pd

from loaders.core import Dataset
from loaders.core.arrays import Array
from loaders.core.spelling import count_of, listed, quote, visible
from loaders.core.splits import training_splits

NO_LABEL = "(no label)"

_MOST_SHOWN, _RANGES = 20, 10


def has_labels(dataset: Dataset) -> bool:
    return any(corpus.label is not None and len(corpus) for corpus in dataset.values())


def label_counts(dataset: Dataset) -> pd.DataFrame:
    """One row per `split` and `label`, with its `examples` and their `share` of the split.

    Scores are counted in ranges. Of many classes, the rarer ones share a row.
    """
    known = _known(dataset)
    names, counts = _by_class(dataset, known) if _are_classes(dataset, known) else _by_range(known)
    if any(len(known[split]) < len(corpus) for split, corpus in dataset.items()):
        names = [*names, NO_LABEL]
        counts = {split: np.append(counts[split], len(dataset[split]) - len(known[split])) for split in known}
    rows = [
        (split, name, count, count / max(len(dataset[split]), 1))
        for split in dataset
        for name, count in zip(names, counts[split].tolist(), strict=True)
    ]
    return pd.DataFrame(rows, columns=["split", "label", "examples", "share"])


def label_table(counts: pd.DataFrame) -> pd.DataFrame:
    """The `label_counts` with a column of examples for each split."""
    splits = dict(list(counts.groupby("split", sort=False)))
    labels = next(iter(splits.values()))["label"].to_numpy()
    return pd.DataFrame(
        {"label": labels, **{f"in {s!s}": own["examples"].to_numpy() for s, own in splits.items()}}
    )


def label_sentence(dataset: Dataset) -> str:
    known, first = _known(dataset), training_splits(dataset)[0]
    every = np.concatenate(list(known.values()))
    if not len(every):
        return "No example has a label."
    if _are_classes(dataset, known):
        parts = [f"The examples fall into {count_of(len(np.unique(every)), 'class', 'classes')}."]
        values, counts = np.unique(known[first], return_counts=True)
        if len(values):
            name, share = quote(_name(dataset, values[counts.argmax()])), counts.max() / len(known[first])
            parts.append(f"The largest in {first} is {name}, with {share:.0%}.")
        if len(values) and len(unseen := np.setdiff1d(every, values)):
            parts.append(f"No example of {first} has {listed([quote(_name(dataset, v)) for v in unseen])}.")
    else:
        parts = [
            f"The labels run from {every.min():g} to {every.max():g}, with a mean of {every.mean():.3g}."
        ]
    lacking = {split: len(corpus) - len(known[split]) for split, corpus in dataset.items()}
    if some := [f"{count_of(count, 'example')} of {split}" for split, count in lacking.items() if count]:
        parts.append(f"There is no label for {listed(some)}.")
    return " ".join(parts)


def _known(dataset: Dataset) -> dict[str, Array]:
    return {split: c.label[~c.unlabelled] for split, c in dataset.items() if c.label is not None}


def _are_classes(dataset: Dataset, known: dict[str, Array]) -> bool:
    every = np.concatenate(list(known.values()))
    is_few = every.dtype.kind != "f" and len(np.unique(every)) <= _MOST_SHOWN
    return bool(next(iter(dataset.values())).classes) or is_few or not len(every)


def _name(dataset: Dataset, value: int) -> str:
    classes = next(iter(dataset.values())).classes
    return visible(classes[value]) if classes else str(value)


def _by_class(dataset: Dataset, known: dict[str, Array]) -> tuple[list[str], dict[str, Array]]:
    values, totals = np.unique(np.concatenate(list(known.values())), return_counts=True)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_SHOWN])
    names = [_name(dataset, value) for value in values[shown].tolist()]
    counts = {
        s: np.bincount(values.searchsorted(own), minlength=len(values))[shown] for s, own in known.items()
    }
    if rest := len(values) - len(shown):
        names.append(f"({rest:,} more)")
        counts = {split: np.append(own, len(known[split]) - own.sum()) for split, own in counts.items()}
    return names, counts


def _by_range(known: dict[str, Array]) -> tuple[list[str], dict[str, Array]]:
    scores = {split: own.astype(np.float64) for split, own in known.items()}
    edges = np.histogram_bin_edges(np.concatenate(list(scores.values())), _RANGES)
    digits = next((n for n in range(3, 17) if len({f"{edge:.{n}g}" for edge in edges}) == len(edges)), 17)
    names = [f"{low:.{digits}g} to {high:.{digits}g}" for low, high in pairwise(edges)]
    return names, {split: np.histogram(own, edges)[0] for split, own in scores.items()}
