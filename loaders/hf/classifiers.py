"""A loader's batch as the keyword arguments of a model that gives each row one class or one score."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch

from loaders.core import Corpus
from loaders.core.field import IGNORED, LABEL
from loaders.core.spelling import count_of, listed, quote, visible
from loaders.hf.inputs import Tensors


def classifies(model: Any) -> bool:
    return any(cls.__name__.endswith("ForSequenceClassification") for cls in type(model).__mro__)


def has_label(labels: Any) -> Any:
    return ~labels.isnan() if labels.is_floating_point() else labels != IGNORED


def mean_loss(logits: Any, labels: Any, smoothing: float) -> Any:
    """Over the rows that have a label."""
    if not labels.is_floating_point():
        return torch.nn.functional.cross_entropy(logits.float(), labels, label_smoothing=smoothing)
    known = has_label(labels)
    return torch.nn.functional.mse_loss(logits.float().flatten()[known], labels[known])


@dataclass(frozen=True)
class PairTemplate:
    """How a tokenizer joins two texts, as BERT's does in [CLS] a [SEP] b [SEP]."""

    #: The ids that it puts before and after a text that stands alone.
    before: list[int]
    after: list[int]
    #: In order: which text a stretch is, or None for the tokenizer's own ids; those ids; and their types.
    parts: list[tuple[int | None, list[int], list[int]]]
    has_types: bool

    @classmethod
    def of(cls, tokenizer: Any) -> PairTemplate:
        alone, pair = tokenizer("a"), tokenizer("a", "b")
        own = [at for at, text in enumerate(alone.sequence_ids()) if text is not None]
        types = pair.get("token_type_ids", [0] * len(pair["input_ids"]))
        parts = []
        steps = zip(pair.sequence_ids(), pair["input_ids"], types, strict=True)
        for text, run in groupby(steps, lambda step: step[0]):
            _, ids, kinds = zip(*run, strict=True)
            parts.append((text, list(ids), list(kinds)))
        ids = alone["input_ids"]
        return cls(ids[: own[0]], ids[own[-1] + 1 :], parts, "token_type_ids" in pair)

    def joined(self, texts: Sequence[list[int]]) -> tuple[list[int], list[int]]:
        """The ids of a pair and their types, from the ids that each text has alone."""
        ids, types = list[int](), list[int]()
        for text, own, kinds in self.parts:
            if text is not None:
                own = texts[text][len(self.before) : len(texts[text]) - len(self.after)]
                kinds = kinds[:1] * len(own)
            ids += own
            types += kinds
        return ids, types


@dataclass(frozen=True)
class ClassifierInputs:
    """A DataLoader's `collate_fn`, for a model that reads one text or a pair."""

    reads: tuple[str, ...]
    regresses: bool
    #: A decoder finds each row's last token by this id.
    pad_id: int | None
    pair: PairTemplate | None = None

    @classmethod
    def of(cls, corpus: Corpus, model: Any, tokenizer: Any) -> ClassifierInputs:
        names = tuple(name for name, field in corpus.fields.items() if field.is_tokens)
        if not 1 <= len(names) <= 2:
            raise ValueError(
                "A classifier reads one text or a pair, but this corpus has "
                f"{visible(', '.join(corpus.fields))}. Choose with the option columns."
            )
        pair = _pair_template(corpus, names, tokenizer) if len(names) == 2 else None
        return cls(names, model.config.num_labels == 1, getattr(model.config, "pad_token_id", None), pair)

    def __call__(self, batch: Tensors) -> Tensors:
        if self.pair is None:
            inputs = {"input_ids": batch[self.reads[0]].long()}
            lengths = batch[f"{self.reads[0]}_length"]
        else:
            inputs, lengths = self._pairs(batch, self.pair)
        steps = torch.arange(inputs["input_ids"].shape[1])
        if self.pad_id is not None:
            inputs["input_ids"] = inputs["input_ids"].masked_fill(steps >= lengths[:, None], self.pad_id)
        # A row with nothing to attend to would give NaN.
        inputs["attention_mask"] = (steps < lengths.clamp(min=1)[:, None]).long()
        labels = batch.get(LABEL, torch.full((len(lengths),), IGNORED))
        if self.regresses:
            return {**inputs, "labels": labels.float().masked_fill(~has_label(labels), torch.nan)}
        return {**inputs, "labels": labels}

    def _pairs(self, batch: Tensors, template: PairTemplate) -> tuple[Tensors, Any]:
        sides = (
            [
                ids[:length]
                for ids, length in zip(batch[n].tolist(), batch[f"{n}_length"].tolist(), strict=True)
            ]
            for n in self.reads
        )
        ids, types = zip(*map(template.joined, zip(*sides, strict=True)), strict=True)
        rows = {"input_ids": ids, "token_type_ids": types} if template.has_types else {"input_ids": ids}
        inputs = {
            key: torch.nn.utils.rnn.pad_sequence([torch.tensor(row).long() for row in own], batch_first=True)
            for key, own in rows.items()
        }
        return inputs, torch.tensor(list(map(len, ids)))


