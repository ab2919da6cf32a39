"""Which cells may hold one of many texts, in a time that does not grow with their number.

A regular expression for some hundred texts outgrows RE2's automaton, and is then a hundred times slower.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from loaders.core.arrays import TEXT, Array, BoolArray, HashArray, is_among, row_blocks

_WORD, _MOST_WORDS = 8, 4
_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_SIEVE_BITS = 20
_BLOCK_BYTES = 1 << 18


class Substrings:
    """Looks for the last bytes of each text, without whitespace. A text must have 8 other bytes."""

    def __init__(self, texts: Iterable[str]) -> None:
        ends = defaultdict[int, list[int]](list)
        for text in texts:
            data = np.frombuffer(text.encode(errors="replace"), np.uint8)
            data = data[data > ord(" ")]
            if words := min(len(data) // _WORD, _MOST_WORDS):
                ends[words].append(int(_window_hashes(data[-words * _WORD :], words)[0]))
        self._ends = {words: np.array(hashes, np.uint64) for words, hashes in ends.items()}

    def may_be_in(self, cells: pa.Array) -> BoolArray:
        """True for each cell that holds one of the texts, and for a few others."""
        found = np.zeros(len(cells), bool)
        if not len(cells) or not self._ends:
            return found
        cells = cells.cast(TEXT)
        _, offset_buffer, data_buffer = cells.buffers()
        offsets = np.frombuffer(offset_buffer, np.int64)[cells.offset : cells.offset + len(cells) + 1]
        data = np.frombuffer(data_buffer or b"", np.uint8)
        sieve = np.zeros(1 << _SIEVE_BITS, bool)
        for ends in self._ends.values():
            sieve[_slots(ends)] = True
        for rows in row_blocks(np.diff(offsets), _BLOCK_BYTES):
            start = offsets[rows.start]
            part = data[start : offsets[rows.stop]]
            kept = np.flatnonzero(part > ord(" "))
            for words, ends in self._ends.items():
                hashes = _window_hashes(part[kept], words)
                hits = np.flatnonzero(sieve[_slots(hashes)])
                hits = hits[is_among(hashes[hits], ends)]
                found[offsets.searchsorted(start + kept[hits], side="right") - 1] = True
        return found


def _window_hashes(data: Array, words: int) -> HashArray:
    """Of the `words` times 8 bytes that begin at each byte."""
    hashes = np.zeros(max(len(data) - words * _WORD + 1, 0), np.uint64)
    if len(hashes):
        for at in range(words):
            hashes += np.ndarray(len(hashes), "<u8", data, at * _WORD, (1,))
            hashes *= _FACTOR
    return hashes


def _slots(hashes: HashArray) -> Array:
    return (hashes >> np.uint64(64 - _SIEVE_BITS)).view(np.int64)
