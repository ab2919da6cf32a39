"""Examples that are empty, or far longer than the rest."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from loaders.core import Corpus, Finding, Severity
from loaders.core.arrays import IntArray
from loaders.core.splits import training_splits

_MIN_ROWS = 10
# An outlier is this many times as long as nine tenths of the rows, and at least this much longer.
_FACTOR, _MARGIN = 4, 50


def check_empty(splits: Mapping[str, Corpus], kept: Mapping[str, Corpus]) -> Iterator[Finding]:
    """`kept` is what the review leaves of `splits`."""
    for split, corpus in splits.items():
        severity: Severity = "error" if split in training_splits(splits) else "warning"
        if len(corpus) and not len(kept[split]):
            message = f"The split {split} has no examples left: the review excludes them all."
            yield Finding("empty-split", severity, message, split)
        elif not len(corpus) and not corpus.ledger.rejected:
            yield Finding("empty-split", severity, f"The split {split} has no examples.", split)


def check_lengths(splits: Mapping[str, Corpus], optional: Collection[str] = ()) -> Iterator[Finding]:
    """The `optional` fields may be empty."""
    usual = {
        name: _usual(np.concatenate([c.lengths(name) for c in splits.values() if name in c.fields]))
        for name in dict.fromkeys(name for corpus in splits.values() for name in corpus.fields)
    }
    for corpus in splits.values():
        reported = np.zeros(len(corpus), bool)
        for name, field in corpus.fields.items():
            empty = (field.lengths == 0) & (name not in optional)
            for row in np.flatnonzero(empty & ~reported).tolist():
                yield corpus.finding(row, "empty-example", "error", f"The field {name} is empty.", field=name)
            reported |= empty
            # A question may rightly have hundreds of answers.
            if (most := usual[name]) is None or field.style == "list":
                continue
            long = field.lengths > max(_FACTOR * most, most + _MARGIN)
            for row in np.flatnonzero(long & ~reported).tolist():
                message = f"{field.lengths[row]:,} {field.unit} in {name}; 90% of rows have at most {most:,}."
                yield corpus.finding(row, "length-outlier", "warning", message, field=name)
            reported |= long


def _usual(lengths: IntArray) -> int | None:
    return int(np.quantile(lengths, 0.9, method="lower")) if len(lengths) >= _MIN_ROWS else None
