"""The batches of the neural Chinese transliterator, and what its evaluation and demo need."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from loaders.batching.collate import Batch
from loaders.batching.settings import Batching, whole_number
from loaders.classic.batches import Batches, Source, mapped_in_tf, open_dataset, split_name, vocab_of
from loaders.core import Vocab
from loaders.core.arrays import Array
from loaders.core.finding import raise_first_error
from loaders.detect.pinyin import open_evaluation
from loaders.io.access import existing
from loaders.io.addresses import as_path
from loaders.io.files import StoredFile
from loaders.kinds.pinyin.vocab import encode_typed, read_vocabs
from loaders.loader import Loader
from loaders.pinyin.readings import FILLER

_WIDTH = 50
_SAMPLES = {"clauses": True, "min_length": 11, "max_length": _WIDTH}


@dataclass(frozen=True, eq=False)
class PinyinCodec:
    """Typed pinyin to ids, and predicted ids to hanzi. A matrix grows past `width` rather than cut."""

    pinyin: Vocab
    hanzi: Vocab
    width: int = _WIDTH

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, max_length: int = _WIDTH) -> PinyinCodec:
        """From a `vocab.qwerty` or `vocab.nine` file, `.json` or `.pkl`, where the corpus is not at hand."""
        letters, hanzi, faults = read_vocabs(
            StoredFile(existing(as_path(path), "vocabulary file"), str(path))
        )
        raise_first_error(faults)
        return cls(letters, hanzi, whole_number("max_length", max_length))

    def encode(self, typed: str) -> Array:
        """One string as int32 [1, width]."""
        return self._matrix([typed])

    def decode(self, ids: Iterable[int]) -> str:
        """One row of predictions, without padding and underscores."""
        return self.hanzi.decode(map(int, ids)).replace(FILLER, "")

    def evaluation(
        self, path: str | os.PathLike[str], *, encoding: str | None = None
    ) -> tuple[list[str], Array, list[str]]:
        """A `NUM,PINYIN,EXPECTED` file as its NUM values, int32 [rows, width] and the expected sentences.

        Rows with slips are kept even where they cannot be aligned: leaving them out would flatter a model.
        """
        form = open_evaluation(existing(as_path(path), "evaluation file"), encoding)
        columns: dict[str, list[str]] = {"id": [], "pinyin": [], "hanzi": []}
        for rows in map(form.parse, form.chunks()):
            raise_first_error(rows.findings)
            for name, column in columns.items():
                column += pc.utf8_trim_whitespace(rows.columns[name]).filter(rows.alive).to_pylist()
        return columns["id"], self._matrix(columns["pinyin"]), columns["hanzi"]

    def _matrix(self, texts: list[str]) -> Array:
        rows = [encode_typed(text, self.pinyin) for text in texts]
        matrix = np.full((len(rows), max([self.width, *map(len, rows)])), self.pinyin.pad_id, np.int32)
        for at, ids in enumerate(rows):
            matrix[at, : len(ids)] = ids
        return matrix


@dataclass(frozen=True, eq=False)
class PinyinBatches(Batches[tuple[Array, Array]]):
    """`(pinyin, hanzi)`, both int32 [B, T]. Its length is the number of batches."""

    codec: PinyinCodec

    def to_tf(self, *, endless: bool = False) -> Any:
        """The same as a `tf.data.Dataset`."""
        return mapped_in_tf(self.loader, endless, "pinyin")

    def _convert(self, batch: Batch) -> tuple[Array, Array]:
        return batch["pinyin"], batch["hanzi"]


def pinyin(
    data: Source,
    split: str | None = None,
    *,
    batch_size: int = 64,
    shuffle: bool = True,
    drop_last: bool = True,
    seed: int = 0,
    rank: int | None = None,
    world_size: int | None = None,
    **options: Any,
) -> PinyinBatches:
    """Clauses and whole sentences of 11 to 50 letters. `options`, as `keyboard`, go to `loaders.load`."""
    dataset = open_dataset(data, "pinyin", _SAMPLES, options)
    corpus = dataset[split_name(dataset, split)]
    batching = Batching(batch_size=batch_size, shuffle=shuffle, drop_last=drop_last)
    width = int(dataset.options.get("max_length") or _WIDTH)
    codec = PinyinCodec(vocab_of(corpus, "pinyin"), vocab_of(corpus, "hanzi"), width)
    return PinyinBatches(Loader(corpus, batching, seed, rank, world_size), codec)
