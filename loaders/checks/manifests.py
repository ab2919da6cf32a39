"""The stretch of audio that each row stands for, whether its manifest was opened as speech or as a table."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.audio.column import Clips, clips_of
from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import TEXT, Array, BoolArray, IntArray, is_empty, to_numpy
from loaders.formats.options import ColumnOptions
from loaders.io.tasks import Runner
from loaders.kinds.source import Source
from loaders.kinds.speech.measuring import Recordings
from loaders.kinds.utterances import audio
from loaders.loading import locate

_CLAIMS = {"whole": False, "overrun": 0.0}
_OF_AUDIO = ("missing-audio", "bad-audio", "missing-offset", "outside-data-folder")


@dataclass(frozen=True, eq=False)
class Manifest:
    """All rows of `corpora`, numbered end to end."""

    corpora: list[Corpus]
    recordings: Recordings
    #: False for a table's row that cannot be read as speech.
    named: BoolArray
    #: Whether it claims to be all of its file, and the seconds by which its supervision runs past its cut.
    whole: BoolArray
    overrun: Array
    #: For a table: its rows that would be rejected as speech, for the sake of their audio.
    rejected: tuple[Finding, ...]

    def row(self, number: int) -> tuple[Corpus, int]:
        for corpus in self.corpora:
            if number < len(corpus):
                break
            number -= len(corpus)
        return corpus, number


def manifest_of(dataset: Dataset, runner: Runner) -> Manifest | None:
    """None unless the rows are stretches of audio files."""
    speech = as_speech(dataset, runner)
    heard = [corpus for corpus in (speech.rows.values() if speech else ()) if len(corpus)]
    parts = [clips for corpus in heard if (clips := clips_of(corpus.fields["feats"]))]
    if speech is None or not parts:
        return None
    corpora = list(dataset.rows.values())
    paths = pa.concat_arrays([part.paths.cast(TEXT) for part in parts])
    rows = np.arange(len(paths)) if speech is dataset else _counterparts(corpora, heard)
    columns = zip(*((part.offsets, part.seconds, part.channels) for part in parts), strict=True)
    clips = Clips(parts[0].root, parts[0].within, paths, *map(np.concatenate, columns)).take(rows.clip(0))
    clips = replace(clips, paths=paths.take(pa.array(rows, mask=rows < 0)).fill_null(""))
    whole, overrun = (
        np.concatenate([_claim(corpus, name, usual) for corpus in heard])[rows]
        for name, usual in _CLAIMS.items()
    )
    named = ~is_empty(clips.paths)
    faults = () if speech is dataset else speech.findings
    rejected = tuple(finding for finding in faults if finding.code in _OF_AUDIO)
    return Manifest(corpora, _numbered(clips), named, whole & named, overrun * named, rejected)


def as_speech(dataset: Dataset, runner: Runner) -> Dataset | None:
    """A table keeps no offsets or channels, so its files are read again by the kind that does.

    Raises `DataError` for what that kind refuses, such as tarred audio.
    """
    source = dataset.source
    first = next(iter(dataset.rows.values()), None)
    if dataset.kind != "table" or first is None or not isinstance(source, Source):
        return dataset if dataset.kind == "speech" else None
    if not ((audio(first) or source.spec.toolkit) and "audio" in first.attributes):
        return None
    options: dict[str, Any] = {name: dataset.options.get(name) for name in vars(ColumnOptions())}
    review = (dataset.review or False) if dataset.named_review else True
    found = locate(dataset.path, "speech", review=review, within=source.within, **options)
    return found.load("skip", source.cache, runner)


def _counterparts(corpora: list[Corpus], heard: list[Corpus]) -> IntArray:
    """For each row of `corpora`, the row of `heard` from the same line, or -1."""
    files: dict[str, int] = {}

    def places(corpus: Corpus) -> IntArray:
        numbers = np.array([files.setdefault(name, len(files)) for name in corpus.origin.files], np.int64)
        return (numbers[corpus.origin.file_ids] << 40) + corpus.origin.lines

    own, others = (np.concatenate(list(map(places, each))) for each in (corpora, heard))
    return to_numpy(pc.index_in(own, pa.array(others)).fill_null(-1))


def _claim(corpus: Corpus, name: str, usual: float) -> Array:
    column = corpus.attributes.get(name)
    return np.full(len(corpus), usual) if column is None else to_numpy(column.fill_null(usual))


def _numbered(clips: Clips) -> Recordings:
    """a.wav, ./a.wav and its full path are one file."""
    names, root = clips.paths.dictionary_encode(), os.fspath(clips.root)
    full = (os.path.normpath(os.path.join(root, name)) for name in names.dictionary.to_pylist())  # noqa: PTH118 - It is many times quicker.
    files = to_numpy(pa.array(full, TEXT).dictionary_encode().indices.take(names.indices))
    return Recordings(clips, files, np.unique(files, return_index=True)[1])
