"""Writing one field of a split to disk piece by piece, with its tokens numbered by first appearance."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field
from loaders.core.arrays import Array, IntArray, to_numpy
from loaders.core.pages import note_read
from loaders.io.store import ArrayWriter, Store

_WAITING_VALUES = 1 << 22
_BLOCK = 1 << 18  # values that are renumbered at a time, so that they stay in the processor's cache
_UNSEEN = -1
_MOST_COUNTED = np.iinfo(np.uint32).max


@dataclass(frozen=True, eq=False)
class TokenTable:
    """Pieces that share one of these have its text compared only once."""

    tokens: pa.Array


class Tally(NamedTuple):
    """A piece's tokens, by their numbers in `table` and in the order that it met them, and their counts."""

    table: TokenTable
    numbers: IntArray
    counts: IntArray

    @classmethod
    def of(cls, chunk: Field) -> Tally:
        return cls(TokenTable(chunk.token_table), np.arange(len(chunk.token_table)), chunk.counts)


class FieldWriter:
    """Gathers one field on disk. `empty` is that field without rows."""

    def __init__(self, store: Store, empty: Field) -> None:
        self._empty, self._size, self._part_start = empty, 0, 0
        self._values = ArrayWriter(store, np.zeros(0) if empty.values is None else empty.flat())
        self._text = (
            None if empty.token_table is None else _TextWriter(store, empty.token_table, self._values)
        )
        self._rows: list[Field] = []
        self._part_values: list[int] = []
        #: Once it has finished: those of each part, as in `Extent`.
        self.sizes: list[tuple[int, int]] = []

    def add(self, piece: Field, tally: Tally | None) -> None:
        self._rows.append(replace(piece, values=None, token_table=None, starts=piece.starts + self._size))
        if not isinstance(piece.values, np.ndarray):
            return
        self._size += len(piece.values)
        if self._text is None or tally is None:
            _write(self._values, piece.values)
        else:
            self._text.add(piece.values, tally)

    def end_part(self) -> None:
        self._part_values.append(self._size - self._part_start)
        self._part_start = self._size
        if self._text is not None:
            self._text.end_part()

    def finish(self) -> Field:
        rows, self._rows = self._rows or [self._empty], []
        table, counts = (None, None) if self._text is None else self._text.finish()
        tallied = [0] * len(self._part_values) if self._text is None else self._text.tallies.part_sizes
        self.sizes = list(zip(self._part_values, tallied, strict=True))

        def joined(name: str, join: Any = np.concatenate) -> Any:
            return None if getattr(rows[0], name) is None else join([getattr(each, name) for each in rows])

        whole = replace(
            self._empty,
            values=None if self._empty.values is None else self._values.finish(),
            starts=joined("starts"),
            lengths=joined("lengths"),
            token_table=table,
            raw=joined("raw", pa.concat_arrays),
            row_hashes=joined("row_hashes"),
        )
        if counts is not None:
            vars(whole)["counts"] = counts  # Building a vocabulary then needs no pass over the values.
        return whole

    def finish_tallies(self) -> Array | None:
        return None if self._text is None else self._text.tallies.rows.finish()

    def close(self) -> None:
        self._values.close()
        if self._text is not None:
            self._text.tallies.rows.close()


def _write(writer: ArrayWriter, values: Array, numbers: IntArray | None = None) -> None:
    """Append the `values`, or what `numbers` has for each."""
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        note_read(values, np.array([start]), np.array([len(block)]))
        writer.append(block if numbers is None else numbers.take(block))


