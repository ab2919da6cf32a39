"""The user's own tokenizer: a tokenizer.json or a SentencePiece model."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from loaders.core import DataError, Field, Vocab
from loaders.core.arrays import TEXT
from loaders.core.spelling import quote
from loaders.io.limits import MAX_VOCAB_BYTES, refuse_large
from loaders.io.streams import first_bytes
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.fields import from_lists
from loaders.tokenizers.vocabs import UNKNOWN_MARK

_WORD = r"[^\W\u3400-\u9fff]+|\S"


@dataclass(frozen=True)
class Pretrained(Tokenizer):
    """Each process loads the file once."""

    path: Path

    how = "by your tokenizer"
    slow = True

    def encode(self, texts: pa.Array) -> Field:
        pieces = pa.array(self._model.pieces(texts.to_pylist()), pa.large_list(TEXT))
        return replace(from_lists(pieces), raw=texts)

    def vocab(self) -> Vocab:
        return self._model.vocab()

    @property
    def _model(self) -> _HuggingFace | _SentencePiece:
        refuse_large(self.path, self.path.name, "A tokenizer", MAX_VOCAB_BYTES)
        return _load(self.path, (status := self.path.stat()).st_ctime_ns, status.st_size)


class _HuggingFace:
    """Works with the tokenizers library before 1.0, which Transformers needs, and after."""

    def __init__(self, path: Path) -> None:
        import tokenizers

        settings = json.loads(path.read_bytes())
        # Padding is the batch's business, and truncation would cut rows silently.
        tokenizer = tokenizers.Tokenizer.from_str(
            json.dumps(settings | {"padding": None, "truncation": None})
        )
        self._tokenizer: Any = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        by_id = {at: token for token, at in self._tokenizer.get_vocab().items()}
        if max(by_id, default=0) > 2 * len(by_id) + 1000:
            raise ValueError("its ids lie far past the size of its vocabulary")
        self._tokens = [by_id.get(at, "") for at in range(max(by_id, default=0) + 1)]
        self._pad = (settings.get("padding") or {}).get("pad_token") or self._first_of("<pad>", "[PAD]")
        self._unk: Any = settings["model"].get("unk_token") or by_id.get(settings["model"].get("unk_id"))

    def pieces(self, texts: list[str]) -> list[list[str]]:
        rows = [[self._tokens[at] for at in each.ids] for each in self._tokenizer.encode_batch(texts)]
        return [
            self._respell(row, text) if self._unk in row else row
            for row, text in zip(rows, texts, strict=True)
        ]

    def vocab(self) -> Vocab:
        return Vocab.from_tokens(self._tokens, pad=self._pad, unk=self._unk)

    def _respell(self, row: list[str], text: str) -> list[str]:
        """Give each unknown token the word that caused it. Encodings do not say, so words are tried alone."""
        words = re.findall(f"{re.escape(self._unk)}|{_WORD}", text)
        alone = self._tokenizer.encode_batch(words, add_special_tokens=False)
        tokens = (
            (word, self._tokens[at]) for word, each in zip(words, alone, strict=True) for at in each.ids
        )
        causes = [word for word, token in tokens if token == self._unk]
        if len(causes) != row.count(self._unk):
            # Neighbouring unknown characters were fused into one token.
            causes = ["".join(causes)] * row.count(self._unk)
        spellings = (word if word == self._unk else UNKNOWN_MARK + word for word in causes)
        return [next(spellings) if token == self._unk else token for token in row]

    def _first_of(self, *tokens: str) -> str | None:
        return next((token for token in tokens if self._tokenizer.token_to_id(token) is not None), None)


class _SentencePiece:
    def __init__(self, path: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._model: Any = SentencePieceProcessor(model_proto=path.read_bytes())
        self._tokens = [self._model.id_to_piece(at) for at in range(self._model.get_piece_size())]

    def pieces(self, texts: list[str]) -> list[list[str]]:
        if not texts:
            return []
        unk = self._model.unk_id()
        pairs = map(zip, self._model.encode(texts), self._model.encode(texts, out_type=str))
        return [[UNKNOWN_MARK + piece if at == unk else piece for at, piece in row] for row in pairs]

    def vocab(self) -> Vocab:
        pad = self._model.pad_id()
        return Vocab(pa.array(self._tokens, TEXT), pad if pad >= 0 else None, self._model.unk_id())


@lru_cache(maxsize=2)
def _load(path: Path, *version: int) -> _HuggingFace | _SentencePiece:
    is_json = path.suffix == ".json" or first_bytes(path, 1) == b"{"
    try:
        return _HuggingFace(path) if is_json else _SentencePiece(path)
    except ImportError as error:
        cause = "To use a tokenizer of your own, install Batchlens with its 'tokenizers' extra."
        raise DataError(cause, path.name) from error
    except Exception as error:  # The tokenizers library raises nothing narrower.
        cause = f"This is neither a tokenizer.json nor a SentencePiece model: {quote(str(error), 200)}"
        raise DataError(cause, path.name, code="bad-vocab") from error
