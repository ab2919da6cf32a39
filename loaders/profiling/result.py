"""A profile: what was measured, the estimates that follow from it, and its file."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from loaders.batching.bounds import largest_shapes
from loaders.batching.plan import Plan, ordinary_epoch
from loaders.batching.settings import whole_number
from loaders.batching.shapes import shapes_of
from loaders.batching.sharding import shard
from loaders.core.arrays import IntArray
from loaders.core.sides import is_paired
from loaders.core.spelling import count_of, visible
from loaders.io.atomic import write_atomic
from loaders.loader import Loader
from loaders.profiling.fit import Fit

FORMAT = 1

_HEADROOM = 0.9  # the share of memory that is counted on: an allocator cannot use every gap
_MOST_BYTES = 1 << 20
_HOW = "Save a profile with loaders.profile(...).save."


@dataclass(frozen=True)
class Measurement:
    #: Rows, and then each field's width.
    shape: tuple[int, ...]
    #: None if the batch ran out of memory.
    seconds: float | None
    #: Bytes, where the device tells.
    memory: int | None


@dataclass(frozen=True)
class Estimate:
    """One epoch's `seconds`, the `memory` in bytes of the worst batch of any epoch, and whether it `fits`."""

    seconds: float
    memory: int | None
    fits: bool


@dataclass(frozen=True, repr=False)
class Profile:
    """What batches cost one training step on one device. Get one from `profile` or `Profile.load`."""

    device: str
    _fields: tuple[str, ...]
    _measured: tuple[Measurement, ...]
    _capacity: int | None
    #: The largest `max_tokens` at which every batch of the profiled examples is expected to fit.
    safe_max_tokens: int | None = None

    def __repr__(self) -> str:
        return f"Profile({describe(self)})"

    @property
    def time_error(self) -> float | None:
        """The fit's usual relative error on one batch that it has not seen. None with under four shapes."""
        return self._time.error

    @property
    def memory_error(self) -> float | None:
        return self._memory.error if self._memory else None

    def epoch_seconds(self, loader: Loader) -> float:
        """The estimated time of an ordinary epoch of `loader`. Each step waits for its slowest rank."""
        return estimate(self, *whole_epoch(loader)).seconds

    def peak_memory(self, loader: Loader) -> int | None:
        """The estimated bytes of the worst batch in any epoch; None if the device did not report memory."""
        return estimate(self, *whole_epoch(loader)).memory

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the measurements as JSON, for `batchlens plan --profile` and the padding page."""
        write_atomic(path, to_json(self))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Profile:
        """Read what `save` wrote."""
        file, name = Path(path), os.fspath(path)
        if not file.exists():
            raise FileNotFoundError(f"There is no file {visible(name)}. {_HOW}")
        if not file.is_file():
            raise _no_profile(name, "it is a folder" if file.is_dir() else "it is not a file")
        if file.stat().st_size > _MOST_BYTES:
            raise _no_profile(name, "it is far too large")
        return parse(file.read_bytes(), name)

    @cached_property
    def _time(self) -> Fit:
        done = [each for each in self._measured if each.seconds]
        return Fit.of(np.array([each.shape for each in done]), np.array([each.seconds for each in done]))

    @cached_property
    def _memory(self) -> Fit | None:
        if not (done := [each for each in self._measured if each.seconds and each.memory]):
            return None
        return Fit.of(
            np.array([each.shape for each in done]), np.array([each.memory for each in done], float)
        )

    @cached_property
    def _failed(self) -> IntArray:
        shapes = [each.shape for each in self._measured if each.seconds is None]
        return np.array(shapes, np.int64).reshape(-1, len(self._fields) + 1)

    @cached_property
    def _limit(self) -> float:
        """The most estimated bytes that are safe."""
        if self._memory is None:
            return inf
        capacity, least_failed = self._capacity or inf, self._memory(self._failed).min(initial=inf)
        limit = capacity * _HEADROOM / (1 + (self._memory.error or 0))
        if least_failed >= capacity:
            return limit
        # Memory ran out sooner than the capacity says, so only what has run is known to fit.
        ran = self._memory(np.array([each.shape for each in self._measured if each.seconds]))
        return min(limit, float(ran[ran < least_failed].max(initial=0)) + 1)


def whole_epoch(loader: Loader) -> tuple[Plan, int]:
    """The loader's epoch before it is sharded, or the next if that one is sorted; and the number of ranks."""
    epoch = max(loader.epoch, ordinary_epoch(loader.batching))
    return loader._stream.plan(epoch), loader._stream.world_size


def check_fields(profile: Profile, fields: Collection[str]) -> None:
    if set(fields) != set(profile._fields):
        raise ValueError(
            f"The profile was measured on the fields {visible(', '.join(profile._fields))}, and this data "
            f"has {visible(', '.join(fields))}. Profile the step on this data."
        )


