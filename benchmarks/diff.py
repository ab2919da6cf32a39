"""How well `diff` pairs rows of real text, and how its time grows."""

from __future__ import annotations

import random
import time
from collections.abc import Sequence
from pathlib import Path

import loaders
from benchmarks.checks import ntrex
from benchmarks.harness import Row, duration
from benchmarks.texts import write_text

_PAIRS = 1_000_000
#: Each change's old line and new line.
Changes = set[tuple[int | None, int | None]]


def run(scratch: Path, data: Path | None) -> list[Row]:
    rows = []
    for target in ("deu", "zho-CN") if data else ():
        assert data is not None
        rows.append(_compare(scratch / target, f"NTREX, English and {target}", ntrex(data, target), 0.1)[0])
    sides = [write_text(scratch / str(seed), _PAIRS, seed).read_text().splitlines() for seed in (0, 1)]
    pairs = list(zip(*sides, strict=True))
    for share in (0.01, 1.0):
        (_, small), (row, large) = (
            _compare(scratch / f"{size}-{share}", f"{size:,} pairs", pairs[:size], share)
            for size in (_PAIRS // 4, _PAIRS)
        )
        growth = f"{large / small:.1f}x the time"
        rows += [row, Row("The same", "A quarter of the pairs", duration(large), duration(small), growth)]
    return rows


def _compare(folder: Path, name: str, pairs: Sequence[tuple[str, str]], share: float) -> tuple[Row, float]:
    """A hundredth of the rows are removed, as many are added, and `share` lose a tenth of each side."""
    rng, old, new, planted = random.Random(0), [], [], Changes()
    for pair in pairs:
        draw = rng.random()
        old += [pair] * (draw >= 0.01)
        if draw < 0.01:
            new.append(pair)
            planted.add((None, len(new)))
        elif draw < 0.02:
            planted.add((len(old), None))
        else:
            new.append((_cut(pair[0], rng), _cut(pair[1], rng)) if rng.random() < share else pair)
            planted |= {(len(old), len(new))} if new[-1] != pair else set()
    folder.mkdir()
    for file, rows in (("old.tsv", old), ("new.tsv", new)):
        (folder / file).write_text("".join(f"{source}\t{target}\n" for source, target in rows), "utf-8")
    before, now = (loaders.load(folder / f, "translation", "skip") for f in ("old.tsv", "new.tsv"))
    start = time.process_time()
    result = loaders.diff(before, now)
    seconds = time.process_time() - start
    # No line is blank, so a row's line is one more than its place.
    found = {(a + 1 or None, b + 1 or None) for a, b in result.rows.pairs.tolist()}
    right = f"{len(found & planted):,} of {len(planted):,} found, {len(found - planted):,} wrong"
    return Row(f"{name}, {share:.0%} edited: CPU time", "", duration(seconds), "", right), seconds


def _cut(text: str, rng: random.Random) -> str:
    start = rng.randrange(1, max(len(text), 2))
    return " ".join((text[:start] + text[start + len(text) // 10 :]).split()) if len(text) >= 10 else text
