"""The units of a manifest's times, and what stands in for the headers of audio that is absent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core.arrays import TEXT, Array
from loaders.detect.columns import as_cell
from loaders.detect.lengths import frame_seconds
from loaders.formats.rows import Sample
from loaders.kinds.manifests import plain_column, unit_of
from loaders.kinds.speech.choices import RATES, Choices
from loaders.kinds.speech.stretches import SLICE
from loaders.kinds.utterances import spoken_lengths

_FRAMES = ("frames", "num_frames", "n_frames")
#: A letter takes about 7 frames to say, and about 1,000 samples.
_MOST_FRAMES_A_LETTER = 100
#: Letters a second. Speech at the nearest other rates, 8 and 22 kHz, would fall outside these.
_USUAL_PACE, _ENOUGH_ROWS = (13, 17), 20


def with_sample_times(choices: Choices, sample: Sample) -> Choices:
    """SpeechBrain gives `start` and `stop` in samples, beside a duration in seconds."""
    names = [choices.columns.get(role, "") for role in ("offset", "end", "length")]
    if unit_of(names[2]) != "seconds" or len({len(sample.get(name, ())) for name in names}) > 1:
        return choices
    starts, ends, seconds = (_numbers(sample.get(name, ())) for name in names)
    for rate in RATES:
        if len(seconds) and np.mean(abs((ends - starts) / rate - seconds) < 0.011) > 0.9:
            return replace(choices, per_second={"offset": float(rate), "end": float(rate)})
    return choices


def lists_seconds(choices: Choices, sample: Sample) -> bool:
    columns = choices.columns
    if "rate" in columns or "length" in choices.per_second or _has_numbers(sample, columns.get("end", "")):
        return True
    return _has_numbers(sample, columns.get("length", "")) and unit_of(columns["length"]) != "samples"


def counts_samples(choices: Choices, sample: Sample) -> bool:
    """Whether its lengths need the rate of the audio, which it does not give."""
    paths = map(as_cell, sample.get(choices.columns.get("audio", ""), ()))
    is_counted = _has_numbers(sample, choices.columns.get("length", "")) or any(map(SLICE.match, paths))
    return is_counted and not lists_seconds(choices, sample)


def with_other_lengths(choices: Choices, sample: Sample) -> Choices:
    """With lengths that headers would better: counts of frames, or SpeechBrain's `length` in seconds."""
    plain = {plain_column(name): name for name in sample if _has_numbers(sample, name)}
    if name := next((plain[name] for name in _FRAMES if name in plain), None):
        letters = _letters(sample[choices.columns["text"]])
        # fairseq's n_frames are samples where it lists audio files.
        are_samples = np.nanmean(_numbers(sample[name])) > _MOST_FRAMES_A_LETTER * max(letters.mean(), 1)
        per_second = float(RATES[0]) if are_samples else 1 / frame_seconds(sample, name)
    elif (name := plain.get("length")) and (_numbers(sample[name]) % 1 > 0).any():
        per_second = 1.0
    else:
        return choices
    return replace(choices, columns={**choices.columns, "length": name}, per_second={"length": per_second})


def evident_rate(columns: Mapping[str, str], sample: Sample, toolkit: str) -> int:
    """16 kHz if the layout is fairseq's, which trains at that rate, or the transcripts show it. Or else 0."""
    if toolkit == "fairseq" or columns.get("length") not in sample:
        return RATES[0]
    samples, letters = _numbers(sample[columns["length"]]), _letters(sample[columns["text"]])
    if not len(samples) == len(letters) >= _ENOUGH_ROWS:
        return 0
    pace = letters[samples > 0].sum() * RATES[0] / max(samples[samples > 0].sum(), 1)
    return RATES[0] if _USUAL_PACE[0] <= pace <= _USUAL_PACE[1] else 0


def _letters(texts: Sequence[Any]) -> Array:
    cells = [as_cell(text).encode(errors="replace").decode() for text in texts]
    return spoken_lengths(pa.array(cells or [""], TEXT))[1]


def _has_numbers(sample: Sample, name: str) -> bool:
    return bool(np.isfinite(_numbers(sample.get(name, ()))).any())


def _numbers(values: Sequence[Any]) -> Array:
    """NaN for what is no number."""
    numbers = np.full(len(values), np.nan)
    for at, value in enumerate(values):
        with suppress(ValueError, OverflowError):
            numbers[at] = float(as_cell(value).replace(",", "."))
    return np.where(np.isfinite(numbers), numbers, np.nan)
