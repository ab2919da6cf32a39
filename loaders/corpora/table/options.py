"""The options of the table kind."""

from dataclasses import dataclass

from loaders.formats.options import ColumnOptions


@dataclass(frozen=True)
class Options(ColumnOptions):
    #: The columns of text or token ids that become fields.
    columns: tuple[str, ...] | None = None
    #: "whitespace", "character", or the path of a tokenizer.json or a SentencePiece model.
    tokenizer: str = "whitespace"
    #: A column of lengths, for data that lies elsewhere.
    length: str | None = None
