"""What audio files hold, measured once: a result is kept on disk by its file's path, size and time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from loaders.audio.column import Clips
from loaders.audio.files import (
    MIXED,
    TOLERANCE_SECONDS,
    BadAudio,
    Header,
    read_header,
    read_stretches,
    stamp_of,
)
from loaders.core import DataError
from loaders.core.arrays import Array, BoolArray, HashArray, IntArray, mix, row_blocks
from loaders.core.field import hash_bytes
from loaders.io.cache import cached, latest
from loaders.io.files import File, StoredFile
from loaders.io.tasks import Runner

#: Without `DECODED`, only a clip's end is decoded, which shows whether its file is cut.
DECODED, DIGESTED = 1, 2

MEASURE = np.dtype(
    [
        ("key", "u8"),
        ("depth", "u1"),
        # Of the file. A rate of 0 says that it could not be opened.
        ("rate", "i4"),
        ("channels", "i2"),
        ("seconds", "f8"),
        # A hash of its header and of a moment in its middle; and with `DIGESTED`, of all its samples.
        ("mark", "u8"),
        ("digest", "u8"),
        # Of the clip, with `DECODED`: its RMS about the mean, and the share of its samples that are clipped.
        ("level", "f4"),
        ("clipped", "f4"),
    ]
)

_MOMENT, _BLOCK_SECONDS, _TASK_SECONDS, _TASK_FILES = 0.1, 30, 1000, 5000
# An MP3 may end early by the tolerance, so only a longer end shows that it is cut.
_END = TOLERANCE_SECONDS + _MOMENT
_FULL_SCALE = 0.9999

_latest: dict[None, Array] = {}


@dataclass(frozen=True, eq=False)
class Recordings:
    """Clips with their files numbered. `rows[n]` is a clip of file n, and `files[row]` a clip's file."""

    clips: Clips
    files: IntArray
    rows: IntArray

    @cached_property
    def by_file(self) -> IntArray:
        return np.lexsort((self.clips.offsets, self.files))


class _Job(NamedTuple):
    """Some clips of one file."""

    file: File
    rows: IntArray
    stretches: list[tuple[float, float, int]]
    depths: list[int]


class Stamps(NamedTuple):
    """By a file's number."""

    #: 0 for a file that is not to be had.
    hashes: HashArray
    #: Why it is not, as a place among `reasons`.
    faults: IntArray
    reasons: list[str]

    def reason(self, file: int) -> str:
        return self.reasons[int(self.faults[file])]


def find_files(recordings: Recordings, runner: Runner) -> Stamps:
    """Nothing is opened."""
    rows, reasons = recordings.rows, dict[str, int]()
    hashes, faults = np.zeros(len(rows), np.uint64), np.zeros(len(rows), np.int32)
    blocks = [slice(at, at + _TASK_FILES) for at in range(0, len(rows), _TASK_FILES)]
    tasks = (recordings.clips.take(rows[block]) for block in blocks)
    results = runner.map(_stamps, tasks, "Looking for the audio", total=len(blocks))
    for block, found in zip(blocks, results, strict=True):
        hashes[block] = [0 if isinstance(each, str) else each for each in found]
        faults[block] = [
            reasons.setdefault(each, len(reasons)) if isinstance(each, str) else 0 for each in found
        ]
    return Stamps(hashes, faults, list(reasons))


def _stamps(clips: Clips) -> list[int | str]:
    def stamp(row: int) -> int | str:
        try:
            facts = stamp_of(file := clips.file(row))
            is_file = not isinstance(file, StoredFile) or file.path.is_file()
        except BadAudio as error:
            return error.detail
        except DataError:
            return "it lies outside the data folder that may be read"
        except (FileNotFoundError, NotADirectoryError):
            return "there is no such file"
        except (OSError, ValueError) as error:
            return str(getattr(error, "strerror", error)).lower()
        return hash_bytes(ascii(facts).encode()) if is_file else "it is not a file"

    return list(map(stamp, range(len(clips.paths))))


