"""The passages of benchmarks that show a leak, and the search for them in other text.

Words are counted in the benchmark, but only their letters are compared. So a passage is found however a row
spaces and punctuates it. At each word of a row, the next few letters are looked up; where a passage opens
with those, all its letters are compared by their hash.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.checks.copies import first_equal
from loaders.checks.row_texts import STEP_BYTES
from loaders.checks.words import OPENING, WORD, Words
from loaders.core.arrays import (
    Array,
    BoolArray,
    HashArray,
    IntArray,
    mix,
    offsets_of,
    row_blocks,
    spans,
    to_numpy,
)
from loaders.io.tasks import Runner

#: In words: a run that shows a leak; a whole text that does; and an item that does if it is all of a text.
RUN, WHOLE, ALONE = 13, 8, 4
# An item of fewer words than `WHOLE` counts whole too if they are long: so many words, and bytes.
_LONG_WORDS = 6, 36
# Anybody may count from 1 to 13.
_MOST_NUMBERS = 0.75
# `WHOLE` words are an instruction if so many different texts hold them.
_MANY_TEXTS = 10
# Several questions may be about one text. So an equal text needs this share of the items, within bounds.
_MANY_SHARE, _MANY_BOUNDS = 0.05, (10, 100)
# In a small benchmark, fewer will do.
_MOST_SHARE, _FEWEST = 0.25, 3
_NEARLY_ALL = 0.9
_PROBES = 3

#: `size` letters from the letter `start` of a text. One that must stand `alone` is too short to show more.
PASSAGE = np.dtype(
    [("opening", "u8"), ("hash", "u8"), ("text", "i4"), ("start", "i4"), ("size", "i4"), ("alone", "?")]
)
#: A stretch of a searched text's letters, and where it starts in the benchmarks' text `source`.
MATCH = np.dtype([("text", "i8"), ("start", "i8"), ("stop", "i8"), ("source", "i8"), ("source_start", "i8")])


class Items(NamedTuple):
    """The texts of one benchmark, each with the number of its item."""

    texts: pa.Array
    items: IntArray


class _Common(NamedTuple):
    """The phrases of `WHOLE` words that many items share, in order, and how many items each is in."""

    hashes: HashArray
    counts: Array


@dataclass(frozen=True, eq=False)
class PassageIndex:
    #: Each distinct opening and size, in order.
    openings: HashArray
    sizes: IntArray
    #: Each distinct passage in the order of its hash, with the first text that has it.
    hashes: HashArray
    texts: IntArray
    starts: IntArray
    alone: BoolArray

    @classmethod
    def of(cls, benchmarks: Sequence[Array], firsts: IntArray) -> PassageIndex:
        """From each benchmark's `PASSAGE`s. Its texts are numbered on from its place in `firsts`."""
        passages = np.concatenate(benchmarks)
        passages["text"] += np.repeat(firsts, list(map(len, benchmarks)))
        order = np.argsort(passages["alone"], kind="stable")
        order = order[_are_first(passages["hash"][order])]
        order = order[np.argsort(passages["hash"][order])]
        probes = order[
            _are_first(passages["opening"][order] + mix(passages["size"][order].astype(np.uint64)))
        ]
        probes = probes[np.argsort(passages["opening"][probes])]
        return cls(
            passages["opening"][probes],
            passages["size"][probes],
            *(passages[name][order] for name in ("hash", "text", "start", "alone")),
        )


class Search:
    """An index with a Bloom filter of its openings, which is quicker to build than to send."""

    def __init__(self, index: PassageIndex) -> None:
        self._index = index
        self._bits = min(max((8 * len(index.openings)).bit_length(), 10), 26)
        self._filter = np.zeros(1 << self._bits, bool)
        for probe in range(_PROBES):
            self._filter[self._slots(index.openings, probe)] = True

    def matches(self, texts: pa.Array) -> Array:
        """Each `MATCH`, in order. Passages that overlap in both texts make one."""
        index, words = self._index, Words.of(texts)
        letters = words.letters()
        at, probes = self._openings_found(letters.openings(letters.offsets[:-1]))
        owners = words.firsts.searchsorted(at, "right") - 1
        edges = letters.offsets[words.firsts]
        starts = letters.offsets[at]
        stops = starts + index.sizes[probes]
        is_edge = np.zeros(len(letters.octets), bool)
        is_edge[letters.offsets if len(at) else 0] = True
        fits = (stops <= edges[owners + 1]) & is_edge.take(stops, mode="clip")
        owners, starts, stops = owners[fits], starts[fits], stops[fits]
        hashes = letters.hashes(starts, stops)
        passages = index.hashes.searchsorted(hashes).clip(max=len(index.hashes) - 1)
        is_all = (starts == edges[owners]) & (stops == edges[owners + 1])
        found = (index.hashes[passages] == hashes) & (is_all | ~index.alone[passages])
        matches = np.zeros(np.count_nonzero(found), MATCH)
        matches["text"] = owners[found]
        matches["start"], matches["stop"] = (starts - edges[owners])[found], (stops - edges[owners])[found]
        matches["source"], matches["source_start"] = (
            index.texts[passages[found]],
            index.starts[passages[found]],
        )
        return _merged(matches)

    def _openings_found(self, openings: HashArray) -> tuple[IntArray, IntArray]:
        """Pairs of a place among `openings`, and one of the index that is equal."""
        at = np.flatnonzero(self._filter.take(self._slots(openings, 0)))
        for probe in range(1, _PROBES):
            at = at[self._filter.take(self._slots(openings[at], probe))]
        firsts = self._index.openings.searchsorted(openings[at])
        counts = self._index.openings.searchsorted(openings[at], "right") - firsts
        return np.repeat(at, counts), spans(firsts, counts)

    def _slots(self, openings: HashArray, probe: int) -> IntArray:
        hashes = mix(openings + np.uint64(probe)) if probe else openings
        return (hashes >> np.uint64(64 - self._bits)).view(np.int64)


