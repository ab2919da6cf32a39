"""The options of the kbqa kind."""

from dataclasses import dataclass

from loaders.formats.options import ColumnOptions
from loaders.tokenizers.options import TokenOptions
from loaders.tokenizers.vocab_formats import VocabFormat


@dataclass(frozen=True)
class Options(TokenOptions, ColumnOptions):
    """`tokenizer` splits the questions. Answers stay whole, as entities of the dictionary."""

    kb: str | None = None
    entities: str | None = None
    #: A saved dictionary, which keeps the ids of a checkpoint when the files change.
    vocab: str | None = None
    vocab_format: VocabFormat | None = None
    per_answer: bool = False
