"""Real corpora, from a recipe to a falling loss on packed rows, in the few lines that a user writes."""

import pytest

import loaders
from loaders import Batching
from loaders.recipe import Recipe

pytest.importorskip("transformers")

CHAT = """
import loaders
from transformers import LlamaConfig, LlamaForCausalLM, TrainingArguments
model = LlamaForCausalLM(LlamaConfig(vocab_size=49152, hidden_size=16, intermediate_size=16,
                                     num_hidden_layers=1, num_attention_heads=2))
args = TrainingArguments("out", max_steps=20, learning_rate=0.03, logging_steps=5, use_cpu=True)
trainer = loaders.hf.Trainer(model, args, train_loader=loaders.Loader.from_recipe("recipe.toml"))
trainer.train()
"""

TRANSLATION = """
import loaders
from transformers import Seq2SeqTrainingArguments, T5Config, T5ForConditionalGeneration
config = T5Config(d_model=16, d_ff=16, num_layers=1, num_heads=1, decoder_start_token_id=0)
model = T5ForConditionalGeneration(config)
args = Seq2SeqTrainingArguments("out", max_steps=20, learning_rate=0.1, logging_steps=5, use_cpu=True)
trainer = loaders.hf.Seq2SeqTrainer(model, args, train_loader=loaders.Loader.from_recipe("recipe.toml"))
trainer.train()
"""


@pytest.mark.parametrize(
    ("path", "tokenizer", "options", "code"),
    [
        ("chat/sharegpt.json", "HuggingFaceTB/SmolLM2-135M-Instruct", {}, CHAT),
        ("translation/ntrex", "google-t5/t5-small", {"source": "eng", "target": "deu"}, TRANSLATION),
    ],
    ids=["sharegpt", "ntrex"],
)
def test_the_loss_falls_within_ten_lines(
    real_data, hub, tmp_path, monkeypatch, path, tokenizer, options, code
):
    dataset = loaders.load(real_data / path, tokenizer=hub(tokenizer), **options)
    Recipe.of(dataset, Batching(batch_size=1, pack=256, max_length=256)).save(tmp_path / "recipe.toml")
    monkeypatch.chdir(tmp_path)
    exec(code, script := {})

    losses = [entry["loss"] for entry in script["trainer"].state.log_history if "loss" in entry]
    assert losses[-1] < 0.9 * losses[0]
    assert len(code.strip().splitlines()) <= 10
