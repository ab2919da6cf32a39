"""What runs a user's tokenizer, and the model of a tokenizer.json. `pieces` and `alphabets` have others."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from loaders.core.arrays import Array
from loaders.core.field import hash_bytes
from loaders.core.spelling import Style
from loaders.tokenizers.vocabs import UNKNOWN_MARK

Ids = Sequence[int] | Array

_WORD = r"[^\W\u3400-\u9fff]+|\S"


class Model(ABC):
    #: By id.
    tokens: list[str]
    unk_id: int | None
    style: Style
    #: The special tokens that the file itself names, as a configuration would.
    named: dict[str, str]
    #: The tokens that it puts before and after each text.
    before: Sequence[str] = ()
    after: Sequence[str] = ()
    digest: int

    @abstractmethod
    def encode(self, texts: list[str], verbatim: bool) -> Sequence[Ids]:
        """The ids of each text. A `verbatim` one spells out its special tokens, and gets none added."""

    @abstractmethod
    def unknowns(self, text: str, count: int, verbatim: bool, pooled: bool) -> list[str]:
        """A spelling for each of the `count` unknown tokens of a text. See `Pretrained.pools_unknowns`."""


def tokens_by_id(ids: Mapping[str, int]) -> list[str]:
    """An id that no token has is spelled ""."""
    by_id = {at: token for token, at in ids.items()}
    if max(by_id, default=0) > 2 * len(by_id) + 1000:
        raise ValueError("its ids lie far past the size of its vocabulary")
    return [by_id.get(at, "") for at in range(max(by_id, default=0) + 1)]


class HuggingFace(Model):
    """Works with the tokenizers library before 1.0, which Transformers needs, and after."""

    def __init__(self, path: Path) -> None:
        import tokenizers

        settings = json.loads(path.read_bytes())
        # Padding is the batch's business, and truncation would cut rows silently.
        text = json.dumps(settings | {"padding": None, "truncation": None})
        tokenizer, self.digest = tokenizers.Tokenizer.from_str(text), hash_bytes(text.encode())
        self._tokenizer: Any = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._batch = getattr(self._tokenizer, "encode_batch_fast", self._tokenizer.encode_batch)
        ids = self._tokenizer.get_vocab()
        self.tokens = tokens_by_id(ids)
        model = settings["model"]
        self.unk_id = ids.get(model.get("unk_token"), model.get("unk_id"))
        self.named = {"pad_token": (settings.get("padding") or {}).get("pad_token", "")}
        steps = str([settings.get(step) for step in ("normalizer", "pre_tokenizer", "decoder")])
        self.style = "bytes" if "ByteLevel" in steps else "sentencepiece" if "▁" in steps else "word"
        self.style = "wordpiece" if model.get("continuing_subword_prefix") == "##" else self.style
        marks = self.encode([""], False)[0]
        if len(marks):
            sample = [max(self.tokens[-100:], key=str.isalpha)]
            whole = self.encode(sample, False)[0]
            first = next((at for at, mark in enumerate(marks) if whole[at] != mark), len(marks))
            self.before, self.after = (
                [self.tokens[at] for at in each] for each in (marks[:first], marks[first:])
            )

    def encode(self, texts: list[str], verbatim: bool) -> Sequence[Ids]:
        found = self._batch(texts, add_special_tokens=not verbatim)
        # From 1.0 on, the ids can be had without a Python object for each.
        return [
            np.from_dlpack(each.ids_dlpack) if hasattr(each, "ids_dlpack") else each.ids for each in found
        ]

    def unknowns(self, text: str, count: int, verbatim: bool, pooled: bool) -> list[str]:
        """Encodings do not say which word caused one, so the words are tried alone."""
        unk = self.tokens[self.unk_id or 0]
        words = list(re.finditer(f"{re.escape(unk)}|{_WORD}", text))
        alone = zip(words, self.encode([word[0] for word in words], True), strict=True)
        found = [word for word, ids in alone for at in ids if at == self.unk_id]
        causes = [word[0] for word in found]
        if len(causes) != count:
            # Neighbouring unknown characters were fused into one token.
            firsts = [at for at, word in enumerate(found) if not at or found[at - 1].end() != word.start()]
            fused = ["".join(causes[first:stop]) for first, stop in pairwise([*firsts, len(causes)])]
            causes = fused if len(fused) == count and not pooled else ["".join(causes)] * count
        return [word if word == unk else UNKNOWN_MARK + word for word in causes]
