"""Letters from MFCC frames with CTC: `python examples/keras_speech.py [--data PATH]`."""

from typing import Any

import keras
import tensorflow as tf
import typer

from loaders import classic

STRIDE = 2


def ctc(inputs: list[Any]) -> Any:
    """Each utterance's loss. One with too few frames for its letters counts as 0."""
    logits, labels, frames = inputs
    return tf.compat.v1.nn.ctc_loss(
        labels, logits, frames // STRIDE, time_major=False, ignore_longer_outputs_than_inputs=True
    )


def main(data: str = "demo:speech", epochs: int = 5) -> list[float]:
    batches = classic.speech(data, "train", batch_size=8, shortest_first=True, on_error="skip")
    width = batches.loader.corpus[0]["feats"].shape[1]

    feats = keras.Input([None, width])
    labels, frames = keras.Input([None], dtype="int32", sparse=True), keras.Input([], dtype="int32")
    x = keras.layers.LayerNormalization()(feats)
    x = keras.layers.Conv1D(64, 11, strides=STRIDE, padding="same", activation="relu")(x)
    x = keras.layers.Conv1D(64, 5, padding="same", activation="relu")(x)
    logits = keras.layers.Dense(batches.num_classes)(x)
    # Keras's own CTC loss takes label 0 for the blank, but here it is the letter A.
    losses = keras.layers.Lambda(ctc, output_shape=())([logits, labels, frames])
    model = keras.Model([feats, labels, frames], losses)

    model.compile(keras.optimizers.Adam(3e-3), lambda _, loss: loss, jit_compile=False)
    dataset = batches.to_tf().map(lambda *batch: (batch, batch[2]))
    return list(model.fit(dataset, epochs=epochs, shuffle=False, verbose=2).history["loss"])


if __name__ == "__main__":
    typer.run(main)
