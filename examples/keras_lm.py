"""A word language model on packed rows: `python examples/keras_lm.py [--data PATH]`.

Every batch has one shape, so XLA compiles the step once.
"""

from typing import Any

import keras
import tensorflow as tf
import typer

import loaders

ROW, WIDTH = 64, 64


def main(data: str = "demo:lm", epochs: int = 5) -> list[float]:
    corpus = next(iter(loaders.load(data, "lm", on_error="skip").values()))
    batching = loaders.Batching(batch_size=8, pack=ROW, max_length=ROW, fixed_shapes=True)
    loader = loaders.Loader(corpus, batching, masks=True)
    print(loader.ledger)
    words = len(corpus.fields["inputs"].vocab or ())

    ids, positions, segments = (keras.Input([ROW], dtype="int32") for _ in range(3))
    x = keras.layers.Embedding(words, WIDTH)(ids) + keras.layers.Embedding(ROW, WIDTH)(positions)
    # A word attends to the earlier words of its own line, never to the other lines in its row.
    same_line = keras.ops.equal(segments[:, :, None], segments[:, None, :])
    x += keras.layers.MultiHeadAttention(4, WIDTH // 4)(x, x, attention_mask=same_line, use_causal_mask=True)
    model = keras.Model([ids, positions, segments], keras.layers.Dense(words)(x))

    def for_fit(batch: dict[str, Any]) -> tuple[Any, Any, Any]:
        inputs = batch["inputs"], batch["inputs_positions"], batch["inputs_segment_ids"]
        return inputs, batch["targets"], tf.cast(batch["targets_mask"], tf.float32)

    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="mean_with_sample_weight")
    model.compile(keras.optimizers.Adam(1e-2), loss)
    history = model.fit(loader.to_tf().map(for_fit), epochs=epochs, shuffle=False, verbose=2)
    return list(history.history["loss"])


if __name__ == "__main__":
    typer.run(main)
