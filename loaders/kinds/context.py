"""The one way from files to a corpus: parse and encode chunks as tasks, then merge them in order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from loaders.core.finding import Place
from loaders.formats.rows import EVIDENCE_CHARACTERS, Corrections, Format, Message, RejectedFile, Rows, Value
from loaders.io.limits import MIB
from loaders.io.store import Store
from loaders.io.tasks import Runner, collector_paused
from loaders.io.text import is_joinable, join_chunks
from loaders.kinds.merging import FieldWriter, ParsedChunk, merge_attributes, merge_origins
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
    #: By file: the rows to read with other texts. Then `uncorrected` is the dataset whose ids must hold.
    corrections: Mapping[str, Corrections] = field(default_factory=dict)
    uncorrected: Dataset | None = None
    #: The texts of those corrections, in the order in which they were made.
    new_texts: Sequence[str] = ()
    #: Leaves out the rows that are not wanted, before any vocabulary is built.
    narrowed: Callable[[Corpus], Corpus] = lambda corpus: corpus

    def read(self, sources: Sources, encode: Encode, slow: bool = False) -> dict[str, Corpus]:
        """Each split's corpus. `slow` says that `encode` loops in Python."""
        return {split: self.corpus(split, formats, encode, slow) for split, formats in sources.items()}

    def corpus(self, split: str, formats: Sequence[Format], encode: Encode, slow: bool = False) -> Corpus:
        empty = encode(_no_rows())[0]
        parts: list[ParsedChunk] = []
        ledgers, failed = defaultdict[int, Ledger](lambda: Ledger(0, 0)), dict[int, Ledger]()
        places: set[int] = set()
        with ExitStack() as stack:
            writers = {n: stack.enter_context(closing(FieldWriter(self.store, f))) for n, f in empty.items()}
            for part in self._parts(split, formats, encode, slow, failed):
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
        return self.narrowed(corpus)

    def columns(self, source: Format, encode: Encode) -> dict[str, pa.Array]:
        """The `attributes` that `encode` gives for a file of no split, such as a knowledge base."""
        return {
            **encode(_no_rows())[1],
            **merge_attributes(list(self._parts(None, [source], encode, False, {}))),
        }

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
        encode: Encode,
        slow: bool,
        failed: dict[int, Ledger],
    ) -> Iterator[ParsedChunk]:
        """Records the findings, and reports progress by bytes. `failed` gets the files that are rejected."""

        def tasks() -> Iterator[_Task]:
            for at, form in enumerate(formats):
                try:
                    for chunk in form.corrected_chunks(self.corrections.get(form.file.name, {})):
                        yield _Task((at,), form, chunk)
                except RejectedFile as error:
                    failed[at] = Ledger(error.rows, 0, {error.code: error.rows})
                    self.findings.append(replace(error.finding, split=split))

        files = [file for form in formats for file in (form.file, *form.column_files.values())]
        total = sum(file.size for file in files)
        label = f"Reading {files[0].name}" + " and more" * (len(files) > 1) if files else ""
        processes = total > _BYTES_IN_PROCESS and (slow or any(form.slow for form in formats))
        run = partial(self.runner.map, processes=processes, total=total, weigh=lambda task: task.chunk.size)
        for part in run(partial(_parse, encode), _joined(tasks()), label):
            self.findings.extend(replace(finding, split=split) for finding in part.findings)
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


def by_file(rows: Mapping[Place, Value]) -> dict[str, dict[int, Value]]:
    files: dict[str, dict[int, Value]] = {}
    for (file, number), value in rows.items():
        files.setdefault(file, {})[number] = value
    return files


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
