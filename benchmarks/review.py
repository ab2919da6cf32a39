"""A review of 100,000 exclusions among a million rows, beside the first open of the same corpus."""

from __future__ import annotations

from pathlib import Path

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
_START = """
result = loaders.load(sys.argv[1])["train"].ledger.excluded
lap("start")
"""


def run(scratch: Path, data: Path | None) -> list[Row]:
    rows = []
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
