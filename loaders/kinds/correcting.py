"""A dataset's rows as their files spell them. The cache keeps no source text, so the files are read again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress

import xxhash

from loaders.core import DataError, Dataset
from loaders.core.finding import WHOLE_ROW, Place, Texts
from loaders.formats.delimited import Delimited
from loaders.formats.rows import Format, RejectedFile
from loaders.kinds.context import by_file
from loaders.kinds.source import source_of


def row_texts(dataset: Dataset, places: Iterable[Place]) -> dict[Place, dict[str, str]]:
    """Each row's texts by column, with the dataset's corrections. A place that holds no text is left out."""
    source, found = source_of(dataset), dict[Place, dict[str, str]]()
    wanted = by_file({place: dataset.corrections.get(place) for place in places})
    with source.formats() as formats:
        for file in filter(formats.__contains__, wanted):
            form = formats[file]
            with suppress(RejectedFile):
                for chunk, own in form.chunks_with(wanted[file]):
                    corrections = {number: texts for number, texts in own.items() if texts}
                    texts = form.texts(form.corrected(chunk, corrections) if corrections else chunk, own)
                    found |= {(file, number): dict(each) for number, each in texts.items() if each}
    return found


def refuse_unwritable(dataset: Dataset, corrections: Mapping[Place, Texts]) -> None:
    """Raise a `DataError` that names the row and the cause, unless the files' formats can hold these texts.

    They are taken together with the dataset's own corrections of the same rows.
    """
    source = source_of(dataset)
    wanted = by_file({p: merged(dataset.corrections.get(p, {}), texts) for p, texts in corrections.items()})
    with source.formats() as formats:
        for file, rows in wanted.items():
            unseen = set(rows)
            if form := formats.get(file):
                for chunk, own in form.chunks_with(rows):
                    _refuse_blank(form.texts(form.corrected(chunk, own), own), file)
                    unseen -= set(own)
            if unseen:
                raise DataError(
                    "There is no row here that can be corrected.", file, min(unseen), "unwritable"
                )


def merged(earlier: Texts, later: Texts) -> dict[str, str]:
    """Two corrections of one row as one. A whole row replaces all that went before."""
    return {**later} if WHOLE_ROW in later else {**earlier, **later}


def corrections_stamp(corrections: Mapping[Place, Texts]) -> str:
    listed = [(place, sorted(texts.items())) for place, texts in corrections.items()]
    return xxhash.xxh3_128_hexdigest(ascii(listed).encode())


def column_names(dataset: Dataset, files: Iterable[str]) -> dict[str, dict[str, str]]:
    """Where the reader chooses columns: its name for each, such as target, and the file's own."""
    with source_of(dataset).formats() as formats:
        chosen = {file: formats[file] for file in files if file in formats and formats[file].select}
    return {
        file: {key: _own_name(form, each.column) for key, each in (form.select or {}).items()}
        for file, form in chosen.items()
    }


def _own_name(form: Format, column: str | int) -> str:
    if isinstance(column, str):
        return column
    header = form.dialect.header if isinstance(form, Delimited) else None
    return header[column] if header and column < len(header) and header[column] else str(column + 1)


def _refuse_blank(rows: Mapping[int, Texts], file: str) -> None:
    for number, texts in rows.items():
        if not any(map(str.strip, texts.values())):
            raise DataError("The row would be blank. Exclude it instead.", file, number, "unwritable")
