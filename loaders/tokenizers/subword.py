"""Text to tensor2tensor subword ids.

Text is cut into *runs* that are all alphanumeric or all not: "Hi, you" gives "Hi", ", " and "you".
Each run is escaped, ended with "_", and covered from the left by the longest pieces that match.
`loaders.core.spelling` goes the other way.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError, Field, Vocab
from loaders.core.arrays import TEXT, BoolArray, IntArray, as_lines, offsets_of, spans, sum_rows, to_numpy
from loaders.core.spelling import is_alphanumeric, quote
from loaders.tokenizers.base import Tokenizer

#: What escapes are written with. Every alphabet holds these.
ESCAPE_CHARACTERS = frozenset("\\_u;0123456789")

_RUN = re.compile(r"[^\W_]+|[\W_]+")
_PREFIX = -1  # begins a piece, but is not one
_CACHED_RUNS = 1 << 18
_CACHED_LENGTH = 32  # longer runs, such as Chinese clauses, seldom come again


@dataclass(frozen=True)
class Subwords(Tokenizer):
    """Gives the ids of a subword vocabulary. `pieces` holds them one a line."""

    pieces: bytes
    file: str | None = None

    how = "into subwords"
    slow = True

    @classmethod
    def of(cls, vocab: Vocab) -> Subwords:
        return cls(as_lines(vocab.token_table), vocab.file)

    def encode(self, texts: pa.Array) -> Field:
        try:
            return Field.from_lengths(*_encoder(self.pieces).encode_rows(texts))
        except DataError as error:
            raise DataError(error.finding.message, self.file, code=error.code) from error


@lru_cache(maxsize=2)  # one for each side, so that a worker sets them up once and not for each chunk
def _encoder(pieces: bytes) -> SubwordEncoder:
    return SubwordEncoder(pieces.decode().split("\n")[:-1])


class SubwordEncoder:
    """Encodes with one vocabulary. A piece's id is its place in `pieces`."""

    def __init__(self, pieces: Iterable[str]) -> None:
        pieces = list(pieces)
        self._ids = {piece[:end]: _PREFIX for piece in pieces for end in range(1, len(piece))}
        # Reversed, so that a repeated piece keeps its first id.
        self._ids.update((piece, at) for at, piece in reversed(list(enumerate(pieces))))
        self._alphabet = (ESCAPE_CHARACTERS | set(chain.from_iterable(pieces))) - {"\n"}
        self._cache: dict[str, list[int]] = {}

    def encode(self, text: str) -> list[int]:
        """The ids of `text`, without EOS."""
        return list(chain.from_iterable(map(self._encode_run, cut_runs(text))))

    def encode_rows(self, texts: pa.Array) -> tuple[IntArray, IntArray]:
        """`encode` for a whole column: all ids end to end, and how many each row has."""
        runs, runs_per_row = cut_rows(texts)
        coded = pc.dictionary_encode(runs)
        encoded = list(map(self._encode_run, coded.dictionary.to_pylist()))
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
        table = np.fromiter(chain.from_iterable(encoded), np.int32, int(sizes.sum()))
        which = to_numpy(coded.indices)
        lengths = sizes[which]
        return table[spans(offsets_of(sizes)[which], lengths)], sum_rows(lengths, runs_per_row)

    def segment(self, escaped: str) -> list[int]:
        """The ids of the pieces that cover one escaped run."""
        find, size = self._ids.get, len(escaped)
        ids, start = [], 0
        while start < size:
            best, end = _PREFIX, start + 1
            stop = end
            while end <= size and (found := find(escaped[start:end])) is not None:
                if found != _PREFIX:
                    best, stop = found, end
                end += 1
            if best == _PREFIX:
                raise DataError(
                    f"The subword vocabulary has no piece for {quote(escaped[start])} alone, so it cannot "
                    f"spell {quote(escaped)}. Add that piece, or build the vocabulary again.",
                    code="bad-vocab",
                )
            ids.append(best)
            start = stop
        return ids

    def _encode_run(self, run: str) -> list[int]:
        ids = self._cache.get(run)
        if ids is None:
            ids = self.segment(escape(run, self._alphabet))
            if len(run) <= _CACHED_LENGTH and len(self._cache) < _CACHED_RUNS:
                self._cache[run] = ids
        return ids


def escape(run: str, alphabet: frozenset[str]) -> str:
    """A run as pieces spell it. Without é in the alphabet, "é" gives "\\233;_"."""
    run = run.replace("\\", "\\\\").replace("_", "\\u")
    if not alphabet.issuperset(run):
        run = "".join(c if c in alphabet else f"\\{ord(c)};" for c in run)
    return run + "_"


def cut_runs(text: str) -> list[str]:
    """The runs of `text`. A lone space between two words is implied, and left out."""
    runs = _RUN.findall(text)
    return [run for at, run in enumerate(runs) if run != " " or at in (0, len(runs) - 1)]


def cut_rows(texts: pa.Array) -> tuple[pa.Array, IntArray]:
    """`cut_runs` for a whole column: all runs end to end, and how many each row has."""
    texts = texts.cast(TEXT)
    if len(texts) == 0:
        return texts, np.zeros(0, np.int64)
    _, offsets, buffer = texts.buffers()
    rows = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    data = np.frombuffer(buffer or b"", np.uint8)[rows[0] : rows[-1]]
    rows = rows - rows[0]

    word = _alphanumeric_bytes(data)
    row_edge = np.zeros(len(data) + 1, np.bool_)
    row_edge[rows] = True
    edge = row_edge.copy()
    edge[1:-1] |= word[1:] != word[:-1]
    implied = (data == ord(" ")) & edge[:-1] & edge[1:] & ~row_edge[:-1] & ~row_edge[1:]

    starts = np.flatnonzero(edge[:-1] & ~implied)
    kept = data[~implied]
    # Between one run's start and the next lies at most one implied space, as the last byte.
    bounds = np.append(starts - np.cumsum(implied[starts - 1]), len(kept))
    runs = pa.Array.from_buffers(TEXT, len(starts), [None, pa.py_buffer(bounds), pa.py_buffer(kept)])
    return runs, np.diff(np.searchsorted(starts, rows))


def _alphanumeric_bytes(data: IntArray) -> BoolArray:
    """For each byte of UTF-8, whether the character that it belongs to is alphanumeric."""
    word = ((data | 32) - np.uint8(ord("a")) < 26) | (data - np.uint8(ord("0")) < 10)
    wide = np.flatnonzero(data >= 128)
    if len(wide):
        encoded = data[wide]
        codes = np.frombuffer(encoded.tobytes().decode().encode("utf-32-le"), "<u4")
        seen = np.flatnonzero(np.bincount(codes))
        table = np.zeros(seen[-1] + 1, np.bool_)
        table[seen] = [is_alphanumeric(chr(code)) for code in seen.tolist()]
        word[wide] = table[codes][np.cumsum(encoded >= 0xC0) - 1]
    return np.asarray(word)
