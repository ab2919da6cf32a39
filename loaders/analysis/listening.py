"""One utterance to hear and to see, and how many hours there are of them all."""

from __future__ import annotations

import io
import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from loaders.audio.column import Clips, clips_of
from loaders.audio.files import MIXED, BadAudio, read_stretch
from loaders.core import Corpus, Dataset
from loaders.core.arrays import TEXT, Array, to_numpy
from loaders.core.spelling import shorten
from loaders.kinds.utterances import audio

#: No more than this is played and drawn.
LONGEST_SECONDS = 300

_POINTS, _NAME_CHARACTERS = 700, 24


@dataclass(frozen=True, eq=False)
class Sound:
    """One channel at its file's own rate, from `offset` seconds on."""

    samples: Array
    rate: int
    offset: float
    channel: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def wav(self) -> bytes:
        """At its true loudness, in the one format that every browser plays."""
        import soundfile

        soundfile.write(file := io.BytesIO(), self.samples.clip(-1, 1), self.rate, "PCM_16", format="WAV")
        return file.getvalue()

    def outline(self) -> pd.DataFrame:
        """The `low` and the `high` sample in each of some hundred steps of `time`."""
        starts = np.arange(0, len(self.samples), -(-len(self.samples) // _POINTS))
        low, high = (each.reduceat(self.samples, starts) for each in (np.minimum, np.maximum))
        return pd.DataFrame({"time": starts / self.rate, "low": low, "high": high})


def clip_of(
    dataset: Dataset, corpus: Corpus, row: int, within: str | os.PathLike[str] | None
) -> Clips | None:
    """The one clip of a row. A record that names its audio stands for the stretch it gives, or for all."""
    if (field := audio(corpus)) and (clips := clips_of(field.take(np.array([row])))):
        return clips
    if (
        "audio" not in corpus.attributes
        or not (name := corpus.attributes["audio"].slice(row, 1).cast(TEXT))[0].as_py()
    ):
        return None
    offset, seconds, channel = (
        corpus.attributes[key][row].as_py() if key in corpus.attributes else None
        for key in ("offset", "seconds", "channel")
    )
    numbers = offset or 0.0, seconds or np.inf, MIXED if channel is None else channel
    return Clips(dataset.root, within, name, *(np.array([each]) for each in numbers))


def sound_of(clip: Clips) -> Sound:
    """Raises `BadAudio`, or `DataError` outside the data folder."""
    offset, channel = float(clip.offsets[0]), int(clip.channels[0])
    samples, rate = read_stretch(clip.file(0), offset, min(clip.seconds[0], LONGEST_SECONDS), channel)
    if not len(samples):
        raise BadAudio("audio too short", f"the file has nothing from {offset:,.2f} s on")
    return Sound(samples, rate, offset, channel)


def hours(dataset: Dataset, column: str | None = None) -> pd.DataFrame:
    """The `hours` and `utterances` of each `split`, or of each `name` in a column of `meta` within it."""
    frames = []
    for split, corpus in dataset.items():
        field = audio(corpus)
        if field and field.seconds and (column is None or column in corpus.attributes):
            names = None
            if column:
                # In a blend it has a chunk for each source.
                texts = pa.chunked_array([corpus.attributes[column].cast(TEXT)]).combine_chunks()
                names = texts.fill_null("").dictionary_encode()
            groups = np.zeros(len(corpus), int) if names is None else to_numpy(names.indices)
            sums = {
                "name": split if names is None else names.dictionary.to_pylist(),
                "hours": np.bincount(groups, field.lengths) * field.seconds / 3600,
                "utterances": np.bincount(groups),
            }
            frames.append(pd.DataFrame(sums).assign(split=split))
    frame = pd.concat(frames) if frames else pd.DataFrame(columns=["name", "hours", "utterances", "split"])
    return frame[frame["name"] != ""].reset_index(drop=True)


def most_heard(speakers: pd.DataFrame, count: int) -> pd.DataFrame:
    """The rows of `hours` for the names with the most, in that order."""
    top = speakers.groupby("name")["hours"].sum().nlargest(count).index
    rows = speakers.set_index("name").loc[top].reset_index()
    # Common Voice names a speaker by a long hash, whose start is enough.
    short = rows["name"].map(lambda name: shorten(name, _NAME_CHARACTERS))
    return rows.assign(name=short) if short.nunique() == len(top) else rows
