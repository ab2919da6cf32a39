"""Trials of a model on a few tokens, made once before it is trusted.

A model takes unknown keywords without a word, so only its output shows whether it heeds them.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from accelerate.utils import send_to_device

from loaders.batching.settings import Batching
from loaders.core import Corpus
from loaders.frameworks.torch import tensors
from loaders.hf.inputs import IGNORED, Architecture, ModelInputs, Tensors, text_config
from loaders.loader import Loader

_LENGTH = 5
#: The share of the logits' spread by which rounding may move one. It allows for bfloat16.
_ROUNDING = 0.1
#: The share of what a token does to its own logits that it may do to earlier ones.
_READING_AHEAD = 1e-4


def check_pack_width(model: Any, architecture: Architecture, pack: int) -> None:
    """Refuse packing where the model's settings rule it out in a way that a few tokens would not show."""
    if getattr(getattr(model, "active_peft_config", None), "is_prompt_learning", False):
        raise ValueError(
            "Prompt tuning puts its virtual tokens before each row, so only the first example of a packed "
            "row would have them. Batch without pack."
        )
    # Llama 4 scales queries and cuts attention into chunks by a token's place in the row, not its position.
    config, limits = text_config(model), {}
    if getattr(config, "attn_temperature_tuning", False) and not all(getattr(config, "no_rope_layers", [0])):
        limits["floor_scale"] = int(config.floor_scale) - 1
    if "chunked_attention" in (getattr(config, "layer_types", None) or ()):
        limits["attention_chunk_size"] = config.attention_chunk_size
    for name, limit in sorted(limits.items(), key=lambda item: item[1]):
        if pack > limit or architecture.is_flash:
            attention = ' with attn_implementation="sdpa"' if architecture.is_flash else ""
            raise ValueError(
                f"{architecture.name} treats the tokens of a row differently from its {name} on, whichever "
                f"example they are of. Set pack to at most {limit}{attention}, or batch without pack."
            )


def check_packing(model: Any, architecture: Architecture, ids: Any) -> None:
    """Refuse a model whose logits for an example in a packed row are not its logits alone.

    `ids` are tokens that the model knows, on its device.
    """
    examples = np.resize(ids.unique().cpu().numpy(), (4, _LENGTH))
    convert = ModelInputs(architecture, "input_ids", "labels")

    def inputs_of(batching: Batching) -> tuple[Tensors, Any]:
        corpus = Corpus.from_sequences(input_ids=list(examples), labels=list(examples))
        (batch,) = Loader(corpus, batching, rank=0, world_size=1, prefetch=0)
        inputs = send_to_device(convert(tensors(batch)), ids.device)
        if architecture.shape != "encoder-decoder":
            del inputs["labels"]
        return inputs, np.argsort(batch["index"])

    refusal = (
        f"{architecture.name} does not keep the examples of a packed row apart with its present attention "
        'and cache settings. Batch without pack, or try attn_implementation="sdpa" and use_cache=False.'
    )
    padded, padded_order = inputs_of(Batching(batch_size=4))
    packed, packed_order = inputs_of(Batching(batch_size=2, pack=2 * _LENGTH))
    with _trial(model):
        alone = model(**padded)["logits"].float()
        try:
            together = model(**packed)["logits"].float().reshape(alone.shape)
        except (TypeError, IndexError, RuntimeError, ValueError) as error:
            raise ValueError(refusal) from error
        if (together[packed_order] - alone[padded_order]).abs().max() > _ROUNDING * _spread(alone):
            raise ValueError(refusal)
        # An untrained model may mix examples very slightly. Padded rows show how much rounding alone moves
        # them, as where experts are given other groups of tokens.
        leak = min(_moves(model, packed, together, first)[first + 1] for first in (0, 2))
        noise = max(np.delete(_moves(model, padded, alone, first), first).max() for first in (0, 2))
        if leak > 4 * max(noise, torch.finfo(torch.float32).eps * _spread(alone)):
            raise ValueError(refusal)


def _spread(logits: Any) -> float:
    return float(logits.max() - logits.min()) / 2


def _moves(model: Any, inputs: Tensors, logits: Any, example: int) -> Any:
    """How far the `logits` of each example move when one example is given other tokens."""
    ids = inputs["input_ids"].clone()
    tokens = ids.view(-1, _LENGTH)[example]
    tokens.copy_(torch.where(tokens == ids.min(), ids.max(), ids.min()))
    changed = model(**inputs | {"input_ids": ids})["logits"].float().reshape(logits.shape)
    return (changed - logits).abs().amax((1, 2)).cpu().numpy()


def shifts_labels(model: Any, architecture: Architecture, ids: Any) -> bool:
    """Whether a decoder's own loss scores each label against the step before it. BART's does not.

    Only the last step is given a label, and then another. The loss changes by the difference of their logits
    at the step that is scored, whatever other terms it has. A model that does not shift, and also reads
    ahead, is refused.
    """
    low, high = torch.cat([ids.flatten(), ids.new_tensor([0, 1])]).unique()[-2:].tolist()

    def run(last: int, label: int) -> Any:
        tokens = ids.new_tensor([[high, low, last]])
        labels = ids.new_tensor([[IGNORED, IGNORED, label]])
        return model(input_ids=tokens, attention_mask=torch.ones_like(tokens), labels=labels)

    with _trial(model):
        if (logits := run(high, high).get("logits")) is None:
            return True  # A fused loss, which is made for models that shift.
        before, own = logits[0, -2:].float()
        contrast = (own - before).nan_to_num(0, 0, 0)
        one, other = int(contrast.argmax()), int(contrast.argmin())
        change = run(high, other)["loss"].float() - run(high, one)["loss"].float()
        if (change - before[one] + before[other]).abs() < (change - own[one] + own[other]).abs():
            return True
        moved = (run(low, high)["logits"] - logits)[0].float().nan_to_num(0, 0, 0).abs()
    if moved[:-1].max() > _READING_AHEAD * moved[-1].max():
        raise ValueError(
            f"{architecture.name} sees the tokens that follow each step, so it would learn to copy them. "
            "Use a causal model, or to_dataloader() in a loop of your own."
        )
    return False


def heeds_shift_labels(model: Any, ids: Any) -> bool:
    """Whether the model scores `shift_labels` in place of `labels`. With no label at all, a mean is NaN."""
    ids = ids[:1, :2].contiguous()
    with _trial(model):
        try:
            outputs = model(input_ids=ids, labels=torch.full_like(ids, IGNORED), shift_labels=ids)
        except (TypeError, RuntimeError, ValueError):
            return False
    return bool(outputs["loss"].isfinite() and outputs["loss"] > 0)


@contextmanager
def _trial(model: Any) -> Iterator[None]:
    training = model.training
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        model.train(training)
