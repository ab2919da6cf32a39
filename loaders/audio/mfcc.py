"""MFCC features of 16 kHz audio, equal to those of python_speech_features 0.6 with its defaults."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loaders.core.arrays import Array

RATE = 16_000
COEFFICIENTS = 13

_WINDOW, _STEP, _FFT, _FILTERS, _LIFTER = 400, 160, 512, 26, 22
_PRE_EMPHASIS = 0.97
_TINY = 2.0**-52
# So few frames at a time stay in the processor's cache, and keep BLAS from starting threads, whose
# number would change the order of its sums.
_BLOCK = 32


def frame_count(samples: Any) -> Any:
    """How many frames cover that many samples. The last is padded with zeros."""
    return 1 + np.maximum(0, -((_WINDOW - samples) // _STEP))


def mfcc(samples: Array) -> Array:
    """float32 [frames, 13] from one channel at 16 kHz, of any loudness."""
    signal = np.asarray(samples, np.float64)
    signal = signal - signal.mean()
    if (peak := signal.max()) > 0:
        signal /= peak

    frames = int(frame_count(len(signal)))
    padded = np.zeros((frames - 1) * _STEP + _WINDOW)
    np.multiply(signal[:-1], -_PRE_EMPHASIS, out=padded[1 : len(signal)])
    padded[: len(signal)] += signal
    windows = sliding_window_view(padded, _WINDOW)[::_STEP]

    filters, transform = _filters(), _transform()
    features = np.empty((frames, COEFFICIENTS), np.float32)
    block = np.zeros((_BLOCK, _FFT))
    for start in range(0, frames, _BLOCK):
        rows = min(_BLOCK, frames - start)
        block[:rows, :_WINDOW] = windows[start : start + rows]
        spectrum = np.fft.rfft(block[:rows])
        energies = (spectrum.real**2 + spectrum.imag**2) @ filters
        energies[energies == 0] = _TINY
        features[start : start + rows] = np.log(energies) @ transform
    return features


@cache
def _filters() -> Array:
    """[bins, 27]: takes a squared spectrum to the power in each mel filter, and last to its total power."""
    mels = np.linspace(0, 2595 * np.log10(1 + RATE / 2 / 700), _FILTERS + 2)
    edges = np.floor((_FFT + 1) * 700 * (10 ** (mels / 2595) - 1) / RATE)
    bins = np.arange(_FFT // 2 + 1)
    triangles = [np.interp(bins, edges[at : at + 3], [0, 1, 0]) for at in range(_FILTERS)]
    return np.column_stack([*triangles, np.ones(len(bins))]) / _FFT


@cache
def _transform() -> Array:
    """[27, 13]: the orthonormal DCT-II with its lifter, but for coefficient 0, which is the total power."""
    order = np.arange(COEFFICIENTS)
    cosines = np.cos(np.pi * np.outer(np.arange(_FILTERS) + 0.5, order) / _FILTERS)
    matrix = np.zeros((_FILTERS + 1, COEFFICIENTS))
    matrix[:-1] = cosines * np.sqrt(2 / _FILTERS) * (1 + _LIFTER / 2 * np.sin(np.pi * order / _LIFTER))
    matrix[:, 0] = np.arange(_FILTERS + 1) == _FILTERS
    return matrix
