"""Audio on disk as a column of features. Lengths come from durations, so nothing is decoded to plan."""

from __future__ import annotations

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from loaders.audio.features import Features
from loaders.audio.files import MISSING, BadAudio, fetch_ahead, read_exactly
from loaders.core import DataError, Field
from loaders.core.arrays import Array, BoolArray, HashArray, IntArray
from loaders.core.column import NO_EXAMPLE
from loaders.core.phrases import option
from loaders.io.access import confine, file_in
from loaders.io.addresses import Address, is_address
from loaders.io.files import File, StoredFile
from loaders.io.objects import RowsAhead
from loaders.io.pieces import Piece, Shard
from loaders.io.stores import store_faults_as_errors
from loaders.io.tasks import usable_cores

_MOST_THREADS = 8


#: Where a clip lies in a shard. Its `shard` is `LOOSE` for a file of its own, and the rest is as in `Piece`.
PLACE = np.dtype([("shard", "i4"), ("group", "i4"), ("start", "i8"), ("size", "i8"), ("digest", "u8")])
LOOSE = IN_PLACE = -1


@dataclass(frozen=True, eq=False)
class Clips:
    """Row i is `seconds[i]` of channel `channels[i]` of `paths[i]`, from `offsets[i]` seconds on."""

    #: What the paths are relative to, and the folder that they must all lie in, if any.
    root: Path
    within: str | os.PathLike[str] | None
    paths: pa.Array
    offsets: Array
    seconds: Array
    channels: IntArray
    #: Each row's `PLACE` among `shards`, if any row lies in one. The path of such a row is only its name.
    places: Array | None = field(default=None, kw_only=True)
    shards: Mapping[int, Shard] = field(default_factory=dict, kw_only=True)

    def file(self, row: int) -> File:
        """Raises `BadAudio` for a command, a web address or no path, and `DataError` outside `within`."""
        name = self.paths[row].as_py() or ""
        if self.places is not None and self.places["shard"][row] != LOOSE:
            number, group, start, size, digest = self.places[row].item()
            confine((shard := self.shards[number]).file.path, self.within)
            return Piece(shard, name, start, size, digest, None if group == IN_PLACE else group)
        if why := not_a_file(name):
            raise BadAudio(MISSING, why)
        return StoredFile(confine(file_in(self.root, name), self.within), name)

    def object_versions(self) -> str | None:
        """A digest of the versions of the objects, if the audio lies loose in a bucket."""
        if not isinstance(self.root, Address) or self.in_shards.all():
            return None
        digest = xxhash.xxh3_64()
        for name in pc.unique(self.paths.filter(~self.in_shards)).to_pylist():
            digest.update(f"{self.root.version_below(name or '')};".encode())
        return digest.hexdigest()

    @property
    def in_shards(self) -> BoolArray:
        return np.zeros(len(self.paths), bool) if self.places is None else self.places["shard"] != LOOSE

    def take(self, rows: IntArray) -> Clips:
        columns = (self.offsets[rows], self.seconds[rows], self.channels[rows])
        clips = Clips(self.root, self.within, self.paths.take(rows), *columns)
        if self.places is None:
            return clips
        # A task takes only its own shards along.
        used = np.unique(self.places["shard"][rows]).tolist()
        return replace(
            clips, places=self.places[rows], shards={n: self.shards[n] for n in used if n != LOOSE}
        )

    def read(self, row: int, rate: int) -> Array:
        offset, seconds, channel = float(self.offsets[row]), float(self.seconds[row]), int(self.channels[row])
        return read_exactly(self.file(row), offset, seconds, channel, rate)


def not_a_file(name: str) -> str | None:
    """Why a manifest's audio is no file that could be opened."""
    if name.rstrip().endswith("|"):
        return "it is a command, and commands are never run"
    if "://" in name:
        return "it is an address, which is fetched only if it lies in " + option("audio_root")
    return "no file is named" if not name or "\0" in name else None


def remedy_for(name: str) -> str:
    """For a name that is `not_a_file`."""
    if is_address(name):
        return "Set " + option("audio_root") + " to the folder in the bucket that holds the audio."
    return "Store the audio as files, and name those."


@dataclass(frozen=True, eq=False)
class AudioColumn:
    clips: Clips
    features: Features

    @cached_property
    def lengths(self) -> IntArray:
        return self.features.lengths(self.clips.seconds)

    @property
    def blank(self) -> Array:
        return np.zeros(self.features.step_shape, np.float32)

    def expect(self, rows: IntArray) -> None:
        if isinstance(self.clips.root, Address):
            self._ahead.expect(rows.tolist(), lambda row: fetch_ahead(self.clips.file(row)))

    @cached_property
    def _ahead(self) -> RowsAhead:
        return RowsAhead()

    @store_faults_as_errors()
    def padded(self, rows: IntArray, width: int) -> Array:
        """Each thread holds one utterance's samples at a time, and writes its features in place."""
        batch = np.zeros((len(rows), width, *self.features.step_shape), np.float32)
        # The longest first, so that the threads end together.
        places = sorted(np.flatnonzero(rows != NO_EXAMPLE).tolist(), key=lambda at: -self.lengths[rows[at]])

        def fill(at: int) -> None:
            row = int(rows[at])
            try:
                samples = self.clips.read(row, self.features.sample_rate)
            except BadAudio as error:
                name = self.clips.paths[row].as_py() or ""
                file = name if not_a_file(name) else str(file_in(self.clips.root, name))
                if self.clips.in_shards[row]:
                    file = f"{self.clips.file(row).path}: {name}"
                code = "missing-audio" if error.reason == MISSING else "bad-audio"
                raise DataError(
                    f"{str(error).capitalize().rstrip('.')}. batchlens check lists such files.",
                    file,
                    code=code,
                ) from error
            self.features.compute(samples, batch[at, : self.lengths[row]])

        # A pool for each batch costs little, and none is left to break a fork.
        with ThreadPoolExecutor(_threads(), "batchlens-audio") as pool:
            list(pool.map(fill, places))
        return batch


def _threads() -> int:
    """The ranks on one machine share its cores."""
    ranks = os.environ.get("LOCAL_WORLD_SIZE", "")
    return min(
        max(usable_cores() // (int(ranks) if ranks.isdecimal() and int(ranks) else 1), 1), _MOST_THREADS
    )


def audio_field(clips: Clips, features: Features, row_hashes: HashArray) -> Field:
    """`row_hashes` tell clips apart without reading them, wherever the corpus lies."""
    column = AudioColumn(clips, features)
    details: dict[str, Any] = {
        "unit": features.unit,
        "seconds": features.step_seconds,
        "row_hashes": row_hashes,
    }
    return Field(column, np.arange(len(column.lengths)), column.lengths, **details)


def clips_of(feats: Field) -> Clips | None:
    """The field's rows as stretches of audio, in its own order. None if it does not come from audio."""
    if not isinstance(feats.values, AudioColumn):
        return None
    clips = feats.values.clips
    return clips if np.array_equal(feats.starts, np.arange(len(clips.paths))) else clips.take(feats.starts)
