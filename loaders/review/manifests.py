"""Decisions that were made on a manifest as a table.

A row of Parquet or Arrow is known by the columns that are read of it, and a table reads fewer than speech.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from loaders.core import Corpus, Dataset
from loaders.core.decisions import Decision
from loaders.core.finding import Place
from loaders.formats.columnar import Columnar
from loaders.formats.rows import Format, Selected
from loaders.kinds.manifests import LENGTH_UNITS, RATE_COLUMNS, meta_columns, plain_column, unit_of
from loaders.kinds.source import Source
from loaders.kinds.utterances import audio
from loaders.review.locating import locate
from loaders.review.matching import Matcher


def with_table_places(
    dataset: Dataset, decisions: Sequence[Decision], places: Sequence[Place | None]
) -> list[Place | None]:
    """The `places`, and those of further decisions whose rows are found by a table's columns."""
    found, source, plain = list(places), dataset.source, dataset.uncorrected or dataset
    if not isinstance(source, Source) or not all(map(audio, plain.rows.values())):
        return found
    if not all(isinstance(form, Columnar) for form in source.spec.formats):
        return found
    fields = [name for name, role in source.spec.columns.items() if role == "field"]
    for names in _table_columns(source.spec.columns, fields):
        if lost := [at for at, d in enumerate(decisions) if found[at] is None and d.row.source]:
            with source.formats() as formats:
                rows = {split: _known_by(corpus, formats, names) for split, corpus in plain.rows.items()}
            anew = locate(Matcher(replace(plain, rows=rows)), [decisions[at] for at in lost])
            for at, place in zip(lost, anew, strict=True):
                found[at] = place
    return found


def _table_columns(columns: Collection[str], fields: Collection[str]) -> Iterator[list[str]]:
    """Its length with what names the utterance; or, without a length, its transcript."""
    plain = {plain_column(name): name for name in columns}
    if length := next((plain[name] for name in LENGTH_UNITS if name in plain), None):
        rates = [name for name in RATE_COLUMNS if name in columns and unit_of(length) == "samples"]
        yield [*meta_columns(columns).values(), length, *rates[:1]]
    else:
        yield from ([name] for name in fields)


def _known_by(corpus: Corpus, formats: Mapping[str, Format], names: Sequence[str]) -> Corpus:
    origin, hashes = corpus.origin, np.zeros(len(corpus), np.uint64)
    for at, file in enumerate(origin.files):
        form = formats[file]
        assert isinstance(form, Columnar)
        select = {name: Selected(name, "other") for name in names if name in form.sample()}
        narrow = replace(form, select=select, known=None)
        every = np.concatenate([hashes[:0], *(narrow.parse(chunk).hashes() for chunk in narrow.chunks())])
        own = origin.file_ids == at
        hashes[own] = every[origin.lines[own] - 1]
    return replace(corpus, origin=replace(origin, hashes=hashes))
