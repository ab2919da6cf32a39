"""The lengths that a manifest does not list, from the headers of the audio, kept until that changes."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from loaders.audio.column import Clips
from loaders.audio.files import MISSING, BadAudio, read_header
from loaders.core import DataError
from loaders.core.arrays import TEXT, Array, to_numpy
from loaders.core.field import hash_texts
from loaders.io.access import file_in
from loaders.kinds.kind import Reopening

#: Every load looks at so many files and so many folders at most, which costs little even over a network.
WATCHED = 10_000

_TASK = 512


class Headers(NamedTuple):
    """For a header that cannot be read, the numbers are NaN and there is a code and a fault."""

    frames: Array
    rates: Array
    codes: pa.Array
    faults: pa.Array


def read_headers(clips: Clips, reopening: Reopening) -> Headers:
    """Each row's. Of `clips`, only the paths count."""
    encoded = pc.dictionary_encode(clips.paths)
    files, rows = encoded.dictionary, to_numpy(encoded.indices)

    def read(_: object) -> tuple[Array | pa.Array, ...]:
        # A slice would take the whole column along to another process.
        pieces = (pa.concat_arrays([files[at : at + _TASK]]) for at in range(0, len(files), _TASK))
        tasks = (replace(clips, paths=paths) for paths in pieces)
        label, many = "Reading the headers of the audio", len(files) > WATCHED
        parts = reopening.runner.map(
            _read, tasks, label, processes=many, total=len(files), weigh=lambda task: len(task.paths)
        )
        frames, rates, codes, faults = zip(*parts, strict=True)
        return np.concatenate(frames), np.concatenate(rates), *map(pa.concat_arrays, (codes, faults))

    kept = reopening.cached("audio headers", _stamp(replace(clips, paths=files)), read)
    return Headers(*(column.take(rows) for column in kept))


def _read(clips: Clips) -> Headers:
    numbers = np.full((2, len(clips.paths)), np.nan)
    faults: dict[int, tuple[str, str]] = {}
    for row in range(len(clips.paths)):
        try:
            numbers[:, row] = read_header(clips.file(row))[:2]
        except BadAudio as error:
            faults[row] = (
                "missing-audio" if error.reason == MISSING else "bad-audio",
                f"{str(error).rstrip('.')}.",
            )
        except DataError as error:
            faults[row] = error.code, error.finding.message
    texts = ([faults[row][at] if row in faults else None for row in range(len(clips.paths))] for at in (0, 1))
    return Headers(numbers[0], numbers[1], *(pa.array(each, TEXT) for each in texts))


def _stamp(clips: Clips) -> str:
    """A folder's time changes when a file appears, goes or is replaced; a file's when it is rewritten."""
    digest = xxhash.xxh3_128(ascii((str(clips.root), str(clips.within))).encode())
    digest.update(hash_texts(clips.paths).tobytes())
    folders = pc.unique(pc.replace_substring_regex(clips.paths, "[^/]*$", "", max_replacements=1))
    for names in (folders, clips.paths):
        for name in names[:: -(-len(names) // WATCHED)].to_pylist():
            try:
                status = file_in(clips.root, name).stat()
                digest.update(b"%d %d %d;" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            except (OSError, ValueError):
                digest.update(b";")
    return digest.hexdigest()
