"""How far a held-out file departs from the training file, judged by their samples."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from loaders.core import DataError
from loaders.detect.containers import open_table
from loaders.formats.options import ColumnOptions

#: A column holds classes or tags if its values recur so often on average.
_RECURRENCES = 10


class Misfit(NamedTuple):
    """The lowest is the best fit."""

    #: Whether the columns are other ones.
    columns: bool = False
    #: How many classes or tags the training file lacks.
    classes: int = 0


def misfit(file: Path, train: Path, encoding: str | None) -> Misfit:
    ours, theirs = _values(file, encoding), _values(train, encoding)
    if not theirs:
        return Misfit()
    closed = (name for name, values in theirs.items() if _RECURRENCES * len(set(values)) <= len(values))
    unknown = sum(len(set(ours.get(name, ())) - set(theirs[name])) for name in closed)
    return Misfit(set(ours) != set(theirs), unknown)


def lacks_columns(file: Path, fuller: Path, encoding: str | None) -> bool:
    """Whether it has only some of the other's, in whatever letter case."""
    ours, theirs = ({name.lower() for name in _values(each, encoding)} for each in (file, fuller))
    return bool(ours) and ours < theirs


def _values(file: Path, encoding: str | None) -> dict[str, list[str]]:
    """By column, with each item of a list by itself. Nothing if the file is no table."""
    with suppress(DataError):
        if table := open_table(file, ColumnOptions(encoding=encoding)):
            return {name: _items(cells) for name, cells in table.sample().items()}
    return {}


def _items(cells: Any) -> list[str]:
    return [str(item) for cell in cells for item in (cell if isinstance(cell, list) else [cell])]
