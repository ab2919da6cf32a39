"""The padded shapes of a plan's batches, and which of them are the worst.

A shape is a row of numbers: the batch's rows, and then each field's width.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from loaders.batching.plan import Plan
from loaders.core.arrays import IntArray


def shapes_of(plan: Plan) -> IntArray:
    return np.stack([plan.rows, *plan.widths.values()], axis=1)


def terms_of(shapes: IntArray) -> NDArray[np.float64]:
    """For each shape: each field's cells, and then each field's rows x width squared, as in attention."""
    cells = shapes[:, :1] * shapes[:, 1:].astype(np.float64)
    return np.hstack([cells, cells * shapes[:, 1:]])


def worst_steps(plan: Plan) -> dict[str, int]:
    """The batch with the most `cells`, and the worst for `attention`: over all fields, and in each alone."""
    if not len(plan):
        return {}
    cells, attention = np.hsplit(terms_of(shapes_of(plan)), 2)
    # Of batches with equally many cells, the widest.
    most = np.lexsort((-np.max(list(plan.widths.values()), axis=0), -cells.sum(axis=1)))[0]
    worst = {"cells": int(most), "attention": int(attention.sum(axis=1).argmax())}
    for name, own in zip(plan.widths, attention.T, strict=True):
        if own[list(worst.values())].max() < own.max():
            worst[f"attention in {name}"] = int(own.argmax())
    return worst
