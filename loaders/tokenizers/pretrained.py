"""The user's own tokenizer: a tokenizer.json or a SentencePiece model, with the configuration beside it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError, Field, Vocab
from loaders.core.arrays import TEXT, sum_rows, to_numpy
from loaders.core.field import hash_bytes
from loaders.core.spelling import quote
from loaders.io.files import LocalFile
from loaders.io.limits import MAX_VOCAB_BYTES, refuse_large
from loaders.io.streams import first_bytes
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.config import Config, read_config
from loaders.tokenizers.hub import missing_extra
from loaders.tokenizers.models import HuggingFace, Model, SentencePiece

#: For a tokenizer whose files do not say.
_USUAL = {
    "pad_token": ("<pad>", "[PAD]", "<|pad|>", "<|padding|>", "<PAD>", "<|finetune_right_pad_id|>"),
    "eos_token": ("</s>", "<|endoftext|>", "<|end_of_text|>", "<eos>", "[EOS]", "<|eos|>", "<EOS>"),
}
_BATCH = 256  # texts at a time: an encoding takes far more memory than its ids


class _Loaded(NamedTuple):
    model: Model
    config: Config
    vocab: Vocab


@dataclass(frozen=True)
class Pretrained(Tokenizer):
    """Each process loads the files once."""

    path: Path
    configs: tuple[Path, ...] = ()
    #: Its name on the Hugging Face Hub, if it comes from there.
    repository: str | None = None
    is_verbatim: bool = False
    #: Where unknown characters were fused, spell each unknown token of the row as all of them together.
    #: Tables do: spellings are part of the fingerprints that their stored loader states hold.
    pools_unknowns: bool = False

    how = "by your tokenizer"
    slow = True

    def encode(self, texts: pa.Array) -> Field:
        model, _, vocab = self._loaded
        parts, sizes = [np.zeros(0, np.int32)], list[int]()
        for start in range(0, len(texts), _BATCH):
            rows = model.encode(texts[start : start + _BATCH].to_pylist(), self.is_verbatim)
            parts.append(np.concatenate(rows, dtype=np.int32, casting="unsafe"))
            sizes += map(len, rows)
        ids, lengths = np.concatenate(parts), np.array(sizes, np.int64)
        table = vocab.token_table
        if model.unk_id is not None and (unknown := ids == model.unk_id).any():
            counts = sum_rows(unknown, lengths)
            rows_with = np.flatnonzero(counts).tolist()
            manner = self.is_verbatim, self.pools_unknowns
            causes = (model.unknowns(texts[row].as_py(), counts[row], *manner) for row in rows_with)
            spelled = pc.dictionary_encode(pa.array(chain.from_iterable(causes), TEXT))
            ids[unknown] = len(table) + to_numpy(spelled.indices)
            table = pa.concat_arrays([table, spelled.dictionary])
        used = pc.dictionary_encode(pa.array(ids))
        details = {"style": model.style, "raw": texts, "end_marks": len(self.added[1])}
        return Field.from_lengths(
            to_numpy(used.indices), lengths, token_table=table.take(used.dictionary), **details
        )

    def vocab(self) -> Vocab:
        return self._loaded.vocab

    def verbatim(self) -> Pretrained:
        return replace(self, is_verbatim=True)

    @property
    def added(self) -> tuple[Sequence[str], Sequence[str]]:
        model = self._loaded.model
        return ((), ()) if self.is_verbatim else (model.before, model.after)

    @property
    def config(self) -> Config:
        return self._loaded.config

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path, *self.configs)

    @property
    def _loaded(self) -> _Loaded:
        return _load(self.files, *((each.st_ctime_ns, each.st_size) for each in map(Path.stat, self.files)))


@lru_cache(maxsize=2)  # one for each side of a pair
def _load(files: tuple[Path, ...], *versions: object) -> _Loaded:
    path, model, config = files[0], _open(files[0]), read_config(files[1:])
    ids = {token: at for at, token in enumerate(model.tokens) if token}
    if isinstance(model, SentencePiece) and any(
        ids.get(token, at) != at for at, token in config.added.items()
    ):
        cause = "Its configuration gives these pieces other ids. Use the model's tokenizer.json."
        raise DataError(cause, path.name, code="bad-vocab")

    def special(name: str, *others: str) -> str | None:
        numbered = model.tokens[config.ids[name] :][:1] if config.ids.get(name, -1) >= 0 else []
        ranked = [config.tokens.get(name), model.named.get(name), *numbered, *_USUAL[name], *others]
        return next((token for token in ranked if token in ids), None)

    # BERT has no EOS, but ends each text in [SEP].
    pad, eos = special("pad_token"), special("eos_token", *model.after[-1:])
    vocab = Vocab.from_tokens(model.tokens, pad=pad, eos=eos, style=model.style)
    rules = f"{hash_bytes(ascii((model.digest, pad, eos)).encode()):016x}"
    tokens = {**model.named, **({"eos_token": eos} if eos else {}), **config.tokens}
    stops = config.stops | {eos} if eos else config.stops
    config = replace(config, tokens=tokens, stops=stops)
    return _Loaded(model, config, replace(vocab, unk_id=model.unk_id, rules=rules))


def _open(path: Path) -> Model:
    refuse_large(path.stat().st_size, path.name, "A tokenizer", MAX_VOCAB_BYTES)
    try:
        return (
            HuggingFace
            if path.suffix == ".json" or first_bytes(LocalFile.at(path), 1) == b"{"
            else SentencePiece
        )(path)
    except ImportError as error:
        raise missing_extra(path.name) from error
    except Exception as error:  # The tokenizers library raises nothing narrower.
        cause = f"This is neither a tokenizer.json nor a SentencePiece model: {quote(str(error), 200)}"
        raise DataError(cause, path.name, code="bad-vocab") from error
