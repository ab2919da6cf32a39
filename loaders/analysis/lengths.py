"""How long the examples are. Every figure is exact, and no frame grows with the corpus.

A `field` of None stands for each example's longest field, which decides its bucket by default.
A bin holds the lengths from `start` up to, but not including, `stop`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from loaders.batching.settings import By
from loaders.core import Corpus, Dataset
from loaders.core.arrays import IntArray, offsets_of

_QUANTILES = {"shortest": 0, "median": 0.5, "90%": 0.9, "95%": 0.95, "99%": 0.99, "longest": 1}


@dataclass(frozen=True, eq=False)
class LengthCounts:
    """The distinct lengths in rising order, and how many examples have each."""

    lengths: IntArray
    counts: IntArray

    @classmethod
    def of(cls, lengths: IntArray) -> LengthCounts:
        if len(lengths) and lengths.max() < len(lengths):
            counts = np.bincount(lengths)
            return cls(np.flatnonzero(counts), counts[counts > 0])
        return cls(*np.unique(lengths, return_counts=True))

    @property
    def examples(self) -> int:
        return int(self.counts.sum())

    @property
    def total(self) -> int:
        return int(self.lengths @ self.counts)

    def quantile(self, share: float) -> int:
        """The least length that at least `share` of the examples do not exceed; 0 if there are none."""
        if not len(self.lengths):
            return 0
        needed = math.ceil(round(share * self.examples, 6))
        return int(self.lengths[np.searchsorted(np.cumsum(self.counts), needed)])

    def binned(self, edges: IntArray) -> IntArray:
        return np.diff(offsets_of(self.counts)[np.searchsorted(self.lengths, edges)])


def lengths_by(corpus: Corpus, by: By) -> IntArray:
    """Each example's length in one field, or in the longest of two, or of all."""
    return corpus.lengths(by) if isinstance(by, str | None) else np.maximum(*map(corpus.lengths, by))


def length_counts(corpus: Corpus, field: By = None) -> LengthCounts:
    return LengthCounts.of(lengths_by(corpus, field))


def deciding_field(corpus: Corpus, by: By = None) -> str | None:
    """The field whose length sets an example's bucket: `by`, or one that is always the longest, else None."""
    if isinstance(by, str):
        return by
    longest = lengths_by(corpus, by)
    return next((name for name in by or corpus.fields if np.array_equal(corpus.lengths(name), longest)), None)


def batching_pair(corpus: Corpus, by: By) -> tuple[str, ...]:
    """The two fields to batch by: those named, or the two whose lengths vary most, if they ever differ."""
    if isinstance(by, tuple):
        return by
    spreads = {name: float(corpus.lengths(name).std()) for name in corpus.fields if len(corpus)}
    varied = sorted(filter(spreads.__getitem__, spreads), key=spreads.__getitem__, reverse=True)
    for other in varied[1:]:
        if not np.array_equal(corpus.lengths(varied[0]), corpus.lengths(other)):
            return tuple(name for name in corpus.fields if name in (varied[0], other))
    return ()


def field_pair(corpus: Corpus, field: str | None) -> tuple[str, str] | None:
    """The first field, and `field` or else the second, if their lengths ever differ."""
    first, *others = corpus.fields
    others = [name for name in others if not np.array_equal(corpus.lengths(name), corpus.lengths(first))]
    return (first, field if field in others else others[0]) if others else None


def unit_of(corpus: Corpus, field: str | None) -> str:
    """A field's unit. For the longest field, that of the one that is longest over all."""
    units = {column.unit for column in corpus.fields.values()}
    if field is None and len(units) == 1:
        return units.pop()
    return corpus.fields[field or max(corpus.fields, key=lambda name: corpus.lengths(name).sum())].unit


def axis_title(corpus: Corpus, field: str | None) -> str:
    """`Length of source (tokens)`."""
    unit = unit_of(corpus, field)
    return (
        f"Length ({unit})"
        if len(corpus.fields) == 1
        else f"Length of {field or 'the longest field'} ({unit})"
    )


def quantiles(corpus: Corpus) -> pd.DataFrame:
    """One row per field: `field`, `unit`, `mean`, and the lengths from `shortest` to `longest`."""
    rows = []
    for name, column in corpus.fields.items():
        tally = LengthCounts.of(column.lengths)
        points = {label: tally.quantile(share) for label, share in _QUANTILES.items()}
        mean = round(tally.total / max(tally.examples, 1), 1)
        rows.append({"field": name, "unit": column.unit, "mean": mean, **points})
    return pd.DataFrame(rows)


