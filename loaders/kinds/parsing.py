"""Parsing and encoding as tasks: a chunk each, or on a cluster a run of whole files each."""

from __future__ import annotations

import heapq
import os
import shutil
import tempfile
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from loaders.core import Field, Finding, Ledger
from loaders.core.arrays import TEXT, HashArray
from loaders.formats.rows import Bookmark, Format, RejectedFile, Rows
from loaders.io.access import restrict_to
from loaders.io.cache import scratch_beside, uncached
from loaders.io.limits import MIB
from loaders.io.store import Store
from loaders.io.tasks import Runner, collector_paused
from loaders.io.text import is_joinable, join_chunks
from loaders.kinds.field_writer import Tally
from loaders.kinds.merging import Merged, Part, Piece, merge
from loaders.kinds.parts import own_files

#: The fields, and the `attributes`, for all the rows of a chunk.
Encoded = tuple[Mapping[str, Field], Mapping[str, pa.Array]]
#: It runs as a task, and marks bad rows on the `Rows`. It must depend on nothing but them and its arguments.
Encode = Callable[[Rows], Encoded]

#: Starting processes takes longer than parsing this much.
_BYTES_IN_PROCESS = 2 * MIB
_JOINED_BYTES = 4 * MIB
#: A worker of a cluster reads a file alone if it is no larger than this, nor than this share of all. Cutting
#: it into chunks for several is about a quarter of the work, and falls to the calling process.
_WHOLE_BYTES, _WHOLE_SHARE = 512 * MIB, 1 / 4
#: A worker merges a run of files itself, which leaves the caller one table of tokens for all of them.
_RUN_BYTES, _RUNS_A_THREAD = 64 * MIB, 3


class _Chunk(NamedTuple):
    """`part` and `files` are as in `Piece`."""

    part: int
    files: tuple[int, ...]
    form: Format
    chunk: Any

    @property
    def size(self) -> int:
        return int(self.chunk.size)


class _Run(NamedTuple):
    parts: Sequence[Part]
    #: A folder of the caller's, which the worker may not see.
    scratch: Path

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


class _Stored(NamedTuple):
    """A run that a worker has merged in the caller's folder, as `Store.encode` gave it."""

    folder: Path
    encoded: Any


@dataclass(frozen=True)
class Reader:
    """How one split is read. `slow` says that `encode` loops in Python."""

    encode: Encode
    split: str | None
    slow: bool = False
    within: str | os.PathLike[str] | None = None

    def read(self, parts: Sequence[Part], earlier: Merged | None, runner: Runner, store: Store) -> Merged:
        """Only those of the `parts` are parsed that the `earlier` reading lacks."""
        held = {extent.key for extent in earlier.extents if extent.key} if earlier else set()
        kept = earlier.pieces(part for part in parts if part.key in held) if earlier else iter(())
        new = [part for part in parts if part.key not in held]
        with ExitStack() as stack:
            scratch = None
            if new and runner.scheduler is not None:
                runner = stack.enter_context(runner.connected())
                scratch = stack.enter_context(scratch_beside(store))
            fresh = self.pieces(new, runner, scratch) if new else iter(())
            return self._merge(store, parts, heapq.merge(kept, fresh, key=lambda piece: piece.part))

    def read_chunks(
        self, formats: Sequence[Format], chunks: Mapping[str, Sequence[Any]], runner: Runner, store: Store
    ) -> Merged:
        """Just these `chunks` of the files, by name."""
        tasks = [_Chunk(0, (at,), f, chunk) for at, f in enumerate(formats) for chunk in chunks[f.file.name]]
        return self._merge(store, [Part("", 0, formats, 0)], runner.map(self._parse, tasks, ""))

    def pieces(self, parts: Sequence[Part], runner: Runner, scratch: Path | None = None) -> Iterator[Piece]:
        """Reports progress by bytes. Given a `scratch` folder, tasks read whole files."""
        names = [file.name for part in parts[:2] for form in part.formats[:2] for file in own_files(form)]
        label = f"Reading {names[0]} and more" if names[1:] else f"Reading {names[0]}"
        total = sum(part.size for part in parts)
        is_slow = self.slow or any(form.slow for part in parts for form in part.formats)
        # What cutting a file has shown needs no task. It waits here until the pieces before it have come.
        sent = deque[Piece | _Run | None]()

        def tasks() -> Iterator[_Chunk | _Run]:
            for task in _tasks(parts, scratch, runner.threads if scratch else 1):
                sent.append(None if isinstance(task, _Chunk) else task)
                if not isinstance(task, Piece):
                    yield task

        processes = is_slow and total > _BYTES_IN_PROCESS
        for result in runner.map(
            self._run, tasks(), label, processes=processes, total=total, weigh=lambda task: task.size
        ):
            while isinstance(task := sent.popleft(), Piece):
                yield task
            if isinstance(result, Piece):
                yield result
            elif task is not None:
                yield from _received(result).pieces(_numbered(task.parts))
        yield from (piece for piece in sent if isinstance(piece, Piece))

    def _merge(self, store: Store, parts: Sequence[Part], pieces: Iterable[Piece]) -> Merged:
        return merge(store, self.split, self.encode(no_rows())[0], parts, pieces)

    def _run(self, task: _Chunk | _Run) -> Piece | Merged | _Stored:
        return self._parse(task) if isinstance(task, _Chunk) else self._read_run(task)

    def _read_run(self, run: _Run) -> Merged | _Stored:
        """It is left in the caller's folder if this worker shares that, and else sent back."""

        def read(store: Store) -> Merged:
            with restrict_to(self.within):
                return self.read(_numbered(run.parts), None, Runner(workers=1), store)

        if (folder := _folder_in(run.scratch)) is None:
            return uncached(read)
        store = Store(folder)
        return _Stored(folder, store.encode(read(store)))

    def _parse(self, task: _Chunk) -> Piece:
        with restrict_to(self.within), collector_paused():
            rows = task.form.parse(task.chunk)
            hashes, rows.identity = rows.hashes(), ()
            (fields, attributes), sound = self.encode(rows), np.flatnonzero(rows.alive)
            rows.objects = None
        if len(sound) < len(rows):
            fields, attributes = (
                {name: column.take(sound) for name, column in each.items()} for each in (fields, attributes)
            )
        return Piece(
            task.part,
            task.files,
            rows.ledger,
            _with_hashes(rows, hashes),
            rows.file_ids[sound],
            rows.numbers[sound],
            hashes[sound],
            {name: replace(each, token_table=None) for name, each in fields.items()},
            {name: Tally.of(each) for name, each in fields.items() if each.token_table is not None},
            attributes,
        )


