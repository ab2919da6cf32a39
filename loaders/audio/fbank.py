"""Log mel filter banks as Kaldi defines them, with the defaults of Lhotse's `Fbank`.

Frames of 25 ms begin every 10 ms, and the signal is mirrored at its ends. Each loses its mean, is
pre-emphasised and gets Povey's window. The filters run from 20 Hz to 400 Hz below the Nyquist frequency.
"""

from __future__ import annotations

from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loaders.core.arrays import Array

_PRE_EMPHASIS = 0.97
_LOW_HZ, _BELOW_NYQUIST_HZ = 20, 400
_FLOOR = np.finfo(np.float32).eps
_BLOCK = 256  # frames at a time, which stay in the processor's cache
# BLAS starts threads of its own for a product of more than 2 ** 18 terms, and ours already use the cores.
_ROWS, _TERMS = 32, 1 << 18


def frame_step(rate: int) -> int:
    return rate // 100


def frame_count(samples: Any, rate: int) -> Any:
    return (samples + frame_step(rate) // 2) // frame_step(rate)


def fbank(samples: Array, rate: int, out: Array) -> None:
    """Fill `out`, a float32 [frames, mels], from one channel of float32."""
    idle = _idle_buffers(rate, out.shape[1])
    try:
        buffers = idle.pop()
    except IndexError:
        buffers = _Buffers(rate, out.shape[1])
    for start in range(0, len(out), _BLOCK):
        buffers.fill(samples, start, out[start : start + _BLOCK])
    idle.append(buffers)


@lru_cache(maxsize=4)
def _idle_buffers(rate: int, mels: int) -> list[_Buffers]:
    """As many as threads have used at once. Fresh memory may cost more than the transform."""
    return []


class _Buffers:
    """The memory for one block of frames, on one thread at a time."""

    def __init__(self, rate: int, mels: int) -> None:
        self.window, self.step = _window(rate), frame_step(rate)
        size = len(self.window)
        length = 1 << (size - 1).bit_length()
        self.bands = _bands(rate, length, mels)
        self.signal, self.emphasised = np.zeros((2, (_BLOCK - 1) * self.step + size), np.float32)
        self.plain, self.frames = (
            sliding_window_view(each, size)[:: self.step] for each in (self.signal, self.emphasised)
        )
        self.centred = np.zeros((_BLOCK, size), np.float32)
        # In float32, the transform would save a tenth of the time but double the error of the quietest bins.
        self.padded = np.zeros((_BLOCK, length))
        self.spectra = np.zeros((_BLOCK, length // 2 + 1), np.complex128)
        self.squares = np.zeros((_BLOCK, length + 2), np.float32)
        self.energies = np.zeros((_BLOCK, mels), np.float32)

    def fill(self, samples: Array, start: int, out: Array) -> None:
        """`out` gets the frames from `start` on."""
        rows, size = len(out), len(self.window)
        signal = self.signal[: (rows - 1) * self.step + size]
        _copy_mirrored(samples, start * self.step - (size - self.step) // 2, signal)
        # The window is 0 at a frame's first sample, so the whole signal can be pre-emphasised at once.
        emphasised = np.multiply(
            signal[:-1], np.float32(-_PRE_EMPHASIS), out=self.emphasised[1 : len(signal)]
        )
        emphasised += signal[1:]
        means = np.einsum("ij->i", self.plain[:rows]) * np.float32((1 - _PRE_EMPHASIS) / size)
        centred = np.subtract(self.frames[:rows], means[:, None], out=self.centred[:rows])
        centred *= self.window
        self.padded[:rows, :size] = centred
        self.squares[:rows] = np.fft.rfft(self.padded[:rows], out=self.spectra[:rows]).view(np.float64)
        np.square(self.squares[:rows], out=self.squares[:rows])
        squares, sums = (
            each.reshape(-1, _ROWS, each.shape[1])[: -(-rows // _ROWS)]
            for each in (self.squares, self.energies)
        )
        for bins, mels, weights in self.bands:
            np.matmul(squares[..., bins], weights, out=sums[..., mels])
        np.log(np.maximum(self.energies[:rows], _FLOOR, out=self.energies[:rows]), out=out)


def _copy_mirrored(samples: Array, first: int, out: Array) -> None:
    """Fill `out` with the samples from `first` on. Beyond its ends, the signal is its mirror image."""
    count, stop = len(samples), first + len(out)
    low, high = max(first, 0), min(stop, count)
    out[low - first : high - first] = samples[low:high]
    if (low, high) != (first, stop):
        outside = np.concatenate([np.arange(first, low), np.arange(high, stop)])
        folded = outside % (2 * count)
        out[outside - first] = samples[np.minimum(folded, 2 * count - 1 - folded)]


@cache
def _window(rate: int) -> Array:
    """In float32 throughout, as Lhotse's is: its rounding shows in the quietest bins."""
    angles = np.arange(rate // 40, dtype=np.float32) * np.float32(2 * np.pi / (rate // 40 - 1))
    return np.asarray((0.5 - 0.5 * np.cos(angles)) ** np.float32(0.85))


@cache
def _bands(rate: int, length: int, count: int) -> list[tuple[slice, slice, Array]]:
    """Runs of filters, each with the bins that it covers. A bin is its real and imaginary square in turn."""
    mels = np.log1p(np.arange(length // 2 + 1) * rate / length / 700)
    low, high = np.log1p(np.array([_LOW_HZ, rate / 2 - _BELOW_NYQUIST_HZ]) / 700)
    edges = np.linspace(low, high, count + 2)
    filters = np.column_stack([np.interp(mels, edges[at : at + 3], [0, 1, 0]) for at in range(count)])
    filters = np.repeat(filters, 2, axis=0).astype(np.float32)
    lows, highs = (2 * mels.searchsorted(each) for each in (edges[:-2], edges[2:]))
    firsts = [0]
    for at in range(1, count):
        if _ROWS * (highs[at] - lows[firsts[-1]]) * (at + 1 - firsts[-1]) > _TERMS // 2:
            firsts.append(at)
    runs = [
        (slice(lows[first], highs[stop - 1]), slice(first, stop))
        for first, stop in pairwise([*firsts, count])
    ]
    return [(bins, own, filters[bins, own].copy()) for bins, own in runs]
