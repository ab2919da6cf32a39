"""CTC on a recipe's features, with masking: `python examples/torch_ctc.py --recipe recipe.toml`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from torch import nn

import loaders

DEMO = Path(__file__).with_name("speech_recipe.toml")
STRIDE = 2


def mask_times(batch: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    for feats, length in zip(batch["feats"], batch["feats_length"], strict=True):
        start = rng.integers(max(length, 1))
        feats[start : start + length // 20] = 0
    return batch


def main(recipe: Path = DEMO, split: str | None = None, epochs: int = 5) -> list[float]:
    loader = loaders.Loader.from_recipe(recipe, split, transform=mask_times)
    width = loader.corpus[0]["feats"].shape[1]
    blank = len(loader.corpus.fields["labels"].vocab or ())  # the id after the last

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    layers = nn.Conv1d(width, 64, 11, STRIDE, 5), nn.ReLU(), nn.Conv1d(64, blank + 1, 5, padding=2)
    model = nn.Sequential(nn.BatchNorm1d(width), *layers).to(device)
    optimizer, ctc = torch.optim.Adam(model.parameters(), 3e-3), nn.CTCLoss(blank, zero_infinity=True)

    history, batches = [], loader.to_dataloader()
    for epoch in range(epochs):
        losses = []
        for batch in batches:
            scores = model(batch["feats"].to(device).transpose(1, 2)).permute(2, 0, 1).log_softmax(-1)
            frames = batch["feats_length"] // STRIDE
            loss = ctc(scores, batch["labels"].to(device), frames, batch["labels_length"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        history.append(float(np.mean(losses)))
        print(f"epoch {epoch}: loss {history[-1]:.3f}")
    return history


if __name__ == "__main__":
    typer.run(main)
