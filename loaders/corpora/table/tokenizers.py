"""Text columns to tokens: by whitespace, by character, or by the user's own tokenizer."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError, Field, Vocab
from loaders.core.arrays import TEXT, to_numpy
from loaders.core.spelling import quote
from loaders.core.vocab import MISSING
from loaders.io.limits import MAX_VOCAB_BYTES, size_text
from loaders.io.streams import first_bytes
from loaders.io.tokens import from_lists, split_characters
from loaders.io.words import split_words

BUILT_IN = {"whitespace": split_words, "character": split_characters}

# Goes before the text of an unknown token until ids are looked up, since that text may spell a known one.
_UNKNOWN = "\0unknown\0"
_WORD = r"[^\W\u3400-\u9fff]+|\S"


@dataclass(frozen=True)
class OwnTokenizer:
    """A tokenizer.json or a SentencePiece model. Each process loads it once."""

    path: Path

    def encode(self, texts: pa.Array) -> Field:
        return replace(
            from_lists(pa.array(self._model.pieces(texts.to_pylist()), pa.large_list(TEXT))), raw=texts
        )

    def vocab(self, name: str) -> Vocab:
        return replace(self._model.vocab(), origin=f"from {name}", file=name)

    @property
    def _model(self) -> _HuggingFace | _SentencePiece:
        status = self.path.stat()
        if status.st_size > MAX_VOCAB_BYTES:
            raise DataError(
                f"A tokenizer may be at most {size_text(MAX_VOCAB_BYTES)}.", self.path.name, code="too-large"
            )
        return _load(self.path, status.st_ctime_ns, status.st_size)


def with_own_vocab(field: Field, vocab: Vocab) -> Field:
    unknown = pc.starts_with(field.token_table, _UNKNOWN)
    lookup = np.where(to_numpy(unknown), MISSING, vocab.lookup(field.token_table)).astype(np.int32)
    return replace(
        field, vocab=vocab, lookup=lookup, token_table=pc.replace_substring(field.token_table, _UNKNOWN, "")
    )


class _HuggingFace:
    """Works with the tokenizers library before 1.0, which Transformers needs, and after."""

    def __init__(self, path: Path) -> None:
        from tokenizers import Tokenizer

        settings = json.loads(path.read_bytes())
        # Padding is the batch's business, and truncation would cut rows silently.
        tokenizer = Tokenizer.from_str(json.dumps(settings | {"padding": None, "truncation": None}))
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
        causes = [
            w
            for w, each in zip(words, alone, strict=True)
            for at in each.ids
            if self._tokens[at] == self._unk
        ]
        if len(causes) != row.count(self._unk):
            # Neighbouring unknown characters were fused into one token.
            causes = ["".join(causes)] * row.count(self._unk)
        spellings = (word if word == self._unk else _UNKNOWN + word for word in causes)
        return [next(spellings) if token == self._unk else token for token in row]

    def _first_of(self, *tokens: str) -> str | None:
        return next((token for token in tokens if self._tokenizer.token_to_id(token) is not None), None)


class _SentencePiece:
    def __init__(self, path: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._model: Any = SentencePieceProcessor(model_proto=path.read_bytes())
        self._tokens = [self._model.id_to_piece(at) for at in range(self._model.get_piece_size())]

    def pieces(self, texts: list[str]) -> list[list[str]]:
        unk = self._model.unk_id()
        pairs = (
            zip(self._model.encode(texts), self._model.encode(texts, out_type=str), strict=True)
            if texts
            else ()
        )
        return [
            [_UNKNOWN + p if at == unk else p for at, p in zip(ids, row, strict=True)] for ids, row in pairs
        ]

    def vocab(self) -> Vocab:
        pad = self._model.pad_id()
        return Vocab(
            pa.array(self._tokens, TEXT), pad_id=pad if pad >= 0 else None, unk_id=self._model.unk_id()
        )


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
