"""What reading must be told of speech."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from loaders.core import Question

LIBRISPEECH = "LibriSpeech"
#: The usual rates of audio, the commonest for speech first.
RATES = (16_000, 8_000, 22_050, 44_100, 24_000, 32_000, 48_000)


@dataclass(frozen=True)
class Choices:
    #: What a row is: a stored record, a row of `columns`, one of Lhotse's two, or a clip with its own audio.
    rows: Literal["records", "columns", "cuts", "supervisions", "clips"]
    #: The column of each role, such as `audio` and `offset`.
    columns: Mapping[str, str] = field(default_factory=dict)
    #: What makes a file's name of an id, where no column names the audio.
    suffix: str = ".wav"
    #: The features in a frame of records that have no description.
    width: int = 0
    #: By role: how many of a column's units make a second, where its name does not tell.
    per_second: Mapping[str, float] = field(default_factory=dict)
    #: The rate that counts of samples are at, for as long as no header can be read. It is 0 if unknown.
    rate: int | None = None
    #: Whether bare file names are looked up in the folders below, as audio/train/17/a.flac is for a.flac.
    subfolders: bool = False


def rate_question(file: str) -> Question:
    text = "The lengths count samples, and no audio can be read to give their rate. What is it, in Hz?"
    return Question(text, [{"audio_rate": str(rate)} for rate in RATES], "choose-rate", file)
