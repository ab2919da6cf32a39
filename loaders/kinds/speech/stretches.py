"""What a manifest's rows say of their audio: which file, from when, for how long and on which channel."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.audio.files import MIXED
from loaders.core import DataError
from loaders.core.arrays import TEXT, Array, BoolArray, is_empty, matches, to_numpy
from loaders.core.spelling import listed, quote
from loaders.formats.columns import MAX_ID, as_numbers, as_text
from loaders.formats.rows import Rows
from loaders.io.listing import AUDIO
from loaders.kinds.manifests import is_whole, unit_of
from loaders.kinds.speech.choices import Choices

#: An utterance is decoded whole, so it must fit in memory.
MAX_SECONDS = 3600

#: The roles of the columns that say which stretch of a file a row is.
TIMING = ("offset", "end", "length", "rate", "channel")

#: What a row says of its start. `OMITTED` is a row without the key, or a file without the column.
STATED, OMITTED, BLANK = range(3)

#: NeMo skips a row where this is true, or gives a reason.
SKIP = "_skipme"
SKIPPED = f"marked {SKIP}"

_CHANNELS = {"": MIXED, "average": MIXED, "A": 0, "B": 1}
CHANNEL = "|".join([*_CHANNELS, r"[0-9]{1,4}(\.0)?"])
SLICE = re.compile(rf"(?i)^(?P<path>.*\.(?:{AUDIO})):(?P<first>[0-9]{{1,15}}):(?P<samples>[0-9]{{1,15}})$")
_REFUSED = {
    r"\.(ark|tar|zip):[0-9]+(:[0-9]+)?$": ("Audio inside an archive", "Unpack it, and list the files."),
    r"\.npy$": ("A file of stored features", "List the audio that it was made from."),
    rf"\.({AUDIO})\n": ("Several files for one utterance", "List one file, or join them first."),
}
_ROUNDING = 0.02  # of two times that are given in hundredths


@dataclass(frozen=True)
class Stretches:
    """One of each for every row of a chunk. What is not stated is NaN."""

    texts: pa.Array
    paths: pa.Array
    offsets: Array
    seconds: Array
    channels: Array
    whole: Array
    #: Any of `id`, `speaker`, `overrun`, `start_cell`, `shard_id`, the `stated` seconds of a whole clip,
    #: and `samples` from the `first` on where their rate is not stated.
    more: Mapping[str, pa.Array]


def unsupported(what: str, remedy: str, file: str, line: int | None = None) -> DataError:
    return DataError(f"{what} is not supported. {remedy}", file, line, "unsupported-format")


def refuse_paths(paths: Iterable[str], file: str) -> None:
    """Raise what `from_columns` would for such rows."""
    for path in paths:
        for pattern, words in _REFUSED.items():
            if re.search(pattern, path):
                raise unsupported(*words, file)


def too_long(seconds: float) -> str:
    return f"It lasts {seconds:,.0f} s, but the limit is {MAX_SECONDS:,} s. Cut it, or list seconds."


def drop_skipped(rows: Rows, cells: Mapping[str, pa.Array]) -> None:
    if "skip" in cells:
        rows.drop(~matches(cells["skip"], r"(?i)^(0(\.0)?|false|)$"), SKIPPED)


def from_columns(choices: Choices, rows: Rows) -> Stretches:
    """Without a column of audio, a row's file is named by its recording or id. An absent column is empty."""
    columns, absent = choices.columns, pa.array([""] * len(rows), TEXT)
    cells = {role: as_text(rows.columns.get(name, absent)) for role, name in columns.items()}
    drop_skipped(rows, cells)

    def numbers(role: str, whole: bool | None = False, most: int = MAX_ID) -> Array:
        if role not in cells or (empty := is_empty(cells[role])).all():
            return np.full(len(rows), np.nan)
        stated = as_numbers(pc.if_else(empty, "0", cells[role]), rows, columns[role], whole, most)
        return np.where(empty, np.nan, stated / choices.per_second.get(role, 1))

    paths = (
        cells["audio"] if "audio" in cells else joined(cells.get("recording", cells["id"]), choices.suffix)
    )
    for pattern, words in _REFUSED.items():
        for row in np.flatnonzero(matches(paths, pattern) & rows.alive)[:1].tolist():
            raise unsupported(*words, *rows.place(row))
    if "limit" in columns or columns.get("end") == "end":
        # Kaldi's segments may end in a channel, and an end of -1 is the recording's.
        parts = pc.extract_regex(
            cells.get("end", absent), r"^(?:-1(?:\.0*)?\b|(?P<end>\S*))\s*(?P<channel>.*)"
        )
        cells["end"] = as_text(parts.field("end"))
        cells.setdefault("channel", as_text(parts.field("channel")))
    unit = unit_of(columns.get("length", ""))
    offsets, ends, limits = numbers("offset"), numbers("end"), numbers("limit")
    starts = np.nan_to_num(offsets)
    lengths = numbers(
        "length", is_whole(columns.get("length", "")), MAX_SECONDS if unit == "seconds" else MAX_ID
    )
    more = {role: cells[role] for role in ("id", "speaker") if not is_empty(cells.get(role, absent)).all()}
    if "shard" in cells:
        more["shard_id"] = cells["shard"]
    if unit == "samples" and "rate" not in columns:
        more["samples"] = pa.array(lengths)
    rates = numbers("rate", True).clip(1) if unit == "samples" else 1000 if unit == "milliseconds" else 1
    seconds, between = lengths / rates, np.round(ends - starts, 8)
    rows.reject(between < 0, "malformed-row", "The utterance ends before it starts.")
    rows.reject(
        abs(seconds - between) > _ROUNDING,
        "malformed-row",
        lambda row: (
            f"It lasts {seconds[row]:g} s, but runs from {starts[row]:g} to {ends[row]:g}. "
            f"{listed([columns[r] for r in ('offset', 'end') if r in columns])} must be in seconds."
        ),
    )
    seconds = np.where(np.isnan(seconds), between, seconds)
    if "limit" in columns:
        more["overrun"] = pa.array(np.nan_to_num(ends - limits).clip(0))
        seconds = np.where(np.isnan(seconds), limits - starts, seconds)
    if "offset" in columns:
        more["start_cell"] = _start_cells(rows, columns["offset"], np.isnan(offsets))
    channels = _channels(cells.get("channel", absent), rows)
    whole = np.isnan(offsets) & np.isnan(ends)
    return _sliced(Stretches(cells["text"], paths, starts, seconds, channels, whole, more))


