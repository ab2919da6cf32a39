"""Build a subword vocabulary from the counts of runs, with the result of tensor2tensor's algorithm.

That algorithm, at a threshold m, does four rounds of: segment every run; credit the run's count to every
substring that starts where a piece starts; then, longest first, keep each substring that has at least m
and take its count from its prefixes. Listing those substrings costs the square of a run's length.

Here all suffixes go into one trie, once. A round puts the counts on its leaves and lets them flow
towards the root, and a node that collects at least m keeps them and becomes a piece.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import Array, BoolArray, IntArray, offsets_of, to_numpy
from loaders.tokenizers.subword import ESCAPE_CHARACTERS, escape

RESERVED = ("<pad>", "<EOS>")

#: A longer run is learnt from in parts of this length, so no piece is longer.
LONGEST_PIECE = 200
#: Distinct runs are sampled down to this many characters, since the trie takes about 100 bytes for each.
MOST_CHARACTERS = 8_000_000

_ROUNDS = 4
_HIGHEST_THRESHOLD = 1000


def build_subwords(
    runs: pa.Array, counts: IntArray, size: int, report: Callable[[int], None] = lambda tries: None
) -> list[str]:
    """About `size` pieces for distinct `runs` that were seen `counts` times."""
    texts = runs.to_pylist()
    seen = np.flatnonzero(np.bincount(_code_points("".join(texts))))
    alphabet = ESCAPE_CHARACTERS.union(map(chr, seen.tolist()), *RESERVED) - {"\n"}
    trie = _Trie.of([escape(text, alphabet) for text in texts], counts, sorted(alphabet))
    reachable = size >= len(RESERVED) + len(alphabet)

    builds = enumerate(_search(trie, size, reachable), 1)
    _, best = next(builds)
    for tries, build in builds:
        report(tries)
        if abs(build.size - size) < abs(best.size - size):
            best = build
    pieces = map(trie.spell, best.nodes.tolist())
    return [*RESERVED, *(piece for _, piece in sorted(zip(best.counts.tolist(), pieces, strict=True))[::-1])]


def thinned(runs: pa.Array, counts: IntArray) -> tuple[pa.Array, IntArray]:
    """Few enough runs to build from. With step 4, a quarter of those seen once stay, and count as 4."""
    lengths = to_numpy(pc.utf8_length(runs)) + 1
    step, kept = 1, np.ones(len(counts), np.bool_)
    while lengths[kept].sum() > MOST_CHARACTERS:
        step += max(1, step // 2)
        kept = np.diff(offsets_of(counts) // step) > 0
    return runs.filter(kept), np.maximum(counts[kept], step)


def _search(trie: _Trie, size: int, reachable: bool) -> Iterator[_Build]:
    """Bisect the threshold until a build is within 1% of `size`."""
    low, high = 1, _HIGHEST_THRESHOLD
    ceiling = high
    while True:
        threshold = (low + high) // 2
        yield (build := trie.build(threshold))
        if abs(build.size - size) * 100 < size:
            return
        if threshold == ceiling and build.size > size and reachable:
            # tensor2tensor gives up here, and so misses a small size for a large corpus.
            high = ceiling = 16 * ceiling
        if low >= high or threshold < 2:
            return
        low, high = (threshold + 1, high) if build.size > size else (low, threshold - 1)


@dataclass(frozen=True)
class _Build:
    nodes: IntArray
    counts: Array

    @property
    def size(self) -> int:
        return len(RESERVED) + len(self.nodes)


@dataclass(frozen=True)
class _Trie:
    """All suffixes of all runs. Nodes are numbered level by level, and level 0 is the alphabet.

    A branch that only one suffix takes is a single node, however long.
    """

    #: The alphabet, and then the runs end to end.
    text: str
    #: Where each level's nodes begin, and where the last level's end.
    levels: list[int]
    #: For each node: its parent, and where in `text` it is spelt.
    parents: IntArray
    places: IntArray
    lengths: IntArray
    #: For each place in `text`: the node of the suffix that starts there, and its run's count.
    leaves: IntArray
    weights: Array
    #: Where each run starts and stops in `text`.
    starts: IntArray
    stops: IntArray

    @classmethod
    def of(cls, runs: list[str], counts: IntArray, alphabet: list[str]) -> _Trie:
        text, width = "".join(chain(alphabet, runs)), len(alphabet)
        points = _code_points(text)
        letters = np.searchsorted(points[:width], points).astype(np.int32)
        run_lengths = np.fromiter(map(len, runs), np.int64, len(runs))
        edges = width + offsets_of(run_lengths)
        cuts = [
            np.arange(edges[at], edges[at + 1], LONGEST_PIECE)
            for at in np.flatnonzero(run_lengths > LONGEST_PIECE)
        ]
        edges = np.unique(np.concatenate([edges, *cuts])).astype(np.int32)
        weights = np.concatenate([np.zeros(width), np.repeat(counts.astype(np.float64), run_lengths)])

        first = np.arange(width, dtype=np.int32)
        parents, places, lengths, levels = [first], [first], [np.ones(width, np.int32)], [0, width]
        leaves = letters.copy()
        at = np.arange(width, len(text), dtype=np.int32)
        left = np.repeat(edges[1:], np.diff(edges)) - at
        for depth in range(1, LONGEST_PIECE):
            at, left = at[left > depth], left[left > depth]
            if not len(at):
                break
            keys = leaves[at].astype(np.int64) * width + letters[at + depth]
            keys, one, which, shared = np.unique(
                keys, return_index=True, return_inverse=True, return_counts=True
            )
            parents.append((keys // width).astype(np.int32))
            places.append(at[one])
            lengths.append(np.where(shared == 1, left[one], depth + 1))
            leaves[at] = levels[-1] + which
            levels.append(levels[-1] + len(keys))
            left[shared[which] == 1] = 0
        nodes = (np.concatenate(column) for column in (parents, places, lengths))
        return cls(
            text, levels, next(nodes), next(nodes), next(nodes), leaves, weights, edges[:-1], edges[1:]
        )

    def spell(self, node: int) -> str:
        return self.text[self.places[node] : self.places[node] + self.lengths[node]]

    def build(self, threshold: int) -> _Build:
        counts, kept = self._flow(slice(None), threshold)
        for _ in range(_ROUNDS - 1):
            counts, kept = self._flow(self._piece_starts(kept), threshold)
        return _Build(np.flatnonzero(kept), counts[kept])

    def _flow(self, starts: slice | BoolArray, threshold: int) -> tuple[Array, BoolArray]:
        """Each node's count once longer pieces have taken theirs, and which nodes are pieces."""
        counts = np.bincount(self.leaves[starts], self.weights[starts], len(self.parents))
        for level in range(len(self.levels) - 2, 0, -1):
            above, begin, end = self.levels[level - 1 : level + 2]
            passed = np.where(counts[begin:end] < threshold, counts[begin:end], 0)
            counts[above:begin] += np.bincount(self.parents[begin:end] - above, passed, begin - above)
        kept = counts >= threshold
        kept[: self.levels[1]] = True
        return counts, kept

    def _piece_starts(self, kept: BoolArray) -> BoolArray:
        """Where pieces start when every run is covered from the left by the longest of `kept`."""
        longest = self.lengths.copy()
        for begin, end in pairwise(self.levels[1:]):
            longest[begin:end] = np.where(
                kept[begin:end], longest[begin:end], longest[self.parents[begin:end]]
            )
        marks = np.zeros(len(self.text), np.bool_)
        at, stops = self.starts, self.stops
        while len(at):
            marks[at] = True
            at = at + longest[self.leaves[at]]
            at, stops = at[at < stops], stops[at < stops]
        return marks


def _code_points(text: str) -> IntArray:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")
