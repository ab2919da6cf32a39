"""What an epoch of a blend holds: its examples with their repeats, and each source's part in it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from loaders.analysis.lengths import LengthCounts, unit_of
from loaders.analysis.padding import lost
from loaders.batching.epochs import NOT_DRAWN, epoch_examples
from loaders.batching.plan import Plan, ordinary_epoch
from loaders.batching.settings import Batching
from loaders.core import Corpus, Dataset
from loaders.core.arrays import IntArray
from loaders.core.blend import Blend, Unit
from loaders.core.spelling import count_of, listed

_POINTS = {"5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "95%": 0.95, "longest": 1}
_NAMED = 4


@dataclass(frozen=True, eq=False)
class Served:
    """An ordinary epoch as a corpus, with the examples that the batch settings drop from it."""

    corpus: Corpus
    #: The index that batches carry for each of its examples. None if that is their own.
    indices: IntArray | None = None

    def examples(self, rows: IntArray) -> IntArray:
        """The indices that batches carry for these rows of `corpus`, once each."""
        return rows if self.indices is None else np.unique(self.indices[rows])


def served(corpus: Corpus, batching: Batching, seed: int) -> Served:
    drawn = epoch_examples(corpus, batching, seed, ordinary_epoch(batching))
    return Served(corpus) if drawn is None else Served(corpus.take(drawn), drawn)


def with_split(dataset: Dataset, split: str, corpus: Corpus) -> Dataset:
    """Only the kind and the splits, of which one is replaced."""
    return Dataset(dataset.kind, {**dataset, split: corpus})


def expected_examples(blend: Blend) -> float:
    """About how many examples an epoch has. It needs no plan, and so no memory for one."""
    amounts = _by_source(blend, np.arange(len(blend)), blend.mix.by)
    shares = blend.mix.shares(dict(zip(blend.sources, amounts.tolist(), strict=True)))
    total = blend.mix.total or amounts[shares > 0].sum()
    return float((shares * total / amounts.clip(1) * np.diff(blend.firsts)).sum())


def unit_names(blend: Blend) -> dict[Unit, str]:
    """What can be counted in these sources, and its name."""
    names: dict[Unit, str] = {"examples": "examples", "tokens": unit_of(blend, blend.counted[0])}
    return {**names, "loss_tokens": "loss tokens"} if blend.learned else names


def shares(blend: Blend, plan: Plan) -> pd.DataFrame:
    """One row per `source` and `unit`: its `amount` and `share` in the plan, and its `natural` share."""
    frames = []
    for unit, name in unit_names(blend).items():
        planned, whole = (_by_source(blend, rows, unit) for rows in (plan.indices, np.arange(len(blend))))
        columns = {"share": planned / max(planned.sum(), 1), "natural": whole / max(whole.sum(), 1)}
        frames.append(
            pd.DataFrame({"source": list(blend.sources), "unit": name, "amount": planned, **columns})
        )
    return pd.concat(frames, ignore_index=True)


def sources(blend: Blend, plan: Plan) -> pd.DataFrame:
    """One row per `source`: its `examples`, those `too_long`, and quantiles of the others' lengths.

    `passes` is how often an epoch goes through those others.
    """
    fits = np.ones(len(blend), bool)
    for reason, rows in lost(plan).items():
        fits[rows] &= reason == "drop_last"
    planned, lengths, table = _by_source(blend, plan.indices, "examples"), blend.lengths(), []
    for at, name in enumerate(blend.sources):
        own = slice(blend.firsts[at], blend.firsts[at + 1])
        tally, count = LengthCounts.of(lengths[own][fits[own]]), len(blend.sources[name])
        passes = planned[at] / max(tally.examples, 1)
        table.append((name, count, count - tally.examples, passes, *map(tally.quantile, _POINTS.values())))
    return pd.DataFrame(table, columns=["source", "examples", "too_long", "passes", *_POINTS])


def through_epoch(blend: Blend, plan: Plan, most: int = 60) -> pd.DataFrame:
    """Up to `most` runs of steps from `start` to `stop`, with each `source`'s `share` and `amount` a step."""
    runs, count = min(most, len(plan)), len(blend.sources)
    edges = np.arange(runs + 1) * len(plan) // max(runs, 1)
    cells = np.repeat(np.arange(runs) * count, np.diff(plan.offsets[edges])) + blend.source_numbers(
        plan.indices
    )
    amounts = np.bincount(cells, blend.amounts(blend.mix.by)[plan.indices], runs * count).reshape(runs, count)
    return pd.DataFrame(
        {
            "source": list(blend.sources) * runs,
            "start": np.repeat(edges[:-1], count),
            "stop": np.repeat(edges[1:], count),
            "amount": (amounts / np.diff(edges)[:, None]).ravel(),
            "share": (amounts / amounts.sum(axis=1, keepdims=True).clip(1)).ravel(),
        }
    )


def shares_sentence(blend: Blend, plan: Plan) -> str:
    """The epoch's size and its largest sources, in the blend's unit."""
    amounts, names = _by_source(blend, plan.indices, blend.mix.by), list(blend.sources)
    total, order = int(amounts.sum()), np.argsort(-amounts, kind="stable")[: np.count_nonzero(amounts)]
    parts = [f"{amounts[at] / total:.1%} {names[at]}" for at in order.tolist()]
    size = f"{total:,} {unit_names(blend)[blend.mix.by]} in {count_of(len(plan), 'step')}"
    return f"An epoch has {size}: {listed(parts, _NAMED)}."


def epoch_sentence(plan: Plan) -> str:
    """How many of the blend's examples the plan holds."""
    distinct, waiting = int(np.count_nonzero(copies(plan))), len(plan.dropped.get(NOT_DRAWN, ()))
    sentence = f"Epoch {ordinary_epoch(plan.batching)} has {count_of(len(plan.indices), 'example')}"
    if distinct < len(plan.indices):
        sentence += f", or {distinct:,} without the repeats"
    if waiting:
        return f"{sentence}. The list also has the {waiting:,} that it does not draw."
    return f"{sentence}. Pick one to see what the model gets for it."


def passes_words(passes: float) -> tuple[str, str]:
    """A figure, and what it means."""
    if not passes:
        return "0", "left out"
    if passes >= 0.995:
        return (
            f"{passes:,.2f}×" if passes < 10 else f"{passes:,.0f}×",
            "repeated" if passes >= 1.005 else "once",
        )
    return f"{passes:.2g}×", f"all in {math.ceil(1 / passes - 0.005):,} epochs"


def copies(plan: Plan) -> IntArray:
    """How often the plan holds each example."""
    return np.bincount(plan.indices, minlength=len(next(iter(plan.lengths.values()))))


def in_training_order(plan: Plan, rows: IntArray) -> IntArray:
    """`rows` by their first place in the plan, and then those that it lacks."""
    places = np.full(len(next(iter(plan.lengths.values()))), len(plan.indices))
    np.minimum.at(places, plan.indices, np.arange(len(plan.indices)))
    return rows[np.argsort(places[rows], kind="stable")]


def _by_source(blend: Blend, rows: IntArray, unit: Unit) -> IntArray:
    sums = np.bincount(blend.source_numbers(rows), blend.amounts(unit)[rows], len(blend.sources))
    return sums.astype(np.int64)