def passages_of(benchmark: Items, runner: Runner) -> Array:
    """Every `PASSAGE` of a benchmark that shows a leak."""
    codes = to_numpy(pc.dictionary_encode(benchmark.texts).indices).astype(np.int64)
    _, kept = np.unique(codes, return_index=True)
    texts, (holders, many) = benchmark.texts.take(kept), _holders(codes, benchmark.items)
    sizes = to_numpy(pc.binary_length(benchmark.texts))
    longest = np.zeros(benchmark.items.max(initial=0) + 1, np.int64)
    np.maximum.at(longest, benchmark.items, sizes)
    is_main = np.bincount(codes, sizes == longest[benchmark.items], len(kept)) > 0
    blocks, label = list(row_blocks(sizes[kept], STEP_BYTES)), "Reading the benchmarks"

    def pieces(block: slice) -> pa.Array:
        return pa.concat_arrays([texts[block]])  # A slice would be pickled with all of its array.

    hashes, owners = [np.zeros(0, np.uint64)], [np.zeros(0, np.int64)]
    for block, own in zip(blocks, runner.map(_phrases, map(pieces, blocks), label), strict=True):
        hashes.append(own[0])
        owners.append(own[1] + block.start)
    common = _common(np.concatenate(hashes), np.concatenate(owners), benchmark.items[kept], holders, many)
    tasks = ((pieces(block), is_main[block], holders[block] >= many) for block in blocks)
    found = list(runner.map(partial(_passages, common), tasks, label, total=len(blocks)))
    for block, passages in zip(blocks, found, strict=True):
        passages["text"] = kept[passages["text"] + block.start]
    return np.concatenate([np.zeros(0, PASSAGE), *found])


def _holders(codes: IntArray, items: IntArray) -> tuple[IntArray, float]:
    """How many different items have each distinct text, and how many are many."""
    keys = np.zeros(items.max(initial=0) + 1, np.uint64)
    np.add.at(keys, items, mix(codes.astype(np.uint64) + np.uint64(1)))
    counted = _are_first(keys) & (keys != 0)
    once = counted[items] & _are_first(codes * len(keys) + items)
    count = np.count_nonzero(counted)
    many = min(np.clip(_MANY_SHARE * count, *_MANY_BOUNDS), max(_MOST_SHARE * count, _FEWEST))
    return np.bincount(codes[once], minlength=codes.max(initial=-1) + 1), float(many)


def _common(hashes: HashArray, texts: IntArray, items: IntArray, holders: IntArray, many: float) -> _Common:
    """Each of the phrases' `hashes` stands in one of `texts`."""
    once = _are_first(hashes + mix(items[texts].astype(np.uint64)))
    hashes, groups = hashes[once], first_equal(hashes[once])
    counts = np.bincount(groups, holders[texts[once]])
    common = np.flatnonzero((np.bincount(groups) >= _MANY_TEXTS) | (counts >= many))
    common = common[np.argsort(hashes[common])]
    return _Common(hashes[common], counts[common])


class _Measured:
    """The words of some texts of a benchmark, and how far so many of them reach."""

    def __init__(self, texts: pa.Array) -> None:
        self.words = Words.of(texts)
        self.letters, self.weights = self.words.letters(), offsets_of(self.words.weights())
        self.owners = np.repeat(np.arange(len(texts)), self.words.counts)

    def runs(self, count: int, ends: IntArray, least_bytes: int = 0) -> tuple[IntArray, IntArray]:
        """The first word and the stop of each run of `count` words. One from word i must end by `ends[i]`."""
        stops = np.arange(len(self.words)) + count
        for sums, least in ((self.weights, count * WORD), (self.letters.offsets, least_bytes)):
            short = np.flatnonzero(sums.take(stops, mode="clip") - sums[:-1] < least)
            stops[short] = np.maximum(stops[short], sums.searchsorted(sums[short] + least))
        firsts = np.flatnonzero(stops <= ends)
        return firsts, stops[firsts]

    def phrases(self) -> tuple[IntArray, IntArray, HashArray]:
        firsts, stops = self.runs(WHOLE, self.words.firsts[1:][self.owners])
        return firsts, stops, self.letters.hashes(self.letters.offsets[firsts], self.letters.offsets[stops])

    def reach(self, firsts: IntArray, stops: IntArray, count: int, least_bytes: int = OPENING) -> BoolArray:
        """Which stretches have `count` words. One with fewer bytes than an opening cannot be looked up."""
        is_long = self.letters.offsets[stops] - self.letters.offsets[firsts] >= least_bytes
        return np.asarray(is_long & (self.weights[stops] - self.weights[firsts] >= count * WORD))

    def passages(self, firsts: IntArray, stops: IntArray, alone: bool = False) -> Array:
        offsets, passages = self.letters.offsets, np.zeros(len(firsts), PASSAGE)
        starts, owners = offsets[firsts], self.owners[firsts]
        passages["opening"] = self.letters.openings(starts)
        passages["hash"] = self.letters.hashes(starts, offsets[stops])
        passages["text"], passages["start"] = owners, starts - offsets[self.words.firsts[owners]]
        passages["size"], passages["alone"] = offsets[stops] - starts, alone
        return passages


