"""Tables that give lengths in place of data, as NeMo's and Lhotse's speech manifests do."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from loaders.core import Corpus, Field, Finding
from loaders.core.arrays import Array
from loaders.core.spelling import count_of
from loaders.formats.columns import ID_COLUMNS, MAX_ID
from loaders.formats.joined import Joined
from loaders.formats.rows import Format
from loaders.kinds.spec import Spec

FRAME_SECONDS = 0.01

# The speech recipe's framing of 16 kHz audio.
_RATE, _WINDOW, _HOP = 16_000, 400, 160

# In order of preference. Seconds come before samples, which need a rate.
LENGTH_UNITS = {
    **dict.fromkeys(["frames", "num_frames", "n_frames", "seq_len"], "frames"),
    **dict.fromkeys(["duration", "seconds", "duration_s"], "seconds"),
    "duration_ms": "milliseconds",
    **dict.fromkeys(["samples", "num_samples", "n_samples"], "samples"),
    **dict.fromkeys(["length", "len", "num_tokens", "n_tokens"], "tokens"),
}
RATE_COLUMNS = ("sample_rate", "sampling_rate", "rate", "sr")
_META = {
    "id": ID_COLUMNS,
    "audio": (
        "audio_filepath",
        "audio",
        "path",
        "wav",
        "recording.sources.source",
        "sources.source",
        "tracks.cut.recording.sources.source",
    ),
    "text": (
        "text",
        "transcript",
        "transcription",
        "sentence",
        "supervisions.text",
        "tracks.cut.supervisions.text",
    ),
}


def meta_columns(columns: Iterable[str]) -> dict[str, str]:
    """The columns that name an utterance, by what we call them. The earliest name in `_META` wins."""
    present = {name.lower(): name for name in columns}
    return {role: present[name] for role, names in _META.items() for name in names[::-1] if name in present}


def length_field(column: str, numbers: Array, rates: Array | None, seconds: float) -> Field:
    """A field without values. Seconds and samples become frames of 10 ms."""
    unit = unit_of(column)
    if unit in ("seconds", "milliseconds"):
        numbers = numbers / (1 if unit == "seconds" else 1000)
        # Half up, as Lhotse counts; the first rounding undoes the error of a decimal fraction.
        numbers = np.floor(np.round(numbers / FRAME_SECONDS, 6) + 0.5)
    elif unit == "samples":
        numbers = numbers if rates is None else np.round(numbers * _RATE / rates.clip(1))
        numbers = np.where(numbers > 0, 1 + np.ceil((numbers - _WINDOW).clip(0) / _HOP), 0)
    lengths = np.ceil(numbers).astype(np.int64)
    if unit == "tokens":
        return Field.from_lengths(None, lengths)
    return Field.from_lengths(None, lengths, unit="frames", seconds=seconds)


def longest(column: str) -> int:
    """Batches give lengths as int32."""
    return {"seconds": int(MAX_ID * FRAME_SECONDS), "samples": MAX_ID * _HOP}.get(unit_of(column), MAX_ID)


def length_note(column: str, rate: str | None, seconds: float) -> str:
    how = {
        "frames": f", in frames of {seconds * 1000:g} ms",
        "seconds": ", turned from seconds into frames of 10 ms",
        "milliseconds": ", turned from milliseconds into frames of 10 ms",
        "samples": f", turned from samples at {rate or '16 kHz'} into frames of 25 ms every 10 ms",
    }.get(unit_of(column), "")
    return f"Lengths come from the column {column}{how}. Batches carry row indices in place of that data."


def is_whole(column: str) -> bool | None:
    """Whether the column counts something, so that 93.680 means thousands. None if its name does not tell."""
    unit = LENGTH_UNITS.get(plain_column(column).rpartition(".")[2])
    return None if unit in (None, "milliseconds") else unit != "seconds"


def unit_of(column: str) -> str:
    return LENGTH_UNITS.get(plain_column(column).rpartition(".")[2], "tokens")


def plain_column(column: str) -> str:
    """Num Samples is num_samples."""
    return re.sub("[- ]", "_", column.lower())


def untranscribed(spec: Spec, splits: Mapping[str, Corpus]) -> Iterator[Finding]:
    """A side file with a line for each utterance may list more than the transcripts do."""
    for split, formats in spec.splits.items():
        ledgers = [corpus.ledger for corpus in (splits.values() if spec.split_by else [splits[split]])]
        yield from _unmatched(formats, split, sum(each.read - sum(each.dropped.values()) for each in ledgers))


def _unmatched(formats: Sequence[Format], split: str, read: int) -> Iterator[Finding]:
    lookups = [
        each for form in formats if isinstance(form, Joined) for each in form.lookups if each.by == "id"
    ]
    if longer := next((lookup for lookup in lookups if len(lookup.keys) > read), None):
        message = (
            f"This lists {count_of(len(longer.keys), 'utterance')}, but only {read:,} have a transcript."
        )
        yield Finding("unmatched-rows", "warning", message, split, longer.file.name)
