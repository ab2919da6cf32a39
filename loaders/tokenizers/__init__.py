"""Text to tokens, and tokens to ids, for every corpus kind. `open_tokenizer` knows each tokenizer."""

from __future__ import annotations

import os
from pathlib import Path

from loaders.core import DataError
from loaders.io.access import allowed, existing, option_place
from loaders.io.addresses import Address
from loaders.tokenizers.base import Characters, Tokenizer, Whitespace
from loaders.tokenizers.config import MODEL_CONFIG, configs_in
from loaders.tokenizers.hub import fetch, is_hub_name, lack_of
from loaders.tokenizers.pretrained import Pretrained

BUILT_IN: dict[str, Tokenizer] = {"whitespace": Whitespace(), "character": Characters()}

# XLM-R and Marian number the pieces of their SentencePiece models anew, so those files are not listed.
_MODELS = ("tokenizer.json", "tokenizer.model", "spiece.model")


def open_tokenizer(choice: str, corpus: Path) -> Tokenizer:
    """A built-in tokenizer, a file, a model's folder or a name on the Hub, for the corpus at that path."""
    if choice in BUILT_IN:
        return BUILT_IN[choice]
    path = option_place(corpus, choice)
    is_there = allowed(path).exists() if isinstance(path, Address) else os.path.lexists(path)
    if not is_there and is_hub_name(choice):
        model, *configs = fetch(choice, _MODELS)
        return Pretrained(model, tuple(configs), choice)
    if allowed(path).is_dir():
        if not (found := [path / name for name in _MODELS if (path / name).is_file()]):
            raise DataError(f"This folder holds {lack_of(_MODELS)}", str(path), code="not-found")
        path = found[0]
    existing(path, "tokenizer file")
    # Any project may have a config.json, so that counts only in a model's folder.
    names = [name for name in configs_in(path.parent) if name != MODEL_CONFIG or path.name in _MODELS]
    return Pretrained(path, tuple(existing(path.parent / name, "file") for name in names))
