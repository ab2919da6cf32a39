"""The stretch of audio that each row stands for."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from loaders.audio.column import Clips, clips_of
from loaders.checks.copies import first_equal
from loaders.checks.measuring import Recordings
from loaders.core import Corpus, Dataset
from loaders.core.arrays import TEXT, BoolArray, HashArray, matches, mix, to_numpy
from loaders.core.field import hash_bytes, hash_texts
from loaders.kinds.utterances import audio

_BLOCK = 1 << 16
_NOT_PLAIN = r"^[./]|/[./]|/$" if os.sep == "/" else ""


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
    whole = np.concatenate([_is_whole(corpus) for corpus in corpora])
    return Manifest(corpora, _numbered(_joined(parts)), whole)


def _joined(parts: list[Clips]) -> Clips:
    if len(parts) == 1:
        return parts[0]
    paths = pa.concat_arrays([part.paths.cast(TEXT) for part in parts])
    columns = zip(*((part.offsets, part.seconds, part.channels) for part in parts), strict=True)
    clips = Clips(parts[0].root, parts[0].within, paths, *map(np.concatenate, columns))
    if not (places := [part.places for part in parts if part.places is not None]):
        return clips
    shards = {number: shard for part in parts for number, shard in part.shards.items()}
    return replace(clips, places=np.concatenate(places), shards=shards)


def _is_whole(corpus: Corpus) -> BoolArray:
    column = corpus.attributes.get("whole")
    return np.zeros(len(corpus), bool) if column is None else to_numpy(column.fill_null(False))


def _numbered(clips: Clips) -> Recordings:
    """Files are numbered as they first occur. a.wav, ./a.wav and its full path are one file."""
    keys = np.zeros(len(clips.paths), np.uint64)
    for start in range(0, len(keys), _BLOCK):
        keys[start : start + _BLOCK] = _path_hashes(clips.paths[start : start + _BLOCK], clips.root)
    if clips.places is not None:
        inside = np.zeros(len(keys), np.uint64)
        for name in ("shard", "group", "start"):
            inside = mix(inside * np.uint64(3) + clips.places[name].astype(np.int64).view(np.uint64))
        keys = np.where(clips.in_shards, inside, keys)
    firsts = first_equal(keys)
    is_first = firsts == np.arange(len(firsts), dtype=firsts.dtype)
    return Recordings(clips, (is_first.cumsum(dtype=firsts.dtype) - 1)[firsts], np.flatnonzero(is_first))


def _path_hashes(paths: pa.Array, root: Path) -> HashArray:
    """Of each path in its plain form, from `root` on if it lies there. Most are so already."""
    hashes, odd = hash_texts(paths), np.flatnonzero(matches(paths, _NOT_PLAIN))
    folder = os.path.join(os.path.normpath(str(root)), "")  # noqa: PTH118 - It is many times quicker.
    full = (os.path.normpath(os.path.join(folder, name)) for name in paths.take(odd).to_pylist())  # noqa: PTH118
    hashes[odd] = [hash_bytes(os.fsencode(name.removeprefix(folder))) for name in full]
    return hashes
