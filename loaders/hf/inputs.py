"""A loader's batch as the keyword arguments of a Transformers model.

Packed rows for a decoder or an encoder have `position_ids` and no `attention_mask`: Transformers keeps
examples apart by their positions only if it is given no mask. With the examples [5, 6, 7] and [8, 9]:

    input_ids        5   6   7    8   9    0
    position_ids     0   1   2    0   1    0
    labels        -100   6   7 -100   9 -100      the first label is hidden, or 7 would predict 8

FlashAttention takes no mask, and sees packing only in a batch of one row. So there all rows become one,
without their padding, and `cu_seq_lens_q` and `cu_seq_lens_k` say where its examples lie: [0, 3, 5].

An encoder-decoder gives one mask to both its encoder and its cross-attention. So a packed pair gets a
slot as wide as its longer side, at the same place in the source's row and the target's.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch

from loaders.core import Corpus
from loaders.core.spelling import visible

Tensors = dict[str, Any]

#: The label of a step that has no loss.
IGNORED = -100

#: The fields that a model reads and those that it learns, by kind: chat or table, lm, and translation.
_PAIRS = (("input_ids", "labels"), ("inputs", "targets"), ("source", "target"))


@dataclass(frozen=True)
class Architecture:
    """What a batch must know of the model."""

    name: str
    shape: Literal["decoder", "encoder", "encoder-decoder"]
    dtype: Any
    start_id: int | None
    #: Whether its attention is one of the flash kind, which Transformers too knows by the name.
    is_flash: bool = False

    @classmethod
    def of(cls, model: Any) -> Architecture:
        config, dtype = getattr(model, "config", None), getattr(model, "dtype", torch.float32)
        name, start_id = type(model).__name__, getattr(config, "decoder_start_token_id", None)
        if getattr(config, "is_encoder_decoder", False):
            return cls(name, "encoder-decoder", dtype, start_id)
        is_flash = "flash" in (getattr(text_config(model), "_attn_implementation", None) or "")
        generates = not hasattr(model, "can_generate") or model.can_generate()
        return cls(name, "decoder" if generates else "encoder", dtype, None, is_flash)

    def scored(self, inputs: Mapping[str, Any]) -> Any:
        """For each step of the logits, the label that it is scored against."""
        if "shift_labels" in inputs:
            return inputs["shift_labels"]
        if self.shape != "decoder":
            return inputs["labels"]
        return torch.nn.functional.pad(inputs["labels"][:, 1:], (0, 1), value=IGNORED)


@dataclass(frozen=True)
class ModelInputs:
    """A DataLoader's `collate_fn`, for a model that reads the field `reads` and learns the field `learns`."""

    model: Architecture
    reads: str
    learns: str

    @classmethod
    def of(cls, corpus: Corpus, model: Architecture) -> ModelInputs:
        """Choose the fields, or say why this corpus cannot train this model."""
        if corpus.label is not None:
            raise ValueError(
                f"The data has a label, but {model.name} does not classify. Use "
                "AutoModelForSequenceClassification, or set the option label=none to train on the text alone."
            )
        names = [name for name, field in corpus.fields.items() if field.is_tokens]
        alone = (names[0], names[0]) if len(names) == 1 else None
        if (pair := next((pair for pair in _PAIRS if set(pair) <= set(names)), alone)) is None:
            raise ValueError(
                "A Trainer takes token ids in one field, or in input_ids and labels, inputs and targets, or "
                f"source and target. This corpus has {visible(', '.join(corpus.fields))}. Choose with the "
                "option columns, or use to_dataloader() in a loop of your own."
            )
        shapes = {"targets": "decoder", "target": "encoder-decoder", "labels": model.shape}
        needed = "decoder" if pair == alone else shapes[pair[1]]
        if model.shape != needed:
            raise ValueError(
                f"A corpus of {visible(' and '.join(dict.fromkeys(pair)))} trains a model of the shape "
                f"{needed}, but {model.name} is of the shape {model.shape}. Use another model, or a "
                "table of input_ids and labels."
            )
        uneven = np.flatnonzero(corpus.lengths(pair[0]) != corpus.lengths(pair[1]))
        if model.shape != "encoder-decoder" and len(uneven):
            file, line = corpus.place(int(uneven[0]))
            raise ValueError(
                f"{model.name} needs a label for each token, but {pair[0]} and {pair[1]} differ in length at "
                f"{visible(file)}:{line}. Give the tokens that have no loss the label {IGNORED}."
            )
        return cls(model, *pair)

    def __call__(self, batch: Tensors) -> Tensors:
        ids, real = batch[self.reads].long(), _real(batch, self.reads)
        labels = batch[self.learns].long().masked_fill(~_real(batch, self.learns), IGNORED)
        positions = batch.get(f"{self.reads}_positions")
        if positions is None:
            inputs = {"input_ids": ids, "attention_mask": real.long(), "labels": labels}
        elif self.model.shape == "encoder-decoder":
            return self._packed_pairs(batch)
        else:
            inputs = {"input_ids": ids, "position_ids": positions.long(), "labels": labels}
        if (self.reads, self.learns) == ("inputs", "targets"):
            # These are shifted already. Shifting `labels` again would leave out each line's last target.
            inputs |= {"labels": ids.masked_fill(~real, IGNORED), "shift_labels": labels}
        if positions is not None and self.model.shape == "decoder":
            inputs["labels"] = inputs["labels"].masked_fill(positions == 0, IGNORED)
        if positions is not None and self.model.is_flash:
            return _flattened(inputs, real)
        return inputs

    def _packed_pairs(self, batch: Tensors) -> Tensors:
        if self.model.start_id is None:
            raise ValueError(
                f"Each packed target begins with decoder_start_token_id, which the config of "
                f"{self.model.name} lacks. Set it; for T5 it is the padding id."
            )
        sides = {name: batch[f"{name}_segment_ids"].long() for name in (self.reads, self.learns)}
        rows, most = len(sides[self.reads]), max(int(segments.max()) for segments in sides.values())
        sizes = torch.zeros(rows, most + 1, dtype=torch.long)
        for segments in sides.values():
            sizes = sizes.maximum(torch.zeros_like(sizes).scatter_add(1, segments, segments.sign()))
        ends = sizes.cumsum(1)
        width = max(batch[self.reads].shape[1], int(ends.max()))
        steps = torch.arange(width)
        slots = torch.searchsorted(ends, steps.repeat(rows, 1), right=True)

        def placed(name: str, values: Any, fill: int) -> Any:
            row, step = sides[name].nonzero(as_tuple=True)
            start = (ends - sizes)[row, sides[name][row, step]]
            cells = torch.full((rows, width), fill)
            cells[row, start + batch[f"{name}_positions"][row, step]] = values[row, step].long()
            return cells

        labels = placed(self.learns, batch[self.learns], IGNORED)
        previous = labels.roll(1, 1)
        begins = (slots != slots.roll(1, 1)) | (steps == 0) | (previous == IGNORED)
        together = slots[:, :, None] == slots[:, None, :]
        sources = together & (placed(self.reads, sides[self.reads], 0) > 0)[:, None, :]
        # A step with nothing to attend to, as in padding, would give NaN.
        sources |= together & ~sources.any(2, keepdim=True)
        return {
            "input_ids": placed(self.reads, batch[self.reads], self.model.start_id),
            "attention_mask": self._additive(sources),
            "decoder_input_ids": previous.masked_fill(begins, self.model.start_id),
            "decoder_attention_mask": self._additive(together.tril()),
            "labels": labels,
        }

    def _additive(self, allowed: Any) -> Any:
        """A [rows, 1, queries, keys] mask in the form that eager attention and SDPA both take."""
        dtype = self.model.dtype
        return torch.zeros(allowed.shape, dtype=dtype).masked_fill(~allowed, torch.finfo(dtype).min)[:, None]


def is_packed(inputs: Mapping[str, Any]) -> bool:
    return "position_ids" in inputs or "decoder_attention_mask" in inputs


def text_config(model: Any) -> Any:
    """The configuration of the part that reads text, if the model has any."""
    config = getattr(model, "config", None)
    return config.get_text_config() if config is not None and hasattr(config, "get_text_config") else config


def _flattened(inputs: Tensors, real: Any) -> Tensors:
    """Packed rows as one, with the keys and types of Transformers' `DataCollatorWithFlattening`."""
    row = {key: values[real][None] for key, values in inputs.items()}
    positions = row["position_ids"][0]
    edges = torch.cat([(positions == 0).nonzero()[:, 0], torch.tensor([len(positions)])]).int()
    longest = int(positions.max()) + 1
    lengths = {"cu_seq_lens_q": edges, "cu_seq_lens_k": edges}
    return row | lengths | {"max_length_q": longest, "max_length_k": longest}


def _real(batch: Tensors, name: str) -> Any:
    return torch.arange(batch[name].shape[1]) < batch[f"{name}_length"][:, None]
