"""The one way from files to a corpus: parse and encode chunks as tasks, then merge them in order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset, Field, Finding, Ledger
from loaders.core.arrays import TEXT, BoolArray, HashArray
from loaders.formats.rows import EVIDENCE_CHARACTERS, Bookmark, Format, Message, RejectedFile, Rows
from loaders.io.limits import MIB
from loaders.io.store import Store
from loaders.io.tasks import Runner, collector_paused
from loaders.io.text import is_joinable, join_chunks
from loaders.kinds.correcting import corrections_stamp
from loaders.kinds.merging import FieldWriter, ParsedChunk, merge_attributes, merge_origins
from loaders.kinds.overlay import overlaid
from loaders.kinds.source_rows import SourceRows
from loaders.tokenizers.base import Tokenizer

#: Each split's files, with how they are written.
Sources = Mapping[str, Sequence[Format]]
#: The fields, and the `attributes`, for all the rows of a chunk.
Encoded = tuple[Mapping[str, Field], Mapping[str, pa.Array]]
#: It runs as a task, and marks bad rows on the `Rows`.
Encode = Callable[[Rows], Encoded]

#: Starting processes takes longer than parsing this much.
_BYTES_IN_PROCESS = 2 * MIB
_JOINED_BYTES = 4 * MIB


class Parsed(NamedTuple):
    """A split before any vocabulary, with what parsing found in it."""

    corpus: Corpus
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Correcting:
    """A second reading, which parses only the corrected rows and lays them over the first."""

    rows: SourceRows
    parsed: Mapping[str, Parsed]
    #: What the first reading gave. Its ids must hold.
    uncorrected: Dataset
    #: As `vocabs.added_tokens` gave them when a correction was last taken back.
    tokens: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class ReadContext:
    """One reading of a dataset: where its tasks run, where its values go, and what it has found."""

    root: Path
    runner: Runner
    store: Store
    #: Those that the options name, by option.
    tokenizers: Mapping[str, Tokenizer] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    correcting: Correcting | None = None
    #: What a first reading leaves for a second: each split as it was parsed, and where the chunks lie.
    parsed: dict[str, Parsed] = field(default_factory=dict)
    bookmarks: dict[str, list[Bookmark]] = field(default_factory=dict)
    #: Leaves out the rows that are not wanted, before any vocabulary is built.
    narrowed: Callable[[Corpus], Corpus] = lambda corpus: corpus
    #: Says which rows are held out, so that they add nothing to a vocabulary.
    marked: Callable[[Corpus], Corpus] = lambda corpus: corpus

    def read(self, sources: Sources, encode: Encode, slow: bool = False) -> dict[str, Corpus]:
        """Each split's corpus. `slow` says that `encode` loops in Python."""
        return {split: self.corpus(split, formats, encode, slow) for split, formats in sources.items()}

    def corpus(self, split: str, formats: Sequence[Format], encode: Encode, slow: bool = False) -> Corpus:
        if self.correcting is None:
            parsed = self.parsed[split] = self._merged(
                split, formats, map(self._chunks, formats), encode, slow
            )
        else:
            parsed = self._corrected(self.correcting, split, formats, encode, slow)
        self.findings.extend(parsed.findings)
        return parsed.corpus

    def _chunks(self, form: Format) -> Iterator[Any]:
        bookmarks = []
        for chunk in form.chunks():
            bookmarks.append(form.bookmark(chunk))
            yield chunk
        if len(bookmarks) > 1 and all(bookmarks):
            self.bookmarks[form.file.name] = list(filter(None, bookmarks))

    def _corrected(
        self, correcting: Correcting, split: str, formats: Sequence[Format], encode: Encode, slow: bool
    ) -> Parsed:
        base, rows, names = correcting.parsed[split], correcting.rows, {form.file.name for form in formats}
        own = {place: texts for place, texts in rows.corrections.items() if place[0] in names}
        if not own:
            return base

        def parse(store: Store) -> tuple[Parsed, ...]:
            old, new = (defaultdict[str, list[Any]](list) for _ in range(2))
            for form, chunk, numbers in SourceRows(rows.source).excerpts(own):
                old[form.file.name].append(chunk)
                new[form.file.name].append(rows.corrected(form, chunk, numbers))
            quiet = replace(self, store=store, runner=replace(self.runner, progress=None))
            touched = [form for form in formats if form.file.name in old]
            return tuple(
                quiet._merged(split, touched, [chunks[form.file.name] for form in touched], encode, slow)
                for chunks in (old, new)
            )

        stamp = f"{rows.source.stamp}-{corrections_stamp(own)}"
        (old, before), (new, after) = rows.source.keep(f"corrected rows of {split}", stamp, parse)
        gone = {(finding.file, finding.line) for finding in before}
        findings = [finding for finding in base.findings if (finding.file, finding.line) not in gone]
        return Parsed(overlaid(base.corpus, old, new), [*findings, *after])

    def _merged(
        self,
        split: str,
        formats: Sequence[Format],
        chunks: Iterable[Iterable[Any]],
        encode: Encode,
        slow: bool,
    ) -> Parsed:
        """`chunks` has those of each of the `formats`."""
        findings: list[Finding] = []
        empty = encode(_no_rows())[0]
        parts: list[ParsedChunk] = []
        ledgers, failed = defaultdict[int, Ledger](lambda: Ledger(0, 0)), dict[int, Ledger]()
        places: set[int] = set()
        with ExitStack() as stack:
            writers = {n: stack.enter_context(closing(FieldWriter(self.store, f))) for n, f in empty.items()}
            for part in self._parts(split, formats, chunks, encode, slow, failed, findings):
                for name, writer in writers.items():
                    writer.add(part.fields[name])
                places.update(part.files)
                ledgers[part.files[0]] += part.ledger
                parts.append(replace(part, fields={}, findings=()))
            fields = {name: writer.finish() for name, writer in writers.items()}
        ledgers |= failed
        read = sorted({*places, *failed})
        origin = merge_origins(parts, {at: formats[at] for at in read})
        corpus = Corpus(fields, origin, sum(ledgers.values(), Ledger(0, 0)), merge_attributes(parts), split)
        if failed:
            corpus = corpus.take(~np.isin(read, list(failed))[origin.file_ids])
        return Parsed(self.marked(self.narrowed(corpus)), findings)

    def columns(self, source: Format, encode: Encode) -> dict[str, pa.Array]:
        """The `attributes` that `encode` gives for a file of no split, such as a knowledge base."""
        parts = self._parts(None, [source], [source.chunks()], encode, False, {}, self.findings)
        return {**encode(_no_rows())[1], **merge_attributes(list(parts))}

    def reject(
        self, corpus: Corpus, mask: BoolArray, code: str, message: Message, field: str | None = None
    ) -> Corpus:
        """Leave out rows for a fault that shows only after merging."""
        errors = rejected(corpus, mask, code, message, field)
        self.findings.extend(errors)
        return (
            replace(corpus.take(~mask), ledger=corpus.ledger.reject(len(errors), code)) if errors else corpus
        )

    def _parts(
        self,
        split: str | None,
        formats: Sequence[Format],
        chunks: Iterable[Iterable[Any]],
        encode: Encode,
        slow: bool,
        failed: dict[int, Ledger],
        findings: list[Finding],
    ) -> Iterator[ParsedChunk]:
        """Adds to `findings`, and reports progress by bytes. `failed` gets the files that are rejected."""

        def tasks() -> Iterator[_Task]:
            for at, (form, own) in enumerate(zip(formats, chunks, strict=True)):
                try:
                    for chunk in own:
                        yield _Task((at,), form, chunk)
                except RejectedFile as error:
                    failed[at] = Ledger(error.rows, 0, {error.code: error.rows})
                    findings.append(replace(error.finding, split=split))

        files = [file for form in formats for file in (form.file, *form.column_files.values())]
        total = sum(file.size for file in files)
        label = f"Reading {files[0].name}" + " and more" * (len(files) > 1) if files else ""
        is_large = total > _BYTES_IN_PROCESS and self.correcting is None
        processes = is_large and (slow or any(form.slow for form in formats))
        run = partial(self.runner.map, processes=processes, total=total, weigh=lambda task: task.chunk.size)
        for part in run(partial(_parse, encode), _joined(tasks()), label):
            findings.extend(replace(finding, split=split) for finding in part.findings)
            yield part


