"""Different rows under one id."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.checks.copies import first_equal, where
from loaders.core import Corpus, DataError, Dataset, Finding
from loaders.core.arrays import TEXT, IntArray, is_empty
from loaders.core.field import hash_texts
from loaders.core.spelling import count_of, quote
from loaders.formats.columns import ID_COLUMNS, as_text
from loaders.formats.rows import Format, Selected, Table
from loaders.io.tasks import Runner
from loaders.kinds.source import source_of

#: Each file's line numbers, and the id at each.
FileIds = Mapping[str, tuple[IntArray, pa.Array]]

_MANY_ROWS, _MANY_SHARE = 20, 1 / 3
_BYTES_IN_PROCESS = 1 << 23

# Those of the files that were last read, since the checks run again after each decision.
_latest: dict[str, FileIds] = {}


def check_ids(dataset: Dataset, splits: Mapping[str, Corpus], runner: Runner) -> Iterator[Finding]:
    """Within each of `splits`: many corpora number each split from the start."""
    in_meta = any("id" in corpus.attributes for corpus in splits.values())
    read = {} if in_meta or dataset.source is None else _read_ids(dataset, runner)
    for corpus in filter(len, splits.values()):
        if read or "id" in corpus.attributes:
            yield from _repeats(
                corpus, (_ids_of(corpus, read) if read else corpus.attributes["id"]).fill_null("")
            )


def _repeats(corpus: Corpus, ids: pa.Array) -> Iterator[Finding]:
    firsts, numbers = first_equal(hash_texts(ids)), np.arange(len(ids))
    # A row that repeats another whole is a `duplicate`.
    rows = np.flatnonzero(
        (firsts != numbers)
        & ~is_empty(ids)
        & (first_equal(corpus.with_label_hashes(corpus.hashes)) == numbers)
    )
    if len(rows) >= max(_MANY_ROWS, _MANY_SHARE * len(corpus)):
        file, line = corpus.place(rows[0])
        message = (
            f"{count_of(len(rows), 'row')} of {corpus.split} repeat an id, such as "
            f"{quote(ids[rows[0]].as_py())} at line {line}. These ids do not tell rows apart."
        )
        yield Finding("repeated-id", "warning", message, corpus.split, file)
        return
    for row in rows.tolist():
        twin = corpus.place(firsts[row])
        message = f"Another row has the same id, {quote(ids[row].as_py())}, at {where(twin, corpus, row)}."
        yield Finding("repeated-id", "warning", message, corpus.split, *corpus.place(row), twins=(twin,))


def _ids_of(corpus: Corpus, read: FileIds) -> pa.Array:
    origin, parts = corpus.origin, []
    for rows in np.split(np.arange(len(corpus)), np.flatnonzero(np.diff(origin.file_ids)) + 1):
        numbers, ids = read.get(corpus.place(rows[0])[0], (rows[:0], pa.array([], TEXT)))
        lines = origin.lines[rows]
        parts.append(ids.take(pa.array(numbers.searchsorted(lines), mask=~np.isin(lines, numbers))))
    return pa.concat_arrays(parts)


def _read_ids(dataset: Dataset, runner: Runner) -> FileIds:
    """A corpus of text keeps no ids, so its files are read again, if the first has such a column."""
    source = source_of(dataset)
    key = ascii((source.root, source.stamp, source.spec.kind, source.options))
    if (found := _latest.get(key)) is not None:
        return found
    found = {}
    # Files that have changed since they were opened, or that reading rejected, have no ids to compare.
    with suppress(DataError), source.formats() as formats:
        if column := next(map(_id_column, formats.values()), None):
            select = {"id": Selected(column, "other")}
            narrow = {
                name: replace(form, select=select, nested=False, known=None) for name, form in formats.items()
            }
            size = sum(form.file.size for form in narrow.values())
            slow = size > _BYTES_IN_PROCESS and any(form.slow for form in narrow.values())
            tasks = ((name, form, chunk) for name, form in narrow.items() for chunk in form.chunks())
            parts: dict[str, list[tuple[IntArray, pa.Array]]] = {}
            for name, lines, texts in runner.map(
                _parse, tasks, "Reading ids", processes=slow, total=size, weigh=lambda task: task[2].size
            ):
                parts.setdefault(name, []).append((lines, texts))
            for name, each in parts.items():
                numbers, ids = zip(*each, strict=True)
                found[name] = np.concatenate(numbers), pa.concat_arrays(ids)
    _latest.clear()
    _latest[key] = found
    return found


def _id_column(form: Format) -> str | None:
    """Not one that is read as a field: id is also the tag of Indonesian."""
    names = list(form.sample()) if isinstance(form, Table) else []
    taken = {each.column for each in (form.select or {}).values()}
    return next((n for at, n in enumerate(names) if n.lower() in ID_COLUMNS and not {n, at} & taken), None)


def _parse(task: tuple[str, Format, Any]) -> tuple[str, IntArray, pa.Array]:
    name, form, chunk = task
    rows = form.parse(chunk)
    return name, rows.numbers, as_text(rows.columns["id"], True)
