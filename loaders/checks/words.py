"""The words of many texts at once, without their case and punctuation.

A word is a run of letters, digits and accents. In a script without spaces, each character is one.
"""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.checks.folding import plain_character
from loaders.core.arrays import (
    TEXT,
    Array,
    HashArray,
    IntArray,
    mix,
    offsets_of,
    positions,
    spans,
    sum_rows,
    to_numpy,
)
from loaders.core.languages import UNSPACED
from loaders.tokenizers.base import Characters

#: What a word weighs. The characters of some scripts are only a part of a word, and weigh less.
WORD = 4
#: How many bytes `Letters.openings` hashes.
OPENING = 24

#: Thai and Lao, Burmese, Khmer and kana: the first and the last code point, and a character's weight.
_LIGHT = ((0x0E00, 0x0EFF, 1), (0x1000, 0x109F, 1), (0x1780, 0x17FF, 1), (0x3040, 0x30FF, 2))
_ODD = np.uint64(0x9E3779B97F4A7C15)
_FEWEST_POWERS = 1 << 19
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


@dataclass(frozen=True, eq=False)
class Words:
    """Word i is `octets[starts[i] : starts[i] + sizes[i]]`. Text t has the words from `firsts[t]` on."""

    octets: Array
    is_letter: Array
    starts: IntArray
    sizes: IntArray
    firsts: IntArray

    @classmethod
    def of(cls, texts: pa.Array) -> Words:
        lists = pa.LargeListArray.from_arrays([0, len(texts)], texts)
        joined = pc.binary_join(lists, pa.scalar(" ", TEXT))[0].as_buffer()
        # The spaces at the end let eight bytes be read from any word's start.
        octets = np.full(1 + len(joined) + 8, ord(" "), np.uint8)
        octets[1:-8] = np.frombuffer(joined, np.uint8)
        offsets = offsets_of(to_numpy(pc.binary_length(texts)) + 1)
        if octets.max() > 127:
            octets, offsets = _fold_others(octets, offsets)
        octets = octets | (octets - ord("A") < 26).view(np.uint8) * np.uint8(32)
        is_letter = (octets - ord("a") < 26) | (octets - ord("0") < 10) | (octets > 127)
        edges = np.flatnonzero(is_letter[1:] != is_letter[:-1])
        starts = edges[::2] + 1
        return cls(octets, is_letter, starts, edges[1::2] - edges[::2], starts.searchsorted(offsets))

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def counts(self) -> IntArray:
        """How many words each text has."""
        return np.diff(self.firsts)

    def hashes(self) -> HashArray:
        hashes = _blocks(self.octets, self.starts)[:, 0] & _FIRST_BYTES.take(self.sizes, mode="clip")
        long = np.flatnonzero(self.sizes > 8)
        counts = (self.sizes[long] - 1) // 8
        steps = 8 * (positions(counts) + 1)
        rest = _blocks(self.octets, np.repeat(self.starts[long], counts) + steps)[:, 0]
        rest &= _FIRST_BYTES.take(np.repeat(self.sizes[long], counts) - steps, mode="clip")
        hashes[long] += sum_rows(mix(rest + steps.astype(np.uint64) * _ODD), counts)
        hashes *= _ODD
        hashes ^= hashes >> np.uint64(29)
        return hashes

    def weights(self) -> IntArray:
        weights = np.full(len(self), WORD)
        wide = np.flatnonzero(self.octets.take(self.starts) >= 0xE0)
        codes = _code_points(self.octets, self.starts[wide])
        for first, last, weight in _LIGHT:
            weights[wide[(first <= codes) & (codes <= last)]] = weight
        return weights

    def are_numbers(self) -> Array:
        return np.asarray(self.octets[self.starts] <= ord("9"))

    def letters(self) -> Letters:
        kept = self.octets.compress(self.is_letter)
        return Letters(np.concatenate([kept, np.zeros(OPENING, np.uint8)]), offsets_of(self.sizes))


