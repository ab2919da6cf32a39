"""Which examples form which batch.

Lengths [5, 1, 4, 2] with `Batching(batch_size=2, buckets=[3], shuffle=False)` give the batches
[0, 2] and [1, 3], of widths 5 and 2.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import overload

import numpy as np

from loaders.batching.buckets import BatchSlices, Grouping, bucket_shapes, cut_evenly, maxima
from loaders.batching.cells import Cuts
from loaders.batching.packing import pack_rows
from loaders.batching.recurrence import choose_grouping
from loaders.batching.rng import EpochRng
from loaders.batching.settings import Batching, whole_number
from loaders.batching.sizes import (
    Lengths,
    Sizes,
    by_field,
    measure,
    narrowed,
    per_side,
    round_up,
    row_limit,
)
from loaders.batching.steps import arrange
from loaders.core.arrays import IntArray, offsets_of, positions, spans
from loaders.core.phrases import option, warn
from loaders.core.sharing import Shelf
from loaders.core.sides import is_paired
from loaders.core.spelling import count_of


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Sequence[IntArray]):
    """One epoch's batches in order, each an array of example indices.

    Batch i is `indices[offsets[i] : offsets[i + 1]]`, padded to `rows[i]` x `widths[field][i]` cells.
    Every epoch has the same number of batches.
    """

    batching: Batching
    #: Every example's length by field, planned or not.
    lengths: Mapping[str, IntArray]
    indices: IntArray
    offsets: IntArray
    #: Each batch's bucket, and the boundaries between buckets: the given ones, or those found.
    #: By two lengths, the boundaries are of the longer, and several buckets may lie between two of them.
    buckets: IntArray
    boundaries: tuple[int, ...] = ()
    #: The examples left out, by the setting that did it: max_length, max_tokens, pack or drop_last.
    dropped: Mapping[str, IntArray] = field(default_factory=dict)
    #: What did not go as asked, in sentences.
    notes: tuple[str, ...] = ()
    #: When packing, the row that each of `indices` takes in its batch. Those of one row are neighbours.
    packed_rows: IntArray | None = None
    #: For a blend, the same batches by the slots that its examples fill. No example is longer than its slot.
    slots: Plan | None = None
    #: With fixed shapes, each bucket's rows, and its width by field.
    _fixed: tuple[IntArray, Mapping[str, IntArray]] | None = None
    _cuts: Cuts = ()
    _inverse_noise: float = 0.0

    def __len__(self) -> int:
        return len(self.buckets)

    @overload
    def __getitem__(self, step: int) -> IntArray: ...
    @overload
    def __getitem__(self, step: slice) -> list[IntArray]: ...
    def __getitem__(self, step: int | slice) -> IntArray | list[IntArray]:
        if isinstance(step, slice):
            return [self[at] for at in range(len(self))[step]]
        if not -len(self) <= step < len(self):
            raise IndexError(f"There is no batch {step} in a plan of {len(self):,}.")
        step %= len(self)
        return self.indices[self.offsets[step] : self.offsets[step + 1]]

    def __iter__(self) -> Iterator[IntArray]:
        return (self.indices[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def __repr__(self) -> str:
        dropped = "".join(f"; {len(rows):,} dropped by {reason}" for reason, rows in self.dropped.items())
        return f"Plan({len(self):,} batches of {len(self.indices):,} examples{dropped})"

    @cached_property
    def rows(self) -> IntArray:
        """Each batch's rows, with the empty ones that fill up a fixed shape."""
        if self._fixed is not None:
            return self._fixed[0][self.buckets]
        counts = np.diff(self.offsets)
        return counts if self.packed_rows is None else maxima(self.packed_rows + 1, counts)

    @cached_property
    def widths(self) -> Mapping[str, IntArray]:
        """Each batch's padded width, by field."""
        if self.batching.pack is not None:
            return dict.fromkeys(self.lengths, np.full(len(self), self.batching.pack))
        if self._fixed is not None:
            return {name: widths[self.buckets] for name, widths in self._fixed[1].items()}
        counts = np.diff(self.offsets)
        return {
            name: round_up(maxima(narrowed(lengths)[self.indices], counts), self.batching.pad_to_multiple)
            for name, lengths in self.lengths.items()
        }


def grouping_of(plan: Plan) -> Grouping:
    """The buckets of `plan`, or its loose sort."""
    return Grouping(plan.boundaries, plan._inverse_noise, plan._cuts)


def as_planned(plan: Plan) -> Plan:
    """What holds for every epoch: the plan itself, or that of a blend's slots."""
    return plan if plan.slots is None else plan.slots


def ordinary_epoch(batching: Batching) -> int:
    """The first epoch that is like all later ones, and so stands for the run."""
    return 1 if batching.shortest_first else 0


def plan(lengths: Lengths, batching: Batching, seed: int = 0, epoch: int = 0) -> Plan:
    """The batches of one epoch: a pure function of its arguments.

    `lengths` has one length per example, or maps each padded field's name to such lengths.
    Warns of examples that cannot fit, of a `max_recurrence` that cannot be met, and of a `drop_last`
    that leaves no batch.
    """
    result, problems = plan_and_problems(lengths, batching, seed, epoch)
    for problem in problems:
        warn(problem, stacklevel=2)
    return result


def plan_quietly(lengths: Lengths, batching: Batching, seed: int = 0, epoch: int = 0) -> Plan:
    """`plan` without warnings, for callers that show `Plan.notes` themselves."""
    return plan_and_problems(lengths, batching, seed, epoch)[0]


