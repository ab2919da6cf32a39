"""Lhotse's cuts, and its supervisions with their recordings, as stretches of audio files."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loaders.audio.files import MIXED
from loaders.core import DataError
from loaders.core.arrays import TEXT
from loaders.core.spelling import quote
from loaders.formats.columns import MAX_ID, as_text
from loaders.formats.json_lines import parse_object
from loaders.formats.rows import Rows, Sample
from loaders.kinds.speech.choices import Choices
from loaders.kinds.speech.stretches import MAX_SECONDS, SKIP, SKIPPED, Stretches, unsupported

#: The columns that a supervision is read from. The last is its recording, as JSON.
SUPERVISION = ("id", "start", "duration", "channel", "speaker", "text", "recording")

#: What is refused, and what to do instead.
SHAR = ("Lhotse Shar's tarred audio", "Open the cuts that it was made from.")

_PLAIN_CUTS = "Open the cuts that it was made from, and augment with the Loader's transform."
_SHAR_FEATURES = ("Lhotse Shar with only stored features", "Open cuts that have their recordings.")
_REFUSED = {
    "MixedCut": ("Lhotse's mixing and padding (MixedCut)", _PLAIN_CUTS),
    "PaddingCut": ("Lhotse's padding (PaddingCut)", _PLAIN_CUTS),
    "shar": SHAR,
    "shar_ptr": SHAR,
    "memory": ("Audio inside a Lhotse manifest", "Write it to files with save_audios."),
}
_NEEDED = ("recording.sources.source", "recording.sources.type", "recording.sources.channels", "start")
_ROUNDING = 0.01
_PAUSE_SECONDS = 2.0


class _Row(NamedTuple):
    id: str = ""
    text: str = ""
    speaker: str = ""
    path: str = ""
    channel: int = MIXED
    offset: float = 0.0
    seconds: float = 0.0
    whole: bool = False
    overrun: float = 0.0


def refuse_sample(sample: Sample, file: str) -> None:
    """Raise what reading would for cuts that begin so."""
    for name in ("type", "recording.sources.type"):
        if refused := set(map(str, sample.get(name, ()))) & set(_REFUSED):
            raise unsupported(*_REFUSED[min(refused)], file)
    if "recording.sources.type" not in sample and "shar" in sample.get("features.storage_type", ()):
        raise unsupported(*_SHAR_FEATURES, file)
    if changed := set(map(str, sample.get("recording.transforms.name", ()))) - {"Resample"}:
        raise unsupported(f"A recording with Lhotse's transforms ({quote(min(changed))})", _PLAIN_CUTS, file)
    if lacking := [name for name in _NEEDED if name not in sample]:
        raise unsupported(f"A manifest of Lhotse's without {lacking[0]}", "Write it again with Lhotse.", file)


def from_cuts(choices: Choices, rows: Rows) -> Stretches:
    """A cut is one utterance, whatever its supervisions cover: that is the audio which Lhotse loads."""
    keys = choices.columns["text"].split(".")[1:]

    def text_of(holder: Any) -> Any:
        for key in keys:
            holder = (holder or {}).get(key)
        return holder

    rows.drop(np.array(list(map(_is_skipped, rows.objects or ())), bool), SKIPPED)

    def read(row: int) -> _Row:
        cut = (rows.objects or [])[row] or {}
        if cut.get("type") in _REFUSED:
            raise unsupported(*_REFUSED[cut["type"]], *rows.place(row))
        if "recording" not in cut and (cut.get("features") or {}).get("storage_type") == "shar":
            raise unsupported(*_SHAR_FEATURES, *rows.place(row))
        if "recording" not in cut:
            raise DataError("The cut has no recording. Stored features are not read.", code="missing-audio")
        seconds = _seconds(cut, "duration", MAX_SECONDS)
        stretch = _stretch(cut["recording"], cut.get("channel", 0), _seconds(cut, "start"), seconds)
        said = [each for each in cut.get("supervisions", ()) if text_of(each) is not None]
        if not said:
            raise ValueError("The cut has no supervision with a text.")
        said.sort(key=lambda each: float(each["start"]))
        spans = [(start := float(each["start"]), start + _seconds(each, "duration")) for each in said]
        if fault := _partial(spans, seconds):
            rows.warn(row, "partial-transcript", f"{fault} Lhotse's trim_to_supervisions would mend that.")
        return stretch._replace(
            id=str(cut["id"]),
            text=" ".join(map(text_of, said)),
            speaker=" ".join(dict.fromkeys(str(each["speaker"]) for each in said if each.get("speaker"))),
            overrun=max(0.0, -spans[0][0], *(end - seconds for _, end in spans)),
        )

    return _gathered(rows, read)


def _is_skipped(cut: dict[str, Any] | None) -> bool:
    custom = (cut or {}).get("custom")
    return isinstance(custom, dict) and bool(custom.get(SKIP))


def from_supervisions(choices: Choices, rows: Rows) -> Stretches:
    cells = {name: as_text(rows.columns[name]).to_pylist() for name in SUPERVISION}
    parsed = lru_cache(maxsize=64)(parse_object)

    def read(row: int) -> _Row:
        own = {name: column[row] for name, column in cells.items()}
        recording, start, seconds = (
            parsed(own["recording"]),
            _seconds(own, "start"),
            _seconds(own, "duration", MAX_SECONDS),
        )
        channels = [
            int(each.removesuffix(".0")) for each in own["channel"].strip("[]").split(",") if each
        ] or 0
        overrun = max(0.0, start + seconds - _seconds(recording, "duration"))
        stretch = _stretch(recording, channels, start, seconds)
        return stretch._replace(id=own["id"], text=own["text"], speaker=own["speaker"], overrun=overrun)

    return _gathered(rows, read)


def _gathered(rows: Rows, read: Callable[[int], _Row]) -> Stretches:
    found = [_Row()] * len(rows)
    for row in np.flatnonzero(rows.alive).tolist():
        try:
            own = read(row)
            (own.id + own.text + own.speaker + own.path).encode()
            found[row] = own
        except DataError as error:
            if error.code == "unsupported-format":
                raise DataError(error.finding.message, *rows.place(row), error.code) from None
            rows.reject_row(row, error.code, error.finding.message)
        except KeyError as error:
            rows.reject_row(row, "malformed-row", f"The row has no {error.args[0]}.")
        except (TypeError, AttributeError, UnicodeEncodeError) as error:
            rows.reject_row(row, "malformed-row", f"The row is not as Lhotse writes one: {error}.")
        except ValueError as error:
            rows.reject_row(row, "malformed-row", str(error))
    column = {name: [each[at] for each in found] for at, name in enumerate(_Row._fields)}
    more = {name: pa.array(column[name], TEXT) for name in ("id", "speaker") if any(column[name])}
    return Stretches(
        pa.array(column["text"], TEXT),
        pa.array(column["path"], TEXT),
        np.array(column["offset"], float),
        np.array(column["seconds"], float),
        np.array(column["channel"], np.int32),
        np.array(column["whole"], bool),
        more | {"overrun": pa.array(column["overrun"], pa.float64())},
    )


def _seconds(holder: dict[str, Any], key: str, most: int = MAX_ID) -> float:
    value = holder[key]
    try:
        if 0 <= (seconds := float(value)) <= most:
            return seconds
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{key} must be a number from 0 up to the limit of {most:,}, not {quote(str(value))}.")


def _stretch(recording: dict[str, Any], channel: int | list[int], start: float, seconds: float) -> _Row:
    """Lhotse numbers channels across a recording's files, and we within one."""
    names = ", ".join(str(each.get("name")) for each in recording.get("transforms") or ())
    if names not in ("", "Resample"):  # Every file is resampled anyway, to `sample_rate`.
        raise unsupported(f"A recording with Lhotse's transforms ({quote(names)})", _PLAIN_CUTS, "")
    if not recording.get("sources"):
        raise DataError("Its recording lists no sources of audio.", code="missing-audio")
    wanted = set(channel) if isinstance(channel, list) else {channel}
    sources = [source for source in recording["sources"] if wanted & set(source["channels"])]
    if not sources or not wanted <= {each for source in sources for each in source["channels"]}:
        raise ValueError(f"The recording has no channel {quote(str(channel))}.")
    source, channels = sources[0], sources[0]["channels"]
    if source["type"] in _REFUSED:
        raise unsupported(*_REFUSED[source["type"]], "")
    if len(wanted) > 1 and wanted != set(channels):
        what = "Lhotse's mixing of several files, or of only some of a file's channels,"
        raise unsupported(what, "Choose one channel, as with to_mono.", "")
    return _Row(
        path=source["source"].strip() + " |" * (source["type"] == "command"),
        channel=channels.index(*wanted) if len(wanted) < len(channels) else MIXED,
        offset=start,
        seconds=seconds,
        whole=not start and abs(seconds - _seconds(recording, "duration")) < _ROUNDING,
    )


def _partial(spans: list[tuple[float, float]], seconds: float) -> str | None:
    """Why the supervisions' texts, one after another, are not what is heard in the cut."""
    if any(start < end - _ROUNDING for (_, end), (start, _) in pairwise(spans)):
        return "The cut's supervisions overlap, but their texts are trained one after the other."
    covered = sum(max(0.0, min(end, seconds) - max(start, 0.0)) for start, end in spans)
    if seconds - covered > max(covered, _PAUSE_SECONDS):
        return f"Only {covered:.1f} s of the cut's {seconds:.1f} s are transcribed, but all are trained on."
    return None
