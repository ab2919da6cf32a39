"""What the tokenizer of Whisper or of a CTC model, such as wav2vec2, tells of the model that is trained."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from loaders.core import Corpus, Dataset, Finding, Vocab
from loaders.core.spelling import count_of, listed, quote
from loaders.core.vocab import MISSING
from loaders.kinds.source import Source
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.pretrained import Pretrained

_WHISPER_SECONDS, _WHISPER_LABELS = 30, 448
_WHISPER_MARKS = 4  # the language, the task, <|notimestamps|> and the end


def is_whisper(tokenizer: Tokenizer | None) -> bool:
    return isinstance(tokenizer, Pretrained) and tokenizer.config.tokenizer_class == "WhisperTokenizer"


def model_defaults(tokenizers: Mapping[str, Tokenizer]) -> dict[str, Any]:
    """Their processors take samples. Whisper's 80 mel bins have the shape of fbank, but other values."""
    tokenizer = tokenizers.get("tokenizer")
    if is_whisper(tokenizer) or (isinstance(tokenizer, Pretrained) and tokenizer.alphabet):
        return {"features": "waveform"}
    return {}


def tokenizer_in(dataset: Dataset) -> Tokenizer | None:
    return dataset.source.tokenizers.get("tokenizer") if isinstance(dataset.source, Source) else None


def model_subsampling(tokenizer: Tokenizer | None) -> str | None:
    """The frames that the model's convolutions leave of T samples, if its configuration lists them."""
    if not isinstance(tokenizer, Pretrained) or not tokenizer.config.convolutions:
        return None
    seen, step = 1, 1
    for kernel, stride in tokenizer.config.convolutions:
        seen, step = seen + (kernel - 1) * step, step * stride
    return f"(T - {seen}) // {step} + 1"


def blank_note(vocab: Vocab) -> str:
    if vocab.blank_id is None:
        return f"The CTC blank is {len(vocab):,}, the id after the last."
    return f"The CTC blank is {vocab.blank_id:,}, the tokenizer's padding id."


def label_notes(splits: Mapping[str, Corpus], tokenizer: Tokenizer, vocab: Vocab) -> Iterator[str]:
    if is_whisper(tokenizer):
        yield "The labels hold the text alone. loaders.hf adds the special tokens of Whisper's processor."
        return
    yield blank_note(vocab)
    if not isinstance(tokenizer, Pretrained) or (alphabet := tokenizer.alphabet) is None:
        return
    if alphabet.case:
        yield f"The alphabet has only {alphabet.case} case, so the transcripts are read in that."
    count, characters = 0, set[str]()
    for labels in (corpus.fields["labels"] for corpus in splits.values()):
        unknown = (labels.table_ids == MISSING) & (labels.counts > 0)
        count += int(labels.counts[unknown].sum())
        characters.update(labels.token_table.filter(unknown).to_pylist())
    if count:
        yield (
            f"The alphabet lacks {listed(list(map(quote, sorted(characters))), 10)}, so the labels hold "
            f"{count_of(count, 'unknown token')}."
        )


def whisper_findings(corpus: Corpus) -> Iterator[Finding]:
    """The rows of waveforms that Whisper cannot take whole."""
    feats, labels = corpus.fields["feats"], corpus.fields["labels"].lengths
    rate = round(1 / (feats.seconds or 1))
    for row in np.flatnonzero(feats.lengths > _WHISPER_SECONDS * rate).tolist():
        message = f"It lasts {feats.lengths[row] / rate:,.2f} s, but Whisper takes {_WHISPER_SECONDS} s."
        yield corpus.finding(row, "too-long-for-model", "warning", message)
    for row in np.flatnonzero(labels > _WHISPER_LABELS - _WHISPER_MARKS).tolist():
        message = (
            f"The transcript has {labels[row]:,} tokens, but Whisper takes "
            f"{_WHISPER_LABELS - _WHISPER_MARKS} beside its special tokens."
        )
        yield corpus.finding(row, "too-long-for-model", "warning", message, field="labels")
