"""Text to tokens, and tokens to ids, for every corpus kind. `open_tokenizer` knows each tokenizer."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from loaders.core import Vocab
from loaders.formats.roles import is_unspaced
from loaders.tokenizers.base import Characters, Tokenizer, Whitespace
from loaders.tokenizers.pretrained import Pretrained
from loaders.tokenizers.subword import Subwords

BUILT_IN: dict[str, Tokenizer] = {"whitespace": Whitespace(), "character": Characters()}


def open_tokenizer(choice: str | Path, vocab: Vocab | None = None) -> Tokenizer:
    """The tokenizer of that name or in that file. A vocabulary of subwords splits text its own way."""
    if vocab is not None and vocab.style == "subword":
        return Subwords.of(vocab)
    return BUILT_IN[choice] if isinstance(choice, str) else Pretrained(choice)


def usual_tokenizer(sample: Sequence[str]) -> Tokenizer:
    """For text such as `sample`. Split on whitespace, unsegmented Chinese would be one token a sentence."""
    return BUILT_IN["character" if is_unspaced(sample) else "whitespace"]
