"""Other tokenizers and vocabulary sizes, tried on the same corpus.

A *candidate* is what the option `tokenizer` takes, or a number for `vocab_size`. It is measured by reading
the corpus with it, so its figures are those that adopting it gives.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from loaders.analysis.coverage import coverage, reference_split, vocab_of
from loaders.analysis.lengths import length_counts
from loaders.analysis.padding import plan_of, summarise
from loaders.batching.settings import Batching
from loaders.core import Dataset, Field
from loaders.core.arrays import to_numpy
from loaders.core.values import hints
from loaders.io.tasks import Progress, Runner
from loaders.kinds.fields import without_eos
from loaders.kinds.registry import KINDS, kind_of
from loaders.kinds.tokenizing import TOKENIZER_OPTIONS
from loaders.loading import Located
from loaders.tokenizers import BUILT_IN
from loaders.tokenizers.words import split_words

_FILES = ("vocab", "source_vocab", "target_vocab", "vocab_format")
#: The options that a tokenizer takes the place of.
VOCABULARY_OPTIONS = (*_FILES, *TOKENIZER_OPTIONS, "separator", "vocab_size")


@dataclass(frozen=True)
class Figures:
    """Of one field in one split, but for the epoch, which counts the cells of all fields."""

    size: int
    unknown: float
    #: The share of unknown tokens in the worst split that the vocabulary was not built from.
    unknown_held_out: float | None
    per_word: float
    per_character: float
    median: int
    most: int
    longest: int
    cells: int
    steps: int
    #: The examples that are in no batch: rejected, or too long for the settings.
    left_out: int


def can_compare(dataset: Dataset, name: str) -> bool:
    """Whether the field is text that a tokenizer splits."""
    field = dataset[reference_split(dataset)].fields[name]
    return "tokenizer" in hints(KINDS[dataset.kind].options) and field.is_text and field.style != "list"


def can_cap(dataset: Dataset, name: str) -> bool:
    """Whether the field's tokens would stay as they are under `vocab_size`."""
    built_in = all(dataset.options.get(option) in (None, *BUILT_IN) for option in TOKENIZER_OPTIONS)
    return can_compare(dataset, name) and built_in


def options_for(dataset: Dataset, name: str, candidate: str) -> dict[str, Any]:
    """The dataset's options with the candidate in the place of whatever gives the vocabulary now."""
    vocab = vocab_of(dataset[reference_split(dataset)].fields[name])
    kept = {option: value for option, value in dataset.options.items() if option not in _FILES}
    if (size := candidate.replace(",", "")).isdecimal():
        built = {o: value for o, value in kept.items() if o not in TOKENIZER_OPTIONS or value in BUILT_IN}
        return built | {"vocab_size": int(size)}
    kept = {o: value for o, value in kept.items() if o not in VOCABULARY_OPTIONS}
    if candidate in BUILT_IN and vocab.file is not None and vocab.rules is None:
        # Otherwise the vocabulary file that lies beside the text would be used again.
        kept["vocab_size"] = len(vocab)
    return kept | {"tokenizer": candidate}


def size_for(dataset: Dataset, name: str, types: int) -> int:
    """The `vocab_size` that holds the most frequent `types`, and the special tokens that no text has."""
    field = dataset[reference_split(dataset)].fields[name]
    return types + kind_of(dataset).reserved_ids(dataset, field)


def measure_candidate(
    found: Located, split: str, name: str, batching: Batching, seed: int, progress: Progress | None = None
) -> Figures:
    """It is read past the cache, which would otherwise keep a copy of the corpus for each candidate."""
    return measure(found.load("skip", False, Runner(progress=progress)), split, name, batching, seed)


def measure(dataset: Dataset, split: str, name: str, batching: Batching, seed: int) -> Figures:
    corpus, table = dataset[split], coverage(dataset)
    unknown = 1 - table[table["field"] == name].set_index("split")["token_coverage"]
    held_out = unknown.drop(reference_split(dataset))
    tally, plan = length_counts(corpus, name), plan_of(corpus, batching, seed)
    words, characters = _text_size(corpus.fields[name])
    return Figures(
        size=len(vocab_of(corpus.fields[name])),
        unknown=float(unknown[split]),
        unknown_held_out=float(held_out.max()) if len(held_out) else None,
        per_word=tally.total / max(words, 1),
        per_character=tally.total / max(characters, 1),
        median=tally.quantile(0.5),
        most=tally.quantile(0.95),
        longest=tally.quantile(1),
        cells=sum(summarise(plan).allocated.values()),
        steps=len(plan),
        left_out=len(corpus) - len(plan.indices) + sum(corpus.ledger.rejected.values()),
    )


def _text_size(field: Field) -> tuple[int, int]:
    """The words between spaces, and the characters but spaces."""
    words = characters = 0
    for rows, _ in field.blocks():
        split = split_words(without_eos(field.take(np.arange(rows.start, rows.stop))).joined(slice(None)))
        words += int(split.lengths.sum())
        characters += int(split.counts @ to_numpy(pc.utf8_length(split.token_table)))
    return words, characters
