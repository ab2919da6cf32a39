"""Speech records, whose labels are shown and corrected as the tokens that they stand for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset, Vocab
from loaders.core.arrays import to_numpy
from loaders.core.spelling import quote
from loaders.formats import tfrecord
from loaders.formats.tfrecord import NOT_IN_FILE, RecordChunk, Records
from loaders.io.files import File
from loaders.kinds.speech.description import NAME, read_description
from loaders.kinds.speech.frames import RecordFrames
from loaders.kinds.speech.read import ALPHABET, OFFSET


@dataclass(frozen=True)
class Utterances(Records):
    """Labels past the vocabulary are spelled as numbers. Words and pieces stand between spaces."""

    description: File | None = None

    def chunks(self) -> Iterator[RecordChunk]:
        """Each chunk has a fixed cost, and one of the usual size holds only a few dozen utterances."""
        return tfrecord.record_chunks(self.file, 8 * tfrecord.CHUNK_BYTES)

    @cached_property
    def _vocab(self) -> Vocab | None:
        return read_description(self.description).vocab if self.description else None

    @property
    def id_lists(self) -> Mapping[str, str]:
        return {"labels": "labels"}

    def spell(self, ids: Sequence[int]) -> str:
        tokens = ALPHABET if self._vocab is None else self._vocab.tokens
        if not all(0 <= each < len(tokens) for each in ids):
            return super().spell(ids)
        return ("" if self._vocab is None or self._vocab.style == "char" else " ").join(
            tokens[at] for at in ids
        )

    def ids_of(self, text: str) -> list[int]:
        if self._vocab is not None:
            return _ids_in(self._vocab, text)
        if text.split() and all(map(str.isdecimal, text.split())):
            return super().ids_of(text)
        if other := next((letter for letter in text if letter not in ALPHABET), None):
            raise ValueError(
                f"Labels hold only A to Z in capitals, apostrophe and space, not {quote(other)}."
            )
        return list(map(ALPHABET.index, text))


def _ids_in(vocab: Vocab, text: str) -> list[int]:
    if vocab.style == "char":
        marks = sorted((token for token in vocab.tokens if len(token) > 1), key=len, reverse=True)
        tokens, how = re.findall("|".join([*map(re.escape, marks), "."]), text, re.DOTALL), ""
    else:
        tokens, how = list(filter(None, text.split(" "))), " Write its tokens with spaces between them."
    if other := next((token for token in tokens if token not in vocab), None):
        raise ValueError(f"{quote(other)} is not in the vocabulary of {NAME}.{how}")
    return [vocab[token] for token in tokens]


def attach(dataset: Dataset) -> Mapping[str, Corpus]:
    """A file that took another's place is known by its hashes, so its folder need not be checked again."""
    return {split: _in_place(corpus, dataset.root) for split, corpus in dataset.items()}


def _in_place(corpus: Corpus, root: Path) -> Corpus:
    meta, feats = dict(corpus.attributes), corpus.fields["feats"]
    offsets = to_numpy(meta.pop(OFFSET, pa.array([], pa.int64())))
    if (offsets != NOT_IN_FILE).any():
        column = RecordFrames(feats, offsets, root, corpus.origin)
        feats = replace(feats, values=column, starts=np.arange(len(corpus)))
    return replace(corpus, fields={**corpus.fields, "feats": feats}, attributes=meta)
