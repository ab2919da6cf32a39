"""A loader as a `tf.data.Dataset`.

A call into Python costs tf.data far more than a small batch does, so each call hands over a window
of batches, laid end to end, and the graph cuts them apart again. The calls are plain functions of a
position: `from_generator` would change the allocator's settings for the whole process.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, replace
from typing import Any

import numpy as np
import tensorflow as tf

from loaders.batching.cursor import Cursor, Position
from loaders.batching.resume import leave_ended_epoch
from loaders.batching.stream import RankBatches
from loaders.core.arrays import Array
from loaders.core.phrases import warn

_READY_BATCHES = 8


def dataset(stream: RankBatches, cursor: Cursor, endless: bool) -> Any:
    if not endless and leave_ended_epoch(stream, cursor):
        warn(
            f"This dataset is empty: set_epoch named epoch {cursor.origin.epoch}, and the loaded state is "
            "from its very end. To train on, choose the next epoch and call to_tf again.",
            stacklevel=3,
        )
    passes = _Passes(stream, cursor)
    if endless:

        def onwards(start: Any) -> Any:
            epochs = tf.data.Dataset.counter().map(lambda later: _call(passes.runs_after, start, later))
            return _batches(stream, epochs.unbatch(), stream.prefetch)

        batches = _once(passes.begin).flat_map(onwards)
    else:

        def one_epoch(runs: Any) -> Any:
            # Keras takes exactly as many batches as the cardinality says and never asks for more. So it
            # is the last batch that ends a pass, and nothing may fetch that one ahead of time.
            last = tf.data.Dataset.from_tensor_slices(runs[-1:]).map(lambda run: _call(passes.end, run))
            body = tf.data.Dataset.from_tensor_slices(runs[:-1])
            return _batches(stream, body, stream.prefetch).concatenate(_batches(stream, last, 0))

        batches = _once(passes.begin_epoch).flat_map(one_epoch)
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    # The loader's rank is the shard already.
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    count = tf.data.INFINITE_CARDINALITY if endless else passes.steps
    return batches.apply(tf.data.experimental.assert_cardinality(count)).with_options(options)


class _Passes:
    """The loader's passes, as the graph asks for them.

    In the graph, a position is its four numbers, and a run is a position followed by a count of steps.
    """

    def __init__(self, stream: RankBatches, cursor: Cursor) -> None:
        self._stream, self._cursor = stream, cursor
        self._finish: Callable[[], None] = lambda: None
        self.steps = stream.steps_left(cursor.origin)

    def begin(self) -> Array:
        position, self._finish = self._cursor.begin_uncounted()
        return np.array(astuple(position), np.int64)

    def begin_epoch(self) -> Array:
        """The runs of the next pass, of which the last is one step."""
        leave_ended_epoch(self._stream, self._cursor)
        position = Position(*self.begin().tolist())
        steps = self._stream.steps_left(position)
        if steps != self.steps:
            raise ValueError(
                f"This dataset was made for {self.steps:,} steps, but {steps:,} are left in epoch "
                f"{position.epoch}. A resumed epoch is shorter than a whole one: call set_epoch and to_tf "
                "again for the epochs after it, or use to_tf(endless=True)."
            )
        last = replace(position, step=position.step + steps - 1)
        return np.concatenate([self._runs(position, max(steps - 1, 0)), self._runs(last, min(steps, 1))])

    def end(self, run: Array) -> Array:
        self._finish()
        return run

    def runs_after(self, start: Array, later: Array) -> Array:
        """The runs of the epoch that comes `later` epochs after the one of `start`."""
        position = Position(*start.tolist())
        if not later:
            return self._runs(position, self._stream.steps_left(position))
        epoch = position.epoch + int(later)
        return self._runs(Position(epoch), self._stream.epoch_steps(epoch))

    def _runs(self, position: Position, steps: int) -> Array:
        runs = self._stream.collator.runs(
            self._stream.sharded(position), self._stream.share(position)[:steps]
        )
        rows = [(*astuple(replace(position, step=position.step + r.start)), r.stop - r.start) for r in runs]
        return np.array(rows, np.int64).reshape(-1, 5)


def _call(function: Callable[..., Array], *inputs: Any) -> Any:
    return tf.numpy_function(function, inputs, tf.int64)


def _once(function: Callable[[], Array]) -> Any:
    return tf.data.Dataset.range(1).map(lambda _: _call(function))


def _batches(stream: RankBatches, runs: Any, ahead: int) -> Any:
    """The batches of a dataset of runs, with `ahead` windows kept ready."""
    specs = stream.specs

    def collate(run: Array) -> list[Array]:
        """For each key in turn, the batches' values end to end, and each batch's shape."""
        *numbers, steps = run.tolist()
        columns = stream.columns(Position(*numbers), steps)
        parts = []
        for key in specs:
            shapes = np.array([array.shape for array in columns[key]], np.int64)
            parts += [np.concatenate(columns[key], axis=None), shapes]
        return parts

    def split(*parts: Any) -> Any:
        values, places = dict(zip(specs, parts[::2], strict=True)), {}
        for key, shapes in zip(specs, parts[1::2], strict=True):
            shapes.set_shape([None, len(specs[key].shape)])
            sizes = tf.reduce_prod(shapes, axis=1, keepdims=True)
            places[key] = (tf.cumsum(sizes, exclusive=True), sizes, shapes)

        def cut(place: dict[str, Any]) -> dict[str, Any]:
            batch = {}
            for key, (begin, size, shape) in place.items():
                flat = tf.slice(values[key], begin, size)
                batch[key] = tf.reshape(flat, shape) if len(specs[key].shape) != 1 else flat
                batch[key].set_shape(specs[key].shape)
            return batch

        return tf.data.Dataset.from_tensor_slices(places).map(cut)

    types = [dtype for spec in specs.values() for dtype in (tf.as_dtype(spec.dtype), tf.int64)]
    windows = runs.map(lambda run: tuple(tf.numpy_function(collate, [run], types)))
    if not ahead:
        return windows.flat_map(split)
    return windows.prefetch(ahead).flat_map(split).prefetch(_READY_BATCHES)
