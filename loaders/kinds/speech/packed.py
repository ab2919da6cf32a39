"""Rows whose audio lies in a shard: finding each one's bytes in the shard's index."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.audio.column import LOOSE, PLACE, Clips
from loaders.audio.files import MIXED, TOLERANCE_SECONDS
from loaders.core import Corpus
from loaders.core.arrays import TEXT, BoolArray, IntArray, is_empty, matches, to_numpy
from loaders.core.spelling import quote
from loaders.formats.columns import PLAIN_NUMBER, as_text
from loaders.formats.rows import Format, Rows
from loaders.formats.samples import AUDIO
from loaders.io.pieces import Shard
from loaders.io.tasks import Runner
from loaders.kinds.context import ReadContext
from loaders.kinds.spec import Spec
from loaders.kinds.speech.choices import Choices
from loaders.kinds.speech.index import SCHEMA, Holder, index_all, index_of
from loaders.kinds.speech.shards import AudioTable, WebDataset
from loaders.kinds.speech.stretches import MAX_SECONDS, Stretches, drop_skipped, too_long
from loaders.kinds.speech.tarred import Tarred, tars_of

#: The columns of `attributes` that hold each row's `PLACE`, until `attach` gives them to its clips.
PLACED = {name: f"_{name}" for name in PLACE.names or ()}

_FOUND = pa.schema(
    [*(SCHEMA.field(name) for name in [*PLACED][1:]), *map(SCHEMA.field, ("seconds", "code", "fault"))]
)


def holders_of(spec: Spec) -> list[Holder]:
    """All shards. A row names its own by its place here."""
    own = [form.holder for form in spec.formats if isinstance(form, AudioTable | WebDataset)]
    return own or list(map(Holder, tars_of(spec)))


def index_shards(spec: Spec, runner: Runner, keep: bool) -> None:
    index_all(holders_of(spec), runner, keep)


def from_clips(choices: Choices, rows: Rows) -> Stretches:
    """Each row is all of its audio. Any times beside it are those of the recording that it was cut from."""
    absent = pa.nulls(len(rows), TEXT)
    cells = {role: as_text(rows.columns.get(name, absent)) for role, name in choices.columns.items()}
    drop_skipped(rows, cells)
    column = choices.columns["text"]
    lacking = to_numpy(rows.columns.get(column, absent).is_null())
    rows.reject(lacking, "malformed-row", f"The audio has no transcript: {quote(column)} is missing.")
    more: dict[str, pa.Array] = {
        role: cells[role] for role in ("id", "speaker") if role in cells and not is_empty(cells[role]).all()
    }
    if "length" in cells:
        is_number = matches(cells["length"], f"^{PLAIN_NUMBER}$")
        more["stated"] = pc.if_else(is_number, cells["length"], absent).cast(pa.float64())
    count, names = len(rows), as_text(rows.columns.get(AUDIO, absent))
    times = np.zeros(count), np.full(count, np.nan), np.full(count, MIXED), np.ones(count, bool)
    return Stretches(cells["text"], names, *times, more)


def with_places(splits: Mapping[str, Corpus], spec: Spec, context: ReadContext) -> dict[str, Corpus]:
    """With each row's place and length, and without the rows whose audio cannot be read."""
    if not (holders := holders_of(spec)):
        return dict(splits)
    forms = {form.file.name: (number, form) for number, form in enumerate(spec.formats)}
    tarred = Tarred(spec) if tars_of(spec) else None
    placed = {}
    for split, corpus in splits.items():
        if len(corpus):
            shards, found = tarred.find(corpus) if tarred else _own_rows(corpus, forms)
            corpus = _without_faults(_with_found(corpus, shards, found.select(_FOUND.names)), found, context)
        placed[split] = corpus
    if tarred and context.correcting:
        names = {holder.file.name for holder in holders}
        context.findings.extend(f for f in context.correcting.uncorrected.findings if f.file in names)
    elif tarred:
        context.findings.extend(tarred.findings())
    if any(in_shards(corpus).any() for corpus in placed.values()):
        context.notes.append(_note(placed, holders))
    return placed


