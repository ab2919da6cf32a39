"""Transcripts to labels, and what they say of their audio to columns for the cache. No audio is decoded."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset
from loaders.core.arrays import is_empty
from loaders.formats.lines import report_invisible
from loaders.formats.rows import Rows
from loaders.kinds.context import Encoded, ReadContext
from loaders.kinds.manifests import untranscribed
from loaders.kinds.spec import Spec
from loaders.kinds.speech import lhotse
from loaders.kinds.speech.choices import LIBRISPEECH, Choices
from loaders.kinds.speech.models import label_notes
from loaders.kinds.speech.options import Options
from loaders.kinds.speech.packed import from_clips, with_places
from loaders.kinds.speech.stretches import MAX_SECONDS, Stretches, from_columns, too_long
from loaders.kinds.speech.tarred import member_names, tars_of
from loaders.kinds.tokenizing import tokenizer_of
from loaders.kinds.vocabs import (
    open_vocab,
    refuse_cap,
    reject_unknown,
    split_note,
    text_vocab,
    with_vocab,
)
from loaders.tokenizers.base import Characters, Tokenizer

Reader = Callable[[Rows], Stretches]

#: How the alphabets of ESPnet, WeNet and wav2vec spell a space.
_SPACES = ("<space>", "▁", "|")


def read(spec: Spec, context: ReadContext) -> Dataset:
    """The corpora have only `labels` yet. Their `attributes` holds the stretches, for `clips.attach`."""
    choices: Choices = spec.choices
    readers = {
        "cuts": lhotse.from_cuts,
        "supervisions": lhotse.from_supervisions,
        "columns": from_columns,
        "clips": from_clips,
    }
    reader = partial(readers[choices.rows], choices)
    if spec.toolkit == LIBRISPEECH:
        reader = partial(_with_speakers, reader)
    if tars_of(spec):
        reader = partial(_with_members, reader)
    tokenizer = tokenizer_of("labels", spec, context).verbatim()
    splits = context.read(spec.splits, partial(_encode, reader, tokenizer), tokenizer.slow)
    context.findings.extend(untranscribed(spec, splits))
    return Dataset("speech", _labelled(with_places(splits, spec, context), tokenizer, spec, context))


def _with_speakers(reader: Reader, rows: Rows) -> Stretches:
    """LibriSpeech's ids begin with the speaker's number."""
    found = reader(rows)
    if "id" not in found.more:
        return found
    return replace(
        found, more={"speaker": pc.replace_substring_regex(found.more["id"], "-.*", ""), **found.more}
    )


def _with_members(reader: Reader, rows: Rows) -> Stretches:
    found = reader(rows)
    return replace(found, paths=member_names(found.paths))


def _labelled(
    splits: dict[str, Corpus], tokenizer: Tokenizer, spec: Spec, context: ReadContext
) -> dict[str, Corpus]:
    options: Options = spec.options
    if spec.vocabs:
        vocab = open_vocab(spec.vocabs["vocab"], context)
        vocab = replace(vocab, style=next(iter(splits.values())).fields["labels"].style)
        refuse_cap(options.vocab_size, vocab)
        if " " not in vocab and (space := next((token for token in _SPACES if token in vocab), None)):
            vocab = replace(vocab, aliases={**vocab.aliases, " ": vocab[space]})
        context.notes.append(split_note("transcript", tokenizer, vocab))
    else:
        vocab = text_vocab(splits, "labels", tokenizer, options.vocab_size, context, "transcript")
    splits = with_vocab(splits, "labels", vocab)
    context.notes.extend(label_notes(splits, tokenizer, vocab))
    return {split: reject_unknown(corpus, "labels", context) for split, corpus in splits.items()}


def _encode(reader: Reader, tokenizer: Tokenizer, rows: Rows) -> Encoded:
    found = reader(rows)
    rows.reject(is_empty(found.paths), "missing-audio", "The row names no audio.")
    rows.reject(found.seconds > MAX_SECONDS, "malformed-row", lambda row: too_long(found.seconds[row]))
    rows.reject(found.seconds <= 0, "empty-example", "The utterance lasts no time.")
    report_invisible(rows, found.texts)
    by_character = isinstance(tokenizer, Characters)
    # JSON keeps the spaces around a text, which other layouts lose. CTC would have to emit them.
    labels = tokenizer.encode(pc.ascii_trim_whitespace(found.texts) if by_character else found.texts)
    meta = {
        "audio": found.paths,
        "offset": pa.array(found.offsets),
        "seconds": pa.array(found.seconds),
        "channel": pa.array(np.asarray(found.channels, np.int32)),
        "whole": pa.array(found.whole),
    }
    unit = "characters" if by_character else labels.unit
    return {"labels": replace(labels, unit=unit)}, {**found.more, **meta}
