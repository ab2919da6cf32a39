"""What every benchmark shares: timing, and a row of the table."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")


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