def rejected(
    corpus: Corpus, mask: BoolArray, code: str, message: Message, field: str | None = None
) -> list[Finding]:
    """An error for each row that is to be left out, with its text.

    A field whose name begins with an underscore is a reader's own, and no part of that text.
    """
    shown, errors = [name for name in corpus.fields if not name.startswith("_")], []
    for row in np.flatnonzero(mask).tolist():
        words = message if isinstance(message, str) else message(row)
        text = "\t".join(corpus.text(row, name) for name in shown)[:EVIDENCE_CHARACTERS]
        row_hash = None if corpus.origin.hashes is None else int(corpus.origin.hashes[row])
        error = corpus.finding(row, code, "error", words, field=field, row_hash=row_hash)
        errors.append(replace(error, text=text))
    return errors


class _Task(NamedTuple):
    """`files` are the places of the chunk's files among those of the split."""

    files: tuple[int, ...]
    form: Format
    chunk: Any


def _joined(tasks: Iterator[_Task]) -> Iterator[_Task]:
    """Ten rows cost as much as a thousand, so small files that are written alike share a task."""
    size = 0

    def run_of(task: _Task) -> object:
        nonlocal size
        if not (task.form.joins and is_joinable(task.chunk)):
            return object()
        size += task.chunk.size
        return size // _JOINED_BYTES, task.chunk.quoted, type(task.form), task.form.manner

    for _, run in groupby(tasks, run_of):
        first, *others = run
        if others:
            files, chunks = zip(*((each.files[0], each.chunk) for each in (first, *others)), strict=True)
            first = _Task(files, first.form, join_chunks(chunks))
        yield first


