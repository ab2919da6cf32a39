"""One sample of each file, however many guesses look at it."""

from __future__ import annotations

import io
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from loaders.core import DataError
from loaders.core.splits import in_order, role_of
from loaders.formats.json_scanner import BANNER
from loaders.io import text
from loaders.io.access import sheet_name, workbook_parts
from loaders.io.files import StoredFile, file_name
from loaders.io.ranges import SeekingReader
from loaders.io.shards import MANY, path_families
from loaders.io.workbooks import sheets_of

Item = TypeVar("Item")
Verdict = TypeVar("Verdict")

_SAMPLE_BYTES = 1 << 17
_HELD_FILES, _HELD_TABLES = 64, 512

_files: ContextVar[Callable[[Path], StoredFile]] = ContextVar("samples", default=StoredFile.at)
_verdicts: ContextVar[Callable[..., Any]] = ContextVar("verdicts", default=operator.call)
_tables: ContextVar[Callable[..., Any]] = ContextVar("tables", default=operator.call)
_met: ContextVar[set[Path] | None] = ContextVar("met", default=None)


@contextmanager
def sampling(root: Path, sheet: str | None = None) -> Iterator[None]:
    """While this lasts, `sampled` names files from `root` and holds the beginnings of the latest.

    Of a workbook it gives `sheet`, or else the likeliest.
    """

    @lru_cache(_HELD_FILES)
    def start(path: Path) -> bytes:
        with StoredFile(path, file_name(root, path)).open() as stream:
            return stream.read(_SAMPLE_BYTES)

    def named(path: Path) -> StoredFile:
        file = _Sampled(path, file_name(root, path), start)
        if workbook_parts(file.name) and (own := _sheet_to_read(file, sheet)):
            return replace(file, name=sheet_name(file.name, own))
        return file

    token = _files.set(named)
    held = _verdicts.set(lru_cache(_HELD_FILES)(operator.call))
    tables = _tables.set(lru_cache(_HELD_TABLES)(operator.call))
    try:
        yield
    finally:
        _tables.reset(tables)
        _verdicts.reset(held)
        _files.reset(token)


@contextmanager
def noting_files() -> Iterator[set[Path]]:
    """The files that are sampled while this lasts."""
    token = _met.set(met := set[Path]())
    try:
        yield met
    finally:
        _met.reset(token)


def sampled(path: Path) -> StoredFile:
    if (met := _met.get()) is not None:
        met.add(path)
    return _files.get()(path)


def once(judge: Callable[..., Verdict], *arguments: Any) -> Verdict:
    """For what is costly to find again, as in a compressed file. `sampling` holds the latest results."""
    verdict: Verdict = _verdicts.get()(judge, *arguments)
    return verdict


def once_per_table(judge: Callable[..., Verdict], *arguments: Any) -> Verdict:
    """As `once`, for a file's format: it is small, and every kind asks for those of all files in turn."""
    verdict: Verdict = _tables.get()(judge, *arguments)
    return verdict


def first_lines(path: Path, encoding: str | None = None, size: int = 1 << 16) -> list[str]:
    return list(once(text.head, sampled(path), encoding, size))


def json_start(path: Path, encoding: str | None, size: int = 1 << 16) -> list[str]:
    """As `first_lines`, below any banner of comments."""
    lines = first_lines(path, encoding, size)
    if not BANNER.match(next(filter(str.strip, lines), "")):
        return lines
    return list(once(text.head, sampled(path), encoding, max(size, 1 << 16), BANNER))


def judge_shards(files: Sequence[Path], judge: Callable[[Path], Verdict]) -> dict[Path, Verdict]:
    """A verdict on each file. Among many shards, that on the first holds for all: reading checks the rest."""
    verdicts: dict[Path, Verdict] = {}
    for members in path_families(files):
        if len(members) < MANY:
            verdicts |= {file: judge(file) for file in members}
        else:
            first = next((file for file in members if file.stat().st_size), members[0])
            verdicts |= dict.fromkeys(members, judge(first))
    return {file: verdicts[file] for file in files}


def evenly(items: Sequence[Item], count: int) -> Sequence[Item]:
    """At most so many, from all over. The first rows may all be of one class."""
    return items[:: -(-len(items) // count) or 1]


def filter_files(files: Sequence[Path], test: Callable[[Path], object]) -> list[Path]:
    return [file for file, passed in judge_shards(files, test).items() if passed]


def _sheet_to_read(file: StoredFile, wanted: str | None) -> str | None:
    """None unless there is a choice. The likeliest is the first split, or else the largest."""
    with suppress(DataError):  # Reading says what is wrong with the workbook.
        if len(sheets := sheets_of(file)) > 1:
            splits = in_order({name: data for name, data in sheets.items() if role_of(name)})
            return wanted or next(iter(splits), None) or max(sheets, key=lambda name: len(sheets[name]))
    return None


@dataclass(frozen=True)
class _Sampled(StoredFile):
    start: Callable[[Path], bytes] = field(compare=False, repr=False)

    def open(self) -> io.BufferedReader:
        return io.BufferedReader(_Replay(self.start(self.path), StoredFile(self.path, self.name)))


class _Replay(SeekingReader):
    """Serves the sample, and opens the file only to go past that."""

    def __init__(self, start: bytes, file: StoredFile) -> None:
        self._start, self._file = start, file
        self._stream: io.BufferedReader | None = None

    def _size(self) -> int:
        return self._file.size

    def _bytes_at(self, start: int, count: int) -> bytes:
        if start < len(self._start) or len(self._start) < _SAMPLE_BYTES:
            return self._start[start : start + count]
        self._stream = self._stream or self._file.open()
        self._stream.seek(start)
        return self._stream.read(count)

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        super().close()
