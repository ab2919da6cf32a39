"""Real against allocated cells in a plan: in all, and by field, bucket, step, rank and cell.

Padding share is 1 - real / allocated. Shapes come from the plan, as the loader's do.
Where a function takes a `field`, None adds up all fields.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from loaders.analysis.lengths import span
from loaders.batching.bounds import batch_of_shape, largest_shapes, step_of_shape
from loaders.batching.buckets import Grouping
from loaders.batching.caps import refuse_packed_labels
from loaders.batching.cells import outlines
from loaders.batching.epochs import NOT_DRAWN, plan_epoch
from loaders.batching.plan import Plan, as_planned, grouping_of, ordinary_epoch
from loaders.batching.recurrence import batch_numbers, recurrence
from loaders.batching.settings import Batching
from loaders.batching.shapes import shapes_of, worst_of
from loaders.batching.sharding import shard
from loaders.batching.sizes import Sizes, measure
from loaders.core import Corpus
from loaders.core.arrays import Array, IntArray, offsets_of
from loaders.core.phrases import join_phrases, option
from loaders.core.spelling import count_of

#: The most examples, and rows, in the picture of a batch.
MOST_DRAWN = 2000

REASONS = {
    "max_length": "longer than " + option("max_length"),
    "max_tokens": "too long for the budget",
    "pack": "too long for a packed row",
    "drop_last": "in a last batch that is not full",
}


@dataclass(frozen=True)
class Summary:
    """One epoch in figures. `real` and `allocated` count cells by field."""

    real: Mapping[str, int]
    allocated: Mapping[str, int]
    steps: int
    shapes: int
    dropped: Mapping[str, int]

    @property
    def padding(self) -> float:
        allocated = sum(self.allocated.values())
        return 1 - sum(self.real.values()) / allocated if allocated else 0.0

    @property
    def field_padding(self) -> dict[str, float]:
        return {name: 1 - self.real[name] / cells if cells else 0.0 for name, cells in self.allocated.items()}


def plan_of(corpus: Corpus, batching: Batching, seed: int = 0, epoch: int | None = None) -> Plan:
    """The plan that a loader of `corpus` follows: by default, in an ordinary epoch."""
    refuse_packed_labels(corpus, batching)
    epoch = ordinary_epoch(batching) if epoch is None else epoch
    return plan_epoch(corpus, batching, seed, epoch)[0]


def lost(plan: Plan) -> dict[str, IntArray]:
    """The dropped examples by reason, without those that a blend only leaves for other epochs."""
    return {reason: rows for reason, rows in plan.dropped.items() if reason != NOT_DRAWN}


def summarise(plan: Plan) -> Summary:
    # Summing in the plan's order would jump about in memory.
    whole = plan.slots is None and all(len(lengths) == len(plan.indices) for lengths in plan.lengths.values())
    rows = slice(None) if whole else plan.indices
    return Summary(
        real={name: int(lengths[rows].sum()) for name, lengths in plan.lengths.items()},
        allocated={name: int((plan.rows * widths).sum()) for name, widths in plan.widths.items()},
        steps=len(plan),
        shapes=len(pd.DataFrame(shapes_of(plan)).drop_duplicates()),
        dropped={reason: len(rows) for reason, rows in lost(plan).items()},
    )


def recurrence_between(first: Plan, second: Plan) -> float:
    """The share of the pairs of batch mates in `first` that are batch mates in `second` too.

    In a blend they are pairs of slots, as they are for `max_recurrence`.
    """
    first, second = as_planned(first), as_planned(second)
    count = len(next(iter(first.lengths.values())))
    return recurrence(*(batch_numbers(each.indices, each.offsets, count) for each in (first, second)))


def first_epoch_sentence(share: float | None) -> str:
    """What goes after an ordinary epoch's padding, with a space before it; nothing if no epoch is sorted."""
    if share is None:
        return ""
    return f" The first epoch is sorted, and pads {share:.{1 if share >= 0.001 else 2}%}."


def dropped_sentence(dropped: Mapping[str, int]) -> str:
    if not dropped:
        return "No example is dropped."
    counted = (f"{count:,} " * (len(dropped) > 1) + REASONS[reason] for reason, count in dropped.items())
    reasons = join_phrases("; ", counted)
    return f"{count_of(sum(dropped.values()), 'example')} dropped: " + reasons + "."


