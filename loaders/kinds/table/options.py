"""The options of the table kind."""

from dataclasses import dataclass

from loaders.core.phrases import option
from loaders.core.spelling import listed
from loaders.formats.options import ColumnOptions
from loaders.tokenizers.options import SequenceOptions

#: As the value of `label` or `unlabelled`: there is no such thing.
NONE = "none"


@dataclass(frozen=True)
class Options(SequenceOptions, ColumnOptions):
    #: The columns of text or token ids that become fields.
    columns: tuple[str, ...] | None = None
    #: Those of them that list alternatives, such as references, of which only the first is read.
    first: tuple[str, ...] | None = None
    #: The column that gives each row one class or score, or "none".
    label: str | None = None
    #: What marks a row without a label, besides a blank: by default -1, unless that is a value. Or "none".
    unlabelled: str | None = None
    #: A column of lengths, for data that lies elsewhere.
    length: str | None = None
    #: The source's column and the target's, to be checked as a translation. They are the default `columns`.
    pair: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if strays := [name for name in self.first or () if name not in (self.columns or self.pair or ())]:
            raise ValueError(
                option("first") + f" must be among the chosen columns, but {listed(strays)} is not."
            )
        if self.pair:
            object.__setattr__(self, "columns", self.columns or self.pair)
            if not len(self.pair) == len(set(self.pair) & set(self.columns or ())) == 2:
                raise ValueError(
                    option("pair") + f" must name two of the chosen columns, not {listed(self.pair)}."
                )

    @property
    def column_names(self) -> tuple[str, ...]:
        label = None if self.label == NONE else self.label
        return (*(self.columns or ()), *filter(None, [self.length, label]))
