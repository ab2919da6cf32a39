"""What a model is given of audio, and how long that is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from loaders.audio import fbank, mfcc
from loaders.audio.files import sample_count
from loaders.core.arrays import Array, IntArray
from loaders.core.phrases import option

FeatureName = Literal["fbank", "mfcc", "waveform"]

_RATES, _MELS = (2_000, 192_000), (4, 512)


@dataclass(frozen=True)
class Features:
    name: FeatureName = "fbank"
    num_mels: int = 80
    sample_rate: int = mfcc.RATE

    def __post_init__(self) -> None:
        for name, (low, high) in (("sample_rate", _RATES), ("num_mels", _MELS)):
            if not low <= getattr(self, name) <= high:
                raise ValueError(
                    option(name) + f" must be from {low:,} to {high:,}, not {getattr(self, name):,}."
                )
        if self.name == "mfcc" and self.sample_rate != mfcc.RATE:
            raise ValueError(
                option("sample_rate") + f" must be {mfcc.RATE} for mfcc, as in the original recipe."
            )

    @property
    def step_shape(self) -> tuple[int, ...]:
        return {"fbank": (self.num_mels,), "mfcc": (mfcc.COEFFICIENTS,), "waveform": ()}[self.name]

    @property
    def step_seconds(self) -> float:
        return (1 if self.name == "waveform" else fbank.frame_step(self.sample_rate)) / self.sample_rate

    @property
    def title(self) -> str:
        return f"{self.num_mels}-bin fbank" if self.name == "fbank" else self.name

    @property
    def unit(self) -> str:
        return "samples" if self.name == "waveform" else "frames"

    def lengths(self, seconds: Array) -> IntArray:
        """The steps of audio that lasts so long."""
        samples: IntArray = sample_count(seconds, self.sample_rate)
        if self.name == "fbank":
            return np.asarray(fbank.frame_count(samples, self.sample_rate))
        return samples if self.name == "waveform" else np.asarray(mfcc.frame_count(samples))

    def compute(self, samples: Array, out: Array) -> None:
        """Fill `out`, which has the steps that `lengths` gives."""
        if self.name != "fbank":
            out[:] = samples if self.name == "waveform" else mfcc.mfcc(samples)
        elif len(out):
            fbank.fbank(samples, self.sample_rate, out)
