"""Whether each transcript fits its audio."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.arrays import IntArray, positions, sum_rows
from loaders.corpora.speech.options import Options
from loaders.corpora.speech.read import FRAME_SECONDS
from loaders.io.tasks import Runner

# Read English runs at about 14 characters a second. LibriSpeech's dev-clean stays within these.
_SLOWEST, _FASTEST = 3.0, 30.0
# A short word between pauses is slow without being wrong.
_PAUSE_SECONDS = 2.0


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    return (finding for corpus in dataset.rows.values() for finding in _check_split(corpus, options.stride))


def min_ctc_frames(labels: Field) -> IntArray:
    """Fewest output frames that can spell each row: "ALL" needs 4."""
    needed = labels.lengths.astype(np.int64)
    for rows, values in labels.blocks():
        # Equal neighbours need a blank between them.
        repeats = (values == np.roll(values, 1)) & (positions(labels.lengths[rows]) > 0)
        needed[rows] += sum_rows(repeats, labels.lengths[rows])
    return needed


def _check_split(corpus: Corpus, stride: int) -> Iterator[Finding]:
    frames, characters = corpus.lengths("feats"), corpus.lengths("labels")
    needed, available = min_ctc_frames(corpus.fields["labels"]), frames // stride
    for row in np.flatnonzero(needed > available).tolist():
        message = (
            f"CTC needs {needed[row]} frames to emit these labels, but only {available[row]} are available "
            f"at stride {stride}."
        )
        yield corpus.finding(row, "ctc-infeasible", "error", message)
    seconds = frames * FRAME_SECONDS
    odd = (characters > _FASTEST * seconds) | (characters < _SLOWEST * (seconds - _PAUSE_SECONDS))
    for row in np.flatnonzero(odd & (characters > 0) & (needed <= available)).tolist():
        message = (
            f"{characters[row]} characters in {seconds[row]:.1f} s is {characters[row] / seconds[row]:.1f} "
            f"a second; speech has {_SLOWEST:g} to {_FASTEST:g}. The transcript may belong to other audio."
        )
        yield corpus.finding(row, "speech-rate", "warning", message)
