"""Which examples of a blend each epoch holds.

A source gives every epoch the same number of examples. Its examples are sorted by length, and an epoch takes
them at even steps, from a start that moves on. Of 5 examples, with 2 in an epoch:

    epoch    0       1       2       3       4
    takes    0, 2    1, 3    2, 4    0, 3    1, 4

So at the end of any epoch, all examples of a source have come equally often, give or take one. And the first
that an epoch takes is always one of 0 to 2, and the second one of 2 to 4. Each such run is a slot, as long as
its longest example. Batches are planned for the slots, which are the same in every epoch.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from loaders.batching.levelling import levelled_turns
from loaders.batching.rng import EpochRng, stable_order
from loaders.batching.sizes import Sizes, histogram
from loaders.core.arrays import Array, IntArray, positions
from loaders.core.blend import Blend
from loaders.core.phrases import option
from loaders.core.spelling import quote

#: How far a source's share of an epoch may be from its weight.
TOLERANCE = 0.005
MOST_EXAMPLES = 1 << 30

#: A source's amount may swing by this share of an epoch before its turns are levelled.
_SWING = 0.002
#: Failing that, its examples are sorted by amount, among lengths that differ by less than this factor.
_LENGTH_RATIOS = (1.02, 1.1, 1.5, np.inf)
_FIRST_STREAM = 1 << 30  # of random numbers; those before it are the epochs'


@dataclass(frozen=True, eq=False)
class Quota:
    """`count` of a source's `examples` for each epoch. Those are indices of the blend, sorted."""

    examples: IntArray
    count: int
    #: Where epoch 0 starts.
    phase: int
    #: The least and the most that an epoch gets of the source, in the blend's unit.
    least: int
    most: int
    #: In place of even steps: by epoch, the places of the examples that come once more than the others.
    turns: IntArray | None = None

    def drawn(self, epoch: int) -> IntArray:
        """The example in each slot."""
        if self.turns is not None:
            return self.examples[self._with_whole_laps(self.turns[epoch % len(self.turns)])]
        return self.examples[self._ranks((self.phase + epoch * self.count) % len(self.examples))]

    def longest(self, lengths: IntArray) -> IntArray:
        """For each slot, the greatest of `lengths` among its examples."""
        own = lengths[self.examples]
        if self.turns is not None:
            return np.concatenate([np.tile(own, self.count // len(own)), own[self.turns].max(axis=0)])
        return np.maximum(np.maximum.reduceat(own, self._ranks(0)), own[self._ranks(len(own) - 1)])

    def places(self) -> Array:
        """Each slot's place, from 0 to 1, in an epoch that is not shuffled: as in the files, lap by lap."""
        rows = self.drawn(0)
        laps, places = np.empty(self.count, np.int64), np.empty(self.count)
        laps[stable_order(rows)] = positions(np.unique(rows, return_counts=True)[1])
        places[np.lexsort((rows, laps))] = (np.arange(self.count) + 0.5) / self.count
        return places

    def _ranks(self, start: int) -> IntArray:
        return (np.arange(self.count) * len(self.examples) + start) // self.count

    def _with_whole_laps(self, ranks: IntArray) -> IntArray:
        size = len(self.examples)
        return np.concatenate([np.tile(np.arange(size), self.count // size), ranks])


@dataclass(frozen=True, eq=False)
class Quotas:
    """Those of the sources that an epoch holds any of, by name."""

    quotas: Mapping[str, Quota]
    #: What was asked for, by the same names.
    shares: Mapping[str, float]
    lengths: Mapping[str, IntArray]
    shuffled: bool

    @cached_property
    def slot_lengths(self) -> dict[str, IntArray]:
        return {
            name: self._in_order([quota.longest(lengths) for quota in self.quotas.values()])
            for name, lengths in self.lengths.items()
        }

    def drawn(self, epoch: int) -> IntArray:
        """The example in each slot."""
        return self._in_order([quota.drawn(epoch) for quota in self.quotas.values()])

    def misses(self) -> list[str]:
        """A sentence on the source that may be furthest from its share, if that is past `TOLERANCE`."""
        least, most = (sum(getattr(q, end) for q in self.quotas.values()) for end in ("least", "most"))
        worst, sentences = TOLERANCE, []
        for name, quota in self.quotas.items():
            low = quota.least / max(quota.least + most - quota.most, 1)
            high = quota.most / max(quota.most + least - quota.least, 1)
            if (miss := max(high - self.shares[name], self.shares[name] - low)) > worst + 1e-9:
                span = " to ".join(dict.fromkeys(f"{share:.1%}" for share in (low, high)))
                sentence = (
                    f"{quote(name)} gets {span} of an epoch in place of {self.shares[name]:.1%}, since "
                    "single examples count for too much. A larger " + option("total") + " comes nearer."
                )
                worst, sentences = miss, [sentence]
        return sentences

    @cached_property
    def _order(self) -> IntArray:
        return np.argsort(np.concatenate([quota.places() for quota in self.quotas.values()]), kind="stable")

    def _in_order(self, parts: list[IntArray]) -> IntArray:
        slots = np.concatenate([np.zeros(0, np.int64), *parts])
        return slots if self.shuffled or not parts else slots[self._order]


def quotas_of(blend: Blend, sizes: Sizes, kept: IntArray | None, seed: int | None) -> Quotas:
    """For the examples that are `kept`, or all. Without a `seed`, nothing is shuffled."""
    amounts = blend.amounts(blend.mix.by)
    kept = np.arange(len(blend)) if kept is None else kept
    rows = dict(zip(blend.sources, np.split(kept, np.searchsorted(kept, blend.firsts[1:-1])), strict=True))
    totals = {name: int(amounts[own].sum()) for name, own in rows.items()}
    shares = dict(zip(rows, blend.mix.shares(totals).tolist(), strict=True))
    shares = {name: share for name, share in shares.items() if share}
    total = blend.mix.total or sum(totals[name] for name in shares)
    counts = {}
    for name, share in shares.items():
        if not totals[name]:
            why = f"has no {blend.mix.by.replace('_', ' ')}"
            if len(blend.sources[name]) and not len(rows[name]):
                why = "has no example that is short enough for these settings"
            raise ValueError(f"The source {quote(name)} {why}, so it cannot get {share:.1%} of an epoch.")
        counts[name] = max(round(share * total / totals[name] * len(rows[name])), 1)
    if sum(counts.values()) > MOST_EXAMPLES:
        raise ValueError(
            f"An epoch would have {sum(counts.values()):,} examples, but the limit is {MOST_EXAMPLES:,}. "
            "Lower " + option("total") + ", and train for more epochs."
        )
    quotas = {}
    for at, name in enumerate(rows):
        if name in shares:
            quota_of = partial(_quota, rows[name], sizes, amounts, _SWING * total, seed, at)
            # A source's excess makes the epoch larger too, so its share grows by less.
            mean, slack = (
                totals[name] / len(rows[name]),
                (TOLERANCE - _SWING / 4) * total / (1.01 - shares[name]),
            )
            quotas[name] = _centred(quota_of, counts[name], shares[name] * total, mean, slack)
    return Quotas(quotas, shares, sizes.fields, seed is not None)


def _centred(quota_of: Callable[[int], Quota], count: int, wanted: float, mean: float, slack: float) -> Quota:
    """That of `count` examples, unless only another count keeps all epochs within `slack` of `wanted`."""

    def miss(quota: Quota) -> float:
        return max(quota.most - wanted, wanted - quota.least)

    quota = quota_of(count)
    shift = round((wanted - (quota.least + quota.most) / 2) / mean)
    if miss(quota) <= slack or not shift or count + shift < 1:
        return quota
    other = quota_of(count + shift)
    return other if miss(other) <= slack else quota


def _quota(
    rows: IntArray, sizes: Sizes, amounts: IntArray, swing: float, seed: int | None, place: int, count: int
) -> Quota:
    """Sorted by length, slots waste the least room. Sorted by amount, epochs differ the least."""
    rng = None if seed is None else EpochRng(seed, _FIRST_STREAM + place)
    phase = 0 if rng is None else int(rng.uniform(1)[0] * len(rows))
    keys, own = sizes.key[rows], amounts[rows]
    lengths = [each[rows] for each in sizes.fields.values()]

    def sorted_by(first: IntArray, second: IntArray) -> Quota:
        groups = _dense(first)
        if np.ptp(second) and not np.array_equal(first, second):
            groups = _dense(groups * (int(second.max()) + 1) + second)
        order = stable_order(groups) if rng is None else rng.order(groups)
        return Quota(rows[order], count, phase, *_range(own[order], count))

    gaps = lengths[0] - lengths[-1]
    by_length = sorted_by(keys, gaps - gaps.min() if gaps.any() else own)

    def candidates() -> Iterator[Quota]:
        yield by_length
        ordered, (laps, rest) = amounts[by_length.examples], divmod(count, len(rows))
        if (turns := levelled_turns(ordered, rest, phase, swing)) is not None:
            sums = laps * int(own.sum()) + ordered[turns].sum(axis=1)
            yield replace(by_length, least=int(sums.min()), most=int(sums.max()), turns=turns)
        for ratio in _LENGTH_RATIOS:
            yield sorted_by((np.log(np.maximum(keys, 1)) / np.log(ratio)).astype(np.int64), own)

    tried = []
    for quota in candidates():
        if quota.most - quota.least <= 2 * swing:
            return quota
        tried.append(quota)
    best = min(quota.most - quota.least for quota in tried)
    return next(quota for quota in tried if quota.most - quota.least <= 1.25 * best)


def _dense(values: IntArray) -> IntArray:
    return histogram(values)[2].astype(np.int64, copy=False)


def _range(amounts: IntArray, count: int) -> tuple[int, int]:
    """The least and the greatest sum of `count` of the sorted `amounts`, over all starts."""
    size = len(amounts)
    laps, rest = divmod(count, size)
    whole = laps * int(amounts.sum())
    if not rest or not np.ptp(amounts):
        return (whole + rest * int(amounts[0]),) * 2
    # Example r comes once more under the `rest` starts from r x count on, which go round in a circle.
    coming = np.bincount(np.arange(size) * count % size, amounts, size)
    sums = np.concatenate([coming[size - rest :], coming]).cumsum()
    extra = sums[rest:] - sums[:size]
    return whole + int(extra.min()), whole + int(extra.max())
