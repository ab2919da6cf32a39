"""Batching by two lengths, beside one length, fairseq's rule and NeMo's two-level buckets.

Those two are written here, after `LanguagePairDataset.ordered_indices` with `batch_by_size`, and after
`estimate_duration_bins_2d.py`. Neither library is run.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import loaders
from benchmarks.harness import Row, best_time, duration
from benchmarks.padding import measure
from benchmarks.samplers import Batches
from loaders import Batching, plan
from loaders.batching.sizes import forget_searches
from loaders.core.arrays import IntArray

Pairs = Mapping[str, IntArray]

_BOTH = ("source", "target")
_BANDS, _PARTS = 30, 2  # NeMo's defaults
_MANY = 5_000_000

#: A corpus, its settings, and the most padding and steps that meet the target.
_CASES = (
    ("tatoeba", Batching(batch_size=64, max_recurrence=0.05), 0.065, None),
    ("tatoeba", Batching(batch_size=64, max_recurrence=1), 0.032, None),
    ("tatoeba", Batching(max_tokens=4096, max_recurrence=1), 0.07, 90),
    ("t2t", Batching(max_tokens=4096, max_recurrence=1), 0.095, 90),
    ("tatoeba", Batching(batch_size=64, buckets=_BANDS * _PARTS), None, None),
    ("t2t", Batching(batch_size=64, buckets=_BANDS * _PARTS), None, None),
    ("ntrex", Batching(batch_size=16, max_recurrence=1), None, None),
    ("t2t", Batching(batch_size=8, max_length=256, pack=256), 0.03, None),
)
_TIMED = (
    Batching(batch_size=64, max_recurrence=1),
    Batching(batch_size=64, max_recurrence=0.001),
    Batching(max_tokens=4096, max_recurrence=1),
    Batching(max_tokens=4096, max_recurrence=0.001),
    Batching(max_tokens=4096, buckets=32),
    Batching(batch_size=8, max_length=256, pack=256),
    Batching(batch_size=8, pack=2048),
)


def run(scratch: Path, data: Path | None) -> list[Row]:
    corpora = {} if data is None else _corpora(data / "translation")
    rows = [row for name, *case in _CASES if corpora for row in _padding(name, corpora[name], *case)]
    rng = np.random.default_rng(0)
    base = rng.lognormal(3.05, 0.7, _MANY)
    many = {name: 1 + (base * rng.lognormal(0, 0.2, _MANY)).astype(np.int64) for name in _BOTH}
    return rows + [_speed({name: each.clip(max=2048) for name, each in many.items()}, way) for way in _TIMED]


def _corpora(folder: Path) -> dict[str, Pairs]:
    ntrex: dict[str, Any] = {"source": "newstest2019-src.eng.txt", "target": "newstest2019-ref.deu.txt"}
    found: dict[str, Pairs] = {}
    for name, options in (("tatoeba", {}), ("t2t", {}), ("ntrex", ntrex)):
        (corpus,) = loaders.load(folder / name, "translation", **options).values()
        found[name] = {field: corpus.lengths(field) for field in _BOTH}
    return found


def _padding(name: str, pairs: Pairs, one: Batching, target: float | None, steps: int | None) -> list[Row]:
    work, two = f"{name}, {one!r}", replace(one, by=_BOTH)
    if one.pack:
        ours, theirs = (_packed_padding(pairs, way) for way in (two, one))
        met = target is not None and ours <= target
        return [Row(work, "One length", f"{ours:.2%}", f"{theirs:.2%}", "", f"{target:.1%}", met)]
    sides = list(pairs.values())
    found = measure(sides, lambda seed, epoch: list(plan(pairs, two, seed, epoch)))
    peers = {"One length": measure(sides, lambda seed, epoch: list(plan(pairs, one, seed, epoch)))}
    if one.max_recurrence == 1:
        peers["fairseq's rule"] = measure(sides, partial(_fairseq, pairs, one))
    peers[f"NeMo, {_BANDS} x {_PARTS} buckets"] = measure(sides, partial(_nemo, pairs, one))
    within = found.steps <= (steps or found.steps) and found.recurrence <= (one.max_recurrence or 1)
    goal = "" if target is None else f"{target:.1%}" + (f" in {steps} steps" if steps else "")
    verdict = None if target is None else within and found.padding <= target
    return [
        Row(work, peer, str(found), str(its), f"{1 - found.padding / its.padding:.0%} less", goal, verdict)
        for peer, its in peers.items()
    ]


def _packed_padding(pairs: Pairs, batching: Batching) -> float:
    packed = plan(pairs, batching)
    real = sum(int(lengths[packed.indices].sum()) for lengths in pairs.values())
    return 1 - real / (2 * int(packed.rows.sum()) * (batching.pack or 0))


def _fairseq(pairs: Pairs, batching: Batching, seed: int, epoch: int) -> Batches:
    """Shuffled, sorted by target and then by source, and cut into multiples of 8 rows.

    fairseq keeps one shuffle for all epochs. Here each epoch has its own, in its favour.
    """
    order = np.random.default_rng([seed, epoch]).permutation(len(pairs["source"]))
    return _cut(order[np.lexsort((pairs["target"][order], pairs["source"][order]))], pairs, batching, 8)


def _nemo(pairs: Pairs, batching: Batching, seed: int, epoch: int) -> Batches:
    """Buckets of equal source mass, each in parts of equal target mass. NeMo also drops outliers."""
    order = np.random.default_rng([seed, epoch]).permutation(len(pairs["source"]))
    bands = _equal_mass(order, pairs["source"], _BANDS)
    cells = [cell for band in bands for cell in _equal_mass(band, pairs["target"], _PARTS)]
    return [batch for cell in cells for batch in _cut(cell, pairs, batching)]


def _equal_mass(rows: IntArray, lengths: IntArray, count: int) -> Batches:
    ordered = np.sort(lengths[rows])
    tops = ordered[np.searchsorted(np.cumsum(ordered), np.arange(1, count) * ordered.sum() / count)]
    buckets = np.searchsorted(tops, lengths[rows])
    return [rows[buckets == bucket] for bucket in np.unique(buckets)]


def _cut(order: IntArray, pairs: Pairs, batching: Batching, multiple: int = 1) -> Batches:
    starts, width, longer = [0], 0, np.maximum(*pairs.values())[order].tolist()
    for at, length in enumerate(longer):
        rows, width = at + 1 - starts[-1], max(width, length)
        if rows > (batching.batch_size or rows) or rows * width > (batching.max_tokens or rows * width):
            starts.append(starts[-1] + ((rows - 1) // multiple * multiple or rows - 1))
            width = max(longer[starts[-1] : at + 1])
    return np.split(order, starts[1:])


def _speed(pairs: Pairs, one: Batching) -> Row:
    def from_cold(batching: Batching) -> int:
        forget_searches()
        return len(plan(pairs, batching))

    ours, theirs = (best_time(partial(from_cold, way), 2)[0] for way in (replace(one, by=_BOTH), one))
    work, ratio = f"Plan {_MANY:,} pairs, {one!r}", ours / theirs
    return Row(
        work, "One length", duration(ours), duration(theirs), f"{ratio:.1f}x as long", "3x", ratio <= 3
    )
