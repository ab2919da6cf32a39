"""A table that only lists the texts beside it, such as their titles and years."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from loaders.core import DataError
from loaders.core.splits import is_held_out
from loaders.detect.columns import as_cell, name_words
from loaders.detect.containers import open_tables
from loaders.detect.file_questions import size_of
from loaders.detect.file_roles import file_role
from loaders.detect.splits import named_split
from loaders.formats.options import ColumnOptions
from loaders.io.listing import Listing

#: A column of any other name could be the texts' label, their split or their summary.
_ABOUT = frozenset(
    ["id", "title", "year", "date", "url", "link", "license", "licence", "size", "words", "lines", "pages"]
)
_SEVERAL = 3


def index_of(texts: Sequence[Path], listing: Listing, options: ColumnOptions) -> Path | None:
    """The table with a row for each of the `texts`, which shows that they are the parts of one corpus."""
    if listing.patterns or not listing.is_folder or len(texts) < _SEVERAL:
        return None
    tables = [file for file in listing.files() if file_role(file) == "columns"]
    if len(tables) != 1 or size_of(tables) >= size_of(texts):
        return None
    if any(named_split(file.name) or is_held_out(file.stem) for file in (*texts, *tables)):
        return None
    spellings = [sorted(file.name for file in texts), sorted(file.stem for file in texts)]
    with suppress(DataError):  # It is then asked about, as any other file.
        sample = next(open_tables(tables, options)).sample()
        naming = [name for name, values in sample.items() if sorted(map(as_cell, values)) in spellings]
        if naming and all(name in naming or name_words(name)[-1] in _ABOUT for name in sample):
            return tables[0]
    return None
