"""Whether each transcript fits its audio."""

from __future__ import annotations

from collections.abc import Iterator

from loaders.core import Dataset, Finding
from loaders.corpora.speech.options import Options
from loaders.corpora.speech.read import FRAME_SECONDS
from loaders.corpora.subsampling import subsampled
from loaders.corpora.utterances import ctc_findings, min_ctc_frames, odd_rates, rate_findings
from loaders.io.tasks import Runner


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    rule = options.subsampling
    for corpus in dataset.rows.values():
        frames, characters = corpus.lengths("feats"), corpus.lengths("labels")
        needed = min_ctc_frames(corpus.fields["labels"])
        available = subsampled(frames, rule) if rule else frames // options.stride
        words = f"after {rule}" if rule else f"at stride {options.stride}"
        yield from ctc_findings(corpus, needed, available, words)
        seconds = frames * FRAME_SECONDS
        odd = odd_rates(seconds, characters, characters) & (needed <= available)
        yield from rate_findings(corpus, odd, seconds, characters)
