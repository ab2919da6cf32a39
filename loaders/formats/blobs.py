"""The cells of a Parquet or Arrow column that each hold a whole file, and where the table holds them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loaders.formats.arrow import Arrow
from loaders.formats.columnar import Columnar
from loaders.formats.parquet import Parquet
from loaders.formats.rows import missing_column
from loaders.io.ranges import RangeReader

_LENGTH_BYTES = 4  # In a page of Parquet, they stand before each value.


class Group(NamedTuple):
    """One column of a row group or of a record batch."""

    cells: pa.ChunkedArray
    #: The bytes of the file that it was read from, each run with its start.
    stored: list[tuple[int, Any]]


def groups_of(form: Columnar, column: str, first: int = 0) -> Iterator[Group]:
    """From the group numbered `first` on. No other column is read."""
    with form.reading():
        if column not in form.schema().names:
            raise missing_column(column, form.file.name)
        if isinstance(form, Parquet):
            yield from _row_groups(form, column, first)
        else:
            assert isinstance(form, Arrow)
            yield from _batches(form, column, first)


def values_of(cells: pa.ChunkedArray) -> list[pa.Buffer | None]:
    """Of a binary column, as views of its memory. Arrow's scalars are copies."""
    values: list[pa.Buffer | None] = []
    for chunk in filter(len, cells.chunks):
        is_narrow = chunk.type == pa.binary()
        own = chunk if is_narrow else chunk.cast(pa.large_binary())
        _, offsets, data = own.buffers()
        ends = np.frombuffer(offsets, np.int32 if is_narrow else np.int64, own.offset + len(own) + 1)
        spans = zip(pairwise(ends[own.offset :].tolist()), own.is_valid().to_pylist(), strict=True)
        values += [(data or pa.py_buffer(b""))[start:end] if valid else None for (start, end), valid in spans]
    return values


def starts_of(group: Group, values: list[pa.Buffer | None]) -> list[int] | None:
    """Where in the file each of the group's values lies. None unless it holds them all as they are."""
    for base, data in group.stored:
        if (starts := (_pointed if isinstance(data, pa.Buffer) else _searched)(data, values)) is not None:
            return [base + start for start in starts]
    return None


def _row_groups(form: Parquet, column: str, first: int) -> Iterator[Group]:
    stored: list[tuple[int, Any]] = []

    def read(start: int, size: int) -> bytes:
        stored.append((start, data := form.file.read(start, size)))
        return data

    file = form.parquet_file(RangeReader(read, form.file.size))
    for index in range(first, file.num_row_groups):
        stored.clear()
        cells = file.read_row_group(index, [column], use_threads=False)[column]
        yield Group(cells, sorted(stored, key=lambda run: -len(run[1])))


def _batches(form: Arrow, column: str, first: int) -> Iterator[Group]:
    data = form.stream()
    for batch in islice(pa.ipc.open_stream(data), first, None):
        batch[column].validate(full=True)
        yield Group(pa.chunked_array([batch[column]]), [(form.file.size - len(data), data)])


def _pointed(data: pa.Buffer, values: list[pa.Buffer | None]) -> list[int] | None:
    """Arrow's values are views of the file, unless they had to be inflated."""
    starts = [value.address - data.address if value else 0 for value in values]
    return starts if all(0 <= start < len(data) for start in starts) else None


def _searched(data: bytes, values: list[pa.Buffer | None]) -> list[int] | None:
    """Finding the bytes themselves holds for every encoding. As a rule each follows the one before."""
    starts, at = [], 0
    for value in values:
        start = 0
        if value:
            view = memoryview(value).cast("B")
            start = at + _LENGTH_BYTES if data.startswith(view, at + _LENGTH_BYTES) else data.find(view, at)
            if start >= 0:
                at = start + len(view)
            elif (start := data.find(view)) < 0:  # A dictionary holds a repeated value once.
                return None
        starts.append(start)
    return starts
