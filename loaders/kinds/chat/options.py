"""The options of the chat kind."""

from dataclasses import dataclass
from typing import Literal

from loaders.core.phrases import option
from loaders.formats.options import ColumnOptions
from loaders.tokenizers.options import SequenceOptions


@dataclass(frozen=True)
class Options(SequenceOptions, ColumnOptions):
    #: A Jinja chat template, or a file that holds one. By default the tokenizer's own, or else a plain one.
    template: str | None = None
    #: The columns that make the conversation. Of texts that no format names, the last is the answer.
    columns: tuple[str, ...] | None = None
    loss: Literal["assistant", "all"] = "assistant"
    #: Where turns have no roles: the assistant's names, or its place in each row, such as `second`.
    assistant: tuple[str, ...] | None = None
    #: In a table with a turn in each row: the column of the dialogue's id. Those of the speaker and of the
    #: text may follow.
    turn_columns: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        names = self.turn_columns or ()
        if len(names) > 3 or len({name.strip().lower() for name in names}) < len(names):
            raise ValueError(
                option("turn_columns")
                + " names up to three different columns: the dialogue's id, the speaker and the text."
            )

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.turn_columns or self.columns or ()
