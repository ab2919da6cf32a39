"""The options of the table kind."""

from dataclasses import dataclass

from loaders.formats.options import ColumnOptions
from loaders.tokenizers.options import SequenceOptions


@dataclass(frozen=True)
class Options(SequenceOptions, ColumnOptions):
    #: The columns of text or token ids that become fields.
    columns: tuple[str, ...] | None = None
    #: A column of lengths, for data that lies elsewhere.
    length: str | None = None

    @property
    def column_names(self) -> tuple[str, ...]:
        return (*(self.columns or ()), *filter(None, [self.length]))
