"""What `diff` returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, overload

import numpy as np

from loaders.core import Dataset
from loaders.core.arrays import IntArray
from loaders.core.finding import Texts
from loaders.diff.decisions import DecisionChanges, compare_decisions
from loaders.diff.delivery import ID, Delivery
from loaders.diff.findings import FindingChanges, compare_findings
from loaders.diff.shifts import Shift, shifts_of
from loaders.io.tasks import Progress, Runner
from loaders.review.rows import NONE

Sort = Literal["added", "removed", "changed", "moved"]
SORTS: tuple[Sort, ...] = ("changed", "added", "removed", "moved")


@dataclass(frozen=True)
class Row:
    """One row of one delivery. One that cannot be split into columns has its text under the name ""."""

    split: str
    file: str
    line: int
    id: str | None
    text: Texts
    rejected: bool


@dataclass(frozen=True)
class Change:
    """A row as it was and as it is. An added row has no `old`, and a removed one no `new`."""

    sort: Sort
    old: Row | None
    new: Row | None
    #: Those that differ.
    columns: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Changes(Sequence[Change]):
    """A sequence of `Change`, each of which is made only when it is asked for."""

    deliveries: tuple[Delivery, Delivery]
    #: For each change: its old row and its new one, either of which may be `NONE`; and its sort's number.
    pairs: IntArray
    sorts: IntArray
    #: For each column, which of the changes it differs in.
    differing: Mapping[str, IntArray]

    def __len__(self) -> int:
        return len(self.sorts)

    @overload
    def __getitem__(self, at: int) -> Change: ...
    @overload
    def __getitem__(self, at: slice) -> Changes: ...
    def __getitem__(self, at: int | slice) -> Change | Changes:
        if isinstance(at, slice):
            return self.take(np.arange(len(self))[at])
        old, new = map(_row, self.deliveries, self.pairs[at].tolist())
        columns = tuple(name for name, differs in self.differing.items() if name and differs[at])
        return Change(SORTS[self.sorts[at]], old, new, columns)

    def __iter__(self) -> Iterator[Change]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"Changes({len(self):,})"

    def take(self, picked: IntArray) -> Changes:
        differing = {name: differs[picked] for name, differs in self.differing.items()}
        return Changes(self.deliveries, self.pairs[picked], self.sorts[picked], differing)

    def only(self, *sorts: Sort) -> Changes:
        return self.take(np.flatnonzero(np.isin(self.sorts, list(map(SORTS.index, sorts)))))

    def within(self, side: int, split: str | None) -> Changes:
        """Those whose old row (side 0) or new row (side 1) is in that delivery's split."""
        delivery, rows = self.deliveries[side], self.pairs[:, side]
        at = delivery.split_names.index(split) if split in delivery.split_names else len(delivery.split_names)
        return self.take(np.flatnonzero(np.append(delivery.index.splits, NONE)[rows] == at))


@dataclass(frozen=True)
class SplitDiff:
    """One split. A row that went to another is among those `removed` here, and those `added` there."""

    old_rows: int
    new_rows: int
    added: Changes
    removed: Changes
    changed: Changes


@dataclass(frozen=True, eq=False, repr=False)
class Diff:
    """Two deliveries, compared. `shifts`, `findings` and `decisions` are worked out at their first use."""

    old: Dataset
    new: Dataset
    #: Every row that differs, in the order of the new delivery. A removed row follows its old neighbour.
    rows: Changes
    #: Whether rows were paired by their ids.
    by_id: bool
    #: What was assumed or left out, in sentences.
    notes: tuple[str, ...]
    #: The old name of each split, if the old delivery has it.
    old_names: Mapping[str, str | None]
    #: Each old row's new one, or `NONE`.
    partners: IntArray
    runner: Runner
    _checked: list[FindingChanges] = field(default_factory=list)

    @cached_property
    def counts(self) -> dict[str, int]:
        """Rows by their sort of change. Here a moved row counts as nothing else."""
        counts = dict[str, int](
            zip(SORTS, np.bincount(self.rows.sorts, minlength=len(SORTS)).tolist(), strict=True)
        )
        return {**counts, "unchanged": len(self.partners) - len(self.rows) + counts["added"]}

    @cached_property
    def splits(self) -> dict[str, SplitDiff]:
        old, new = (
            dict(
                zip(
                    d.split_names,
                    np.bincount(d.index.splits, minlength=len(d.split_names)).tolist(),
                    strict=True,
                )
            )
            for d in self.rows.deliveries
        )
        added, removed = self.rows.only("added", "moved"), self.rows.only("removed", "moved")
        changed = self.rows.only("changed")
        return {
            name: SplitDiff(
                old.get(was or "", 0),
                new.get(name, 0),
                added.within(1, name),
                removed.within(0, was),
                changed.within(1, name),
            )
            for name, was in self.old_names.items()
        }

    @cached_property
    def shifts(self) -> list[Shift]:
        old, new = (each.dataset.rows for each in self.rows.deliveries)
        both = ((name, was) for name, was in self.old_names.items() if was is not None and name in new)
        return [shift for name, was in both for shift in shifts_of(name, old[was], new[name])]

    @property
    def findings(self) -> FindingChanges:
        return self.check()

    def check(self, progress: Progress | None = None) -> FindingChanges:
        """`findings`, with the progress of checking both deliveries."""
        if not self._checked:
            runner = replace(self.runner, progress=progress)
            self._checked.append(
                compare_findings(*self.rows.deliveries, self.partners, self.old_names, runner)
            )
        return self._checked[0]

    @cached_property
    def decisions(self) -> DecisionChanges:
        return compare_decisions(self.old, self.new, self.rows.deliveries, self.partners)

    def __bool__(self) -> bool:
        """Whether any row differs."""
        return bool(len(self.rows))

    def __repr__(self) -> str:
        return f"Diff({', '.join(f'{count:,} {sort}' for sort, count in self.counts.items())})"


def _row(delivery: Delivery, row: int) -> Row | None:
    if row == NONE:
        return None
    texts = delivery.texts(row)
    own, split = texts.pop(ID, None), delivery.split_names[delivery.index.splits[row]]
    return Row(split, *delivery.place(row), own or None, texts, bool(delivery.index.indices[row] == NONE))
