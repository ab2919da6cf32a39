"""Pairing the rows that `match` leaves over by their similarity.

It is measured only between a row and a bounded number of candidates, so the work grows linearly.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, Array, HashArray, IntArray, combined, spans, to_numpy
from loaders.core.field import hash_texts
from loaders.core.finding import WHOLE_ROW
from loaders.diff.delivery import ID, Delivery
from loaders.io.tasks import Runner
from loaders.review.match import Groups, Pairing

#: An edit leaves this much of a row's characters, or whole fields that make up this much of it.
_SIMILAR, _SHARED = 0.5, 0.25
_END_CHARACTERS, _COMPARED_CHARACTERS = 12, 4000
_MOST_REACH, _CANDIDATES, _TASK_PAIRS, _ROUNDS = 32, 400_000, 50_000, 3


def pair_edited(pairing: Pairing, deliveries: Sequence[Delivery], runner: Runner) -> None:
    """The `deliveries` hold the texts of the free rows. Two rows that both have ids are never paired."""
    if all(side.ids[pairing.free(at)].all() for at, side in enumerate(pairing.sides)):
        return
    for _ in range(_ROUNDS):
        if not _join_similar(pairing, deliveries, runner):
            break


def _join_similar(pairing: Pairing, deliveries: Sequence[Delivery], runner: Runner) -> bool:
    """Pair the most similar candidates first. Returns whether there were any."""
    rows, sides = [pairing.free(0), pairing.free(1)], pairing.sides
    if not len(rows[0]) or not len(rows[1]):
        return False
    before, after = pairing.neighbours()
    keys = [_clues(deliveries[at], sides[at].splits, rows[at], before[at], after[at]) for at in (0, 1)]
    reach, width = min(max(_CANDIDATES // len(rows[0]), 1), _MOST_REACH), len(sides[1])
    found = (_candidates(first, second, reach) for first, second in zip(*keys, strict=True))
    pairs = np.concatenate([rows[0][old] * width + rows[1][new] for old, new in found])
    pairs.sort()
    old, new = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], width)
    either = (sides[0].ids[old] == 0) | (sides[1].ids[new] == 0)
    old, new = old[either], new[either]
    scores = _similarity(deliveries, old, new, runner)
    good = np.flatnonzero((scores >= _SIMILAR) | (_shared(deliveries, old, new) >= _SHARED))
    good = good[np.argsort(-scores[good], kind="stable")]
    chosen, taken = dict[int, int](), set[int]()
    for one, other in zip(old[good].tolist(), new[good].tolist(), strict=True):
        if one not in chosen and other not in taken:
            chosen[one] = other
            taken.add(other)
    pairing.link(np.array(list(chosen), np.int64), np.array(list(chosen.values()), np.int64))
    return bool(chosen)


def _text(delivery: Delivery, rows: IntArray, names: Sequence[str]) -> pa.Array:
    cells = [delivery.column(name, rows) for name in (*names, WHOLE_ROW)]
    joined = pc.binary_join_element_wise(*cells, pa.scalar("\t", TEXT))
    return pc.utf8_slice_codeunits(pc.ascii_trim(joined, "\t"), 0, _COMPARED_CHARACTERS)


def _similarity(deliveries: Sequence[Delivery], old: IntArray, new: IntArray, runner: Runner) -> Array:
    first, second = deliveries
    unsplit = (first.columns[WHOLE_ROW].hashes[old] != 0) | (second.columns[WHOLE_ROW].hashes[new] != 0)
    every = [name for name in first.columns if name not in (WHOLE_ROW, ID)]
    scores = np.zeros(len(old), np.float32)
    for pairs, names in ((np.flatnonzero(~unsplit), first.main), (np.flatnonzero(unsplit), every)):
        blocks = [pairs[at : at + _TASK_PAIRS] for at in range(0, len(pairs), _TASK_PAIRS)]
        tasks = ((_text(first, old[block], names), _text(second, new[block], names)) for block in blocks)
        done = runner.map(_levenshtein, tasks, "Looking for edited rows", total=len(blocks))
        scores[pairs] = np.concatenate([scores[:0], *done])
    return scores


def _shared(deliveries: Sequence[Delivery], old: IntArray, new: IntArray) -> Array:
    """The share of each pair's longer row that lies in fields which are equal in both."""
    first, second = deliveries
    same, totals = np.zeros(len(old)), np.ones((2, len(old)))
    for name in first.main:
        sizes = [
            to_numpy(pc.binary_length(each.cells[name]))[each.held.searchsorted(rows)]
            for each, rows in ((first, old), (second, new))
        ]
        same += sizes[0] * (first.columns[name].hashes[old] == second.columns[name].hashes[new])
        totals += sizes
    return np.asarray(same / totals.max(axis=0))


def _clues(
    delivery: Delivery, splits: IntArray, rows: IntArray, before: IntArray, after: IntArray
) -> Iterator[HashArray]:
    """Keys that an edited row may share with its old self: its neighbours, or a whole field."""
    gap = combined(splits[rows], before[rows], after[rows])
    yield gap
    for name in delivery.main:
        yield combined(splits[rows], delivery.columns[name].hashes[rows])
    # Where a long run of rows was edited, how a row begins or ends finds its place in the run.
    text = _text(delivery, rows, delivery.main)
    for ends in ((0, _END_CHARACTERS), (-_END_CHARACTERS,)):
        yield combined(gap, hash_texts(pc.utf8_lower(pc.utf8_slice_codeunits(text, *ends))))


def _candidates(first: HashArray, second: HashArray, reach: int) -> tuple[IntArray, IntArray]:
    """Places with equal keys. Among many, only those that stand within `reach` of the like place."""
    old, new = Groups(first), Groups(second)
    starts, counts = new.find(old.keys)
    middles = old.ranks * counts // old.sizes
    lows = (middles - reach).clip(0)
    widths = (np.minimum(middles + reach + 1, counts) - lows).clip(0)
    return np.repeat(old.order, widths), new.order[spans(starts + lows, widths)]


def _levenshtein(task: tuple[pa.Array, pa.Array]) -> Array:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    return np.asarray(cpdist(*(each.to_pylist() for each in task), scorer=Levenshtein.normalized_similarity))
