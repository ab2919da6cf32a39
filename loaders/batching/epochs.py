"""The plan of a corpus's epoch. For a blend, that of its slots, filled with the epoch's examples."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeGuard
from weakref import WeakKeyDictionary

import numpy as np

from loaders.batching.plan import Plan, plan_and_problems, screen
from loaders.batching.quotas import TOLERANCE, Quotas, quotas_of
from loaders.batching.rng import EpochRng, stable_order
from loaders.batching.settings import Batching
from loaders.batching.sizes import by_field, measure, per_side
from loaders.core import Corpus
from loaders.core.arrays import IntArray, offsets_of, positions, spans
from loaders.core.blend import Blend
from loaders.core.phrases import option
from loaders.core.sharing import Shelf
from loaders.core.spelling import quote

#: Why an example is not in an epoch of a blend.
NOT_DRAWN = "blend"

_PARTS = 4  # batches are alike if each source has the same number of these in them
_FIRST_STREAM = 1 << 29  # of random numbers; those before it are the plans'

_Drawing = tuple[Quotas, dict[str, IntArray], list[str]]
_latest = WeakKeyDictionary[Blend, tuple[object, _Drawing]]()


def is_weighted(corpus: Corpus) -> TypeGuard[Blend]:
    """Whether its epochs are drawn by shares, rather than each holding every example once."""
    return isinstance(corpus, Blend) and not corpus.mix.is_plain


def plan_epoch(
    corpus: Corpus, batching: Batching, seed: int, epoch: int, shelf: Shelf | None = None
) -> tuple[Plan, list[str]]:
    """The plan, and those of its notes that deserve a warning. A `shelf` keeps the searches."""
    if not is_weighted(corpus):
        return plan_and_problems(_lengths(corpus), batching, seed, epoch, shelf)
    quotas, too_long, unfit = _drawing(corpus, batching, seed)
    slots, unmet = plan_and_problems(quotas.slot_lengths, batching, seed, epoch, shelf)
    drawn = quotas.drawn(epoch)
    filled = replace(slots, lengths=quotas.lengths, indices=drawn[slots.indices], slots=slots)
    if batching.shuffle and not (batching.shortest_first and epoch == 0):
        filled = _in_order(filled, _spread(filled, corpus, EpochRng(seed, _FIRST_STREAM + epoch)))
    unseen = np.ones(len(corpus), bool)
    unseen[filled.indices] = False
    dropped = {}
    left_out = {reason: np.unique(drawn[rows]) for reason, rows in slots.dropped.items()}
    for reason, rows in (too_long | left_out).items():
        if len(rows := rows[unseen[rows]]):
            dropped[reason], unseen[rows] = rows, False
    if unseen.any():
        dropped[NOT_DRAWN] = np.flatnonzero(unseen)
    problems = [*unfit, *(quotas.misses() or _tipped(filled, corpus, quotas))]
    return replace(filled, dropped=dropped, notes=(*problems, *slots.notes)), [*problems, *unmet]


def planned_lengths(corpus: Corpus, batching: Batching, seed: int = 0) -> dict[str, IntArray]:
    """By field, the lengths that batches are planned for: the examples', or those of a blend's slots."""
    if not is_weighted(corpus):
        return _lengths(corpus)
    return _drawing(corpus, batching, seed)[0].slot_lengths


def epoch_examples(corpus: Corpus, batching: Batching, seed: int, epoch: int) -> IntArray | None:
    """Sorted, each example as often as the epoch draws it, and once if it is too long. None for all, once."""
    if not is_weighted(corpus):
        return None
    quotas, too_long, _ = _drawing(corpus, batching, seed)
    return np.sort(np.concatenate([quotas.drawn(epoch), *too_long.values()]))


def most_copies(corpus: Corpus, batching: Batching, seed: int) -> IntArray | None:
    """How often each example can come in one epoch. None if that is once."""
    if not is_weighted(corpus):
        return None
    copies = np.zeros(len(corpus), np.int64)
    for quota in _drawing(corpus, batching, seed)[0].quotas.values():
        copies[quota.examples] = -(-quota.count // len(quota.examples))
    return copies


def _lengths(corpus: Corpus) -> dict[str, IntArray]:
    return {name: field.lengths for name, field in corpus.fields.items()}


def _drawing(blend: Blend, batching: Batching, seed: int) -> _Drawing:
    """Shares hold among the examples that fit. It also gives the others, and sentences about them."""
    key, drawing = _latest.get(blend, (None, None))
    if drawing is None or key != (batching, seed):
        fields = by_field(_lengths(blend))
        sizes = measure(fields, per_side(batching, fields))
        # What no epoch holds is too long for nothing.
        used = ~blend.left_out
        kept, too_long, unfit = screen(
            replace(sizes, key=sizes.key * used, padded_length=sizes.padded_length * used), batching
        )
        drawing = quotas_of(blend, sizes, kept, seed if batching.shuffle else None), too_long, unfit
        _latest[blend] = (batching, seed), drawing
    return drawing


def _tipped(plan: Plan, blend: Blend, quotas: Quotas) -> list[str]:
    """A sentence if what `drop_last` leaves out of this epoch takes a source too far from its share."""
    if plan.slots is None or "drop_last" not in plan.slots.dropped or not len(plan):
        return []
    weights = blend.amounts(blend.mix.by)[plan.indices]
    amounts = np.bincount(blend.source_numbers(plan.indices), weights, len(blend.sources))
    shares = dict(zip(blend.sources, (amounts / max(amounts.sum(), 1)).tolist(), strict=True))
    name = max(quotas.shares, key=lambda each: abs(shares[each] - quotas.shares[each]))
    if abs(shares[name] - quotas.shares[name]) <= TOLERANCE:
        return []
    return [
        "Under "
        + option("drop_last")
        + f", {quote(name)} gets {shares[name]:.1%} of this epoch in place of {quotas.shares[name]:.1%}. Use "
        "a larger " + option("total") + " or fewer buckets, or turn " + option("drop_last") + " off."
    ]


def _spread(plan: Plan, blend: Blend, rng: EpochRng) -> IntArray:
    """An order of the batches in which those of one bucket and make-up come at even steps.

    A bucket may hold a single source, which mere chance would leave out of a stretch of the epoch.
    """
    steps, count = len(plan), len(blend.sources)
    cells = np.repeat(np.arange(steps) * count, np.diff(plan.offsets)) + blend.source_numbers(plan.indices)
    weights = None if blend.mix.by == "examples" else blend.amounts(blend.mix.by)[plan.indices]
    amounts = np.bincount(cells, weights, steps * count).reshape(steps, count)
    parts = np.rint(_PARTS * amounts / np.maximum(amounts.sum(axis=1, keepdims=True), 1)).astype(np.int64)
    groups = plan.buckets.astype(np.int64)
    for own in parts.T:
        groups = np.unique(groups * (_PARTS + 1) + own, return_inverse=True)[1]
    sizes = np.bincount(groups)
    places = np.empty(steps)
    places[stable_order(groups)] = (positions(sizes) + rng.uniform(steps)) / np.repeat(sizes, sizes)
    return np.argsort(places, kind="stable")


def _in_order(plan: Plan, steps: IntArray) -> Plan:
    counts = np.diff(plan.offsets)[steps]
    places = spans(plan.offsets[steps], counts)
    return replace(
        plan,
        indices=plan.indices[places],
        offsets=offsets_of(counts),
        buckets=plan.buckets[steps],
        packed_rows=None if plan.packed_rows is None else plan.packed_rows[places],
    )
