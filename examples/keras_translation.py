"""A small encoder and decoder with attention: `python examples/keras_translation.py [--data PATH]`.

PATH may be a recipe, also that of a blend of language pairs.
"""

from typing import Any

import keras
import tensorflow as tf
import typer

import loaders

WIDTH = 64


def main(data: str = "demo:translation", epochs: int = 5) -> list[float]:
    if data.endswith(".toml"):
        loader = loaders.Loader.from_recipe(data, masks=True)
    else:
        corpus = loaders.load(data, "translation", on_error="skip")["train"]
        loader = loaders.Loader(
            corpus, loaders.Batching(max_tokens=512, buckets=6, max_length=256), masks=True
        )
    fields = loader.corpus.fields
    source_words, target_words = (len(fields[side].vocab or ()) for side in ("source", "target"))

    source, previous = (keras.Input([None], dtype="int32") for _ in range(2))
    real = keras.Input([None], dtype="bool")
    memory = keras.layers.Embedding(source_words, WIDTH)(source)
    x = keras.layers.Embedding(target_words, WIDTH)(previous)
    x = keras.layers.Conv1D(WIDTH, 3, padding="causal", activation="relu")(x)
    x += keras.layers.MultiHeadAttention(4, WIDTH // 4)(x, memory, attention_mask=real[:, None, :])
    model = keras.Model([source, real, previous], keras.layers.Dense(target_words)(x))

    def for_fit(batch: dict[str, Any]) -> tuple[Any, Any, Any]:
        inputs = batch["source"], batch["source_mask"], tf.pad(batch["target"][:, :-1], [[0, 0], [1, 0]])
        return inputs, batch["target"], tf.cast(batch["target_mask"], tf.float32)

    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="mean_with_sample_weight")
    # XLA would compile anew for every shape. With fixed_shapes=True it would compile once a bucket.
    model.compile(keras.optimizers.Adam(1e-2), loss, jit_compile=False)
    history = model.fit(loader.to_tf().map(for_fit), epochs=epochs, shuffle=False, verbose=2)
    return list(history.history["loss"])


if __name__ == "__main__":
    typer.run(main)
