"""The true length of an MP3 whose first frame does not give it.

libsndfile reads no further than the length that it believes. Without a Xing frame it takes every frame to be
as large as the first, and of joined files it believes the first one's Xing frame. So such a file's frames
are counted, and it is read behind a Xing frame that gives their number.
"""

from __future__ import annotations

import io
import os
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

# Of Layer III, by the header's bits. The rates of MPEG 2 and 2.5 are a half and a quarter of MPEG 1's.
_KILOBITS_1 = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_KILOBITS_2 = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_RATES, _DIVISORS = (44_100, 48_000, 32_000, 0), {3: 1, 2: 2, 0: 4}
_ID3V1_BYTES = 128
_SPARE_FRAMES = 2  # Encoders differ in whether a Xing frame counts itself.
_HELD_COUNTS, _HEAD_BYTES = 1024, 1 << 16

#: By a file's stamp. A long recording is opened for each of its segments.
_counts: dict[object, Recount | None] = {}


class Recount(NamedTuple):
    """The Xing frame to read first, and where in the file to go on."""

    frame: bytes
    start: int


class Recounted(io.RawIOBase):
    """A file as it would be with the right Xing frame."""

    def __init__(self, stream: Any, recount: Recount) -> None:
        self._stream, self._frame, self._at = stream, recount.frame, 0
        self._skipped = recount.start - len(recount.frame)

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        end = self._stream.seek(0, os.SEEK_END) - self._skipped if whence == os.SEEK_END else 0
        self._at = max(0, offset + (self._at if whence == os.SEEK_CUR else end))
        return self._at

    def readinto(self, buffer: Any) -> int:
        data = self._frame[self._at : self._at + len(buffer)]
        if len(data) < len(buffer):
            self._stream.seek(self._at + len(data) + self._skipped)
            data += self._stream.read(len(buffer) - len(data))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def recount(stream: Any, stamp: object) -> Recount | None:
    """None if the file's length is right as it is. The `stamp` changes whenever the file does."""
    with suppress(KeyError):
        return _counts[stamp]
    if len(_counts) >= _HELD_COUNTS:
        _counts.clear()
    place = stream.tell()
    counted = _counts[stamp] = _recount(stream)
    stream.seek(place)
    return counted


def _recount(stream: Any) -> Recount | None:
    def first_bytes(count: int) -> bytes:
        stream.seek(0)
        return bytes(stream.read(count))

    total, data = stream.seek(0, os.SEEK_END), first_bytes(_HEAD_BYTES)
    # A picture in a tag may come before the first frame.
    if (start := _next_frame(data, 0)) == len(data) < total:
        start = _next_frame(data := first_bytes(total), 0)
    if not (size := _frame_bytes(header := data[start : start + 4])):
        return None
    stated = _stated(data[start : start + size])
    if stated is not None and total - start <= stated.size + _ID3V1_BYTES:
        return None
    first = start if stated is None else start + size
    frames, bitrates = _count(data if len(data) == total else first_bytes(total), first)
    is_right = len(bitrates) == 1 if stated is None else frames <= stated.frames + _SPARE_FRAMES
    return None if is_right else Recount(_xing_frame(header, frames), first)


class _Stated(NamedTuple):
    frames: int
    #: In bytes, or 0 if the frame does not say.
    size: int


def _stated(frame: bytes) -> _Stated | None:
    """What a Xing frame says of its file. None for a frame of audio."""
    tag = frame[_side_bytes(frame) :]
    if tag[:4] not in (b"Xing", b"Info"):
        return None
    flags, frames, size = (int.from_bytes(tag[at : at + 4]) for at in (4, 8, 12))
    return _Stated(frames, size if flags & 2 else 0) if flags & 1 else _Stated(0, 0)


def _count(data: bytes, at: int) -> tuple[int, set[int]]:
    """The frames from `at` on, and their bit rates."""
    frames, bitrates = 0, set[int]()
    while at < len(data):
        if not (size := _frame_bytes(header := data[at : at + 4])):
            at = _next_frame(data, at)
            continue
        at += size
        frames += at <= len(data)
        bitrates.add(header[2] >> 4)
    return frames, bitrates


def _next_frame(data: bytes, at: int) -> int:
    """Past any ID3v2 tags, the first header that another follows. The end, if there is none."""
    if data[at : at + 3] == b"TAG":
        at += _ID3V1_BYTES
    while data[at : at + 3] == b"ID3":
        at += 10 + sum((byte & 127) << 7 * place for place, byte in enumerate(data[at + 6 : at + 10][::-1]))
    while (at := data.find(b"\xff", at)) >= 0:
        size = _frame_bytes(data[at : at + 4])
        if size and _frame_bytes(data[at + size : at + size + 4]):
            return at
        at += 1
    return len(data)


@lru_cache(maxsize=1024)
def _frame_bytes(header: bytes) -> int:
    """0 unless these four bytes begin a frame of Layer III."""
    if len(header) < 4 or header[0] != 0xFF or header[1] & 0xE6 != 0xE2:
        return 0
    version, rate = header[1] >> 3 & 3, _RATES[header[2] >> 2 & 3]
    kilobits = (_KILOBITS_1 if version == 3 else _KILOBITS_2)[header[2] >> 4]
    if version not in _DIVISORS or not rate or not kilobits:
        return 0
    return (144_000 if version == 3 else 72_000) * kilobits // (rate // _DIVISORS[version]) + (
        header[2] >> 1 & 1
    )


def _side_bytes(header: bytes) -> int:
    """Of the header and the side information, after which a Xing frame has its tag."""
    is_first_version, is_mono = header[1] >> 3 & 3 == 3, header[3] >> 6 == 3
    return 4 + ((17 if is_mono else 32) if is_first_version else (9 if is_mono else 17))


def _xing_frame(like: bytes, frames: int) -> bytes:
    """It has no checksum, and a bit rate that leaves room for the tag."""
    header = bytes([like[0], like[1] | 1, 9 << 4 | like[2] & 0x0C, like[3]])
    tag = b"Xing" + (1).to_bytes(4) + frames.to_bytes(4)
    return (header.ljust(_side_bytes(header), b"\0") + tag).ljust(_frame_bytes(header), b"\0")
