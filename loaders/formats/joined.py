"""Tables whose columns lie in several files, as those of speech toolkits do."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import DataError
from loaders.core.arrays import TEXT, Array, BoolArray, matches, to_numpy
from loaders.core.field import hash_texts
from loaders.core.finding import WHOLE_ROW, Texts, raise_first_error
from loaders.core.spelling import quote
from loaders.formats.columns import NUMBER
from loaders.formats.delimited import Delimited
from loaders.formats.lines import Lines, drop_blank
from loaders.formats.rows import (
    Bookmark,
    Corrections,
    Edits,
    Format,
    Rows,
    Selected,
    Table,
    Targets,
    WholeRows,
    refusing,
)
from loaders.io.files import File
from loaders.io.text import text_form


@dataclass(frozen=True, eq=False)
class Lookup:
    """A side file's `columns`, for the rows whose column `by` holds one of its `keys`.

    Without `by`, the keys are the rows' line numbers. A row that is not listed is rejected if the columns
    are `needed`, and otherwise gets a warning. A key that is listed twice gives its first values; but if keys
    must be `unique` and the values differ, the row is rejected.
    """

    file: File
    by: str | None
    keys: pa.Array
    columns: Mapping[str, pa.Array]
    needed: bool = False
    unique: bool = False

    def find(self, sought: pa.Array) -> tuple[pa.Array, BoolArray]:
        """Where each key is first listed, or null, and whether it is listed again with other values."""
        (known, firsts, disputed), hashes = self._index, _hashes(sought)
        if not len(known):
            return pa.nulls(len(sought), pa.int64()), np.zeros(len(sought), bool)
        at = np.searchsorted(known, hashes).clip(max=len(known) - 1)
        found = known[at] == hashes
        return pa.array(firsts[at], mask=~found), disputed[at] & found

    @cached_property
    def _index(self) -> tuple[Array, Array, BoolArray]:
        """Made once. Arrow's `index_in` would go through all the keys again for every chunk."""
        known, firsts, groups = np.unique(_hashes(self.keys), return_index=True, return_inverse=True)
        disputed = np.zeros(len(known), bool)
        for column in self.columns.values() if self.unique and len(known) < len(groups) else ():
            disputed[groups[to_numpy(pc.not_equal(column, column.take(firsts[groups])).fill_null(True))]] = (
                True
            )
        return known, firsts, disputed


@dataclass(frozen=True)
class Join:
    """Columns that `table` adds to each row: where its `key` holds the row's `by`, or else line by line."""

    table: Table
    #: The table's own name for each. `WHOLE_ROW` gives its line.
    columns: Mapping[str, str]
    by: str | None = None
    key: str = "id"
    #: As in `Lookup`.
    needed: bool = False
    unique: bool = False
    #: The name of a further column: the table's `end` less its `start`.
    span: str | None = None

    @property
    def names(self) -> list[str]:
        return [*self.columns, *filter(None, [self.span])]

    def sample(self) -> dict[str, list[Any]]:
        own, sources = self.table.sample(), {self.span or "": "end", **self.columns}
        return {name: own.get(sources[name], []) for name in self.names}

    def lookup(self, main: Table) -> Lookup:
        """The table is read once, and goes to the tasks along with this."""
        if "_lookup" not in vars(self):
            keys, columns = self._by_line(main) if self.by is None else self._by_key()
            vars(self)["_lookup"] = Lookup(self.table.file, self.by, keys, columns, self.needed, self.unique)
        return cast("Lookup", vars(self)["_lookup"])

    def _by_key(self) -> tuple[pa.Array, dict[str, pa.Array]]:
        names = [*self.columns.values(), *(("start", "end") if self.span else ())]
        select = {name: Selected(name, "other") for name in names if name != WHOLE_ROW}
        table = replace(self.table, select={**select, self.key: Selected(self.key)})
        keys, *values = read_whole(table, self.key, *names)
        columns = dict(zip(self.columns, values, strict=False))
        return keys, columns | ({self.span: _between(*values[-2:])} if self.span else {})

    def _by_line(self, main: Table) -> tuple[pa.Array, dict[str, pa.Array]]:
        """Among columns a blank line is no row, and has no partner. In plain text it has."""
        rows, texts = (read_whole(Lines(each.file, main.encoding), "text")[0] for each in (main, self.table))
        numbers = np.arange(1, len(rows) + 1)
        if isinstance(main, Delimited):
            numbers = numbers[matches(rows, r"\S") & (numbers > main.dialect.skip)]
        filled = np.flatnonzero(matches(rows, r"\S")[numbers - 1]).max(initial=-1) + 1
        if len(texts) < filled or matches(texts[len(numbers) :], r"\S").any():
            cause = (
                f"This has {len(texts):,} lines, but {main.file.name} lists {len(numbers):,}. Fix the files."
            )
            raise DataError(cause, self.table.file.name, code="line-count-mismatch")
        texts = pc.ascii_trim_whitespace(texts[: len(numbers)])
        return pa.array(numbers[: len(texts)]), dict.fromkeys(self.columns, texts)


