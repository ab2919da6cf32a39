"""What a text and its translation have in common besides their length, as 64 bits a row.

A bit stands for a digit or a mark such as "?", or for some tokens that this corpus shows to go together, as
"dog" and "狗" do. No dictionary is needed, and bare ids will do.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field
from loaders.core.arrays import HashArray, IntArray, matches, offsets_of, spans, to_numpy

_MARKS = (*"0123456789", r"?\x{ff1f}\x{61f}", r"!\x{ff01}", r"(\x{ff08}", r'"\x{201c}\x{201d}\x{201e}«»「」')
_LINK_BITS = 64 - len(_MARKS)
# Links are sought among each side's commonest tokens, in a sample of so many rows and pairs of tokens.
_TOKENS, _SAMPLE_ROWS, _SAMPLE_PAIRS = 4096, 30_000, 1_500_000
# A source's token is linked to the target's that it correlates with best, if it has at least these.
_LEAST_MEETINGS, _LEAST_CORRELATION = 4, 0.2
_SIGMAS = 4.0  # In a few rows, many tokens meet by chance.


class _Links(NamedTuple):
    """Stored values of one side, each with its bit."""

    tokens: IntArray
    bits: HashArray


def cues(source: Field, target: Field, partners: IntArray) -> tuple[HashArray, HashArray]:
    """The bits of each row of the two sides. Source i is taken to be translated by target `partners[i]`."""
    source_links, target_links = _links(source, target, partners)
    return _row_bits(source, source_links), _row_bits(target, target_links)


def _row_bits(field: Field, links: _Links) -> HashArray:
    if field.token_table is None:
        table = np.append(links.bits, np.uint64(0))
    else:
        table = _mark_bits(field.token_table)
        table[links.tokens] |= links.bits
    bits = np.zeros(len(field), np.uint64)
    for rows, values in field.blocks():
        places = _places(values, links.tokens) if field.token_table is None else values
        filled = field.lengths[rows] > 0
        starts = offsets_of(field.lengths[rows])[:-1][filled]
        bits[rows][filled] = np.bitwise_or.reduceat(table.take(places), starts)
    return bits


def _mark_bits(tokens: pa.Array) -> HashArray:
    bits = np.zeros(len(tokens), np.uint64)
    # The digits of a special token such as <0xE4> are not the text's.
    marked = np.flatnonzero(matches(tokens, f"[{''.join(_MARKS)}]") & ~matches(tokens, "^<.*>$"))
    spellings = tokens.take(marked)
    for bit, mark in enumerate(_MARKS):
        bits[marked[matches(spellings, f"[{mark}]")]] |= np.uint64(1 << bit)
    return bits


def _places(values: IntArray, among: IntArray) -> IntArray:
    """Where each value stands in `among`, or `len(among)`."""
    return to_numpy(pc.index_in(values, pa.array(among.astype(values.dtype))).fill_null(len(among)))


def _links(source: Field, target: Field, partners: IntArray) -> tuple[_Links, _Links]:
    rows = _sample(source, target, partners)
    source_tokens, source_rows, source_ranks = _common_tokens(source, rows)
    target_tokens, target_rows, target_ranks = _common_tokens(target, partners[rows])
    # Each token of a source meets each token of its target.
    sizes = np.bincount(target_rows, minlength=len(rows))
    meetings = np.repeat(source_ranks * _TOKENS, sizes[source_rows])
    meetings += target_ranks[spans(offsets_of(sizes)[source_rows], sizes[source_rows])]
    meetings, counts = np.unique(meetings, return_counts=True)
    ours, theirs = np.divmod(meetings[counts >= _LEAST_MEETINGS], _TOKENS)
    both = counts[counts >= _LEAST_MEETINGS] / len(rows)
    p, q = np.bincount(source_ranks)[ours] / len(rows), np.bincount(target_ranks)[theirs] / len(rows)
    correlations = (both - p * q) / np.sqrt(p * (1 - p) * q * (1 - q) + 1e-12)
    strong = (correlations >= _LEAST_CORRELATION) & (correlations * np.sqrt(len(rows)) >= _SIGMAS)
    order = np.argsort(-correlations, kind="stable")[: np.count_nonzero(strong)]
    best = order[np.unique(ours[order], return_index=True)[1]]
    # Bits are dealt out from the commonest token on, so that no two common ones share a bit.
    linked, numbers = np.unique(theirs[best], return_inverse=True)
    bits = np.uint64(1) << (len(_MARKS) + np.arange(len(linked)) % _LINK_BITS).astype(np.uint64)
    return _Links(source_tokens[ours[best]], bits[numbers]), _Links(target_tokens[linked], bits)


def _sample(source: Field, target: Field, partners: IntArray) -> IntArray:
    rows = np.random.default_rng(0).choice(len(source), min(len(source), _SAMPLE_ROWS), replace=False)
    pairs = source.lengths[rows].astype(np.int64) * target.lengths[partners[rows]]
    short = pairs <= _SAMPLE_PAIRS // 100
    return rows[short][np.cumsum(pairs[short]) <= _SAMPLE_PAIRS]


def _common_tokens(field: Field, rows: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """The commonest tokens of these rows; and, in order of rows, each row and rank that occur together."""
    values = field.flat(rows)
    tokens, counts = np.unique(values, return_counts=True)
    tokens = tokens[np.argsort(-counts, kind="stable")[: min(_TOKENS, (counts >= _LEAST_MEETINGS).sum())]]
    ranks = _places(values, tokens)
    keys = np.repeat(np.arange(len(rows)) * _TOKENS, field.lengths[rows]) + ranks
    keys = np.sort(keys[ranks < len(tokens)])
    holders, ranks = np.divmod(keys[np.diff(keys, prepend=-1) > 0].astype(np.int32), _TOKENS)
    return tokens, holders, ranks