def estimate(profile: Profile, plan: Plan, world_size: int = 1) -> Estimate:
    """`plan` is an epoch before it is sharded."""
    check_fields(profile, plan.lengths)
    columns = [0, *(1 + list(plan.lengths).index(name) for name in profile._fields)]
    shapes = shapes_of(shard(plan, world_size))[:, columns]
    largest = largest_shapes(plan, world_size)[:, columns]
    seconds = float(profile._time(shapes).reshape(-1, world_size).max(axis=1, initial=0).sum())
    memory = round(profile._memory(largest).max(initial=0)) if profile._memory else None
    fails = any((largest >= failed).all(axis=1).any() for failed in profile._failed)
    return Estimate(seconds, memory, not fails and (memory or 0) <= profile._limit)


def safe_budget(profile: Profile, lengths: Mapping[str, IntArray], multiple: int) -> int | None:
    """The largest budget under which any batch of these examples stays within the limit, if there is one."""
    if profile._memory is None or profile._limit == inf:
        return None
    # The worst batch of each width has, in every field, the longest of the examples that fit that width.
    padded = -(-np.stack(list(lengths.values()), axis=1) // multiple) * multiple
    widths = np.maximum.accumulate(padded[np.argsort(padded.max(axis=1))])
    widths = widths[np.diff(widths.max(axis=1), append=-1) != 0]
    one_row = np.column_stack([np.ones(len(widths), np.int64), widths])
    constant = profile._memory.weights[0]
    rows = (profile._limit - constant) // (profile._memory(one_row) - constant).clip(1)
    sides = 2 if is_paired(lengths) else 1
    return sides * int((rows * one_row[:, 1:].max(axis=1).clip(1)).min()) if rows.min() >= 1 else None


def describe(profile: Profile) -> str:
    """How far the estimates can be trusted, in sentences."""
    failed, count = len(profile._failed), len(profile._measured)
    errors = {"time": profile.time_error, "memory": profile.memory_error}
    told = " and ".join(f"{share:.1%} in {name}" for name, share in errors.items() if share is not None)
    parts = [
        f"Estimates from {count_of(count, 'batch', 'batches')} on {profile.device}",
        f"The fit's error on one batch is {told}" if told else "They are too few to judge other shapes by",
        f"{failed:,} ran out of memory" * bool(failed),
        "The device did not report memory" * (profile._memory is None),
        f"The largest safe budget is {profile.safe_max_tokens or 0:,}" * bool(profile.safe_max_tokens),
    ]
    return " ".join(f"{part}." for part in parts if part)


def to_json(profile: Profile) -> str:
    document = {
        "format": FORMAT,
        "device": profile.device,
        "fields": profile._fields,
        "capacity": profile._capacity,
        "safe_max_tokens": profile.safe_max_tokens,
        "batches": list(map(asdict, profile._measured)),
    }
    return json.dumps(document, indent=1) + "\n"


def parse(data: bytes, name: str) -> Profile:
    """The profile in a file's bytes."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        raise _no_profile(name, "it is not JSON") from None
    if not isinstance(document, dict) or not {"format", "batches"} <= document.keys():
        raise _no_profile(name, "it holds other JSON")
    try:
        return _profile_of(document)
    except KeyError as error:
        raise _no_profile(name, f"it lacks {error}") from None
    except (TypeError, OverflowError):
        raise _no_profile(name, "it is damaged") from None
    except ValueError as error:
        raise _no_profile(name, str(error).rstrip(".")) from None


def _profile_of(document: Mapping[str, Any]) -> Profile:
    if (found := document["format"]) != FORMAT:
        raise ValueError(f"it has format {found!r}, and this version of Batchlens reads format {FORMAT}")
    fields = tuple(map(str, document["fields"]))
    measured = tuple(
        Measurement(
            tuple(_count("a shape", each, 0) for each in batch["shape"]),
            _seconds(batch["seconds"]),
            None if batch["memory"] is None else _count("memory", batch["memory"]),
        )
        for batch in document["batches"]
    )
    if not any(each.seconds for each in measured):
        raise ValueError("its batches have no times")
    if any(len(each.shape) != len(fields) + 1 for each in measured):
        raise ValueError("a shape does not give rows and a width for each field")
    limits = (
        None if document[key] is None else _count(key, document[key])
        for key in ("capacity", "safe_max_tokens")
    )
    return Profile(str(document["device"]), fields, measured, *limits)


def _seconds(value: object) -> float | None:
    if value is None:
        return None
    if not isinstance(value, int | float) or not 0 < value < inf:
        raise ValueError("a batch's time is not a number above 0")
    return float(value)


def _no_profile(name: str, cause: str) -> ValueError:
    return ValueError(visible(f"{name} is not a profile: {cause}. {_HOW}"))


def _count(name: str, value: object, least: int = 1) -> int:
    if (count := whole_number(name, value, least)) >= 2**63:
        raise ValueError(f"{name} is too large")
    return count
