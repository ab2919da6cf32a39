"""The options of the lm kind."""

from dataclasses import dataclass

from loaders.core.phrases import option, the_option
from loaders.formats.options import ALL, NO_COLUMN, ColumnOptions
from loaders.kinds.tokenizing import refuse_two_vocabs
from loaders.tokenizers.options import SequenceOptions
from loaders.tokenizers.vocab_formats import VocabFormat


@dataclass(frozen=True)
class Options(SequenceOptions, ColumnOptions):
    vocab: str | None = None
    #: The token that ends each line. By default a tokenizer's own EOS, or else <eos>.
    separator: str | None = None
    min_length: int = 1
    vocab_format: VocabFormat | None = None
    #: Of a table: the one column that holds each row's document.
    columns: tuple[str, ...] | None = None
    #: Cut longer rows into several examples of at most this many tokens.
    window: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_two_vocabs("vocab", self.vocab, self.tokenizer)
        if self.min_length < 1:
            raise ValueError(option("min_length") + f" must be at least 1, not {self.min_length}.")
        if self.window is not None and self.window < 1:
            raise ValueError(option("window") + f" must be at least 1, not {self.window}.")
        if self.window is not None and self.truncate is not None:
            raise ValueError(
                the_option("window", "The")
                + " keeps every token, and "
                + the_option("truncate")
                + " cuts tokens off. Remove one."
            )
        if self.separator is not None and self.separator.encode().split() != [self.separator.encode()]:
            raise ValueError(
                option("separator") + f" must be one token, such as <eos>, not {self.separator!r}."
            )

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.columns or ()

    @property
    def has_columns(self) -> bool:
        """Whether an option says that the files are tables."""
        is_divided = self.columns or self.delimiter or self.lines_per_row
        names_column = self.where not in (None, ALL) or self.split_column not in (None, NO_COLUMN)
        return bool(is_divided or self.header is not None or names_column)
