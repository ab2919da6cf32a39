"""How examples are to be batched."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from loaders.core.phrases import option
from loaders.core.values import convert

_LARGEST = 2**63 - 1

#: One field, two, or None for each example's longest.
By = str | Sequence[str] | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Batching:
    """The settings that, with lengths, a seed and an epoch, decide every batch.

    Give `batch_size`, `max_tokens`, or both to cap the rows of a budgeted batch.
    """

    #: Rows in a batch.
    batch_size: int | None = None
    #: The most cells, rows x padded width, in any one field of a batch. The two sides of a pair share it.
    max_tokens: int | None = None
    #: Boundaries, lower edge inclusive; or a count, to search for at most that many buckets.
    buckets: int | Sequence[int] | None = None
    shuffle: bool = True
    #: Leave out each bucket's last batch if it has room to spare.
    drop_last: bool = False
    #: Leave out longer examples. Nothing is ever truncated.
    max_length: int | None = None
    pad_to_multiple: int = 1
    #: Give all batches of a bucket one shape, rows included, so that a compiler sees few shapes.
    fixed_shapes: bool = False
    #: The field whose length buckets, sorts and caps an example. By default, its longest.
    #: With two, examples are grouped and packed by both lengths, and the longer is capped.
    by: str | Sequence[str] | None = None
    #: Run epoch 0 from the shortest example to the longest.
    shortest_first: bool = False
    #: What a search minimises: cells, or rows x width squared as in attention.
    cost: Literal["linear", "quadratic"] = "linear"
    #: Pad as little as possible while at most this share of batch mates meet again in the next epoch.
    max_recurrence: float | None = None
    #: Pack whole examples into rows of this length.
    pack: int | None = None

    def __post_init__(self) -> None:
        for name in ("batch_size", "max_tokens", "max_length", "pad_to_multiple", "pack"):
            if getattr(self, name) is not None or name == "pad_to_multiple":
                object.__setattr__(self, name, _size(name, getattr(self, name)))
        for name in ("shuffle", "drop_last", "fixed_shapes", "shortest_first"):
            if getattr(self, name) not in (True, False):
                raise ValueError(option(name) + f" must be True or False, not {getattr(self, name)!r}.")
            object.__setattr__(self, name, bool(getattr(self, name)))
        object.__setattr__(self, "buckets", _buckets(self.buckets))
        if self.batch_size is None and self.max_tokens is None:
            raise ValueError(
                "Say how large a batch is: give " + option("batch_size") + " or " + option("max_tokens") + "."
            )
        if self.cost not in ("linear", "quadratic"):
            raise ValueError(option("cost") + f" must be 'linear' or 'quadratic', not {self.cost!r}.")
        object.__setattr__(self, "by", _by(self.by))
        if self.pack is not None:
            self._check_packing(self.pack)
        if self.max_recurrence is not None:
            self._check_recurrence(self.max_recurrence)
            object.__setattr__(self, "max_recurrence", float(self.max_recurrence))

    def __repr__(self) -> str:
        return f"Batching({', '.join(f'{name}={value!r}' for name, value in to_dict(self).items())})"

    def _check_packing(self, pack: int) -> None:
        for name in ("buckets", "max_recurrence", "shortest_first"):
            if getattr(self, name):
                raise ValueError(
                    "Packed rows all have one length, so " + option(name) + " does not apply. Remove one."
                )
        if self.max_tokens is not None and self.max_tokens < pack:
            raise ValueError(
                option("max_tokens", self.max_tokens)
                + " cannot hold one row of "
                + option("pack", pack)
                + ". Raise it."
            )
        if pack % self.pad_to_multiple:
            raise ValueError(
                option("pack", pack)
                + " must be a multiple of "
                + option("pad_to_multiple", self.pad_to_multiple)
                + "."
            )

    def _check_recurrence(self, share: object) -> None:
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 < float(share) <= 1:
            raise ValueError(
                option("max_recurrence") + f" must be above 0 and at most 1 (0.01 is 1%), not {share!r}."
            )
        if not self.shuffle:
            raise ValueError(
                "Without shuffling every batch recurs. Remove " + option("max_recurrence") + ", or shuffle."
            )
        if isinstance(self.buckets, tuple):
            raise ValueError(
                "Given boundaries leave "
                + option("max_recurrence")
                + " nothing to choose. Give a number of buckets or none, or remove "
                + option("max_recurrence")
                + "."
            )
        if self.fixed_shapes and self.buckets is None:
            raise ValueError(
                "With "
                + option("fixed_shapes")
                + ", "
                + option("max_recurrence")
                + " needs a number of buckets, as in "
                + option("buckets", 8)
                + "."
            )


def to_dict(batching: Batching) -> dict[str, Any]:
    """The settings that differ from their defaults, ready for JSON or TOML."""
    given = {spec.name: getattr(batching, spec.name) for spec in fields(batching)}
    changed = {spec.name: given[spec.name] for spec in fields(batching) if given[spec.name] != spec.default}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in changed.items()}


def from_dict(settings: Mapping[str, Any]) -> Batching:
    """The reverse of `to_dict`."""
    known = [spec.name for spec in fields(Batching)]
    for name in settings:
        if name not in known:
            raise ValueError(f"There is no batch setting {name!r}. The settings are: {', '.join(known)}.")
    return Batching(**settings)


def parse_buckets(text: str) -> int | tuple[int, ...] | None:
    """Buckets as a person types them: "10" is a count, "100,200" and "100," are boundaries."""
    try:
        numbers = tuple(int(part) for part in text.replace(",", " ").split())
    except ValueError:
        raise ValueError(f"Buckets are a count like 10, or boundaries like 100,200; not {text!r}.") from None
    return numbers[0] if len(numbers) == 1 and "," not in text else numbers or None


def parse_share(text: str) -> float:
    """A share as a person types it: "0.05" or "5%"."""
    try:
        return float(convert(text, float))
    except ValueError:
        raise ValueError(f"A share is a number like 0.05 or 5%, not {text!r}.") from None


def parse_by(text: str | None, names: Collection[str]) -> str | tuple[str, ...] | None:
    """`by` as a person types it: "source,target" is two fields, unless one of `names` is spelt so."""
    return text if text is None or text in names else _by([part.strip() for part in text.split(",")])


def whole_number(name: str, value: object, least: int = 1) -> int:
    """`value` as a plain int, or an error that names the setting."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(name + f" must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def _size(name: str, value: object) -> int:
    """Plans count in 64 bits."""
    if (size := whole_number(option(name), value)) > _LARGEST:
        raise ValueError(option(name) + f" must be at most {_LARGEST:,}, not {size:,}.")
    return size


def _by(value: object) -> str | tuple[str, ...] | None:
    if isinstance(value, str | None):
        return value
    names = tuple(value) if isinstance(value, Sequence) else ()
    if not all(isinstance(name, str) for name in names) or not 0 < len(set(names)) == len(names) <= 2:
        raise ValueError(
            option("by") + f" must be the name of a field, or a list of two different names, not {value!r}."
        )
    return names if len(names) == 2 else names[0]


def _buckets(value: object) -> int | tuple[int, ...] | None:
    if value is None:
        return None
    if isinstance(value, str) or not isinstance(value, Sequence | np.ndarray):
        return _size("A count of buckets", value)
    boundaries = tuple(_size("A bucket boundary", edge) for edge in value)
    if any(low >= high for low, high in pairwise(boundaries)):
        raise ValueError(f"Bucket boundaries must strictly increase, but they are {list(boundaries)}.")
    return boundaries or None
