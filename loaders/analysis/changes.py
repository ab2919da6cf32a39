"""Two deliveries side by side, as frames."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from loaders.diff.result import Diff
from loaders.diff.shifts import Shift, field_pairs

_MOST_BARS = 40


def splits_table(result: Diff) -> pd.DataFrame:
    rows = [
        (name, each.old_rows, each.new_rows, len(each.added), len(each.removed), len(each.changed))
        for name, each in result.splits.items()
    ]
    return pd.DataFrame(rows, columns=["split", "old rows", "new rows", "added", "removed", "changed"])


def shifts_table(shifts: Sequence[Shift]) -> pd.DataFrame:
    def both(old: float | None, new: float | None, form: str = ",") -> str:
        return "" if old is None else " → ".join(dict.fromkeys(format(each, form) for each in (old, new)))

    return pd.DataFrame(
        {
            "split": each.split,
            "field": each.field,
            "mean length": both(each.old.mean, each.new.mean, ",.2f"),
            "median": both(each.old.median, each.new.median),
            "longest": both(each.old.longest, each.new.longest),
            "total": both(each.old.total, each.new.total),
            "distinct tokens": both(each.old.types, each.new.types),
        }
        for each in shifts
    )


def length_shares(result: Diff, shift: Shift) -> pd.DataFrame:
    """The share of each delivery's rows in the same bins of length. The last takes all that are longer."""
    old, new = (each.dataset.rows for each in result.rows.deliveries)
    before, now = old[result.old_names[shift.split] or ""], new[shift.split]
    was = next(was for was, name in field_pairs(before, now) if name == shift.field)
    lengths = {"old": before.lengths(was), "new": now.lengths(shift.field)}
    top = int(np.quantile(np.concatenate([[1], *lengths.values()]), 0.999, method="higher"))
    step = top // _MOST_BARS + 1
    starts = np.arange(top // step + 1) * step
    return pd.concat(
        pd.DataFrame(
            {
                "delivery": name,
                "length": starts,
                "share": np.bincount(own.clip(max=top) // step, minlength=len(starts)) / max(len(own), 1),
            }
        )
        for name, own in lengths.items()
    )
