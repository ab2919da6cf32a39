"""A SentencePiece model: as it is, or with what Transformers makes of the configuration beside it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from loaders.core import DataError
from loaders.core.field import hash_bytes
from loaders.core.spelling import quote
from loaders.tokenizers.config import AddedToken, Config
from loaders.tokenizers.models import Ids, Model
from loaders.tokenizers.vocabs import UNKNOWN_MARK

# A protocol buffer that is appended to another overrides its fields. These set the model's normalizer_spec.
_NO_PREFIX = b"\x1a\x02\x18\x00"  # add_dummy_prefix: false
_NO_NORMALIZING = b"\x1a\x04\x12\x00\x20\x00"  # precompiled_charsmap: "", remove_extra_whitespaces: false
#: What follows the text of a user-defined piece: the score 0, and its type. The library does not tell it.
_USER_DEFINED = b"\x15\x00\x00\x00\x00\x18\x04"


class SentencePiece(Model):
    """The digest is the file's alone. A recipe knows the rest by its vocabulary and its rows' tokens."""

    style = "sentencepiece"

    def __init__(self, path: Path, config: Config | None) -> None:
        from sentencepiece import SentencePieceProcessor

        content = path.read_bytes()
        family, settings = _family(config), config.settings if config else {}
        run = content + _NO_NORMALIZING if family in ("LlamaTokenizer", "GemmaTokenizer") else content
        model: Any = SentencePieceProcessor(model_proto=run)
        self._model, self.unk_id, self.digest = model, model.unk_id(), hash_bytes(content)
        self.tokens = [model.id_to_piece(at) for at in range(model.get_piece_size())]
        specials = {"pad_token": model.pad_id(), "bos_token": model.bos_id(), "eos_token": model.eos_id()}
        self.named = {name: self.tokens[at] for name, at in specials.items() if at >= 0}
        self._added = {t: AddedToken(t) for at, t in enumerate(self.tokens) if model.is_control(at)}
        if family == "LlamaTokenizer":
            unscored = (token for at, token in enumerate(self.tokens) if model.get_score(at) == 0)
            self._added |= {t: AddedToken(t) for t in unscored if t.encode() + _USER_DEFINED in content}
        self._is_configured = config is not None
        if config is not None:
            self._configure(config, family, path)
        self._ids = {token: at for at, token in enumerate(self.tokens)}
        longest_first = sorted(filter(None, self._added), key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

        # SentencePiece puts a space before each text. Transformers may leave it out: for the first stretch
        # of a text, for those after an added token, or for those that begin with a space already.
        self._first, self._later, self._spaced = model, model, None
        is_llama = family == "LlamaTokenizer"
        is_legacy = settings.get("legacy", not is_llama) or family == "T5Tokenizer"
        has_prefix = family != "GemmaTokenizer" and (not is_llama or settings.get("add_prefix_space", True))
        if is_llama or not is_legacy or not has_prefix:
            bare: Any = SentencePieceProcessor(model_proto=run + _NO_PREFIX)
            self._first = model if has_prefix else bare
            self._later = self._first if is_legacy else bare
            self._spaced = bare if bare.encode(" ") else None

    def encode(self, texts: list[str], verbatim: bool) -> Sequence[Ids]:
        if not verbatim and not self._is_configured:
            return list(self._model.encode(texts)) if texts else []
        before, after = (
            [] if verbatim else [self._ids[token] for token in marks] for marks in (self.before, self.after)
        )
        return [[*before, *self._encode(text), *after] for text in texts]

    def unknowns(self, text: str, count: int, verbatim: bool, pooled: bool) -> list[str]:
        found = []
        for part, model in self._parts(text) if verbatim or self._is_configured else [(text, self._model)]:
            if model is not None:
                pieces = zip(model.encode(part), model.encode(part, out_type=str), strict=True)
                found += [UNKNOWN_MARK + piece for at, piece in pieces if at == self.unk_id]
            elif self._ids[part] == self.unk_id:
                found.append(part)
        return found

    def _encode(self, text: str) -> Iterator[int]:
        for part, model in self._parts(text):
            yield from [self._ids[part]] if model is None else model.encode(part)

    def _parts(self, text: str) -> Iterator[tuple[str, Any]]:
        """The added tokens, with None, and the stretches between them, each with the model that runs it.

        SentencePiece itself would spell "</s>" letter by letter.
        """
        start, strips = 0, False
        for found in self._pattern.finditer(text):
            token = self._added[found[0]]
            if token.single_word and _touches_word(found):
                continue
            stretch = text[start : found.start()]
            stretch = stretch.lstrip() if strips else stretch
            yield from self._stretch(stretch.rstrip() if token.lstrip else stretch, start)
            yield token.content, None
            start, strips = found.end(), token.rstrip
        yield from self._stretch(text[start:].lstrip() if strips else text[start:], start)

    def _stretch(self, text: str, start: int) -> Iterator[tuple[str, Any]]:
        if self._spaced is not None and text.startswith((" ", "▁")):
            yield text, self._spaced
        elif text:
            yield text, self._later if start else self._first

    def _configure(self, config: Config, family: str, path: Path) -> None:
        """Add the configuration's tokens, and the marks that it puts around each text."""
        size = len(self.tokens)
        if family == "T5Tokenizer":
            count = min(int(config.settings.get("extra_ids", 100)), size + 1000)
            sentinels = [f"<extra_id_{at}>" for at in reversed(range(count))]
            self.tokens += sentinels
            self._added |= {token: AddedToken(token) for token in sentinels}
        ids = {token: at for at, token in enumerate(self.tokens)}
        for at, token in sorted(config.added.items()):
            if token.content not in ids and 0 <= at < size and not family:
                # It takes the place of a piece that was kept in reserve.
                self.tokens[at], ids[token.content] = token.content, at
            if ids.setdefault(token.content, len(self.tokens)) != at:
                cause = (
                    f"Its configuration gives {quote(token.content)} the id {at}, but here it has the id "
                    f"{ids[token.content]}. Use the model's tokenizer.json."
                )
                raise DataError(cause, path.name, code="bad-vocab")
            if at == len(self.tokens):
                self.tokens.append(token.content)
        known = set(self.tokens)
        specials = {token.content: token for token in config.specials if token.content}
        self.tokens += [content for content in specials if content not in known]
        unknown = self.tokens[self._model.unk_id()]
        self._added = {content: token for content, token in self._added.items() if content in known}
        self._added |= {unknown: AddedToken(unknown)} | specials
        self._added |= {token.content: token for token in config.added.values()}
        bos, eos = (config.tokens.get(name) or self.named.get(name) for name in ("bos_token", "eos_token"))
        if bos and config.settings.get("add_bos_token"):
            self.before = [bos]
        if eos and (config.settings.get("add_eos_token") or family == "T5Tokenizer"):
            self.after = [eos]


def _family(config: Config | None) -> str:
    """The class that Transformers takes, if it is one with rules of its own."""
    if config is None:
        return ""
    name, model_type = config.tokenizer_class, str(config.settings.get("model_type", ""))
    if name == "LlamaTokenizer":
        # Mistral, Phi-3 and others name this class too, but Transformers does not take it for them.
        return name if model_type in ("", "llama") else ""
    if name == "GemmaTokenizer" or (not name and model_type.startswith("gemma")):
        return "GemmaTokenizer"
    if name in ("T5Tokenizer", "MT5Tokenizer") or (not name and model_type in ("t5", "mt5")):
        return "T5Tokenizer"
    return ""


def _touches_word(found: re.Match[str]) -> bool:
    text, (start, stop) = found.string, found.span()
    return bool(re.search(r"\w", text[max(start - 1, 0) : start] + text[stop : stop + 1]))
