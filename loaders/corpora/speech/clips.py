"""Giving cached transcripts their audio. It is done at every load, so other features cost no reading."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.audio.column import Clips, audio_field, not_a_file
from loaders.core import Corpus, DataError, Dataset, Finding
from loaders.core.arrays import TEXT, Array, HashArray, mix, offsets_of, to_numpy
from loaders.core.field import hash_texts
from loaders.core.finding import assumed
from loaders.core.spelling import count_of, quote
from loaders.corpora.context import rejected
from loaders.corpora.kind import Layout, Reopening
from loaders.corpora.speech.folders import audio_paths
from loaders.corpora.speech.headers import Headers, read_headers
from loaders.corpora.speech.layout import LIBRISPEECH
from loaders.corpora.speech.manifest import MAX_SECONDS, too_long
from loaders.corpora.speech.options import Options

_NO_ROWS = {
    "audio": pa.array([], TEXT),
    "offset": pa.array([], pa.float64()),
    "seconds": pa.array([], pa.float64()),
    "channel": pa.array([], pa.int32()),
    "whole": pa.array([], pa.bool_()),
}
_OWN = ("offset", "seconds", "channel", "samples", "path")


def attach(dataset: Dataset, options: Options, layout: Layout, reopening: Reopening) -> Dataset:
    root, paths = audio_paths(dataset, options, layout)
    splits = {
        split: _with_meta(
            corpus, **({"path": paths[split]} if len(corpus) else _NO_ROWS | {"path": _NO_ROWS["audio"]})
        )
        for split, corpus in dataset.items()
    }
    features, findings = options.audio_features(), list(dataset.findings)
    unlisted = {split: np.isnan(_numbers(corpus, "seconds")) for split, corpus in splits.items()}
    sought = pa.concat_arrays([corpus.meta["path"].filter(unlisted[s]) for s, corpus in splits.items()])
    for split, corpus in splits.items():
        splits[split] = _with_meta(
            corpus, listed=pa.array(~(unlisted[split] & np.isnan(_numbers(corpus, "samples"))))
        )
    if len(sought):
        headers = read_headers(Clips(root, reopening.within, sought, *[np.zeros(0)] * 3), reopening)
        rate = _usual_rate(headers, sought, root, splits, options, findings)
        starts = offsets_of(np.array([mask.sum() for mask in unlisted.values()]))
        for (split, mask), start in zip(unlisted.items(), starts, strict=False):
            if mask.any():
                own = Headers(*(column.take(start + (mask.cumsum() - 1).clip(0)) for column in headers))
                splits[split] = _measured(splits[split], mask, own, rate, findings)
    for split, corpus in splits.items():
        columns = (_numbers(corpus, "offset"), _numbers(corpus, "seconds"), to_numpy(corpus.meta["channel"]))
        clips = Clips(root, reopening.within, corpus.meta["path"], *columns)
        # LibriSpeech's names are unique, and the same whichever of its folders is opened.
        names = corpus.meta["audio" if layout.form == LIBRISPEECH else "path"]
        feats = replace(audio_field(clips, features, _hashes(names, clips)), settings=repr(features))
        meta = _named(corpus.meta, layout) | {n: c for n, c in corpus.meta.items() if n not in _OWN}
        splits[split] = replace(corpus, fields={"feats": feats, **corpus.fields}, meta=meta)
    what = f"{features.num_mels}-bin fbank" if features.name == "fbank" else features.name
    source = "the headers of the audio" if len(sought) else "the manifest"
    note = (
        f"Batches carry {what} of audio at {features.sample_rate:,} Hz. Lengths come from {source}, "
        f"and relative paths start from {root}."
    )
    return replace(dataset, splits=splits, findings=tuple(findings), notes=(*dataset.notes, note))


def _with_meta(corpus: Corpus, **columns: pa.Array) -> Corpus:
    return replace(corpus, meta={**corpus.meta, **columns})


def _numbers(corpus: Corpus, name: str) -> Array:
    return to_numpy(corpus.meta[name]) if name in corpus.meta else np.full(len(corpus), np.nan)


def _usual_rate(
    headers: Headers,
    paths: pa.Array,
    root: Path,
    splits: Mapping[str, Corpus],
    options: Options,
    findings: list[Finding],
) -> float:
    """What to divide a count of samples by, where its file cannot tell."""
    if len(known := headers.rates[~np.isnan(headers.rates)]):
        return float(np.median(known))
    first = next(corpus for corpus in splits.values() if len(corpus))
    if not any(to_numpy(corpus.meta["listed"]).any() for corpus in splits.values()):
        name = paths[0].as_py()
        where = "" if not_a_file(name) else f" It was sought from {root}."
        cause = (
            f"No durations are listed, and no audio can be read ({count_of(len(paths), 'row')}). "
            f"The first is {quote(name, 200)}: {headers.faults[0].as_py()}{where} "
            "If the audio lies elsewhere, name its folder with audio_root."
        )
        raise DataError(cause, *first.place(0), headers.codes[0].as_py())
    if "samples" in first.meta:
        statement = f"No audio can be read, so the samples were taken to be at {options.sample_rate:,} Hz."
        findings.append(assumed(statement, first.origin.files[0], None, {"audio_root": "FOLDER"}))
    return options.sample_rate


def _measured(
    corpus: Corpus, unlisted: Array, headers: Headers, rate: float, findings: list[Finding]
) -> Corpus:
    """With the seconds of its `unlisted` rows, and without those that have none."""
    samples, offsets = _numbers(corpus, "samples"), _numbers(corpus, "offset")
    found = np.where(
        np.isnan(samples),
        headers.frames / headers.rates - offsets,
        samples / np.nan_to_num(headers.rates, nan=rate),
    )
    seconds = np.where(unlisted, found, _numbers(corpus, "seconds"))
    codes = pc.if_else(np.isnan(seconds), headers.codes, "bad-audio")
    bad, paths = ~((seconds > 0) & (seconds <= MAX_SECONDS)), corpus.meta["path"]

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
    corpus = replace(_with_meta(corpus, seconds=pa.array(seconds)), ledger=ledger)
    return corpus.take(~bad) if bad.any() else corpus


def _hashes(names: pa.Array, clips: Clips) -> HashArray:
    hashes = hash_texts(names)
    for numbers in (clips.offsets * 1e6, clips.seconds * 1e6, clips.channels):
        hashes = mix(hashes * np.uint64(3) + np.round(numbers).astype(np.int64).view(np.uint64))
    return hashes


def _named(meta: Mapping[str, pa.Array], layout: Layout) -> dict[str, pa.Array]:
    """The ids and speakers that a layout leaves to be understood."""
    if "id" in meta:
        is_named = layout.form == LIBRISPEECH
        return {"speaker": pc.replace_substring_regex(meta["id"], "-.*", "")} if is_named else {}
    starts = pc.binary_join_element_wise(meta["audio"], meta["offset"].cast(TEXT), pa.scalar("@", TEXT))
    return {"id": pc.if_else(meta["whole"], meta["audio"], starts)}
