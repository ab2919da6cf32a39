"""CTC on a recipe's features: `python examples/keras_ctc.py --recipe recipe.toml`."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
import typer

import loaders

DEMO = Path(__file__).with_name("speech_recipe.toml")
STRIDE = 2


def ctc(inputs: list[Any]) -> Any:
    """Each utterance's loss for a label. The blank is the last class. One that is too short counts as 0."""
    logits, frames, labels, counts = inputs
    sparse = tf.RaggedTensor.from_tensor(labels, lengths=counts).to_sparse()
    losses = tf.compat.v1.nn.ctc_loss(
        sparse, logits, frames // STRIDE, time_major=False, ignore_longer_outputs_than_inputs=True
    )
    return losses / tf.cast(tf.maximum(counts, 1), tf.float32)


def main(recipe: Path = DEMO, split: str | None = None, epochs: int = 5) -> list[float]:
    loader = loaders.Loader.from_recipe(recipe, split)
    shapes = {"feats_length": [], "labels": [None], "labels_length": []}
    inputs = {name: keras.Input(shape, dtype="int32", name=name) for name, shape in shapes.items()}
    feats = keras.Input([None, loader.corpus[0]["feats"].shape[1]], name="feats")

    x = keras.layers.LayerNormalization()(feats)
    x = keras.layers.Conv1D(64, 11, strides=STRIDE, padding="same", activation="relu")(x)
    logits = keras.layers.Conv1D(len(loader.corpus.fields["labels"].vocab or ()) + 1, 5, padding="same")(x)
    losses = keras.layers.Lambda(ctc, output_shape=())([logits, *inputs.values()])
    model = keras.Model({"feats": feats, **inputs}, losses)

    model.compile(keras.optimizers.Adam(3e-3), lambda _, loss: loss, jit_compile=False)
    dataset = loader.to_tf().map(lambda batch: ({n: batch[n] for n in ("feats", *inputs)}, batch["index"]))
    return list(model.fit(dataset, epochs=epochs, shuffle=False, verbose=2).history["loss"])


if __name__ == "__main__":
    typer.run(main)
