"""Storing speech that `load` has opened from its audio."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from loaders.audio.column import Clips, clips_of
from loaders.audio.features import Features
from loaders.audio.files import BadAudio
from loaders.core import Corpus, DataError, Dataset, Finding
from loaders.core.arrays import Array, row_blocks
from loaders.core.finding import Place, raise_first_error
from loaders.core.holdout import cut_rows
from loaders.core.phrases import warn
from loaders.core.spelling import count_of, quote
from loaders.core.vocab import MISSING
from loaders.detect.splits import named_split
from loaders.formats.tfrecord import frame
from loaders.io.access import file_in
from loaders.io.addresses import Address
from loaders.io.limits import MAX_RECORD_BYTES, MIB, size_text
from loaders.io.pieces import Piece
from loaders.io.tasks import Runner
from loaders.kinds.source import source_of
from loaders.kinds.speech.description import NAME, Description
from loaders.kinds.speech.read import STRETCH
from loaders.loading import PathLike, locate
from loaders.prepare.account import EXCLUDED, PLACES_KEPT, Account, LeftOut, Tally, close_account
from loaders.prepare.reviewed import Review
from loaders.prepare.speech_output import example_bytes, open_splits
from loaders.review.apply import sort_findings
from loaders.review.stale import STALE

_TASK_BYTES = 4 * MIB
_TASK_ROWS = 1000
_OF_CHECKS = ("stride", "subsampling", "decode_hours")


@dataclass(frozen=True)
class Contents:
    """What is to be stored."""

    #: For each split, the rows of each of its files by the file's stem.
    files: Mapping[str, Mapping[str, Corpus]]
    #: What is left out so far.
    tallies: Mapping[str, Tally]
    notes: list[str]
    #: Records without one have only the original recipe's keys, an id and a path.
    description: bytes | None
    #: How to keep what is left out.
    advice: str = ""


@dataclass(frozen=True)
class _Task:
    file: str
    clips: Clips
    labels: list[Array]
    #: The keys `utterance_id` and `speaker`, as far as each row has them.
    names: list[dict[str, str]]
    places: list[Place]


def open_speech(
    source: PathLike, options: Mapping[str, Any], review: Review, within: Path | None, runner: Runner
) -> Dataset:
    """Bad rows are read past, to be accounted for."""
    if unused := next((name for name in _OF_CHECKS if name in options), None):
        raise ValueError(f"{unused} changes nothing that is stored. Give it when you open the records.")
    # Naming the features passes over records that an earlier run has put beside the audio.
    named = {"features": Features.name, **options}
    try:
        found = locate(source, "speech", review=review, within=within, **named)
    except DataError as error:
        if error.code not in ("no-corpus", "raw-audio"):
            raise
        cause = (
            "No FLAC or WAV file with its transcript is here, and no manifest. Expected "
            "<split>/<speaker>/<chapter>/ with a .trans.txt, or the layout of NeMo, Lhotse, Kaldi, fairseq, "
            "Common Voice or LJSpeech."
        )
        raise DataError(cause, str(source), code="not-found") from error
    if found.spec.choices.rows == "records":
        cause = "These are records, which hold their features already. Name the audio's manifest or folder."
        raise DataError(cause, str(source), code="nothing-to-prepare")
    return found.load("skip", False, runner)


def as_loaded(dataset: Dataset, tallies: dict[str, Tally]) -> Contents:
    """The same rows, in the same order, with the same ids."""
    labels = next(iter(dataset.values())).fields["labels"]
    assert labels.vocab is not None
    description = Description(source_of(dataset).options.audio_features(), labels.vocab, labels.unit)
    files = {split: {split: corpus} for split, corpus in dataset.items()}
    return Contents(files, tallies, [*dataset.notes, *_unknowns(dataset)], description.to_bytes())


def store(
    dataset: Dataset, contents: Contents, out: PathLike, within: Path | None, runner: Runner
) -> Account:
    source, tallies, description = source_of(dataset), contents.tallies, contents.description
    features, notes = source.options.audio_features(), [*contents.notes, *_doubts(dataset)]
    names = dataset.path.name, named_split(dataset.path.name)
    alone = len(tallies) == 1 and (dataset.path.is_file() or next(iter(tallies)) in names)
    with open_splits(out, list(tallies), within, description, alone=alone, sources=source.paths) as output:
        for split, files in contents.files.items():
            folder, label = file_in(Path(), split), f"Computing features of {split}"
            work = partial(_records, features, output.folder / folder, description is not None)
            tasks = (task for name, corpus in files.items() for task in _tasks(name, corpus))
            total = sum(map(len, files.values()))
            for name, records, part in runner.map(
                work, tasks, label, total=total, weigh=lambda t: len(t.places)
            ):
                if records:
                    output.append(f"{folder}/{file_in(Path(), name)}.tfrecords", records)
                tallies[split].add(part)
            if description and tallies[split].used:
                output.append(f"{folder}/{NAME}", description)
        return close_account(output, tallies, notes, len(dataset.corrections), contents.advice)


def _doubts(dataset: Dataset) -> list[str]:
    """The first finding of each code that cost no row. An error that is not one row's stops the run."""
    by_code = defaultdict[str, list[Finding]](list)
    rejected = {(split, code) for split, corpus in dataset.items() for code in corpus.ledger.rejected}
    for f in sort_findings(dataset, dataset.findings).open:
        is_counted = f.severity == "error" and (f.split, f.code) in rejected
        if not is_counted or f.code == "outside-data-folder":
            by_code[f.code].append(f)
    raise_first_error(f for group in by_code.values() for f in group)
    notes = {
        code: f"{first}"
        + f" {count_of(len(more), 'more finding is', 'more findings are')} like it." * bool(more)
        for code, (first, *more) in by_code.items()
    }
    if STALE in notes:
        warn(notes[STALE], stacklevel=4)
    return list(notes.values())


