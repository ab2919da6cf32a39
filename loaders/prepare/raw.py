"""The steps that preparing any text shares: going through raw files, seeded draws, and writing lines."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from loaders.core.arrays import HashArray, IntArray, mix
from loaders.io.tasks import Runner
from loaders.io.text import TextChunk, text_chunks

Result = TypeVar("Result")

#: A task's temporaries are some fifty times its chunk.
CHUNK_BYTES = 1 << 20


def map_chunks(
    function: Callable[[TextChunk], Result],
    files: Sequence[Path],
    encoding: str | None,
    runner: Runner,
    verb: str,
) -> Iterator[Result]:
    """`function` of every chunk of the files, in order, with progress file by file."""
    quiet = Runner(runner.workers, runner.scheduler)
    for file in files:
        label, expected = f"{verb} {file.name}", file.stat().st_size // CHUNK_BYTES + 1
        runner.report(label, 0, expected)
        done = 0
        for done, result in enumerate(quiet.map(function, chunks_of(file, encoding), label), 1):
            # A compressed file has more chunks than its size suggests.
            runner.report(label, done, expected if done <= expected else 0)
            yield result
        runner.report(label, max(done, 1), max(done, 1))


def chunks_of(file: Path, encoding: str | None) -> Iterator[TextChunk]:
    return text_chunks(file, file.name, encoding, size=CHUNK_BYTES)


def keyed(values: IntArray, *seeds: int) -> HashArray:
    """A random number for each value. Unlike NumPy's generators, it is the same in every release."""
    key = np.zeros(1, np.uint64)
    for seed in seeds:
        key = mix(key + np.uint64((seed + 0x9E3779B97F4A7C15) % 2**64))
    return mix(mix(values.astype(np.uint64)) ^ key)
