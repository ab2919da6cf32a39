"""Joining the pieces of a split, in bounded memory, so that each file's part can be taken out again.

A part's ids are stored once, among those of the whole split. Beside them stands the list of its tokens, by
their numbers in the split's table. So merging it again compares no text, and counts no token.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field, Finding, Ledger, Origin
from loaders.core.arrays import Array, HashArray, IntArray, to_numpy
from loaders.core.pages import note_read
from loaders.formats.rows import Bookmark, Format
from loaders.io.store import ArrayWriter, Store

_WAITING_VALUES = 1 << 22
_BLOCK = 1 << 18  # values that are renumbered at a time, so that they stay in the processor's cache
_UNSEEN = -1
_MOST_COUNTED = np.iinfo(np.uint32).max


class Part(NamedTuple):
    """What is read again as a whole if any of it changes: one file, or a run of small ones."""

    #: Changes with all that shapes the reading. A part with an empty key is never used again.
    key: str
    #: The place of its first file among those of the split.
    first: int
    formats: Sequence[Format]
    size: int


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


@dataclass(frozen=True)
class Piece:
    """The sound rows of one chunk, or of a part that was merged before."""

    #: The `first` of its part.
    part: int
    #: The places of its files among those of the split.
    files: tuple[int, ...]
    ledger: Ledger
    findings: Sequence[Finding]
    #: Each row's index in `files`.
    file_ids: IntArray = field(default_factory=lambda: np.zeros(0, np.int32))
    lines: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))
    hashes: HashArray = field(default_factory=lambda: np.zeros(0, np.uint64))
    fields: Mapping[str, Field] = field(default_factory=dict)
    #: For each field of text.
    tallies: Mapping[str, Tally] = field(default_factory=dict)
    attributes: Mapping[str, pa.Array] = field(default_factory=dict)
    #: The files that are rejected as a whole. Then `ledger` replaces that of the file's earlier pieces.
    failed: tuple[int, ...] = ()
    bookmarks: Mapping[str, Sequence[Bookmark]] = field(default_factory=dict)


class Extent(NamedTuple):
    """How much of a merged split is one part's."""

    key: str
    #: Its files that had rows, and those that were rejected, counted from its first.
    files: tuple[int, ...]
    failed: tuple[int, ...]
    rows: int
    findings: int
    ledger: Ledger
    attributes: tuple[str, ...]
    #: By field: how many values, and how many rows of the tally.
    sizes: Mapping[str, Sequence[int]]


class Merged(NamedTuple):
    """Some parts end to end, with even the rows of files that were rejected further on."""

    corpus: Corpus
    findings: Sequence[Finding]
    extents: Sequence[Extent]
    #: For each field of text: the tokens of each part in turn, as rows of a number and a count.
    tallies: Mapping[str, Array]
    #: Those of each chunk, for the files that have several and can be read from the middle.
    bookmarks: Mapping[str, Sequence[Bookmark]]

    @classmethod
    def restored(cls, stored: Sequence[Any]) -> Merged:
        """From the plain tuples that a `Store` gives back."""
        merged = cls(*stored)
        return merged._replace(extents=[Extent(*extent) for extent in merged.extents])

    def sound(self) -> Corpus:
        """Without the rows of rejected files."""
        if not any(extent.failed for extent in self.extents):
            return self.corpus
        failed = np.array([file in extent.failed for extent in self.extents for file in extent.files])
        return self.corpus.take(~failed[self.corpus.origin.file_ids])

    def pieces(self, parts: Iterable[Part]) -> Iterator[Piece]:
        """Those of the `parts` that it holds, in their order and at their places. No values are copied."""
        corpus, origin, found = self.corpus, self.corpus.origin, self._spans()
        tables = {name: TokenTable(corpus.fields[name].token_table) for name in self.tallies}
        assert origin.hashes is not None
        for part in parts:
            if part.key not in found:
                continue
            extent, (files, rows, findings), spans = found[part.key]
            yield Piece(
                part.first,
                tuple(part.first + file for file in extent.files),
                extent.ledger,
                self.findings[findings],
                origin.file_ids[rows] - files.start,
                origin.lines[rows],
                origin.hashes[rows],
                {name: _cut(whole, rows, spans[name][0]) for name, whole in corpus.fields.items()},
                {name: Tally(own, *self.tallies[name][spans[name][1]].T) for name, own in tables.items()},
                {name: corpus.attributes[name][rows] for name in extent.attributes},
                tuple(part.first + file for file in extent.failed),
                {name: self.bookmarks[name] for name in origin.files[files] if name in self.bookmarks},
            )

    def _spans(self) -> dict[str, tuple[Extent, list[slice], dict[str, list[slice]]]]:
        """By key: where a part's files, rows and findings lie, and each field's values and tally."""
        ends, field_ends, spans = [0, 0, 0], {name: [0, 0] for name in self.corpus.fields}, {}
        for extent in self.extents:
            own = _advance(ends, (len(extent.files), extent.rows, extent.findings))
            spans[extent.key] = extent, own, {n: _advance(field_ends[n], s) for n, s in extent.sizes.items()}
        return spans


