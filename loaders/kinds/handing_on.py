"""`Corpus.to_hf`: the reviewed rows of the source files, as a `datasets.Dataset`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Dataset, Origin
from loaders.core.arrays import TEXT, IntArray, spans
from loaders.formats.columns import as_array
from loaders.kinds.chat.judged import written_turns
from loaders.kinds.conversations import is_chat
from loaders.kinds.source_rows import LINE_BITS, SourceRows, source_rows

#: Some rows, typed by their file or else as JSON gives them.
Part: TypeAlias = pa.Table | list[dict[str, Any]]

#: No leading zeros, and no more digits than a number keeps: 007 is a name.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+][0-9]{1,2})?")
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True, eq=False)
class ReviewedRows:
    rows: SourceRows
    #: Of the rows that the review keeps. The `spans` of examples count through these.
    origin: Origin
    holds_turns: bool

    def to_hf(self, rows: Origin) -> Any:
        try:
            import datasets
        except ImportError:
            message = "to_hf needs the package datasets. Install it with: pip install 'batchlens[datasets]'"
            raise ImportError(message) from None
        return datasets.Dataset(self._table(rows))

    def rows_of(self, origin: Origin) -> Origin:
        """Examples that were cut or joined give each of their rows once."""
        if origin.spans is None:
            return origin
        firsts, stops = origin.spans.T
        rows = spans(firsts, stops - firsts)
        return self.origin.take(rows[np.sort(np.unique(rows, return_index=True)[1])])

    def _table(self, origin: Origin) -> pa.Table:
        wanted = (origin.file_ids.astype(np.int64) << LINE_BITS) + origin.lines
        keys, parts = list[IntArray](), list[Part]()
        # With no rows, the first file still gives the columns.
        for at in np.unique(origin.file_ids).tolist() or range(len(origin.files[:1])):
            lines = np.unique(origin.lines[origin.file_ids == at])
            for numbers, part in self.rows.records(origin.files[at]):
                own = np.flatnonzero(np.isin(numbers, lines))
                keys.append((at << LINE_BITS) + numbers[own])
                parts.append([part[row] for row in own] if isinstance(part, list) else part.take(own))
        table = _joined(parts)
        if not all(form.is_typed for form in self.rows.source.spec.formats):
            # A reader may have put its own columns first.
            known = [name for name in self.rows.source.spec.columns if name in table.column_names]
            names = dict.fromkeys([*known, *table.column_names])
            table = pa.table({name: self._typed(name, table[name]) for name in names})
        found = np.concatenate([wanted[:0], *keys])
        if np.array_equal(found, wanted):
            return table
        return table.take(pc.index_in(pa.array(wanted), pa.array(found)))

    def _typed(self, name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
        """A file of text has no types. Turns get theirs, and so do numbers and truths outside the fields."""
        if cells.type not in (TEXT, pa.string()):
            return cells
        cells = cells.cast(pa.string())
        role = self.rows.source.spec.columns.get(name, "field")
        if role == "field" and not self.holds_turns:
            return cells
        texts = cells.to_pylist()
        if not (filled := set(filter(None, texts))):
            return cells
        if role == "field":
            turns = [written_turns(text) if text else None for text in texts]
            return cells if any(isinstance(each, str) for each in turns) else _exactly(turns)
        if all(text.lower() in _TRUTHS for text in filled):
            return pa.array([_TRUTHS[text.lower()] if text else None for text in texts])
        if all(map(_NUMBER.fullmatch, filled)):
            return as_array([json.loads(text) if text else None for text in texts])
        return cells


def with_source_rows(dataset: Dataset) -> Dataset:
    """Call this before rows are cut or joined."""
    rows = source_rows(dataset)
    splits = {s: replace(c, source=ReviewedRows(rows, c.origin, is_chat(c))) for s, c in dataset.items()}
    return replace(dataset, splits=splits)


def _joined(parts: Sequence[Part]) -> pa.Table:
    if parts and all(isinstance(part, pa.Table) for part in parts):
        with suppress(pa.ArrowException):
            return pa.concat_tables(parts, promote_options="permissive")
    return _of_objects([row for part in parts for row in _objects(part)])


def _objects(part: Part) -> Iterable[Mapping[str, Any]]:
    return part if isinstance(part, list) else list(part.to_pylist())


def _of_objects(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: _exactly([row.get(name) for row in rows]) for name in names})


def _exactly(values: list[Any]) -> pa.Array:
    """Under one type if that changes no value, and otherwise as JSON, which `datasets` decodes.

    One type for turns with different keys would give each the others' keys, and a template would write them.
    """
    with suppress(pa.ArrowException, OverflowError, UnicodeEncodeError):
        typed = pa.array(values)
        if not pa.types.is_nested(typed.type) or repr(typed.to_pylist()) == repr(values):
            return typed
    return pa.array([None if v is None else json.dumps(v, default=str) for v in values], pa.json_())
