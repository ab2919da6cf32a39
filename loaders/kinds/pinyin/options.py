"""The options of the pinyin kind."""

from dataclasses import dataclass
from typing import Literal

from loaders.core.phrases import option
from loaders.formats.options import ColumnOptions

Keyboard = Literal["qwerty", "nine"]


@dataclass(frozen=True)
class Options(ColumnOptions):
    keyboard: Keyboard = "qwerty"
    vocab: str | None = None
    clauses: bool = False
    min_length: int | None = None
    max_length: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keyboard not in ("qwerty", "nine"):
            raise ValueError(option("keyboard") + f" must be 'qwerty' or 'nine', not {self.keyboard!r}.")
        if self.min_length is not None and self.min_length < 0:
            raise ValueError(option("min_length") + f" cannot be negative, but is {self.min_length}.")
        least = max(self.min_length or 0, 1)
        if self.max_length is not None and self.max_length < least:
            raise ValueError(option("max_length") + f" must be at least {least}, not {self.max_length}.")
