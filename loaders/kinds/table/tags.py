"""Tags and classes that a held-out split has and the training split lacks."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.spelling import quote
from loaders.core.splits import is_held_out, training_splits

_NAMES_TAGS = re.compile(r"(.*[-_. ])?(tags?|labels?|[ux]?pos|ner|deprel|chunks?|slots?|bio)", re.IGNORECASE)
#: Whatever its name, a field is one of tags if the words beside it are so many times as varied.
_FEWER_TYPES = 5
_MOST_TAGS = 500


def check_tags(dataset: Dataset) -> Iterator[Finding]:
    """A warning for each row, at the first such tag in it. New words are expected, but new tags are not."""
    if len(dataset) < 2 or not (training := training_splits(list(dataset))):
        return
    base = dataset[training[0]]
    for name in (name for name in base.fields if len(base) and _holds_tags(name, base)):
        known = pa.concat_arrays([_used_tokens(dataset[split].fields[name]) for split in training])
        for split in (split for split in dataset if split not in training):
            yield from _unseen_tags(dataset[split], name, known, training[0])


def check_classes(dataset: Dataset) -> Iterator[Finding]:
    """A warning for each row of such a class. A class may be spelled otherwise in training."""
    training = training_splits(list(dataset))
    known = [
        label for split in training if dataset[split].classes and (label := dataset[split].label) is not None
    ]
    if not known or is_held_out(training[0]):
        return
    trained = np.unique(np.concatenate(known))
    for split, corpus in dataset.items():
        if split in training or corpus.label is None:
            continue
        unseen = ~np.isin(corpus.label, trained) & ~corpus.unlabelled
        for row in np.flatnonzero(unseen).tolist():
            name = quote(corpus.classes[corpus.label[row]])
            message = f"The class {name} never occurs in {training[0]}."
            yield corpus.finding(row, "unseen-class", "warning", message, pattern=name)


def _unseen_tags(corpus: Corpus, name: str, known: pa.Array, training: str) -> Iterator[Finding]:
    field = corpus.fields[name]
    if field.token_table is None or not len(corpus):
        return
    unseen = ~pc.is_in(field.token_table, known).to_numpy(zero_copy_only=False)
    for row in np.flatnonzero(field.row_sums(unseen)).tolist():
        values = field.stored(row)
        first, *others = np.flatnonzero(unseen[values]).tolist()
        tag = quote(field.token_table[values[first]].as_py())
        message = f"The tag {tag} in {name} never occurs in {training}."
        if others:
            message += f" This row has {len(others) + 1:,} such tags."
        yield corpus.finding(row, "unseen-tag", "warning", message, field=name, position=first, pattern=tag)


def _holds_tags(name: str, corpus: Corpus) -> bool:
    field = corpus.fields[name]
    if not _is_listed(field):
        return False
    others = (other for key, other in corpus.fields.items() if key != name)
    aligned = [other for other in others if np.mean(other.lengths == field.lengths) >= 0.9]
    count = len(_used_tokens(field))
    if _NAMES_TAGS.fullmatch(name):
        # A summary may be called labels too, but its words hardly repeat.
        return bool(aligned) or (count <= _MOST_TAGS and _FEWER_TYPES * count <= field.lengths.sum())
    varied = (len(_used_tokens(other)) for other in aligned if _is_listed(other))
    return count <= _MOST_TAGS and any(_FEWER_TYPES * count <= types for types in varied)


def _is_listed(field: Field) -> bool:
    """Whether its vocabulary is built from the data. A model's tokenizer spells any tag in pieces."""
    return field.is_text and field.vocab is not None and field.vocab.file is None


def _used_tokens(field: Field) -> pa.Array:
    assert field.token_table is not None
    return field.token_table.filter(field.counts > 0)
