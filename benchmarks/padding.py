"""Padding and recurrence on LibriSpeech's frame counts, beside hand-picked buckets, Lhotse and Transformers.

Both sides are counted by the code below from their batches of indices alone, and averaged over seeds.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import comb
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, agree
from benchmarks.samplers import Batches, each_once, frames_of, lhotse_cuts, lhotse_epoch, transformers_epoch
from loaders import Batching, plan
from loaders.core.arrays import IntArray

_SEEDS = range(3)
_HAND_PICKED = Batching(batch_size=32, buckets=range(100, 1900, 100))
_BUDGET = 20_000


@dataclass(frozen=True)
class Figures:
    padding: float
    recurrence: float
    steps: int

    def __str__(self) -> str:
        return f"{self.padding:.2%} at {self.recurrence:.2%} recurrence, {self.steps:,} steps"


def run(scratch: Path, data: Path | None) -> list[Row]:
    if data is None:
        return []
    train, dev = frames_of(data, "train-clean-100"), frames_of(data, "dev-clean")
    cuts = lhotse_cuts(train)
    lhotse = {count: measure([train], partial(lhotse_epoch, cuts, _BUDGET, count)) for count in (10, 30)}
    grouped = measure([train], partial(transformers_epoch, train, 32))
    searched, picked = Batching(batch_size=32, buckets=19), "Boundaries 100, 200 .. 1800"
    return [
        _row(
            "train-clean-100, batch 32, 19 buckets",
            train,
            searched,
            picked,
            _ours(train, _HAND_PICKED),
            0.025,
        ),
        _row("dev-clean, batch 32, 19 buckets", dev, searched, picked, _ours(dev, _HAND_PICKED), 0.061),
        *(
            _row(
                f"train-clean-100, 20,000 frames, {count} buckets",
                train,
                Batching(max_tokens=_BUDGET, buckets=count),
                f"Lhotse, {count} buckets",
                lhotse[count],
                target,
            )
            for count, target in ((10, 0.0415), (30, 0.015))
        ),
        _row(
            "train-clean-100, 20,000 frames, recurrence at most 0.45%",
            train,
            Batching(max_tokens=_BUDGET, max_recurrence=0.0045),
            "Lhotse, 10 buckets",
            lhotse[10],
            0.06,
        ),
        _row(
            "train-clean-100, batch 32, recurrence at most 3.6%",
            train,
            Batching(batch_size=32, max_recurrence=0.036),
            "Transformers' LengthGroupedSampler",
            grouped,
            0.0127,
        ),
    ]


def _row(work: str, frames: IntArray, batching: Batching, beside: str, theirs: Figures, target: float) -> Row:
    ours = _ours(frames, batching)
    met = ours.padding <= target and ours.recurrence <= (batching.max_recurrence or 1)
    result = f"{1 - ours.padding / theirs.padding:.0%} less padding"
    return Row(f"Padding: {work}", beside, str(ours), str(theirs), result, f"{target:.2%}", met)


def _ours(frames: IntArray, batching: Batching) -> Figures:
    return measure([frames], lambda seed, epoch: list(plan(frames, batching, seed, epoch)))


def measure(fields: Sequence[IntArray], epoch_of: Callable[[int, int], Batches]) -> Figures:
    """The figures of `epoch_of(seed, epoch)`, with the padding of all fields together."""
    runs, count = [], len(fields[0])
    for seed in _SEEDS:
        first, second = epoch_of(seed, 0), epoch_of(seed, 1)
        agree(each_once(first, count) and each_once(second, count), "examples planned")
        allocated = sum(len(batch) * int(lengths[batch].max()) for batch in first for lengths in fields)
        later = {row: step for step, batch in enumerate(second) for row in batch.tolist()}
        meetings = Counter((step, later[row]) for step, batch in enumerate(first) for row in batch.tolist())
        recurring = sum(comb(met, 2) for met in meetings.values())
        pairs = sum(comb(len(batch), 2) for batch in first)
        runs.append((1 - np.sum(fields) / allocated, recurring / pairs, len(first)))
    padding, recurrence, steps = np.mean(runs, axis=0).tolist()
    return Figures(padding, recurrence, round(steps))
