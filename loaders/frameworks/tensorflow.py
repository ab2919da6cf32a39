"""A loader as a `tf.data.Dataset`.

A call into Python costs tf.data far more than a small batch does, so the generator hands over a
chunk of batches at a time, laid end to end, and the graph cuts them apart again.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
import tensorflow as tf

from loaders.batching.collate import Batch
from loaders.batching.cursor import Cursor, Position
from loaders.batching.feed import Feed
from loaders.core.arrays import Array

_CHUNK_BATCHES = 256
_CHUNK_BYTES = 1 << 22

#: By key: the batches' values end to end, and each batch's shape.
Chunk = dict[str, tuple[Array, Array]]


def dataset(feed: Feed, cursor: Cursor, endless: bool) -> Any:
    specs = feed.collator.specs(feed.plan(cursor.origin.epoch))
    passes = _Passes(feed, cursor)
    signature = {
        key: (tf.TensorSpec([None], spec.dtype), tf.TensorSpec([None, len(spec.shape)], tf.int64))
        for key, spec in specs.items()
    }

    def split(chunk: dict[str, Any]) -> Any:
        def cut(places: dict[str, Any]) -> dict[str, Any]:
            batch = {}
            for key, (begin, size, shape) in places.items():
                values = tf.slice(chunk[key][0], begin, size)
                batch[key] = tf.reshape(values, shape) if len(specs[key].shape) > 1 else values
                batch[key].set_shape(specs[key].shape)
            return batch

        places = {}
        for key, (_, shapes) in chunk.items():
            sizes = tf.reduce_prod(shapes, axis=1, keepdims=True)
            places[key] = (tf.cumsum(sizes, exclusive=True), sizes, shapes)
        return tf.data.Dataset.from_tensor_slices(places).map(cut)

    batches = tf.data.Dataset.from_generator(
        passes.all if endless else passes.next, output_signature=signature
    ).flat_map(split)
    options = tf.data.Options()
    # The loader's rank is the shard already.
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    # Reading ahead unasked could run a look at the first batch to the end, which counts as an epoch.
    options.experimental_optimization.inject_prefetch = False
    count = tf.data.INFINITE_CARDINALITY if endless else passes.steps
    return batches.apply(tf.data.experimental.assert_cardinality(count)).with_options(options)


class _Passes:
    """Which epoch a dataset yields next: the loader's own, then one later for each finished pass."""

    def __init__(self, feed: Feed, cursor: Cursor) -> None:
        self._feed, self._cursor = feed, cursor
        self._position, self._moves = cursor.origin, cursor.moves
        self.steps = feed.steps_left(self._position)

    def next(self) -> Iterator[Chunk]:
        position = self._begin()
        steps = self._feed.steps_left(position)
        if steps != self.steps:
            raise ValueError(
                f"This dataset was made for {self.steps:,} steps, but {steps:,} are left in epoch "
                f"{position.epoch}. A resumed epoch is shorter than a whole one: call set_epoch and to_tf "
                "again for the epochs after it, or use to_tf(endless=True)."
            )
        with closing(self._feed.batches(position)) as batches:
            # Keras takes exactly `steps` batches and never asks for more, so the last one marks the end.
            yield from _chunks(next(batches) for _ in range(steps - 1))
            last = list(batches)
            self._position = Position(position.epoch + 1)
            yield from _chunks(last)

    def all(self) -> Iterator[Chunk]:
        with closing(self._feed.forever(self._begin())) as batches:
            yield from _chunks(batches)

    def _begin(self) -> Position:
        origin = self._cursor.begin_uncounted()
        if self._moves != self._cursor.moves:
            self._position, self._moves = origin, self._cursor.moves
        return self._position


def _chunks(batches: Iterable[Batch]) -> Iterator[Chunk]:
    held: list[Batch] = []
    size = 0
    try:
        for batch in batches:
            held.append(batch)
            for values in batch.values():
                size += values.nbytes
            if len(held) == _CHUNK_BATCHES or size >= _CHUNK_BYTES:
                full, held, size = held, [], 0
                yield _join(full)
    except Exception:
        if held:
            yield _join(held)
        raise
    if held:
        yield _join(held)


def _join(batches: list[Batch]) -> Chunk:
    columns = {key: [batch[key] for batch in batches] for key in batches[0]}
    return {
        key: (np.concatenate(arrays, axis=None), np.array([array.shape for array in arrays], np.int64))
        for key, arrays in columns.items()
    }


def sparse(padded: Any, lengths: Any) -> Any:
    """The first `lengths[i]` values of each row as a SparseTensor. A 0 among them is kept."""
    shape = tf.shape(padded, out_type=tf.int64)
    places = tf.where(tf.sequence_mask(lengths, shape[1]))
    return tf.SparseTensor(places, tf.gather_nd(padded, places), shape)
