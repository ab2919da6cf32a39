"""The app in Chromium: how long a changed control takes to redraw, and how much is sent for it."""

from __future__ import annotations

import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from playwright.sync_api import Page

from benchmarks.browser import CHROMIUM, browser_page, serve, settle, visit
from benchmarks.harness import Row, duration
from loaders.core.arrays import offsets_of

SMALL, LARGE = 10_000, 1_000_000

_TYPES = 30_000
_TARGET = 1.25  # the most seconds that count as about one
_WHOLE_TARGET = 3

#: A page, one of its controls, and values that it has not had, so that no result is cached.
_CHANGES = (
    ("lengths", "Batch size", ("16", "64", "128")),
    ("lengths", "Boundaries", ("10, 20, 40", "15, 30", "12, 24, 36, 60")),
    ("padding", "Batch size", ("20", "56", "96")),
    ("examples", "Search", ("w123", "w77 w1", "w2999")),
    ("export", "Batch size", ("28", "72", "100")),
)

_FIGURES = "() => [...document.querySelectorAll('[data-testid=stMetric]')].map(node => node.innerText).join()"


@dataclass(frozen=True)
class _Redraw:
    """Seconds until the page's figures change and until all of it is drawn, and the bytes sent."""

    answer: float
    whole: float
    sent: int

    def __str__(self) -> str:
        return f"{duration(self.answer)} (all drawn: {duration(self.whole)}), {self.sent / 1000:.0f} kB"


def run(scratch: Path, data: Path | None) -> list[Row]:
    if CHROMIUM is None:
        raise RuntimeError("This benchmark needs Chromium on the PATH.")
    folders = [_write_pairs(scratch, count) for count in (SMALL, LARGE)]
    frames: list[int] = []
    rows = []
    with serve(BATCHLENS_CACHE=str(scratch / "app-cache")) as url, browser_page() as page:
        page.on("websocket", lambda link: link.on("framereceived", lambda frame: frames.append(len(frame))))
        for name, label, values in _CHANGES:
            urls = [f"{url}/{name}?data={quote(str(folder))}" for folder in folders]
            small, large = (_measure(page, each, label, values, frames) for each in urls)
            work = f"App at {LARGE:,} pairs: new {label.lower()} on the {name} page"
            growth = f"{large.sent / small.sent:.1f}x the bytes"
            met = large.answer <= _TARGET and large.whole <= _WHOLE_TARGET
            goal = f"about 1 s (all drawn: {_WHOLE_TARGET} s)"
            rows.append(Row(work, f"{SMALL:,} pairs", str(large), str(small), growth, goal, met))
    return rows


def _measure(page: Page, url: str, label: str, values: tuple[str, ...], frames: list[int]) -> _Redraw:
    """The median times from the Enter key over `values`, and the most that was sent for one of them."""
    visit(page, url)
    box = page.get_by_label(label, exact=True).and_(page.locator("input"))
    answers, wholes, sizes = [], [], []
    for value in values:
        box.fill(value)
        settle(page)
        before = page.evaluate(_FIGURES)
        frames.clear()
        start = time.perf_counter()
        box.press("Enter")
        page.wait_for_function(f"before => ({_FIGURES})() !== before", arg=before)
        answers.append(time.perf_counter() - start)
        settle(page, pause=0)
        wholes.append(time.perf_counter() - start)
        sizes.append(sum(frames))
    return _Redraw(statistics.median(answers), statistics.median(wholes), max(sizes))


def _write_pairs(scratch: Path, count: int) -> Path:
    """Parallel text of Zipf-distributed words, about 25 to a line."""
    folder = scratch / f"app-{count}"
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    words = pa.array([f"w{rank}" for rank in range(_TYPES)])
    with (folder / "train.src").open("w") as source, (folder / "train.tgt").open("w") as target:
        for _ in range(count // SMALL):
            base = rng.lognormal(3.05, 0.55, SMALL)
            for file in (source, target):
                lengths = 1 + (base * rng.uniform(0.8, 1.2, SMALL)).astype(np.int64)
                tokens = words.take((_TYPES ** rng.random(lengths.sum())).astype(np.int64))
                lines = pc.binary_join(pa.LargeListArray.from_arrays(offsets_of(lengths), tokens), " ")
                file.write("\n".join(lines.to_pylist()) + "\n")
    return folder
