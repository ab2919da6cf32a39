"""Stretches of parallel text in which each source's translation stands some rows away from it.

Each source is held against the targets around it, by length and by `cues`. What counts is how much better
one of them fits than its neighbours do. So rows that are all alike, as in text that is sorted by length or
made from a template, are no evidence for any shift. Viterbi's algorithm then gives each row a shift.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loaders.core import Field
from loaders.core.arrays import Array, HashArray, IntArray
from loaders.kinds.cues import cues

MAX_SHIFT = 10

_MIN_ROWS = 8
_SLACK = 0.15  # Of a side's usual length: added to each, since short sentences differ more.
_LEAST_SPREAD, _WINDOW, _WINDOWS = 0.04, 16, 500
_PLAINLY = 0.9
# All of these are natural logarithms of odds. The most that a length can count against a pair:
_WORST_LENGTH = 5.0
# What a shared cue counts for, and what it costs to change from one shift to another.
_CUE, _SWITCH = 2.0, 5.0
# What a stretch needs: beyond what trying all rows and shifts explains; for each row; over other shifts.
_PROOF, _PROOF_PER_ROW, _LEAD = 3.0, 0.15, 6.0
# A stretch reaches as far as this much doubt allows: a bad pair costs more than a good one is worth.
_DOUBT = 2.0
_MOST_CUES = 32  # More would overflow float32.
_FREE_SHARE = 0.1  # Of pairs that are so free a translation that they fit no better than their neighbours.
# Viterbi's algorithm is a loop over rows, so it runs on many pieces at once, each with a margin either side.
_PIECE, _MARGIN, _BLOCK = 384, 64, 384 * 64
# How far an end may move when it is fixed, and how many unmatched rows may lie within one stretch.
_REACH = 30
# Where this share of the rows is shifted, the cues were learned from too many wrong pairs.
_RELEARN_SHARE = 0.05
# In a dialogue, each reply is the next row's prompt. That is no drift.
_CHAINED_SHARE = 0.8


@dataclass(frozen=True)
class Stretch:
    """The rows from `start` to before `stop` are wrongly paired; those of `core` most surely so."""

    start: int
    stop: int
    core: range
    #: In order: how many rows after a source its translation stands. Before it, if negative.
    shifts: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class _Sides:
    #: Logarithms of lengths, scaled so that those of a pair differ by a standard deviation of 1.
    source: Array
    target: Array
    source_cues: HashArray
    target_cues: HashArray
    #: The largest shift that is tried.
    most: int

    def __len__(self) -> int:
        return len(self.source)

    def evidence(self, start: int, stop: int) -> Array:
        """[most + shift, row]: the log odds that a source's translation stands at that shift from it.

        Rows past either end of the text are taken from the other.
        """
        most, count = self.most, stop - start + 4 * self.most
        sources, targets = (np.arange(start - n * most, stop + n * most) for n in (2, 3))
        lengths, target_cues = (
            sliding_window_view(each.take(targets, mode="wrap"), count)
            for each in (self.target, self.target_cues)
        )
        fits = np.square(lengths - self.source.take(sources, mode="wrap"))
        fits = np.minimum(fits, 2 * _WORST_LENGTH, out=fits) * np.float32(-0.5)
        own = self.source_cues.take(sources, mode="wrap")
        for fit, theirs in zip(fits, target_cues, strict=True):
            fit += np.bitwise_count(own & theirs).clip(max=_MOST_CUES) * np.float32(_CUE)
        np.exp(fits, out=fits)
        # A target that fits all the sources around it, such as one of the usual length, proves nothing.
        totals = np.zeros(len(targets), np.float32)
        for at, fit in enumerate(fits):
            totals[at : at + count] += fit
        fits /= sliding_window_view(totals, count)
        fits = fits[:, 2 * most : count - 2 * most]
        fits *= (1 - _FREE_SHARE) / fits.mean(axis=0)
        return np.asarray(np.log(fits + np.float32(_FREE_SHARE)))


def shifted_stretches(source: Field, target: Field, sizes: Sequence[IntArray]) -> list[Stretch]:
    """`sizes` are the lengths of each side's rows, in characters if possible. The time is linear."""
    if len(source) < _MIN_ROWS:
        return []
    most = min(MAX_SHIFT, (len(source) - 1) // 2)
    ours, theirs = map(_log_lengths, sizes)
    errors = _length_errors(ours, theirs, most)
    # Each window is taken at its best shift, as most of the text may have drifted.
    spread = max(_LEAST_SPREAD, float(np.sqrt(np.pi / 2) * np.median(errors.min(axis=0))))
    ours, theirs, count = ours / spread, theirs / spread, len(source)

    def find(shifts: IntArray | int) -> list[Stretch]:
        partners = (np.arange(count, dtype=np.int32) + shifts) % count
        return _stretches(_Sides(ours, theirs, *cues(source, target, partners), most))

    stretches = find(_usual_shift(errors, most))
    if sum(each.stop - each.start for each in stretches) > _RELEARN_SHARE * count:
        shifts = np.zeros(count, np.int8)
        for each in stretches:
            shifts[each.start : each.stop] = each.shifts[0]
        stretches = find(shifts)
    return [each for each in stretches if not _is_chained(source, target, each)]


def _stretches(sides: _Sides) -> list[Stretch]:
    states = np.concatenate([_best_states(sides, start) for start in range(0, len(sides), _BLOCK)])
    stretches: list[Stretch] = []
    for start, stop, shift in _runs(states, sides.most):
        if not _is_proved(sides, start, stop, shift):
            continue
        stretch = _bounded(sides, start, stop, shift)
        if stretches and _continues(stretches[-1], stretch, states, sides.most):
            stretch = _joined(stretches.pop(), stretch)
        stretches.append(stretch)
    return stretches


def _log_lengths(sizes: IntArray) -> Array:
    """About their mean, which no shift changes."""
    logs = np.log(sizes.astype(np.float32) + np.float32(1 + _SLACK * np.median(sizes)))
    return np.asarray(logs - logs.mean())


def _length_errors(source: Array, target: Array, most: int) -> Array:
    """[most + shift, window]: how far the lengths differ at each shift, in a sample of windows of rows."""
    starts = np.arange(0, len(source), max(_WINDOW, len(source) // _WINDOWS))
    rows = starts[:, None] + np.arange(_WINDOW)
    shifted = rows + np.arange(-most, most + 1)[:, None, None]
    return np.asarray(np.abs(target.take(shifted, mode="wrap") - source.take(rows, mode="wrap")).mean(axis=2))


def _usual_shift(errors: Array, most: int) -> int:
    """0, unless the lengths of the whole text plainly fit another shift best."""
    means = errors.mean(axis=1)
    best, second = np.argsort(means)[:2].tolist()
    return int(best - most) if means[best] < _PLAINLY * means[second] else 0


def _best_states(sides: _Sides, start: int) -> IntArray:
    """For a block of rows, `most + shift`; or one more than any of those, where no target fits."""
    count = min(_BLOCK, len(sides) - start)
    piece = min(_PIECE, count)
    pieces, first = -(-count // piece), start - _MARGIN
    gains = np.zeros((2 * sides.most + 2, pieces * piece + 2 * _MARGIN), np.float32)
    low, high = max(first, 0), min(first + gains.shape[1], len(sides))
    gains[:-1, low - first : high - first] = sides.evidence(low, high)
    steps = sliding_window_view(gains, piece + 2 * _MARGIN, axis=1)[:, ::piece].transpose(2, 0, 1).copy()
    # Each step's gains become the best score of a path that ends there in each state.
    for before, scores in pairwise(steps):
        scores += np.maximum(before - before.max(axis=0), -_SWITCH)
    leaders, is_far_behind = steps.argmax(axis=1), steps < steps.max(axis=1, keepdims=True) - _SWITCH
    states, every = leaders.copy(), np.arange(pieces)
    for step in range(len(steps) - 2, _MARGIN - 1, -1):
        after = states[step + 1]
        states[step] = np.where(is_far_behind[step, after, every], leaders[step], after)
    return np.asarray(states[_MARGIN:-_MARGIN].T.ravel()[:count], np.int8)


def _runs(states: IntArray, most: int) -> Iterator[tuple[int, int, int]]:
    """The start, the stop and the shift of each run of shifted rows."""
    edges = np.flatnonzero(states[1:] != states[:-1]) + 1
    for start, stop in pairwise([0, *edges.tolist(), len(states)]):
        if 0 < abs(shift := states.item(start) - most) <= most:
            yield start, stop, shift


def _is_proved(sides: _Sides, start: int, stop: int, shift: int) -> bool:
    """Templates that take turns can fit a shift by chance, again and again. But then another fits as well."""
    needed = max(np.log(2 * sides.most * len(sides)) + _PROOF, _PROOF_PER_ROW * (stop - start))
    blocks = (sides.evidence(at, min(at + _BLOCK, stop)) for at in range(start, stop, _BLOCK))
    totals = np.sum([block.sum(axis=1) for block in blocks], axis=0)
    own, rival = totals[sides.most + shift], np.delete(totals, sides.most + shift).max()
    lead = max(_LEAD, _PROOF_PER_ROW * (stop - start))
    return bool(min(own, own - totals[sides.most]) >= needed and own - rival >= lead)


def _bounded(sides: _Sides, start: int, stop: int, shift: int) -> Stretch:
    """Under a shift of 2, the last two sources have no translation. Under one of -2, the first two."""
    middle, most = (start + stop) // 2, sides.most
    before, after = max(0, -shift), max(0, shift)

    def scores(low: int, high: int, orphans: int, is_start: bool) -> Array:
        """Of each place as the edge: rows in step lie outside it, and `orphans` and shifted rows inside."""
        odds = sides.evidence(low, high)[:, :: 1 if is_start else -1]
        in_step, shifted = (np.cumsum(np.append(0, odds[most + each])) for each in (0, shift))
        return np.asarray(in_step - shifted[np.minimum(np.arange(len(shifted)) + orphans, len(shifted) - 1)])

    low, high = max(start - _REACH, 0), min(stop + _REACH, len(sides))
    starts = scores(low, min(start + _REACH, middle), before, is_start=True)
    stops = scores(max(stop - _REACH, middle), high, after, is_start=False)
    first, last = (int(np.argmax(each >= each.max() - _DOUBT)) for each in (starts, stops))
    core = range(min(low + int(starts.argmax()), middle), max(high - int(stops.argmax()), middle + 1))
    return Stretch(low + first, max(high - last, core.stop), core, (shift,))


def _continues(last: Stretch, stretch: Stretch, states: IntArray, most: int) -> bool:
    """Whether only a few rows lie between the two, and none of them is in step."""
    return stretch.start - last.stop <= _REACH and not (states[last.stop : stretch.start] == most).any()


def _joined(first: Stretch, second: Stretch) -> Stretch:
    core = range(first.core.start, max(first.core.stop, second.core.stop))
    shifts = tuple(dict.fromkeys(first.shifts + second.shifts))
    return Stretch(first.start, max(first.stop, second.stop), core, shifts)


def _is_chained(source: Field, target: Field, stretch: Stretch) -> bool:
    rows = np.arange(stretch.start, stretch.stop)
    partners = target.hashes.take(rows + stretch.shifts[0], mode="clip")
    return bool(np.mean(source.hashes[rows] == partners) >= _CHAINED_SHARE)
