"""The padded shapes of a plan's batches, and which of them are the worst.

A shape is a row of numbers: the batch's rows, and then each field's width.
"""

from __future__ import annotations

from collections.abc import Iterable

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


def worst_of(shapes: IntArray, fields: Iterable[str]) -> dict[str, int]:
    """Which shape has the most `cells`, and is the worst for `attention`: over all fields, and in each."""
    if not len(shapes):
        return {}
    cells, attention = np.hsplit(terms_of(shapes), 2)
    # Of shapes with equally many cells, the widest.
    most = np.lexsort((-shapes[:, 1:].max(axis=1), -cells.sum(axis=1)))[0]
    worst = {"cells": int(most), "attention": int(attention.sum(axis=1).argmax())}
    for name, own in zip(fields, attention.T, strict=True):
        if own[list(worst.values())].max() < own.max():
            worst[f"attention in {name}"] = int(own.argmax())
    return worst
