"""The stretch of audio that each row stands for."""

from __future__ import annotations

import os
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from loaders.audio.column import Clips, clips_of
from loaders.checks.measuring import Recordings
from loaders.core import Corpus, Dataset
from loaders.core.arrays import TEXT, BoolArray, to_numpy
from loaders.kinds.utterances import audio


@dataclass(frozen=True, eq=False)
class Manifest:
    """All rows of `corpora`, numbered end to end."""

    corpora: list[Corpus]
    recordings: Recordings
    #: Whether it claims to be all of its file.
    whole: BoolArray

    def row(self, number: int) -> tuple[Corpus, int]:
        for corpus in self.corpora:
            if number < len(corpus):
                break
            number -= len(corpus)
        return corpus, number


def manifest_of(dataset: Dataset) -> Manifest | None:
    """None unless the rows are stretches of audio files."""
    corpora = list(dataset.rows.values())
    fields = filter(None, (audio(corpus) for corpus in corpora if len(corpus)))
    if not (parts := list(filter(None, map(clips_of, fields)))):
        return None
    paths = pa.concat_arrays([part.paths.cast(TEXT) for part in parts])
    columns = zip(*((part.offsets, part.seconds, part.channels) for part in parts), strict=True)
    clips = Clips(parts[0].root, parts[0].within, paths, *map(np.concatenate, columns))
    whole = np.concatenate([_is_whole(corpus) for corpus in corpora])
    return Manifest(corpora, _numbered(clips), whole)


def _is_whole(corpus: Corpus) -> BoolArray:
    column = corpus.attributes.get("whole")
    return np.zeros(len(corpus), bool) if column is None else to_numpy(column.fill_null(False))


def _numbered(clips: Clips) -> Recordings:
    """a.wav, ./a.wav and its full path are one file."""
    names, root = clips.paths.dictionary_encode(), os.fspath(clips.root)
    full = (os.path.normpath(os.path.join(root, name)) for name in names.dictionary.to_pylist())  # noqa: PTH118 - It is many times quicker.
    files = to_numpy(pa.array(full, TEXT).dictionary_encode().indices.take(names.indices))
    return Recordings(clips, files, np.unique(files, return_index=True)[1])