def measure(
    recordings: Recordings, stamps: HashArray, depths: IntArray, corpus: Path | None, runner: Runner
) -> tuple[Array, dict[int, BadAudio]]:
    """A `MEASURE` of each clip whose file has a stamp, to at least its depth; and the clips that fail.

    The results are kept in the cache as those of `corpus`. Without one, they last until the next call.
    """
    clips, keys = recordings.clips, stamps[recordings.files]
    present = keys != 0
    if not present.any():
        return np.broadcast_to(np.zeros((), MEASURE), len(keys)), {}
    for column in (clips.offsets, clips.seconds, clips.channels):
        keys = mix(keys * np.uint64(3) + column.astype(np.float64).view(np.uint64))
    entry, measures, faults = ("audio", str(corpus)), np.zeros(len(keys), MEASURE), dict[int, BadAudio]()
    if (known := latest(entry) if corpus else _latest.get(None)) is not None and len(known):
        measures = known[np.searchsorted(known["key"], keys).clip(max=len(known) - 1)]
    measures[measures["key"] != keys] = 0
    wanted = present & ((measures["key"] != keys) | (depths & ~measures["depth"] != 0))
    if not wanted.any():
        return measures, faults

    depths = depths | measures["depth"]
    tasks = _tasks(recordings, wanted, depths)
    total, label = int(wanted.sum()), "Decoding the audio"
    for done in runner.map(
        _run, tasks, label, total=total, weigh=lambda task: sum(len(j.rows) for j in task)
    ):
        for rows, own, failed in done:
            measures[rows] = own
            faults |= failed
    # A fault may pass without a change to the file, so it is not kept.
    present[list(faults)] = False
    measures["key"] = np.where(present, keys, 0)
    sound = measures[np.flatnonzero(present)[np.argsort(keys[present])]]
    if corpus:
        cached(
            f"audio: {corpus}",
            entry,
            xxhash.xxh3_128_hexdigest(sound.view(np.uint8).data),
            lambda store: sound,
        )
    else:
        _latest[None] = sound
    return measures, faults


def _tasks(recordings: Recordings, wanted: BoolArray, depths: IntArray) -> Iterator[list[_Job]]:
    clips, order = recordings.clips, recordings.by_file[wanted[recordings.by_file]]
    # A clip costs about as much to find as a second of it does to decode.
    costs = 1 + np.where(depths[order] != 0, clips.seconds[order].clip(0, _TASK_SECONDS), 0).astype(np.int64)
    for block in row_blocks(costs, _TASK_SECONDS):
        jobs = []
        for rows in np.split(order[block], np.flatnonzero(np.diff(recordings.files[order[block]])) + 1):
            columns = (each[rows].tolist() for each in (clips.offsets, clips.seconds, clips.channels))
            stretches = list(zip(*columns, strict=True))
            jobs.append(_Job(clips.file(int(rows[0])), rows, stretches, depths[rows].tolist()))
        yield jobs


def _run(jobs: list[_Job]) -> list[tuple[IntArray, Array, dict[int, BadAudio]]]:
    return [(job.rows, *_measure_file(job)) for job in jobs]


def _measure_file(job: _Job) -> tuple[Array, dict[int, BadAudio]]:
    own, faults = np.zeros(len(job.rows), MEASURE), {}
    try:
        header = read_header(job.file)
    except BadAudio as error:
        return own, dict.fromkeys(job.rows.tolist(), error.with_traceback(None))
    own["depth"], own["rate"], own["channels"], own["seconds"] = (
        job.depths,
        header.rate,
        header.channels,
        header.seconds,
    )
    stretches = [
        (offset, seconds, channel)
        if depth & DECODED
        else (max(offset, min(offset + seconds, header.seconds) - _END), min(seconds, _END), channel)
        for (offset, seconds, channel), depth in zip(job.stretches, job.depths, strict=True)
    ]
    decoded = read_stretches(job.file, [(header.seconds / 2, _MOMENT, MIXED), *stretches])
    if not isinstance(moment := next(decoded), BadAudio):
        own["mark"] = hash_bytes(ascii(header).encode() + moment.tobytes())
    for at, samples in enumerate(decoded):
        if isinstance(samples, BadAudio):
            # The decoder's own words, such as "lost sync", say little alone.
            damage = (
                f"the file is cut short or damaged ({samples.detail.removeprefix('Error : ').rstrip('.')})"
            )
            faults[int(job.rows[at])] = BadAudio(
                samples.reason, damage if samples.__cause__ else samples.detail
            )
        elif job.depths[at] & DECODED and len(samples):
            own["level"][at], own["clipped"][at] = samples.std(), _clipped_share(samples)
    if any(depth & DIGESTED for depth in job.depths):
        own["digest"] = _digest(job.file, header)
    return own, faults


def _clipped_share(samples: Array) -> float:
    """Samples at full scale, and those within a flat peak: audio may have been turned down after clipping."""
    low, high = samples.min(), samples.max()
    extreme = np.flatnonzero((samples <= max(low, -_FULL_SCALE)) | (samples >= min(high, _FULL_SCALE)))
    values = samples[extreme]
    clipped = np.abs(values) >= _FULL_SCALE
    clipped[1:-1] |= (extreme[2:] - extreme[:-2] == 2) & (values[2:] == values[:-2]) & (values[1:-1] != 0)
    return np.count_nonzero(clipped) / len(samples)


def _digest(file: File, header: Header) -> int:
    """The same for a WAV and a FLAC of the same samples. It is 0 for a broken file, and for silence."""
    digest, sounds = xxhash.xxh3_64(ascii(header).encode()), False
    blocks = ((start, _BLOCK_SECONDS, MIXED) for start in range(0, int(header.seconds) + 1, _BLOCK_SECONDS))
    for samples in read_stretches(file, blocks):
        if isinstance(samples, BadAudio):
            return 0
        digest.update(samples.tobytes())
        sounds = sounds or bool(samples.any())
    return digest.intdigest() if sounds else 0
