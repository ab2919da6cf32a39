"""Tables that give lengths in place of data, as NeMo's and Lhotse's speech manifests do."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from loaders.core import Field
from loaders.core.arrays import Array
from loaders.formats.columns import MAX_ID
from loaders.formats.headers import ID_COLUMNS
from loaders.formats.rows import ColumnType
from loaders.io.listing import AUDIO

FRAME_SECONDS = 0.01

# The speech recipe's framing of 16 kHz audio.
_RATE, _WINDOW, _HOP = 16_000, 400, 160

# In order of preference. Seconds come before samples, which need a rate.
_UNITS = {
    **dict.fromkeys(["frames", "num_frames", "n_frames", "seq_len"], "frames"),
    **dict.fromkeys(["duration", "seconds", "duration_s"], "seconds"),
    "duration_ms": "milliseconds",
    **dict.fromkeys(["samples", "num_samples", "n_samples"], "samples"),
    **dict.fromkeys(["length", "len", "num_tokens", "n_tokens"], "tokens"),
}
_SHIFTS, _LONGEST_SHIFT_MS = ("frame_shift", "frame_shift_ms"), 100
#: fairseq may add the first sample and how many: talk.wav:16000:8000.
AUDIO_PATH = re.compile(rf"\.({AUDIO})(:[0-9]+:[0-9]+)?$", re.IGNORECASE)
_META = {
    "id": ID_COLUMNS,
    "audio": (
        "audio_filepath",
        "audio",
        "path",
        "wav",
        "recording.sources.source",
        "sources.source",
        "tracks.cut.recording.sources.source",
    ),
    "text": (
        "text",
        "transcript",
        "transcription",
        "sentence",
        "supervisions.text",
        "tracks.cut.supervisions.text",
    ),
}


@dataclass(frozen=True)
class LengthColumn:
    name: str
    timed: bool


def length_column(types: Mapping[str, ColumnType]) -> LengthColumn | None:
    """The column whose name says that it is a length."""
    numbers = {plain_column(name): name for name, kind in types.items() if kind == "number"}
    known = next((name for name in _UNITS if name in numbers), None)
    return None if known is None else LengthColumn(numbers[known], _UNITS[known] != "tokens")


def rate_column(types: Mapping[str, ColumnType], length: str | None) -> str | None:
    """The column of sample rates, if `length` counts samples."""
    rates = (name for name in ("sample_rate", "sampling_rate", "rate", "sr") if types.get(name) == "number")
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


def meta_columns(columns: Iterable[str]) -> dict[str, str]:
    """The columns that name an utterance, by what we call them. The earliest name in `_META` wins."""
    present = {name.lower(): name for name in columns}
    return {role: present[name] for role, names in _META.items() for name in names[::-1] if name in present}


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


def length_field(column: str, numbers: Array, rates: Array | None, seconds: float) -> Field:
    """A field without values. Seconds and samples become frames of 10 ms."""
    unit = unit_of(column)
    if unit in ("seconds", "milliseconds"):
        numbers = numbers / (1 if unit == "seconds" else 1000)
        # Half up, as Lhotse counts; the first rounding undoes the error of a decimal fraction.
        numbers = np.floor(np.round(numbers / FRAME_SECONDS, 6) + 0.5)
    elif unit == "samples":
        numbers = numbers if rates is None else np.round(numbers * _RATE / rates.clip(1))
        numbers = np.where(numbers > 0, 1 + np.ceil((numbers - _WINDOW).clip(0) / _HOP), 0)
    lengths = np.ceil(numbers).astype(np.int64)
    if unit == "tokens":
        return Field.from_lengths(None, lengths)
    return Field.from_lengths(None, lengths, unit="frames", seconds=seconds)


def longest(column: str) -> int:
    """Batches give lengths as int32."""
    return {"seconds": int(MAX_ID * FRAME_SECONDS), "samples": MAX_ID * _HOP}.get(unit_of(column), MAX_ID)


def length_note(column: str, rate: str | None, seconds: float) -> str:
    how = {
        "frames": f", in frames of {seconds * 1000:g} ms",
        "seconds": ", turned from seconds into frames of 10 ms",
        "milliseconds": ", turned from milliseconds into frames of 10 ms",
        "samples": f", turned from samples at {rate or '16 kHz'} into frames of 25 ms every 10 ms",
    }.get(unit_of(column), "")
    return f"Lengths come from the column {column}{how}. Batches carry row indices in place of that data."


def is_whole(column: str) -> bool | None:
    """Whether the column counts something, so that 93.680 means thousands. None if its name does not tell."""
    unit = _UNITS.get(plain_column(column).rpartition(".")[2])
    return None if unit in (None, "milliseconds") else unit != "seconds"


def unit_of(column: str) -> str:
    return _UNITS.get(plain_column(column).rpartition(".")[2], "tokens")


def plain_column(column: str) -> str:
    """Num Samples is num_samples."""
    return re.sub("[- ]", "_", column.lower())
