"""Audio files through libsndfile: their headers, and any stretch of them as one channel at any rate."""

from __future__ import annotations

import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from loaders.audio.mp3 import Recounted, recount
from loaders.core import DataError
from loaders.core.arrays import Array
from loaders.io.addresses import Address
from loaders.io.files import File, StoredFile
from loaders.io.limits import MIB
from loaders.io.pieces import is_local, stamp_of
from loaders.io.ranges import RangeReader

#: An hour at 16 kHz in one channel. A header can claim any length, so this is checked before decoding.
MAX_SAMPLES = 3600 * 16_000
#: In place of a channel's number: the mean of all.
MIXED = -1
#: Manifests round durations, and MP3 decoders differ. Audio that ends this much early is filled with silence.
TOLERANCE_SECONDS = 0.5

MISSING, UNREADABLE, CUT_SHORT = "missing audio", "unreadable audio", "the file is cut short"

# libsndfile reads what is left of a cut WAV file, and mentions the loss only in its log.
_CUT_WAV = re.compile(r"^data : ([0-9]+) \(should be", re.MULTILINE)
_STREAMED_WAV = 0x7FFF0000  # a writer that cannot seek back puts at least this in place of the size
_MP3_LEAD = 32 * 1152  # samples: an MP3 frame borrows bits from earlier ones, and is wrong without them
_OPUS_PACKET_SECONDS = 0.12  # the longest: some encoders count a last packet that they never write
_NO_LENGTH = 1 << 62  # libsndfile gives more than this for a header that has none
#: Audio without a descriptor is fetched whole up to this size. Of a longer recording, only a stretch is.
_FETCHED_BYTES = 16 * MIB


class BadAudio(Exception):
    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


class Header(NamedTuple):
    frames: int
    rate: int
    channels: int

    @property
    def seconds(self) -> float:
        return self.frames / self.rate


def read_header(audio: File) -> Header:
    """Nothing is decoded."""
    with _opened(audio, header_only=True) as file:
        return Header(file.frames, file.samplerate, file.channels)


def read_stretch(
    audio: File,
    offset: float = 0.0,
    seconds: float | None = None,
    channel: int = MIXED,
) -> tuple[Array, int]:
    """The samples of one channel from `offset` seconds on, and their rate. Fewer if the file ends sooner."""
    with _opened(audio) as file:
        return _stretch(file, offset, seconds, channel)


def read_stretches(audio: File, stretches: Iterable[tuple[float, float, int]]) -> Iterator[Array | BadAudio]:
    """The samples of each offset, length and channel, or its fault. The file stays open between them."""
    left = deque(stretches)
    while left:
        try:
            with _opened(audio) as file:
                while left:
                    yield _stretch(file, *left[0])[0]
                    left.popleft()
                    if not file.seekable():
                        break
        except BadAudio as error:
            # A decoder does not recover from a fault, so the next stretch opens the file again.
            left.popleft()
            yield error


def _stretch(file: Any, offset: float, seconds: float | None, channel: int) -> tuple[Array, int]:
    rate, start = int(file.samplerate), min(round(offset * file.samplerate), file.frames)
    count = min(file.frames - start, file.frames if seconds is None else round(seconds * rate))
    if channel >= file.channels:
        raise BadAudio(UNREADABLE, f"it has no channel {channel}, but only 0 to {file.channels - 1}")
    # GSM cannot seek, so it is read from its start.
    skipped = min(start, _MP3_LEAD * (file.format == "MP3")) if file.seekable() else start
    if (skipped + count) * file.channels > MAX_SAMPLES:
        raise BadAudio("audio too long", f"over {MAX_SAMPLES:,} samples; cut it into utterances")
    if file.seekable() and start - skipped != file.tell():
        file.seek(start - skipped)
    samples = file.read(skipped + count, "float32")[skipped:]
    if len(samples) < count - _shortfall(file) * rate:
        raise BadAudio(UNREADABLE, CUT_SHORT)
    if file.subtype in ("FLOAT", "DOUBLE") and not np.isfinite(samples).all():
        raise BadAudio(UNREADABLE, "it holds NaN or infinite samples")
    if samples.ndim > 1:
        samples = samples.mean(axis=1) if channel == MIXED else np.ascontiguousarray(samples[:, channel])
    return samples, rate


def _shortfall(file: Any) -> float:
    """The seconds that a whole file may lack of its header's length. An MP3's may be an estimate."""
    if file.format == "MP3":
        return TOLERANCE_SECONDS
    return _OPUS_PACKET_SECONDS if file.subtype == "OPUS" else 0.0


