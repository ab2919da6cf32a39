"""The batches of the EMNLP2019-MAL translation recipe, which descends from tensor2tensor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from loaders.batching.collate import Batch
from loaders.batching.settings import Batching, whole_number
from loaders.classic.batches import Batches, Source, mapped_in_tf, open_dataset, real_cells, split_name
from loaders.core.arrays import Array
from loaders.loader import Loader

_FIRST_BOUNDARY = 8


@dataclass(frozen=True, eq=False)
class TranslationBatches(Batches[tuple[Array, Array, Array, Array]]):
    """`(source, decoder_input, labels, weights)`: int32 [B, S], int32 [B, T] twice and float32 [B, T]."""

    def to_tf(self, *, endless: bool = False) -> Any:
        """The same as a `tf.data.Dataset`."""
        return mapped_in_tf(self.loader, endless, "translation")

    def _convert(self, batch: Batch) -> tuple[Array, Array, Array, Array]:
        labels, real = batch["target"], real_cells(batch, "target")
        decoder_input = np.zeros_like(labels)
        decoder_input[:, 1:] = labels[:, :-1] * real[:, 1:]
        return batch["source"], decoder_input, labels, real.astype(np.float32)


def translation(
    data: Source,
    split: str | None = None,
    *,
    max_tokens: int = 4096,
    max_length: int = 256,
    shuffle: bool = True,
    seed: int = 0,
    rank: int | None = None,
    world_size: int | None = None,
    **options: Any,
) -> TranslationBatches:
    """Pairs under a token budget, bucketed by their longer side. `options` go to `loaders.load`."""
    dataset = open_dataset(data, "translation", {}, options)
    boundaries = _boundaries(whole_number("max_length", max_length))
    batching = Batching(max_tokens=max_tokens, buckets=boundaries, max_length=max_length, shuffle=shuffle)
    return TranslationBatches(Loader(dataset[split_name(dataset, split)], batching, seed, rank, world_size))


def _boundaries(max_length: int) -> list[int]:
    """Each a tenth above the last: 8, 9 .. 20, 22, 24 .."""
    boundaries, edge = [], _FIRST_BOUNDARY
    while edge < max_length:
        boundaries.append(edge)
        edge = max(edge + 1, edge * 11 // 10)
    return boundaries
