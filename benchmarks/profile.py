"""`loaders.profile` beside the measured epochs of a small Transformer, trained on the CPU on Tatoeba."""

from __future__ import annotations

import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch import nn

import loaders
from benchmarks.harness import Row, duration
from loaders import Batching, Corpus, Loader, Profile
from loaders.batching.collate import Batch

_WIDTH, _TYPES, _THINNING = 128, 4000, 8
_ROUNDS = 3  # profiles and epochs by turns, since a shared machine's speed drifts
_TARGET = 0.2
_WAYS = {
    "random": Batching(batch_size=64),
    "bucketed": Batching(batch_size=64, buckets=10),
    "budgeted": Batching(max_tokens=2048, max_recurrence=0.2, by=("source", "target")),
}


def run(scratch: Path, data: Path | None) -> list[Row]:
    if data is None:
        return []
    (whole,) = loaders.load(data / "translation" / "tatoeba").values()
    rng = np.random.default_rng(0)
    ids = {
        name: [rng.integers(1, _TYPES, length) for length in whole.lengths(name)[::_THINNING]]
        for name in whole.fields
    }
    corpus, step = Corpus.from_sequences(**ids), _training_step()
    each = {name: Loader(corpus, batching, masks=True) for name, batching in _WAYS.items()}
    profiles: dict[str, list[Profile]] = {name: [] for name in each}
    epochs: dict[str, list[float]] = {name: [] for name in each}
    for _, (name, loader) in product(range(_ROUNDS), each.items()):
        profiles[name].append(loaders.profile(loader, step))
        start = time.perf_counter()
        for batch in loader:
            step(batch)
        epochs[name].append(time.perf_counter() - start)
    rows = []
    for name, profiled in product(each, each):
        estimates = [profile.epoch_seconds(each[name]) for profile in profiles[profiled]]
        miss, misses = median(estimates) / median(epochs[name]) - 1, np.divide(estimates, epochs[name]) - 1
        work = f"An epoch of {name} batches, from a profile of {profiled} ones"
        times = duration(median(estimates)), duration(median(epochs[name]))
        result = f"{miss:+.0%} (rounds: {misses.min():+.0%} to {misses.max():+.0%})"
        rows.append(Row(work, "The epoch", *times, result, f"{_TARGET:.0%}", abs(miss) <= _TARGET))
    return rows


def _training_step() -> Callable[[Batch], None]:
    embed, output = nn.Embedding(_TYPES, _WIDTH), nn.Linear(_WIDTH, _TYPES)
    model = nn.Transformer(_WIDTH, 4, 2, 2, 4 * _WIDTH, batch_first=True)
    optimizer = torch.optim.Adam(nn.ModuleList([embed, model, output]).parameters(), 1e-4)

    def step(batch: Batch) -> None:
        source, target = (torch.from_numpy(batch[name]).long() for name in ("source", "target"))
        padding = ~torch.from_numpy(batch["source_mask"])
        states = model(
            embed(source),
            embed(target.roll(1, 1)),
            tgt_mask=model.generate_square_subsequent_mask(target.shape[1]),
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
        )
        loss = nn.functional.cross_entropy(output(states).flatten(0, 1), target.flatten(), ignore_index=0)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()

    return step
