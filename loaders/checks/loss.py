"""Rows whose labels leave nothing to learn."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from loaders.core import Corpus, Finding
from loaders.kinds.truncation import truncate


def check_loss(splits: Mapping[str, Corpus], limit: int | None) -> Iterator[Finding]:
    """`limit` is the option `truncate`."""
    for corpus in splits.values():
        reported = np.zeros(len(corpus), bool)
        for name in (name for name, field in corpus.fields.items() if field.ignores):
            whole = corpus.fields[name].loss_counts
            kept = whole if limit is None else truncate(corpus, limit).fields[name].loss_counts
            for row in np.flatnonzero((kept == 0) & (corpus.lengths(name) > 0) & ~reported).tolist():
                reported[row] = True
                if whole[row]:
                    message = f"Truncation to {limit:,} tokens cuts off all {whole[row]:,} that carry loss."
                else:
                    message = f"No token of this row carries loss: its {name} are all -100."
                yield corpus.finding(row, "no-loss-tokens", "warning", message)
