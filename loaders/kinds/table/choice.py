"""What the columns of a table become."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from loaders.formats.rows import ColumnType
from loaders.kinds.manifests import FRAME_SECONDS


@dataclass(frozen=True)
class LabelColumn:
    column: str
    #: "numbers" are whole, unless a row shows otherwise. "truth" is true or false.
    holds: Literal["names", "numbers", "scores", "truth"]
    #: What the numbers 0, 1, ... stand for, where the file says so.
    names: tuple[str, ...] = ()
    #: Whether -1 is a value like any other, as among scores.
    signed: bool = False


@dataclass(frozen=True)
class Choice:
    """The columns that become fields, by type, and the length column with its field's name."""

    fields: Mapping[str, ColumnType]
    length: str | None = None
    length_field: str = ""
    rate: str | None = None
    #: Whether 93.680 means thousands in the length column. None where that cannot be told.
    whole: bool | None = None
    #: For each field of ids that are padded already, the column of its attention mask.
    masks: Mapping[str, str] = field(default_factory=dict)
    #: The fields that a sound row may leave empty.
    optional: tuple[str, ...] = ()
    #: How long a frame of the length column lasts.
    seconds: float = FRAME_SECONDS
    label: LabelColumn | None = None
    #: The fields of text whose cells spell lists, as in `['Ann Lee', 'Bo']`.
    written: tuple[str, ...] | None = None
    #: The fields that list alternatives, of which only the first is read.
    first: tuple[str, ...] | None = None

    @property
    def has_only_lengths(self) -> bool:
        return not self.fields

    @property
    def selected(self) -> dict[str, ColumnType]:
        numbers: dict[str, ColumnType] = {name: "number" for name in (self.length, self.rate) if name}
        return {**self.fields, **numbers}
