"""Text to tokens, and tokens to ids, for every corpus kind. `open_tokenizer` knows each tokenizer."""

from __future__ import annotations

import os
from pathlib import Path

from loaders.core import DataError
from loaders.io.access import allowed, existing, option_place
from loaders.tokenizers.base import Characters, Tokenizer, Whitespace
from loaders.tokenizers.config import CONFIGS
from loaders.tokenizers.hub import fetch, is_hub_name
from loaders.tokenizers.pretrained import Pretrained

BUILT_IN: dict[str, Tokenizer] = {"whitespace": Whitespace(), "character": Characters()}

# XLM-R and Marian number the pieces of their SentencePiece models anew, so those files are not listed.
_MODELS = ("tokenizer.json", "tokenizer.model", "spiece.model")


def open_tokenizer(choice: str, corpus: Path) -> Tokenizer:
    """A built-in tokenizer, a file, a model's folder or a name on the Hub, for the corpus at that path."""
    if choice in BUILT_IN:
        return BUILT_IN[choice]
    path = option_place(corpus, choice)
    if not os.path.lexists(path) and is_hub_name(choice):
        model, *configs = fetch(choice, _MODELS, CONFIGS)
        return Pretrained(model, tuple(configs), choice)
    if allowed(path).is_dir():
        if not (found := [path / name for name in _MODELS if (path / name).is_file()]):
            cause = f"This folder holds no {' or '.join(_MODELS)}. Save the model's tokenizer there first."
            raise DataError(cause, str(path), code="not-found")
        path = found[0]
    # Any project may have a config.json, so that counts only in a model's folder.
    beside = (path.with_name(name) for name in CONFIGS[path.name not in _MODELS :])
    return Pretrained(existing(path, "tokenizer file"), tuple(allowed(f) for f in beside if f.is_file()))