def _phrases(texts: pa.Array) -> tuple[HashArray, IntArray]:
    measured = _Measured(texts)
    firsts, _, hashes = measured.phrases()
    return hashes, measured.owners[firsts]


def _passages(common: _Common, task: tuple[pa.Array, BoolArray, BoolArray]) -> Array:
    """With each text comes whether it is the longest of an item, and whether many items have it."""
    texts, is_main, is_common = task
    measured = _Measured(texts)
    words = measured.words
    is_shared, is_instruction = _shared_words(measured, common)
    cuts = _cuts(words, is_shared)
    firsts, stops = measured.runs(RUN, np.repeat(cuts[1:], np.diff(cuts)) * ~is_shared, OPENING)
    numbers = offsets_of(words.are_numbers())
    wordy = numbers[stops] - numbers[firsts] <= _MOST_NUMBERS * (stops - firsts)
    firsts, stops = firsts[wordy], stops[wordy]
    found, own_words = [measured.passages(firsts, stops)], offsets_of((~is_shared).view(np.int8))
    # A text without a run counts whole, less what it shares with many.
    for ends in (cuts, _cuts(words, is_instruction)):
        is_own = (np.diff(firsts.searchsorted(ends)) == 0) & (np.diff(own_words[ends]) > 0)
        short = np.flatnonzero(is_own & measured.reach(ends[:-1], ends[1:], WHOLE))
        found.append(measured.passages(ends[short], ends[short + 1]))
    # What is left are shorter texts, and those that fill a few words into a template.
    left = ~is_common
    for passages in found:
        left[passages["text"]] = False
    firsts, stops = words.firsts[:-1], words.firsts[1:]
    whole = left & measured.reach(firsts, stops, WHOLE)
    whole |= left & is_main & measured.reach(firsts, stops, *_LONG_WORDS)
    alone = left & ~whole & is_main & measured.reach(firsts, stops, ALONE)
    found.append(measured.passages(firsts[whole], stops[whole]))
    found.append(measured.passages(firsts[alone], stops[alone], alone=True))
    return np.concatenate(found)


def _shared_words(measured: _Measured, common: _Common) -> tuple[BoolArray, BoolArray]:
    """The words of common phrases; and the same but for those that only often follow one, such as "What"."""
    most, is_instruction = np.zeros(len(measured.words)), np.zeros(len(measured.words), bool)
    if len(common.hashes):
        firsts, stops, hashes = measured.phrases()
        at = common.hashes.searchsorted(hashes).clip(max=len(common.hashes) - 1)
        found = common.hashes[at] == hashes
        firsts, sizes, counts = firsts[found], (stops - firsts)[found], common.counts[at[found]]
        np.maximum.at(most, spans(firsts, sizes), np.repeat(counts, sizes))
        is_core = counts >= _NEARLY_ALL * np.maximum(most[firsts], most[firsts + sizes - 1])
        is_instruction[spans(firsts[is_core], sizes[is_core])] = True
    return most > 0, is_instruction


def _cuts(words: Words, is_marked: BoolArray) -> IntArray:
    """Where a text begins or ends, or a stretch of marked words does."""
    is_cut = np.diff(is_marked, prepend=False, append=False)
    is_cut[words.firsts] = True
    return np.flatnonzero(is_cut)


def _merged(matches: Array) -> Array:
    shifts = matches["source_start"] - matches["start"]
    order = np.lexsort((matches["start"], shifts, matches["source"], matches["text"]))
    matches, shifts = matches[order], shifts[order]
    begins = np.ones(len(matches), bool)
    begins[1:] = matches["start"][1:] > matches["stop"][:-1]
    for column in (matches["text"], matches["source"], shifts):
        begins[1:] |= column[1:] != column[:-1]
    merged = matches[begins]
    merged["stop"] = np.maximum.reduceat(matches["stop"], np.flatnonzero(begins))
    return merged


def _are_first(keys: IntArray) -> BoolArray:
    return np.asarray(first_equal(keys) == np.arange(len(keys)))
