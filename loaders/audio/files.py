"""Audio files through libsndfile: their headers, and any stretch of them as one channel at any rate."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from loaders.audio.mp3 import Recounted, recount
from loaders.core.arrays import Array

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


def read_header(path: Path) -> Header:
    """Nothing is decoded."""
    with _opened(path) as file:
        return Header(file.frames, file.samplerate, file.channels)


def read_stretch(
    path: Path,
    offset: float = 0.0,
    seconds: float | None = None,
    channel: int = MIXED,
) -> tuple[Array, int]:
    """The samples of one channel from `offset` seconds on, and their rate. Fewer if the file ends sooner."""
    with _opened(path) as file:
        return _stretch(file, offset, seconds, channel)


def read_stretches(path: Path, stretches: Iterable[tuple[float, float, int]]) -> Iterator[Array | BadAudio]:
    """The samples of each offset, length and channel, or its fault. The file stays open between them."""
    left = deque(stretches)
    while left:
        try:
            with _opened(path) as file:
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


def read_exactly(path: Path, offset: float, seconds: float, channel: int, rate: int) -> Array:
    """Just `sample_count(seconds, rate)` samples in float32, resampled if need be."""
    samples, own = read_stretch(path, offset, seconds, channel)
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


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import soundfile

    try:
        if not path.is_file():  # A pipe or a device could be read for ever.
            raise BadAudio(MISSING, "there is no such file")
        with ExitStack() as stack:
            stream = stack.enter_context(path.open("rb", buffering=0))
            file = stack.enter_context(soundfile.SoundFile(stream.fileno(), closefd=False))
            if file.subtype == "MPEG_LAYER_III" and (counted := recount(path)):
                file = stack.enter_context(soundfile.SoundFile(Recounted(stream, counted)))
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
    except (OSError, ValueError) as error:
        raise BadAudio(UNREADABLE, getattr(error, "strerror", None) or str(error)) from error
