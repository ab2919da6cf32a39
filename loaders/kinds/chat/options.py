"""The options of the chat kind."""

from dataclasses import dataclass
from typing import Literal

from loaders.formats.options import ColumnOptions
from loaders.tokenizers.options import SequenceOptions


@dataclass(frozen=True)
class Options(SequenceOptions, ColumnOptions):
    #: A Jinja chat template, or a file that holds one. By default the tokenizer's own, or else a plain one.
    template: str | None = None
    #: The columns that make the conversation. Of texts that no format names, the last is the answer.
    columns: tuple[str, ...] | None = None
    loss: Literal["assistant", "all"] = "assistant"
    #: Where turns have no roles: the assistant's names, or `first` or `second` for its place in each row.
    assistant: tuple[str, ...] | None = None

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.columns or ()