def read_exactly(audio: File, offset: float, seconds: float, channel: int, rate: int) -> Array:
    """Just `sample_count(seconds, rate)` samples in float32, resampled if need be."""
    samples, own = read_stretch(audio, offset, seconds, channel)
    if not len(samples) or len(samples) / own < seconds - TOLERANCE_SECONDS:
        stretch = f"{seconds:.2f} s" + f" from {offset:.2f} s on" * bool(offset)
        raise BadAudio("audio too short", f"{stretch} are listed, but it has only {len(samples) / own:.2f} s")
    if own != rate:
        import soxr

        samples = soxr.resample(samples, own, rate)
    lacking = int(sample_count(seconds, rate)) - len(samples)
    return np.pad(samples, (0, lacking)) if lacking > 0 else samples[: len(samples) + lacking]


def sample_count(seconds: Any, rate: int) -> Any:
    """For one duration, or an array of them."""
    return np.maximum(np.round(np.multiply(seconds, rate)), 1).astype(np.int64)


def fetch_ahead(audio: File) -> None:
    """Ask for the bytes as decoding will, so that it finds them in the spool."""
    if audio.size <= _FETCHED_BYTES:
        audio.read(0, audio.size)


@contextmanager
def _opened(audio: File, *, header_only: bool = False) -> Iterator[Any]:
    """A `DataError` says that the bytes could not be had, and nothing of the audio."""
    import soundfile

    try:
        # A pipe or a device could be read for ever.
        if isinstance(audio, StoredFile) and not audio.path.is_file():
            raise BadAudio(MISSING, "there is no such file")
        with ExitStack() as stack:
            source, stream = stack.enter_context(_source(audio, header_only))
            file = stack.enter_context(soundfile.SoundFile(source, closefd=False))
            if file.subtype == "MPEG_LAYER_III" and (counted := recount(stream, stamp_of(audio))):
                recounted = stack.enter_context(_called_back(Recounted(stream, counted)))
                file = stack.enter_context(soundfile.SoundFile(recounted))
            cut = _CUT_WAV.search(file.extra_info)
            if cut and int(cut[1]) < _STREAMED_WAV:
                raise BadAudio(UNREADABLE, CUT_SHORT)
            if file.frames == 0:
                raise BadAudio("empty audio")
            if file.frames > _NO_LENGTH:
                raise BadAudio(
                    UNREADABLE, "its header gives no length; encode it again to a file, not to a pipe"
                )
            yield file
    except soundfile.LibsndfileError as error:
        raise BadAudio(UNREADABLE, error.error_string) from error
    except DataError as error:
        if not isinstance(error.__cause__, PermissionError) or isinstance(audio.path, Address):
            raise
        raise BadAudio(UNREADABLE, error.__cause__.strerror or "") from error
    except (OSError, ValueError) as error:
        raise BadAudio(UNREADABLE, getattr(error, "strerror", None) or str(error)) from error


@contextmanager
def _source(audio: File, header_only: bool) -> Iterator[tuple[Any, Any]]:
    """What libsndfile is to read, and the same bytes as a stream.

    It is given a descriptor if that can be had. Through a stream it takes the interpreter's lock for every
    few kilobytes, and waits each time for any thread that runs Python.
    """
    with ExitStack() as stack:
        stream: Any
        if is_local(audio):
            stream = stack.enter_context(audio.open()).raw
        elif audio.size > _FETCHED_BYTES or (header_only and isinstance(audio, StoredFile)):
            stream = stack.enter_context(audio.open())
        else:
            stream = stack.enter_context(_in_memory(audio.read(0, audio.size)))
        is_file = isinstance(stream, io.FileIO)
        yield stream.fileno() if is_file else stack.enter_context(_called_back(stream)), stream


def _in_memory(data: bytes) -> io.FileIO | io.BytesIO:
    try:
        file = io.FileIO(os.memfd_create("audio"), "r+")
    except (AttributeError, OSError):  # Only Linux has them.
        return io.BytesIO(data)
    if file.write(data) < len(data):
        file.close()
        return io.BytesIO(data)
    file.seek(0)
    return file


@contextmanager
def _called_back(stream: Any) -> Iterator[RangeReader]:
    """An error cannot pass through libsndfile, which would take it for the end. So it is raised after."""
    errors: list[Exception] = []

    def read(start: int, size: int) -> bytes:
        try:
            stream.seek(start)
            return b"" if errors else bytes(stream.read(size))
        except Exception as error:
            errors.append(error)
            return b""

    try:
        yield RangeReader(read, stream.seek(0, os.SEEK_END))
    finally:
        if errors:
            raise errors[0]
