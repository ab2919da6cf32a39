"""The options of the lm kind."""

from dataclasses import dataclass

from loaders.formats.options import TextOptions
from loaders.tokenizers.vocab_formats import VocabFormat


@dataclass(frozen=True)
class Options(TextOptions):
    vocab: str | None = None
    separator: str = "<eos>"
    min_length: int = 1
    #: As for tables. A tokenizer's file brings the vocabulary, and `separator` must name one of its tokens.
    tokenizer: str | None = None
    vocab_format: VocabFormat | None = None

    def __post_init__(self) -> None:
        if self.min_length < 1:
            raise ValueError(f"min_length must be at least 1, not {self.min_length}.")
        if self.separator.encode().split() != [self.separator.encode()]:
            raise ValueError(f"separator must be one token, such as <eos>, not {self.separator!r}.")
