"""A LibriSpeech folder as the original recipe takes it: files at 16 kHz, paired with lines of A to Z."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loaders.audio.files import MAX_SAMPLES, BadAudio, read_header, read_stretch
from loaders.audio.mfcc import RATE, frame_count
from loaders.core.arrays import Array
from loaders.core.spelling import quote
from loaders.detect.splits import named_split
from loaders.formats.lines import split_lines
from loaders.io.access import confine, plain_name
from loaders.kinds.speech.read import ALPHABET
from loaders.prepare.account import EXCLUDED, UNDECODABLE, Tally
from loaders.prepare.raw import RawFile

OTHER_CHARACTER = "character other than A to Z, apostrophe and space"

_AUDIO = (".flac", ".wav")
_OTHER_AUDIO = (".mp3", ".ogg", ".opus", ".m4a", ".aac", ".sph", ".aiff", ".wma")
_OUTSIDE = re.compile(f"[^{ALPHABET}]")
_RESPELT = str.maketrans("abcdefghijklmnopqrstuvwxyz’", ALPHABET[:-1])


class Utterance(NamedTuple):
    """Utterances sort as records do: by frame count. `audio` is relative to the source folder."""

    frames: int
    id: str
    audio: str
    text: str


@dataclass(frozen=True)
class Chapter:
    """What one folder holds. `changes` has an entry for each thing that was converted."""

    utterances: list[Utterance]
    tally: Tally
    changes: list[str]


def has_chapters(source: Path, within: Path | None) -> bool:
    """Whether some folder holds both a transcript and FLAC or WAV."""

    def is_chapter(folder: Path) -> bool:
        files = _files(folder, r"(?i)trans\.txt")
        return any(map(_is_transcript, files)) and bool(_files(folder, r"(?i)\.(flac|wav)$"))

    return any(map(is_chapter, _folders(source, within, frozenset())))


def find_chapters(source: Path, within: Path | None) -> dict[str, list[Path]]:
    """The folders that hold audio or transcripts, by split."""
    splits: dict[str, list[Path]] = {}
    for folder in _folders(source, within, frozenset()):
        if any(_is_transcript(file) or file.suffix.lower() in _AUDIO for file in _files(folder)):
            splits.setdefault(_split_of(folder.relative_to(source).parts, source.name), []).append(folder)
    return splits


def read_chapter(
    source: Path, within: Path | None, encoding: str | None, edited: Mapping[Path, RawFile], folder: Path
) -> Chapter:
    """Pair the audio of one folder with its transcripts, and measure it by its headers."""
    chapter, files = Chapter([], Tally(), []), _files(folder)
    names = {file: file.relative_to(source).as_posix() for file in files}
    audio: dict[str, Path] = {}
    for suffix in (*_AUDIO, *_OTHER_AUDIO):
        for file in (file for file in files if file.suffix.lower() == suffix):
            if audio.setdefault(file.stem, confine(file, within)) != file:
                chapter.tally.leave_out("second audio file of an utterance", names[file])

    listed, excluded = set[str](), set[str]()
    for transcript in filter(_is_transcript, files):
        name, raw = names[transcript], edited.get(confine(transcript, within), RawFile(transcript))
        for line, id_, text, valid in _entries(raw, name, encoding):
            labels = text.translate(_RESPELT)
            if raw.edits.get(line, "") is None:
                chapter.tally.leave_out(EXCLUDED, name, line, quote(id_))
                excluded.add(id_)
                continue
            if id_ in listed:
                chapter.tally.leave_out("second transcript of an utterance", name, line, quote(id_))
            elif not valid:
                chapter.tally.leave_out(UNDECODABLE, name, line, quote(id_))
            elif id_ not in audio:
                chapter.tally.leave_out("transcript without audio", name, line, quote(id_))
            elif not labels:
                chapter.tally.leave_out("empty transcript", name, line, quote(id_))
            elif outside := _OUTSIDE.search(labels):
                detail = f"{quote(id_)} has {quote(outside[0])}"
                chapter.tally.leave_out(OTHER_CHARACTER, name, line, detail)
            else:
                _admit(chapter, audio[id_], names[audio[id_]], labels, respelt=labels != text)
            listed.add(id_)
    for id_ in sorted(audio.keys() - listed - excluded):
        chapter.tally.leave_out("audio without transcript", names[audio[id_]])
    return chapter


def transcripts(folder: Path) -> list[Path]:
    return list(filter(_is_transcript, _files(folder)))


def read_audio(file: Path) -> Array:
    """One channel at 16 kHz, in float64."""
    samples, rate = read_stretch(file, dtype="float64")
    if (length := _resampled_length(len(samples), rate)) == len(samples):
        return samples
    # Cutting or extending the spectrum is an ideal low-pass filter. `load` uses soxr, whose samples differ
    # a little, but the same call must keep writing the same records.
    return np.asarray(np.fft.irfft(np.fft.rfft(samples), length) * (length / len(samples)))


def _describe(file: Path) -> tuple[int, list[str]]:
    """From the header alone: the number of feature frames, and how the audio will be converted."""
    samples, rate, channels = read_header(file)
    if max(samples * channels, length := _resampled_length(samples, rate)) > MAX_SAMPLES:
        raise BadAudio("audio too long", f"over {MAX_SAMPLES:,} samples; cut it into utterances")
    changes = [f"Resampled from {rate:,} Hz to {RATE:,} Hz"] * (rate != RATE)
    return int(frame_count(length)), changes + [f"Mixed from {channels} channels to one"] * (channels > 1)


def _resampled_length(samples: int, rate: int) -> int:
    return max(1, round(samples * RATE / rate))


def _admit(chapter: Chapter, file: Path, name: str, labels: str, respelt: bool) -> None:
    if file.suffix.lower() not in _AUDIO:
        chapter.tally.leave_out("audio is not FLAC or WAV", name)
        return
    try:
        frames, changes = _describe(file)
    except BadAudio as error:
        chapter.tally.leave_out(error.reason, name, detail=error.detail)
        return
    chapter.utterances.append(Utterance(frames, file.stem, name, labels))
    chapter.changes.extend([*changes, *["Changed to capitals and plain apostrophes"] * respelt])


def _entries(raw: RawFile, name: str, encoding: str | None) -> Iterator[tuple[int, str, str, bool]]:
    """Each line's number, utterance id and text, and whether it could be decoded."""
    # An excluded line keeps its id, by which its audio is accounted for.
    corrected = RawFile(raw.path, {line: text for line, text in raw.edits.items() if text is not None})
    for lines in map(split_lines, corrected.chunks(name, encoding)):
        for number, line, valid in zip(lines.numbers, lines.text.to_pylist(), lines.alive, strict=True):
            if words := line.split():
                yield int(number), words[0], " ".join(words[1:]), bool(valid)


def _split_of(parts: tuple[str, ...], source_name: str) -> str:
    """The split of a folder, from its path below the source: `<split>/<speaker>/<chapter>` at best."""
    named = next((part for part in parts if named_split(part)), None)
    if len(parts) == 3 or (len(parts) > 3 and named is None):
        return parts[-3]
    return named or source_name


def _folders(folder: Path, within: Path | None, above: frozenset[Path]) -> Iterator[Path]:
    """Follows links, since splits are often linked together from several disks, but never in a circle."""
    real = confine(folder, within).resolve()
    if real not in above:
        yield folder
        with os.scandir(folder) as entries:
            inner = sorted(e.name for e in entries if e.is_dir() and not e.name.startswith((".", "__")))
        for name in inner:
            yield from _folders(folder / name, within, above | {real})


def _files(folder: Path, pattern: str = "") -> list[Path]:
    with os.scandir(folder) as entries:
        matching = (e for e in entries if re.search(pattern, e.name))
        return sorted(folder / e.name for e in matching if e.is_file() and not e.name.startswith("."))


def _is_transcript(file: Path) -> bool:
    return plain_name(file).lower().endswith("trans.txt")