def check_labels(corpus: Corpus, model: Any, trained: Corpus | None) -> None:
    """Raise unless the model's outputs stand for this corpus's labels. `trained` is the training corpus."""
    name, config = type(model).__name__, model.config
    if corpus.label is None:
        raise ValueError(f"{name} classifies, but the data has no label. Set the option label to a column.")
    if corpus is trained and len(corpus) and corpus.unlabelled.all():
        raise ValueError(f"{name} classifies, but no row of this split has a label. Train on another split.")
    if config.problem_type == "multi_label_classification":
        raise ValueError(f"The data has one label a row, but {name} takes several. Leave out problem_type.")
    count, classes, known = config.num_labels, corpus.classes, corpus.label[~corpus.unlabelled]
    are_names = not all(map(str.isdigit, classes)) or classes != tuple(map(str, range(len(classes))))
    if corpus.label.dtype.kind == "f":
        if count != 1:
            raise ValueError(
                f"The labels are scores, but {name} has {count:,} classes. Give it num_labels=1."
            )
    elif count == 1 and not are_names and (not classes or config.problem_type == "regression"):
        return
    elif known.min(initial=0) < 0:
        raise ValueError(
            f"{name} counts its classes from 0, but the data has the label {known.min()}. Renumber the "
            'labels, or give the model num_labels=1 and problem_type="regression".'
        )
    elif trained is not None and are_names and classes != trained.classes:
        raise ValueError(
            f"This data has the classes {_shown(classes)}, but the training data has "
            f"{_shown(trained.classes)}. Open their folder as one dataset, so that they are numbered alike."
        )
    elif known.max(initial=0) >= count or (
        classes and len(classes) != count and (are_names or corpus is trained)
    ):
        needed = len(classes) or int(known.max()) + 1
        other = "" if are_names else ', or num_labels=1 and problem_type="regression" to predict a number'
        raise ValueError(
            f"The data has {count_of(needed, 'class', 'classes')}, but {name} has {count:,}. "
            f"Give it num_labels={needed}{other}."
        )
    elif (own := tuple(config.id2label[at] for at in range(count))) != classes and set(own) == set(classes):
        raise ValueError(
            f"{name} numbers its classes as {_shown(own)}, but the data as {_shown(classes)}. "
            "Give it id2label=dict(enumerate(corpus.classes))."
        )


def _shown(classes: Sequence[str]) -> str:
    return listed(list(map(quote, classes)), 8) or "none"


def _pair_template(corpus: Corpus, names: Sequence[str], tokenizer: Any) -> PairTemplate:
    if not getattr(tokenizer, "is_fast", False):
        raise ValueError(
            f"To join {visible(' and '.join(names))} as the model expects, the Trainer needs its tokenizer. "
            "Give that as processing_class, or choose one text with the option columns."
        )
    template, vocab = PairTemplate.of(tokenizer), corpus.fields[names[0]].vocab
    own = tokenizer.get_vocab()
    if vocab is None or any(own.get(token) != at for at, token in enumerate(vocab.tokens) if token):
        raise ValueError(
            "The pairs were not read with the tokenizer in processing_class. Name it in the option tokenizer."
        )
    return template
