"""The tokenizers that a kind's options name: opening them, their vocabularies, and what they add to text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from loaders.core import Corpus, Finding, Vocab
from loaders.core.arrays import matches
from loaders.core.phrases import option
from loaders.core.spelling import quote
from loaders.core.values import convert
from loaders.io.files import file_name
from loaders.kinds.context import ReadContext
from loaders.kinds.spec import Spec
from loaders.tokenizers import BUILT_IN, open_tokenizer
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.languages import lacks_target_language
from loaders.tokenizers.pretrained import Pretrained

TOKENIZER_OPTIONS = ("tokenizer", "source_tokenizer", "target_tokenizer")


def open_tokenizers(path: Path, given: Mapping[str, Any]) -> dict[str, Tokenizer]:
    """By option, for the corpus at `path`."""
    return {
        name: open_tokenizer(convert(given[name], str), path) for name in TOKENIZER_OPTIONS if name in given
    }


def tokenizer_places(path: Path, tokenizers: Mapping[str, Tokenizer]) -> set[Path]:
    """Their files, and the models' folders: these are no data, although they may lie among it."""
    files = {file for each in tokenizers.values() for file in each.files}
    return files | {file.parent for file in files if file.name.endswith("config.json")} - {path}


def tokenizer_of(field: str, spec: Spec, context: ReadContext) -> Tokenizer:
    """The one that an option names, or else the spec's."""
    named = context.tokenizers.get(f"{field}_tokenizer", context.tokenizers.get("tokenizer"))
    return named or BUILT_IN[spec.splitting.get(field, "whitespace")]


def own_vocab(tokenizer: Tokenizer | None, context: ReadContext) -> Vocab | None:
    """The vocabulary that a tokenizer brings."""
    if not isinstance(tokenizer, Pretrained):
        return None
    name, vocab = tokenizer.repository or file_name(context.root, tokenizer.path), tokenizer.vocab()
    if vocab.pad_id is None:
        context.notes.append(
            f"{name} names no padding token, so rows are padded with the id 0. Mask by length."
        )
    return replace(vocab, origin=f"from {name}", file=name)


def target_language_note(tokenizer: Tokenizer) -> str | None:
    if isinstance(tokenizer, Pretrained) and lacks_target_language(tokenizer.config):
        return (
            "The tokenizer names no tgt_lang, so targets get the source's language code. Save it with "
            "src_lang and tgt_lang, and give that folder."
        )
    return None


def refuse_two_vocabs(name: str, file: str | None, tokenizer: str | None) -> None:
    if file is not None and tokenizer not in (None, *BUILT_IN):
        raise ValueError(
            option(name) + f" does not apply: {quote(tokenizer or '')} brings its own vocabulary. Remove one."
        )


def doubled_specials(corpus: Corpus, name: str, tokenizer: Tokenizer, eos: bool = False) -> Iterator[Finding]:
    """The rows whose text holds a token that is added to it. With `eos`, the kind adds EOS too."""
    field, vocab = corpus.fields[name], tokenizer.vocab()
    if vocab is None or field.raw is None:
        return
    ends = [vocab.token_table[vocab.eos_id].as_py()] if eos and vocab.eos_id is not None else []
    if pattern := any_of([*tokenizer.added[0], *tokenizer.added[1], *ends]):
        for row in np.flatnonzero(matches(field.raw, pattern.pattern)).tolist():
            if found := pattern.search(field.text(row)):
                message = (
                    f"The text already holds {quote(found[0])}, which is added to it as a special token."
                )
                yield corpus.finding(
                    row, "doubled-special-token", "warning", message, field=name, position=found.start()
                )


def any_of(tokens: Iterable[str]) -> re.Pattern[str] | None:
    pattern = "|".join(map(re.escape, sorted(set(tokens) - {""}, reverse=True)))
    return re.compile(pattern) if pattern else None
