"""DPO from our own batches: `python examples/torch_dpo.py --data pairs.jsonl --pretrained MODEL`.

Without arguments, a tiny random model learns the demo's preferences.
"""

from copy import deepcopy
from typing import Any

import torch
import transformers
import typer

import loaders


def log_probability(model: Any, batch: dict[str, torch.Tensor], side: str) -> torch.Tensor:
    """Of each row's answer. Padding follows the tokens, so a causal model needs no mask."""
    logits = model(batch[f"{side}_input_ids"].long()).logits[:, :-1].float()
    labels = batch[f"{side}_labels"][:, 1:].long()
    return -torch.nn.functional.cross_entropy(logits.transpose(1, 2), labels, reduction="none").sum(1)


def dpo_loss(model: Any, reference: Any, batch: dict[str, torch.Tensor], beta: float = 0.1) -> torch.Tensor:
    margin = log_probability(model, batch, "chosen") - log_probability(model, batch, "rejected")
    with torch.no_grad():
        usual = log_probability(reference, batch, "chosen") - log_probability(reference, batch, "rejected")
    return -torch.nn.functional.logsigmoid(beta * (margin - usual)).mean()


def main(data: str = "demo:preference", pretrained: str | None = None, epochs: int = 3) -> list[float]:
    corpus = next(iter(loaders.load(data, tokenizer=pretrained).values()))
    loader = loaders.Loader(corpus, loaders.Batching(batch_size=8, buckets=4))

    transformers.set_seed(0)
    if pretrained is None:
        words = len(corpus.fields["chosen_input_ids"].vocab or ())
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=words, **sizes))
    else:
        model = transformers.AutoModelForCausalLM.from_pretrained(pretrained, dtype=torch.float32)
    reference = deepcopy(model.eval())  # Dropout would make the two differ by chance.
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-6 if pretrained else 3e-3)

    means = []
    for epoch in range(epochs):
        losses = []
        for batch in loader.to_torch():
            loss = dpo_loss(model, reference, batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        means.append(sum(losses) / len(losses))
        print(f"epoch {epoch}: loss {means[-1]:.3f}")
    return means


if __name__ == "__main__":
    typer.run(main)
