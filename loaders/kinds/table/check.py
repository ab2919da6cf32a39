"""What a table's columns must be to each other: audio and its transcript, or the two sides of a pair."""

from __future__ import annotations

from collections.abc import Iterator

from loaders.core import Corpus, Dataset, Finding
from loaders.io.tasks import Runner
from loaders.kinds.pairs import check_pairs, sides_of
from loaders.kinds.subsampling import subsampled
from loaders.kinds.table.options import Options
from loaders.kinds.utterances import (
    audio,
    check_rates,
    ctc_findings,
    min_ctc_frames,
    spoken_lengths,
    transcript,
)
from loaders.tokenizers.base import Characters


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
    texts = corpus.attributes[name].fill_null("") if labels is None else labels.joined(slice(None))
    if rule:
        needed = min_ctc_frames(Characters().encode(texts) if labels is None else labels)
        words = f"after {rule}" + " (each character counts as a label)" * (labels is None)
        yield from ctc_findings(corpus, needed, subsampled(frames.lengths, rule), words)
    if labels is None or labels.token_table is not None:
        yield from check_rates(corpus, frames.lengths * frames.seconds, *spoken_lengths(texts))
