"""What reading must be told of speech."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

LIBRISPEECH = "LibriSpeech"


@dataclass(frozen=True)
class Choices:
    #: What a row is: a stored record, a row of `columns`, or one of Lhotse's two.
    rows: Literal["records", "columns", "cuts", "supervisions"]
    #: The column of each role, such as `audio` and `offset`.
    columns: Mapping[str, str] = field(default_factory=dict)
    #: What makes a file's name of an id, where no column names the audio.
    suffix: str = ".wav"
    #: The features in a frame of records that have no description.
    width: int = 0
