"""Going through the two files of a parallel corpus side by side, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError
from loaders.core.arrays import IntArray, to_numpy
from loaders.corpora.translation.drift import mismatch
from loaders.io.lines import Lines
from loaders.io.tasks import Runner
from loaders.io.text import TextChunk
from loaders.prepare.raw import chunks_of, map_chunks

FilePair = tuple[Path, Path]


def stripped(lines: Lines) -> tuple[pa.Array, IntArray]:
    """The lines without ASCII whitespace at either end, and their sizes in bytes."""
    texts = pc.ascii_trim_whitespace(lines.text)
    return texts, to_numpy(pc.binary_length(texts))


def count_pairs(files: FilePair, encoding: str | None, runner: Runner) -> int:
    """How many lines both files have. Only blank lines at the end may be left over."""
    counts, filled = [0, 0], 0
    for side, file in enumerate(files):
        for sizes in map_chunks(_sizes, [file], encoding, runner, "Checking"):
            if sizes.any():
                filled = max(filled, counts[side] + int(np.flatnonzero(sizes)[-1]) + 1)
            counts[side] += len(sizes)
    if filled > min(counts):
        source, target = (
            np.concatenate(
                [np.zeros(0, np.int64), *map_chunks(_sizes, [file], encoding, runner, "Comparing")]
            )
            for file in files
        )
        line, message = mismatch(files[0].name, source, files[1].name, target)
        raise DataError(message, str(files[0]), line, "line-count-mismatch")
    return min(counts)


def paired_chunks(files: FilePair, encoding: str | None) -> Iterator[tuple[TextChunk, TextChunk]]:
    """Chunks of the same lines of both files, until the shorter one ends."""
    streams = [chunks_of(file, encoding) for file in files]
    source, target = (next(stream, None) for stream in streams)
    while source is not None and target is not None:
        source_ends, target_ends = _line_ends(source), _line_ends(target)
        count = min(len(source_ends), len(target_ends))
        source_head, source = _cut(source, count, int(source_ends[count - 1]))
        target_head, target = _cut(target, count, int(target_ends[count - 1]))
        yield source_head, target_head
        source, target = source or next(streams[0], None), target or next(streams[1], None)


def _sizes(chunk: TextChunk) -> IntArray:
    return stripped(Lines(chunk))[1]


def _line_ends(chunk: TextChunk) -> IntArray:
    breaks = np.flatnonzero(np.frombuffer(chunk.data, np.uint8)[:-1] == ord("\n"))
    return np.append(breaks + 1, chunk.size)


def _cut(chunk: TextChunk, lines: int, size: int) -> tuple[TextChunk, TextChunk | None]:
    """A chunk's first `lines`, which take `size` bytes, and the rest if there is any."""
    if size == chunk.size:
        return chunk, None
    data, offset = chunk.data, None if chunk.offset is None else chunk.offset + size
    rest = replace(
        chunk, first_line=chunk.first_line + lines, size=chunk.size - size, offset=offset, held=data[size:]
    )
    return replace(chunk, size=size, held=data[:size]), rest
