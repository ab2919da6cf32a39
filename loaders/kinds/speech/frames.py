"""Frames as they lie in a TFRecord, and the column that reads them there.

TensorFlow packs every frame of a feature list alike: a few bytes that depend only on the width, then the
floats. So an utterance is an offset and a count, and its frames follow at a fixed stride.
A waveform is packed as one frame that holds all its samples.
"""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from loaders.core import DataError, Field, Origin
from loaders.core.arrays import Array, IntArray
from loaders.core.column import NO_EXAMPLE
from loaders.core.field import hash_bytes
from loaders.formats.tfrecord import NOT_IN_FILE
from loaders.io.addresses import Address
from loaders.io.files import File, StoredFile
from loaders.io.objects import RowsAhead
from loaders.io.stores import store_faults_as_errors

_WORD = np.dtype("<u8")


@lru_cache(maxsize=1 << 13)
def lead_in(size: int, *tags: bytes) -> bytes:
    """The tags and sizes that precede `size` bytes at the end of nested fields, the outermost first."""
    lead = b""
    for tag in reversed(tags):
        total = len(lead) + size
        varint = bytes(
            total >> at & 127 | 128 * (total >> at > 127) for at in range(0, total.bit_length(), 7)
        )
        lead = tag + varint + lead
    return lead


def prefix_of(width: int) -> bytes:
    """The bytes before the floats of each frame, which lie in a `FloatList` in a `Feature`."""
    return lead_in(4 * width, b"\x0a", b"\x12", b"\x0a")


def stride_of(width: int) -> int:
    return len(prefix_of(width)) + 4 * width


def pack(frames: Array) -> bytes:
    """[frames, width] as a serialised feature list."""
    prefix = np.frombuffer(prefix_of(frames.shape[1]), np.uint8)
    return np.hstack([np.tile(prefix, (len(frames), 1)), frames.astype("<f4", "C").view(np.uint8)]).tobytes()


def unpack(data: bytes | memoryview, width: int) -> Array | None:
    """The reverse of `pack`. None unless all of `data` is packed frames of this width."""
    return unpack_all([data], width)


def unpack_all(lists: Sequence[bytes | memoryview], width: int) -> Array | None:
    """The frames of several such lists, end to end."""
    prefix, stride = prefix_of(width), stride_of(width)
    if not width or not lists or any(not data or len(data) % stride for data in lists):
        return None

    def column(item: np.dtype[Any], at: int) -> Array:
        return np.concatenate([np.ndarray(len(data) // stride, item, data, at, stride) for data in lists])

    # Copied a frame at a time rather than a float at a time, which is several times quicker.
    frames = column(np.dtype(f"V{4 * width}"), len(prefix))
    # Eight bytes at a time. After a shorter prefix come floats, which the mask hides.
    for at in {0, max(len(prefix) - 8, 0)}:
        word = prefix[at : at + 8]
        if (column(_WORD, at) & (1 << 8 * len(word)) - 1 != int.from_bytes(word, "little")).any():
            return None
    return frames.view("<f4").reshape(-1, width)


@dataclass(frozen=True, eq=False)
class RecordFrames:
    """Row i begins at byte `offsets[i]` of its file. One that is `NOT_IN_FILE` comes from `cached`.

    Files are read, not mapped: touching a mapped file that was cut would kill the process. None stays open
    between batches. Each row must still have the hash that it had when it was indexed.
    """

    #: The field as the cache holds it: every row's length and hash, but the values of only some.
    cached: Field
    offsets: IntArray
    root: Path
    origin: Origin

    @property
    def lengths(self) -> IntArray:
        return self.cached.lengths

    @property
    def blank(self) -> Array:
        return self.cached.blank

    def expect(self, rows: IntArray) -> None:
        if isinstance(self.root, Address):
            self._ahead.expect(rows[self.offsets[rows] != NOT_IN_FILE].tolist(), self._fetch)

    @store_faults_as_errors()
    def padded(self, rows: IntArray, width: int) -> Array:
        # In lists: with a few dozen rows, NumPy's calls would cost as much as the reading does.
        batch = np.empty((len(rows), width, *self.blank.shape), np.float32)
        columns = (rows, self.offsets[rows], self.lengths[rows], self.cached.hashes[rows])
        by_file: dict[int, list[tuple[int, ...]]] = {}
        for at, (file, row, offset, *rest) in enumerate(
            zip(*(each.tolist() for each in (self.origin.file_ids[rows], *columns)), strict=True)
        ):
            if row == NO_EXAMPLE:
                batch[at] = 0
            elif offset == NOT_IN_FILE:
                batch[at] = self.cached.padded(rows[at : at + 1], width)[0]
            else:
                by_file.setdefault(file, []).append((at * width, row, offset, *rest))
        for file, wanted in by_file.items():
            self._read(self._files[file].path, wanted, batch)
        return batch

    @cached_property
    def _files(self) -> list[File]:
        return [StoredFile.named(self.root, name) for name in self.origin.files]

    @cached_property
    def _ahead(self) -> RowsAhead:
        return RowsAhead()

    def _fetch(self, row: int) -> bytes:
        size = int(self.lengths[row]) * self._step[1]
        return self._files[int(self.origin.file_ids[row])].read(int(self.offsets[row]), size)

    @contextmanager
    def _reading(self, path: Path) -> Iterator[Callable[[int, int, memoryview], int]]:
        """Gives what fills a buffer with a row from its offset on, and says how many bytes there were."""

        def from_bucket(row: int, offset: int, buffer: memoryview) -> int:
            return io.BytesIO(self._fetch(row)).readinto(buffer)

        def from_disk(row: int, offset: int, buffer: memoryview) -> int:
            file.seek(offset)
            return file.readinto(buffer)

        if isinstance(path, Address):
            yield from_bucket
            return
        with open(path, "rb", buffering=0, opener=_without_waiting) as file:
            yield from_disk

    @cached_property
    def _step(self) -> tuple[np.dtype[np.void], int]:
        """One step as an opaque item, and the bytes from one to the next in a file."""
        size = self.blank.nbytes
        return np.dtype(f"V{size}"), stride_of(self.blank.size) if self.blank.ndim else size

    def _read(self, path: Path, wanted: list[tuple[int, ...]], batch: Array) -> None:
        """Fill the batch from one file: each row's first step in it, number, offset, length and hash."""
        (item, stride), width = self._step, batch.shape[1]
        size, buffer = item.itemsize, np.empty(width * stride, np.uint8).data
        source = np.ndarray(width, item, buffer, stride - size, stride)
        # The batch as one run of steps, and of bytes: a row is so short that slicing costs more than copying.
        data = batch.data.cast("B")
        steps, zeros = (
            np.frombuffer(data, item),
            memoryview(bytes((width - min(w[3] for w in wanted)) * size)),
        )
        try:
            with self._reading(path) as fill:
                for at, row, offset, length, expected in wanted:
                    whole, end = fill(row, offset, buffer[: length * stride]) == length * stride, at + length
                    steps[at:end] = source[:length]
                    data[end * size : (at + width) * size] = zeros[: (width - length) * size]
                    if not whole or hash_bytes(data[at * size : end * size]) != expected:
                        cause = "The file has changed since it was opened. Open it again."
                        raise DataError(cause, str(path), int(self.origin.lines[row]), "changed-files")
        except OSError as error:
            cause = f"The file can no longer be read: {error.strerror}. Its frames are not in the cache."
            raise DataError(cause, str(path), code="changed-files") from error


def _without_waiting(path: str, flags: int) -> int:
    """A pipe that has taken the file's place would never open."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
