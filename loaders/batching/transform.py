"""The user's own change to each batch, such as an augmentation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from loaders.batching.collate import ArraySpec, Batch
from loaders.core.field import hash_bytes

Transform = Callable[[Batch, np.random.Generator], Mapping[str, Any]]


def transformed(transform: Transform, batch: Batch, seed: int, epoch: int) -> Batch:
    """A batch is known by its examples, which neither a resume nor another rank or worker changes."""
    examples = hash_bytes(batch["index"].astype("<i8").tobytes())
    result = transform(
        batch, np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(epoch, examples)))
    )
    if not isinstance(result, Mapping):
        raise TypeError(f"transform must return the batch, a dict of arrays, not {type(result).__name__}.")
    return {key: np.asarray(values, order="C") for key, values in result.items()}


def specs_of(batch: Batch, before: Mapping[str, ArraySpec]) -> dict[str, ArraySpec]:
    """By one transformed batch. Its rows and width are taken to vary, unless they are fixed and as before."""

    def shape(key: str, sizes: tuple[int, ...]) -> tuple[int | None, ...]:
        fixed = dict(enumerate(before[key].shape)) if key in before else {}
        return tuple(size if axis > 1 or fixed.get(axis) == size else None for axis, size in enumerate(sizes))

    return {key: ArraySpec(values.dtype, shape(key, values.shape)) for key, values in batch.items()}
