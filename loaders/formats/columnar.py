"""What Parquet and Arrow files share: typed columns, some of them nested."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from loaders.core import DataError
from loaders.core.arrays import TEXT, IntArray, matches, to_numpy
from loaders.core.finding import Texts
from loaders.core.spelling import quote
from loaders.formats.arrow_leaves import (
    first_leaves,
    flat_columns,
    gathered_names,
    holds_bytes,
    leaf_names,
    leaves_of,
    list_leaves,
)
from loaders.formats.arrow_objects import objects_of
from loaders.formats.arrow_sizes import total_bytes
from loaders.formats.columns import ID_COLUMNS, PROSE, as_bytes, as_text, is_list
from loaders.formats.objects import object_texts, with_texts
from loaders.formats.rows import (
    SAMPLE_ROWS,
    Corrections,
    Edits,
    Rows,
    Selected,
    Table,
    WholeRows,
    missing_column,
    refusing,
)
from loaders.io.files import File
from loaders.io.limits import MIB, max_inflated_bytes, size_text

_LARGE_SAMPLE_BYTES = 4 * MIB
#: So many rows cost about as much to parse as a further chunk does.
_EXCERPT_GAP = 256


class Batches(NamedTuple):
    name: str
    first_row: int
    table: pa.Table
    size: int


@dataclass(frozen=True)
class Columnar(Table):
    """Binary columns, such as audio, are never fields and may be huge. They are read only if selected."""

    #: The columns that tell a row from others, beside its id. By default, the selected ones.
    hashed: tuple[str, ...] | None = None

    title: ClassVar[str]
    is_typed = True

    @abstractmethod
    def first_rows(self) -> pa.Table:
        """Up to `SAMPLE_ROWS`, of the columns that `needed` names."""

    @abstractmethod
    def sizes(self, names: Sequence[str], rows: int | None) -> Iterator[float]:
        """In parts, the bytes of these columns with every value written out, and without doing that.

        With `rows`, those that are read to get so many.
        """

    @abstractmethod
    def schema(self) -> pa.Schema: ...

    def binary_columns(self) -> list[str]:
        with self.reading():
            return [field.name for field in self.schema() if holds_bytes(field.type)]

    def gathered_columns(self) -> set[str]:
        with self.reading():
            return {name for field in self.schema() for name in gathered_names(field.name, field.type)}

    def class_names(self, in_lists: bool = False) -> dict[str, tuple[str, ...]]:
        """By column, the names of Hugging Face's `ClassLabel`, which `datasets` keeps in the schema."""
        with self.reading():
            stated = (self.schema().metadata or {}).get(b"huggingface", b"{}")
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            features = json.loads(stated)["info"]["features"].items()
            if in_lists:
                features = [(n, f[0] if isinstance(f, list) else f.get("feature", f)) for n, f in features]
            own = {n: f for n, f in features if isinstance(f, dict) and f.get("_type") == "ClassLabel"}
            return {name: tuple(map(str, feature.get("names") or ())) for name, feature in own.items()}
        return {}

    def table_of(self, chunk: Any) -> pa.Table:
        """The chunk's columns that `scanned` names."""
        return chunk.table

    def parse(self, chunk: Any) -> Rows:
        with self.reading(chunk.first_row):
            return self.rows_of(self.table_of(chunk), chunk.name, chunk.first_row)

    def values(self, chunk: Any) -> Rows:
        with self.reading(chunk.first_row):
            table = self.table_of(chunk)
            rows = Rows(
                chunk.name, np.arange(len(table)) + chunk.first_row, pa.repeat("", len(table)).cast(TEXT)
            )
            rows.columns = flat_columns(table, chunk.name, chunk.first_row)
            named = zip(table.column_names, table.columns, strict=True)
            rows.lists = dict(each for name, column in named for each in list_leaves(name, column))
        return rows

    def complete_chunks(self) -> Iterator[Batches]:
        with self.reading():
            every = replace(self, select={name: Selected(name, "other") for name in self.schema().names})
        for chunk in every.chunks():
            yield Batches(chunk.name, chunk.first_row, every.table_of(chunk), chunk.size)

    def records(self, chunk: Batches) -> WholeRows:
        return np.arange(len(chunk.table)) + chunk.first_row, chunk.table

    def excerpts(self, chunk: Any, numbers: Collection[int]) -> Iterator[tuple[Batches, list[int]]]:
        table, wanted = self.table_of(chunk), np.array(sorted(numbers))
        for run in np.split(wanted, np.flatnonzero(np.diff(wanted) > _EXCERPT_GAP) + 1):
            # Taken, since a slice would keep the whole chunk in memory.
            part = table.take(np.arange(run[0], run[-1] + 1) - chunk.first_row)
            yield Batches(chunk.name, int(run[0]), part, part.nbytes), run.tolist()

    def column(self, name: str, chunks: Iterable[Any] | None = None) -> Iterator[tuple[IntArray, pa.Array]]:
        own = replace(self, select={name: Selected(name, "other")}, known=None)
        for chunk in own.chunks() if chunks is None else chunks:
            with own.reading(chunk.first_row):
                table = own.table_of(chunk)
                leaves = flat_columns(table, chunk.name, chunk.first_row)
            values = table[name].combine_chunks() if name in table.column_names else leaves.get(name)
            if values is not None:
                yield np.arange(len(table)) + chunk.first_row, values

    def numbers(self, chunk: Any) -> range:
        return range(chunk.first_row, chunk.first_row + len(chunk.table))

    def texts(self, chunk: Any, numbers: Iterable[int]) -> dict[int, Texts]:
        numbers = list(numbers)
        rows = self.table_of(chunk).take(np.array(numbers, np.int64) - chunk.first_row).to_pylist()
        return {number: object_texts(row, self.select) for number, row in zip(numbers, rows, strict=True)}

    def corrected(self, chunk: Any, corrections: Corrections) -> Batches:
        table = self.edited(self.table_of(chunk), chunk.name, chunk.first_row, corrections)
        return Batches(chunk.name, chunk.first_row, table, chunk.size)

    def edited(self, table: pa.Table, name: str, first_row: int, edits: Edits) -> pa.Table:
        """The table with those `edits` that fall in it. Only the values that change pass through Python."""
        own = {row: edits[first_row + row] for row in range(len(table)) if first_row + row in edits}
        rows = [row for row, texts in own.items() if texts]
        olds = table.select(self.needed(table.schema)).take(np.array(rows, np.int64)).to_pylist()
        changed: dict[str, dict[int, pa.Array]] = {}
        for row, old in zip(rows, olds, strict=True):
            with refusing(name, first_row + row):
                for column, value in with_texts(old, self.select, own[row] or {}).items():
                    if repr(value) != repr(old.get(column)):
                        changed.setdefault(column, {})[row] = _typed(value, table.schema, column)
        for column, values in changed.items():
            at, order = table.schema.get_field_index(column), np.arange(len(table))
            order[list(values)] = len(table) + np.arange(len(values))
            both = pa.chunked_array([*table[at].chunks, *values.values()])
            table = table.set_column(at, table.field(at), both.take(order))
        removed = [row for row, texts in own.items() if texts is None]
        return table.take(np.delete(np.arange(len(table)), removed)) if removed else table

    def sample(self) -> dict[str, list[Any]]:
        with self.reading():
            self.refuse_expansion(names := self.needed(self.schema()), SAMPLE_ROWS)
            table = self.first_rows()
            if sum(total_bytes(part) for column in table for part in column.chunks) > _LARGE_SAMPLE_BYTES:
                # Guessing from such rows is slow, and in vain if the rest are like them.
                self.refuse_expansion(names)
            columns = flat_columns(table, self.file.name, 1)
            return {n: [b""] if pa.types.is_temporal(c.type) else c.to_pylist() for n, c in columns.items()}

    def sample_objects(self) -> list[dict[str, Any]]:
        with self.reading():
            self.refuse_expansion(self.needed(self.schema()), SAMPLE_ROWS)
            table = self.first_rows()
            times = [field.name for field in table.schema if pa.types.is_temporal(field.type)]
            return objects_of(table.drop_columns(times))

    def needed(self, schema: pa.Schema) -> list[str]:
        """The columns to read. A row is known by its id too, whichever are selected."""
        light = [field.name for field in schema if not holds_bytes(field.type)]
        if not self.select:
            return light
        return _holding(schema, [*(self.hashed or ()), *(each.column for each in self.select.values())])

    def scanned(self, schema: pa.Schema) -> list[str]:
        """The `needed` columns, and those that the sample had no value of."""
        needed = self.needed(schema)
        others = (field for field in schema if field.name not in needed and not holds_bytes(field.type))
        unknown = {f.name for f in others if any(map(self._is_unknown, leaf_names(f.name, f.type)))}
        return [name for name in schema.names if name in needed or name in unknown]

    def _is_unknown(self, column: str) -> bool:
        if self.known is None or any(column == each.column for each in (self.select or {}).values()):
            return False
        return column not in self.known and not (self.nested and column.partition(".")[0] in self.known)

    def _report_later(self, rows: Rows, columns: Mapping[str, pa.Array]) -> None:
        """The first value of each column that is neither known nor selected, or else its first prose."""
        for name in filter(self._is_unknown, columns):
            column = columns[name]
            items = column.flatten() if is_list(column) else column
            kind = items.type.value_type if pa.types.is_dictionary(items.type) else items.type
            prose = np.zeros(len(column), bool)
            if kind in (pa.string(), pa.large_string(), pa.string_view()):
                prose = matches(as_text(column), PROSE) & rows.alive
            filled = prose if prose.any() else to_numpy(column.is_valid()) & rows.alive
            if filled.any():
                own = name.partition(".")[0] if self.nested else name
                rows.report_later(int(filled.argmax()), own, bool(prose.any()))

    def rows_of(self, table: pa.Table, name: str, first_row: int) -> Rows:
        needed = self.needed(table.schema)
        others = [column for column in table.column_names if column not in needed]
        table, watched = table.drop_columns(others), flat_columns(table.select(others), name, first_row)
        columns = flat_columns(table, name, first_row)
        rows = Rows(name, np.arange(len(table)) + first_row, pa.array([""] * len(table), TEXT))
        select = self.select or {column: Selected(column, "other") for column in columns}
        if lacking := [str(each.column) for each in select.values() if each.column not in columns]:
            raise missing_column(lacking[0], name)
        cut = _holding(table.schema, [each.column for each in select.values() if each.type == "first"])
        firsts = dict(leaf for top in cut for leaf in first_leaves(top, table[top].combine_chunks()))
        rows.columns = {
            key: (firsts if each.type == "first" else columns)[str(each.column)]
            for key, each in select.items()
        }
        rows.objects = objects_of(table) if self.nested else None
        if self.select and self.hashed is not None:
            tops = _holding(table.schema, self.hashed)
            columns = dict(leaf for top in tops for leaf in leaves_of(top, table[top].combine_chunks()))
        rows.identity = list(map(as_bytes, columns.values()))
        for key in (
            key for key, each in select.items() if each.type not in ("other", "first") and not each.optional
        ):
            rows.reject(
                np.asarray(rows.columns[key].is_null()), "malformed-row", f"The column {key} is null."
            )
        self._report_later(rows, columns | watched)
        return rows

    def refuse_expansion(self, names: Sequence[str], rows: int | None = None) -> None:
        """Call this before the columns are read."""
        version, limit = self.file.version, max_inflated_bytes(self.file.size)
        with self.reading():
            self.refuse_size(_expanded(type(self), self.file, version, tuple(names), rows, limit))

    def refuse_size(self, size: float) -> None:
        if size > (limit := max_inflated_bytes(self.file.size)):
            cause = (
                f"The table inflates to {size_text(int(size))} or more, over its limit of "
                f"{size_text(limit)}. If it is meant to, save it without compression and dictionaries."
            )
            raise DataError(cause, self.file.name, code="too-large")

    @contextmanager
    def reading(self, row: int | None = None) -> Iterator[None]:
        try:
            yield
        except DataError:
            raise
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = f"The {self.title} file is damaged: {quote(str(error), 200)}"
            raise DataError(cause, self.file.name, row, "corrupt-record") from None


