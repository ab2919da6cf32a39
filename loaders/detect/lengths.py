"""The columns that give lengths or name audio."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from loaders.formats.rows import ColumnType
from loaders.io.listing import AUDIO
from loaders.kinds.manifests import (
    FRAME_SECONDS,
    LENGTH_UNITS,
    RATE_COLUMNS,
    meta_columns,
    plain_column,
    unit_of,
)

_SHIFTS, _LONGEST_SHIFT_MS = ("frame_shift", "frame_shift_ms"), 100
#: fairseq may add the first sample and how many: talk.wav:16000:8000.
AUDIO_PATH = re.compile(rf"\.({AUDIO})(:[0-9]+:[0-9]+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class LengthColumn:
    name: str
    timed: bool


def length_column(types: Mapping[str, ColumnType]) -> LengthColumn | None:
    """The column whose name says that it is a length."""
    numbers = {plain_column(name): name for name, kind in types.items() if kind == "number"}
    known = next((name for name in LENGTH_UNITS if name in numbers), None)
    return None if known is None else LengthColumn(numbers[known], LENGTH_UNITS[known] != "tokens")


def has_timed_length(columns: Iterable[str]) -> bool:
    """Whether one is named as a length of audio. Any sequence has a seq_len."""
    return any(unit_of(name) != "tokens" and plain_column(name) != "seq_len" for name in columns)


def rate_column(types: Mapping[str, ColumnType], length: str | None) -> str | None:
    """The column of sample rates, if `length` counts samples."""
    rates = (name for name in RATE_COLUMNS if types.get(name) == "number")
    return next(rates, None) if length is not None and unit_of(length) == "samples" else None


def frame_seconds(sample: Mapping[str, Sequence[Any]], length: str | None) -> float:
    """How long a frame lasts: the `frame_shift` beside a count of frames, if all rows agree, or 10 ms."""
    if length is None or unit_of(length) != "frames":
        return FRAME_SECONDS
    parent = length[: length.rfind(".") + 1]
    names = [name for name in sample if plain_column(name.removeprefix(parent)) in _SHIFTS]
    with suppress(TypeError, ValueError):
        (shift,) = {float(value) for name in names for value in sample[name] if value not in (None, "")}
        # Lhotse gives seconds, and Kaldi milliseconds.
        if 0 < shift <= _LONGEST_SHIFT_MS:
            return shift if shift < 1 else shift / 1000
    return FRAME_SECONDS


def audio_column(sample: Mapping[str, Sequence[Any]]) -> str | None:
    """The column of audio paths: the one whose cells look so, or else the one that is named so."""
    named = meta_columns(sample).get("audio")
    alike = [
        name
        for name, values in sample.items()
        if 2 * sum(isinstance(value, str) and bool(AUDIO_PATH.search(value)) for value in values)
        > len(values)
    ]
    return alike[0] if alike and named not in alike and named != "audio_filepath" else named
