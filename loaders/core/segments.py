"""The tokens of several fields as one array, without a copy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from loaders.core.arrays import Array, IntArray, offsets_of, spans
from loaders.core.pages import note_read


class Stored(Protocol):
    @property
    def values(self) -> Any: ...


class Segments:
    """The values of `parts`, end to end. Where a part has one of `tables`, its values are looked up in that.

    No row may reach from one part into the next.
    """

    def __init__(self, parts: Sequence[Stored], tables: Sequence[IntArray | None]) -> None:
        self.parts, self.tables = parts, tables
        self.firsts = offsets_of(np.array([len(part.values) for part in parts]))
        types = (part.values if table is None else table for part, table in zip(parts, tables, strict=True))
        self.dtype = np.result_type(np.int32, *(each.dtype for each in types))
        self.shape = (int(self.firsts[-1]),)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, places: IntArray) -> Array:
        return self.flat(places, np.ones(len(places), np.int64))

    def flat(self, starts: IntArray, lengths: IntArray) -> Array:
        """The rows that begin at `starts`, end to end."""
        offsets = offsets_of(lengths)
        flat = np.empty(offsets[-1], self.dtype)
        homes = np.searchsorted(self.firsts, starts, side="right") - 1
        for at in np.unique(homes[lengths > 0]).tolist():
            rows = np.flatnonzero(homes == at)
            values, table = self.parts[at].values, self.tables[at]
            own_starts, own_lengths = starts[rows] - self.firsts[at], lengths[rows]
            note_read(values, own_starts, own_lengths)
            own = values[spans(own_starts, own_lengths)]
            flat[spans(offsets[rows], own_lengths)] = own if table is None else table[own]
        return flat
