"""The steps that preparing any text shares: going through raw files, seeded draws, and writing lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import numpy as np

from loaders.core import DataError
from loaders.core.arrays import HashArray, IntArray, mix
from loaders.io.access import existing, plain_name
from loaders.io.listing import Listing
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
    size: int | None = None,
    processes: bool = False,
) -> Iterator[Result]:
    """`function` of every chunk of the files, in order, with progress file by file."""
    for file in files:
        chunks = text_chunks(file, file.name, encoding, size=size or CHUNK_BYTES)
        run = partial(
            runner.map, processes=processes, total=file.stat().st_size or 1, weigh=attrgetter("size")
        )
        yield from run(function, chunks, f"{verb} {file.name}")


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
