"""What the five calls share."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from loaders.batching.collate import Batch
from loaders.core import Corpus, Dataset, Vocab
from loaders.core.arrays import Array, BoolArray
from loaders.loader import Loader
from loaders.loading import load

Item = TypeVar("Item")
Source = str | os.PathLike[str] | Dataset


class Sparse(NamedTuple):
    """The arguments of `tf.SparseTensor`, in NumPy."""

    indices: Array
    values: Array
    dense_shape: Array


@dataclass(frozen=True, eq=False)
class Batches(ABC, Generic[Item]):
    """Iterating gives one epoch of `loader`, in a recipe's own form. State and resume are the loader's."""

    loader: Loader

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Generator[Item, None, None]:
        with closing(iter(self.loader)) as batches:
            yield from map(self._convert, batches)

    def set_epoch(self, epoch: int) -> None:
        self.loader.set_epoch(epoch)

    def endless(self) -> Generator[Item, None, None]:
        """Epoch after epoch, each in a new order if shuffled."""
        while True:
            yield from self
            if not len(self):
                raise ValueError("There are no batches. See loader.ledger for where the examples went.")

    @abstractmethod
    def _convert(self, batch: Batch) -> Item: ...


def open_dataset(
    source: Source, kind: str, defaults: Mapping[str, Any], options: Mapping[str, Any]
) -> Dataset:
    """`source` under the recipe's `defaults`, which a dataset's own options and then `options` override."""
    if not isinstance(source, Dataset):
        return load(source, kind, **{**defaults, **options})
    if source.kind != kind:
        raise ValueError(f"These batches need a {kind} dataset, but this one is of the kind {source.kind}.")
    wanted = {**defaults, **source.options, **options}
    if wanted == source.options:
        return source
    review = (source.review if source.named_review else bool(source.review)) or False
    # Its bad rows were skipped when it was first loaded, or it had none.
    return load(source.path, kind, **{"on_error": "skip", "review": review, **wanted})


def split_name(dataset: Dataset, split: str | None) -> str:
    """By default `train`, or the only split there is. `val` and `valid` mean `dev`."""
    if split is None:
        return next(iter(dataset)) if len(dataset) == 1 else "train"
    return "dev" if split in ("val", "valid") and split not in dataset else split


def vocab_of(corpus: Corpus, field: str) -> Vocab:
    vocab = corpus.fields[field].vocab
    if vocab is None:
        raise ValueError(f"The field {field!r} has no vocabulary, and these batches need one.")
    return vocab


def real_cells(batch: Batch, field: str) -> BoolArray:
    return np.arange(batch[field].shape[1]) < batch[f"{field}_length"][:, None]


def mapped_in_tf(loader: Loader, endless: bool, recipe: str, *settings: Any) -> Any:
    """The loader's `tf.data.Dataset`, in the form of the named recipe."""
    dataset = loader.to_tf(endless=endless)  # It says what to install if TensorFlow is missing.
    from loaders.frameworks import classic

    return dataset.map(partial(getattr(classic, recipe), *settings))
