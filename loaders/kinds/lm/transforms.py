"""Rows to sequences: short ones joined, and long ones cut into windows.

Both only move the edges in the one stream of tokens. With `window=2`, the targets `a b c <eos>` become
`a b` and `c <eos>`, whose inputs are `<eos> a` and `b c`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from loaders.core import Corpus, Field
from loaders.core.arrays import IntArray, offsets_of, positions
from loaders.kinds.lm.options import Options
from loaders.kinds.transforms import Transform, regroup


def transforms(options: Options) -> Iterator[Transform]:
    yield partial(sequences, min_length=options.min_length, window=options.window)


def sequences(corpus: Corpus, min_length: int, window: int | None) -> Corpus:
    """Rows are joined first, and then cut. Each sequence has the place of its first target."""
    targets, joins = corpus.fields["targets"], min_length > 2
    longest = int(targets.lengths.max(initial=0))
    if not len(corpus) or not (joins or longest > (window or longest)):
        return corpus
    offsets = offsets_of(targets.lengths)
    edges = _joined(offsets, min_length) if joins else offsets
    if window is not None:
        edges = _windows(edges, window)
    firsts = offsets.searchsorted(edges[:-1], side="right") - 1
    lasts = offsets.searchsorted(edges[1:], side="left") - 1
    if joins:
        targets = _side_by_side(corpus, offsets)
    # A row's text is not that of its windows, and would be copied for each of them.
    targets = replace(targets, raw=None, row_hashes=None)
    examples = regroup(replace(corpus, fields={"targets": targets}), firsts, lasts)
    starts = targets.starts[firsts] + edges[:-1] - offsets[firsts]
    return replace(examples, fields=with_inputs(replace(targets, starts=starts, lengths=np.diff(edges))))


def with_inputs(targets: Field) -> dict[str, Field]:
    # A row that is cut short has not ended, so truncation must not keep its separator.
    targets = replace(targets, end_marks=0)
    return {"inputs": replace(targets, starts=targets.starts - 1, raw=None), "targets": targets}


def _joined(offsets: IntArray, min_length: int) -> IntArray:
    """The edges of sequences that take whole rows until they reach `min_length`, with their first separator.

    The tail is kept.
    """
    following = np.searchsorted(offsets, offsets[:-1] + min(min_length - 1, int(offsets[-1])))
    firsts, row = [], 0
    while row < len(following):
        firsts.append(row)
        row = following.item(row)
    return offsets[[*firsts, len(following)]]


def _windows(edges: IntArray, window: int) -> IntArray:
    """`edges`, and a further one after every `window` tokens of each stretch."""
    window = min(window, int(edges[-1]))
    counts = -(-np.diff(edges) // window)
    return np.append(np.repeat(edges[:-1], counts) + positions(counts) * window, edges[-1])


def _side_by_side(corpus: Corpus, offsets: IntArray) -> Field:
    """The targets with nothing between their rows. They are copied only if rows were left out."""
    targets = corpus.fields["targets"]
    if np.array_equal(targets.starts, offsets[:-1] + targets.starts[0]):
        return targets
    separator = corpus.fields["inputs"].stored(0)[:1]
    values = np.concatenate([separator, *(block for _, block in targets.blocks())])
    return replace(targets, values=values, starts=offsets[:-1] + 1)
