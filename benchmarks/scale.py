"""Time and peak private memory at one size and at ten times that size. Needs Linux, and 8 GB of disk."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.harness import Job, Row, agree, duration, run_job
from benchmarks.texts import write_text
from loaders.formats.tfrecord import frame
from loaders.io import cache
from loaders.kinds.speech.read import ALPHABET
from loaders.prepare.speech_output import example_bytes

_JOB = """
dataset = loaders.load(sys.argv[1]); lap("first open")
corpus = dataset["train"]
loader = loaders.Loader(corpus, loaders.Batching(batch_size=64, buckets=10))
seen = sum(len(batch["index"]) for batch in loader); lap("one epoch")
loaders.check(dataset); lap("all checks")
stored = sum(int(field.lengths.sum()) * field.blank.nbytes for field in corpus.fields.values())
result = dict(whole=seen == len(corpus), stored=stored)
"""
_OVERHEAD = 300e6


def run(scratch: Path, data: Path | None) -> list[Row]:
    return [
        *_compare(scratch, write_pairs, 500_000, "sentence pairs", 3),
        *_compare(scratch, write_speech, 10, "hours of speech", 0.1),
    ]


def _compare(
    scratch: Path, write: Callable[[Path, int], None], size: int, unit: str, times_stored: float
) -> list[Row]:
    small, large = (_measure(scratch / "scale", write, each) for each in (size, 10 * size))
    work, beside = f"{10 * size:,} {unit}", f"{size:,}"
    rows = []
    for name in large.seconds:
        growth = large.seconds[name] / small.seconds[name]
        times = duration(large.seconds[name]), duration(small.seconds[name])
        rows.append(
            Row(f"{work}: {name}", beside, *times, f"{growth:.1f}x the time", "about 10x", growth < 15)
        )
    peaks = (
        f"{run.peak / 1e6:,.0f} MB for {run.result['stored'] / 1e6:,.0f} MB stored" for run in (large, small)
    )
    met = all(run.peak <= times_stored * run.result["stored"] + _OVERHEAD for run in (small, large))
    share, target = (
        f"{large.peak / large.result['stored']:.2f}x stored",
        f"{times_stored:g}x + {_OVERHEAD / 1e6:.0f} MB",
    )
    return [*rows, Row(f"{work}: peak private memory", beside, next(peaks), next(peaks), share, target, met)]


def _measure(folder: Path, write: Callable[[Path, int], None], size: int) -> Job:
    write(folder, size)
    job = run_job(_JOB, folder)
    agree(job.result["whole"], "examples in the epoch")
    shutil.rmtree(folder)
    cache.clear()
    return job


def write_pairs(folder: Path, pairs: int) -> None:
    for seed, name in enumerate(("train.en", "train.de")):
        write_text(folder / name, pairs, seed)


def write_speech(folder: Path, hours: int) -> None:
    random = np.random.default_rng(0)
    folder.mkdir()
    with (folder / "train.tfrecords").open("wb") as file:
        for at, length in enumerate(random.integers(200, 1601, hours * 400).tolist()):
            text = ("AN UTTERANCE " * length)[: length // 7]
            file.write(
                frame(
                    example_bytes(
                        random.random((length, 13), np.float32),
                        map(ALPHABET.index, text),
                        {"utterance_id": b"%d" % at},
                    )
                )
            )
