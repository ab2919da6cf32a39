"""Audio files as one channel at 16 kHz."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from loaders.audio.mfcc import RATE, frame_count
from loaders.core.arrays import Array

#: An hour at 16 kHz in one channel. A header can claim any length, so this is checked before decoding.
MAX_SAMPLES = 3600 * RATE

_UNREADABLE = "unreadable audio"
# libsndfile reads what is left of a cut WAV file, and mentions the loss only in its log.
_CUT_WAV = re.compile(r"^data : ([0-9]+) \(should be", re.MULTILINE)
_STREAMED_WAV = 0x7FFF0000  # a writer that cannot seek back puts at least this in place of the size


class BadAudio(Exception):
    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


def describe_audio(path: Path) -> tuple[int, list[str]]:
    """From the header alone: the number of feature frames, and how the audio will be converted."""
    with _opened(path) as file:
        changes = [f"Resampled from {file.samplerate:,} Hz to {RATE:,} Hz"] * (file.samplerate != RATE)
        changes += [f"Mixed from {file.channels} channels to one"] * (file.channels > 1)
        return int(frame_count(_resampled_length(file))), changes


def read_audio(path: Path) -> Array:
    """The samples in float64, as many as `describe_audio` reckoned with."""
    with _opened(path) as file:
        samples = file.read(dtype="float64")
        if len(samples) != file.frames:
            raise BadAudio(_UNREADABLE, "the file is cut short")
        length = _resampled_length(file)
    if not np.isfinite(samples).all():
        raise BadAudio(_UNREADABLE, "it holds NaN or infinite samples")
    if samples.ndim > 1:
        samples = samples.mean(axis=1)
    if length != len(samples):
        # Cutting or extending the spectrum is an ideal low-pass filter.
        samples = np.fft.irfft(np.fft.rfft(samples), length) * (length / len(samples))
    return np.asarray(samples)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import soundfile

    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream.fileno(), closefd=False) as file:
            cut = _CUT_WAV.search(file.extra_info)
            if cut and int(cut[1]) < _STREAMED_WAV:
                raise BadAudio(_UNREADABLE, "the file is cut short")
            if file.frames == 0:
                raise BadAudio("empty audio")
            if max(file.frames * file.channels, _resampled_length(file)) > MAX_SAMPLES:
                raise BadAudio("audio too long", f"over {MAX_SAMPLES:,} samples; cut it into utterances")
            yield file
    except soundfile.LibsndfileError as error:
        raise BadAudio(_UNREADABLE, error.error_string) from error
    except OSError as error:
        raise BadAudio(_UNREADABLE, error.strerror or "") from error


def _resampled_length(file: Any) -> int:
    return max(1, round(int(file.frames) * RATE / int(file.samplerate)))
