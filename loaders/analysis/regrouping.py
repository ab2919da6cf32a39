"""What other batch settings make of one batch's examples.

Those examples part, and each joins other mates. So each is followed to its row in the other plan.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from loaders.analysis.padding import MOST_DRAWN, cells_by_batch, row_cells
from loaders.batching.plan import Plan
from loaders.core.arrays import IntArray, positions, spans
from loaders.core.spelling import count_of


@dataclass(frozen=True, eq=False)
class Regrouped:
    """The rows that hold some examples in a plan."""

    #: As from `batch_cells`, with `mate` true for a packed row's other examples. Many rows are thinned out.
    runs: pd.DataFrame
    #: That of the widest row.
    width: int
    sentence: str


def typical_step(plan: Plan, field: str) -> int:
    """Among the fuller half of the batches, the one that pads most like the whole epoch."""
    real, allocated = cells_by_batch(plan, field)
    counts = np.diff(plan.offsets)
    misses = np.abs(real / allocated.clip(1) - real.sum() / max(allocated.sum(), 1))
    return int(np.where(counts >= np.median(counts), misses, np.inf).argmin())


def regrouped(plan: Plan, examples: IntArray, field: str) -> Regrouped:
    lengths = plan.lengths[field]
    wanted = np.zeros(len(lengths), bool)
    wanted[examples] = True
    # A blend may hold an example several times. It is followed to the first of them.
    found = np.flatnonzero(wanted[plan.indices])
    found = found[np.unique(plan.indices[found], return_index=True)[1]]
    steps = np.unique(np.searchsorted(plan.offsets, found, side="right") - 1)

    # The examples of those batches, by row; and then only the rows that hold a wanted one.
    counts = np.diff(plan.offsets)[steps]
    places, homes = spans(plan.offsets[steps], counts), np.repeat(steps, counts)
    within = positions(counts) if plan.packed_rows is None else plan.packed_rows[places]
    rows = np.cumsum((np.diff(homes, prepend=-1) != 0) | (np.diff(within, prepend=-1) != 0))
    held = np.isin(rows, rows[np.isin(places, found)])
    members = plan.indices[places[held]]
    _, firsts, rows = np.unique(rows[held], return_index=True, return_inverse=True)
    widths = plan.widths[field][homes[held][firsts]]

    every = max(-(-len(members) // MOST_DRAWN), 1)
    drawn = np.flatnonzero(rows % every == 0)
    runs = row_cells(members[drawn], lengths, rows[drawn] // every, widths[::every])
    runs["mate"] = runs["example"].notna() & ~runs["example"].isin(examples)

    allocated = int(widths.sum())
    padded = allocated - int(lengths[members].sum())
    sentence = (
        f"The same examples, each in its new batch: {padded:,} of {allocated:,} cells "
        f"({padded / max(allocated, 1):.1%}) are padding."
    )
    if absent := int(wanted.sum()) - len(found):
        sentence += f" {count_of(absent, 'is', 'are')} left out of this epoch."
    return Regrouped(runs, int(widths.max(initial=0)), sentence)
