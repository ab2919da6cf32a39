"""Several corpora as one, and how much of each an epoch is to hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from math import isfinite
from numbers import Real
from typing import Any, Literal

import numpy as np
import xxhash

from loaders.core.arrays import Array, BoolArray, IntArray, offsets_of
from loaders.core.corpus import Corpus
from loaders.core.spelling import quote

Unit = Literal["tokens", "examples", "loss_tokens"]
UNITS: tuple[Unit, ...] = ("tokens", "examples", "loss_tokens")


@dataclass(frozen=True)
class Mix:
    """With none of `weights`, `temperature` and `total`, an epoch holds every example once."""

    #: By source. Only their ratios count.
    weights: Mapping[str, float] | None = None
    #: The weights, or else the sources' sizes, are raised to the power of 1 / temperature.
    temperature: float | None = None
    #: What weights, sizes and `total` count.
    by: Unit = "tokens"
    #: An epoch's size. By default, that of the sources together.
    total: int | None = None

    def __post_init__(self) -> None:
        if self.by not in UNITS:
            raise ValueError(f"by must be tokens, examples or loss_tokens, not {self.by!r}.")
        if self.temperature is not None and not (_is_number(self.temperature) and self.temperature > 0):
            raise ValueError(f"temperature must be a number above 0, not {self.temperature!r}.")
        if self.total is not None:
            if not (_is_number(self.total) and self.total >= 1 and self.total == int(self.total)):
                raise ValueError(f"total must be a whole number of at least 1, not {self.total!r}.")
            object.__setattr__(self, "total", int(self.total))
        if self.weights is None:
            return
        if not isinstance(self.weights, Mapping):
            raise TypeError(
                'weights must map each source\'s name to a number, as in {"chats": 3, "text": 1}.'
            )
        for name, weight in self.weights.items():
            if not (_is_number(weight) and weight >= 0):
                raise ValueError(f"The weight of {quote(str(name))} must be 0 or more, not {weight!r}.")
        if not any(self.weights.values()):
            raise ValueError("At least one weight must be above 0.")
        object.__setattr__(self, "weights", {name: float(weight) for name, weight in self.weights.items()})

    def __hash__(self) -> int:
        return hash((tuple((self.weights or {}).items()), self.temperature, self.by, self.total))

    @property
    def is_plain(self) -> bool:
        return self.weights is None and self.temperature is None and self.total is None

    def shares(self, sizes: Mapping[str, int]) -> Array:
        """Each source's share of an epoch, given their sizes in the unit of `by`."""
        weights = np.array([(self.weights or sizes)[name] for name in sizes], np.float64)
        if not weights.any():
            return weights
        weights = (weights / weights.max()) ** (1 / (self.temperature or 1))
        return np.asarray(weights / weights.sum())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Blend(Corpus):
    """Every example of its `sources` once, in their order. A `Loader` draws each epoch from them."""

    sources: Mapping[str, Corpus] = field(default_factory=dict)
    mix: Mix = Mix()
    #: The fields whose tokens count as an example's, and those whose tokens the model learns to write.
    counted: tuple[str, ...] = ()
    learned: tuple[str, ...] = ()

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(corpus):,}" for name, corpus in self.sources.items())
        return f"Blend({sizes}; examples of {', '.join(self.fields)})"

    @cached_property
    def firsts(self) -> IntArray:
        """The index of each source's first example, and then the number of all."""
        return offsets_of(np.array([len(corpus) for corpus in self.sources.values()]))

    def source_numbers(self, rows: IntArray) -> IntArray:
        """For each of these examples, the place of its source among `sources`."""
        return self._source_numbers[rows]

    @cached_property
    def _source_numbers(self) -> IntArray:
        count = len(self.sources)
        return np.repeat(np.arange(count, dtype=np.min_scalar_type(-count)), np.diff(self.firsts))

    @cached_property
    def left_out(self) -> BoolArray:
        """Which examples are of a source whose weight is 0."""
        weights = self.mix.weights or dict.fromkeys(self.sources, 1)
        return np.repeat([not weights[name] for name in self.sources], np.diff(self.firsts))

    def source_of(self, row: int) -> tuple[str, int]:
        """The name of an example's source, and its index there."""
        if not 0 <= row < len(self):
            raise IndexError(f"There is no example {row} in a blend of {len(self):,}.")
        at = int(self.source_numbers(np.array(row)))
        return list(self.sources)[at], int(row - self.firsts[at])

    def amounts(self, unit: Unit) -> IntArray:
        """How much each example counts."""
        if unit == "examples":
            return np.ones(len(self), np.int64)
        if unit == "tokens":
            return np.asarray(sum(self.fields[name].lengths for name in self.counted))
        self.require_loss()
        return np.asarray(sum(self.fields[name].loss_counts for name in self.learned))

    def require_loss(self) -> None:
        if not self.learned:
            raise ValueError("No field of these sources carries loss. Blend them by tokens or by examples.")

    def take(self, rows: Sequence[int] | IntArray | BoolArray) -> Corpus:
        """A selection is a plain corpus, without weights."""
        return Corpus(**{each.name: getattr(self, each.name) for each in fields(Corpus)}).take(rows)

    def to_hf(self) -> Any:
        raise ValueError('The sources of a blend have different columns. Use blend.sources["name"].to_hf().')

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any source, their order or their weights, but not with their names."""
        mix = self.mix
        weights = mix.weights and [mix.weights[name] for name in self.sources]
        settings = () if mix.is_plain else (weights, float(mix.temperature or 1), mix.by, mix.total)
        prints = [corpus.fingerprint for corpus in self.sources.values()]
        return xxhash.xxh3_64_hexdigest(ascii((prints, settings)).encode())


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)
