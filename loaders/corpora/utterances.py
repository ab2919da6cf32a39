"""Whether transcripts fit their audio, for stored features and for manifests alike."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from loaders.core import Corpus, Field, Finding
from loaders.core.arrays import Array, BoolArray, IntArray, positions, sum_rows

# Read English runs at about 14 characters a second. LibriSpeech's dev-clean stays within these.
SLOWEST, FASTEST = 3.0, 30.0
# A short word between pauses is slow without being wrong.
_PAUSE_SECONDS = 2.0


def audio(corpus: Corpus) -> Field | None:
    return next((field for field in corpus.fields.values() if field.seconds), None)


def transcript(corpus: Corpus) -> str | None:
    """The name of what is said in the audio: a field, or else a column of `meta`."""
    if audio(corpus) is None:
        return None
    tokens = (name for name, field in corpus.fields.items() if field.is_tokens)
    return next(tokens, "text" if "text" in corpus.meta else None)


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


def odd_rates(seconds: Array, characters: IntArray, sizes: IntArray) -> BoolArray:
    """Slowness goes by `sizes` in bytes, since a hanzi takes as long to say as three letters."""
    odd = (characters > FASTEST * seconds) | (sizes < SLOWEST * (seconds - _PAUSE_SECONDS))
    return odd & (characters > 0) & (seconds > 0)


def rate_findings(corpus: Corpus, odd: BoolArray, seconds: Array, characters: IntArray) -> Iterator[Finding]:
    for row in np.flatnonzero(odd).tolist():
        message = (
            f"{characters[row]} characters in {seconds[row]:.1f} s is {characters[row] / seconds[row]:.1f} "
            f"a second; speech has {SLOWEST:g} to {FASTEST:g}. The transcript may belong to other audio."
        )
        yield corpus.finding(row, "speech-rate", "warning", message)
