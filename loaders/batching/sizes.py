"""The lengths that a plan works on, and how lengths become the shape of a batch."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar, cast

import numpy as np
import xxhash

from loaders.batching.rng import EpochRng
from loaders.batching.settings import Batching, By
from loaders.core.arrays import IntArray
from loaders.core.sharing import Shelf, Work, shared
from loaders.core.sides import is_paired
from loaders.core.spelling import visible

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
    #: The two fields to group by, if two are named and their lengths ever differ.
    pair: tuple[str, ...] = ()
    #: Where searches over them are kept for other processes.
    shelf: Shelf | None = None

    def __len__(self) -> int:
        return len(self.key)

    @cached_property
    def digest(self) -> int:
        digest = xxhash.xxh3_128(ascii((list(self.fields), self.pair)).encode(), seed=len(self))
        for lengths in (self.key, *self.fields.values()):
            digest.update(lengths.data)
        return digest.intdigest()

    def take(self, rows: IntArray) -> Sizes:
        fields = {name: lengths[rows] for name, lengths in self.fields.items()}
        return Sizes(fields, self.key[rows], self.padded_length[rows], self.pair)

    def sample(self, most: int) -> Sizes:
        """All examples if they are few, or else always the same `most` of them."""
        return self if len(self) <= most else self.take(sample_rows(len(self), most))

    def named_pair(self) -> list[IntArray]:
        return [self.fields[name] for name in self.pair]

    def covering_pair(self) -> list[IntArray]:
        """The pair, lengthened so that what has room for it has room for every other field."""
        sides = self.named_pair()
        for other in (lengths for name, lengths in self.fields.items() if name not in self.pair):
            nearer = int(np.argmin([(np.maximum(side, other) - side).sum() for side in sides]))
            sides[nearer] = np.maximum(sides[nearer], other)
        return sides


def sample_rows(count: int, most: int) -> IntArray:
    """One row, always the same, from each of `most` equal runs of `count` rows."""
    edges = np.arange(most + 1) * count // most
    return edges[:-1] + (EpochRng.fixed().uniform(most) * np.diff(edges)).astype(np.int64)


def along(first: IntArray, second: IntArray, top: int) -> IntArray:
    """Each pair's place along an L: up the arm where `first` is longer, then out along the other.

    With a `top` of 9, (9, 2), (9, 9), (8, 9) and (1, 9) lie at 2, 9, 11 and 18.
    """
    return np.where(first >= second, second, 2 * top + 1 - first)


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


def shelved(
    *classes: type,
) -> Callable[
    [Callable[Concatenate[Sizes, Settings], Result]], Callable[Concatenate[Sizes, Settings], Result]
]:
    """As `memoize`, and for the whole machine too, since any rank may be the first to reach an epoch.

    `classes` are the dataclasses in a result.
    """

    def decorate(
        search: Callable[Concatenate[Sizes, Settings], Result],
    ) -> Callable[Concatenate[Sizes, Settings], Result]:
        @wraps(search)
        def kept(sizes: Sizes, /, *args: Settings.args, **kwargs: Settings.kwargs) -> Result:
            work = Work("search", (), (search.__name__, sizes.digest, args, kwargs), classes=classes)
            return shared(sizes.shelf, work, lambda: search(sizes, *args, **kwargs))

        return memoize(kept)

    return decorate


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


def key_lengths(fields: Mapping[str, IntArray], by: By) -> IntArray:
    """Each example's length in the field `by`, or in whichever is longest of two fields, or of all."""
    if not isinstance(by, str | None):
        if list(fields) == ["length"]:
            raise ValueError(f"To batch by {' and '.join(by)}, give the lengths as a dict by field.")
        return np.asarray(np.maximum(*(key_lengths(fields, name) for name in by)))
    if by is None:
        first, *others = fields.values()
        return np.asarray(np.maximum.reduce([first, *others])) if others else first
    if list(fields) == ["length"]:
        return fields["length"]
    if by not in fields:
        raise ValueError(
            f"There is no field {by!r} to batch by. The fields are: {visible(', '.join(fields))}."
        )
    return fields[by]


def measure(fields: Mapping[str, IntArray], batching: Batching) -> Sizes:
    longest = key_lengths(fields, None)
    key = longest if batching.by is None else key_lengths(fields, batching.by)
    pair = batching.by if isinstance(batching.by, tuple) else ()
    differ = pair and not np.array_equal(fields[pair[0]], fields[pair[1]])
    return Sizes(fields, key, round_up(longest, batching.pad_to_multiple), pair if differ else ())


def per_side(batching: Batching, fields: Collection[str]) -> Batching:
    """The settings that each field is held to. Each side of a pair gets half of the budget."""
    if batching.max_tokens is None or batching.pack is not None or not is_paired(fields):
        return batching
    return replace(batching, max_tokens=max(batching.max_tokens // 2, 1))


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
