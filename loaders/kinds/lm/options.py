"""The options of the lm kind."""

from dataclasses import dataclass

from loaders.kinds.tokenizing import refuse_two_vocabs
from loaders.tokenizers.options import SequenceOptions
from loaders.tokenizers.vocab_formats import VocabFormat


@dataclass(frozen=True)
class Options(SequenceOptions):
    vocab: str | None = None
    #: The token that ends each line. By default a tokenizer's own EOS, or else <eos>.
    separator: str | None = None
    min_length: int = 1
    vocab_format: VocabFormat | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_two_vocabs("vocab", self.vocab, self.tokenizer)
        if self.min_length < 1:
            raise ValueError(f"min_length must be at least 1, not {self.min_length}.")
        if self.separator is not None and self.separator.encode().split() != [self.separator.encode()]:
            raise ValueError(f"separator must be one token, such as <eos>, not {self.separator!r}.")
