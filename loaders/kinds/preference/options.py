"""The options of the preference kind."""

from dataclasses import dataclass

from loaders.formats.options import ColumnOptions
from loaders.tokenizers.options import SequenceOptions


@dataclass(frozen=True)
class Options(SequenceOptions, ColumnOptions):
    #: A Jinja chat template, or a file that holds one. By default the tokenizer's own, or else a plain one.
    template: str | None = None
    #: The columns to read. Unless their names tell, the last two are the chosen and the rejected answer.
    columns: tuple[str, ...] | None = None
    #: Where turns have no roles: the assistant's names, or `first` or `second` for its place in each row.
    assistant: tuple[str, ...] | None = None

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.columns or ()