def _advance(ends: list[int], sizes: Sequence[int]) -> list[slice]:
    """The stretches of these `sizes` that follow the `ends`, which move past them."""
    spans = [slice(end, end + size) for end, size in zip(ends, sizes, strict=True)]
    ends[:] = [span.stop for span in spans]
    return spans


def _cut(whole: Field, rows: slice, values: slice) -> Field:
    return replace(
        whole,
        values=whole.values[values] if isinstance(whole.values, np.ndarray) else None,
        starts=whole.starts[rows] - values.start,
        lengths=whole.lengths[rows],
        raw=None if whole.raw is None else whole.raw[rows],
        row_hashes=None if whole.row_hashes is None else whole.row_hashes[rows],
    )


def merge(
    store: Store,
    split: str | None,
    empty: Mapping[str, Field],
    parts: Sequence[Part],
    pieces: Iterable[Piece],
) -> Merged:
    """`pieces` are those of the `parts`, in order. `empty` has each field without rows."""
    by_first = {part.first: part for part in parts}
    rows, extents, findings = list[Piece](), list[Extent](), list[Finding]()
    with ExitStack() as stack:
        writers = {n: stack.enter_context(closing(_FieldWriter(store, f))) for n, f in empty.items()}
        for first, of_part in groupby(pieces, lambda piece: piece.part):
            own = []
            for piece in of_part:
                for name, chunk in piece.fields.items():
                    writers[name].add(chunk, piece.tallies.get(name))
                findings.extend(f if f.split == split else replace(f, split=split) for f in piece.findings)
                own.append(replace(piece, fields={}, tallies={}))
            for writer in writers.values():
                writer.end_part()
            extents.append(_extent(by_first[first], own))
            rows += [replace(piece, findings=()) for piece in own]
        fields = {name: writer.finish() for name, writer in writers.items()}
        tallies = {name: tally for name, w in writers.items() if (tally := w.finish_tallies()) is not None}
    extents = [
        extent._replace(sizes={name: writer.sizes[at] for name, writer in writers.items()})
        for at, extent in enumerate(extents)
    ]
    formats = {at: form for part in parts for at, form in enumerate(part.formats, part.first)}
    read = sorted({at for piece in rows for at in piece.files})
    origin = _origin(rows, {at: formats[at] for at in read})
    ledger = sum((extent.ledger for extent in extents), Ledger(0, 0))
    bookmarks = {name: own for piece in rows for name, own in piece.bookmarks.items()}
    corpus = Corpus(fields, origin, ledger, merge_attributes(rows), split)
    return Merged(corpus, findings, extents, tallies, bookmarks)


def _extent(part: Part, pieces: Sequence[Piece]) -> Extent:
    """All but its `sizes`."""
    ledgers: dict[int, Ledger] = {}
    for piece in pieces:
        before = ledgers.get(piece.files[0])
        ledgers[piece.files[0]] = piece.ledger if before is None or piece.failed else before + piece.ledger
    return Extent(
        part.key,
        tuple(sorted({at - part.first for piece in pieces for at in piece.files})),
        tuple(at - part.first for piece in pieces for at in piece.failed),
        sum(len(piece.lines) for piece in pieces),
        sum(len(piece.findings) for piece in pieces),
        sum(ledgers.values(), Ledger(0, 0)),
        tuple(dict.fromkeys(name for piece in pieces for name in piece.attributes)),
        {},
    )


def _origin(pieces: Sequence[Piece], formats: Mapping[int, Format]) -> Origin:
    """`formats` are the files that had rows, by their places."""
    places = np.array(list(formats))
    file_ids = (places.searchsorted(piece.files).astype(np.int32)[piece.file_ids] for piece in pieces)
    others = [form.column_files for form in formats.values()]
    return Origin(
        tuple(form.file.name for form in formats.values()),
        np.concatenate([np.zeros(0, np.int32), *file_ids]),
        np.concatenate([np.zeros(0, np.int64), *(piece.lines for piece in pieces)]),
        {column: tuple(files[column].name for files in others) for column in next(iter(others), {})},
        np.concatenate([np.zeros(0, np.uint64), *(piece.hashes for piece in pieces)]),
    )


def merge_attributes(pieces: Sequence[Piece]) -> dict[str, pa.Array]:
    """A column that only some pieces have is null in the others."""
    types = {name: column.type for piece in pieces for name, column in piece.attributes.items()}
    return {
        name: pa.concat_arrays(
            [each.attributes.get(name, pa.nulls(len(each.lines), kind)) for each in pieces]
        )
        for name, kind in types.items()
    }


class _FieldWriter:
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
