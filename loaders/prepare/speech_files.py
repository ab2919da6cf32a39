"""A LibriSpeech folder to TFRecords of MFCC features.

Records are sorted by frame count. Audio headers give that count, so utterances are sorted first and
their features go straight to the output.
"""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from loaders.audio.mfcc import mfcc
from loaders.core import DataError
from loaders.core.arrays import Array
from loaders.core.spelling import count_of
from loaders.corpora.speech.audio import BadAudio, read_audio
from loaders.corpora.speech.read import ALPHABET
from loaders.corpora.splits import in_order
from loaders.formats.protos import FeatureList, RawSequenceExample
from loaders.formats.tfrecord import frame
from loaders.io.access import confine
from loaders.io.output import Spool, open_output
from loaders.io.tasks import Progress, Runner
from loaders.prepare.account import Account, Tally, close_account
from loaders.prepare.librispeech import Utterance, find_chapters, read_chapter, transcripts
from loaders.prepare.reviewed import Review, Reviews

#: The recipe stores this split alone as one file for each hundred frames of length.
_BUCKETED_SPLIT = "train-clean-100"
_BUCKET_FRAMES = 100
_TASK_FRAMES = 30_000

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
) -> Account:
    """Write MFCC TFRecords for a LibriSpeech folder of FLAC or WAV, each split in a folder of its name.

    `source` holds splits, or is one; preparing one split leaves the others in `out` as they are.
    `encoding` is that of the transcripts. With `within`, every file must really lie in that folder.
    `review` is as for `load`.
    """
    runner = Runner(workers, scheduler, progress)
    within_folder = None if within is None else Path(within).resolve()
    root = confine(Path(source).expanduser(), within_folder).resolve()
    if not root.is_dir():
        raise DataError("There is no such folder. Check the path.", os.fspath(source), code="not-found")
    splits = in_order(find_chapters(root, within_folder))
    for split in splits:
        confine(Path(out).expanduser() / split, within_folder)
    pattern = rf"({'|'.join(map(re.escape, splits))})/.*\.tfrecords?"
    with open_output(out, "speech", pattern=pattern) as output:
        if list(splits) == [root.name]:
            for name in output.earlier:
                if Path(name).parent.name != root.name:
                    output.keep(name)
        reviews = Reviews(review, encoding, runner, within_folder)
        found = (file for folders in splits.values() for folder in folders for file in transcripts(folder))
        edited = {raw.path: raw for file in found for raw in reviews.texts(file, [file]) if raw.edits}
        notes = reviews.close()
        changes: Counter[str] = Counter()
        tallies = {split: Tally() for split in splits}
        for at, (split, folders) in enumerate(splits.items()):
            waiting, total = Spool(output.scratch / str(at)), 0
            read = partial(read_chapter, root, within_folder, encoding, edited)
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
        return close_account(output, tallies, notes, reviews.corrected)


def serialise(features: Array, text: str, utterance_id: str, audio_path: str) -> bytes:
    """One `SequenceExample`, always the same bytes."""
    example = RawSequenceExample()
    context = example.context.feature
    context["seq_len"].int64_list.value.append(len(features))
    context["labels"].int64_list.value.extend(map(ALPHABET.index, text))
    context["utterance_id"].bytes_list.value.append(os.fsencode(utterance_id))
    context["audio_path"].bytes_list.value.append(os.fsencode(audio_path))
    # Every frame is the same header and then its floats, so protobuf need only make one.
    one = FeatureList()
    one.feature.add().float_list.value.extend(features[0])
    frames = np.tile(np.frombuffer(one.SerializeToString(), np.uint8), (len(features), 1))
    frames[:, -4 * features.shape[1] :] = features.astype("<f4").view(np.uint8)
    example.feature_lists.feature_list.add(key="feats", value=frames.tobytes())
    return bytes(example.SerializeToString(deterministic=True))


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
