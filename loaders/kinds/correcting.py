"""Corrections of rows: whether their files can hold them, and their names for columns."""

from __future__ import annotations

from collections.abc import Mapping

import xxhash

from loaders.core import DataError, Dataset
from loaders.core.finding import WHOLE_ROW, Place, Texts
from loaders.formats.rows import Format
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import SourceRows


def refuse_unwritable(dataset: Dataset, corrections: Mapping[Place, Texts]) -> None:
    """Raise a `DataError` that names the row and the cause, unless the files can hold these texts."""
    unseen, rows = set(corrections), SourceRows(source_of(dataset), corrections)
    for form, chunk, numbers in SourceRows(rows.source).excerpts(corrections):
        form.refuse_loss(chunk, {number: corrections[form.file.name, number] for number in numbers})
        for number, texts in form.texts(rows.corrected(form, chunk, numbers), numbers).items():
            if not any(map(str.strip, texts.values())):
                cause = "The row would be blank. Exclude it instead."
                raise DataError(cause, form.file.name, number, "unwritable")
            unseen.discard((form.file.name, number))
    if unseen:
        raise DataError("There is no row here that can be corrected.", *min(unseen), "unwritable")


def merged(earlier: Texts, later: Texts) -> dict[str, str]:
    """Two corrections of one row as one. A whole row replaces all that went before."""
    return {**later} if WHOLE_ROW in later else {**earlier, **later}


def for_reader(form: Format, changes: Texts) -> dict[str, str]:
    """From the file's names for the columns to the reader's, such as target. Others keep theirs."""
    names = {own: name for name, own in form.own_names.items()}
    return {names.get(column, column): text for column, text in changes.items()}


def for_file(form: Format, changes: Texts) -> dict[str, str]:
    """The reverse."""
    return {form.own_names.get(column, column): text for column, text in changes.items()}


def corrections_stamp(corrections: Mapping[Place, Texts]) -> str:
    listed = [(place, sorted(texts.items())) for place, texts in corrections.items()]
    return xxhash.xxh3_128_hexdigest(ascii(listed).encode())