def by_bucket(plan: Plan, field: str | None = None) -> pd.DataFrame:
    """`bucket` in words, `examples`, `batches`, `dropped`, `real`, `allocated` and `padding`.

    By two lengths a bucket is named by the lengths that it holds, and one that holds none is left out.
    """
    grouping, sizes, edges = grouping_of(plan), measure(plan.lengths, plan.batching), plan.boundaries
    inner = [span(start, stop) for start, stop in pairwise(edges)]
    labels = [f"under {edges[0]:,}", *inner, f"{edges[-1]:,} and over"] if edges else ["all"]
    if any(grouping.cuts):
        labels = _cell_labels(measure(as_planned(plan).lengths, plan.batching), grouping)
    real, allocated = cells_by_batch(plan, field)
    dropped = grouping.buckets(sizes.take(np.concatenate([plan.indices[:0], *lost(plan).values()])))
    table = {
        "bucket": labels,
        "examples": _totals(plan.buckets, np.diff(plan.offsets), len(labels)),
        "batches": _totals(plan.buckets, None, len(labels)),
        "dropped": _totals(dropped, None, len(labels)),
        "real": _totals(plan.buckets, real, len(labels)),
        "allocated": _totals(plan.buckets, allocated, len(labels)),
    }
    return _with_padding(pd.DataFrame(table).query("bucket != ''").reset_index(drop=True))


def _cell_labels(sizes: Sizes, grouping: Grouping) -> list[str]:
    """Each cell as its ranges, such as `12–15 × 4–9`, and with its number too if another has the same."""
    ranges = (
        pd.DataFrame(dict(enumerate(sizes.named_pair()))).groupby(grouping.buckets(sizes)).agg(["min", "max"])
    )
    labels = [""] * grouping.count
    for cell, low, high, bottom, top in ranges.itertuples():
        label = f"{span(low, high + 1)} × {span(bottom, top + 1)}".replace(" to ", "–")
        labels[cell] = f"{label} ({cell})" if label in labels else label
    return labels


def bucket_outlines(plan: Plan, x: str, y: str, far: int) -> pd.DataFrame:
    """The edges of the buckets on a plot of two fields' lengths, from (`x`, `y`) to (`x2`, `y2`).

    Open ends stop at `far`. None are given if other fields decide.
    """
    by, grouping = plan.batching.by or tuple(plan.lengths), grouping_of(plan)
    lines: list[tuple[int, int, int, int]] = []
    first = by if isinstance(by, str) else by[0]
    if by in (x, y):
        lines = [(edge, 0, edge, far) for edge in plan.boundaries]
    elif not isinstance(by, str) and set(by) == {x, y}:
        lines = outlines(plan.boundaries, grouping.cuts, far)
    return pd.DataFrame(lines, columns=["x", "y", "x2", "y2"] if first == x else ["y", "x", "y2", "x2"])


