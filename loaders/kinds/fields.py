"""What the fields of a corpus are to each other."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from loaders.core import Corpus, Field
from loaders.core.segments import Segments
from loaders.core.sides import is_paired
from loaders.core.tokens import is_shifted
from loaders.kinds.conversations import is_chat


def spelled_fields(corpus: Corpus) -> list[str]:
    """Those that say something of their own: lm's inputs repeat its targets, and chat's labels its inputs."""
    fields = corpus.fields
    if is_chat(corpus):
        return [name for name, field in fields.items() if not field.ignores]
    return [name for name in fields if not (name == "inputs" and is_shifted(fields))]


def loss_fields(corpus: Corpus) -> list[str]:
    """The field of tokens that the model learns to write, if names or values show it. A pair has two."""
    tokens = {name: field for name, field in corpus.fields.items() if field.is_tokens}
    masked = [name for name, field in tokens.items() if field.ignores]
    named: list[str] = [name for name in ("labels", "targets", "target") if name in tokens]
    return masked if is_paired(tokens) else (masked or named)[:1]


def is_unended_text(corpus: Corpus) -> bool:
    """Whether it is one text without a label, and some rows do not end in EOS. Ids are no text."""
    field, *others = corpus.fields.values()
    if others or corpus.label is not None or not (field.is_tokens and field.is_text):
        return False
    return bool(((without_eos(field).lengths == field.lengths) & (field.lengths > 0)).any())


def spells_unknown(field: Field) -> bool:
    """Whether its text has <unk> as a word, which then takes no further id."""
    return bool(pc.equal(field.token_table.filter(field.counts > 0), "<unk>").true_count)


def without_eos(field: Field) -> Field:
    """Rows as `Field.text` gives them, so that "os" is not found in every end mark."""
    eos = field.vocab.eos_id if field.vocab is not None else None
    if eos is None or not isinstance(field.values, np.ndarray | Segments) or not len(field.values):
        return field
    last = field.values[np.maximum(field.starts + field.lengths - 1, 0)]
    ends = (last if field.model_ids is None else field.model_ids[last]) == eos
    return replace(field, lengths=field.lengths - (ends & (field.lengths > 0)))
