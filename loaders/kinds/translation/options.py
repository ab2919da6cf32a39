"""The options of the translation kind."""

from dataclasses import dataclass
from typing import Literal

from loaders.core.phrases import option
from loaders.formats.options import ColumnOptions
from loaders.kinds.tokenizing import refuse_two_vocabs
from loaders.tokenizers.options import SequenceOptions
from loaders.tokenizers.vocab_formats import VocabFormat

SIDES = ("source", "target")
ALL = "all"


@dataclass(frozen=True)
class Options(SequenceOptions, ColumnOptions):
    #: Each side's files, the language tag in their names, or its column by name or number.
    source: tuple[str, ...] | None = None
    target: tuple[str, ...] | None = None
    #: Where TABs part the lines of a side's files: the cell to read, from 1, or "all" for the whole line.
    source_cell: int | Literal["all"] | None = None
    target_cell: int | Literal["all"] | None = None
    source_vocab: str | None = None
    target_vocab: str | None = None
    vocab_format: VocabFormat | None = None
    #: In place of `tokenizer`, for one side. A subword vocabulary splits text itself.
    source_tokenizer: str | None = None
    target_tokenizer: str | None = None
    #: Text that the model gets before each source, just as it is given: "translate English to German: ".
    prefix: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for side, cell in self.cells.items():
            if cell < 1:
                raise ValueError(option(f"{side}_cell", cell) + " is too small. Cells are counted from 1.")
        refuse_two_vocabs("source_vocab", self.source_vocab, self.source_tokenizer or self.tokenizer)
        refuse_two_vocabs("target_vocab", self.target_vocab, self.target_tokenizer or self.tokenizer)

    @property
    def cells(self) -> dict[str, int]:
        """By side, where only one cell of its lines is read."""
        given = {"source": self.source_cell, "target": self.target_cell}
        return {side: cell for side, cell in given.items() if isinstance(cell, int)}

    @property
    def column_names(self) -> tuple[str, ...]:
        return (*(self.source or ()), *(self.target or ()))