def batch_widths(plan: Plan, x: str, y: str, most: int = 600) -> pd.DataFrame:
    """Two fields' padded widths, as `x` and `y`, in up to `most` different batches."""
    widths = pd.DataFrame({"x": plan.widths[x], "y": plan.widths[y]}).drop_duplicates()
    return widths.iloc[:: -(-len(widths) // most) or 1]


def dropped_examples(corpus: Corpus, plan: Plan) -> Iterator[dict[str, Any]]:
    """Each dropped example's `index`, the `reason`, its `file` and `line`, and its `lengths` by field."""
    for reason, rows in lost(plan).items():
        for row in rows.tolist():
            file, line = corpus.place(row)
            lengths = {name: int(each[row]) for name, each in plan.lengths.items()}
            yield {"index": row, "reason": reason, "file": file, "line": line, "lengths": lengths}


def by_step(plan: Plan, field: str | None = None, most: int = 80) -> pd.DataFrame:
    """At most `most` runs of steps, from `start` up to `stop`, with their mean cells a step."""
    run = max(-(-len(plan) // most), 1)
    starts = np.arange(0, len(plan), run)
    stops = np.minimum(starts + run, len(plan))
    real, allocated = (
        np.add.reduceat(cells, starts) / (stops - starts) for cells in cells_by_batch(plan, field)
    )
    return _with_padding(pd.DataFrame({"start": starts, "stop": stops, "real": real, "allocated": allocated}))


def by_rank(plan: Plan, world_size: int) -> tuple[pd.DataFrame, float]:
    """Each rank's `steps`, `examples` and cells; and by what share ranks trail a step's fullest."""
    sharded = shard(plan, world_size)
    real, allocated = (cells.reshape(-1, world_size) for cells in cells_by_batch(sharded, None))
    table = {
        "rank": np.arange(world_size),
        "steps": len(real),
        "examples": np.diff(sharded.offsets).reshape(-1, world_size).sum(axis=0),
        "real": real.sum(axis=0),
        "allocated": allocated.sum(axis=0),
    }
    paced = int(allocated.max(axis=1).sum()) * world_size
    return _with_padding(pd.DataFrame(table)), 1 - int(allocated.sum()) / paced if paced else 0.0


def largest_batch(plan: Plan) -> tuple[int, int]:
    """The rows and width of the most cells that any field of a batch can take, in any epoch."""
    shapes = largest_shapes(plan)
    sizes = zip(shapes[:, 0].tolist(), shapes[:, 1:].max(axis=1).tolist(), strict=True)
    return max(sizes, key=lambda size: (size[0] * size[1], size[1]), default=(0, 0))


def largest_batches(plan: Plan, count: int = 10) -> pd.DataFrame:
    """Of the shapes that any epoch can hold, those with the most cells, and the worst for attention.

    Columns: what it is the `worst for`, `rows`, widths, `cells`, and a `step` of `plan` that has it, or NA.
    """
    shapes = largest_shapes(plan)
    cells = shapes[:, 0] * shapes[:, 1:].sum(axis=1)
    order = np.lexsort((-shapes[:, 1:].max(axis=1), -cells))
    worst = worst_of(shapes, plan.lengths)
    listed = [at for place, at in enumerate(order.tolist()) if place < count or at in worst.values()]
    table = pd.DataFrame(shapes[listed], columns=["rows", *(f"{name} width" for name in plan.lengths)])
    table.insert(0, "worst for", [", ".join(what for what in worst if worst[what] == at) for at in listed])
    steps = pd.array([step_of_shape(plan, shapes[at]) for at in listed], dtype="Int64")
    return table.assign(cells=cells[listed], step=steps)


def batch_like(plan: Plan, largest: pd.DataFrame, place: int) -> tuple[Plan, int]:
    """A batch in the shape of one row of `largest_batches`, as a plan and its step."""
    return batch_of_shape(plan, largest.drop(columns=["worst for", "cells", "step"]).to_numpy()[place])


def batch_cells(plan: Plan, step: int, field: str, most: int = MOST_DRAWN) -> pd.DataFrame:
    """One batch as runs of cells: `row`, `start`, `stop`, and the `example` there, or NA for padding.

    Holds the first rows only, if there are more than `most` examples or rows.
    """
    examples = plan[step]
    homes: IntArray = np.arange(len(examples))
    if plan.packed_rows is not None:
        homes = plan.packed_rows[plan.offsets[step] : plan.offsets[step + 1]]
    rows = min(int(plan.rows[step]), most if len(examples) <= most else max(int(homes[most]), 1))
    widths = np.full(rows, plan.widths[field][step])
    return row_cells(examples[homes < rows], plan.lengths[field], homes[homes < rows], widths)


def row_cells(examples: IntArray, lengths: IntArray, homes: IntArray, widths: IntArray) -> pd.DataFrame:
    """The runs of `batch_cells` for rows of these `widths`. `homes` gives each example's row."""
    lengths = lengths[examples]
    used = _totals(homes, lengths, len(widths))
    stops = np.cumsum(lengths) - offsets_of(used)[homes]
    real = pd.DataFrame({"row": homes, "start": stops - lengths, "stop": stops, "example": examples})
    padded = pd.DataFrame({"row": np.arange(len(widths)), "start": used, "stop": widths})
    runs = pd.concat([real.astype({"example": "Int64"}), padded], ignore_index=True)
    return runs[runs["stop"] > runs["start"]]


def batch_sentence(plan: Plan, step: int, field: str) -> str:
    rows, width = int(plan.rows[step]), int(plan.widths[field][step])
    padded = rows * width - int(plan.lengths[field][plan[step]].sum())
    return (
        f"{count_of(len(plan[step]), 'example')} in {rows:,} × {width:,} cells, "
        f"of which {padded:,} ({padded / max(rows * width, 1):.1%}) are padding."
    ) + (" Only the first rows are drawn." if max(rows, len(plan[step])) > MOST_DRAWN else "")


def cells_by_batch(plan: Plan, field: str | None) -> tuple[IntArray, IntArray]:
    """Each batch's real and allocated cells."""
    names = list(plan.lengths) if field is None else [field]
    real = [np.add.reduceat(plan.lengths[name][plan.indices], plan.offsets[:-1]) for name in names]
    return np.sum(real, axis=0), np.sum([plan.rows * plan.widths[name] for name in names], axis=0)


def _totals(groups: IntArray, weights: Array | None, count: int) -> IntArray:
    return np.bincount(groups, weights, count).astype(np.int64)


def _with_padding(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(padding=1 - table["real"] / table["allocated"].where(table["allocated"] > 0))
