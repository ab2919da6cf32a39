"""From stretches of text to the tokens that touch them. Tokenizers 1.0 gives no offsets."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from loaders.core import Field, Vocab
from loaders.core.arrays import (
    TEXT,
    BoolArray,
    IntArray,
    offsets_of,
    positions,
    row_blocks,
    spans,
    sum_rows,
)
from loaders.core.spelling import piece_bytes
from loaders.tokenizers.base import Tokenizer

_BLOCK = 1 << 20  # characters that are encoded again at a time


def token_mask(
    tokenizer: Tokenizer, field: Field, texts: Sequence[str], stretches: Sequence[Sequence[tuple[int, int]]]
) -> BoolArray:
    """For each value of `field`, which encodes `texts`, whether it overlaps a stretch of its text."""
    rows = np.repeat(np.arange(len(texts)), 2 * np.fromiter(map(len, stretches), np.int64, len(texts)))
    places = np.array([edge for row in stretches for stretch in row for edge in stretch], np.int64)
    before, inside, known = _by_width(field, texts, rows, places)
    for block in row_blocks(places[others := np.flatnonzero(~known)], _BLOCK):
        at = others[block]
        before[at], inside[at] = _by_prefix(tokenizer, field, texts, rows[at], places[at])
    edges = offsets_of(field.lengths)[rows] + before
    starts, stops = edges[::2], edges[1::2] + inside[1::2]
    mask = np.zeros(field.lengths.sum(), bool)
    mask[spans(starts, np.maximum(stops - starts, 0))] = True
    return mask


def _by_width(
    field: Field, texts: Sequence[str], rows: IntArray, places: IntArray
) -> tuple[IntArray, BoolArray, BoolArray]:
    """How many tokens end by each place, and whether it lies inside the next.

    The third result says where that is known: in the rows whose tokens add up to their text, byte for byte.
    """
    widths = np.array(
        [len(piece_bytes(token, field.style)) for token in field.token_table.to_pylist()], np.int64
    )
    edges, firsts = offsets_of(widths[field.flat()]), offsets_of(field.lengths)
    whole = np.diff(edges[firsts]) == [len(text) if text.isascii() else len(text.encode()) for text in texts]
    pairs = zip(rows.tolist(), places.tolist(), strict=True)
    octets = np.array(
        [at if texts[row].isascii() else len(texts[row][:at].encode()) for row, at in pairs], np.int64
    )
    sought = edges[firsts[rows]] + octets
    found = edges.searchsorted(sought, side="right") - 1
    return found - firsts[rows], edges[found] != sought, whole[rows]


def _by_prefix(
    tokenizer: Tokenizer, field: Field, texts: Sequence[str], rows: IntArray, places: IntArray
) -> tuple[IntArray, BoolArray]:
    """The same where characters are dropped or added: the text up to a place has the same first tokens."""
    pairs = zip(rows.tolist(), places.tolist(), strict=True)
    begun = tokenizer.encode(pa.array((texts[row][:at] for row, at in pairs), TEXT))
    lengths = np.minimum(begun.lengths, field.lengths[rows])
    # Compared by id, since the spelling of an unknown token may depend on what follows it.
    vocab = tokenizer.vocab() or Vocab(field.token_table)
    own, whole = (
        vocab.lookup(each.token_table)[Field(each.values, starts, lengths).flat()]
        for each, starts in ((begun, begun.starts), (field, field.starts[rows]))
    )
    shared, differs = lengths.copy(), own != whole
    np.minimum.at(
        shared, np.repeat(np.arange(len(rows)), sum_rows(differs, lengths)), positions(lengths)[differs]
    )
    return shared, (shared < begun.lengths) & (shared < field.lengths[rows])
