"""Keeping side files in step with the rows that a copy has."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from loaders.core import Dataset
from loaders.core.arrays import matches
from loaders.core.finding import Texts
from loaders.formats.joined import SideFile
from loaders.formats.rows import Edits, Format, Selected


def keyed_edits(side: SideFile, mains: Sequence[tuple[Format, Edits]]) -> Edits:
    """A key goes if a removed row had it and no row that stays has, as a recording may serve several."""
    column = side.by or ""
    gone = {
        key
        for form, edits in mains
        if None in edits.values()
        for number, key in _column(form, column, {})
        if edits.get(number, {}) is None
    }
    if not gone:
        return {}
    for form, edits in mains:
        gone.difference_update(k for n, k in _column(form, column, edits) if edits.get(n, {}) is not None)
    if not gone:
        return {}
    own: dict[int, Texts | None] = {}
    for number, cell in _column(side.form, side.key, {}):
        keys = cell.split() if side.lists else [cell]
        if len(left := [key for key in keys if key not in gone]) < len(keys):
            own[number] = {side.key: " ".join(left)} if left else None
    return own


def paired_edits(side: SideFile, dataset: Dataset, main: str, edits: Edits) -> Edits | None:
    """None if the file has not one line for each row, so that they cannot be paired."""
    origins = [corpus.origin for corpus in dataset.rows.values() if main in corpus.origin.files]
    rows = np.union1d(
        np.concatenate([[], *(o.lines[o.file_ids == o.files.index(main)] for o in origins)]), list(edits)
    ).astype(np.int64)
    chunks = map(side.form.parse, side.form.chunks())
    lines = (each.numbers[side.blanks | matches(each.text, r"\S")] for each in chunks)
    paired = np.concatenate([np.zeros(0, np.int64), *lines])
    if len(paired) < len(rows) or (len(paired) > len(rows) and not side.blanks):
        return None
    removed = [number for number, texts in edits.items() if texts is None]
    return dict.fromkeys(paired[rows.searchsorted(removed)].tolist())


def _column(form: Format, column: str, edits: Mapping[int, Texts | None]) -> Iterator[tuple[int, str]]:
    """Each line's number and key, as corrected."""
    keyed = replace(form, select={**(form.select or {}), column: Selected(column, "other")})
    for chunk, own in keyed.by_chunk({number: texts for number, texts in edits.items() if texts}):
        rows = keyed.parse(keyed.corrected(chunk, own) if own else chunk)
        keys = zip(rows.numbers.tolist(), rows.columns[column].to_pylist(), strict=True)
        yield from ((number, key) for number, key in keys if key)