def _numbered(parts: Sequence[Part]) -> list[Part]:
    """With keys that tell them apart in one run, even if they have none that lasts."""
    return [part._replace(key=str(part.first)) for part in parts]


def _tasks(parts: Sequence[Part], scratch: Path | None, threads: int) -> Iterator[_Chunk | _Run | Piece]:
    total = sum(part.size for part in parts)
    largest, step = min(_WHOLE_BYTES, total * _WHOLE_SHARE), min(_RUN_BYTES, total / threads / _RUNS_A_THREAD)
    for is_small, alike in groupby(parts, lambda part: part.size <= largest):
        if scratch is None or not is_small:
            for part in alike:
                yield from _joined(_chunks(part))
            continue
        run, size = list[Part](), 0
        for part in alike:
            run.append(part)
            if (size := size + part.size) >= step:
                yield _Run(run, scratch)
                run, size = [], 0
        if run:
            yield _Run(run, scratch)


def _chunks(part: Part) -> Iterator[_Chunk | Piece]:
    """A piece without rows follows the chunks of a file that has bookmarks, or is rejected."""
    for at, form in enumerate(part.formats, part.first):
        marks: list[Bookmark | None] = []
        try:
            for chunk in form.chunks():
                marks.append(form.bookmark(chunk))
                yield _Chunk(part.first, (at,), form, chunk)
        except RejectedFile as error:
            ledger = Ledger(error.rows, 0, {error.code: error.rows})
            yield Piece(part.first, (at,), ledger, [error.finding], failed=(at,))
            continue
        if len(marks) > 1 and all(marks):
            bookmarks = {form.file.name: tuple(filter(None, marks))}
            yield Piece(part.first, (at,), Ledger(0, 0), (), bookmarks=bookmarks)


def _joined(tasks: Iterator[_Chunk | Piece]) -> Iterator[_Chunk | Piece]:
    """Ten rows cost as much as a thousand, so small files that are written alike share a task."""
    size = 0

    def run_of(task: _Chunk | Piece) -> object:
        nonlocal size
        if isinstance(task, Piece) or not (task.form.joins and is_joinable(task.chunk)):
            return object()
        size += task.size
        return size // _JOINED_BYTES, task.chunk.quoted, type(task.form), task.form.manner

    for _, run in groupby(tasks, run_of):
        first, *others = run
        if others:
            alike = cast("list[_Chunk]", [first, *others])
            files, chunk = tuple(each.files[0] for each in alike), join_chunks([each.chunk for each in alike])
            first = alike[0]._replace(files=files, chunk=chunk)
        yield first


def _folder_in(scratch: Path) -> Path | None:
    """A new folder in the caller's, if this machine has that, and the caller could read what it holds."""
    with suppress(OSError):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        if folder.stat().st_uid == scratch.stat().st_uid:
            return folder
        folder.rmdir()
    return None


def _received(run: Merged | _Stored) -> Merged:
    if isinstance(run, Merged):
        return run
    merged = Merged.restored(Store(run.folder).decode(run.encoded))
    shutil.rmtree(run.folder, ignore_errors=True)  # Mapped files outlive their names.
    return merged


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


def no_rows() -> Rows:
    """Encoding these gives the fields of a split that has no rows."""
    rows = Rows("", np.zeros(0, np.int64), pa.array([], TEXT))
    rows.columns = defaultdict(lambda: rows.text)
    return rows
