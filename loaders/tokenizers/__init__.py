"""Text to tokens, and tokens to ids, for every corpus kind. `open_tokenizer` knows each tokenizer."""

from __future__ import annotations

from pathlib import Path

from loaders.core import Vocab
from loaders.tokenizers.base import Characters, Tokenizer, Whitespace
from loaders.tokenizers.pretrained import Pretrained
from loaders.tokenizers.subword import Subwords

BUILT_IN: dict[str, Tokenizer] = {"whitespace": Whitespace(), "character": Characters()}


def open_tokenizer(choice: str | Path, vocab: Vocab | None = None) -> Tokenizer:
    """The tokenizer of that name or in that file. A vocabulary of subwords splits text its own way."""
    if vocab is not None and vocab.style == "subword":
        return Subwords.of(vocab)
    return BUILT_IN[choice] if isinstance(choice, str) else Pretrained(choice)
