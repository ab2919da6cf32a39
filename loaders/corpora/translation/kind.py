"""The translation kind and its options."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from loaders.corpora.kind import Kind
from loaders.corpora.translation.check import check
from loaders.corpora.translation.layout import locate
from loaders.corpora.translation.read import read


@dataclass(frozen=True)
class Options:
    #: Each side's files, or the language tag in their names.
    source: tuple[str, ...] | None = None
    target: tuple[str, ...] | None = None
    source_vocab: str | None = None
    target_vocab: str | None = None
    #: How text is split where no subword vocabulary does it. By default, by character if it has no spaces.
    source_tokenizer: Literal["whitespace", "character"] | None = None
    target_tokenizer: Literal["whitespace", "character"] | None = None
    encoding: str | None = None


KIND = Kind(
    name="translation",
    options=Options,
    locate=locate,
    read=read,
    check=check,
    path_options=("source", "target", "source_vocab", "target_vocab"),
)
