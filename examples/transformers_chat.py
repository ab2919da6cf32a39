"""A small chat model on packed rows: `python examples/transformers_chat.py --recipe recipe.toml`.

Export the recipe from the app; the default is one for the demo. To fine-tune, give the recipe a model's
tokenizer and name that model with `--pretrained`.
"""

from pathlib import Path

import transformers
import typer

import loaders.hf

DEMO = Path(__file__).with_name("chat_recipe.toml")


def main(recipe: Path = DEMO, pretrained: str | None = None, epochs: int = 3) -> list[float]:
    loader = loaders.Loader.from_recipe(recipe)

    transformers.set_seed(0)
    if pretrained is None:
        words = len(loader.corpus.fields["input_ids"].vocab or ())
        sizes = {
            "hidden_size": 64,
            "intermediate_size": 128,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
        }
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=words, **sizes))
    else:
        model = transformers.AutoModelForCausalLM.from_pretrained(pretrained)

    args = transformers.TrainingArguments(
        num_train_epochs=epochs,
        learning_rate=5e-5 if pretrained else 3e-3,
        logging_strategy="epoch",
        save_strategy="no",
    )
    trainer = loaders.hf.Trainer(model, args, train_loader=loader)
    trainer.train()
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]


if __name__ == "__main__":
    typer.run(main)