def histogram(corpus: Corpus, field: str | None = None, bins: int = 70) -> pd.DataFrame:
    """Columns `start`, `stop`, `end` (where its bar ends), `label`, `examples` and `share`."""
    tally = length_counts(corpus, field)
    return _bars(tally, _edges([tally], bins))


def split_histograms(dataset: Dataset, field: str | None = None, bins: int = 40) -> pd.DataFrame:
    """`histogram` over the same bins for each split that has examples, with a column `split`."""
    tallies = {name: length_counts(corpus, field) for name, corpus in dataset.items()}
    edges = _edges(list(tallies.values()), bins)
    frames = pd.concat([_bars(tally, edges).assign(split=name) for name, tally in tallies.items()])
    return frames[frames["split"].isin([name for name in dataset if len(dataset[name])])].reset_index(
        drop=True
    )


def joint_histogram(corpus: Corpus, x: str, y: str, bins: int = 36) -> pd.DataFrame:
    """The filled cells of one field's length against another's: `x_start`, `x_end`, `x_label`, and so on."""
    axes, places = [], []
    for name in (x, y):
        tally = length_counts(corpus, name)
        edges = _edges([tally], bins)
        axes.append(_bars(tally, edges)[["start", "stop", "end", "label"]])
        places.append(np.minimum((corpus.lengths(name) - edges[0]) // (edges[1] - edges[0]), len(edges) - 2))
    counts = np.bincount(places[0] * len(axes[1]) + places[1])
    filled = np.flatnonzero(counts)
    sides = zip(("x_", "y_"), axes, np.divmod(filled, len(axes[1])), strict=True)
    cells = [axis.iloc[at].add_prefix(prefix).reset_index(drop=True) for prefix, axis, at in sides]
    return pd.concat(cells, axis=1).assign(examples=counts[filled])


def cap_losses(corpus: Corpus, field: By = None, caps: tuple[int, ...] | None = None) -> pd.DataFrame:
    """What dropping the examples longer than each `cap` loses: `examples`, `example_share`, `length_share`.

    By default the caps run from the median to the longest length.
    """
    tally = length_counts(corpus, field)
    if caps is None:
        low, high = max(tally.quantile(0.5), 1), max(tally.quantile(1), 1)
        caps = tuple(np.unique(np.geomspace(low, high, 80).round().astype(np.int64)))
    kept = np.searchsorted(tally.lengths, caps, side="right")
    examples = tally.examples - offsets_of(tally.counts)[kept]
    length = tally.total - offsets_of(tally.lengths * tally.counts)[kept]
    return pd.DataFrame(
        {
            "cap": caps,
            "examples": examples,
            "example_share": examples / max(tally.examples, 1),
            "length_share": length / max(tally.total, 1),
        }
    )


def rows_between(corpus: Corpus, field: str | None, start: int, stop: int) -> IntArray:
    lengths = corpus.lengths(field)
    return np.flatnonzero((lengths >= start) & (lengths < stop))


def _edges(tallies: list[LengthCounts], bins: int) -> IntArray:
    """Bins of one round width. A far tail shares the last bin, so that it cannot squeeze the rest."""
    low = min((tally.quantile(0) for tally in tallies if tally.examples), default=0)
    longest = max(tally.quantile(1) for tally in tallies)
    bulk = max(tally.quantile(0.995) for tally in tallies)
    high = longest if longest - low < max(bins // 2, 2 * (bulk - low)) else bulk + (bulk - low) // 4 + 1
    least = (high - low + 1) / bins
    scale = 10 ** max(math.floor(math.log10(least)), 0)
    width = next(step * scale for step in (1, 2, 3, 4, 5, 10) if step * scale >= least)
    edges = np.arange(low // width, high // width + 2) * width
    return edges if edges[-1] > longest else np.append(edges, longest + 1)


def _bars(tally: LengthCounts, edges: IntArray) -> pd.DataFrame:
    starts, stops, counts = edges[:-1], edges[1:], tally.binned(edges)
    return pd.DataFrame(
        {
            "start": starts,
            "stop": stops,
            "end": starts + (edges[1] - edges[0]),
            "label": [span(start, stop) for start, stop in pairwise(edges)],
            "examples": counts,
            "share": counts / max(tally.examples, 1),
        }
    )


def span(start: int, stop: int) -> str:
    """A bin in words."""
    return f"{start:,}" if stop - start == 1 else f"{start:,} to {stop - 1:,}"
