"""Rows that still hold a text which the reviewer has replaced by hand in another row, as to redact it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from loaders.core import Corpus, Dataset, Field, Finding
from loaders.core.arrays import is_among
from loaders.core.field import hash_texts, hash_tokens
from loaders.core.finding import Place
from loaders.review.rows import NONE, RowIndex

_SHORTEST = 20  # bytes; many rows share a shorter text by chance


def check_corrected(dataset: Dataset, kept: Mapping[str, Corpus]) -> Iterator[Finding]:
    """A correction for a finding is left aside: a copy of its text has that finding too, or is sound."""
    places = [place for d, place in dataset.decisions if place and d.changes and not d.code]
    if not places or dataset.uncorrected is None:
        return
    now = _texts_at(dataset, places)
    replaced = {key: at for key, at in _texts_at(dataset.uncorrected, places).items() if now.get(key) != at}
    for corpus in kept.values():
        for name, field in corpus.fields.items():
            sought = np.array([text for own, text in replaced if own == name], np.uint64)
            if field.row_hashes is None or not len(sought):
                continue
            for row in np.flatnonzero(is_among(field.row_hashes, sought)).tolist():
                file, line = place = replaced[name, int(field.row_hashes[row])]
                if corpus.place(row) not in places:
                    message = f"This row still holds the text that the review corrects at {file}:{line}."
                    finding = corpus.finding(row, "uncorrected-copy", "warning", message, field=name)
                    yield replace(finding, twins=[place])


def _texts_at(dataset: Dataset, places: list[Place]) -> dict[tuple[str, int], Place]:
    """The hash of each longer text of these rows, with the name of its field."""
    index, found = RowIndex(dataset), {}
    rows = index.find(places)
    for split, span in index.spans.items():
        own = index.indices[rows[(span.start <= rows) & (rows < span.stop)]]
        corpus = dataset.rows[split].take(own[own != NONE])
        for name, field in corpus.fields.items():
            for row, text in enumerate(_hashes(field)):
                if len(field.text(row).encode(errors="replace")) >= _SHORTEST:
                    found[name, text] = corpus.place(row)
    return found


def _hashes(field: Field) -> list[int]:
    if not (field.is_tokens and field.is_text and len(field)):
        return []
    return list(hash_tokens(field, hash_texts(field.token_table)).tolist())
