"""The vocab.json of a CTC model such as wav2vec2, run as Transformers' `Wav2Vec2CTCTokenizer` runs it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from loaders.core import DataError
from loaders.core.field import hash_bytes
from loaders.core.spelling import listed, quote
from loaders.tokenizers.config import AddedToken, Config, configs_in, read_config
from loaders.tokenizers.models import Ids, Model, tokens_by_id
from loaders.tokenizers.vocabs import UNKNOWN_MARK

ALPHABET = "vocab.json"

_CLASSES = ("Wav2Vec2CTCTokenizer", "Wav2Vec2Tokenizer")
#: In the order in which Transformers gives ids to those that the file lacks.
_SPECIALS = {
    "bos_token": "<s>",
    "eos_token": "</s>",
    "unk_token": "<unk>",
    "pad_token": "<pad>",
    "word_delimiter_token": "|",
}


def is_alphabet(config: Config) -> bool:
    """Whether a vocab.json beside this configuration is a whole tokenizer. GPT-2's is only half of one."""
    if config.tokenizer_class:
        return config.tokenizer_class in _CLASSES
    return "ctc_loss_reduction" in config.settings or "word_delimiter_token" in config.tokens


def is_tokenizer(model: Path) -> bool:
    """Whether this file in the Hub's cache can be run."""
    if model.name != ALPHABET:
        return True
    return is_alphabet(read_config([model.parent / name for name in configs_in(model.parent)]))


class Alphabet(Model):
    """One token a character, and the word delimiter for a space. Its padding token is the CTC blank.

    Unlike in Transformers, text is brought to the alphabet's case if that has only one. Every letter of the
    other case would be unknown.
    """

    style = "char"

    def __init__(self, path: Path, config: Config) -> None:
        ids = _read_ids(path, config)
        self.named = {name: config.tokens.get(name, usual) for name, usual in _SPECIALS.items()}
        self.delimiter = self.named["word_delimiter_token"]
        self._whole = {token: AddedToken(token) for token in self.named.values()}
        self._whole |= {token.content: token for token in config.added.values()}
        self._whole |= {token: AddedToken(token, lstrip=True, rstrip=True) for token in ids if len(token) > 1}
        letters = "".join(token for token in ids if len(token) == 1)
        #: "upper" or "lower", if all its letters are so.
        self.case = "upper" if letters.isupper() else "lower" if letters.islower() else None
        # Despite its name, do_lower_case makes capitals of the text. It is decoding that gives lower case.
        self._case = self.case or ("upper" if config.settings.get("do_lower_case") else None)
        for at, added in config.added.items():
            ids.setdefault(added.content, at)
        for token in self.named.values():
            ids.setdefault(token, len(ids))
        self._ids, self.tokens, self.unk_id = ids, tokens_by_id(ids), ids[self.named["unk_token"]]
        longest_first = sorted(filter(None, self._whole), key=len, reverse=True)
        self._pattern = re.compile(f"({'|'.join(map(re.escape, longest_first))})")
        rules = (sorted(ids.items()), sorted(self._whole.items()), self.named, self._case)
        self.digest = hash_bytes(ascii(rules).encode())

    def encode(self, texts: list[str], verbatim: bool) -> Sequence[Ids]:
        ids, unknown = self._ids, self._ids[self.named["unk_token"]]
        return [[ids.get(token, unknown) for token in self._split(text)] for text in texts]

    def unknowns(self, text: str, count: int, verbatim: bool, pooled: bool) -> list[str]:
        found = (token for token in self._split(text) if self._ids.get(token, self.unk_id) == self.unk_id)
        return [token if token in self._ids else UNKNOWN_MARK + token for token in found]

    def _split(self, text: str) -> Iterator[str]:
        parts = self._pattern.split(text)  # Whole tokens are at the odd places.
        for at, part in enumerate(parts):
            if at % 2:
                yield part
                continue
            if at > 0 and self._whole[parts[at - 1]].rstrip:
                part = part.lstrip()
            if at + 1 < len(parts) and self._whole[parts[at + 1]].lstrip:
                part = part.rstrip()
            if self._case:
                part = part.upper() if self._case == "upper" else part.lower()
            yield from part.replace(" ", self.delimiter)


def _read_ids(path: Path, config: Config) -> dict[str, int]:
    """MMS has an alphabet for each language, of which `target_lang` names one."""
    ids = json.loads(path.read_bytes())
    if ids and all(isinstance(each, dict) for each in ids.values()):
        if (language := config.settings.get("target_lang")) not in ids:
            cause = (
                f"This holds an alphabet for each of {listed(list(map(quote, ids)))}. Save the tokenizer "
                "with one of them as target_lang, and give that folder."
            )
            raise DataError(cause, path.name, code="bad-vocab")
        ids = ids[language]
    if not ids or not all(type(at) is int and at >= 0 for at in ids.values()):
        raise DataError("An alphabet must map each token to an id from 0.", path.name, code="bad-vocab")
    return dict(ids)