def plan_and_problems(
    lengths: Lengths, batching: Batching, seed: int, epoch: int, shelf: Shelf | None = None
) -> tuple[Plan, list[str]]:
    """The plan, and those of its notes that deserve a warning."""
    seed, epoch = whole_number("seed", seed, 0), whole_number("epoch", epoch, 0)
    fields = by_field(lengths)
    asked, batching = batching, per_side(batching, fields)
    sizes = measure(fields, batching)
    kept, dropped, problems = screen(sizes, asked)
    if kept is not None:
        sizes = sizes.take(kept)
    sizes = replace(sizes, shelf=shelf)

    if batching.pack is not None:
        result = _packed(sizes, batching, batching.pack, seed, epoch)
    else:
        result, unmet = _padded(sizes, batching, seed, epoch)
        problems += unmet
    if not len(result) and "drop_last" in result.dropped:
        problems.append(
            "With "
            + option("drop_last")
            + f" there are no steps: {count_of(len(sizes), 'example')} cannot fill one batch. Use smaller "
            "batches, or turn " + option("drop_last") + " off."
        )
    if kept is not None:
        dropped |= {reason: kept[rows] for reason, rows in result.dropped.items()}
        result = replace(result, lengths=fields, indices=kept[result.indices], dropped=dropped)
    return replace(result, batching=asked, notes=(*problems, *result.notes)), problems


def screen(sizes: Sizes, asked: Batching) -> tuple[IntArray | None, dict[str, IntArray], list[str]]:
    """The examples that fit (None for all of them), and the others by the first limit that they break.

    Then a sentence for each limit that was not meant to leave any out.
    """
    batching = per_side(asked, sizes.fields)
    fits = np.ones(len(sizes), bool)
    dropped: dict[str, IntArray] = {}
    for reason, lengths in (
        ("max_length", sizes.key),
        ("pack", sizes.padded_length),
        ("max_tokens", sizes.padded_length),
    ):
        limit = getattr(batching, reason)
        if limit is not None and len(over := np.flatnonzero(fits & (lengths > limit))):
            dropped[reason] = over
            fits[over] = False
    problems = [_misfits(why, rows, sizes, asked) for why, rows in dropped.items() if why != "max_length"]
    return np.flatnonzero(fits) if dropped else None, dropped, problems


def _misfits(reason: str, rows: IntArray, sizes: Sizes, batching: Batching) -> str:
    which = "1 example does" if len(rows) == 1 else f"{len(rows):,} examples do"
    advice = (
        "" if batching.max_length else ", or set " + option("max_length") + " to drop long ones on purpose"
    )
    sides = 2 if reason == "max_tokens" and is_paired(sizes.fields) else 1
    return (
        f"{which} not fit in "
        + option(reason, getattr(batching, reason))
        + f" and will be left out. Raise it to {sides * sizes.padded_length[rows].max()} to keep all"
        + advice
        + "."
    )


def _padded(sizes: Sizes, batching: Batching, seed: int, epoch: int) -> tuple[Plan, list[str]]:
    grouping, unmet = choose_grouping(sizes, batching, seed)
    rng = EpochRng(seed, epoch)
    batches = arrange(sizes, batching, grouping, rng, epoch)
    if batching.shortest_first and epoch == 0:
        steps: IntArray = np.arange(len(batches.buckets))
        if any(grouping.cuts):
            steps = np.argsort(maxima(sizes.key[batches.order], np.diff(batches.offsets)), kind="stable")
    elif batching.shuffle:
        steps = rng.permutation(len(batches.buckets))
    else:
        steps = np.argsort(batches.order[batches.offsets[:-1]])

    result = _in_order(batches, steps, sizes, batching)
    result = replace(
        result, boundaries=grouping.boundaries, _cuts=grouping.cuts, _inverse_noise=grouping.inverse_noise
    )
    found = grouping.count
    if isinstance(batching.buckets, int) and found < batching.buckets and not unmet:
        within = " within " + option("max_recurrence") if batching.max_recurrence else ""
        note = f"Using {found} of {batching.buckets} buckets: the search found no gain in more" + within + "."
        if grouping.inverse_noise:
            note = f"Using a loose sort: it pads less than {batching.buckets} buckets" + within + "."
        result = replace(result, notes=(note,))
    if batching.fixed_shapes:
        result = replace(result, _fixed=bucket_shapes(sizes, batching, grouping))
    return result, [unmet] if unmet else []


def _packed(sizes: Sizes, batching: Batching, width: int, seed: int, epoch: int) -> Plan:
    rng = EpochRng(seed, epoch) if batching.shuffle else EpochRng.fixed()
    order, segments = pack_rows(sizes, batching, width, rng)
    limit = row_limit(np.array([width]), batching)
    rows = cut_evenly(np.arange(len(segments)), np.array([len(segments)]), limit, batching.drop_last)
    batches = replace(rows, order=order, offsets=offsets_of(segments)[rows.offsets])
    result = _in_order(batches, np.arange(len(rows.buckets)), sizes, batching)
    packed_rows = np.repeat(positions(np.diff(rows.offsets)), segments)[: len(result.indices)]
    return replace(result, packed_rows=packed_rows, _fixed=(limit, {}) if batching.fixed_shapes else None)


def _in_order(batches: BatchSlices, steps: IntArray, sizes: Sizes, batching: Batching) -> Plan:
    """The plan that takes `batches` in the order of `steps`, less those that `drop_last` leaves out."""
    starts, counts, dropped = batches.offsets[:-1], np.diff(batches.offsets), {}
    if batches.dropped.any():
        dropped["drop_last"] = np.sort(batches.order[spans(starts[batches.dropped], counts[batches.dropped])])
        steps = steps[~batches.dropped[steps]]
    indices = batches.order[spans(starts[steps], counts[steps])]
    offsets = offsets_of(counts[steps])
    return Plan(batching, sizes.fields, indices, offsets, batches.buckets[steps], dropped=dropped)
