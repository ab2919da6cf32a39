"""The original recipe's records: 13 MFCCs and the letters A to Z, sorted by length, with no description."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from loaders.audio.column import Clips, clips_of
from loaders.audio.files import BadAudio, read_header
from loaders.audio.mfcc import RATE
from loaders.core import Corpus, Dataset, Field
from loaders.core.spelling import count_of, quote
from loaders.detect.speech import TRANSCRIPTS, chapter_split, chapters
from loaders.detect.splits import named_split
from loaders.io.access import file_in
from loaders.io.addresses import walk
from loaders.io.files import file_name
from loaders.io.listing import AUDIO_ENDINGS
from loaders.io.tasks import Runner
from loaders.io.text import head
from loaders.kinds.source import source_of
from loaders.kinds.speech.read import ALPHABET
from loaders.prepare.account import Tally
from loaders.prepare.speech_loaded import Contents

#: How the source is opened. A manifest may lie beside the chapters.
OPTIONS = {"features": "mfcc", "files": f"**/*{TRANSCRIPTS}"}

_OTHER_CHARACTER = "character other than A to Z, apostrophe and space"
_OTHER_ALPHABET = (
    "To keep transcripts with other characters, give features=mfcc (--features mfcc) or a tokenizer. "
    "The labels then have other ids than the recipe's A to Z."
)
#: The recipe stores this split alone as one file for each hundred frames of length.
_BUCKETED_SPLIT = "train-clean-100"
_BUCKET_FRAMES = 100
_TASK_ROWS = 1000
_CHAPTER_BYTES = 1 << 26
_OUTSIDE = re.compile(f"[^{ALPHABET}]")
_RESPELT = str.maketrans("abcdefghijklmnopqrstuvwxyz’", ALPHABET[:-1])


def has_chapters(folder: Path) -> bool:
    """Whether some folder below holds both a chapter's transcripts and audio."""
    return any(any(_audio_in(file.parent)) for file in chapters(folder))


def as_the_original(dataset: Dataset, tallies: dict[str, Tally], runner: Runner) -> Contents:
    """`tallies` has what reading left out, and gains what these records cannot hold."""
    changes, files = Counter[str](), dict[str, dict[str, Corpus]]()
    for reason, file in _unused_audio(dataset):
        tally = tallies.setdefault(chapter_split(file, dataset.root), Tally())
        tally.leave_out(reason, file_name(dataset.root, file))
    # The folder of one split may have any name, and another may join it in the output.
    below = source_of(dataset).paths[0].parent.relative_to(dataset.root).parts
    is_unnamed = len(tallies) == 1 and len(below) < 3 and not any(map(named_split, below))
    names = {split: dataset.path.name if is_unnamed else split for split in tallies}
    for split, corpus in dataset.items():
        kept = _by_length(_spelled(corpus, tallies[split], changes))
        if clips := clips_of(kept.fields["feats"]):
            blocks = list(map(clips.take, np.array_split(np.arange(len(kept)), len(kept) // _TASK_ROWS + 1)))
            changes.update(
                chain.from_iterable(runner.map(_conversions, blocks, f"Listing {split}", total=len(blocks)))
            )
        files[names[split]] = dict(_files(names[split], kept))
    notes = [f"{change}: {count_of(count, 'utterance')}." for change, count in sorted(changes.items())]
    advice = _OTHER_ALPHABET if any(tally.dropped[_OTHER_CHARACTER] for tally in tallies.values()) else ""
    return Contents(files, {names[split]: tally for split, tally in tallies.items()}, notes, None, advice)


def _spelled(corpus: Corpus, tally: Tally, changes: Counter[str]) -> Corpus:
    """The first row of each utterance, if A to Z can spell it, with those letters as its labels."""
    labels, seen = dict[int, list[int]](), set[str]()
    for row, id_ in enumerate(corpus.attributes["id"].to_pylist() if len(corpus) else ()):
        text = " ".join(corpus.text(row, "labels").split())
        respelt = text.translate(_RESPELT)
        if id_ in seen:
            tally.leave_out("second transcript of an utterance", *corpus.place(row), quote(id_))
        elif not text:
            tally.leave_out("empty transcript", *corpus.place(row), quote(id_))
        elif outside := _OUTSIDE.search(respelt):
            tally.leave_out(_OTHER_CHARACTER, *corpus.place(row), f"{quote(id_)} has {quote(outside[0])}")
        else:
            labels[row] = list(map(ALPHABET.index, respelt))
            if respelt != text:
                changes["Changed to capitals and plain apostrophes"] += 1
        seen.add(id_)
    kept = corpus.take(np.array(list(labels), np.int64))
    return replace(kept, fields={**kept.fields, "labels": Field.from_sequences(list(labels.values()))})


def _by_length(corpus: Corpus) -> Corpus:
    if not len(corpus):
        return corpus
    return corpus.take(np.lexsort((corpus.attributes["id"].to_pylist(), corpus.lengths("feats"))))


def _files(split: str, corpus: Corpus) -> Iterator[tuple[str, Corpus]]:
    if split != _BUCKETED_SPLIT:
        yield split, corpus
        return
    buckets = corpus.lengths("feats") // _BUCKET_FRAMES
    for bucket in np.unique(buckets).tolist():
        yield f"train_{bucket}", corpus.take(buckets == bucket)


def _conversions(clips: Clips) -> list[str]:
    found = []
    for row in range(len(clips.paths)):
        with suppress(BadAudio):  # It is counted when it is decoded.
            _, rate, channels = read_header(clips.file(row))
            if rate != RATE:
                found.append(f"Resampled from {rate:,} Hz to {RATE:,} Hz")
            if channels > 1:
                found.append(f"Mixed from {channels} channels to one")
    return found


def _unused_audio(dataset: Dataset) -> Iterator[tuple[str, Path]]:
    """Each file with the reason. A line that is rejected or excluded accounts for its own."""
    source, named = source_of(dataset), defaultdict[Path, set[str]](set)
    for form in source.spec.formats:
        lines = head(form.file, source.options.encoding, _CHAPTER_BYTES)
        named[form.file.path.parent].update(word for line in lines for word in line.split()[:1])
    every = filter(None, (clips_of(corpus.fields["feats"]) for corpus in dataset.rows.values()))
    used = {file_in(clips.root, name) for clips in every for name in clips.paths.to_pylist()}
    stems = {file.with_suffix("") for file in used}
    for folder in sorted({*named, *(folder for folder, _, _ in walk(dataset.root))}):
        for file in sorted(set(_audio_in(folder)) - used):
            if file.with_suffix("") in stems:
                yield "second audio file of an utterance", file
            elif file.stem not in named[folder]:
                yield "audio without transcript", file


def _audio_in(folder: Path) -> Iterator[Path]:
    return (f for f in folder.iterdir() if f.suffix.lower() in AUDIO_ENDINGS and not f.name.startswith("."))
