"""Kaldi's lists under other names: `id path` in train.wav.lst, and `id text` in train.words.txt."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from loaders.core import DataError
from loaders.core.languages import words_of
from loaders.detect.cells import column_shape
from loaders.detect.file_questions import files_question, listed_with_sizes
from loaders.detect.file_roles import file_role
from loaders.detect.layout import Layout
from loaders.detect.samples import first_lines, sampled
from loaders.detect.splits import named_split, split_of, stem_of
from loaders.formats.joined import read_whole
from loaders.formats.keyed import Keyed
from loaders.io.listing import AUDIO, Listing
from loaders.io.shards import grouped

KEYED_LISTS = "keyed lists"

#: A path, or a command that reads one.
_AUDIO_LINE = re.compile(rf"[^\s,|{{]+[ \t]+([^\t]+\.({AUDIO})|.+\.({AUDIO})\b.*\|)\s*", re.IGNORECASE)
#: These keep Kaldi's names, as in train.utt2spk.
_FURTHER = ("utt2spk", "utt2dur", "utt2num_frames", "reco2dur")
_MOST_FILES, _JUDGED_LINES, _GLANCED_BYTES = 60, 50, 1 << 16


def locate_keyed_lists(listing: Listing, encoding: str | None) -> Layout | None:
    """`extras` has the lists that go with each list of texts, by Kaldi's name for them: see `lists_of`."""
    texts_of: dict[Path, list[Path]] = {}
    sides: dict[Path, dict[str, Path]] = {}
    for files in _places(listing):
        of_audio = [file for file in files if _lists_audio(file, encoding)]
        if not of_audio:
            continue
        for file in files:
            if file not in of_audio and (audio := _partner(file, of_audio, encoding)):
                texts_of.setdefault(audio, []).append(file)
                sides[file] = {"wav.scp": audio, **_further_lists(audio, files)}
    if not texts_of:
        return None

    def reading(like: Path) -> dict[Path, Path]:
        return {_most_alike(like, texts): audio for audio, texts in texts_of.items()}

    rivals = max(texts_of.values(), key=len)
    chosen, questions = reading(rivals[0]), []
    if rivals[1:]:
        shown = listed_with_sizes(list(map(listing.name, rivals)), listing)
        readings = (
            [file for text in reading(rival) for file in (text, *sides[text].values())] for rival in rivals
        )
        choices = (",".join(map(listing.name, files)) for files in readings)
        questions.append(files_question(f"{shown} could each be the transcripts.", choices))
    return Layout(
        grouped((_split(text, audio, listing, len(chosen)), text) for text, audio in chosen.items()),
        {f"{name}:{text}": side for text in chosen for name, side in sides[text].items()},
        KEYED_LISTS,
        questions=tuple(questions),
        grouped=True,
        complete=True,
    )


def lists_of(text: Path, layout: Layout) -> dict[str, Path]:
    """Those that go with a list of texts, by Kaldi's name for each."""
    roles = {name: f"{name}:{text}" for name in ("wav.scp", *_FURTHER)}
    return {name: layout.extras[role] for name, role in roles.items() if role in layout.extras}


def _places(listing: Listing) -> Iterator[list[Path]]:
    """The files of the opened folder, and those of each of its folders if those are splits."""
    if listing.patterns:
        places = list(grouped((str(file.parent), file) for file in listing.files()).values())
    else:
        folders = listing.folders()[:_MOST_FILES]
        inner = folders if any(named_split(folder.name) for folder in folders) else []
        places = [tuple(listing.files()), *(tuple(listing.files(folder)) for folder in inner)]
    for files in places:
        if 1 < len(files) <= _MOST_FILES:
            yield [file for file in files if file_role(file) in ("text", "columns")]


def _lines(file: Path, encoding: str | None) -> list[str]:
    return [line for line in first_lines(file, encoding)[:_JUDGED_LINES] if line.strip()]


def _lists_audio(file: Path, encoding: str | None) -> bool:
    lines = _lines(file, encoding)
    if not lines or not _AUDIO_LINE.fullmatch(lines[0]):
        return False
    return 10 * sum(bool(_AUDIO_LINE.fullmatch(line)) for line in lines) >= 9 * len(lines)


def _partner(file: Path, of_audio: Sequence[Path], encoding: str | None) -> Path | None:
    """The list of audio that has most of a file's ids, if that file is a list of texts."""
    lines = _lines(file, encoding)
    if not lines or any(name in file.name for name in _FURTHER) or lines[0].strip().count("\t") > 1:
        return None
    rows = [line.split(maxsplit=1) for line in lines]
    ids = {row[0] for row in rows}
    if 10 * len(ids) < 9 * len(rows) or column_shape([row[-1].strip() for row in rows]) != "text":
        return None
    # Each split may number its rows from 1.
    alike = [each for each in of_audio if named_split(each.name) in (None, named_split(file.name))]
    for audio in sorted(alike, key=lambda each: -_shared_words(file, each)):
        known = {line.split()[0] for line in first_lines(audio, encoding) if line.strip()}
        if 2 * len(ids & known) <= len(ids) and audio.stat().st_size > _GLANCED_BYTES:
            known = _all_ids(audio, encoding)  # The lists may be in different orders.
        has_header = file_role(file) == "columns" and rows[0][0] not in known
        if 2 * len(ids & known) > len(ids) and not has_header:
            return audio
    return None


def _all_ids(file: Path, encoding: str | None) -> set[str]:
    with suppress(DataError):
        return set(read_whole(Keyed.naming(sampled(file), encoding, "id", "audio"), "id")[0].to_pylist())
    return set()


def _further_lists(audio: Path, files: Sequence[Path]) -> dict[str, Path]:
    own = [file for file in files if named_split(file.name) == named_split(audio.name)]
    named = {name: [file for file in own if name in file.name] for name in _FURTHER}
    return {name: _most_alike(audio, found) for name, found in named.items() if found}


def _most_alike(file: Path, others: Sequence[Path]) -> Path:
    return max(others, key=lambda other: (other == file, _shared_words(file, other), -len(other.name)))


def _shared_words(one: Path, other: Path) -> int:
    return len(set(words_of(one.name)) & set(words_of(other.name)))


def _split(text: Path, audio: Path, listing: Listing, count: int) -> str:
    """One that is named as no split is called by its folder, or by the words that both its lists have."""
    folders = text.parts[len(listing.path.parts) : -1]
    shared = "_".join(word for word in words_of(stem_of(text)) if word in words_of(audio.name))
    stem = folders[-1] if folders else shared or stem_of(text)
    return split_of(text, folders, stem if count > 1 else "train")
