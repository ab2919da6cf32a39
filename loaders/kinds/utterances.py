"""Whether transcripts fit their audio, for stored features and for manifests alike."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field, Finding
from loaders.core.arrays import Array, BoolArray, IntArray, matches, positions, row_blocks, sum_rows, to_numpy
from loaders.core.spelling import count_of

# Read English runs at about 14 characters a second. LibriSpeech's dev-clean stays within these.
SLOWEST, FASTEST = 3.0, 30.0
# A short word between pauses is slow without being wrong.
_PAUSE_SECONDS = 2.0
# How many letters a character is worth in the time that it takes to say. Mandarin has about 4 hanzi a second.
_SYLLABLES = {r"\p{Han}": 3.0, r"\p{Hangul}": 2.5, r"\p{Hiragana}\p{Katakana}\p{Ethiopic}": 2.0}
# Tags such as [noise] are not said. Nor are the spaces of a text that has one after every character.
_TAGS, _SPACED = r"\[[^\[\] ]*\]|<[^<> ]*>", r"^(\S ){4,}\S ?$"
_MANY_ROWS, _MANY_SHARE = 20, 0.5
_BLOCK = 1 << 20


def audio(corpus: Corpus) -> Field | None:
    return next((field for field in corpus.fields.values() if field.seconds), None)


def transcript(corpus: Corpus) -> str | None:
    """The name of what is said in the audio: a field, or else a column of `meta`."""
    if audio(corpus) is None:
        return None
    tokens = (name for name, field in corpus.fields.items() if field.is_tokens)
    return next(tokens, "text" if "text" in corpus.attributes else None)


def min_ctc_frames(labels: Field) -> IntArray:
    """Fewest output frames that can spell each row: "ALL" needs 4."""
    needed = labels.lengths.astype(np.int64)
    for rows, values in labels.blocks():
        # Equal neighbours need a blank between them.
        repeats = (values == np.roll(values, 1)) & (positions(labels.lengths[rows]) > 0)
        needed[rows] += sum_rows(repeats, labels.lengths[rows])
    return needed


def ctc_findings(corpus: Corpus, needed: IntArray, available: IntArray, rule: str) -> Iterator[Finding]:
    for row in np.flatnonzero(needed > available).tolist():
        message = (
            f"CTC needs {needed[row]} frames to emit these labels, but only {available[row]} are available "
            f"{rule}."
        )
        yield corpus.finding(row, "ctc-infeasible", "error", message)


def spoken_lengths(texts: pa.Array) -> tuple[IntArray, Array]:
    """The characters that are said in each text, and how many Latin letters would take as long."""
    texts = pc.replace_substring_regex(texts.fill_null(""), _TAGS, "")
    characters, spaces = to_numpy(pc.utf8_length(texts)), to_numpy(pc.count_substring(texts, " "))
    more = np.zeros(len(texts))
    wide = np.flatnonzero(to_numpy(pc.binary_length(texts)) > 1.5 * characters)
    for script, worth in _SYLLABLES.items():
        others = pc.utf8_length(pc.replace_substring_regex(texts.take(wide), f"[{script}]+", ""))
        more[wide] += (worth - 1) * (characters[wide] - to_numpy(others))
    characters = characters - spaces * ((more > 0) | matches(texts, _SPACED))
    return characters, characters + more


def spoken_tokens(labels: Field) -> tuple[IntArray, Array]:
    """`spoken_lengths` of the text that tokens spell: a subword is no character."""
    blocks = [spoken_lengths(labels.joined(rows)) for rows in row_blocks(labels.lengths, _BLOCK)]
    characters, letters = zip(*blocks or [(labels.lengths, labels.lengths)], strict=True)
    return np.concatenate(characters), np.concatenate(letters)


def odd_rates(seconds: Array, letters: Array) -> BoolArray:
    odd = (letters > FASTEST * seconds) | (letters < SLOWEST * (seconds - _PAUSE_SECONDS))
    return odd & (letters > 0) & (seconds > 0)


def rate_findings(
    corpus: Corpus, odd: BoolArray, seconds: Array, characters: IntArray, letters: Array
) -> Iterator[Finding]:
    for row in np.flatnonzero(odd).tolist():
        time = f"{seconds[row]:.1f}" if seconds[row] >= 0.1 else f"{seconds[row]:.3f}"
        message = (
            f"{count_of(characters[row], 'character')} in {time} s is {characters[row] / seconds[row]:.1f} "
            f"a second; speech {_usual(characters[row], letters[row])}. "
            "The transcript may belong to other audio."
        )
        yield corpus.finding(row, "speech-rate", "warning", message)


def check_rates(corpus: Corpus, seconds: Array, characters: IntArray, letters: Array) -> Iterator[Finding]:
    """For a manifest, where one mistake can touch every row."""
    odd = odd_rates(seconds, letters)
    if odd.sum() < max(_MANY_ROWS, _MANY_SHARE * len(corpus)):
        yield from rate_findings(corpus, odd, seconds, characters, letters)
        return
    message = (
        f"{odd.sum():,} of the {len(corpus):,} rows of {corpus.split} have a median of "
        f"{np.median(characters[odd] / seconds[odd]):,.1f} characters a second, but speech "
        f"{_usual(characters[odd].sum(), letters[odd].sum())}. Are the lengths in another unit, or is the "
        "text no transcript?"
    )
    yield Finding("speech-rate", "warning", message, corpus.split, corpus.origin.files[0])


def _usual(characters: int, letters: float) -> str:
    low, high = (round(each * characters / letters, 1) for each in (SLOWEST, FASTEST))
    return "in this script " * bool(characters != letters) + f"has {low:g} to {high:g}"
