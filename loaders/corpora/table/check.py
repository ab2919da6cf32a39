"""What a table's columns must be to each other: audio and its transcript, or the two sides of a pair."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import to_numpy
from loaders.corpora.pairs import check_pairs, sides_of
from loaders.corpora.subsampling import subsampled
from loaders.corpora.table.options import Options
from loaders.corpora.utterances import (
    FASTEST,
    SLOWEST,
    audio,
    ctc_findings,
    min_ctc_frames,
    odd_rates,
    rate_findings,
    transcript,
)
from loaders.io.tasks import Runner
from loaders.tokenizers.base import Characters

_MANY_ROWS, _MANY_SHARE = 20, 0.5


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    if sides := sides_of(dataset):
        yield from check_pairs(dataset.rows, *sides)
    for corpus in dataset.rows.values():
        yield from _utterances(corpus, options.subsampling)


def _utterances(corpus: Corpus, rule: str | None) -> Iterator[Finding]:
    frames, name = audio(corpus), transcript(corpus)
    if frames is None or frames.seconds is None or name is None:
        return
    labels = corpus.fields.get(name)
    texts = corpus.meta[name].fill_null("") if labels is None else labels.joined(slice(None))
    if rule:
        needed = min_ctc_frames(Characters().encode(texts) if labels is None else labels)
        words = f"after {rule}" + " (each character counts as a label)" * (labels is None)
        yield from ctc_findings(corpus, needed, subsampled(frames.lengths, rule), words)
    if labels is not None and labels.token_table is None:
        return
    seconds, characters = frames.lengths * frames.seconds, to_numpy(pc.utf8_length(texts))
    odd = odd_rates(seconds, characters, to_numpy(pc.binary_length(texts)))
    if odd.sum() < max(_MANY_ROWS, _MANY_SHARE * len(corpus)):
        yield from rate_findings(corpus, odd, seconds, characters)
        return
    message = (
        f"{odd.sum():,} of the {len(corpus):,} rows of {corpus.split} are outside the {SLOWEST:g} to "
        f"{FASTEST:g} characters a second of speech, at a median of "
        f"{np.median(characters[odd] / seconds[odd]):,.1f}. Are the lengths in another unit, or is the text "
        "no transcript?"
    )
    yield Finding("speech-rate", "warning", message, corpus.split, corpus.origin.files[0])
