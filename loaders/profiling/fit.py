"""A cost as a constant, plus a multiple of each field's cells and of its rows x width squared."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from loaders.batching.shapes import terms_of
from loaders.core.arrays import IntArray

Floats = NDArray[np.float64]

_FEWEST = 4  # shapes that an error can be told from


@dataclass(frozen=True, eq=False)
class Fit:
    weights: Floats
    #: The root mean square of the relative error on each shape, when it is left out of the fit.
    error: float | None

    @classmethod
    def of(cls, shapes: IntArray, costs: Floats) -> Fit:
        # Dividing by the cost makes the errors relative, so that large batches do not drown the small.
        table = _table(shapes) / costs[:, None]
        misses = [row @ _solve(np.delete(table, at, axis=0)) - 1 for at, row in enumerate(table)]
        return cls(
            _solve(table), float(np.sqrt(np.mean(np.square(misses)))) if len(table) >= _FEWEST else None
        )

    def __call__(self, shapes: IntArray) -> Floats:
        return _table(shapes) @ self.weights


def _table(shapes: IntArray) -> Floats:
    return np.column_stack([np.ones(len(shapes)), terms_of(shapes)])


def _solve(table: Floats) -> Floats:
    """Weights, none negative, that bring each row's sum nearest to 1. Terms that go together share alike."""
    scales, weights = np.linalg.norm(table, axis=0), np.zeros(table.shape[1])
    kept = np.flatnonzero(scales)
    while len(kept):
        found = np.linalg.lstsq(table[:, kept] / scales[kept], np.ones(len(table)), rcond=1e-6)[0]
        if found.min() >= 0:
            weights[kept] = found / scales[kept]
            break
        kept = np.delete(kept, found.argmin())
    return weights
