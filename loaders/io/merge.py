"""Merge the parts that tasks return into a corpus whose values lie on disk."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field, Finding, Ledger, Origin
from loaders.core.arrays import Array, BoolArray, to_numpy
from loaders.io.access import portable
from loaders.io.part import EVIDENCE_CHARACTERS, Message, Part
from loaders.io.store import ArrayWriter, Store
from loaders.io.tasks import Runner
from loaders.io.text import TextChunk, text_chunks

Chunk = TypeVar("Chunk")


@dataclass(frozen=True)
class ReadContext:
    """One reading of a dataset: where its tasks run, where its values go, and what it has found."""

    root: Path
    runner: Runner
    store: Store
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def name(self, path: Path) -> str:
        """What findings call a file."""
        return portable(Path(os.path.relpath(path, self.root)).as_posix())

    def text_parts(
        self,
        parse: Callable[[TextChunk], Part],
        files: Sequence[Path],
        encoding: str | None,
        *,
        quoted: bool = False,
        processes: bool = False,
    ) -> Iterator[Part]:
        """Run `parse` over the chunks of text files. Give it `processes` if it loops over rows in Python."""
        chunks = (c for path in files for c in text_chunks(path, self.name(path), encoding, quoted=quoted))
        return self.parts(parse, chunks, files, processes=processes)

    def parts(
        self,
        parse: Callable[[Chunk], Part],
        chunks: Iterable[Chunk],
        files: Sequence[Path],
        *,
        processes: bool = False,
    ) -> Iterator[Part]:
        """Run `parse` over the chunks of `files`, and report progress by bytes."""
        total, done = sum(path.stat().st_size for path in files), 0
        label = f"Reading {self.name(files[0])}" + (" and more" if len(files) > 1 else "") if files else ""
        sizes: list[int] = []

        def measured() -> Iterator[Chunk]:
            for chunk in chunks:
                sizes.append(getattr(chunk, "size", 0))
                yield chunk

        self.runner.report(label, 0, total)
        quiet = replace(self.runner, progress=None)
        for at, part in enumerate(quiet.map(parse, measured(), label, processes=processes)):
            done += sizes[at]
            self.runner.report(label, min(done, total), total)
            yield part

    def merge(self, split: str, parts: Iterable[Part], empty: Mapping[str, Field]) -> Corpus:
        """One corpus from `parts`, in their order. `empty` gives the fields for a split without any."""
        kept: list[Part] = []
        with ExitStack() as writers:
            columns = {
                name: _Column(
                    writers.enter_context(
                        closing(
                            ArrayWriter(
                                self.store,
                                np.zeros(0, np.int32) if empty[name].values is None else empty[name].flat(),
                            )
                        )
                    )
                )
                for name in empty
            }
            for part in parts:
                self.findings.extend(replace(finding, split=split) for finding in part.findings)
                if len(part.lines):
                    for name, column in columns.items():
                        column.add(part.fields[name])
                kept.append(replace(part, fields={}, findings=()))
            filled = any(len(part.lines) for part in kept)
            fields = {name: column.finish() if filled else empty[name] for name, column in columns.items()}
        files = {name: at for at, name in enumerate(dict.fromkeys(part.file for part in kept))}
        counts = [len(part.lines) for part in kept]
        file_ids = np.repeat(np.array([files[part.file] for part in kept], np.int32), counts)
        lines = np.concatenate([np.zeros(0, np.int64), *(part.lines for part in kept)])
        ledger = Ledger(
            read=sum(part.read for part in kept),
            used=len(lines),
            rejected=dict(sum((Counter(part.rejected) for part in kept), Counter())),
            dropped=dict(sum((Counter(part.dropped) for part in kept), Counter())),
        )
        return Corpus(fields, Origin(tuple(files), file_ids, lines), ledger, _merge_meta(kept), split)

    def reject(
        self, corpus: Corpus, mask: BoolArray, code: str, message: Message, field: str | None = None
    ) -> Corpus:
        """Leave out rows for a fault that shows only after merging, each with an error and its text.

        A field whose name begins with an underscore is a reader's own, and no part of that text.
        """
        rows = np.flatnonzero(mask).tolist()
        shown = [name for name in corpus.fields if not name.startswith("_")]
        for row in rows:
            words = message if isinstance(message, str) else message(row)
            text = "\t".join(corpus.text(row, name) for name in shown)[:EVIDENCE_CHARACTERS]
            self.findings.append(replace(corpus.finding(row, code, "error", words, field=field), text=text))
        return replace(corpus.take(~mask), ledger=corpus.ledger.reject(len(rows), code)) if rows else corpus


class _Column:
    """Gathers one field. Frames go to disk at once; tokens wait until all their symbols are known."""

    def __init__(self, writer: ArrayWriter) -> None:
        self._writer = writer
        self._pieces: list[Field] = []
        self._size = 0

    def add(self, piece: Field) -> None:
        size = int(piece.lengths.sum()) if piece.values is None else len(piece.values)
        piece = replace(piece, starts=piece.starts + self._size)
        self._size += size
        if piece.values is not None and piece.token_table is None:
            self._writer.append(piece.values)
            piece = replace(piece, values=piece.values[:0].copy())
        self._pieces.append(piece)

    def finish(self) -> Field:
        pieces, self._pieces = self._pieces, []
        first, symbols = pieces[0], None
        if first.token_table is not None:
            unified = pc.dictionary_encode(pa.concat_arrays([piece.token_table for piece in pieces]))
            symbols, ids, at = unified.dictionary, to_numpy(unified.indices), 0
            for piece in pieces:
                assert piece.values is not None
                self._writer.append(ids[at : at + len(piece.token_table)].take(piece.values))
                at += len(piece.token_table)

        def joined(name: str) -> Array:
            return np.concatenate([getattr(piece, name) for piece in pieces])

        return replace(
            first,
            values=None if first.values is None else self._writer.finish(),
            starts=joined("starts"),
            lengths=joined("lengths"),
            token_table=symbols,
            raw=None if first.raw is None else pa.concat_arrays([piece.raw for piece in pieces]),
            row_hashes=None if first.row_hashes is None else joined("row_hashes"),
        )


def _merge_meta(parts: Sequence[Part]) -> dict[str, pa.Array]:
    """A column that only some parts have is null in the others."""
    types = {name: column.type for part in parts for name, column in part.meta.items()}
    return {
        name: pa.concat_arrays([part.meta.get(name, pa.nulls(len(part.lines), kind)) for part in parts])
        for name, kind in types.items()
    }


def no_tokens(**details: object) -> Field:
    """A field of text with no rows, for `Reading.merge`."""
    empty = np.zeros(0, np.int32)
    return Field.from_lengths(empty, empty, **{"token_table": pa.array([], pa.large_string()), **details})
