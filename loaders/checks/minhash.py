"""Five-word runs, their MinHash signatures, and the rows that those make worth comparing."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from loaders.core.arrays import Array, HashArray, IntArray, offsets_of

SHINGLE = 5  # words
#: A signature has a byte for each slot. Each four of them are a band.
SLOTS = 64
_BANDS = SLOTS // 4
#: Where a candidate stands: before the row in its split, in an earlier split, or in a later one.
SIDES = 3
#: How many candidates a row keeps on each side.
KEPT = 3

# Texts that share 80% agree in 51 slots, give or take 4.
_LEAST_AGREEMENT = 36
_SLOT_SHIFT = np.uint64(64 - 6)
_ODD = np.uint64(0xD6E8FEB86659FD93)
_EMPTY = np.iinfo(np.uint32).max
_BLOCK = 1 << 16


def shingles(hashes: HashArray, counts: IntArray) -> tuple[HashArray, IntArray]:
    """A hash of each five-word run, and how many each text has. Text t has `counts[t]` of the words."""
    runs = hashes[: max(len(hashes) - SHINGLE + 1, 0)] * _ODD
    for step in range(1, SHINGLE):
        runs += hashes[step : step + len(runs)]
        runs *= _ODD
    inside, ends = np.ones(len(runs) + 2 * SHINGLE, bool), offsets_of(counts)[1:]
    for step in range(1, SHINGLE):
        inside[ends - step] = False
    return runs[inside[: len(runs)]], np.maximum(counts - SHINGLE + 1, 0)


def least_hashes(runs: HashArray, counts: IntArray, rows: IntArray, row_count: int) -> Array:
    """[rows, SLOTS] by one-permutation hashing: a run's hash picks its slot, which keeps the least."""
    least = np.full(row_count * SLOTS, _EMPTY, np.uint32)
    slots = np.repeat(rows * SLOTS, counts)
    slots += (runs >> _SLOT_SHIFT).view(np.int64)
    np.minimum.at(least, slots, (runs >> np.uint64(24)).astype(np.uint32))
    return least.reshape(row_count, SLOTS)


def signatures(least: Array) -> Array:
    """A byte for each slot. An empty slot borrows from the next that is filled."""
    slots, is_empty = (np.ascontiguousarray(each.T) for each in (least.astype(np.uint8), least == _EMPTY))
    keep = is_empty.view(np.uint8) * np.uint8(255)
    own = slots & ~keep
    # Twice around, since the last slots borrow from the first.
    for slot in range(2 * SLOTS - 2, -1, -1):
        slots[slot % SLOTS] = own[slot % SLOTS] | slots[(slot + 1) % SLOTS] & keep[slot % SLOTS]
    # Neighbours may have one lender, so a band is made of slots that lie far apart.
    return np.ascontiguousarray(slots.reshape(4, _BANDS, len(least)).T).reshape(-1, SLOTS)


def candidates(signatures: Array, splits: IntArray, rows: IntArray) -> tuple[IntArray, IntArray]:
    """Those of `rows` that have candidates, and [those, SIDES, KEPT] of them, best first; -1 is none.

    Within a band, a row meets only a few of those that agree with it. So any number of near copies take
    linear time.
    """
    bands = signatures.view(np.uint32)
    found, scores = (
        np.zeros((len(bands), SIDES, KEPT), np.int32),
        np.zeros((len(bands), SIDES, KEPT), np.uint8),
    )
    has_any = np.zeros(len(bands), bool)
    for band in range(_BANDS):
        for side, own, others in _meetings(bands[rows, band], rows, splits):
            for at in range(0, len(own), _BLOCK):
                a, b = own[at : at + _BLOCK], others[at : at + _BLOCK]
                score = np.count_nonzero(signatures[a] == signatures[b], axis=1)
                a, b, score = (each[score >= _LEAST_AGREEMENT] for each in (a, b, score))
                held = scores[a, side]
                is_new = ~((found[a, side] == b[:, None]) & (held > 0)).any(axis=1)
                better = is_new & (score > held.min(axis=1))
                place = a[better], side, held[better].argmin(axis=1)
                found[place], scores[place], has_any[a] = b[better], score[better], True
    rows = np.flatnonzero(has_any)
    order = np.argsort(~scores[rows], axis=2, kind="stable")
    return rows, np.take_along_axis(np.where(scores[rows] > 0, found[rows], -1), order, axis=2)


def _meetings(keys: Array, rows: IntArray, splits: IntArray) -> Iterator[tuple[int, IntArray, IntArray]]:
    """On each side, a row meets the first and the last of those with its key."""
    ordered = keys.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64)
    ordered.sort()
    again = np.diff(ordered >> np.uint64(32)) == 0
    ordered = ordered[np.append(again, False) | np.append(False, again)] if len(rows) else ordered
    keys, rows = ordered >> np.uint64(32), (ordered & np.uint64(0xFFFFFFFF)).astype(np.int64)
    first, stop = _bounds(keys)
    own_first, own_stop = _bounds(keys << np.uint64(32) | splits[rows].astype(np.uint64))
    sides = (own_first, np.arange(len(rows))), (first, own_first), (own_stop, stop)
    for side, (start, end) in enumerate(sides):
        for least, at in ((1, start), (2, end - 1)):
            own = np.flatnonzero(end - start >= least)
            yield side, rows[own], rows[at[own]]


def _bounds(keys: Array) -> tuple[IntArray, IntArray]:
    """For each of the sorted keys, where its equals begin and end."""
    edges = np.concatenate([[0], np.flatnonzero(keys[1:] != keys[:-1]) + 1, [len(keys)]])
    return np.repeat(edges[:-1], np.diff(edges)), np.repeat(edges[1:], np.diff(edges))
