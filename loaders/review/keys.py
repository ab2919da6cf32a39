"""The hashes by which rows are known, from their parsed values. Reviews store them, so they never change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from loaders.core import Dataset
from loaders.core.arrays import (
    Array,
    BoolArray,
    HashArray,
    IntArray,
    combined,
    is_empty,
    mix,
    to_numpy,
)
from loaders.core.field import hash_bytes, hash_texts
from loaders.core.finding import WHOLE_ROW
from loaders.formats.rows import Format
from loaders.formats.values import Block, comparable
from loaders.io.tasks import Runner
from loaders.kinds.meta import where_of, where_parts
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import LINE_BITS, SourceRows
from loaders.review.rows import NONE, RowIndex, find_sorted


class Hashes(NamedTuple):
    """As in `RowKeys`, for the rows with these `keys`."""

    keys: IntArray
    values: HashArray
    ids: HashArray
    chosen: HashArray
    #: What `chosen` would be with single spaces between all words.
    spaced: HashArray

    def take(self, rows: IntArray | BoolArray | slice) -> Hashes:
        return Hashes(
            self.keys[rows], self.values[rows], self.ids[rows], self.chosen[rows], self.spaced[rows]
        )


def id_column(dataset: Dataset) -> str | None:
    spec = source_of(dataset).spec
    read = next((form.own_names.get("id") for form in spec.formats), None)
    named = next((name for name, role in spec.columns.items() if role == "id"), None)
    return read if read and spec.columns.get("id") != "field" else named


def read_columns(dataset: Dataset, form: Format) -> tuple[str, ...]:
    """What a reviewer of this dataset decides on: the file's columns that are read, but for the id."""
    spec, where = source_of(dataset).spec, where_of(source_of(dataset).spec)
    names = [*form.own_names.values()] or [
        n for n, role in spec.columns.items() if role in ("field", "label")
    ]
    if not names and not spec.columns:
        names = ["source", "target"] if form.column_files else ["text"]
    if where:
        names.append(where_parts(where)[0])
    if spec.split_by:
        names.append(spec.split_by.column)
    return tuple(name for name in dict.fromkeys(names) if name != id_column(dataset))


def cell_hashes(block: Block) -> dict[str, HashArray]:
    """By the column's name in lower case. An empty cell has 0."""
    hashes = {}
    for name, column in block.columns.items():
        hashes[name.lower()] = hash_texts(texts := comparable(column)) * ~is_empty(texts)
    return hashes


def hash_all(cells: Mapping[str, HashArray], count: int) -> HashArray:
    """Whatever the order of the columns. One that is empty is as one that is absent."""
    hashes = np.zeros(count, np.uint64)
    for name, own in cells.items():
        hashes += mix(own + np.uint64(hash_bytes(name.encode(errors="replace")))) * (own != 0)
    return hashes


def hash_chosen(cells: Mapping[str, HashArray], columns: Sequence[str], count: int) -> HashArray:
    """By the columns' order and not their names. Each stands for those that are nested in it too."""
    parts = []
    for column in map(str.lower, columns):
        inner = {
            n.removeprefix(column): own
            for n, own in cells.items()
            if n == column or n.startswith(f"{column}.")
        }
        parts.append(hash_all(inner if column else {}, count))
    return combined(cells.get(WHOLE_ROW, np.zeros(count, np.uint64)), *parts)


def hashes_of(files: Mapping[str, int], named: str | None, columns: Sequence[str], block: Block) -> Hashes:
    """`named` is the column of ids. A row with nothing in `columns` is known by all its values."""
    cells, count = cell_hashes(block), len(block.lines)
    values, chosen = hash_all(cells, count) | np.uint64(1), hash_chosen(cells, columns, count)
    ids = cells.get((named or "\0").lower(), np.zeros(count, np.uint64))
    keys = files.get(block.file, NONE) << LINE_BITS | block.lines.astype(np.int64)
    chosen, uneven = np.where(chosen == 0, values, chosen), np.zeros(count, bool)
    for column in block.columns.values():
        uneven |= to_numpy(pc.or_(pc.match_substring(column, "  "), pc.match_substring(column, "\t")))
    spaced, own = chosen.copy(), block.filter(uneven)
    even = {name: pc.replace_substring_regex(column, "[ \t]+", " ") for name, column in own.columns.items()}
    spaced[uneven] = hash_chosen(cell_hashes(own._replace(columns=even)), columns, len(own.lines))
    return Hashes(keys, values, ids, chosen, np.where(spaced == 0, chosen, spaced))


def hashes_at(index: RowIndex, rows: IntArray, columns: Sequence[str], source: SourceRows) -> Hashes:
    """Of a few rows, in order. Only their own lines are read."""
    work = partial(hashes_of, index.files, id_column(index.dataset), columns)
    return _for_rows(index, rows, _joined(list(map(work, source.blocks(index.places(rows))))))


def all_hashes(index: RowIndex, columns: Sequence[str], runner: Runner) -> tuple[Hashes, Hashes]:
    """Of each row of the index, and of the files' other rows, such as those that `where` leaves out."""
    source, named = source_of(index.dataset), id_column(index.dataset)

    def read(_: object) -> tuple[Array, ...]:
        work = partial(hashes_of, index.files, named, columns)
        return tuple(_joined(list(SourceRows(source).scan(work, runner, "Finding the rows of the review"))))

    stamp = f"{source.stamp}-{hash_bytes(ascii(index.files).encode())}"
    every = Hashes(*source.keep(f"rows by {', '.join(columns)}", stamp, read))
    if np.array_equal(every.keys, index.keys):
        return every, every.take(slice(0))
    others = every.take(index.rows_with(every.keys) == NONE)
    return _for_rows(index, np.arange(len(index)), every), others


def _for_rows(index: RowIndex, rows: IntArray, found: Hashes) -> Hashes:
    """One that the format does not give, such as a line of a row above, is known as its file spells it."""
    keys, spelled = index.keys[rows], index.sources[rows] | np.uint64(1)
    lacking = Hashes(keys, spelled, np.zeros_like(spelled), spelled, spelled)
    at = find_sorted(found.keys, keys)
    at = np.where(at == NONE, len(found.keys) + np.arange(len(at)), at)
    return _joined([found, lacking], ordered=False).take(at)


def _joined(parts: Sequence[Hashes], ordered: bool = True) -> Hashes:
    none = np.zeros(0, np.uint64)
    nothing = Hashes(np.zeros(0, np.int64), none, none, none, none)
    every = Hashes(*map(np.concatenate, zip(nothing, *parts, strict=True)))
    return (
        every.take(every.keys.argsort(kind="stable"))
        if ordered and (np.diff(every.keys) < 0).any()
        else every
    )
