"""The steps that preparing any text shares: going through raw files, seeded draws, and writing lines."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import numpy as np

from loaders.core import DataError
from loaders.core.arrays import BoolArray, HashArray, IntArray, mix
from loaders.formats.rows import Rows
from loaders.io.access import existing, plain_name
from loaders.io.files import StoredFile
from loaders.io.listing import Listing
from loaders.io.tasks import Runner
from loaders.io.text import TextChunk, text_chunks

Result = TypeVar("Result")

#: A task's temporaries are some fifty times its chunk.
CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class ReviewedChunk(TextChunk):
    """Its corrected lines have their new text, and the `excluded` ones are blank."""

    excluded: Sequence[int] = ()


@dataclass(frozen=True)
class RawFile:
    path: Path
    #: By line: the text that a review gives it, or None if it is excluded.
    edits: Mapping[int, str | None] = field(default_factory=dict)

    @cached_property
    def _lines(self) -> list[int]:
        return sorted(self.edits)

    def chunks(self, name: str, encoding: str | None, size: int | None = None) -> Iterator[TextChunk]:
        return map(self.edited, text_chunks(StoredFile(self.path, name), encoding, size=size))

    def edited(self, chunk: TextChunk) -> TextChunk:
        """Every line keeps its number."""
        if not self.edits:
            return chunk
        lines, first = chunk.data.removesuffix(b"\n").split(b"\n"), chunk.first_line
        own = self._lines[bisect_left(self._lines, first) : bisect_left(self._lines, first + len(lines))]
        for line in own:
            lines[line - first] = (self.edits[line] or "").encode()
        held, excluded = b"\n".join([*lines, b""]), [line for line in own if self.edits[line] is None]
        return ReviewedChunk(chunk.file, first, chunk.size, None, held, excluded=excluded)


def excluded_lines(chunk: TextChunk, lines: Rows) -> BoolArray:
    return np.isin(lines.numbers, chunk.excluded if isinstance(chunk, ReviewedChunk) else ())


def map_chunks(
    function: Callable[[TextChunk], Result],
    files: Sequence[RawFile],
    encoding: str | None,
    runner: Runner,
    verb: str,
    size: int | None = None,
    processes: bool = False,
) -> Iterator[Result]:
    """`function` of every chunk of the files, in order, with progress file by file."""
    for file in files:
        chunks = file.chunks(file.path.name, encoding, size or CHUNK_BYTES)
        run = partial(
            runner.map, processes=processes, total=file.path.stat().st_size or 1, weigh=attrgetter("size")
        )
        yield from run(function, chunks, f"{verb} {file.path.name}")


def text_files(path: Path, outputs: str) -> list[Path]:
    """The file `path`, or the files in that folder whose names do not match `outputs`."""
    if not path.is_dir():
        return [existing(path, "file or folder")]
    if files := [file for file in Listing(path).files() if not re.fullmatch(outputs, plain_name(file))]:
        return files
    raise DataError("This folder holds no text file.", str(path), code="not-found")


def keyed(values: IntArray, *seeds: int) -> HashArray:
    """A random number for each value. Unlike NumPy's generators, it is the same in every release."""
    key = np.zeros(1, np.uint64)
    for seed in seeds:
        key = mix(key + np.uint64((seed + 0x9E3779B97F4A7C15) % 2**64))
    return mix(mix(values.astype(np.uint64)) ^ key)
