"""Speech TFRecords to bucketed, padded batches, beside TensorFlow's own pipeline.

The records hold random features at the lengths of LibriSpeech's dev-clean, or at lengths drawn to
resemble them where its manifest is not at hand. Both sides find the file in the page cache.
"""

from __future__ import annotations

import csv
import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import loaders
from benchmarks.epoch import collation_row, epoch_time
from benchmarks.harness import Row, agree, speed_row
from loaders.core.arrays import IntArray
from loaders.formats.tfrecord import frame
from loaders.kinds.speech.read import ALPHABET
from loaders.prepare.speech_output import example_bytes

BATCH, WIDTH = 32, 13
BOUNDARIES = list(range(100, 1900, 100))


def run(scratch: Path, data: Path | None) -> list[Row]:
    file, frames = scratch / "speech-epoch" / "dev.tfrecords", _frame_counts(data)
    _write(file, frames)
    batching, caches = loaders.Batching(batch_size=BATCH, buckets=BOUNDARIES, by="feats"), count()

    def first_open() -> loaders.Corpus:
        with patch.dict(os.environ, BATCHLENS_CACHE=str(scratch / f"speech-cache-{next(caches)}")):
            return loaders.load(file, "speech")["dev"]

    corpus = first_open()
    parsed, cached = _peer(file, len(frames), cache=False), _peer(file, len(frames), cache=True)
    totals = _totals(loaders.Loader(corpus, batching))
    agree(all(np.allclose(_totals(peer), totals, rtol=1e-9) for peer in (parsed, cached)), "speech batches")
    first = epoch_time(lambda: loaders.Loader(first_open(), batching), 3)
    later = epoch_time(lambda: loaders.Loader(corpus, batching), 7)
    theirs, theirs_cached = epoch_time(lambda: parsed, 3), epoch_time(lambda: cached, 3)
    work = f"Speech, {len(frames):,} utterances: first open with CRCs, and one epoch"
    return [
        speed_row(work, "TFRecordDataset, parse, bucket", first, theirs, 3),
        speed_row("Speech, a later epoch", "the same", later, theirs, 8),
        speed_row("The same", "the same with all features in cache()", later, theirs_cached),
        collation_row("Collating those frames", corpus, batching),
    ]


def _frame_counts(data: Path | None) -> IntArray:
    manifest = data and next((data / "speech" / "manifests").glob("dev-clean*"), None)
    if manifest is None:
        return np.random.default_rng(0).gamma(2.4, 300, 2703).clip(143, 3263).astype(np.int64)
    with manifest.open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return np.array([1 - (400 - int(row["samples"])) // 160 for row in rows])


def _write(file: Path, frames: IntArray) -> None:
    random = np.random.default_rng(0)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as records:
        for at, length in enumerate(np.sort(frames).tolist()):
            text = "".join(random.choice(list(ALPHABET), length // 7))
            records.write(
                frame(
                    example_bytes(
                        random.random((length, WIDTH), np.float32),
                        map(ALPHABET.index, text),
                        {"utterance_id": b"%d" % at},
                    )
                )
            )


def _peer(file: Path, count: int, *, cache: bool) -> Any:
    import tensorflow as tf

    def parse(record: Any) -> dict[str, Any]:
        context, lists = tf.io.parse_single_sequence_example(
            record,
            {"seq_len": tf.io.FixedLenFeature([], tf.int64), "labels": tf.io.VarLenFeature(tf.int64)},
            {"feats": tf.io.FixedLenSequenceFeature([WIDTH], tf.float32)},
        )
        length = tf.cast(context["seq_len"], tf.int32)
        return {"feats": lists["feats"], "labels": context["labels"].values, "feats_length": length}

    parsed = tf.data.TFRecordDataset(str(file)).map(parse, tf.data.AUTOTUNE, deterministic=False)
    sizes = [BATCH] * (len(BOUNDARIES) + 1)
    return (
        (parsed.cache() if cache else parsed)
        .shuffle(count)
        .bucket_by_sequence_length(lambda example: example["feats_length"], BOUNDARIES, sizes)
        .prefetch(tf.data.AUTOTUNE)
    )


def _totals(batches: Iterable[Any]) -> list[float]:
    """The number of batches, and the sum of each key."""
    keys = ("feats", "labels", "feats_length")
    sums = [[1, *(np.asarray(batch[key]).sum(dtype=np.float64) for key in keys)] for batch in batches]
    return list(np.sum(sums, axis=0).tolist())