@lru_cache(maxsize=1024)
def _expanded(
    form: type[Columnar], file: File, version: str, names: tuple[str, ...], rows: int | None, limit: int
) -> float:
    """The sum of a file's `sizes`, counted no further than past the limit."""
    total = 0.0
    for size in form(file).sizes(names, rows):
        total += size
        if total > limit:
            break
    return total


def _holding(schema: pa.Schema, columns: Iterable[str | int]) -> list[str]:
    """The top-level columns that hold these, or an id."""
    ids = [each.name for each in schema if each.name.lower() in ID_COLUMNS and not holds_bytes(each.type)]
    wanted = [f"{name}." for name in (*ids, *columns)]
    return [top for top in schema.names if any(name.startswith(f"{top}.") for name in wanted)]


def _typed(value: Any, schema: pa.Schema, column: str) -> pa.Array:
    if column not in schema.names:
        raise ValueError(f"The file has no column {quote(column)}.")
    kind = schema.field(column).type
    if isinstance(value, int | float) and kind in (pa.string(), pa.large_string()):
        value = json.dumps(value)
    with suppress(pa.ArrowException, OverflowError):
        # Arrow would cut 1.5 to an integer.
        if (typed := pa.array([value], kind)).to_pylist() == [value] or "int" not in str(kind):
            return typed
    raise ValueError(f"The column {column} holds {kind}, which {quote(str(value))} is not.")