class _TextWriter:
    """Numbers the tokens of all pieces by first appearance, and writes their values under those numbers.

    Each distinct text first gets a place in a pool. A table may bring tokens that no piece uses any longer,
    so a place gets its number only when a piece lists it.
    """

    def __init__(self, store: Store, first: pa.Array, values: ArrayWriter) -> None:
        self.tallies = _TallyWriter(store)
        self._values, self._pool, self._numbered = values, first, len(first)
        #: Each token's number by its place in the pool, and its count by its number.
        self._numbers, self._counts = np.arange(len(first)), np.zeros(len(first), np.int64)
        #: For a table's tokens: their places in the pool, and the numbers of those that were listed.
        self._known = WeakKeyDictionary[TokenTable, tuple[Array, Array]]()
        #: None ends a part.
        self._waiting: list[tuple[Array, Tally] | None] = []
        self._new_tables: dict[TokenTable, None] = {}
        self._waiting_values = self._waiting_tokens = 0

    def add(self, values: Array, tally: Tally) -> None:
        self._waiting.append((values, tally))
        self._waiting_values += len(values)
        if tally.table not in self._known and tally.table not in self._new_tables:
            self._new_tables[tally.table] = None
            self._waiting_tokens += len(tally.table.tokens)
        # Pooling costs as much as the pool holds. Waiting for as many tokens keeps the total linear.
        is_due = self._waiting_values > _WAITING_VALUES and self._waiting_tokens > len(self._pool)
        if is_due or not self._new_tables:
            self._flush()

    def end_part(self) -> None:
        self._waiting.append(None)

    def finish(self) -> tuple[pa.Array, IntArray]:
        """The tokens by number, and their counts."""
        self._flush()
        places, order = np.flatnonzero(self._numbers != _UNSEEN), np.empty(self._numbered, np.int64)
        order[self._numbers[places]] = places
        return self._pool.take(order), self._counts[: self._numbered]

    def _flush(self) -> None:
        if self._new_tables:
            self._pool_tables()
        for waiting in self._waiting:
            if waiting is None:
                self.tallies.end_part()
            else:
                self._write_piece(*waiting)
        self._waiting.clear()
        self._waiting_values = self._waiting_tokens = 0

    def _pool_tables(self) -> None:
        """Arrow numbers by first appearance, so what is in the pool keeps its place."""
        tables, before = list(self._new_tables), len(self._pool)
        pooled = pc.dictionary_encode(pa.concat_arrays([self._pool, *(table.tokens for table in tables)]))
        places, self._pool = to_numpy(pooled.indices)[before:], pooled.dictionary
        for table in tables:
            size = len(table.tokens)
            self._known[table], places = (places[:size], np.zeros(size, np.int32)), places[size:]
        self._new_tables.clear()
        self._numbers = np.append(self._numbers, np.full(len(self._pool) - before, _UNSEEN))
        self._counts = np.append(self._counts, np.zeros(len(self._pool) - before, np.int64))

    def _write_piece(self, values: Array, tally: Tally) -> None:
        (places, renumbered), listed = self._known[tally.table], tally.numbers.astype(np.intp, copy=False)
        places, counts = places.take(listed), tally.counts.astype(np.int64, copy=False)
        numbers = self._numbers.take(places)
        if len(unseen := np.flatnonzero(numbers == _UNSEEN)):
            new = _distinct(places[unseen])
            self._numbers[new] = np.arange(self._numbered, self._numbered + len(new))
            self._numbered += len(new)
            numbers[unseen] = self._numbers.take(places[unseen])
        if np.array_equal(numbers, listed):  # As when files are only added after it.
            _write(self._values, values)
        else:
            renumbered[listed] = numbers
            _write(self._values, values, renumbered)
        np.add.at(self._counts, numbers, counts)
        self.tallies.add(numbers, counts)


class _TallyWriter:
    """Writes the tokens of each part by first appearance, with their counts. One may take several rows."""

    def __init__(self, store: Store) -> None:
        self.rows = ArrayWriter(store, np.zeros((0, 2), np.uint32))
        self.part_sizes: list[int] = []
        #: Most parts are one piece, which is written as it is. Only a second one starts the sums.
        self._last: tuple[IntArray, IntArray] | None = None
        self._order: list[IntArray] = []
        self._sums = np.zeros(0, np.int64)

    def add(self, numbers: IntArray, counts: IntArray) -> None:
        if self._last is not None:
            self._sum(*self._last)
        self._last = numbers, counts

    def end_part(self) -> None:
        (numbers, counts), size = self._last or (self._sums[:0], self._sums[:0]), 0
        if self._order:
            self._sum(numbers, counts)
            numbers = np.concatenate(self._order)
            counts = self._sums.take(numbers)
            self._sums[numbers] = _UNSEEN
        while len(numbers):
            rows = np.empty((len(numbers), 2), np.uint32)
            rows[:, 0], rows[:, 1] = numbers, np.minimum(counts, _MOST_COUNTED)
            self.rows.append(rows)
            size += len(rows)
            left = np.flatnonzero(counts > _MOST_COUNTED)
            numbers, counts = numbers[left], counts[left] - _MOST_COUNTED
        self.part_sizes.append(size)
        self._last, self._order = None, []

    def _sum(self, numbers: IntArray, counts: IntArray) -> None:
        if (needed := int(numbers.max(initial=-1)) + 1) > len(self._sums):
            self._sums = np.append(self._sums, np.full(needed, _UNSEEN))
        self._order.append(new := _distinct(numbers[self._sums.take(numbers) == _UNSEEN]))
        self._sums[new] = 0
        np.add.at(self._sums, numbers, counts)


def _distinct(numbers: Array) -> Array:
    """In their order. A tokenizer may spell two of its tokens alike."""
    return to_numpy(pc.unique(pa.array(numbers)))
