"""One way to batch a corpus, in figures: counted in a plan of all of it, or estimated from a sample."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from loaders.analysis.padding import Summary, largest_batch, plan_of, recurrence_between, summarise
from loaders.batching.epochs import epoch_examples
from loaders.batching.plan import Plan, grouping_of, ordinary_epoch, plan_quietly
from loaders.batching.settings import Batching
from loaders.batching.sizes import sample_rows
from loaders.core import Corpus
from loaders.core.arrays import IntArray
from loaders.profiling.result import Estimate, Profile, estimate

YOURS = "yours"
#: The most examples for which the app counts every way to batch in full before it is asked to.
LARGE = 100_000

_SAMPLE, _PACKED_SAMPLE = 1 << 15, 1 << 12  # examples, at least: how well rows fill hardly depends on it
_BATCHES, _PACKED_BATCHES = 256, 16  # in a sample, at least


@dataclass(frozen=True)
class Trial:
    """The figures of an ordinary epoch, and its recurrence in the next."""

    name: str
    batching: Batching
    boundaries: tuple[int, ...]
    buckets: int
    summary: Summary
    recurrence: float
    #: The rows and width of the most cells that any field of a batch can take, in any epoch.
    largest: tuple[int, int]
    #: The padding of epoch 0, where that is sorted and so unlike the rest.
    first_padding: float | None = None
    #: The examples that the figures were scaled up from, or None if all were counted.
    sample: int | None = None
    estimate: Estimate | None = None


@dataclass(frozen=True)
class Trials:
    """What the trials of one comparison share."""

    corpus: Corpus
    seed: int = 0
    #: Whether a sample may stand for a large corpus. A profile needs the worst batch, and so all of it.
    quick: bool = False
    profile: Profile | None = None

    def run(self, batching: Batching, name: str = YOURS, *, recurrence: bool = True) -> Trial:
        """Without `recurrence`, only one epoch is planned and the recurrence is given as 0."""
        rows, total = self._sample(batching)
        plan_epoch = partial(self._plan, batching, rows, total)
        plan = plan_epoch(ordinary_epoch(batching))
        trial = self.of(plan, plan_epoch if recurrence else None, name)
        return trial if rows is None else _scaled(trial, plan, batching, total)

    def of(self, plan: Plan, plan_epoch: Callable[[int], Plan] | None, name: str = YOURS) -> Trial:
        """The trial of an ordinary epoch that is at hand. `plan_epoch` gives the epochs around it."""
        batching, recurrence, first = plan.batching, 0.0, None
        if plan_epoch:
            recurrence = recurrence_between(plan, plan_epoch(ordinary_epoch(batching) + 1))
            first = summarise(plan_epoch(0)).padding if batching.shortest_first else None
        return Trial(
            name,
            batching,
            plan.boundaries,
            grouping_of(plan).count,
            summarise(plan),
            recurrence,
            largest_batch(plan),
            first,
            estimate=estimate(self.profile, plan) if self.profile else None,
        )

    def plan_holding(self, batching: Batching, examples: IntArray) -> Plan:
        """An ordinary epoch. Where a sample stands for the corpus, it is of that sample and of `examples`."""
        rows, total = self._sample(batching)
        if rows is None:
            return plan_of(self.corpus, batching, self.seed)
        rows = np.sort(np.concatenate([rows, np.setdiff1d(examples, rows)]))
        plan = self._plan(batching, rows, total, ordinary_epoch(batching))
        lengths = {name: field.lengths for name, field in self.corpus.fields.items()}
        dropped = {reason: rows[left_out] for reason, left_out in plan.dropped.items()}
        return replace(plan, lengths=lengths, indices=rows[plan.indices], dropped=dropped)

    def _sample(self, batching: Batching) -> tuple[IntArray | None, int]:
        """The examples that stand for an epoch, and how many they stand for. Or None, if all are counted."""
        # A full sort gains from every further example, so no sample can stand for it.
        if not self.quick or self.profile or batching.max_recurrence == 1:
            return None, 0
        drawn = epoch_examples(self.corpus, batching, self.seed, ordinary_epoch(batching))
        total = len(self.corpus if drawn is None else drawn)
        if total <= LARGE:
            return None, 0
        some = slice(None, None, 97) if drawn is None else drawn[::97]
        usual = max(max(float(field.lengths[some].mean()) for field in self.corpus.fields.values()), 1)
        rows = batching.batch_size and batching.batch_size * (batching.pack or usual) / usual
        rows = min(filter(None, (rows, batching.max_tokens and batching.max_tokens / usual)))
        least, batches = (_PACKED_SAMPLE, _PACKED_BATCHES) if batching.pack else (_SAMPLE, _BATCHES)
        count = max(least, int(batches * rows))
        if 2 * count >= total:
            return None, 0
        places = sample_rows(total, count)
        return places if drawn is None else drawn[places], total

    def _plan(self, batching: Batching, rows: IntArray | None, total: int, epoch: int) -> Plan:
        if rows is None:
            return plan_of(self.corpus, batching, self.seed, epoch)
        # Batched alike, a sample of one example in k recurs k times as often.
        limit = batching.max_recurrence and min(batching.max_recurrence * total / len(rows), 1)
        lengths = {name: field.lengths[rows] for name, field in self.corpus.fields.items()}
        return plan_quietly(lengths, replace(batching, max_recurrence=limit), self.seed, epoch)


def _scaled(trial: Trial, plan: Plan, batching: Batching, total: int) -> Trial:
    count = len(next(iter(plan.lengths.values())))
    scale = total / count
    # Each bucket has one remainder, of half a batch on average, however large the corpus is.
    spare = trial.buckets * (-0.5 if batching.drop_last else 0.5)
    full = len(plan) - spare
    if batching.batch_size and not (batching.max_tokens or batching.pack):
        full = (len(plan.indices) + len(plan.dropped.get("drop_last", ()))) / batching.batch_size
    summary = replace(
        trial.summary,
        steps=round(full * scale + spare),
        dropped={
            reason: examples if reason == "drop_last" else round(examples * scale)
            for reason, examples in trial.summary.dropped.items()
        },
    )
    recurrence = trial.recurrence / scale
    return replace(trial, batching=batching, summary=summary, recurrence=recurrence, sample=count)
