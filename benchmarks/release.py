"""This tree beside the last release, on the same files. Needs Linux, and the release's commit in git.

Each job uses only public names, and runs in a new process. The two trees take turns, so that a busy
moment on the machine costs both alike.
"""

from __future__ import annotations

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import Row, agree, duration, run_job
from benchmarks.scale import write_pairs, write_speech
from benchmarks.texts import write_text
from loaders.demo import data_path
from loaders.io import cache

RELEASE = "ff84692"

_ROOT = Path(__file__).resolve().parents[1]
_TURNS = 5
_READ = """
corpus = next(iter((dataset := loaders.load(sys.argv[1], on_error="skip")).values())); lap("first open")
loader = loaders.Loader(corpus, loaders.Batching(batch_size=64, buckets=10))
for epoch in range(3):
    loader.set_epoch(epoch)
    steps = sum(1 for batch in loader)
lap("three epochs")
if dataset.kind != "pinyin":
    loaders.check(dataset); lap("all checks")
result = [corpus.fingerprint, steps]
"""
_REOPEN = """
result = len(loaders.load(sys.argv[1], on_error="skip")); lap("open again")
"""
_TO_TF = """
import tensorflow
corpus = loaders.load(sys.argv[1])["train"]
batches = loaders.Loader(corpus, loaders.Batching(batch_size=64, buckets=10)).to_tf(); lap("")
result = sum(1 for batch in batches); lap("an epoch through to_tf()")
"""
_PLAN = """
import numpy
lengths = numpy.random.default_rng(0).integers(100, 2500, 1_000_000); lap("")
result = len(loaders.plan(lengths, loaders.Batching(max_tokens=20_000, buckets=10))); lap("search and plan")
"""
_PREPARE = """
import pathlib, tempfile, xxhash
source = pathlib.Path(sys.argv[1])
with tempfile.TemporaryDirectory() as out:
    loaders.prepare.{}; lap("prepare")
    files = sorted(file for file in pathlib.Path(out).rglob("[!.]*") if file.is_file())
    result = [xxhash.xxh3_64_hexdigest(file.read_bytes()) for file in files]
"""
_SUBWORDS = 'translation(source / "train.en", source / "train.de", out, source_vocab_size=8000)'


def run(scratch: Path, data: Path | None) -> list[Row]:
    release = scratch / "release"
    release.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, "loaders"], cwd=_ROOT)
    subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
    write_pairs(scratch / "pairs", 500_000)
    write_pairs(scratch / "few", 100_000)
    write_speech(scratch / "speech", 10)
    text = write_text(scratch / "text" / "train.txt", 665_000)
    jobs = [
        ("100 MB of text", _READ, text),
        ("500,000 pairs in two files", _READ, scratch / "pairs"),
        *((f"300,000 rows of {file.suffix[1:].upper()}", _READ, file) for file in _write_tables(scratch)),
        ("Pinyin, the demo 200 times", _READ, _write_pinyin(scratch / "pinyin")),
        ("10 hours of speech", _READ, scratch / "speech"),
        ("100,000 pairs", _TO_TF, scratch / "few"),
        ("100,000 pairs, 8,000 subwords", _PREPARE.format(_SUBWORDS), scratch / "few"),
        ("30 minutes of audio", _PREPARE.format("speech(source, out)"), _write_audio(scratch / "audio")),
        ("A million lengths", _PLAN, scratch),
    ]
    return [row for work, job, path in jobs for row in _compare(work, job, path, release)]


def _compare(work: str, job: str, path: Path, release: Path) -> list[Row]:
    runs = []
    for tree in (_ROOT, release) * _TURNS:
        cache.clear()
        runs.append(run_job(job, path, tree))
        if job == _READ:
            runs[-1].seconds.update(run_job(_REOPEN, path, tree).seconds)
    agree(all(each.result == runs[0].result for each in runs), work)
    rows = []
    for step in filter(None, runs[0].seconds):
        ours, theirs = (min(each.seconds[step] for each in runs[side::2]) for side in (0, 1))
        rows.append(_row(f"{work}: {step}", duration(ours), duration(theirs), ours / theirs, "time"))
    ours, theirs = (min(each.peak for each in runs[side::2]) / 1e6 for side in (0, 1))
    return [*rows, _row(f"{work}: peak", f"{ours:,.0f} MB", f"{theirs:,.0f} MB", ours / theirs, "memory")]


def _row(work: str, ours: str, theirs: str, ratio: float, what: str) -> Row:
    return Row(work, RELEASE, ours, theirs, f"{ratio:.2f}x the {what}", "1.1x", ratio <= 1.1)


def _write_tables(scratch: Path) -> list[Path]:
    sides = (
        (scratch / "pairs" / name).read_text().splitlines()[:300_000] for name in ("train.en", "train.de")
    )
    rows = list(zip(*sides, strict=True))
    lines = {
        "tsv": map("\t".join, rows),
        "csv": ["id,text", *(f'{at},"{a}, {b}"' for at, (a, b) in enumerate(rows))],
        "jsonl": (json.dumps({"prompt": a, "response": b}) for a, b in rows),
    }
    files = [scratch / f"train.{suffix}" for suffix in lines]
    for file, each in zip(files, lines.values(), strict=True):
        file.write_text("\n".join(each) + "\n")
    return files


def _write_pinyin(folder: Path) -> Path:
    file = next(Path(shutil.copytree(data_path("demo:pinyin"), folder)).rglob("*.tsv"))
    file.write_bytes(file.read_bytes() * 200)
    return file


def _write_audio(folder: Path) -> Path:
    chapter, random = folder / "train" / "1" / "1", np.random.default_rng(0)
    chapter.mkdir(parents=True)
    names = [f"1-1-{at:04}" for at in range(180)]
    for name in names:
        soundfile.write(chapter / f"{name}.flac", random.normal(0, 0.1, 160_000), 16_000)
    (chapter / "1-1.trans.txt").write_text("".join(f"{name} SOME WORDS\n" for name in names))
    return folder
