"""The user's own tokenizer: a tokenizer.json, a SentencePiece model or an alphabet, and its configuration."""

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
from loaders.core.phrases import the_option
from loaders.core.spelling import quote
from loaders.io.files import StoredFile
from loaders.io.limits import MAX_VOCAB_BYTES, refuse_large
from loaders.io.stores import StoreFault
from loaders.io.streams import first_bytes
from loaders.tokenizers.alphabets import ALPHABET, Alphabet, is_alphabet
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.config import TOKENIZER_CONFIG, Config, read_config
from loaders.tokenizers.hub import missing_extra
from loaders.tokenizers.languages import Marks, language_marks
from loaders.tokenizers.models import HuggingFace, Ids, Model
from loaders.tokenizers.pieces import SentencePiece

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
    ids: dict[str, int]


@dataclass(frozen=True)
class Pretrained(Tokenizer):
    """Each process loads the files once."""

    path: Path
    configs: tuple[Path, ...] = ()
    #: Its name on the Hugging Face Hub, if it comes from there.
    repository: str | None = None
    is_verbatim: bool = False
    is_target: bool = False
    #: Where unknown characters were fused, spell each unknown token of the row as all of them together.
    #: Tables do: spellings are part of the fingerprints that their stored loader states hold.
    pools_unknowns: bool = False

    how = "by your tokenizer"
    slow = True

    def encode(self, texts: pa.Array) -> Field:
        model, _, vocab, _ = self._loaded
        parts, sizes = [np.zeros(0, np.int32)], list[int]()
        for start in range(0, len(texts), _BATCH):
            rows = self._ids(texts[start : start + _BATCH].to_pylist())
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

    def for_target(self) -> Pretrained:
        return replace(self, is_target=True)

    @property
    def added(self) -> Marks:
        if self.is_verbatim:
            return (), ()
        model, config, _, ids = self._loaded
        before, after = language_marks(config, (model.before, model.after), self.is_target)
        if unknown := [token for token in (*before, *after) if token not in ids]:
            cause = f"The tokenizer has no token {quote(unknown[0])}. Check src_lang and tgt_lang."
            raise DataError(cause, TOKENIZER_CONFIG, code="bad-vocab")
        return before, after

    @property
    def config(self) -> Config:
        return self._loaded.config

    @property
    def alphabet(self) -> Alphabet | None:
        """Its model, if that is a CTC model's."""
        model = self._loaded.model
        return model if isinstance(model, Alphabet) else None

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path, *self.configs)

    def _ids(self, texts: list[str]) -> Sequence[Ids]:
        (model, _, _, ids), (before, after) = self._loaded, self.added
        if self.is_verbatim or (list(before), list(after)) == (list(model.before), list(model.after)):
            return model.encode(texts, self.is_verbatim)
        first, last = ([ids[token] for token in marks] for marks in (before, after))
        return [np.concatenate([first, row, last]) for row in model.encode(texts, True)]

    @property
    def _loaded(self) -> _Loaded:
        statuses = (file.stat() for file in self.files)
        return _load(self.files, *((each.st_ctime_ns, each.st_size) for each in statuses))


@lru_cache(maxsize=2)  # one for each side of a pair
def _load(files: tuple[Path, ...], *versions: object) -> _Loaded:
    config = read_config(files[1:], files[0].parent)
    model = _open(files[0], config, any(file.name == TOKENIZER_CONFIG for file in files))
    ids = {token: at for at, token in enumerate(model.tokens) if token}

    def special(name: str, *others: str) -> str | None:
        numbered = model.tokens[config.ids[name] :][:1] if config.ids.get(name, -1) >= 0 else []
        ranked = [config.tokens.get(name), model.named.get(name), *numbered, *_USUAL[name], *others]
        return next((token for token in ranked if token in ids), None)

    # BERT has no EOS, but ends each text in [SEP].
    pad, eos = special("pad_token"), special("eos_token", *model.after[-1:])
    vocab = Vocab.from_tokens(model.tokens, pad=pad, eos=eos, style=model.style)
    if isinstance(model, Alphabet):
        vocab = replace(vocab, blank_id=vocab.pad_id, aliases={" ": ids[model.delimiter]})
    rules = f"{hash_bytes(ascii((model.digest, pad, eos)).encode()):016x}"
    tokens = {**model.named, **({"eos_token": eos} if eos else {}), **config.tokens}
    stops = config.stops | {eos} if eos else config.stops
    config = replace(config, tokens=tokens, stops=stops)
    return _Loaded(model, config, replace(vocab, unk_id=model.unk_id, rules=rules), ids)


def _open(path: Path, config: Config, is_of_transformers: bool) -> Model:
    refuse_large(path.stat().st_size, path.name, "A tokenizer", MAX_VOCAB_BYTES)
    try:
        if path.name == ALPHABET and is_alphabet(config):
            return Alphabet(path, config)
        if path.suffix == ".json" or first_bytes(StoredFile.at(path), 1) == b"{":
            return HuggingFace(path)
        return SentencePiece(path, config if is_of_transformers else None)
    except (DataError, StoreFault):
        raise
    except ImportError as error:
        raise missing_extra(path.name) from error
    except Exception as error:  # The tokenizers library raises nothing narrower.
        cause = f"This is neither a tokenizer.json nor a SentencePiece model: {quote(str(error), 200)}"
        if path.name == ALPHABET:
            cause = (
                f"This is not a CTC model's alphabet beside its {TOKENIZER_CONFIG}: "
                f"{quote(str(error), 200)}. For tokens and ids alone, use " + the_option("vocab") + "."
            )
        raise DataError(cause, path.name, code="bad-vocab") from error