def _between(starts: pa.Array, ends: pa.Array) -> pa.Array:
    """As text. What is no number gives none either, so that its row is rejected."""
    start, end = (
        pc.if_else(pc.match_substring_regex(each, f"^{NUMBER}$"), pc.replace_substring(each, ",", "."), "nan")
        for each in (starts, ends)
    )
    return pc.round(pc.subtract(end.cast(pa.float64()), start.cast(pa.float64())), 6).cast(TEXT)


def _hashes(keys: pa.Array) -> Array:
    return to_numpy(keys) if pa.types.is_integer(keys.type) else hash_texts(keys)


@dataclass(frozen=True)
class SideFile:
    """A file whose rows belong to those of a main file, and leave a copy along with them.

    Its column `key` holds values of the main file's column `by`. Without `by`, its lines pair with the
    main file's rows in order, and blank ones count only with `blanks`.
    """

    form: Format
    by: str | None = None
    key: str = "id"
    blanks: bool = False
    #: Whether `key` lists several values between spaces.
    lists: bool = False


class _Corrected(NamedTuple):
    """A chunk of the main file, and the corrections of each column that is paired with it by line."""

    chunk: Any
    paired: Mapping[str, Mapping[int, str]]
    size: int


@dataclass(frozen=True, kw_only=True)
class Joined(Table):
    """The columns of `main`, and those that each of the `sides` adds in turn."""

    main: Table
    sides: tuple[Join, ...]
    #: Further columns, each with one value for all rows.
    constants: Mapping[str, str] | None = None

    @property
    def files(self) -> tuple[File, ...]:
        return (self.file, *(side.table.file for side in self.sides))

    @property
    def lookups(self) -> list[Lookup]:
        return [side.lookup(self.main) for side in self.sides]

    def sample(self) -> dict[str, list[Any]]:
        own = self.main.sample()
        count = max(map(len, own.values()), default=0)
        own |= {name: [value] * count for name, value in (self.constants or {}).items()}
        return own | {name: each for side in self.sides for name, each in side.sample().items()}

    def gathered_columns(self) -> set[str]:
        return self.main.gathered_columns()

    def chunks(self) -> Iterator[Any]:
        self.lookups  # noqa: B018 - Read here, and not by every task.
        return self.main.chunks()

    def parse(self, chunk: Any) -> Rows:
        rows = self._main.parse(chunk.chunk if isinstance(chunk, _Corrected) else chunk)
        if isinstance(self.main, Lines):
            drop_blank(rows)
        columns = dict(rows.columns)
        columns |= {n: pa.repeat(pa.scalar(v, TEXT), len(rows)) for n, v in (self.constants or {}).items()}
        for lookup in self._lookups(chunk):
            sought = pa.array(rows.numbers) if lookup.by is None else columns[lookup.by]
            places, disputed = lookup.find(sought)
            for row in np.flatnonzero(disputed).tolist():
                message = (
                    f"{lookup.file.name} lists {quote(sought[row].as_py())} twice, with different values."
                )
                rows.reject_row(row, "unmatched-rows", message)
            for row in np.flatnonzero(to_numpy(places.is_null()) & rows.alive).tolist():
                message = f"{lookup.file.name} does not list {quote(str(sought[row].as_py()))}."
                (rows.reject_row if lookup.needed else rows.warn)(row, "unmatched-rows", message)
            columns |= {name: column.take(places).fill_null("") for name, column in lookup.columns.items()}
        rows.columns = {name: columns[name] for name in self.select or columns}
        return rows

    def whole(self) -> Joined:
        return replace(self, main=replace(self.main, nested=False), select=None, nested=False, known=None)

    def records(self, chunk: Any) -> WholeRows:
        if not self.main.is_typed:
            return super().records(chunk)
        rows = self.parse(chunk)
        numbers, own = self.main.records(chunk.chunk if isinstance(chunk, _Corrected) else chunk)
        added = pa.table({name: rows.columns[name] for side in self.sides for name in side.names})
        objects = own if isinstance(own, list) else own.to_pylist()
        more = added.take(rows.numbers.searchsorted(numbers)).to_pylist()
        return numbers, [first | second for first, second in zip(objects, more, strict=True)]

    def bookmark(self, chunk: Any) -> Bookmark | None:
        return self.main.bookmark(chunk)

    def chunk_at(self, bookmark: Bookmark) -> Any:
        return self.main.chunk_at(bookmark)

    def excerpts(self, chunk: Any, numbers: Collection[int]) -> Iterator[tuple[Any, list[int]]]:
        return self.main.excerpts(chunk, numbers)

    def numbers(self, chunk: Any) -> range:
        return self.main.numbers(chunk)

    def texts(self, chunk: Any, numbers: Iterable[int]) -> dict[int, Texts]:
        """Those of the main file, and of those that are paired with it by line. A key may serve many rows."""
        texts = self._main.texts(chunk.chunk if isinstance(chunk, _Corrected) else chunk, numbers)
        for lookup in (each for each in self._lookups(chunk) if each.by is None):
            for number, at in _places(lookup, texts).items():
                texts[number] = {**texts[number], **{n: c[at].as_py() for n, c in lookup.columns.items()}}
        return texts

    def corrected(self, chunk: Any, corrections: Corrections) -> _Corrected:
        own, paired = self._parted(corrections)
        for column, side in self._paired.items():
            codec = text_form(side.file, self.main.encoding).codec
            for number, text in paired[column].items():
                with refusing(chunk.name, number):
                    Lines(side.file).rewritten("", {"text": text}, False).encode(codec)
        changed = {number: texts for number, texts in own.items() if texts}
        return _Corrected(self._main.corrected(chunk, changed), paired, chunk.size)

    def copy(self, edits: Edits, targets: Targets) -> None:
        own, paired = self._parted(edits)
        self._main.copy(own, targets)
        for column, side in self._paired.items():
            lines: dict[int, Texts | None] = {n: None for n, texts in edits.items() if texts is None}
            lines |= {number: {"text": text} for number, text in paired[column].items()}
            by_line = {at + 1: lines[number] for number, at in _places(side, lines).items()}
            Lines(side.file, self.main.encoding).copy(by_line, targets)

    @property
    def _main(self) -> Table:
        added = {name for side in self.sides for name in side.names} | set(self.constants or ())
        keys = {side.by: Selected(side.by) for side in self.sides if side.by}
        own = self.select and {n: each for n, each in {**keys, **self.select}.items() if n not in added}
        return replace(self.main, select=own, known=self.known)

    @property
    def _paired(self) -> dict[str, Lookup]:
        """By their columns, the files that are paired by line."""
        return {next(iter(lookup.columns)): lookup for lookup in self.lookups if lookup.by is None}

    def _parted(self, edits: Edits) -> tuple[Edits, dict[str, dict[int, str]]]:
        """The edits of the main file, and the texts for each paired column."""
        paired = {
            column: {n: texts[column] for n, texts in edits.items() if texts and column in texts}
            for column in self._paired
        }
        own = {n: texts and {k: t for k, t in texts.items() if k not in paired} for n, texts in edits.items()}
        return {number: texts for number, texts in own.items() if texts != {}}, paired

    def _lookups(self, chunk: Any) -> Iterator[Lookup]:
        """Corrected texts go before the side file's own, and so are found first."""
        for lookup in self.lookups:
            if lookup.by is None and isinstance(chunk, _Corrected):
                paired = chunk.paired[next(iter(lookup.columns))]
                keys = pa.concat_arrays([pa.array(list(paired), lookup.keys.type), lookup.keys])
                texts = pc.ascii_trim_whitespace(pa.array(paired.values(), TEXT))
                columns = {name: pa.concat_arrays([texts, old]) for name, old in lookup.columns.items()}
                lookup = replace(lookup, keys=keys, columns=columns)
            yield lookup


def _places(lookup: Lookup, numbers: Iterable[int]) -> dict[int, int]:
    """Where a file that is paired by line lists these rows, from 0."""
    numbers = list(numbers)
    places = lookup.find(pa.array(numbers, lookup.keys.type))[0].to_pylist()
    return {number: at for number, at in zip(numbers, places, strict=True) if at is not None}


def read_whole(form: Format, *names: str) -> list[pa.Array]:
    """The named columns of a side file. It serves every row, so a fault in it stops the reading."""
    chunks = list(map(form.parse, form.chunks()))
    raise_first_error(finding for rows in chunks for finding in rows.findings)
    columns = [({WHOLE_ROW: rows.text, **rows.columns}, rows.alive) for rows in chunks]
    pieces = ([each[name].filter(alive) for each, alive in columns] for name in names)
    return [pa.concat_arrays([pa.array([], TEXT), *each]) for each in pieces]
