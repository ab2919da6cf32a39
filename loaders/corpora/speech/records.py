"""Speech records, whose labels are shown and corrected as the letters that they stand for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from loaders.core import Corpus, Dataset
from loaders.core.spelling import quote
from loaders.corpora.kind import Layout
from loaders.corpora.speech.options import Options
from loaders.corpora.speech.read import ALPHABET
from loaders.formats.tfrecord import Records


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
    return dataset.splits
