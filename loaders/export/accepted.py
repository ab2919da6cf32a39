"""The review that goes with a clean copy."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from loaders.core import Dataset
from loaders.core.decisions import Decision
from loaders.review.naming import named
from loaders.review.rows import RowIndex
from loaders.review.stale import STALE


def acceptances_for_copy(dataset: Dataset) -> list[Decision]:
    """What was accepted, by the names that its rows have in the copy. They quote only what that holds."""
    accepted = [(d, place) for d, place in dataset.decisions if d.action == "accept" and d.code != STALE]
    if not accepted:
        return []
    rows = {
        split: corpus.take(np.delete(np.arange(len(corpus)), dataset.excluded.get(split, [])))
        for split, corpus in dataset.rows.items()
    }
    index = RowIndex(replace(dataset, rows=rows, findings=(), uncorrected=None))
    decisions = named(index, [(d, place) for d, place in accepted if place and index.row(place)])
    decisions += [d._replace(text="") for d, place in accepted if not place and d.row.words]
    return [d._replace(pattern="") for d in decisions]
