"""Recipes of Batchlens 0.1, which are known by recording fingerprints but no counts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from loaders.batching.caps import capped
from loaders.batching.settings import Batching
from loaders.core import Dataset
from loaders.corpora.splits import is_held_out
from loaders.recipe.lock import Lock


def upgraded_batching(lock: Lock, batching: Batching, dataset: Dataset, split: str) -> Batching:
    """Such a recipe left out what fits no row or budget, and showed that. It goes on doing so."""
    return capped(batching, {split: dataset[split]}) if _is_old(lock) else batching


def former_readings(lock: Lock, dataset: Dataset, split: str | None) -> Iterator[Mapping[str, Any]]:
    """Options that read the data as it may have been read then, for a recipe whose ids differ today."""
    if lock.counts:
        return
    fields = next(iter(dataset.values())).fields.values()
    chosen = dataset.kind in ("lm", "table") and "tokenizer" not in dataset.options
    if chosen and any(field.style == "char" for field in fields):
        yield {"tokenizer": "whitespace"}
    # Beside a split with no role, a dev or test split came first, and so gave the vocabulary.
    first = next(iter(lock.fingerprints), None)
    if split is not None and split == first and split in dataset and is_held_out(split) and len(dataset) > 1:
        origin = dataset[split].origin
        yield {"files": (*origin.files, *(file for side in origin.field_files.values() for file in side))}


def _is_old(lock: Lock) -> bool:
    return bool(lock.fingerprints) and not lock.counts
