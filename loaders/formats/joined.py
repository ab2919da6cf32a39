"""Tables whose columns lie in several files, as Kaldi's, Lhotse's and fairseq's do."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, to_numpy
from loaders.core.finding import raise_first_error
from loaders.core.spelling import quote
from loaders.formats.delimited import Cells, Delimited
from loaders.formats.dialect import Dialect
from loaders.formats.lines import drop_blank
from loaders.formats.rows import SAMPLE_ROWS, Format, Namer, Rows, Selected, Table
from loaders.io.text import head


class Keyed(Delimited):
    """Cells between spaces, of which the last takes the rest of the line: `u1 COME IN`."""

    @classmethod
    def naming(cls, path: Path, encoding: str | None, *names: str) -> Self:
        """The last cell may be absent."""
        dialect = Dialect(" ", columns=len(names), header=names)
        return cls(path, encoding, dialect=dialect, expected=" and ".join(names), least=len(names) - 1)

    def sample(self) -> dict[str, list[Any]]:
        rows = [
            re.split("[ \t]+", line.strip(), maxsplit=self.least) for line in head(self.path, self.encoding)
        ]
        return {name: [row[at] for row in rows if at < len(row)] for name, at in self.places().items()}

    def cells(self, rows: Rows, quoted: bool) -> Cells:
        drop_blank(rows)
        lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(rows.text), max_splits=self.least)
        return Cells(lists.flatten(), to_numpy(pc.list_value_length(lists)).astype(np.int64))


@dataclass(frozen=True, eq=False)
class Lookup:
    """A side file's `columns`, for the rows whose column `by` holds one of its `keys`.

    Without `by`, the keys are the rows' line numbers. A row that is not listed is rejected if the columns
    are `needed`, and otherwise gets a warning.
    """

    path: Path
    by: str | None
    keys: pa.Array
    columns: Mapping[str, pa.Array]
    needed: bool = False


@dataclass(frozen=True, kw_only=True)
class Joined(Table):
    """The columns of `main`, and those that each of the `lookups` adds in turn."""

    main: Table
    lookups: Sequence[Lookup]

    def sample(self) -> dict[str, list[Any]]:
        added = {name: column for lookup in self.lookups for name, column in lookup.columns.items()}
        return self.main.sample() | {name: column[:SAMPLE_ROWS].to_pylist() for name, column in added.items()}

    def chunks(self, name: Namer) -> Iterator[Any]:
        return self.main.chunks(name)

    def parse(self, chunk: Any) -> Rows:
        added = {name for lookup in self.lookups for name in lookup.columns}
        keys = {lookup.by: Selected(lookup.by) for lookup in self.lookups if lookup.by}
        own = self.select and {n: each for n, each in {**keys, **self.select}.items() if n not in added}
        rows = replace(self.main, select=own).parse(chunk)
        columns = dict(rows.columns)
        for lookup in self.lookups:
            sought = pa.array(rows.numbers) if lookup.by is None else columns[lookup.by]
            places = pc.index_in(sought, lookup.keys)
            for row in np.flatnonzero(to_numpy(places.is_null()) & rows.alive).tolist():
                message = f"{lookup.path.name} does not list {quote(str(sought[row].as_py()))}."
                (rows.reject_row if lookup.needed else rows.warn)(row, "unmatched-rows", message)
            columns |= {name: column.take(places).fill_null("") for name, column in lookup.columns.items()}
        rows.columns = {name: columns[name] for name in self.select or columns}
        return rows


def read_whole(form: Format, *names: str) -> list[pa.Array]:
    """The named columns of a side file. It serves every row, so a fault in it stops the reading."""
    chunks = list(map(form.parse, form.chunks(attrgetter("name"))))
    raise_first_error(finding for rows in chunks for finding in rows.findings)
    pieces = ([rows.columns[name].filter(rows.alive) for rows in chunks] for name in names)
    return [pa.concat_arrays([pa.array([], TEXT), *each]) for each in pieces]
