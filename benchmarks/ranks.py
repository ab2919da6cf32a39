"""A further rank and a spawned worker beside the first rank, at 100 million rows. Needs Linux.

BATCHLENS_BENCHMARK_ROWS sets another number of rows. It takes about 85 bytes of disk for each. Rows are
short, since their text plays no part in planning. Times include starting Python and importing Batchlens.
"""

from __future__ import annotations

import json
import multiprocessing
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import Row, agree, duration
from loaders import Batching, Loader, load
from loaders.io import cache
from loaders.recipe.recipe import Recipe

_ROWS = int(os.environ.get("BATCHLENS_BENCHMARK_ROWS", 100_000_000))
_BLOCK, _RANKS, _STEPS, _MOST_BYTES = 1_000_000, 8, 1000, 300e6

_OPEN = "import sys; from benchmarks.ranks import save_recipe; save_recipe(*sys.argv[1:])"
_RANK = """
import json, os, sys, time
from itertools import islice
from loaders import Loader
rank, world_size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
loader = Loader.from_recipe(sys.argv[1], rank=rank, world_size=world_size)
loader.set_epoch(int(sys.argv[2]))
batches = iter(loader)
first = next(batches)["index"].tolist()
ready = time.time()
list(map(len, islice(batches, int(sys.argv[3]))))
loader.state_dict()
print(json.dumps([ready, first]))
"""


class Run(NamedTuple):
    """The time up to the first batch, the peak of private memory in bytes, and that batch's examples."""

    seconds: float
    peak: int
    first: list[int]


def run(scratch: Path, data: Path | None) -> list[Row]:
    recipe = scratch / "recipe.toml"
    write_lines(scratch / "corpus" / "train.txt", _ROWS)
    opening = _process(_OPEN, scratch / "corpus", recipe)
    corpus_bytes = _cache_bytes()
    first = _rank(recipe, 0)
    plan_bytes = _cache_bytes() - corpus_bytes
    further, worker = _rank(recipe, 1), _worker(Loader.from_recipe(recipe, rank=1, world_size=_RANKS))
    agree(further.first == worker.first and not set(first.first) & set(further.first), "the ranks' batches")
    later = _rank(recipe, 1, epoch=1)
    work = f"{_ROWS:,} rows"
    rows = []
    for name, own in (("a further rank", further), ("a spawned worker", worker)):
        share, times = own.seconds / first.seconds, (duration(own.seconds), duration(first.seconds))
        peaks = f"{own.peak / 1e6:,.0f} MB", f"{first.peak / 1e6:,.0f} MB"
        rows += [
            Row(
                f"{work}: first batch of {name}",
                "The first rank",
                *times,
                f"{share:.3f} of the time",
                "0.1",
                share <= 0.1,
            ),
            Row(
                f"{work}: peak private memory of {name}",
                "The first rank",
                *peaks,
                "",
                "300 MB",
                own.peak < _MOST_BYTES,
            ),
        ]
    costs = {
        "the first open and saving a recipe": _cost(opening),
        "the first rank, up to its first batch": _cost(first),
        "the first rank to reach a later epoch": _cost(later),
        "the corpus in the cache": (
            f"{corpus_bytes / 1e6:,.0f} MB",
            f"{corpus_bytes / _ROWS:.1f} bytes a row",
        ),
        "an epoch's plan in the cache": (
            f"{plan_bytes / 1e6:,.0f} MB",
            f"{plan_bytes / _ROWS:.1f} bytes a row",
        ),
    }
    return rows + [Row(f"{work}: {name}", "", ours, "", result) for name, (ours, result) in costs.items()]


def write_lines(path: Path, rows: int) -> None:
    """Words of one letter: three in a line on average, and up to 64. A million lines repeat."""
    random = np.random.default_rng(0)
    ends = np.minimum(random.geometric(1 / 3, _BLOCK), 64).cumsum()
    text = np.full((ends[-1], 2), ord(" "), np.uint8)
    text[:, 0] = random.integers(ord("a"), ord("z") + 1, ends[-1])
    text[ends - 1, 1] = ord("\n")
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        for start in range(0, rows, _BLOCK):
            file.write(text[: ends[min(rows - start, _BLOCK) - 1]].data)


def save_recipe(corpus: str, recipe: str) -> None:
    Recipe.of(load(corpus, "lm"), Batching(max_tokens=1024, buckets=10)).save(recipe)
    print(json.dumps([time.time(), []]))


def _cost(own: Run) -> tuple[str, str]:
    return duration(own.seconds), f"{own.peak / _ROWS:.0f} bytes of private memory a row"


def _cache_bytes() -> int:
    return sum(entry.size for entry in cache.entries())


def _rank(recipe: Path, rank: int, epoch: int = 0) -> Run:
    return _process(_RANK, recipe, epoch, _STEPS, RANK=str(rank), WORLD_SIZE=str(_RANKS))


def _process(code: str, *arguments: object, **variables: str) -> Run:
    start, command = time.time(), [sys.executable, "-c", code, *map(str, arguments)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables) as job,
        ThreadPoolExecutor(1) as watcher,
    ):
        peak = watcher.submit(_peak, job.pid)
        ready, first = json.loads(job.communicate()[0])
    return Run(ready - start, peak.result(), first)


def _worker(loader: Loader) -> Run:
    """Started as a DataLoader starts one, but without PyTorch, whose import is no part of this."""
    context, start = multiprocessing.get_context("spawn"), time.time()
    results = context.SimpleQueue()
    worker = context.Process(target=_work, args=(loader, results))
    worker.start()
    peak = _peak(worker.pid or 0)
    worker.join()
    agree(worker.exitcode == 0, "the worker failed")
    ready, first = results.get()
    return Run(ready - start, peak, first)


def _work(loader: Loader, results: Any) -> None:
    batches = iter(loader)
    first = next(batches)["index"].tolist()
    results.put((time.time(), first))
    list(map(len, islice(batches, _STEPS)))


def _peak(pid: int) -> int:
    """Of the process's private memory, until it ends."""
    peak = 0
    try:
        while found := re.search(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            peak = max(peak, 1024 * int(found[1]))
            time.sleep(0.01)
    except (FileNotFoundError, ProcessLookupError):
        pass
    return peak
