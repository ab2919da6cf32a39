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
_TARGET = 1.5  # seconds: "about a second"

#: A page, one of its controls, and values that it has not had, so that no result is cached.
_CHANGES = (
    ("overview", "Batch size", ("24", "40", "48")),
    ("lengths", "Batch size", ("16", "64", "128")),
    ("lengths", "Boundaries", ("10, 20, 40", "15, 30", "12, 24, 36, 60")),
    ("padding", "Batch size", ("20", "56", "96")),
    ("examples", "Search", ("w123", "w77 w1", "w2999")),
    ("export", "Batch size", ("28", "72", "100")),
)


@dataclass(frozen=True)
class _Redraw:
    seconds: float
    sent: int


def run(scratch: Path, data: Path | None) -> list[Row]:
    if CHROMIUM is None:
        raise RuntimeError("This benchmark needs Chromium on the PATH.")
    with serve(BATCHLENS_CACHE=str(scratch / "app-cache")) as url, browser_page() as page:
        received: list[int] = []
        page.on(
            "websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(len(frame)))
        )
        small, large = (
            [
                _measure(
                    page,
                    f"{url}/{name.removeprefix('overview')}?data={quote(str(folder))}",
                    label,
                    values,
                    received,
                )
                for name, label, values in _CHANGES
            ]
            for folder in (_write_pairs(scratch, SMALL), _write_pairs(scratch, LARGE))
        )
    return [
        Row(
            f"App, {LARGE:,} pairs: change {label.lower()} on the {name} page",
            f"{SMALL:,} pairs",
            f"{duration(big.seconds)}, {big.sent / 1000:.0f} kB",
            f"{duration(little.seconds)}, {little.sent / 1000:.0f} kB",
            f"{big.sent / little.sent:.1f}x the bytes",
            f"{_TARGET} s",
            big.seconds <= _TARGET,
        )
        for (name, label, _), little, big in zip(_CHANGES, small, large, strict=True)
    ]


def _measure(page: Page, url: str, label: str, values: tuple[str, ...], received: list[int]) -> _Redraw:
    """The median time from the Enter key until the script has ended and every chart is drawn."""
    visit(page, url)
    box = page.get_by_label(label, exact=True).and_(page.locator("input"))
    times, sizes = [], []
    for value in values:
        box.fill(value)
        settle(page)
        started = page.evaluate_handle(_WATCH)
        received.clear()
        start = time.perf_counter()
        box.press("Enter")
        page.wait_for_function("watch => watch.ran", arg=started)
        settle(page, pause=0)
        times.append(time.perf_counter() - start)
        sizes.append(sum(received))
    return _Redraw(statistics.median(times), max(sizes))


_WATCH = """() => {
    const watch = {ran: false};
    const name = 'data-test-script-state';
    new MutationObserver(() => { watch.ran = true; })
        .observe(document.querySelector(`[${name}]`), {attributeFilter: [name]});
    return watch;
}"""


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
