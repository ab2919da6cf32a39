"""Joining the chunks of a split, in bounded memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field, Finding, Ledger, Origin
from loaders.core.arrays import Array, HashArray, IntArray, to_numpy
from loaders.formats.rows import Format
from loaders.io.store import ArrayWriter, Store

_WAITING_VALUES = 1 << 22


@dataclass(frozen=True)
class ParsedChunk:
    """The sound rows of one chunk. Each field has a token table of its own, which merging unifies."""

    #: The places of its files among those of the split, and each row's index in these.
    files: tuple[int, ...]
    file_ids: IntArray
    lines: IntArray
    hashes: HashArray
    fields: Mapping[str, Field]
    attributes: Mapping[str, pa.Array]
    ledger: Ledger
    findings: Sequence[Finding]


class FieldWriter:
    """Gathers one field on disk. `empty` is that field without rows."""

    def __init__(self, store: Store, empty: Field) -> None:
        self._empty, self._table, self._size = empty, empty.token_table, 0
        self._writer = ArrayWriter(store, np.zeros(0) if empty.values is None else empty.flat())
        self._pieces: list[Field] = []
        self._waiting: list[tuple[pa.Array, Array]] = []

    def add(self, piece: Field) -> None:
        self._pieces.append(replace(piece, values=None, token_table=None, starts=piece.starts + self._size))
        if not isinstance(piece.values, np.ndarray):
            return
        self._size += len(piece.values)
        if self._table is None:
            self._writer.append(piece.values)
            return
        self._waiting.append((piece.token_table, piece.values))
        # Merging tables costs as much as the merged one holds. Waiting for as many keeps the total linear.
        entries, values = (sum(map(len, each)) for each in zip(*self._waiting, strict=True))
        if values > _WAITING_VALUES and entries > len(self._table):
            self._flush()

    def finish(self) -> Field:
        pieces, self._pieces = self._pieces or [self._empty], []
        if self._waiting:
            self._flush()

        def joined(name: str, join: Any = np.concatenate) -> Any:
            return None if getattr(pieces[0], name) is None else join([getattr(p, name) for p in pieces])

        return replace(
            self._empty,
            values=None if self._empty.values is None else self._writer.finish(),
            starts=joined("starts"),
            lengths=joined("lengths"),
            token_table=self._table,
            raw=joined("raw", pa.concat_arrays),
            row_hashes=joined("row_hashes"),
        )

    def close(self) -> None:
        self._writer.close()

    def _flush(self) -> None:
        """Tokens are numbered by first appearance, so those that were written keep their numbers."""
        unified = pc.dictionary_encode(pa.concat_arrays([self._table, *(each for each, _ in self._waiting)]))
        ids, self._table = to_numpy(unified.indices)[len(self._table) :], unified.dictionary
        for table, values in self._waiting:
            self._writer.append(ids.take(values))
            ids = ids[len(table) :]
        self._waiting.clear()


def merge_origins(parts: Sequence[ParsedChunk], formats: Mapping[int, Format]) -> Origin:
    """`formats` are the files that had rows, by their places."""
    places = np.array(list(formats))
    file_ids = (places.searchsorted(part.files).astype(np.int32)[part.file_ids] for part in parts)
    others = [form.column_files for form in formats.values()]
    return Origin(
        tuple(form.file.name for form in formats.values()),
        np.concatenate([np.zeros(0, np.int32), *file_ids]),
        np.concatenate([np.zeros(0, np.int64), *(part.lines for part in parts)]),
        {column: tuple(files[column].name for files in others) for column in next(iter(others), {})},
        np.concatenate([np.zeros(0, np.uint64), *(part.hashes for part in parts)]),
    )


def merge_attributes(parts: Sequence[ParsedChunk]) -> dict[str, pa.Array]:
    """A column that only some chunks have is null in the others."""
    types = {name: column.type for part in parts for name, column in part.attributes.items()}
    return {
        name: pa.concat_arrays([part.attributes.get(name, pa.nulls(len(part.lines), kind)) for part in parts])
        for name, kind in types.items()
    }
