"""Line-parallel text: two files, read side by side in bounded memory."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, IntArray, is_empty, matches, to_numpy
from loaders.core.finding import Texts
from loaders.core.spelling import quote
from loaders.formats.drift import drift_line
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import Lines, split_lines
from loaders.formats.marked import Marked, Marking
from loaders.formats.rows import (
    Bookmark,
    Corrections,
    Edits,
    Format,
    RejectedFile,
    Rows,
    Targets,
    refusing,
    require_columns,
)
from loaders.io.files import File
from loaders.io.text import CHUNK_BYTES, TextChunk, text_chunks

#: IWSLT's training files describe each talk on lines of their own.
_ABOUT_TALK = r"^</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator|transcript)[ >]"
_ID_AND_TEXT = ("id", "text")


class Pair(NamedTuple):
    """The same lines of both files."""

    source: TextChunk
    target: TextChunk

    @property
    def size(self) -> int:
        return self.source.size + self.target.size


@dataclass(frozen=True, kw_only=True)
class Parallel(Format):
    """The columns `source` and `target`, trimmed. Files of unequal line count are never paired."""

    target: File
    #: Of each file, so that a pair of chunks is as large as another format's one.
    chunk_bytes: int = CHUNK_BYTES // 2
    #: How each line of both files is marked with an id, if it is. The two ids of a pair must be equal.
    marking: Marking | None = None
    #: By side, the one of its cells between TABs that is read. They count from 1, after any id.
    cells: Mapping[str, int] | None = None

    @property
    def column_files(self) -> Mapping[str, File]:
        return {"target": self.target}

    def chunks(self) -> Iterator[Pair]:
        source, target = (_LineReader(self._chunks(file)) for file in (self.file, self.target))
        while count := min(source.ready(), target.ready()):
            yield Pair(source.take(count), target.take(count))
        for longer in (source, target):
            while count := longer.ready():
                rest = longer.take(count)
                if rest.data.strip():
                    raise self._mismatch()
                # Blank lines at the end of one file shift nothing.
                yield Pair(rest, rest)

    def parse(self, chunk: Pair) -> Rows:
        rows, target = map(split_lines, chunk)
        # A bad line of the target costs the pair, but its finding names the target's file.
        findings = list(dict.fromkeys([*rows.findings, *target.findings]))
        rows.reject(~target.alive, "bad-encoding", "")
        rows.findings = findings
        sides = [pc.ascii_trim_whitespace(side.text) for side in (rows, target)]
        rows.drop(is_empty(sides[0]) & is_empty(sides[1]), "blank line")
        if self.marking:
            sides = self._without_ids(rows, target, self.marking)
        if chunk.source.data.startswith(b"<") or b"\n<" in chunk.source.data:
            marked = [matches(side, _ABOUT_TALK) for side in sides]
            rows.drop(marked[0] & marked[1], "markup")
        rows.columns = dict(zip(Pair._fields, sides, strict=True))
        rows.identity = [pc.binary_join_element_wise(*sides, pa.scalar("\t", TEXT))]
        if self.cells:
            # Trimming would take off an empty first cell.
            lines = dict(zip(Pair._fields, sides if self.marking else (rows.text, target.text), strict=True))
            cells = {side: _cell(lines[side], number) for side, number in self.cells.items()}
            rows.columns = {**rows.columns, **cells}
        return rows

    def _without_ids(self, rows: Rows, target: Rows, marking: Marking) -> list[pa.Array]:
        marked = Marked(self.file, marking=marking, names=_ID_AND_TEXT)
        ours, theirs = marked.columns_of(rows), marked.columns_of(target)
        rows.reject(
            to_numpy(pc.not_equal(ours["id"], theirs["id"])),
            "malformed-row",
            lambda row: (
                f"This line's id is {quote(ours['id'][row].as_py())}, but that of "
                f"{self.target.name} is {quote(theirs['id'][row].as_py())}."
            ),
        )
        return [ours["text"], theirs["text"]]

    def values(self, chunk: Pair) -> Rows:
        """A pair has its two sides even where one of them is no valid text."""
        rows = self.parse(chunk)
        rows.alive |= rows.broken
        return rows

    def bookmark(self, chunk: Pair) -> Bookmark | None:
        source, target = (lines.bookmark(own) for lines, own in zip(self._sides.values(), chunk, strict=True))
        return source + target if source and target and chunk.source is not chunk.target else None

    def chunk_at(self, bookmark: Bookmark) -> Pair:
        half, (source, target) = len(bookmark) // 2, self._sides.values()
        return Pair(source.chunk_at(bookmark[:half]), target.chunk_at(bookmark[half:]))

    def excerpts(self, chunk: Pair, numbers: Collection[int]) -> Iterator[tuple[Pair, list[int]]]:
        sides = (lines.excerpts(own, numbers) for lines, own in zip(self._sides.values(), chunk, strict=True))
        for (source, own), (target, _) in zip(*sides, strict=True):
            yield Pair(source, target), own

    def numbers(self, chunk: Pair) -> range:
        return self._sides["source"].numbers(chunk.source)

    def texts(self, chunk: Pair, numbers: Iterable[int]) -> dict[int, Texts]:
        numbers = list(numbers)
        sides = {side: lines.texts(getattr(chunk, side), numbers) for side, lines in self._sides.items()}
        return {n: {side: texts[n].get("text", "") for side, texts in sides.items()} for n in numbers}

    def corrected(self, chunk: Pair, corrections: Corrections) -> Pair:
        for number, texts in corrections.items():
            with refusing(chunk.source.name, number):
                require_columns(texts, Pair._fields)
        return Pair(
            *(
                lines.corrected(own, {n: {"text": t[side]} for n, t in corrections.items() if side in t})
                for (side, lines), own in zip(self._sides.items(), chunk, strict=True)
            )
        )

    def copy(self, edits: Edits, targets: Targets) -> None:
        for side, lines in self._sides.items():
            own = {n: t and {"text": t[side]} for n, t in edits.items() if t is None or side in t}
            lines.copy(own, targets)

    @property
    def _sides(self) -> dict[str, LineFormat]:
        files = {"source": self.file, "target": self.target}
        sides: dict[str, LineFormat] = {}
        for side, file in files.items():
            lines: LineFormat = Lines(file, self.encoding)
            if self.marking:
                lines = Marked(file, self.encoding, marking=self.marking, names=_ID_AND_TEXT)
            if self.cells and side in self.cells:
                lines = _OneCell(file, self.encoding, lines=lines, number=self.cells[side])
            sides[side] = lines
        return sides

    def _chunks(self, file: File) -> Iterator[TextChunk]:
        return text_chunks(file, self.encoding, size=self.chunk_bytes)

    def _mismatch(self) -> RejectedFile:
        source, target = (
            np.concatenate([np.zeros(0, np.int64), *map(_sizes, self._chunks(file))])
            for file in (self.file, self.target)
        )
        line = drift_line(source, target)
        message = (
            f"{self.file.name} has {len(source):,} lines but {self.target.name} has {len(target):,}. "
            f"They seem to drift apart near line {line:,}. Fix the files, then run again."
        )
        error = RejectedFile(message, self.file.name, line, "line-count-mismatch")
        error.rows = max(len(source), len(target))
        return error


@dataclass(frozen=True, kw_only=True)
class _OneCell(Lines):
    """Its `text` is one cell of that of `lines`. A correction leaves the other cells as they are."""

    lines: LineFormat
    number: int

    def read_row(self, row: str, quoted: bool) -> Texts:
        return {"text": self._cells(row, quoted)[self.number - 1]}

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        if "\t" in texts["text"]:
            raise ValueError("The text holds a TAB, which would end its cell in this file.")
        cells = self._cells(row, quoted)
        cells[self.number - 1] = texts["text"]
        return self.lines.write_row(row, {"text": "\t".join(cells)}, quoted)

    def _cells(self, row: str, quoted: bool) -> list[str]:
        cells = self.lines.read_row(row, quoted).get("text", "").split("\t")
        return cells + [""] * (self.number - len(cells))


def _cell(lines: pa.Array, number: int) -> pa.Array:
    """It is empty where a line has fewer."""
    own = pc.list_slice(pc.split_pattern(lines, "\t"), number - 1, number, return_fixed_size_list=True)
    return pc.ascii_trim_whitespace(pc.list_element(own, 0).fill_null(""))


class _LineReader:
    """Hands out a file's lines in runs, each within one chunk."""

    def __init__(self, chunks: Iterator[TextChunk]) -> None:
        self._chunks, self._taken = chunks, 0
        self._starts: IntArray = np.zeros(1, np.int64)

    def ready(self) -> int:
        """How many lines the next run may have; 0 at the end of the file."""
        if self._taken == len(self._starts) - 1 and (chunk := next(self._chunks, None)):
            breaks = np.flatnonzero(np.frombuffer(chunk.data, np.uint8)[:-1] == ord("\n"))
            self._chunk, self._starts, self._taken = chunk, np.concatenate([[0], breaks + 1, [chunk.size]]), 0
        return len(self._starts) - 1 - self._taken

    def take(self, count: int) -> TextChunk:
        chunk, first = self._chunk, self._taken
        self._taken += count
        start, stop = int(self._starts[first]), int(self._starts[self._taken])
        offset = None if chunk.offset is None else chunk.offset + start
        return TextChunk(chunk.file, chunk.first_line + first, stop - start, offset, chunk.data[start:stop])


def _sizes(chunk: TextChunk) -> IntArray:
    rows = split_lines(chunk)
    return np.asarray(to_numpy(pc.binary_length(pc.ascii_trim_whitespace(rows.text))) * rows.alive)
