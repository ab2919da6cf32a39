"""The options of the translation kind."""

from dataclasses import dataclass
from typing import Literal

from loaders.formats.options import ColumnOptions


@dataclass(frozen=True)
class Options(ColumnOptions):
    #: Each side's files, or the language tag in their names.
    source: tuple[str, ...] | None = None
    target: tuple[str, ...] | None = None
    source_vocab: str | None = None
    target_vocab: str | None = None
    #: How text is split where no subword vocabulary does it. By default, by character if it has no spaces.
    source_tokenizer: Literal["whitespace", "character"] | None = None
    target_tokenizer: Literal["whitespace", "character"] | None = None
