"""Reviews of a million rows: one correction and 100,000 exclusions, beside the corpus's first open."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import Row, agree, duration, run_job
from benchmarks.texts import write_text

_ROWS, _EVERY = 1_000_000, 10

_SAVE = f"""
dataset = loaders.load(sys.argv[1])
lap("open")
corpus = dataset["train"]
places = [corpus.place(row) for row in range(0, len(corpus), {_EVERY})]
lap("choose")
result = loaders.decide(dataset, "exclude", places, "A tenth")
lap("save")
"""
_CORRECT = """
dataset = loaders.load(sys.argv[1])
lap("open")
column = "target" if dataset.kind == "translation" else "text"
corpus = dataset["train"]
longer = corpus.text(-20, list(corpus.fields)[-1]) + " and more"
loaders.decide(dataset, "correct", [corpus.place(-20)], text={column: longer})
dataset = loaders.load(sys.argv[1])
lap("correct")
loaders.decide(dataset, "correct", [corpus.place(-10)], text={column: "an unheard-of sentence"})
corpus = loaders.load(sys.argv[1])["train"]
lap("redact")
result = corpus.text(-10, list(corpus.fields)[-1])
"""
_START = """
result = loaders.load(sys.argv[1])["train"].ledger.excluded
lap("start")
"""


def _corrections(scratch: Path) -> Iterator[Row]:
    lines = write_text(scratch / "lines" / "train.txt", _ROWS, 0).read_text().splitlines()
    for seed, name in enumerate(("train.en", "train.de")):
        write_text(scratch / "pairs" / name, _ROWS, seed)
    table = pd.DataFrame({"id": [f"r{at}" for at in range(_ROWS)], "text": lines, "score": 0.5})
    paths = {end: scratch / end / f"train.{end}" for end in ("jsonl", "csv", "parquet", "jsonl.gz")}
    for path in paths.values():
        path.parent.mkdir()
    table.to_json(paths["jsonl"], orient="records", lines=True)
    table.to_csv(paths["csv"], index=False)
    table.to_parquet(paths["parquet"])
    paths["jsonl.gz"].write_bytes(gzip.compress(paths["jsonl"].read_bytes(), 1))
    for folder in sorted(scratch.iterdir()):
        job = run_job(_CORRECT, folder)
        agree(job.result == "an unheard-of sentence", "the corrected row")
        first, seconds = job.seconds["open"], job.seconds["correct"]
        times = duration(seconds), duration(first), f"{seconds / first:.2f} of it"
        work = f"Correct one of {_ROWS:,} rows of {folder.name}, and open them again"
        yield Row(work, "The first open", *times, "under 0.25", seconds < first / 4)
        seconds = job.seconds["redact"]
        times = duration(seconds), duration(first), f"{seconds / first:.2f} of it"
        work = f"Redact one of {_ROWS:,} rows of {folder.name}, and open them again"
        yield Row(work, "The first open", *times, "under 1", seconds < first)


def run(scratch: Path, data: Path | None) -> list[Row]:
    rows = list(_corrections(scratch / "corrected"))
    for title, names in (("lines", ["train.txt"]), ("pairs", ["train.en", "train.de"])):
        for seed, name in enumerate(names):
            write_text(scratch / title / name, _ROWS, seed)
        saved, started = run_job(_SAVE, scratch / title), run_job(_START, scratch / title)
        agree(saved.result == started.result == _ROWS // _EVERY, "the rows that are excluded")
        first = saved.seconds["open"]
        for work, seconds in (
            ("Save", saved.seconds["save"]),
            ("Start a rank with", started.seconds["start"]),
        ):
            work = f"{work} {saved.result:,} exclusions among {_ROWS:,} {title}"
            times = duration(seconds), duration(first), f"{seconds / first:.2f} of it"
            rows.append(Row(work, "The first open", *times, "under 2", seconds < 2 * first))
    return rows
