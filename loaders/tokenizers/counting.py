"""Counting tokens over a whole corpus, chunk by chunk, in Arrow."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, IntArray, to_numpy

#: Tokens, and how often each was seen.
Counted = tuple[pa.Array, IntArray]

_LEAST_WAITING = 1 << 18


def counted(tokens: pa.Array) -> Counted:
    counts = pc.value_counts(tokens)
    return counts.field("values"), to_numpy(counts.field("counts"))


class Counts:
    """A running total. `shrink` is applied whenever counts are merged, and may drop tokens to save memory."""

    def __init__(self, parts: Iterable[Counted] = (), shrink: Callable[..., Counted] | None = None) -> None:
        self._parts: list[Counted] = [(pa.array([], TEXT), np.zeros(0, np.int64))]
        self._waiting, self._shrink = 0, shrink
        for part in parts:
            self.add(*part)

    def add(self, tokens: pa.Array, counts: IntArray) -> None:
        self._parts.append((tokens, counts))
        self._waiting += len(tokens)
        # Merging only once as much waits as is merged keeps the total work linear.
        if self._waiting > max(_LEAST_WAITING, len(self._parts[0][0])):
            self._merge()

    def ranked(self, least: int = 1) -> Counted:
        """The tokens seen at `least` so often, most frequent first; ties go in code point order."""
        tokens, counts = self._merge()
        table = pa.table({"token": tokens, "count": counts})
        order = to_numpy(pc.sort_indices(table, [("count", "descending"), ("token", "ascending")]))
        order = order[counts[order] >= least]
        return tokens.take(order), counts[order]

    def _merge(self) -> Counted:
        coded = pc.dictionary_encode(pa.concat_arrays([tokens for tokens, _ in self._parts]))
        totals = np.zeros(len(coded.dictionary), np.int64)
        np.add.at(totals, to_numpy(coded.indices), np.concatenate([counts for _, counts in self._parts]))
        merged = self._shrink(coded.dictionary, totals) if self._shrink else (coded.dictionary, totals)
        self._parts, self._waiting = [merged], 0
        return merged
