"""The options of the table kind."""

from dataclasses import dataclass

from loaders.formats.options import ColumnOptions


@dataclass(frozen=True)
class Options(ColumnOptions):
    #: The columns of text or token ids that become fields.
    columns: tuple[str, ...] | None = None
    #: "whitespace", "character", or the path of a tokenizer.json or a SentencePiece model.
    #: By default, text is split by character if it has no spaces.
    tokenizer: str | None = None
    #: A column of lengths, for data that lies elsewhere.
    length: str | None = None

    @property
    def column_names(self) -> tuple[str, ...]:
        return (*(self.columns or ()), *filter(None, [self.length]))