@dataclass(frozen=True, eq=False)
class Letters:
    """Words end to end, so that "don't", "dont" and "do n't" are alike. Word i begins at `offsets[i]`."""

    octets: Array
    offsets: IntArray

    def openings(self, starts: IntArray) -> HashArray:
        """A hash of the `OPENING` bytes from each start."""
        first, *others = _blocks(self.octets, starts, OPENING).T
        hashes = first * _ODD
        for block in others:
            hashes ^= hashes >> np.uint64(29)
            hashes += block
            hashes *= _ODD
        return np.asarray(hashes)

    def hashes(self, starts: IntArray, stops: IntArray) -> HashArray:
        """A hash of each stretch of bytes. A long one costs no more than a short one."""
        octets, sizes = self.octets, stops - starts
        if sizes.sum() < len(octets) // 4:
            octets, starts = octets[spans(starts, sizes)], offsets_of(sizes)[:-1]
        # A polynomial hash: the difference of two running sums, moved back to the first power.
        powers, inverses = _powers(max(1 << len(octets).bit_length(), _FEWEST_POWERS))
        sums = np.zeros(len(octets) + 1, np.uint64)
        np.cumsum(octets * powers[: len(octets)], out=sums[1:])
        return mix((sums[starts + sizes] - sums[starts]) * inverses[starts])


def character_spans(texts: pa.Array, starts: IntArray, stops: IntArray) -> tuple[IntArray, IntArray]:
    """For one stretch of each text's `Letters`: the characters that it was made of."""
    characters = Characters().encode(texts)
    sizes = [len(_folded(each).replace(" ", "").encode()) for each in characters.token_table.to_pylist()]
    offsets = offsets_of(np.array(sizes, np.int64)[characters.flat()])
    before = offsets[characters.starts]
    firsts, ends = offsets.searchsorted(before + starts, "right") - 1, offsets.searchsorted(before + stops)
    return firsts - characters.starts, ends - characters.starts


@cache
def _folded(character: str) -> str:
    plain = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain_character(character))
    return f" {plain} " if UNSPACED.match(plain) else plain


def _fold_others(octets: Array, offsets: IntArray) -> tuple[Array, IntArray]:
    """Fold the characters that are not ASCII, each distinct one once. `offsets` move along."""
    leads = np.flatnonzero(octets >= 0xC0)
    sizes = 2 + (octets[leads] >= 0xE0).astype(np.int64) + (octets[leads] >= 0xF0)
    codes = pc.dictionary_encode(pa.array(_code_points(octets, leads)))
    table = pa.array(
        [_folded(chr(code)).encode() for code in codes.dictionary.to_pylist()], pa.large_binary()
    )
    # The pieces take turns: what stands before a character, and the character.
    cuts = np.concatenate([[0], np.column_stack([leads, leads + sizes]).ravel(), [len(octets)]])
    buffers = [None, pa.py_buffer(cuts), pa.py_buffer(octets)]
    pieces = pa.Array.from_buffers(pa.large_binary(), len(cuts) - 1, buffers)
    order = np.arange(len(pieces))
    order[1::2] = len(pieces) + to_numpy(codes.indices)
    _, places, data = pa.concat_arrays([pieces, table]).take(order).buffers()
    moved = np.frombuffer(places, np.int64, len(cuts))
    homes = cuts.searchsorted(offsets, "right") - 1
    return np.frombuffer(data, np.uint8, int(moved[-1])), offsets + (moved - cuts)[homes]


def _code_points(octets: Array, leads: IntArray) -> IntArray:
    """Of the characters of two to four bytes that begin there."""
    first, *others = (octets[step:][leads].astype(np.int32) for step in range(4))
    second, third, fourth = (each & 63 for each in others)
    two = (first & 31) << 6 | second
    three = (two & 0x3FF) << 6 | third
    return np.where(first < 0xE0, two, np.where(first < 0xF0, three, (three & 0x7FFF) << 6 | fourth))


def _blocks(octets: Array, starts: IntArray, size: int = 8) -> HashArray:
    """For each start, the `size` bytes from there on, eight to a number."""
    windows = np.ndarray(len(octets) - size + 1, f"V{size}", octets, strides=(1,))
    return windows[starts].view("<u8").reshape(len(starts), size // 8)


@lru_cache(maxsize=2)
def _powers(count: int) -> tuple[HashArray, HashArray]:
    inverse = pow(int(_ODD), -1, 1 << 64)
    return np.full(count, _ODD).cumprod(), np.full(count, inverse, np.uint64).cumprod()
