"""Pinyin to hanzi, letter by letter: `python examples/keras_pinyin.py [--data PATH]`."""

from typing import Any

import keras
import tensorflow as tf
import typer

from loaders import classic


def main(data: str = "demo:pinyin", epochs: int = 20) -> list[float]:
    batches = classic.pinyin(data, batch_size=16, on_error="skip")
    codec = batches.codec
    model = keras.Sequential(
        [
            keras.layers.Embedding(len(codec.pinyin), 32),
            keras.layers.Conv1D(128, 9, padding="same", activation="relu"),
            keras.layers.Dense(len(codec.hanzi)),
        ]
    )

    def for_fit(batch: dict[str, Any]) -> tuple[Any, Any, Any]:
        return batch["pinyin"], batch["hanzi"], tf.sequence_mask(batch["hanzi_length"], dtype=tf.float32)

    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="mean_with_sample_weight")
    # XLA would compile anew for every width.
    model.compile(keras.optimizers.Adam(1e-2), loss, jit_compile=False)
    history = model.fit(batches.loader.to_tf().map(for_fit), epochs=epochs, shuffle=False, verbose=2)

    typed = "womenmingtianqu。"
    print(typed, codec.decode(model(codec.encode(typed)).numpy()[0, : len(typed)].argmax(-1)))
    return list(history.history["loss"])


if __name__ == "__main__":
    typer.run(main)