def _own_rows(corpus: Corpus, forms: Mapping[str, tuple[int, Format]]) -> tuple[IntArray, pa.Table]:
    """Each row's shard, and its row of that shard's index."""
    origin, parts, shards = corpus.origin, [], np.zeros(len(corpus), np.int32)
    for rows in np.split(np.arange(len(corpus)), np.flatnonzero(np.diff(origin.file_ids)) + 1):
        shards[rows], form = forms[origin.files[origin.file_ids[rows[0]]]]
        assert isinstance(form, AudioTable | WebDataset)
        index, places = index_of(form.holder), origin.lines[rows] - 1
        if isinstance(form, WebDataset):  # A later member of the same name has been rejected.
            places = pc.index_in(corpus.attributes["audio"].take(rows), index["name"].combine_chunks())
        parts.append(index.select(_FOUND.names).take(places))
    return shards, pa.concat_tables(parts)


def _with_found(corpus: Corpus, shards: IntArray, found: pa.Table) -> Corpus:
    places = {name: found[name].combine_chunks().fill_null(0) for name in [*PLACED][1:]}
    places["shard"] = pa.array(np.where(to_numpy(found["size"].combine_chunks().is_null()), LOOSE, shards))
    listed, offsets = (to_numpy(corpus.attributes[name]) for name in ("seconds", "offset"))
    left = to_numpy(found["seconds"].combine_chunks().fill_null(np.nan)) - offsets
    own = {PLACED[name]: column for name, column in places.items()}
    own["seconds"] = pa.array(np.where(np.isnan(listed), left, listed))
    return replace(corpus, attributes={**corpus.attributes, **own})


def _without_faults(corpus: Corpus, found: pa.Table, context: ReadContext) -> Corpus:
    seconds = to_numpy(corpus.attributes["seconds"])
    codes = found["code"].combine_chunks()
    codes = pc.if_else((seconds <= 0) | (seconds > MAX_SECONDS), pa.scalar("bad-audio", TEXT), codes)
    rows = np.arange(len(corpus))

    def explain(row: int) -> str:
        own = seconds[rows[row]]
        fault: str | None = found["fault"][int(rows[row])].as_py()
        return fault or (too_long(own) if own > 0 else "The audio ends before the row's offset.")

    for code in pc.unique(codes.drop_null()).to_pylist():
        bad = to_numpy(pc.equal(codes, code).fill_null(False))[rows]
        corpus = context.reject(corpus, bad, code, explain)
        rows = rows[~bad]
    return corpus


def other_lengths(corpus: Corpus) -> Iterator[tuple[int, str]]:
    """The rows that are all of their audio, and whose column of seconds says otherwise."""
    if "stated" not in corpus.attributes:
        return
    stated, seconds = (to_numpy(corpus.attributes[name].fill_null(np.nan)) for name in ("stated", "seconds"))
    for row in np.flatnonzero(np.abs(stated - seconds) > TOLERANCE_SECONDS).tolist():
        yield (
            row,
            f"{stated[row]:,.2f} s are listed, but its audio has {seconds[row]:,.2f} s. All of it is used.",
        )


def _note(splits: Mapping[str, Corpus], holders: list[Holder]) -> str:
    groups = (to_numpy(c.attributes[PLACED["group"]])[in_shards(c)] for c in splits.values() if len(c))
    if not any((each >= 0).any() for each in groups):
        return "The audio is read in place from its shards."
    return (
        f"The column {holders[0].column} is compressed or holds decoded samples, so each group of rows is "
        "unpacked into the spool when it is needed. If that is more than BATCHLENS_SPOOL_GB in all, a "
        "shuffled epoch is slow: save the audio as files' bytes, without compression."
    )


def in_shards(corpus: Corpus) -> BoolArray:
    numbers = corpus.attributes.get(PLACED["shard"])
    return np.zeros(len(corpus), bool) if numbers is None else to_numpy(numbers) != LOOSE


def with_shards(clips: Clips, corpus: Corpus, shards: Mapping[int, Shard]) -> Clips:
    if not shards:
        return clips
    places = np.zeros(len(corpus), PLACE)
    for name, column in PLACED.items():
        places[name] = to_numpy(corpus.attributes[column]) if len(corpus) else 0
    return replace(clips, places=places, shards=shards)
