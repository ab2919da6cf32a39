"""The share of a training step that a GPU waits for data: `python -m benchmarks.gpu_wait`.

The loop reads the loss after every step, so nothing that the host does is hidden behind queued
kernels. Waiting is the time until the next batch is handed over, the planning of the epoch included.
Copying is the time that the batch then takes to reach the GPU.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

import loaders

WIDTH, WORDS, FEATURES, LETTERS = 512, 32_000, 80, 29

Loss = Callable[[dict[str, Any]], Any]
Job = tuple[loaders.Loader, Any, Loss]


def text_job() -> Job:
    """500,000 sentences of mean length 25, in batches of 16,384 tokens, into a 6-layer Transformer."""
    random = np.random.default_rng(0)
    lengths = np.maximum(2, random.gamma(4, 25 / 4, 500_000).round()).astype(np.int64)
    field = loaders.Field.from_lengths(random.integers(0, WORDS, lengths.sum(), np.int32), lengths)
    batching = loaders.Batching(max_tokens=16_384, buckets=16, pad_to_multiple=8)
    loader = loaders.Loader(loaders.Corpus.from_fields({"ids": field}), batching, masks=True)
    model = nn.ModuleList([nn.Embedding(WORDS, WIDTH), _encoder(), nn.Linear(WIDTH, WORDS)])

    def loss(batch: dict[str, Any]) -> Any:
        hidden = model[1](model[0](batch["ids"]), src_key_padding_mask=~batch["ids_mask"])
        targets = torch.where(batch["ids_mask"], batch["ids"], -100).long()
        return nn.functional.cross_entropy(model[2](hidden).flatten(0, 1), targets.flatten())

    return loader, model, loss


def speech_job() -> Job:
    """100 hours of 80 features, in batches of 64,000 frames, into the same Transformer with CTC."""
    random = np.random.default_rng(0)
    frames = random.integers(200, 2_200, 30_000)
    letters = frames // 7
    fields = {
        "feats": loaders.Field.from_lengths(random.random((frames.sum(), FEATURES), np.float32), frames),
        "labels": loaders.Field.from_lengths(random.integers(0, LETTERS - 1, letters.sum()), letters),
    }
    batching = loaders.Batching(max_tokens=64_000, buckets=16, pad_to_multiple=4)
    loader = loaders.Loader(loaders.Corpus.from_fields(fields), batching, masks=True)
    model = nn.ModuleList([nn.Linear(4 * FEATURES, WIDTH), _encoder(), nn.Linear(WIDTH, LETTERS)])

    def loss(batch: dict[str, Any]) -> Any:
        stacked = batch["feats"].reshape(len(batch["feats"]), -1, 4 * FEATURES)
        hidden = model[1](model[0](stacked), src_key_padding_mask=~batch["feats_mask"][:, ::4])
        scores = model[2](hidden).float().log_softmax(-1).transpose(0, 1)
        lengths = batch["feats_length"] // 4, batch["labels_length"]
        return nn.functional.ctc_loss(scores, batch["labels"], *lengths, blank=LETTERS - 1)

    return loader, model, loss


def _encoder() -> Any:
    layer = nn.TransformerEncoderLayer(WIDTH, 8, 4 * WIDTH, batch_first=True, norm_first=True)
    return nn.TransformerEncoder(layer, 6, enable_nested_tensor=False)


def measure(job: Job, workers: int, device: str = "cuda") -> str:
    """Of the second epoch: the first warms up the kernels and the workers."""
    loader, model, loss_of = job
    optimizer = torch.optim.Adam(model.to(device).parameters(), 1e-4)
    options = {"num_workers": workers, "pin_memory": True, "persistent_workers": True} if workers else {}
    batches = DataLoader(loader.to_torch(), batch_size=None, **options)
    for epoch in range(2):
        waiting = copying = 0.0
        start = asked = time.perf_counter()
        loader.set_epoch(epoch)
        for batch in batches:
            received = time.perf_counter()
            on_device = {key: values.to(device) for key, values in batch.items()}
            waiting, copying = waiting + received - asked, copying + time.perf_counter() - received
            with torch.autocast(device, torch.bfloat16):
                loss = loss_of(on_device)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            loss.item()
            asked = time.perf_counter()
        total = time.perf_counter() - start
    steps = f"{len(loader):,} steps of {1000 * total / len(loader):.1f} ms"
    return f"{steps}, waiting {waiting / total:.2%}, copying {copying / total:.2%}"


if __name__ == "__main__":
    if not torch.cuda.is_available():
        raise SystemExit("This measurement needs a CUDA GPU.")
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    for name, make in (("Text", text_job), ("Speech", speech_job)):
        job = make()
        for workers in (0, 4):
            print(f"{name}, {workers} workers: {measure(job, workers)}", flush=True)
