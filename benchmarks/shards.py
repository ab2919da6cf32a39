"""The same rows in one file and in thousands, and checks over many splits."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import loaders
from benchmarks.harness import Row, agree, best_time, duration
from benchmarks.texts import write_text
from loaders.io import cache

_ROWS, _SHARDS = 100_000, 5000
_FORMATS: dict[str, tuple[str, Callable[[str], str]]] = {
    "jsonl": ("", lambda text: json.dumps({"text": text})),
    "csv": ("id,text\n", lambda text: f'1,"{text}, too"'),
    "txt": ("", str),
}


def run(scratch: Path, data: Path | None) -> list[Row]:
    texts = write_text(scratch / "text.txt", _ROWS).read_text().splitlines()
    rows = []
    for suffix, (header, spell) in _FORMATS.items():
        lines = list(map(spell, texts))
        one, many = (
            _write(scratch / f"{suffix}{n}", f"part-{{:05}}.{suffix}", header, lines, n) for n in (1, _SHARDS)
        )
        (whole, expected), (first, found) = _first_open(one), _first_open(many)
        agree(found == expected, "rows of the shards")
        again = best_time(partial(loaders.load, many))[0]
        work, beside = f"{_ROWS:,} rows of {suffix} in {_SHARDS:,} files", "one file's first open"
        rows += [
            _row(f"{work}: first open", beside, first, whole, 5),
            _row("Open again", beside, again, whole, 1),
        ]
    times = []
    for count in (100, 1000):
        # Letters in place of numbers, which would make them one split.
        folder = _write(scratch / f"splits{count}", "{}.txt", "", texts[: 100 * count], count, _lettered)
        times.append(best_time(partial(loaders.check, loaders.load(folder)))[0])
    return [*rows, _row("All checks of 1,000 splits of 100 rows", "100 such splits", times[1], times[0], 15)]


def _write(
    folder: Path, name: str, header: str, lines: list[str], count: int, tag: Callable[[int], object] = int
) -> Path:
    folder.mkdir()
    step = len(lines) // count
    for at in range(count):
        (folder / name.format(tag(at))).write_text(
            header + "\n".join(lines[at * step : (at + 1) * step]) + "\n"
        )
    return folder


def _lettered(number: int) -> str:
    return "x" + "".join(chr(ord("k") + int(digit)) for digit in f"{number:04}")


def _first_open(folder: Path) -> tuple[float, list[str]]:
    times = []
    for _ in range(3):
        cache.clear()
        seconds, dataset = best_time(partial(loaders.load, folder), 1)
        times.append(seconds)
    return min(times), [corpus.fingerprint for corpus in dataset.values()]


def _row(work: str, beside: str, ours: float, theirs: float, most: float) -> Row:
    ratio = ours / theirs
    return Row(
        work, beside, duration(ours), duration(theirs), f"{ratio:.1f}x the time", f"{most}x", ratio <= most
    )
