"""The lengths that a plan works on, and how lengths become the shape of a batch."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar, cast

import numpy as np
import xxhash

from loaders.batching.settings import Batching
from loaders.core.arrays import IntArray

#: One length per example, or that for each of several fields.
Lengths = Sequence[int] | IntArray | Mapping[str, Sequence[int] | IntArray]

Settings = ParamSpec("Settings")
Result = TypeVar("Result")

_TABLE = 1 << 20  # lengths below this index a table, which is quicker than searching or sorting


@dataclass(frozen=True, eq=False)
class Sizes:
    """The examples that fit the settings, numbered from 0."""

    fields: Mapping[str, IntArray]
    #: The length that buckets and sorts each example.
    key: IntArray
    #: The padded width of each example's longest field: the room it takes in a budget or a packed row.
    padded_length: IntArray

    def __len__(self) -> int:
        return len(self.key)

    @cached_property
    def digest(self) -> int:
        digest = xxhash.xxh3_128(seed=len(self))
        for lengths in (self.key, *self.fields.values()):
            digest.update(lengths.data)
        return digest.intdigest()

    def take(self, rows: IntArray) -> Sizes:
        fields = {name: lengths[rows] for name, lengths in self.fields.items()}
        return Sizes(fields, self.key[rows], self.padded_length[rows])


def memoize(
    work: Callable[Concatenate[Sizes, Settings], Result],
) -> Callable[Concatenate[Sizes, Settings], Result]:
    """Keep a search's recent results, by a hash of the lengths, so that later epochs skip it."""

    @wraps(work)
    def memoized(sizes: Sizes, /, *args: Settings.args, **kwargs: Settings.kwargs) -> Result:
        slot = _slot((work, sizes.digest, args, *kwargs.items()))
        if not slot:
            slot.append(work(sizes, *args, **kwargs))
        return cast(Result, slot[0])

    return memoized


def forget_searches() -> None:
    """Empty what `memoize` has kept, to time or test a search from cold."""
    _slot.cache_clear()


@lru_cache(256)
def _slot(key: Hashable) -> list[object]:
    return []


def by_field(lengths: Lengths) -> dict[str, IntArray]:
    """Checked lengths as int64 arrays. A lone array is the field "length"."""
    given = lengths if isinstance(lengths, Mapping) else {"length": lengths}
    fields = {name: _checked(column) for name, column in given.items()}
    counts = {name: len(column) for name, column in fields.items()}
    if len(set(counts.values())) != 1:
        raise ValueError(f"Give one length per example for each field. The counts are {counts}.")
    return fields


def key_lengths(fields: Mapping[str, IntArray], by: str | None) -> IntArray:
    """Each example's length in the field `by`, or in whichever of its fields is longest."""
    if by is None:
        first, *others = fields.values()
        return np.asarray(np.maximum.reduce([first, *others])) if others else first
    if list(fields) == ["length"]:
        return fields["length"]
    if by not in fields:
        raise ValueError(f"There is no field {by!r} to batch by. The fields are: {', '.join(fields)}.")
    return fields[by]


def measure(fields: Mapping[str, IntArray], batching: Batching) -> Sizes:
    longest = key_lengths(fields, None)
    key = longest if batching.by is None else key_lengths(fields, batching.by)
    return Sizes(fields, key, round_up(longest, batching.pad_to_multiple))


def round_up(lengths: IntArray, multiple: int) -> IntArray:
    return lengths if multiple == 1 else -(-lengths // multiple) * multiple


def row_limit(widths: IntArray, batching: Batching) -> IntArray:
    """The most rows that a batch of each padded width may have."""
    if batching.max_tokens is None:
        return np.full(widths.shape, batching.batch_size, np.int64)
    rows = batching.max_tokens // np.maximum(widths, 1)
    return rows if batching.batch_size is None else np.minimum(rows, batching.batch_size)


def fixed_rows(widths: IntArray, counts: IntArray, batching: Batching) -> IntArray:
    """The rows of a bucket's one shape. Under a budget alone, at most as many as it has examples."""
    rows = row_limit(widths, batching)
    return rows if batching.batch_size else np.minimum(rows, np.maximum(counts, 1))


def bucket_of(lengths: IntArray, boundaries: Sequence[int]) -> IntArray:
    """Each length's bucket. A length on a boundary goes to the upper one."""
    top = int(lengths.max(initial=0))
    edges = np.array([edge for edge in boundaries if edge <= top], np.int64)
    if top >= _TABLE:
        return np.searchsorted(edges, lengths, side="right")
    return np.searchsorted(edges, np.arange(top + 1), side="right")[lengths]


def histogram(lengths: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """The distinct lengths in order, how often each occurs, and each example's place among them."""
    if lengths.max(initial=0) >= _TABLE:
        values, places, counts = np.unique(lengths, return_inverse=True, return_counts=True)
        return values, counts, places
    counts = np.bincount(lengths)
    values = np.flatnonzero(counts)
    return values, counts[values], (np.cumsum(counts > 0) - 1)[lengths]


def _checked(column: Sequence[int] | IntArray) -> IntArray:
    lengths = np.asarray(column)
    if lengths.ndim != 1 or lengths.dtype.kind not in "iuf":
        raise ValueError("Lengths must be one whole number per example, as from corpus.lengths(field).")
    if lengths.dtype.kind == "f" and not np.all(np.isfinite(lengths) & (lengths == np.floor(lengths))):
        raise ValueError("Lengths must be whole numbers. Count frames or samples rather than seconds.")
    if lengths.min(initial=0) < 0:
        raise ValueError(f"Lengths cannot be negative, but example {lengths.argmin()} has {lengths.min()}.")
    return np.ascontiguousarray(lengths, np.int64)
