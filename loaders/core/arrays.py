"""Array types, and the index arithmetic of ragged data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

Array = NDArray[Any]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
HashArray = NDArray[np.uint64]

#: The Arrow type of all our text: its 64-bit offsets put no limit on a column's size.
TEXT = pa.large_string()


def offsets_of(lengths: IntArray) -> IntArray:
    """Where rows begin when laid end to end, and where the last one ends: [2, 3] gives [0, 2, 5]."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: IntArray, lengths: IntArray) -> IntArray:
    """The ranges `start .. start + length`, joined: starts [5, 0] and lengths [2, 1] give [5, 6, 0]."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def positions(lengths: IntArray) -> IntArray:
    """Each value's place in its row: lengths [2, 3] give [0, 1, 0, 1, 2]."""
    return spans(np.zeros(len(lengths), np.int64), lengths)


def sum_rows(values: Array, lengths: IntArray) -> Array:
    """The sum of each row of flat integer or boolean `values`; 0 for an empty row."""
    sums, filled = np.zeros(len(lengths), np.uint64 if values.dtype == np.uint64 else np.int64), lengths > 0
    offsets = offsets_of(lengths)
    sums[filled] = np.add.reduceat(values[: offsets[-1]], offsets[:-1][filled], dtype=sums.dtype)
    return sums


def row_blocks(lengths: IntArray, size: int) -> Iterator[slice]:
    """Runs of whole rows that hold about `size` values each, to bound the memory of a pass."""
    offsets = offsets_of(lengths)
    start = 0
    while start < len(lengths):
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + size, side="right")) - 1)
        yield slice(start, stop)
        start = stop


def mix(hashes: HashArray) -> HashArray:
    """SplitMix64's finaliser. Review files and loader states store its results, so it must never change."""
    hashes = (hashes ^ (hashes >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    hashes = (hashes ^ (hashes >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return hashes ^ (hashes >> np.uint64(31))


def digest_of(numbers: Array) -> str:
    """The same on every processor. A mapped array is not copied for it."""
    return xxhash.xxh3_64_hexdigest(np.ascontiguousarray(numbers, numbers.dtype.newbyteorder("<")).data)


def combined(*keys: Array) -> HashArray:
    """One hash of several, in their order."""
    hashes = np.zeros(len(keys[0]), np.uint64)
    for key in keys:
        hashes = mix(hashes * np.uint64(3) + key.astype(np.uint64))
    return hashes


def is_among(values: Array, others: Array) -> BoolArray:
    """As `np.isin`, but by a hash table: sorting a million hashes takes far longer."""
    return to_numpy(pc.is_in(pa.array(values), pa.array(others.astype(values.dtype))))


def to_numpy(array: pa.Array) -> Array:
    """An Arrow array without nulls as NumPy, copied only where its type needs it."""
    return np.asarray(array.to_numpy(zero_copy_only=False))


def as_lines(*columns: pa.Array) -> bytes:
    """The bytes of a file with a line for each row, and a TAB between columns."""
    rows = pc.binary_join_element_wise(*columns, pa.scalar("\t", TEXT))
    whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(rows)], rows), pa.scalar("\n", TEXT))
    return bytes(whole[0].as_buffer()) + b"\n" if len(rows) else b""


def is_empty(texts: pa.Array) -> BoolArray:
    return np.asarray(to_numpy(pc.binary_length(texts)) == 0)


def matches(texts: pa.Array, pattern: str, ignore_case: bool = False) -> BoolArray:
    """Which texts hold the regular expression. A null holds none."""
    return to_numpy(pc.match_substring_regex(texts, pattern, ignore_case=ignore_case).fill_null(False))


def without_zero_fractions(texts: pa.Array) -> pa.Array:
    """Ids such as "7.0" as "7". One missing id makes pandas write all the others as floats."""
    return pc.replace_substring_regex(texts, r"^(-?[0-9]+)\.0+$", r"\1")


def clipped_ids(values: list[int] | IntArray) -> IntArray:
    """As int32. A larger value stays out of any vocabulary's range rather than wrapping into it."""
    return np.array(values, np.int64).clip(-(2**31), 2**31 - 1).astype(np.int32)
