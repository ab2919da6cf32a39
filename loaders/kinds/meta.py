"""The columns that are no fields. Training never pays for them: each is read when it is first asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Origin
from loaders.core.arrays import TEXT, IntArray, to_numpy
from loaders.core.finding import Place, Texts
from loaders.core.spelling import listed
from loaders.formats.columns import as_array, as_text
from loaders.formats.rows import Format, Table
from loaders.kinds.context import by_file
from loaders.kinds.source import Source

_LINE_BITS = 40


@dataclass(frozen=True, eq=False)
class MetaColumns:
    source: Source
    corrections: Mapping[Place, Texts]
    #: By column and file: the rows' numbers and their values.
    _held: dict[tuple[str, str], tuple[IntArray, pa.Array]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [name for name, role in self.source.spec.columns.items() if role in ("id", "meta")]

    def read(self, name: str, origin: Origin) -> pa.Array:
        """A row that lacks the column has a null."""
        used = np.unique(origin.file_ids).tolist()
        if unread := [origin.files[at] for at in used if (name, origin.files[at]) not in self._held]:
            with self.source.formats() as formats:
                self._held.update({(name, file): self._of_file(formats[file], name) for file in unread})
        parts = [self._held[name, origin.files[at]] for at in used]
        keys = [(at << _LINE_BITS) + numbers for at, (numbers, _) in zip(used, parts, strict=True)]
        wanted = (origin.file_ids.astype(np.int64) << _LINE_BITS) + origin.lines
        places = pc.index_in(pa.array(wanted), pa.array(np.concatenate([np.zeros(0, np.int64), *keys])))
        return _joined([values for _, values in parts]).take(places)

    def _of_file(self, form: Format, name: str) -> tuple[IntArray, pa.Array]:
        assert isinstance(form, Table)
        parts = list(form.column(name, by_file(self.corrections).get(form.file.name, {})))
        numbers = np.concatenate([np.zeros(0, np.int64), *(numbers for numbers, _ in parts)])
        return numbers, _joined([values for _, values in parts])

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_held": {}}


def rows_where(source: Source, where: str, corpus: Corpus) -> Corpus:
    """Those with the value that `where` gives, whatever its letter case. The others are counted."""
    column, _, value = map(str.strip, where.partition("="))
    others = MetaColumns(source, {})
    if column not in others.names:
        known = listed(others.names) or "none"
        raise ValueError(f"where must name a column that the model does not get. Those are: {known}.")
    if not len(corpus):
        return corpus
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(others.read(column, corpus.origin))))
    wanted = to_numpy(pc.equal(cells, value.lower()))
    if wanted.all():
        return corpus
    return replace(corpus.take(wanted), ledger=corpus.ledger.drop(int((~wanted).sum()), f"another {column}"))


def with_meta(dataset: Dataset, source: Source) -> Dataset:
    others = MetaColumns(source, dataset.corrections)
    if not others.names:
        return dataset
    rows = {split: replace(corpus, other_columns=others) for split, corpus in dataset.rows.items()}
    return replace(dataset, splits=rows, rows=rows)


def _joined(parts: Sequence[pa.Array]) -> pa.Array:
    """Of one type if theirs can be made one, as whole numbers and fractions can, and otherwise as text."""
    tables = [pa.table({"values": part}) for part in parts or [pa.array([], TEXT)]]
    try:
        return pa.concat_tables(tables, promote_options="permissive")[0].combine_chunks()
    except pa.ArrowException:
        return as_array([value for part in parts for value in part.to_pylist()])
