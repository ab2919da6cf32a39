"""JSON Lines: one object a line."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core import DataError
from loaders.core.arrays import TEXT, IntArray
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.phrases import option
from loaders.formats.columns import as_array, is_prose
from loaders.formats.json_cells import (
    cell_of,
    first_items,
    flat_items,
    gathered_keys,
    list_columns,
    object_columns,
)
from loaders.formats.json_scanner import BANNER
from loaders.formats.json_whole import all_columns, whole_columns
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import drop_blank, keep_invisible_in, split_lines
from loaders.formats.objects import object_texts, respelled, with_texts
from loaders.formats.rows import SAMPLE_ROWS, Rows, Selected, Table, WholeRows
from loaders.io import text as io_text
from loaders.io.limits import MAX_NESTING
from loaders.io.text import TextChunk, text_chunks

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')


_JSON_START = re.compile(r'\s*("|\[\s*($|["\[\]{0-9-])|(\]|[-0-9.e]+|true|false|null),?\s*$)')
_HELD_SAMPLES = 24
_held_samples: ContextVar[dict[object, _FirstRows] | None] = ContextVar("held_samples", default=None)


@contextmanager
def holding_samples() -> Iterator[None]:
    """While this lasts, the first rows of the latest files are parsed only once."""
    token = _held_samples.set({})
    try:
        yield
    finally:
        _held_samples.reset(token)


def lacks_json(lines: Sequence[str]) -> bool:
    """Whether the lines are not even broken JSON. A few lines of prose are numbers, or begin with a quote."""
    filled = list(filter(str.strip, lines))
    has_objects = any(line.lstrip().startswith(("{", "[{")) for line in filled)
    return not has_objects and 2 * sum(bool(_JSON_START.match(line)) for line in filled) < len(filled)


@dataclass(frozen=True)
class _FirstRows:
    objects: Sequence[dict[str, Any]]

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {}
        for row in self.objects:
            for name, value in flat_items(row):
                columns.setdefault(name, []).append(value)
        return columns

    @cached_property
    def gathered(self) -> set[str]:
        return {name for row in self.objects for name in gathered_keys(row)}


@dataclass(frozen=True, kw_only=True)
class JsonLines(LineFormat, Table):
    """A nested value is the column `outer.inner`; of a list of objects, that column holds every item's."""

    #: The column that a row is given if it is a list, such as one of turns.
    lists: str | None = None

    joins = is_typed = True

    @property
    def slow(self) -> bool:
        """Arrow reads texts and ids."""
        return (
            self.nested
            or not self.select
            or any(each.type in ("number", "first") for each in self.select.values())
        )

    def sample(self) -> dict[str, list[Any]]:
        return {name: list(values) for name, values in self._first_rows().columns.items()}

    def sample_objects(self) -> list[dict[str, Any]]:
        return list(self._first_rows().objects)

    def gathered_columns(self) -> set[str]:
        return set(self._first_rows().gathered)

    def _first_rows(self) -> _FirstRows:
        if (held := _held_samples.get()) is None:
            return _FirstRows(self._first_objects())
        key = type(self), self.file, repr(self.whole().manner)
        held[key] = first = held.pop(key, None) or _FirstRows(self._first_objects())
        if len(held) > _HELD_SAMPLES:
            del held[next(iter(held))]
        return first

    def _first_objects(self) -> list[dict[str, Any]]:
        chunk = next(self._chunks(1 << 20, sample=True), None)
        lines = pa.array([], TEXT) if chunk is None else split_lines(chunk).text
        start = _banner_length(lines)
        first = lines.slice(start if start < len(lines) else 0, SAMPLE_ROWS)
        texts = list(filter(str.strip, first.to_pylist()))
        objects, problems = [], []
        for text in texts:
            try:
                objects.append(parse_object(text, self.lists))
            except ValueError as error:
                problems.append(str(error))
        if len(problems) == len(texts) and texts:
            cause = f"{problems[0]} Each row must be one whole object: on a line of its own, or in an array."
            if lacks_json(texts):
                cause += (
                    " This file seems to be plain text. To read it as running text, set "
                    + option("kind", '"lm"')
                    + "."
                )
            raise DataError(cause, self.file.name, 1, "malformed-row")
        return objects

    def later_values(self, column: str) -> list[Any]:
        """The first values of a key that the sample lacks, from the first chunk that has any."""
        key = column.rpartition(".")[2]
        spellings = {json.dumps(key, ensure_ascii=escaped) for escaped in (True, False)}
        for chunk in self.chunks():
            values: list[Any] = []
            for line in chunk.data.decode(errors="replace").split("\n"):
                if len(values) < SAMPLE_ROWS and any(spelling in line for spelling in spellings):
                    with suppress(ValueError):
                        values += [
                            value
                            for name, value in flat_items(parse_object(line, self.lists))
                            if name == column
                        ]
            if values:
                return values
        return []

    def chunks(self) -> Iterator[TextChunk]:
        # Whole objects are slow to work on, and smaller tasks keep the cores level.
        return self._chunks(io_text.CHUNK_BYTES // 4 if self.nested else None)

    def _chunks(self, size: int | None, sample: bool = False) -> Iterator[TextChunk]:
        return text_chunks(self.file, self.encoding, size=size, sample=sample)

    def parse(self, chunk: TextChunk) -> Rows:
        rows = _filled_lines(chunk)
        rows.drop_unnumbered(chunk.empty_lists, "empty list")
        whole = self.select and not self.nested and whole_columns(rows, chunk.data, self.select, self.known)
        if whole:
            rows.columns = whole
        else:
            self._parse_by_row(rows)
        if self.select and not self.nested:
            keep_invisible_in(rows, lambda row: [column[row].as_py() for column in rows.columns.values()])
        return rows

    def _parse_by_row(self, rows: Rows) -> None:
        values: dict[str, list[Any]] = defaultdict(lambda: [None] * len(rows))
        objects, later = dict[int, dict[str, Any]](), _LaterKeys(rows, self.known, self.select)
        for row, parsed in self._objects(rows):
            if self.nested:
                objects[row] = later.seen(row, parsed)
                continue
            found = later.seen(row, dict(flat_items(parsed)))
            try:
                for name, selected in (self.select or {k: Selected(k, "other") for k in found}).items():
                    own = dict(flat_items(first_items(parsed))) if selected.type == "first" else found
                    values[name][row] = cell_of(own, selected)
            except ValueError as error:
                rows.reject_row(row, "malformed-row", str(error))
        rows.objects = list(map(objects.get, range(len(rows)))) if self.nested else None
        lists = {name for name, each in (self.select or {}).items() if each.type == "tokens"}
        rows.columns = {
            name: pa.array(values[name], pa.large_list(TEXT) if name in lists else TEXT)
            for name in self.select or values
        }

    def values(self, chunk: TextChunk) -> Rows:
        rows = _filled_lines(chunk)
        if (columns := all_columns(rows, chunk.data)) is None:
            objects = dict(self._objects(rows))
            columns, rows.lists = object_columns(objects, len(rows)), list_columns(objects, len(rows))
        rows.columns = columns
        return rows

    def records(self, chunk: TextChunk) -> WholeRows:
        rows = _filled_lines(chunk)
        objects = [found for _, found in self._objects(rows)]
        return rows.numbers[rows.alive], objects

    def column(self, name: str, chunks: Iterable[Any] | None = None) -> Iterator[tuple[IntArray, pa.Array]]:
        for chunk in self.chunks() if chunks is None else chunks:
            rows = _filled_lines(chunk)
            if (column := (all_columns(rows, chunk.data) or {}).get(name)) is not None:
                yield rows.numbers[rows.alive], column.filter(rows.alive)
                continue
            values = [
                row[name] if name in row else dict(flat_items(row)).get(name)
                for _, row in self._objects(rows)
            ]
            yield rows.numbers[rows.alive], as_array(values)

    def _objects(self, rows: Rows) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each sound row's. The others are rejected."""
        alive = np.flatnonzero(rows.alive)
        for row, text in zip(alive.tolist(), rows.text.take(alive).to_pylist(), strict=True):
            try:
                found = parse_object(text, self.lists)
            except ValueError as error:
                rows.reject_row(row, "malformed-row", str(error))
            else:
                yield row, found

    def read_row(self, row: str, quoted: bool) -> Texts:
        try:
            return object_texts(parse_object(row, self.lists), self.select) or {WHOLE_ROW: row}
        except ValueError:
            return {WHOLE_ROW: row}

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        new = with_texts(parse_object(row, self.lists), self.select, texts)
        if self.lists is None or not row.lstrip().startswith("["):
            return respelled(row, new)
        return respelled(row, new[self.lists])


def _filled_lines(chunk: TextChunk) -> Rows:
    """Blank lines are dropped, and so is the banner of each file that begins in the chunk."""
    rows = split_lines(chunk)
    drop_blank(rows)
    banner = np.zeros(len(rows), bool)
    for first in np.flatnonzero(rows.numbers == 1).tolist():
        banner[first : first + _banner_length(rows.text[first:])] = True
    rows.drop(banner, "title or header")
    return rows


def _banner_length(lines: pa.Array) -> int:
    """How many of the first lines are comments or blank."""
    texts = (line.as_py() for line in lines)
    return next((at for at, text in enumerate(texts) if text.strip() and not BANNER.match(text)), len(lines))


class _LaterKeys:
    """Reports the first value of each key that is neither known nor selected, and its first prose."""

    def __init__(
        self, rows: Rows, known: Sequence[str] | None, select: Mapping[str, Selected] | None
    ) -> None:
        self._rows, self._reported = rows, set[str]()
        self._settled = (
            None if known is None else {*known, *(each.column for each in (select or {}).values())}
        )

    def seen(self, row: int, values: dict[str, Any]) -> dict[str, Any]:
        if self._settled is None or self._settled.issuperset(values):
            return values
        for key in (key for key in values if key not in self._settled):
            if prose := is_prose(values[key]):
                self._settled.add(key)
            if prose or key not in self._reported:
                self._reported.add(key)
                self._rows.report_later(row, key, prose)
        return values


def parse_object(text: str, lists: str | None = None) -> dict[str, Any]:
    """With `lists`, a list is an object with that one key."""
    if text.count("[") + text.count("{") > MAX_NESTING:
        bare = np.frombuffer(_STRING.sub("", text).encode(), np.uint8)
        steps = np.isin(bare, list(b"[{")).astype(np.int32) - np.isin(bare, list(b"]}"))
        if steps.cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING:
            raise ValueError(f"The row is nested deeper than the limit of {MAX_NESTING} levels.")
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"The row is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
        ) from None
    if lists is not None and isinstance(value, list):
        return {lists: value}
    if not isinstance(value, dict):
        raise ValueError("The row is not a JSON object.")
    return value
