"""Log mel filter banks as Kaldi defines them, with the defaults of Lhotse's `Fbank`.

Frames of 25 ms begin every 10 ms, and the signal is mirrored at its ends. Each loses its mean, is
pre-emphasised and gets Povey's window. The filters run from 20 Hz to 400 Hz below the Nyquist frequency.
"""

from __future__ import annotations

from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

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
    window, step, count = _window(rate), frame_step(rate), len(out)
    size, before = len(window), (len(window) - step) // 2
    after = max(0, (count - 1) * step + size - len(samples) - before)
    signal = np.pad(samples.astype(np.float32, copy=False), (before, after), "symmetric")
    # The window is 0 at a frame's first sample, so the whole signal can be pre-emphasised at once.
    emphasised = np.empty_like(signal)
    emphasised[0] = 0
    np.multiply(signal[:-1], np.float32(-_PRE_EMPHASIS), out=emphasised[1:])
    emphasised += signal
    plain, frames = (np.ndarray((count, size), np.float32, x, 0, (4 * step, 4)) for x in (signal, emphasised))
    means = np.einsum("ij->i", plain) * np.float32((1 - _PRE_EMPHASIS) / size)

    length = 1 << (size - 1).bit_length()
    # In float32, the transform would save a fifth of the time but double the error of the quietest bins.
    block, spectra = np.zeros((_BLOCK, length)), np.empty((_BLOCK, length // 2 + 1), np.complex128)
    centred, parts = np.empty((_BLOCK, size), np.float32), np.zeros((_BLOCK, length + 2), np.float32)
    energies = np.empty((_BLOCK, out.shape[1]), np.float32)
    for start in range(0, count, _BLOCK):
        rows = min(_BLOCK, count - start)
        own = np.subtract(frames[start : start + rows], means[start : start + rows, None], out=centred[:rows])
        own *= window
        block[:rows, :size] = own
        parts[:rows] = np.fft.rfft(block[:rows], out=spectra[:rows]).view(np.float64)
        np.square(parts[:rows], out=parts[:rows])
        squares, sums = (
            each.reshape(-1, _ROWS, each.shape[1])[: -(-rows // _ROWS)] for each in (parts, energies)
        )
        for bins, mels, weights in _bands(rate, length, out.shape[1]):
            np.matmul(squares[..., bins], weights, out=sums[..., mels])
        np.log(np.maximum(energies[:rows], _FLOOR, out=energies[:rows]), out=out[start : start + rows])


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
