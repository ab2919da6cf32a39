"""The options that say how text becomes ids. The kinds of text extend these."""

from dataclasses import dataclass

from loaders.core.phrases import option
from loaders.formats.options import TextOptions


@dataclass(frozen=True, kw_only=True)
class TokenOptions(TextOptions):
    #: "whitespace", "character", a tokenizer.json, a SentencePiece model, a model's folder or its name on the
    #: Hugging Face Hub. By default, text is split by character if it has no spaces.
    tokenizer: str | None = None
    #: The most entries of a vocabulary that is built, its special tokens included.
    vocab_size: int | None = None


@dataclass(frozen=True, kw_only=True)
class SequenceOptions(TokenOptions):
    #: Cut longer rows to this many tokens.
    truncate: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.truncate is not None and self.truncate < 1:
            raise ValueError(option("truncate") + f" must be at least 1, not {self.truncate}.")
