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

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Field, Finding, Ledger, Origin
from loaders.core.arrays import Array, HashArray, IntArray
from loaders.formats.rows import Bookmark, Format
from loaders.io.store import Store
from loaders.kinds.field_writer import FieldWriter, Tally, TokenTable


class Part(NamedTuple):
    """What is read again as a whole if any of it changes: one file, or a run of small ones."""

    #: Changes with all that shapes the reading. A part with an empty key is never used again.
    key: str
    #: The place of its first file among those of the split.
    first: int
    formats: Sequence[Format]
    size: int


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
        writers = {n: stack.enter_context(closing(FieldWriter(store, f))) for n, f in empty.items()}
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
