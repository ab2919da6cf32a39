"""The options that say which rows to read and how they are written. Each kind's own extend these."""

from dataclasses import dataclass

from loaders.core.phrases import option

#: Between the sides of a pair, as fast_align and Moses write it.
BARS = "|||"

#: For `where`: every row, whatever a column says of its split.
ALL = "all"
#: For `split_column`: no column gives the splits.
NO_COLUMN = "none"

_MOST_LINES = 100
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    #: Names or globs, relative to the folder that is opened: only these files are data.
    files: tuple[str, ...] | None = None
    #: The share of the training split's rows that become the split `dev`.
    holdout: float | None = None
    #: A column, such as the speaker, whose equal values stay on one side.
    holdout_by: str | None = None

    def __post_init__(self) -> None:
        """Each subclass checks its own options, and calls this for the others."""
        if self.holdout is not None and not 0 < self.holdout < 1:
            raise ValueError(
                option("holdout") + f" must be a share between 0 and 1 (0.02 is 2%), not {self.holdout:g}."
            )
        if self.holdout_by is not None and self.holdout is None:
            raise ValueError(
                option("holdout_by") + " needs a share to hold out, such as " + option("holdout", 0.02) + "."
            )


@dataclass(frozen=True, kw_only=True)
class TextOptions(FileOptions):
    encoding: str | None = None
    #: The one to read, of a workbook that has several filled sheets.
    sheet: str | None = None


@dataclass(frozen=True, kw_only=True)
class ColumnOptions(TextOptions):
    #: Whether the first row names the columns. Without a header, they are numbered from 1.
    header: bool | None = None
    delimiter: str | None = None
    #: As in `split=train`: only the rows with this value in this column are read.
    where: str | None = None
    #: The column whose values are the splits, or "none".
    split_column: str | None = None
    #: In JSON, the list in each object whose items are the rows. `a.b` is `b` in each item of `a`.
    #: In XML, the element that is a row.
    rows: str | None = None
    #: In text that comes in records: how many lines each has. They are its columns, numbered from 1.
    lines_per_row: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lines_per_row is not None and not 2 <= self.lines_per_row <= _MOST_LINES:
            raise ValueError(
                option("lines_per_row") + f" must be from 2 to {_MOST_LINES}, not {self.lines_per_row}."
            )
        if self.where not in (None, ALL) and "=" not in (self.where or ""):
            raise ValueError(
                option("where")
                + f" must be a column and a value, such as split=train, or all; not {self.where!r}."
            )
        if self.delimiter is not None:
            mark = _NAMED.get(self.delimiter.lower(), self.delimiter)
            if mark in ("", '"') or "\r" in mark or "\n" in mark:
                raise ValueError(
                    option("delimiter")
                    + f' must be a mark within a line, such as ";", "::" or tab; not {mark!r}.'
                )
            object.__setattr__(self, "delimiter", mark)

    @property
    def column_names(self) -> tuple[str, ...]:
        """The columns that a kind's own options name."""
        return ()
