"""The options of the translation kind."""

from dataclasses import dataclass
from typing import Literal

from loaders.formats.options import ColumnOptions
from loaders.tokenizers.vocab_formats import VocabFormat


@dataclass(frozen=True)
class Options(ColumnOptions):
    #: Each side's files, the language tag in their names, or its column by name or number.
    source: tuple[str, ...] | None = None
    target: tuple[str, ...] | None = None
    source_vocab: str | None = None
    target_vocab: str | None = None
    vocab_format: VocabFormat | None = None
    #: How text is split where no subword vocabulary does it. By default, by character if it has no spaces.
    source_tokenizer: Literal["whitespace", "character"] | None = None
    target_tokenizer: Literal["whitespace", "character"] | None = None

    @property
    def column_names(self) -> tuple[str, ...]:
        return (*(self.source or ()), *(self.target or ()))
