"""What a length cap costs: dropping the longer examples, beside truncating them or cutting them into windows.

*Loss tokens* are those that the model learns to write: labels but -100, or else the targets.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from loaders.analysis.examples import listed_fields
from loaders.analysis.lengths import LengthCounts, cap_losses, lengths_by
from loaders.batching.settings import By
from loaders.blended import BlendedDataset
from loaders.core import Corpus, Dataset, Field
from loaders.core.arrays import IntArray, offsets_of, positions
from loaders.core.field import IGNORED
from loaders.core.values import hints
from loaders.kinds.fields import loss_fields
from loaders.kinds.registry import KINDS


def can_truncate(dataset: Dataset, corpus: Corpus) -> bool:
    """A blend has no options of its own: its sources are cut."""
    if isinstance(dataset, BlendedDataset):
        return False
    return "truncate" in hints(KINDS[dataset.kind].options) and all(
        f.is_tokens for f in corpus.fields.values()
    )


def can_window(dataset: Dataset) -> bool:
    return "window" in hints(KINDS[dataset.kind].options)


def example_counts(corpus: Corpus, by: By, cap: int) -> dict[str, int]:
    """How many examples there are after a `drop`, a `truncate` or a `window`."""
    return {
        "drop": int((lengths_by(corpus, by) <= cap).sum()),
        "truncate": len(corpus),
        "window": int((-(-corpus.lengths().astype(np.int64) // cap)).sum()),
    }


def costs(corpus: Corpus, by: By, cap: int) -> pd.DataFrame:
    """Rows of `what` there is a `total` of, and how much of it is lost by `drop`, `truncate` and `window`."""
    dropped, texts = lengths_by(corpus, by) > cap, [corpus.lengths(name) for name in listed_fields(corpus)]
    rows = [
        ("Examples lost", len(corpus), dropped.sum(), 0),
        ("Examples cut short", len(corpus), 0, (corpus.lengths() > cap).sum()),
        (
            "Tokens lost",
            sum(lengths.sum() for lengths in texts),
            sum(lengths[dropped].sum() for lengths in texts),
            sum(np.maximum(lengths - cap, 0).sum() for lengths in texts),
        ),
    ]
    if labels := [corpus.fields[name] for name in loss_fields(corpus)]:
        whole = np.array([field.loss_counts for field in labels])
        kept = np.array([replace(f, lengths=np.minimum(f.lengths, cap)).loss_counts for f in labels])
        rows.append(("Loss tokens lost", whole.sum(), whole[:, dropped].sum(), (whole - kept).sum()))
        if labels[0].ignores:
            unanswered = ((kept == 0) & (whole > 0)).any(axis=0)
            rows.append(("Examples left with no answer", len(corpus), 0, unanswered.sum()))
    return pd.DataFrame(rows, columns=["what", "total", "drop", "truncate"]).assign(window=0)


def curves(corpus: Corpus, by: By) -> tuple[pd.DataFrame, str]:
    """For each `cap`, the shares that `drop` and `truncate` lose; and of what."""
    names = loss_fields(corpus)
    fields = [corpus.fields[each] for each in names or listed_fields(corpus)]
    lengths, caps = lengths_by(corpus, by), cap_losses(corpus, by)["cap"].to_numpy()
    weights, order = (
        np.sum([field.loss_counts for field in fields], axis=0),
        np.argsort(lengths, kind="stable"),
    )
    total = max(int(weights.sum()), 1)
    after_drop = offsets_of(weights[order])[lengths[order].searchsorted(caps, side="right")]
    after_cut = sum(_kept(field, caps) for field in fields)
    shares = {"drop": (weights.sum() - after_drop) / total, "truncate": (weights.sum() - after_cut) / total}
    return pd.DataFrame({"cap": caps, **shares}), "loss tokens" if names else "tokens"


def _kept(field: Field, caps: IntArray) -> IntArray:
    """How many loss tokens stand before each cap."""
    if not field.ignores:
        tally = LengthCounts.of(field.lengths)
        return np.asarray(np.minimum.outer(caps, tally.lengths) @ tally.counts)
    counts = np.zeros(len(caps) + 1, np.int64)
    for rows, values in field.blocks():
        places = positions(field.lengths[rows])[values != IGNORED]
        counts += np.bincount(caps.searchsorted(places, side="right"), minlength=len(counts))
    return counts.cumsum()[:-1]
