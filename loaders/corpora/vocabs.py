"""Giving the text of every split one vocabulary: the steps that corpus kinds share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field, Vocab
from loaders.core.arrays import TEXT
from loaders.core.spelling import quote
from loaders.core.vocab import MISSING
from loaders.corpora.splits import training_splits
from loaders.io.merge import ReadContext
from loaders.io.tokens import by_frequency, first_token, rows_outside
from loaders.io.vocab_files import read_vocab


def open_vocab(path: Path, context: ReadContext, encoding: str | None) -> Vocab:
    """Read a vocabulary file, and record its faults."""
    vocab, findings = read_vocab(path, context.name(path), encoding)
    if not set(findings) <= set(context.findings):  # Both sides may share one file.
        context.findings.extend(findings)
    return vocab


def training_tokens(
    splits: Mapping[str, Corpus], field: str, without: Sequence[str] = ()
) -> tuple[pa.Array, str]:
    """A field's tokens in the training splits, most frequent first, and words for where they came from."""
    names = training_splits(splits)
    tokens = by_frequency([splits[name].fields[field] for name in names])
    reserved = pc.is_in(tokens, value_set=pa.array(without, TEXT))
    return tokens.filter(pc.invert(reserved)), f"built from the {' and '.join(names)} split"


def surround(first: Sequence[str], tokens: pa.Array, last: Sequence[str] = ()) -> pa.Array:
    return pa.concat_arrays([pa.array(first, TEXT), tokens, pa.array(last, TEXT)])


def with_field(corpus: Corpus, name: str, field: Field) -> Corpus:
    return replace(corpus, fields={**corpus.fields, name: field})


def reject_unknown(corpus: Corpus, name: str, context: ReadContext) -> Corpus:
    """Reject rows with a token that the vocabulary lacks, if it has no id for unknown tokens."""
    field = corpus.fields[name]
    if field.lookup is None or field.vocab is None or field.vocab.unk_id is not None:
        return corpus
    missing = field.lookup == MISSING
    if not missing.any():
        return corpus
    where = field.vocab.file or "the vocabulary"
    return context.reject(
        corpus,
        field.row_sums(missing) > 0,
        "unknown-token",
        lambda row: (
            f"{quote(first_token(field, row, missing))} is not in {where}, which has no <unk> for it."
        ),
        name,
    )


def attach_to_ids(corpus: Corpus, vocabs: Mapping[str, Vocab | None], context: ReadContext) -> Corpus:
    """Give fields of ids their vocabularies, rejecting rows with an id outside."""
    for name, vocab in vocabs.items():
        field = corpus.fields[name]
        size = np.iinfo(np.int32).max if vocab is None else len(vocab)
        known = (
            "ids count from 0"
            if vocab is None
            else f"{vocab.file or 'the vocabulary'} has ids 0 to {size - 1}"
        )

        def explain(
            row: int, field: Field = field, size: int = size, name: str = name, known: str = known
        ) -> str:
            ids = field.stored(row)
            return f"The id {ids[(ids < 0) | (ids >= size)][0]} in {name} is out of range: {known}."

        corpus = context.reject(corpus, rows_outside(field, size), "id-out-of-range", explain, name)
    for name, vocab in vocabs.items():
        if vocab is not None:
            corpus = with_field(corpus, name, corpus.fields[name].with_vocab(vocab))
    return corpus
