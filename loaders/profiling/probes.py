"""Which batches to time: the worst that any epoch can hold, some usual ones, and others unlike them all.

One loader's batches are often too alike to tell rows from width, or cells from attention. So the others come
from plans with other orders and fewer rows. None asks more of the device than the loader's own can.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from loaders.batching.bounds import batch_of_shape, largest_shapes
from loaders.batching.plan import Plan, plan_quietly
from loaders.batching.settings import Batching
from loaders.batching.shapes import shapes_of, terms_of, worst_of
from loaders.batching.sizes import sample_rows

#: A batch, as a plan and a step in it.
Probe = tuple[Plan, int]

_PROBES, _USUAL = 16, 4
_SAMPLE = 1 << 14  # examples that the other plans are made of


def choose(own: Plan, world_size: int) -> list[Probe]:
    """Batches of different shapes, the smallest first. `own` is an epoch before it is sharded."""
    largest = largest_shapes(own, world_size)
    plans = [own, *_others(own)]
    shapes = np.concatenate([*map(shapes_of, plans), largest])
    starts = np.cumsum([0, *map(len, plans)])
    terms = terms_of(shapes)
    costs = np.column_stack([terms, *(half.sum(axis=1) for half in np.hsplit(terms, 2))])
    allowed = (costs <= costs[starts[-1] :].max(axis=0)).all(axis=1)
    by_cells = np.argsort(costs[: len(own), -2], kind="stable")
    usual = by_cells[(2 * np.arange(_USUAL) + 1) * len(own) // (2 * _USUAL)]
    wanted = [*(int(starts[-1]) + at for at in worst_of(largest, own.lengths).values()), *usual.tolist()]
    chosen: list[int] = []
    # On a root scale, neither the smallest shapes nor the largest take all the probes.
    places = np.sqrt(terms / terms[starts[-1] :].max(axis=0).clip(1))
    distances = np.where(allowed, np.inf, 0)
    while len(chosen) < _PROBES and distances.any():
        at = wanted.pop(0) if wanted else int(distances.argmax())
        if distances[at]:
            chosen.append(at)
            distances = np.minimum(distances, np.abs(places - places[at]).sum(axis=1))
    chosen.sort(key=lambda at: costs[at, -2])
    homes = np.searchsorted(starts, chosen, side="right") - 1
    return [
        (plans[home], at - int(starts[home])) if home < len(plans) else batch_of_shape(own, shapes[at])
        for home, at in zip(homes, chosen, strict=True)
    ]


def halved(probe: Probe) -> Probe | None:
    """The first half of the batch's rows, if it has several and the step may be given fewer."""
    plan, step = probe
    if plan.rows[step] < 2 or _keeps_rows(plan.batching):
        return None
    start, stop = plan.offsets[step : step + 2]
    homes = np.arange(stop - start) if plan.packed_rows is None else plan.packed_rows[start:stop]
    count = int(np.searchsorted(homes, plan.rows[step] // 2))
    half = replace(
        plan,
        indices=plan.indices[start : start + count],
        offsets=np.array([0, count]),
        buckets=plan.buckets[[step]],
        packed_rows=None if plan.packed_rows is None else homes[:count],
    )
    return half, 0


def _keeps_rows(batching: Batching) -> bool:
    return batching.fixed_shapes or (batching.drop_last and not batching.max_tokens)


def _others(own: Plan) -> Iterator[Plan]:
    """Plans whose batches a step that takes those of `own` should take too."""
    batching = replace(own.batching, buckets=None, max_recurrence=None, shuffle=True, shortest_first=False)
    if batching.fixed_shapes:
        return
    rows = own.indices[sample_rows(len(own.indices), min(len(own.indices), _SAMPLE))]
    lengths = {name: each[rows] for name, each in own.lengths.items()}
    for part in (1,) if _keeps_rows(batching) else (1, 3):
        size = batching.batch_size and -(-batching.batch_size // part)
        budget = batching.max_tokens and max(batching.max_tokens // part, batching.pack or 1)
        smaller = replace(batching, batch_size=size, max_tokens=budget)
        if batching.pack:
            unit = batching.pad_to_multiple
            ways = [replace(smaller, pack=-(-batching.pack // (each * unit)) * unit) for each in (1, 2, 4)]
        else:
            ways = [smaller, *(replace(smaller, max_recurrence=1, by=name) for name in lengths)]
        for way in ways:
            plan = plan_quietly(lengths, replace(way, max_length=None))
            yield replace(plan, lengths=own.lengths, indices=rows[plan.indices])
