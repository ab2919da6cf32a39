"""What every benchmark shares: timing, and a row of the table."""

from __future__ import annotations

import gc
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")

_JOB = """
import json, sys, time, loaders
seconds, start = dict(), time.perf_counter()
def lap(name):
    global start
    seconds[name], start = time.perf_counter() - start, time.perf_counter()
{}
print(json.dumps([seconds, result]))
"""


@dataclass(frozen=True)
class Row:
    """One comparison, formatted for the table. `met` is None where there is no target."""

    work: str
    beside: str
    ours: str
    theirs: str
    result: str
    target: str = ""
    met: bool | None = None


def best_time(work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The shortest wall time of `repeats` runs in seconds, and the last run's result."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


@dataclass(frozen=True)
class Job:
    """`peak` is private memory in bytes: mapped files are shared, and the system can drop their pages."""

    seconds: dict[str, float]
    peak: int
    result: Any


def run_job(code: str, path: Path, tree: Path | None = None) -> Job:
    """Run code on `path` in a new process, with the `loaders` of `tree`. Needs Linux.

    The code ends each step with `lap(name)`, and sets `result`.
    """
    peak = 0
    command = [sys.executable, "-c", _JOB.format(code), str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tree) as job:
        while job.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{job.pid}/status").read_text())
            peak = max(peak, 1024 * int(found[1])) if found else peak
            time.sleep(0.01)
        seconds, result = json.loads(job.communicate()[0])
    return Job(seconds, peak, result)


def speed_row(work: str, beside: str, ours: float, theirs: float, target: float | None = None) -> Row:
    """Two times in seconds, and how many times faster ours is."""
    ratio = theirs / ours
    goal, met = ("", None) if target is None else (f"{target:g}x", ratio >= target)
    return Row(work, beside, duration(ours), duration(theirs), f"{ratio:.1f}x", goal, met)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def agree(condition: bool, what: str) -> None:
    """Stop the run if we and a peer did not do the same work: the ratio would mean nothing."""
    if not condition:
        raise RuntimeError(f"The results differ: {what}.")
