"""What collation needs of a field's values, wherever they lie."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from loaders.core.arrays import Array, IntArray, offsets_of

#: In place of a row's index, it asks for a row of nothing but padding.
NO_EXAMPLE = -1


class Column(Protocol):
    """Rows that can be padded. A `Field` is one, and may take its values from another."""

    @property
    def lengths(self) -> IntArray: ...

    @property
    def blank(self) -> Array:
        """One step of padding. Batches have its type, and each of their steps has its shape."""

    def padded(self, rows: IntArray, width: int) -> Array:
        """A new [rows, width, ...] array of the rows as the model gets them. No row is longer."""


@runtime_checkable
class Expecting(Protocol):
    """A column whose rows may be slow to come by."""

    def expect(self, rows: IntArray) -> None:
        """These rows will soon be padded. It returns at once, and never raises."""


class Chain:
    """The rows of several columns in turn, without a copy."""

    def __init__(self, parts: Sequence[Column]) -> None:
        if len({part.blank.shape for part in parts}) > 1:
            raise ValueError("These splits have frames of different widths, so they cannot be joined.")
        self._parts, self._firsts = parts, offsets_of(np.array([len(part.lengths) for part in parts]))[:-1]
        self.lengths, self.blank = np.concatenate([part.lengths for part in parts]), parts[0].blank

    def expect(self, rows: IntArray) -> None:
        homes = np.searchsorted(self._firsts, rows, side="right") - 1
        for at, part in enumerate(self._parts):
            if isinstance(part, Expecting):
                part.expect(rows[homes == at] - self._firsts[at])

    def padded(self, rows: IntArray, width: int) -> Array:
        padded = np.full((len(rows), width, *self.blank.shape), self.blank)
        homes = np.searchsorted(self._firsts, rows, side="right") - 1
        for at in np.unique(homes[rows != NO_EXAMPLE]).tolist():
            padded[homes == at] = self._parts[at].padded(rows[homes == at] - self._firsts[at], width)
        return padded