def _parse(encode: Encode, task: _Task) -> ParsedChunk:
    files, form, chunk = task
    with collector_paused():
        rows = form.parse(chunk)
        hashes, rows.identity = rows.hashes(), ()
        (fields, attributes), sound = encode(rows), np.flatnonzero(rows.alive)
        rows.objects = None
    if len(sound) < len(rows):
        fields, attributes = (
            {name: column.take(sound) for name, column in each.items()} for each in (fields, attributes)
        )
    places = rows.file_ids[sound], rows.numbers[sound]
    return ParsedChunk(
        files, *places, hashes[sound], fields, attributes, rows.ledger, _with_hashes(rows, hashes)
    )


def _with_hashes(rows: Rows, hashes: HashArray) -> list[Finding]:
    """The findings, with each rejected row's hash on its error. That may name the file of a column."""
    if not any(finding.severity == "error" for finding in rows.findings):
        return rows.findings
    # Reversed, since the lines that a corrected row has gained follow it under the same number.
    left_out = {rows.place(row): int(hashes[row]) for row in np.flatnonzero(~rows.alive)[::-1].tolist()}
    return [
        replace(f, row_hash=left_out.get((f.file or "", f.line), left_out.get((rows.file, f.line))))
        if f.severity == "error" and f.line is not None
        else f
        for f in rows.findings
    ]


def _no_rows() -> Rows:
    """Encoding these gives the fields of a split that has no rows."""
    rows = Rows("", np.zeros(0, np.int64), pa.array([], TEXT))
    rows.columns = defaultdict(lambda: rows.text)
    return rows
