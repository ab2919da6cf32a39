"""A loader's dicts turned into the tuples of `loaders.classic`, inside the TensorFlow graph."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

Tensors = dict[str, Any]


def speech(batch: Tensors) -> tuple[Any, Any, Any]:
    labels, places = batch["labels"], tf.where(_real(batch, "labels"))
    sparse = tf.SparseTensor(places, tf.gather_nd(labels, places), tf.shape(labels, tf.int64))
    return batch["feats"], sparse, batch["feats_length"]


def translation(batch: Tensors) -> tuple[Any, Any, Any, Any]:
    labels, real = batch["target"], _real(batch, "target")
    shifted = tf.pad(labels, [[0, 0], [1, 0]])[:, :-1]
    return batch["source"], tf.where(real, shifted, tf.zeros_like(labels)), labels, tf.cast(real, tf.float32)


def pinyin(batch: Tensors) -> tuple[Any, Any]:
    return batch["pinyin"], batch["hanzi"]


def lm(vocab_size: int, batch: Tensors) -> tuple[Any, Any, Any]:
    places = tf.where(_real(batch, "targets"))
    count = tf.shape(places)[0]
    shape = tf.stack([*tf.unstack(tf.shape(batch["targets"], tf.int64)), vocab_size])

    def one_hot(ids: Any) -> Any:
        hot = tf.cast(tf.gather_nd(ids, places), tf.int64)[:, None]
        return tf.SparseTensor(tf.concat([places, hot], axis=1), tf.ones([count]), shape)

    return one_hot(batch["inputs"]), one_hot(batch["targets"]), count


def _real(batch: Tensors, field: str) -> Any:
    return tf.sequence_mask(batch[f"{field}_length"], tf.shape(batch[field])[1])
