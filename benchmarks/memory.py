"""The memory that `diff` and `export` need for a speech manifest of a million rows, beside its size."""

from __future__ import annotations

import random
from pathlib import Path

from benchmarks.harness import Row, agree, run_job
from benchmarks.manifest import nemo, write_manifest

_ROWS, _MOST = 1_000_000, 4

_REVIEW = """
dataset = loaders.load(sys.argv[1])
corpus = dataset["train"]
loaders.decide(dataset, "exclude", [corpus.place(row) for row in range(0, len(corpus), 1000)])
result = loaders.decide(dataset, "correct", [corpus.place(5)], text={"text": "a corrected text"})
"""
# The result is the command's exit status and the largest resident size, which counts mapped files too.
_COMMAND = """
import contextlib, io, resource
from loaders.cli import main
try:
    with contextlib.redirect_stdout(io.StringIO()):
        main({!r})
except SystemExit as stopped:
    result = [stopped.code, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]
"""


def run(scratch: Path, data: Path | None) -> list[Row]:
    old, new, rng = write_manifest(scratch / "old", nemo, _ROWS), scratch / "new", random.Random(0)
    new.mkdir()
    with (old / "train.json").open() as lines, (new / "train.json").open("w") as out:
        for line in lines:
            # A hundredth of the rows are removed, and as many edited.
            if (draw := rng.random()) > 0.01:
                out.write(line if draw > 0.02 else line.replace('"text": "', '"text": "so '))
    size, rows = (old / "train.json").stat().st_size, []

    def measure(work: str, *arguments: object) -> None:
        job = run_job(_COMMAND.format(list(map(str, arguments))), old)
        agree(job.result[0] == 0, "the command's exit status")
        ratio = f"{job.peak / size:.1f} times its size; resident, {job.result[1] / size:.1f}"
        sizes = f"{job.peak / 1e6:,.0f} MB", f"{size / 1e6:,.0f} MB"
        rows.append(Row(work, "The manifest", *sizes, ratio, f"under {_MOST}", job.peak < _MOST * size))

    measure("diff, with the first opens and the checks of both", "diff", old, new)
    measure("diff again", "diff", old, new)
    run_job(_REVIEW, old)
    measure("export, with 1,000 exclusions and a correction", "export", old, "-o", scratch / "copy")
    return rows
