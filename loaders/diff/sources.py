"""Every column of a dataset's rows, read again from its files.

A dataset keeps only the tokens of its fields. Ids, labels, tones and spacing are in the files alone.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Dataset
from loaders.core.arrays import TEXT, BoolArray, IntArray
from loaders.formats.columns import as_bytes, as_text
from loaders.formats.delimited import Delimited
from loaders.formats.lines import Lines
from loaders.formats.parallel import Parallel
from loaders.formats.rows import Format, RejectedFile, Selected, Table
from loaders.io.tasks import Runner
from loaders.kinds.source import source_of

#: A row's key is the number of its file, shifted by this much, plus its line.
LINE_BITS = 40

_BYTES_IN_PROCESS = 1 << 23


class Columns(NamedTuple):
    """Rows in the order of their `keys`. The columns that became fields have the fields' names."""

    keys: IntArray
    columns: Mapping[str, pa.Array]
    #: The whole text of each rejected row, and whether the format could split it into columns.
    whole: pa.Array
    is_split: BoolArray
    container: str


def read_columns(
    dataset: Dataset, files: Mapping[str, int], rejected: IntArray, runner: Runner
) -> Columns | None:
    """None if there are no files, or they hold records. Raises `DataError` if they have changed since."""
    if dataset.source is None:
        return None
    with source_of(dataset).formats() as opened:
        formats = sorted((files[name], form) for name, form in opened.items() if name in files)
        if not formats or not all(isinstance(form, Table | Lines | Parallel) for _, form in formats):
            return None

        def tasks() -> Iterator[tuple[int, Format, Any]]:
            for at, form in formats:
                with suppress(RejectedFile):
                    yield from ((at, form, chunk) for chunk in form.chunks())

        size = sum(f.size for _, form in formats for f in (form.file, *form.column_files.values()))
        slow = formats[0][1].slow and size > _BYTES_IN_PROCESS
        run = partial(runner.map, processes=slow, total=size, weigh=lambda task: task[2].size)
        parts = list(run(partial(_parse, rejected), tasks(), f"Reading {dataset.path.name}"))
    if not any(len(part.keys) for part in parts):
        return None

    def joined(name: str) -> pa.Array:
        return pa.concat_arrays([part.columns.get(name, pa.nulls(len(part.keys), TEXT)) for part in parts])

    return Columns(
        np.concatenate([part.keys for part in parts]),
        {name: joined(name) for name in dict.fromkeys(name for part in parts for name in part.columns)},
        pa.concat_arrays([part.whole for part in parts]),
        np.concatenate([part.is_split for part in parts]),
        parts[0].container,
    )


def _parse(rejected: IntArray, task: tuple[int, Format, Any]) -> Columns:
    file, form, chunk = task
    select, roles = dict(form.select or {}), {}
    if isinstance(form, Delimited) and select:
        taken = {each.column for each in select.values()}
        for at, name in enumerate(form.dialect.header or map(str, range(1, form.dialect.columns + 1))):
            if at not in taken and name not in taken:
                select[name if name and name not in select else str(at + 1)] = Selected(at)
    else:
        select, roles = {}, {str(each.column): role for role, each in select.items()}
    rows = replace(form, select=select or None, nested=False).parse(chunk)
    columns = {
        roles.get(name, f"{name} (column)" if name in roles.values() else name): _as_text(column)
        for name, column in rows.columns.items()
    }
    keys = file << LINE_BITS | rows.numbers.astype(np.int64)
    whole = pc.if_else(np.isin(keys, rejected), rows.text, pa.scalar(None, TEXT))
    return Columns(keys, columns, whole, rows.alive | isinstance(form, Parallel), type(form).__name__)


def _as_text(column: pa.Array) -> pa.Array:
    """Trimmed, as the cells of a TSV are."""
    try:
        return pc.ascii_trim_whitespace(as_text(column))
    except pa.ArrowException:
        return as_bytes(column)
