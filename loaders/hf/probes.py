"""Two trials of a model on a few tokens, made once before it is trusted.

A model takes unknown keywords without a word, so only its output shows whether it heeds them.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from loaders.batching.settings import Batching
from loaders.core import Corpus
from loaders.frameworks.torch import tensors
from loaders.hf.inputs import IGNORED, Architecture, ModelInputs, Tensors
from loaders.loader import Loader

_LENGTH = 5
#: The share of the logits' spread by which rounding may move one. It allows for bfloat16.
_ROUNDING = 0.1


def check_packing(model: Any, architecture: Architecture, ids: Any) -> None:
    """Refuse a model whose logits for an example in a packed row are not its logits alone.

    `ids` are tokens that the model knows, on its device.
    """
    examples = np.resize(ids.unique().cpu().numpy(), (4, _LENGTH))
    convert = ModelInputs(architecture, "input_ids", "labels")

    def inputs_of(batching: Batching) -> tuple[Tensors, Any]:
        corpus = Corpus.from_sequences(input_ids=list(examples), labels=list(examples))
        (batch,) = Loader(corpus, batching, rank=0, world_size=1, prefetch=0)
        inputs = {key: values.to(ids.device) for key, values in convert(tensors(batch)).items()}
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
        alone = model(**padded)["logits"].float()[padded_order]
        try:
            together = model(**packed)["logits"].float()
        except (TypeError, IndexError, RuntimeError, ValueError) as error:
            raise ValueError(refusal) from error
        moved = (together.reshape(alone.shape)[packed_order] - alone).abs().max()
        if moved > _ROUNDING * (alone.max() - alone.min()) / 2 or _leaks(model, packed, together):
            raise ValueError(refusal)


def _leaks(model: Any, packed: Tensors, logits: Any) -> bool:
    """Whether changing a row's first example moves its second. An untrained model may do so very slightly.

    The other row shows how much rounding alone moves, as where experts are given other groups of tokens.
    """
    moves = []
    for row in range(2):
        ids = packed["input_ids"].clone()
        ids[row, :_LENGTH] = torch.where(ids[row, :_LENGTH] == ids.min(), ids.max(), ids.min())
        changed = model(**packed | {"input_ids": ids})["logits"].float()
        moves.append((changed - logits)[:, _LENGTH:].abs().amax((1, 2)).tolist())
    return bool(min(moves[0][0], moves[1][1]) > 4 * max(moves[0][1], moves[1][0]))


def heeds_shift_labels(model: Any, ids: Any) -> bool:
    """Whether the model scores `shift_labels` in place of `labels`. With no label at all, a mean is NaN."""
    ids = ids[:1, :2].contiguous()
    with _trial(model):
        try:
            outputs = model(input_ids=ids, labels=torch.full_like(ids, IGNORED), shift_labels=ids)
        except TypeError:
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
