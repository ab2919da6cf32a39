"""The columns that are no fields: `Corpus.meta`, and the option `where`."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Finding, Ledger
from loaders.core.arrays import to_numpy
from loaders.core.phrases import option
from loaders.core.spelling import listed
from loaders.formats.columns import as_text
from loaders.formats.options import ALL
from loaders.kinds.source import Source
from loaders.kinds.source_rows import SourceRows, source_rows
from loaders.kinds.spec import Spec
from loaders.kinds.split_column import marks_of


def where_of(spec: Spec) -> str | None:
    """The option, if the kind has it and it leaves rows out."""
    where = getattr(spec.options, "where", None)
    return None if where == ALL else where


def where_parts(where: str) -> tuple[str, str]:
    """The column and its value."""
    column, _, value = map(str.strip, where.partition("="))
    return column, value


def rows_where(source: Source, where: str, corpus: Corpus) -> Corpus:
    """Those with the value that `where` gives, whatever its letter case. The others are counted."""
    column, value = where_parts(where)
    others = SourceRows(source)
    if column not in others.names:
        known = listed(others.names) or "none"
        raise ValueError(
            option("where") + f" must name a column that the model does not get. Those are: {known}."
        )
    if not len(corpus):
        return corpus
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(others.read(column, corpus.origin))))
    wanted = to_numpy(pc.equal(cells, value.lower()))
    if wanted.all():
        return corpus
    reason, lost = f"another {column}", corpus.token_count(~wanted)
    kept = replace(corpus.take(wanted), ledger=corpus.ledger.drop(int((~wanted).sum()), reason))
    return kept.with_tokens(corpus.ledger.tokens.with_read(lost).drop(lost, reason))


def without_unwanted_errors(dataset: Dataset, spec: Spec) -> Dataset:
    """A row that `where` leaves out is no error, whatever else it lacks."""
    rejected = [f for f in dataset.findings if f.severity == "error" and f.row_hash is not None and f.line]
    if not (rejected and (where := where_of(spec))):
        return dataset
    column, value = where_parts(where)
    marks = marks_of(spec.formats, column)

    def is_unwanted(error: Finding) -> bool:
        """One that cannot be parsed may be a wanted one."""
        if (own := marks.get(error.file or "")) is None:
            return False
        code = int(own.codes_at(np.array([error.line]))[0])
        return code < len(own.values) and own.values[code].lower() != value.lower()

    unwanted, splits = list(filter(is_unwanted, rejected)), dict(dataset.splits)
    for split, corpus in splits.items():
        if codes := Counter(error.code for error in unwanted if error.split == split):
            count = codes.total()
            dropped = Ledger(count, 0, dropped={f"another {column}": count})
            splits[split] = replace(corpus, ledger=corpus.ledger - Ledger(count, 0, codes) + dropped)
    gone = set(map(id, unwanted))
    return replace(dataset, splits=splits, findings=tuple(f for f in dataset.findings if id(f) not in gone))


def with_meta(dataset: Dataset) -> Dataset:
    others = source_rows(dataset)
    if not others.names:
        return dataset
    rows = {split: replace(corpus, other_columns=others) for split, corpus in dataset.rows.items()}
    return replace(dataset, splits=rows, rows=rows)
