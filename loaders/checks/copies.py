"""Which rows share a key, within their split and with an earlier one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus
from loaders.core.arrays import BoolArray, HashArray, IntArray, offsets_of, to_numpy
from loaders.core.finding import Place

Twins = tuple[Place, ...]


class Copies:
    """The rows of all `corpora`, numbered end to end, in groups of equal `keys`."""

    def __init__(self, corpora: Sequence[Corpus], keys: Sequence[HashArray]) -> None:
        self.corpora = corpora
        sizes = np.array([len(corpus) for corpus in corpora], np.int64)
        self.starts, self.splits = offsets_of(sizes), np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        #: For each row, the first row with its key: in any split, and in its own.
        self.origins = first_equal(np.concatenate([np.zeros(0, np.uint64), *keys]))
        self.leaked: BoolArray = self.splits[self.origins] != self.splits
        self.firsts, leaks = self.origins.copy(), np.flatnonzero(self.leaked)
        self.firsts[leaks] = leaks[
            first_equal(self.origins[leaks] * np.int64(len(sizes)) + self.splits[leaks])
        ]
        self.repeated: BoolArray = self.firsts != np.arange(len(self.firsts), dtype=self.firsts.dtype)

    def row(self, number: int) -> tuple[Corpus, int]:
        split = self.splits.item(number)
        return self.corpora[split], number - self.starts.item(split)

    def by_split(self, chosen: BoolArray) -> list[BoolArray]:
        """A view for each corpus."""
        return np.split(chosen, self.starts[1:-1])

    def repeats(self, chosen: BoolArray) -> Iterator[tuple[Corpus, int, Twins]]:
        """The `chosen` rows, each with the first of its copies in its split."""
        twins = cache(lambda first: (self._place(first),))
        for number in np.flatnonzero(chosen).tolist():
            yield *self.row(number), twins(self.firsts.item(number))

    def leaks(self, chosen: BoolArray) -> Iterator[tuple[Corpus, int, str | None, Twins]]:
        """The `chosen` rows, each with the first split that has its key, and all the copies there."""
        wanted = np.zeros(len(chosen), bool)
        wanted[self.origins[chosen]] = True
        places: dict[int, list[Place]] = {}
        for number in np.flatnonzero(wanted[self.firsts]).tolist():
            places.setdefault(self.firsts.item(number), []).append(self._place(number))
        twins = {origin: tuple(each) for origin, each in places.items()}
        for number in np.flatnonzero(chosen).tolist():
            origin = self.origins.item(number)
            yield *self.row(number), self.row(origin)[0].split, twins[origin]

    def _place(self, number: int) -> Place:
        corpus, row = self.row(number)
        return corpus.place(row)


def first_equal(keys: IntArray) -> IntArray:
    """For each key, where it first stands: [7, 5, 7] gives [0, 1, 0]."""
    # Most keys are unique. Sorting shows which are not, in far less memory than a hash table of them all.
    rows = np.flatnonzero(to_numpy(pc.is_in(keys, pa.array(_repeated(keys)))))
    firsts: IntArray = np.arange(len(keys), dtype=np.int32 if len(keys) < 2**31 else np.int64)
    _, earliest, groups = np.unique(keys[rows], return_index=True, return_inverse=True)
    firsts[rows] = rows[earliest[groups]]
    return firsts


def _repeated(keys: IntArray) -> IntArray:
    """Each key that occurs more than once, once."""
    ordered = np.sort(keys)
    again = ordered[1:] == ordered[:-1]
    again[1:] &= ~again[:-1]
    return np.asarray(ordered[1:][again])


def where(place: Place, corpus: Corpus, row: int) -> str:
    """A place, as seen from a row."""
    file, line = place
    return f"line {line}" if file == corpus.place(row)[0] else f"{file}:{line}"
