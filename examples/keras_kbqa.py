"""Answer questions from their words alone: `python examples/keras_kbqa.py [--data PATH]`."""

from typing import Any

import keras
import typer

import loaders


def main(data: str = "demo:kbqa", epochs: int = 5) -> list[float]:
    corpus = loaders.load(data, "kbqa", on_error="skip", per_answer=True)["train"]
    loader = loaders.Loader(corpus, loaders.Batching(batch_size=64), masks=True)
    names = len(corpus.fields["question"].vocab or ())

    # Id 0 is an entity, so `mask_zero` would hide it: the mask comes from the loader.
    question, real = keras.Input([None], dtype="int32"), keras.Input([None], dtype="bool")
    x = keras.layers.GlobalAveragePooling1D()(keras.layers.Embedding(names, 64)(question), mask=real)
    model = keras.Model([question, real], keras.layers.Dense(names)(x))

    def for_fit(batch: dict[str, Any]) -> tuple[Any, Any]:
        return (batch["question"], batch["question_mask"]), batch["answers"][:, 0]

    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    # XLA would compile anew for every width.
    model.compile(keras.optimizers.Adam(1e-2), loss, jit_compile=False)
    history = model.fit(loader.to_tf().map(for_fit), epochs=epochs, shuffle=False, verbose=2)
    return list(history.history["loss"])


if __name__ == "__main__":
    typer.run(main)
