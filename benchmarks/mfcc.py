"""MFCC features, beside the library that the original recipe calls."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from benchmarks.harness import Row, agree, best_time, speed_row
from loaders.audio.mfcc import RATE, mfcc
from loaders.core.arrays import Array

_SECONDS = 1800


def run(scratch: Path, data: Path | None) -> list[Row]:
    import python_speech_features

    def theirs(samples: Array) -> Array:
        centred = samples - samples.mean()
        return np.asarray(python_speech_features.mfcc(centred / centred.max(), RATE), np.float32)

    # The work does not depend on what is said, so noise serves. Utterances last 2 to 16 seconds.
    chance = np.random.default_rng(0)
    edges = np.cumsum(chance.integers(2 * RATE, 16 * RATE, _SECONDS))
    utterances = np.split(chance.normal(0, 0.1, _SECONDS * RATE), edges[edges < _SECONDS * RATE])
    our_time, our_features = best_time(lambda: list(map(mfcc, utterances)))
    their_time, their_features = best_time(lambda: list(map(theirs, utterances)))
    agree(
        np.allclose(np.concatenate(our_features), np.concatenate(their_features), rtol=0, atol=1e-3), "MFCC"
    )
    return [
        speed_row("MFCC of 30 minutes of audio, one core", "python_speech_features", our_time, their_time)
    ]
