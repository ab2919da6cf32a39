"""The batches of CNTK's sampled-softmax word model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from loaders.batching.collate import Batch
from loaders.batching.settings import Batching
from loaders.classic.batches import (
    Batches,
    Source,
    Sparse,
    mapped_in_tf,
    open_dataset,
    real_cells,
    split_name,
    vocab_of,
)
from loaders.core import Vocab
from loaders.loader import Loader

_MIN_LENGTH = 40


@dataclass(frozen=True, eq=False)
class LmBatches(Batches[tuple[Sparse, Sparse, int]]):
    """`(inputs, targets, token_count)`. The first two are sparse one-hot float32 [B, T, vocabulary]."""

    vocab: Vocab

    def to_tf(self, *, endless: bool = False) -> Any:
        """The same as a `tf.data.Dataset`, with `SparseTensor`s."""
        return mapped_in_tf(self.loader, endless, "lm", len(self.vocab))

    def _convert(self, batch: Batch) -> tuple[Sparse, Sparse, int]:
        real = real_cells(batch, "targets")
        places, shape = np.argwhere(real), np.array([*real.shape, len(self.vocab)], np.int64)
        inputs, targets = (
            Sparse(np.column_stack([places, batch[name][real]]), np.ones(len(places), np.float32), shape)
            for name in ("inputs", "targets")
        )
        return inputs, targets, len(places)


def lm(
    data: Source,
    split: str | None = None,
    *,
    batch_size: int = 10,
    shuffle: bool = False,
    seed: int = 0,
    rank: int | None = None,
    world_size: int | None = None,
    **options: Any,
) -> LmBatches:
    """Lines joined into sequences, in file order. `options` go to `loaders.load`; `min_length` is 40 here."""
    dataset = open_dataset(data, "lm", {"min_length": _MIN_LENGTH}, options)
    corpus = dataset[split_name(dataset, split)]
    loader = Loader(corpus, Batching(batch_size=batch_size, shuffle=shuffle), seed, rank, world_size)
    return LmBatches(loader, vocab_of(corpus, "targets"))
