"""Correcting and copying the formats whose rows are whole lines of text."""

from __future__ import annotations

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, overload

import numpy as np

from loaders.core.finding import WHOLE_ROW, Texts
from loaders.formats.rows import Bookmark, Corrections, Edits, Format, Targets, refusing
from loaders.io.rewriting import Splice, copy_lines
from loaders.io.text import TextChunk, text_form


class LineFormat(Format):
    """A subclass says how one row, given as text without its last line end, is read and written."""

    #: Whether its lines are made from the file's rows. They are in no file then, so no encoding limits them.
    is_derived: ClassVar[bool] = False

    def row_end(self, lines: Sequence[str], start: int, quoted: bool) -> int:
        """The line after the row that begins at `start`."""
        return start + 1

    @abstractmethod
    def read_row(self, row: str, quoted: bool) -> Texts: ...

    @abstractmethod
    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        """The row with `texts`, which are among those of `read_row`, in place of its own."""

    def numbers(self, chunk: TextChunk) -> range:
        own = _line_numbers(chunk)
        return range(own[0], own[-1] + 1)

    def bookmark(self, chunk: TextChunk) -> Bookmark | None:
        return None if chunk.offset is None else (chunk.first_line, chunk.size, chunk.offset, chunk.quoted)

    def chunk_at(self, bookmark: Bookmark) -> TextChunk:
        first_line, size, offset, quoted = bookmark
        chunk = TextChunk(self.file, first_line, size, offset, None, bool(quoted))
        return replace(chunk, held=chunk.data)

    def excerpts(self, chunk: TextChunk, numbers: Collection[int]) -> Iterator[tuple[TextChunk, list[int]]]:
        """Their lines keep their numbers. A broken row ends an excerpt, or it could swallow the next."""
        lines = _Lines(chunk.data)
        own = chunk.numbers or range(chunk.first_line, chunk.first_line + len(lines))
        picked, wanted, stop, is_open = list[int](), list[int](), 0, False

        def excerpt() -> tuple[TextChunk, list[int]]:
            data, first = b"".join(map(lines.raw, picked)), chunk.first_line + picked[0]
            taken = [own[at] for at in picked]
            return replace(
                chunk, first_line=first, size=len(data), offset=None, held=data, numbers=taken, empty_lists=0
            ), wanted

        for number in sorted(numbers):
            if not own[0] <= number <= own[-1]:
                continue
            if (start := bisect_left(own, number)) >= stop:
                if is_open:
                    yield excerpt()
                    picked, wanted = [], []
                stop = self.row_end(lines, start, chunk.quoted)
                picked += range(start, stop)
                is_open = self.looks_ahead or (stop == start + 1 and self.is_open(lines, start, chunk.quoted))
            wanted.append(number)
        if picked:
            yield excerpt()

    @property
    def looks_ahead(self) -> bool:
        """Whether any row might go on, if another than the next followed it."""
        return False

    def is_open(self, lines: Sequence[str], at: int, quoted: bool) -> bool:
        """Whether a row of this one line might go on, if other lines followed it."""
        return False

    def texts(self, chunk: TextChunk, numbers: Iterable[int]) -> dict[int, Texts]:
        return {n: self.read_row("\n".join(row), chunk.quoted) for n, _, row in self._rows(chunk, numbers)}

    def corrected(self, chunk: TextChunk, corrections: Corrections) -> TextChunk:
        """The lines that a row gains bear its own number, so no other row's number changes."""
        old, done = chunk.data.removesuffix(b"\n").split(b"\n"), 0
        lines, numbers, own = list[bytes](), list[int](), _line_numbers(chunk)
        for first, length, text in self.splices(chunk, corrections):
            at, new = first - chunk.first_line, (text or "").encode().split(b"\n")
            lines += old[done:at] + new
            numbers += [*own[done:at], *[own[at]] * len(new)]
            done = at + length
        data = b"\n".join([*lines, *old[done:], b""])
        return replace(chunk, size=len(data), offset=None, held=data, numbers=[*numbers, *own[done:]])

    def copy(self, edits: Edits, targets: Targets) -> None:
        splices = (s for chunk, own in self.chunks_with(edits) for s in self.splices(chunk, own))
        copy_lines(self.file, self.encoding, targets(self.file), splices)

    def splices(self, chunk: TextChunk, edits: Edits) -> Iterator[Splice]:
        codec, stop = "utf-8" if self.is_derived else text_form(self.file, self.encoding).codec, 0
        for number, first, lines in self._rows(chunk, edits):
            if first < stop and edits[number] is None:
                continue  # A rejected line inside a quoted cell goes with its row.
            with refusing(chunk.name, number):
                if first < stop:
                    raise ValueError(
                        "This line is a part of the row above. Correct or exclude just that row."
                    )
                texts, stop = edits[number], first + len(lines)
                row = None if texts is None else self.rewritten("\n".join(lines), texts, chunk.quoted)
                (row or "").encode(codec)
            yield Splice(first, len(lines), row)

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        """The corrected row, which must still be one row."""
        row = self.with_texts(old, texts, quoted)
        lines = row.split("\n")
        if self.row_end(lines, 0, quoted) != len(lines) or row.count("\r") > old.count("\r"):
            raise ValueError("The text holds a line break, which would end the row in this file.")
        return row

    def with_texts(self, old: str, texts: Texts, quoted: bool) -> str:
        """A correction may give the whole row, and then columns of that."""
        columns = {key: text.replace("\r\n", "\n") for key, text in texts.items()}
        row = columns.pop(WHOLE_ROW, old)
        return self.write_row(row, columns, quoted) if columns else row

    def _rows(self, chunk: TextChunk, numbers: Iterable[int]) -> Iterator[tuple[int, int, list[str]]]:
        """Each row's number, the line where it begins, and its lines, in order. A bad byte becomes U+FFFD."""
        lines, own = _Lines(chunk.data), _line_numbers(chunk)
        for number in sorted(numbers):
            start = min(bisect_left(own, number), len(lines) - 1)
            yield number, chunk.first_line + start, lines[start : self.row_end(lines, start, chunk.quoted)]


class _Lines(Sequence[str]):
    """A chunk's lines without their ends. Only those that are asked for are decoded."""

    def __init__(self, data: bytes) -> None:
        breaks = np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n"))
        self._data, self._starts = data, [0, *(breaks + 1).tolist(), len(data)]

    def __len__(self) -> int:
        return len(self._starts) - 1

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        return self.raw(at).decode(errors="replace").removesuffix("\n").rstrip("\r")

    def raw(self, at: int) -> bytes:
        return self._data[self._starts[at] : self._starts[at + 1]]


def _line_numbers(chunk: TextChunk) -> Sequence[int]:
    """The number that each line bears: its own, or in a sheet or a corrected chunk that of its row."""
    if chunk.numbers:
        return chunk.numbers
    data = chunk.data
    return range(chunk.first_line, chunk.first_line + data.count(b"\n") + (data[-1:] != b"\n"))
