"""Whether each transcript fits its audio."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from loaders.audio.column import clips_of
from loaders.core import Dataset, Finding
from loaders.io.tasks import Runner
from loaders.kinds.speech.models import is_whisper, model_subsampling, tokenizer_in, whisper_findings
from loaders.kinds.speech.options import Options
from loaders.kinds.subsampling import subsampled
from loaders.kinds.utterances import (
    check_rates,
    ctc_findings,
    min_ctc_frames,
    odd_rates,
    rate_findings,
    spoken_tokens,
)


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    """On waveforms, CTC needs the user's rule or the model's: no model emits a label a sample."""
    tokenizer = tokenizer_in(dataset)
    for corpus in dataset.rows.values():
        feats, labels = corpus.fields["feats"], corpus.fields.get("labels")
        if labels is None:
            continue
        rule = options.subsampling
        if feats.unit == "samples" and not rule and options.stride == 1:
            rule = model_subsampling(tokenizer)
            if is_whisper(tokenizer):
                yield from whisper_findings(corpus)
        needed = min_ctc_frames(labels)
        available = subsampled(feats.lengths, rule) if rule else feats.lengths // options.stride
        if rule or options.stride > 1 or feats.unit != "samples":
            words = f"after {rule}" if rule else f"at stride {options.stride}"
            yield from ctc_findings(corpus, needed, available, words)
        spelled = labels.token_table is not None
        characters, letters = spoken_tokens(labels) if spelled else (labels.lengths, labels.lengths)
        if clips := clips_of(feats):
            yield from check_rates(corpus, clips.seconds, characters, letters)
        else:
            seconds = feats.lengths * np.float64(feats.seconds)
            odd = odd_rates(seconds, letters) & (needed <= available)
            yield from rate_findings(corpus, odd, seconds, characters, letters)