def _unknowns(dataset: Dataset) -> Iterator[str]:
    """Records hold ids, so a check can no longer show how such tokens were spelled."""
    for split, corpus in dataset.items():
        labels = corpus.fields["labels"]
        counts = labels.counts * (labels.table_ids == MISSING)
        if counts.any():
            first = quote(labels.token_table[int(counts.argmax())].as_py())
            yield (
                f"Stored as unknown in {split}: {count_of(int(counts.sum()), 'token')}, most often {first}. "
                "To keep them, give a vocab or a tokenizer that has them."
            )


def left_out(dataset: Dataset, split: str) -> Tally:
    """The rows that reading or the review has left out. The ledger counts them, and findings place them."""
    dataset = cut_rows(dataset)
    ledger, rows, tally = dataset[split].ledger, dataset.rows[split], Tally()
    for code, count in ledger.rejected.items():
        reason = code.replace("-", " ")
        own = [f for f in dataset.findings if (f.split, f.code, f.severity) == (split, code, "error")]
        places = [LeftOut(reason, f.file or "", f.line, f.message) for f in own[:count]]
        tally.add(Tally(0, Counter({reason: count}), places))
    for row in dataset.excluded.get(split, np.zeros(0, np.int64))[:PLACES_KEPT].tolist():
        tally.leave_out(EXCLUDED, *rows.place(row), quote(rows.attributes["id"][row].as_py() or ""))
    tally.dropped += Counter({**ledger.dropped, EXCLUDED: ledger.excluded - tally.dropped[EXCLUDED]})
    return tally


def _tasks(file: str, corpus: Corpus) -> Iterator[_Task]:
    feats = corpus.fields["feats"]
    for block in row_blocks(
        np.maximum(feats.lengths * feats.blank.nbytes, _TASK_BYTES // _TASK_ROWS), _TASK_BYTES
    ):
        part = corpus.take(np.arange(block.start, block.stop))
        clips, rows = clips_of(part.fields["feats"]), range(len(part))
        assert clips is not None
        keys = {"utterance_id": part.attributes.get("id"), "speaker": part.attributes.get("speaker")}
        columns = {key: column.to_pylist() for key, column in keys.items() if column is not None}
        names = [{key: column[row] for key, column in columns.items() if column[row]} for row in rows]
        labels = [part.fields["labels"][row] for row in rows]
        yield _Task(file, clips, labels, names, list(map(part.place, rows)))


def _records(features: Features, folder: Path, described: bool, task: _Task) -> tuple[str, bytes, Tally]:
    records, tally = [], Tally()
    for row, place in enumerate(task.places):
        try:
            records.append(frame(_record(features, folder, described, task, row)))
        except BadAudio as error:
            name = quote(task.clips.paths[row].as_py(), 200)
            tally.leave_out(error.reason, *place, name + f": {error.detail}" * bool(error.detail))
    tally.used = len(records)
    return task.file, b"".join(records), tally


def _record(features: Features, folder: Path, described: bool, task: _Task, row: int) -> bytes:
    clips, length = task.clips, int(features.lengths(task.clips.seconds[row]))
    too_long = BadAudio("audio too long", f"a record holds at most {size_text(MAX_RECORD_BYTES)}; cut it")
    values = np.empty((length, *features.step_shape), np.float32)
    if values.nbytes > MAX_RECORD_BYTES:
        raise too_long
    samples = clips.read(row, features.sample_rate)
    if not length:
        raise BadAudio("audio too short", "it does not fill one frame")
    with np.errstate(all="ignore"):
        features.compute(samples, values)
    if not np.isfinite(values).all():
        raise BadAudio("features not finite", "its samples lie far outside -1 to 1")
    stretch = round(clips.offsets[row] * 1e6), round(clips.seconds[row] * 1e6), int(clips.channels[row])
    more: dict[str, bytes | int] = {key: name.encode() for key, name in task.names[row].items()}
    more |= {"audio_path": _audio_path(clips, row, folder), **dict(zip(STRETCH, stretch, strict=True))}
    if not described:
        more = {key: more[key] for key in ("utterance_id", "audio_path")}
    if len(record := example_bytes(values, task.labels[row].tolist(), more)) > MAX_RECORD_BYTES:
        raise too_long
    return record


def _audio_path(clips: Clips, row: int, folder: Path) -> bytes:
    """Relative if the manifest's is, so that the records and the audio can move together."""
    if isinstance(clips.file(row), Piece):
        return b""
    path = file_in(Path(), clips.paths[row].as_py())
    if isinstance(clips.root, Address):
        path = clips.root / path
    elif not path.is_absolute():
        path = Path(os.path.relpath(clips.root.resolve() / path, folder))
    return os.fsencode(path.as_posix())
