"""From rows to examples. Transforms compose, share the rows' values, and keep the ledger whole."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from loaders.core import Corpus, Dataset
from loaders.core.arrays import BoolArray, IntArray

#: It runs after the review, and on a small corpus at every load, so it must be cheap. Its result may
#: depend on the options and the corpus's own arrays, but not on what a `Column` fetches.
Transform = Callable[[Corpus], Corpus]


def transformed(dataset: Dataset, transform: Transform) -> Dataset:
    """What a transform leaves out, it counts itself. The tokens that it adds are counted here."""
    splits = {}
    for split, corpus in dataset.items():
        examples = transform(corpus)
        tokens = examples.ledger.tokens
        added = examples.token_count() - tokens.used
        splits[split] = examples.with_tokens(tokens.add(added)) if added else examples
    return replace(dataset, splits=splits)


def regroup(corpus: Corpus, firsts: IntArray, lasts: IntArray) -> Corpus:
    """New examples, each made of the present ones from a first to a last. Its fields are the first's."""
    spans = corpus.origin.spans
    edges = (firsts, lasts + 1) if spans is None else (spans[firsts, 0], spans[lasts, 1])
    examples = corpus.take(firsts)
    return replace(examples, origin=replace(examples.origin, spans=np.stack(edges, axis=1)))


def cut(corpus: Corpus, rows: IntArray, begins: IntArray, lengths: IntArray, names: Iterable[str]) -> Corpus:
    """An example for each of `rows`, in which the named fields hold `lengths` steps from `begins` on."""
    examples = regroup(corpus, rows, rows)
    fields = examples.fields
    pieces = {n: replace(fields[n], starts=fields[n].starts + begins, lengths=lengths) for n in names}
    return replace(examples, fields={**fields, **pieces})


def drop(corpus: Corpus, mask: BoolArray, reason: str) -> Corpus:
    return replace(corpus.take(~mask), ledger=corpus.ledger_without({reason: np.flatnonzero(mask)}))
