"""What the other columns of a table say of its audio, where that is no field."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, DataError
from loaders.core.arrays import HashArray, matches, mix
from loaders.core.field import hash_texts
from loaders.formats.columns import as_text
from loaders.io.listing import AUDIO

_PATH_COLUMN = re.compile("audio|wav|path|file|recording", re.IGNORECASE)
_PATH = rf"\.({AUDIO})\b"
_STRETCH_COLUMNS = ("offset", "start", "start_time", "begin", "begin_time", "channel")


def meta_texts(corpus: Corpus, name: str) -> pa.Array | None:
    """None if there is no such column, or its files have changed since they were opened."""
    with suppress(DataError):
        if name in corpus.meta:
            return as_text(corpus.meta_for_review[name]).fill_null("")
    return None


def audio_paths(corpus: Corpus) -> pa.Array | None:
    """The first column that has a name for files, and mostly holds those of audio."""
    for name in filter(_PATH_COLUMN.search, corpus.meta):
        paths = meta_texts(corpus, name)
        if paths is not None and 2 * matches(paths, _PATH, ignore_case=True).sum() > len(paths):
            return paths
    return None


def recording_hashes(corpus: Corpus) -> HashArray | None:
    """Equal for rows that name the same audio. None if the rows name none."""
    if (paths := audio_paths(corpus)) is None:
        return None
    hashes = hash_texts(paths)
    # A toolkit lists the segments of a recording in another file, by their ids.
    for name in (*_STRETCH_COLUMNS, *(["id"] if "id" in corpus.attributes else [])):
        if (column := meta_texts(corpus, name)) is not None:
            hashes = mix(hashes * np.uint64(3) + hash_texts(column))
    return hashes