def _start_cells(rows: Rows, name: str, lacking: BoolArray) -> pa.Array:
    cells = np.where(lacking, OMITTED, STATED).astype(np.int8)
    if name in rows.columns and lacking.any():
        # JSON gives a null for a key that is absent too, so the row's text decides.
        key = re.escape(name.rpartition(".")[2])
        is_absent = to_numpy(rows.columns[name].is_null()) & matches(rows.text, r"^\s*\{")
        is_absent &= ~matches(rows.text, rf'"{key}"\s*:\s*null')
        cells[lacking & ~is_absent] = BLANK
    return pa.array(cells)


def _sliced(found: Stretches) -> Stretches:
    """fairseq's talk.wav:16000:8000 says all there is to say of the stretch, in samples."""
    if not (sliced := matches(found.paths, SLICE.pattern)).any():
        return found
    parts = pc.extract_regex(found.paths, SLICE.pattern)
    path, first, samples = (pc.struct_field(parts, at) for at in range(3))
    samples = pc.coalesce(samples.cast(pa.float64()), found.more.get("samples", np.nan))
    return replace(
        found,
        paths=pc.coalesce(path, found.paths),
        offsets=np.where(sliced, 0, found.offsets),
        seconds=np.where(sliced, np.nan, found.seconds),
        whole=found.whole & ~sliced,
        more={**found.more, "first": first.cast(pa.float64()), "samples": samples},
    )


def joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(
        *(pa.scalar(p, TEXT) if isinstance(p, str) else p for p in (*parts, ""))
    )


def _channels(cells: pa.Array, rows: Rows) -> Array:
    wrong = ~matches(cells, f"^({CHANNEL})$")
    rows.reject(
        wrong,
        "malformed-row",
        lambda row: f"A channel is one number from 0, not {quote(cells[row].as_py())}.",
    )
    encoded = pc.dictionary_encode(pc.if_else(wrong, "", cells))
    numbers = [
        _CHANNELS[each] if each in _CHANNELS else int(float(each)) for each in encoded.dictionary.to_pylist()
    ]
    return np.array(numbers, np.int32)[to_numpy(encoded.indices)]
