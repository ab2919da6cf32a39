"""Subword encoding and vocabulary building, beside the algorithms written out plainly.

The plain versions are also what the tests compare ours with.
"""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.harness import Row, agree, best_time, speed_row
from loaders.core.arrays import TEXT, IntArray
from loaders.tokenizers.subword import SubwordEncoder
from loaders.tokenizers.subword_builder import build_subwords

_LINES, _WORDS, _PIECES = 100_000, 30_000, 8000
_CHUNK_LINES = 8000
_ESCAPES = "\\_u;0123456789"


def run(scratch: Path, data: Path | None) -> list[Row]:
    lines = _made_up_text()
    counts = Counter(chain.from_iterable(map(plain_runs, lines)))
    runs, frequencies = pa.array(list(counts), TEXT), np.array(list(counts.values()))
    our_build, pieces = best_time(lambda: build_subwords(runs, frequencies, _PIECES))
    their_build, plain_pieces = best_time(lambda: plain_build(counts, _PIECES), repeats=1)
    agree(pieces == plain_pieces, "subword vocabularies")

    def encode() -> IntArray:
        encoder = SubwordEncoder(pieces)
        chunks = (pa.array(lines[at : at + _CHUNK_LINES], TEXT) for at in range(0, _LINES, _CHUNK_LINES))
        return np.concatenate([encoder.encode_rows(chunk)[0] for chunk in chunks])

    our_time, ids = best_time(encode)
    their_time, plain_ids = best_time(lambda: plain_encode(lines, pieces))
    agree(ids.tolist() == list(chain.from_iterable(plain_ids)), "subword ids")
    return [
        speed_row(
            f"Subword encoding of {_LINES:,} lines, one core",
            "plain Python with a word cache",
            our_time,
            their_time,
        ),
        speed_row(
            f"Building {_PIECES:,} subwords from those lines' counts", "plain Python", our_build, their_build
        ),
    ]


def plain_runs(text: str) -> list[str]:
    runs = ["".join(run) for _, run in groupby(text, _is_alphanumeric)]
    return [run for at, run in enumerate(runs) if run != " " or at in (0, len(runs) - 1)]


def plain_encode(lines: Sequence[str], pieces: Sequence[str]) -> list[list[int]]:
    ids, longest = {piece: at for at, piece in enumerate(pieces)}, max(map(len, pieces))
    alphabet = {*"".join(pieces), *_ESCAPES}

    @cache
    def encode(run: str) -> list[int]:
        return [ids[piece] for piece in _segment(_escape(run, alphabet), ids, longest)]

    return [[id_ for run in plain_runs(line) for id_ in encode(run)] for line in lines]


def plain_build(counts: Mapping[str, int], size: int) -> list[str]:
    low, high, builds = 1, 1000, []
    while True:
        threshold = (low + high) // 2
        builds.append(_build_at(counts, threshold))
        if abs(len(builds[-1]) - size) * 100 < size or low >= high or threshold < 2:
            return min(builds, key=lambda pieces: abs(len(pieces) - size))
        low, high = (threshold + 1, high) if len(builds[-1]) > size else (low, threshold - 1)


def _build_at(counts: Mapping[str, int], threshold: int) -> list[str]:
    alphabet = {*"".join(counts), *"<pad><EOS>", *_ESCAPES}
    pieces = dict.fromkeys(alphabet, 0)
    for _ in range(4):
        found: Counter[str] = Counter()
        longest = max(map(len, pieces))
        for run, count in counts.items():
            escaped, start = _escape(run, alphabet), 0
            for piece in _segment(escaped, pieces, longest):
                for end in range(start + 1, len(escaped) + 1):
                    found[escaped[start:end]] += count
                start += len(piece)
        pieces = {}
        for piece in sorted((text for text in found if found[text] >= threshold), key=len, reverse=True):
            if len(piece) > 1 and found[piece] >= threshold:
                pieces[piece] = found[piece]
                for end in range(1, len(piece)):
                    found[piece[:end]] -= found[piece]
        pieces.update((character, found[character]) for character in alphabet)
    return ["<pad>", "<EOS>", *sorted(pieces, key=lambda piece: (pieces[piece], piece), reverse=True)]


@cache
def _is_alphanumeric(character: str) -> bool:
    return unicodedata.category(character)[0] in "LN"


def _escape(run: str, alphabet: set[str]) -> str:
    run = run.replace("\\", "\\\\").replace("_", "\\u")
    return "".join(c if c in alphabet and c != "\n" else f"\\{ord(c)};" for c in run) + "_"


def _segment(escaped: str, pieces: Mapping[str, int], longest: int) -> Iterator[str]:
    start = 0
    while start < len(escaped):
        end = min(len(escaped), start + longest)
        while escaped[start:end] not in pieces:
            end -= 1
        yield escaped[start:end]
        start = end


def _made_up_text() -> list[str]:
    """Lines of 25 words made of syllables, with frequencies that follow Zipf's law."""
    chance = np.random.default_rng(0)
    syllables = [
        first + vowel + last for first in "bdfgklmnprstw" for vowel in "aeiouä" for last in ("", "n", "r")
    ]
    words = ["".join(chance.choice(syllables, 1 + chance.poisson(1.5))) for _ in range(_WORDS)]
    weights = 1 / np.arange(1, _WORDS + 1)
    rows = chance.choice(_WORDS, (_LINES, 25), p=weights / weights.sum())
    return [
        " ".join(words[at] for at in row[:9]) + ", " + " ".join(words[at] for at in row[9:]) + "."
        for row in rows.tolist()
    ]
