"""Split text on whitespace and number its words. This is the hot loop of reading text.

Most words fit in eight bytes, and so in one integer. Numbering integers is several times quicker than
numbering strings, which is left for the longer words. Arrow's own `ascii_split_whitespace` and
`dictionary_encode` give the same ids, but take 1.3 to 1.4 times as long on English.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Field
from loaders.core.arrays import TEXT, Array, IntArray, offsets_of, row_blocks, to_numpy

# UTF-8 never holds the bytes FF and FE. FF fills up a short word; FE leads the number of a long one.
_FILL = np.array([~((1 << 8 * size) - 1) & (1 << 64) - 1 for size in range(9)], np.uint64)
_LONG = 0xFE
_BLOCK_BYTES = 1 << 18  # Temporaries of this size stay in the processor's cache.


def split_words(texts: pa.Array) -> Field:
    """Split on ASCII whitespace only: a no-break space stays inside its word."""
    blocks = list(row_blocks(to_numpy(pc.binary_length(texts)), _BLOCK_BYTES)) or [slice(0, 0)]
    keys, long, lengths = zip(*(_keys(texts[rows]) for rows in blocks), strict=True)
    words, long_words = np.concatenate(keys), pc.dictionary_encode(pa.concat_arrays(long))
    words[words == _LONG] |= to_numpy(long_words.indices).astype(np.uint64) << np.uint64(8)
    encoded = pc.dictionary_encode(pa.array(words))
    symbols = _spell(to_numpy(encoded.dictionary), long_words.dictionary)
    return Field.from_lengths(to_numpy(encoded.indices), np.concatenate(lengths), token_table=symbols)


def _keys(texts: pa.Array) -> tuple[Array, pa.Array, IntArray]:
    """Each word as an integer, the words too long for one, and the number of words in each text."""
    octets, rows = _spaced(texts)
    filled = (octets != 32) & (octets - np.uint8(9) > 4)
    edges = np.flatnonzero(filled[1:] != filled[:-1]) + 1
    starts, sizes = edges[0::2], edges[1::2] - edges[0::2]
    keys = np.ndarray(len(octets) - 7, "<u8", octets, strides=1)[starts] | _FILL.take(sizes, mode="clip")
    long = np.flatnonzero(sizes > 8)
    keys[long] = _LONG
    return keys, _texts(octets, edges).take(2 * long), np.diff(starts.searchsorted(rows))


def _spaced(texts: pa.Array) -> tuple[Array, IntArray]:
    """The texts' bytes with a space before each and eight after the last, and where each text begins."""
    parts = pa.concat_arrays([pa.array([""], TEXT), texts, pa.array([" " * 7], TEXT)])
    joined = pc.binary_join(pa.LargeListArray.from_arrays([0, len(parts)], parts), pa.scalar(" ", TEXT))
    return np.frombuffer(joined[0].as_buffer(), np.uint8), offsets_of(to_numpy(pc.binary_length(texts)) + 1)


def _texts(octets: Array, offsets: IntArray) -> pa.Array:
    offsets = offsets if len(offsets) else np.zeros(1, np.int64)
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(octets)])


def _spell(keys: Array, long_words: pa.Array) -> pa.Array:
    octets = keys.view(np.uint8).reshape(-1, 8)
    is_long = octets[:, 0] == _LONG
    used = (octets != 0xFF) & ~is_long[:, None]
    short_words = _texts(octets[used], offsets_of(used.sum(axis=1)))
    order = np.where(is_long, len(keys) + (keys >> np.uint64(8)).astype(np.int64), np.arange(len(keys)))
    return pa.concat_arrays([short_words, long_words]).take(order)
