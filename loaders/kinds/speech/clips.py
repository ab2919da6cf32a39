"""Giving cached transcripts their audio. It is done at every load, so other features cost no reading."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.audio.column import Clips, audio_field, not_a_file, remedy_for
from loaders.audio.files import MIXED
from loaders.core import Corpus, DataError, Dataset, Finding
from loaders.core.arrays import TEXT, Array, HashArray, mix, to_numpy
from loaders.core.field import hash_texts
from loaders.core.phrases import option
from loaders.core.spelling import count_of, quote
from loaders.io.spool import PassingFolder
from loaders.kinds.context import rejected
from loaders.kinds.kind import Reopening
from loaders.kinds.spec import Spec
from loaders.kinds.speech.choices import LIBRISPEECH, rate_question
from loaders.kinds.speech.folders import with_attributes, with_paths
from loaders.kinds.speech.headers import Headers, read_headers
from loaders.kinds.speech.options import Options
from loaders.kinds.speech.packed import PLACED, holders_of, in_shards, other_lengths, with_shards
from loaders.kinds.speech.starts import without_unplaced
from loaders.kinds.speech.stretches import MAX_SECONDS, joined, too_long

_TYPES = {"audio": TEXT, "path": TEXT, "channel": pa.int32(), "whole": pa.bool_()}
_OWN = (
    "offset",
    "seconds",
    "channel",
    "first",
    "samples",
    "path",
    "start_cell",
    "shard_id",
    "stated",
    *PLACED.values(),
)


def attach(dataset: Dataset, spec: Spec, reopening: Reopening) -> Dataset:
    options: Options = spec.options
    root, splits = _with_all_paths(dataset, spec)
    holders = holders_of(spec)
    folder = PassingFolder.make() if holders and not reopening.uses_cache else None
    shards = {number: replace(holder.shard(), folder=folder) for number, holder in enumerate(holders)}
    no_rows = {name: pa.array([], kind) for name, kind in _TYPES.items()}
    splits = {
        split: corpus if len(corpus) else with_attributes(corpus, **no_rows)
        for split, corpus in splits.items()
    }
    has_loose = not all(in_shards(corpus).all() for corpus in splits.values())
    features, findings = options.audio_features(), list(dataset.findings)
    rate = options.audio_rate or spec.choices.rate
    splits = _with_seconds(without_unplaced(splits, root, findings), root, rate, reopening, findings)
    for split, corpus in splits.items():
        columns = (
            _numbers(corpus, "offset"),
            _numbers(corpus, "seconds"),
            to_numpy(corpus.attributes["channel"]),
        )
        clips = with_shards(
            Clips(root, reopening.within, corpus.attributes["path"], *columns), corpus, shards
        )
        findings += [
            corpus.finding(row, "duration-mismatch", "warning", why) for row, why in other_lengths(corpus)
        ]
        # LibriSpeech's names are unique, and the same whichever of its folders is opened.
        names = corpus.attributes["audio" if spec.toolkit == LIBRISPEECH else "path"]
        feats = replace(audio_field(clips, features, _hashes(names, clips)), settings=repr(features))
        meta = _named(corpus.attributes, clips) | {
            n: c for n, c in corpus.attributes.items() if n not in _OWN
        }
        splits[split] = replace(corpus, fields={"feats": feats, **corpus.fields}, attributes=meta)
    is_listed = all(to_numpy(corpus.attributes["listed"]).all() for corpus in splits.values())
    is_listed &= spec.choices.rows != "clips"
    note = (
        f"Batches carry {features.title} of audio at {features.sample_rate:,} Hz. "
        f"Lengths come from {'the manifest' if is_listed else 'the headers of the audio'}"
    )
    note += "." if shards and not has_loose else f", and relative paths start from {root}."
    if spec.choices.subfolders:
        note += " Bare file names are looked up in the folders below that."
    if spec.choices.rate:
        note += (
            f" Where no audio is found, samples are counted at {rate:,} Hz; "
            + option("audio_rate")
            + " sets another rate."
        )
    return replace(dataset, splits=splits, findings=tuple(findings), notes=(*dataset.notes, note))


def _with_all_paths(dataset: Dataset, spec: Spec) -> tuple[Path, dict[str, Corpus]]:
    """A row in a shard has its name for a path, and no say in where the others are looked for."""
    inside = {split: mask for split, corpus in dataset.items() if (mask := in_shards(corpus)).any()}
    names, splits = {split: dataset[split].attributes["audio"] for split in inside}, dict(dataset.splits)
    for split, mask in inside.items():
        audio = pc.if_else(mask, pa.scalar("shard://", TEXT), names[split])
        splits[split] = with_attributes(splits[split], audio=audio)
    root, splits = with_paths(replace(dataset, splits=splits), spec)
    for split, mask in inside.items():
        own = {n: pc.if_else(mask, names[split], splits[split].attributes[n]) for n in ("audio", "path")}
        splits[split] = with_attributes(splits[split], **own)
    return root, splits


def _with_seconds(
    splits: Mapping[str, Corpus],
    root: Path,
    given_rate: int | None,
    reopening: Reopening,
    findings: list[Finding],
) -> dict[str, Corpus]:
    """Headers are read for rows that list no length, and for those that count samples of an unknown rate."""
    lacking = {split: np.isnan(_numbers(corpus, "seconds")) for split, corpus in splits.items()}
    splits = {
        split: with_attributes(
            corpus, listed=pa.array(~(lacking[split] & np.isnan(_numbers(corpus, "samples"))))
        )
        for split, corpus in splits.items()
    }
    paths = pa.concat_arrays(
        [corpus.attributes["path"].filter(lacking[split]) for split, corpus in splits.items()]
    )
    if not len(paths):
        return splits
    nothing = np.zeros(0, np.int64)
    headers = read_headers(Clips(root, reopening.within, paths, nothing, nothing, nothing), reopening)
    rates = headers.rates[~np.isnan(headers.rates)]
    if not len(rates):
        _require_lengths([c for c in splits.values() if len(c)], headers, root, given_rate)
    rate, start = float(np.median(rates)) if len(rates) else given_rate or np.nan, 0
    for split, mask in lacking.items():
        if mask.any():
            own = Headers(*(column.take(start + (mask.cumsum() - 1).clip(0)) for column in headers))
            splits[split] = _measured(splits[split], mask, own, rate, findings)
            start += int(mask.sum())
    return splits


def _numbers(corpus: Corpus, name: str) -> Array:
    return to_numpy(corpus.attributes[name]) if name in corpus.attributes else np.full(len(corpus), np.nan)


def _require_lengths(corpora: list[Corpus], headers: Headers, root: Path, rate: int | None) -> None:
    """No header could be read. That is one error, unless some lengths are listed."""
    first = corpora[0]
    remedy = "If the audio lies elsewhere, name its folder with " + option("audio_root") + "."
    if not any(to_numpy(corpus.attributes["listed"]).any() for corpus in corpora):
        name = first.attributes["path"][0].as_py()
        remedy = remedy_for(name) if not_a_file(name) else f"Paths start from {root}. " + remedy
        cause = (
            f"No durations are listed, and no audio can be read ({count_of(len(headers.rates), 'row')}). "
            f"The first is {quote(name, 200)}: {headers.faults[0].as_py()} " + remedy
        )
        raise DataError(cause, *first.place(0), headers.codes[0].as_py())
    if not rate and any("samples" in corpus.attributes for corpus in corpora):
        raise rate_question(first.origin.files[0]).error()


def _measured(
    corpus: Corpus, unlisted: Array, headers: Headers, rate: float, findings: list[Finding]
) -> Corpus:
    """With the seconds of its `unlisted` rows, and without those that have none."""
    samples, offsets = _numbers(corpus, "samples"), _numbers(corpus, "offset")
    rates = np.nan_to_num(headers.rates, nan=rate)
    offsets = offsets + np.nan_to_num(_numbers(corpus, "first") / rates)
    found = np.where(np.isnan(samples), headers.frames / rates - offsets, samples / rates)
    seconds = np.where(unlisted, found, _numbers(corpus, "seconds"))
    codes = pc.if_else(np.isnan(seconds), headers.codes, "bad-audio")
    bad, paths = ~((seconds > 0) & (seconds <= MAX_SECONDS)), corpus.attributes["path"]

    def explain(row: int) -> str:
        if np.isnan(seconds[row]):
            fault = headers.faults[row].as_py()
        else:
            fault = (
                too_long(seconds[row]) if seconds[row] > 0 else f"Nothing is left after {offsets[row]:g} s."
            )
        return f"{quote(paths[row].as_py(), 200)}: {fault}"

    ledger = corpus.ledger
    for code in pc.unique(codes.filter(bad)).to_pylist():
        errors = rejected(corpus, bad & to_numpy(pc.equal(codes, code).fill_null(False)), code, explain)
        findings += errors
        ledger = ledger.reject(len(errors), code)
    corpus = replace(
        with_attributes(corpus, offset=pa.array(offsets), seconds=pa.array(seconds)), ledger=ledger
    )
    return corpus.take(~bad) if bad.any() else corpus


def _hashes(names: pa.Array, clips: Clips) -> HashArray:
    hashes = hash_texts(names)
    if clips.places is not None:
        hashes = np.where(clips.in_shards, clips.places["digest"], hashes)
    for numbers in (clips.offsets * 1e6, clips.seconds * 1e6, clips.channels):
        hashes = mix(hashes * np.uint64(3) + np.round(numbers).astype(np.int64).view(np.uint64))
    return hashes


def _named(meta: Mapping[str, pa.Array], clips: Clips) -> dict[str, pa.Array]:
    """The ids that a layout leaves to be understood: call.wav@1.5#0 is a start and a channel."""
    if "id" in meta:
        return {}
    ids = _marked(clips.paths, ~to_numpy(meta["whole"]), "@", clips.offsets)
    return {"id": _marked(ids, clips.channels != MIXED, "#", clips.channels)}


def _marked(names: pa.Array, mask: Array, mark: str, numbers: Array) -> pa.Array:
    if not mask.any():
        return names
    longer = joined(names.filter(mask), mark, pa.array(numbers[mask]).cast(TEXT))
    return pc.replace_with_mask(names, mask, longer)
