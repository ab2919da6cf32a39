"""LibriSpeech's lengths and the peers' samplers, for the padding and planning benchmarks."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np

import loaders
from loaders.core.arrays import IntArray

Batches = list[IntArray]

_FRAME = 0.01  # seconds


def frames_of(data: Path, split: str) -> IntArray:
    return loaders.load(data / "speech" / "manifests" / f"{split}.tsv")[split].lengths()


def lhotse_cuts(frames: IntArray) -> Any:
    """Cuts held in memory, so that reading them is no part of Lhotse's time."""
    from lhotse import CutSet, MonoCut

    return CutSet([MonoCut(str(row), 0, count * _FRAME, 0) for row, count in enumerate(frames.tolist())])


def lhotse_epoch(cuts: Any, budget: int, buckets: int, seed: int = 0, epoch: int = 0) -> Batches:
    """One epoch of `DynamicBucketingSampler`, which estimates its own bins, with its default buffer."""
    from lhotse.dataset import DynamicBucketingSampler

    warnings.filterwarnings("ignore", "You are using DynamicBucketingSampler with an eagerly read")
    sampler = DynamicBucketingSampler(
        cuts, max_duration=budget * _FRAME, num_buckets=buckets, shuffle=True, seed=seed
    )
    sampler.set_epoch(epoch)
    return [np.array([int(cut.id) for cut in batch]) for batch in sampler]


def transformers_epoch(frames: IntArray, batch_size: int, seed: int = 0, epoch: int = 0) -> Batches:
    import torch
    from transformers.trainer_pt_utils import LengthGroupedSampler

    generator = torch.Generator().manual_seed(seed * 1000 + epoch)
    order = np.array(list(LengthGroupedSampler(batch_size, lengths=frames.tolist(), generator=generator)))
    return [order[start : start + batch_size] for start in range(0, len(order), batch_size)]


def each_once(batches: Batches, count: int) -> bool:
    return np.array_equal(np.sort(np.concatenate(batches)), np.arange(count))
