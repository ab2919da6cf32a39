"""Speech records, whose labels are shown and corrected as the letters that they stand for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset
from loaders.core.arrays import to_numpy
from loaders.core.spelling import quote
from loaders.corpora.kind import Layout
from loaders.corpora.speech.frames import RecordFrames
from loaders.corpora.speech.options import Options
from loaders.corpora.speech.read import ALPHABET, OFFSET
from loaders.formats.tfrecord import NOT_IN_FILE, Records


class Utterances(Records):
    """Labels past the alphabet are spelled as numbers."""

    @property
    def id_lists(self) -> Mapping[str, str]:
        return {"labels": "labels"}

    def spell(self, ids: Sequence[int]) -> str:
        known = all(0 <= each < len(ALPHABET) for each in ids)
        return "".join(ALPHABET[each] for each in ids) if known else super().spell(ids)

    def ids_of(self, text: str) -> list[int]:
        if text.split() and all(map(str.isdecimal, text.split())):
            return super().ids_of(text)
        if other := next((letter for letter in text if letter not in ALPHABET), None):
            raise ValueError(
                f"Labels hold only A to Z in capitals, apostrophe and space, not {quote(other)}."
            )
        return list(map(ALPHABET.index, text))


def attach(dataset: Dataset, options: Options, layout: Layout, within: Any) -> Mapping[str, Corpus]:
    """A file that took another's place is known by its hashes, so `within` need not be asked again."""
    return {split: _in_place(corpus, dataset.root) for split, corpus in dataset.items()}


def _in_place(corpus: Corpus, root: Path) -> Corpus:
    meta, feats = dict(corpus.meta), corpus.fields["feats"]
    offsets = to_numpy(meta.pop(OFFSET, pa.array([], pa.int64())))
    if (offsets != NOT_IN_FILE).any():
        column = RecordFrames(feats, offsets, root, corpus.origin)
        feats = replace(feats, values=column, starts=np.arange(len(corpus)))
    return replace(corpus, fields={**corpus.fields, "feats": feats}, meta=meta)
