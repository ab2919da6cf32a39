"""`prepare speech`, and the records of the original recipe: a LibriSpeech folder as MFCC features."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from loaders.audio.files import BadAudio
from loaders.audio.mfcc import mfcc
from loaders.core.arrays import Array
from loaders.core.spelling import count_of
from loaders.core.splits import in_order
from loaders.formats.tfrecord import frame
from loaders.io.access import confine
from loaders.io.output import Spool
from loaders.io.tasks import Progress, Runner
from loaders.kinds.speech.read import ALPHABET
from loaders.prepare.account import Account, Tally, close_account
from loaders.prepare.librispeech import (
    OTHER_CHARACTER,
    Utterance,
    find_chapters,
    has_chapters,
    read_audio,
    read_chapter,
    transcripts,
)
from loaders.prepare.reviewed import Review, Reviews
from loaders.prepare.speech_loaded import open_speech, store
from loaders.prepare.speech_output import example_bytes, open_splits

#: The recipe stores this split alone as one file for each hundred frames of length.
_BUCKETED_SPLIT = "train-clean-100"
_BUCKET_FRAMES = 100
_TASK_FRAMES = 30_000
_OTHER_ALPHABET = (
    "To keep transcripts with other characters, give features=mfcc (--features mfcc) or a tokenizer. "
    "The labels then have other ids than the recipe's A to Z."
)

#: The file that some utterances go to, and those utterances.
_Task = tuple[str, Sequence[Utterance]]


def prepare(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    review: Review = True,
    within: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Account:
    """Write TFRecords of features and labels for a speech corpus, each split in a folder of its name.

    `source` and `options` are those of `load(source, "speech", **options)`, whose corpus the output equals.
    But a LibriSpeech folder with no option other than `encoding` gives the original recipe's records:
    13 MFCCs, and the letters A to Z.

    Preparing one split leaves the others in `out` as they are. With `within`, every file must really lie in
    that folder. `review` is as for `load`.
    """
    runner = Runner(workers, scheduler, progress)
    within_folder = None if within is None else Path(within).resolve()
    root = confine(Path(source).expanduser(), within_folder).resolve()
    given = {name: value for name, value in options.items() if value is not None}
    if not given and root.is_dir() and has_chapters(root, within_folder):
        return _as_the_recipe(root, out, encoding, review, within_folder, runner)
    dataset = open_speech(source, {**given, "encoding": encoding}, review, within_folder, runner)
    return store(dataset, out, within_folder, runner)


def _as_the_recipe(
    root: Path,
    out: str | os.PathLike[str],
    encoding: str | None,
    review: Review,
    within: Path | None,
    runner: Runner,
) -> Account:
    """Records are sorted by frame count. Headers give that, so features still go straight to the output."""
    splits = in_order(find_chapters(root, within))
    with open_splits(out, splits, within, None, alone=list(splits) == [root.name]) as output:
        reviews = Reviews(review, encoding, runner, within)
        found = (file for folders in splits.values() for folder in folders for file in transcripts(folder))
        edited = {raw.path: raw for file in found for raw in reviews.texts(file, [file]) if raw.edits}
        notes = reviews.close()
        changes: Counter[str] = Counter()
        tallies = {split: Tally() for split in splits}
        for at, (split, folders) in enumerate(splits.items()):
            waiting, total = Spool(output.scratch / str(at)), 0
            read = partial(read_chapter, root, within, encoding, edited)
            for chapter in runner.map(read, folders, f"Listing {split}"):
                tallies[split].add(chapter.tally)
                changes.update(chapter.changes)
                total += len(chapter.utterances)
                for utterance in chapter.utterances:
                    waiting.add(utterance.frames // _BUCKET_FRAMES, json.dumps(utterance).encode() + b"\n")
            work, label = partial(_records, root, output.folder / split), f"Computing features of {split}"
            done = runner.map(
                work, _tasks(split, waiting), label, total=total, weigh=lambda task: len(task[1])
            )
            for name, records, part in done:
                if records:
                    output.append(name, records)
                tallies[split].add(part)
        notes += [f"{change}: {count_of(count, 'utterance')}." for change, count in sorted(changes.items())]
        advice = _OTHER_ALPHABET * any(tally.dropped[OTHER_CHARACTER] for tally in tallies.values())
        return close_account(output, tallies, notes, reviews.corrected, advice)


def serialise(features: Array, text: str, utterance_id: str, audio_path: str) -> bytes:
    """One `SequenceExample`, always the same bytes."""
    names = {"utterance_id": os.fsencode(utterance_id), "audio_path": os.fsencode(audio_path)}
    return example_bytes(features, map(ALPHABET.index, text), names)


def _tasks(split: str, waiting: Spool) -> Iterator[_Task]:
    for bucket in waiting.filled():
        name = f"{split}/{f'train_{bucket}' if split == _BUCKETED_SPLIT else split}.tfrecords"
        utterances = sorted(Utterance(*json.loads(line)) for line in waiting.pop(bucket).splitlines())
        step = max(1, _TASK_FRAMES // ((bucket + 1) * _BUCKET_FRAMES))
        for start in range(0, len(utterances), step):
            yield name, utterances[start : start + step]


def _records(root: Path, folder: Path, task: _Task) -> tuple[str, bytes, Tally]:
    name, utterances = task
    records, tally = [], Tally()
    for utterance in utterances:
        audio = root / utterance.audio
        try:
            features = mfcc(read_audio(audio))
        except BadAudio as error:
            tally.leave_out(error.reason, utterance.audio, detail=error.detail)
            continue
        # Relative, so that the records and the audio can move together.
        relative = Path(os.path.relpath(audio, folder)).as_posix()
        records.append(frame(serialise(features, utterance.text, utterance.id, relative)))
    tally.used = len(records)
    return name, b"".join(records), tally
