"""A dataset's rows as its files have them. The cache keeps no source text, so this reads the files again.

Training never pays for it: nothing is read until it is asked for, and then only the chunks that are needed.
"""

from __future__ import annotations

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Dataset, Origin
from loaders.core.arrays import TEXT, IntArray
from loaders.core.finding import WHOLE_ROW, Place, Texts
from loaders.formats.columns import as_array
from loaders.formats.objects import with_inner_texts
from loaders.formats.rows import Format, RejectedFile, Selected, Table, Value, WholeRows
from loaders.formats.values import Block, block_of
from loaders.io.tasks import Runner
from loaders.kinds.source import Source, source_of

Result = TypeVar("Result")
#: A small chunk, and the numbers of the rows that it was cut for.
Excerpt = tuple[Any, list[int]]

#: A row's key is the number of its file, shifted by this much, plus its line.
LINE_BITS = 40

_BYTES_IN_PROCESS = 1 << 23
_FEW_ROWS = 1000
_INDEX = re.compile(r"\.[0-9]+(?=\.|$)")


@dataclass(frozen=True, eq=False)
class SourceRows:
    """Each method raises `DataError` if the files have changed since they were opened."""

    source: Source
    #: Rows are given with these texts in place of their own.
    corrections: Mapping[Place, Texts] = field(default_factory=dict)

    def scan(self, work: Callable[[Block], Result], runner: Runner, label: str) -> Iterator[Result]:
        """What `work` makes of all rows as they were delivered, a block at a time. It runs as a task."""
        with self.source.formats():
            formats = self.source.spec.formats

            def tasks() -> Iterator[tuple[Format, Any]]:
                for whole in (form.whole() for form in formats):
                    with suppress(RejectedFile):
                        yield from ((whole, chunk) for chunk in whole.chunks())

            size = sum(file.size for form in formats for file in (form.file, *form.column_files.values()))
            slow = size > _BYTES_IN_PROCESS and any(form.slow for form in formats)
            run = partial(runner.map, processes=slow, total=size, weigh=lambda task: task[1].size)
            yield from run(partial(_work_on, work), tasks(), label)

    def blocks(self, places: Iterable[Place]) -> Iterator[Block]:
        """Just the rows at these places, file by file."""
        for form, chunk, numbers in self.excerpts(places):
            block = block_of(form.whole(), chunk)
            yield block.filter(np.isin(block.lines, numbers))

    def records(self, file: str) -> Iterator[WholeRows]:
        """All rows of one file with their corrections, a chunk at a time."""
        own = by_file(self.corrections).get(file, {})
        with self.source.formats() as formats:
            whole = formats[file].whole()
            for chunk in whole.complete_chunks():
                numbers = whole.numbers(chunk) if own else range(0)
                yield whole.records(self.corrected(formats[file], chunk, filter(numbers.__contains__, own)))

    def texts(self, places: Iterable[Place], also: Collection[str] = ()) -> dict[Place, dict[str, str]]:
        """Each row's texts for correcting, as the file spells them: those that are read, and `also`."""
        found: dict[Place, dict[str, str]] = {}
        for form, chunk, numbers in self.excerpts(places):
            own = self.writer(form, also).texts(chunk, numbers)
            found |= {
                (form.file.name, number): with_inner_texts(texts, also)
                for number, texts in own.items()
                if texts
            }
        return found

    def excerpts(self, places: Iterable[Place]) -> Iterator[tuple[Format, Any, list[int]]]:
        """Small chunks that hold these rows. Each comes with its file's format, and the rows' numbers."""
        if not (wanted := by_file(dict.fromkeys(places))):
            return
        with self.source.formats() as formats:
            for file in filter(formats.__contains__, wanted):
                form, numbers = formats[file], tuple(sorted(wanted[file]))
                cut = _held_excerpts if len(numbers) <= _FEW_ROWS else _excerpts
                for chunk, own in cut(_Opened(self.source), file, numbers):
                    yield form, self.corrected(form, chunk, own), own

    def corrected(self, form: Format, chunk: Any, numbers: Iterable[int]) -> Any:
        """The chunk with the corrections of these rows of it."""
        if not (own := {n: texts for n in numbers if (texts := self.corrections.get((form.file.name, n)))}):
            return chunk
        return self.writer(form, {name for texts in own.values() for name in texts}).corrected(chunk, own)

    def writer(self, form: Format, names: Iterable[str]) -> Format:
        """`form` with the columns among `names` that the file has and the reader does not choose."""
        if not form.select:
            return form
        known, read = self.source.spec.columns, {*form.select, *form.own_names.values(), WHOLE_ROW}
        columns = (name if name in known else _INDEX.sub("", name) for name in sorted(set(names) - read))
        more = {name: Selected(name, "other") for name in columns if name in known and name not in read}
        return replace(form, select={**form.select, **more}) if more else form

    @property
    def names(self) -> list[str]:
        """The columns that are no fields."""
        return [name for name, role in self.source.spec.columns.items() if role in ("id", "meta")]

    def read(self, name: str, origin: Origin) -> pa.Array:
        """One column's value for each example, under its own type. A row that lacks it has a null."""
        keys, parts = [np.zeros(0, np.int64)], list[pa.Array]()
        corrected = by_file(
            {p: texts for p, texts in self.corrections.items() if name in texts or WHOLE_ROW in texts}
        )
        with self.source.formats() as formats:
            for at in np.unique(origin.file_ids).tolist():
                form = formats[file := origin.files[at]]
                assert isinstance(form, Table)
                # The first value of a row counts, so corrected ones go first.
                chunks = [chunk for _, chunk, _ in self.excerpts((file, n) for n in corrected.get(file, ()))]
                own = [
                    *(form.column(name, chunks) if chunks else ()),
                    *_column(_Opened(self.source), name)(file),
                ]
                keys += [(at << LINE_BITS) + numbers for numbers, _ in own]
                parts += [values for _, values in own]
        wanted = (origin.file_ids.astype(np.int64) << LINE_BITS) + origin.lines
        return _joined(parts).take(pc.index_in(pa.array(wanted), pa.array(np.concatenate(keys))))


def source_rows(dataset: Dataset) -> SourceRows:
    """With the dataset's corrections."""
    return SourceRows(source_of(dataset), dataset.corrections)


def column_of(name: str, dataset: Dataset) -> str:
    """The column that holds a text: messages.1.content lies in messages.content."""
    return name if name in source_of(dataset).spec.columns else _INDEX.sub("", name)


def by_file(rows: Mapping[Place, Value]) -> dict[str, dict[int, Value]]:
    files: dict[str, dict[int, Value]] = {}
    for (file, number), value in rows.items():
        files.setdefault(file, {})[number] = value
    return files


class _Opened:
    """Equal for two openings of the same files in the same way. A reviewer opens them after each decision."""

    def __init__(self, source: Source) -> None:
        self.source, self._key = source, (source.root, source.stamp)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Opened) and self._key == other._key


def _excerpts(opened: _Opened, file: str, numbers: Sequence[int]) -> Iterator[Excerpt]:
    whole = opened.source.by_name[file].whole()
    chunks: Iterable[tuple[Any, Collection[int]]] = whole.chunks_with(dict.fromkeys(numbers))
    if bookmarks := opened.source.bookmarks.get(file):
        firsts, homes = [bookmark[0] for bookmark in bookmarks], defaultdict[int, list[int]](list)
        for number in numbers:
            homes[max(bisect(firsts, number) - 1, 0)].append(number)
        chunks = ((whole.chunk_at(bookmarks[at]), own) for at, own in homes.items())
    with suppress(RejectedFile):
        for chunk, own in chunks:
            yield from whole.excerpts(chunk, own)


@lru_cache(maxsize=8)
def _held_excerpts(opened: _Opened, file: str, numbers: Sequence[int]) -> Iterable[Excerpt]:
    """One decision asks for its row several times."""
    return list(_excerpts(opened, file, numbers))


@lru_cache(maxsize=4)
def _column(opened: _Opened, name: str) -> Callable[[str], list[tuple[IntArray, pa.Array]]]:
    """Gives a file's values, and keeps them."""

    @cache
    def of_file(file: str) -> list[tuple[IntArray, pa.Array]]:
        form = opened.source.by_name[file]
        assert isinstance(form, Table)
        return list(form.column(name))

    return of_file


def _work_on(work: Callable[[Block], Result], task: tuple[Format, Any]) -> Result:
    return work(block_of(*task))


def _joined(parts: Sequence[pa.Array]) -> pa.Array:
    """Of one type if theirs can be made one, as whole numbers and fractions can, and otherwise as text."""
    tables = [pa.table({"values": part}) for part in parts or [pa.array([], TEXT)]]
    try:
        return pa.concat_tables(tables, promote_options="permissive")[0].combine_chunks()
    except pa.ArrowException:
        return as_array([value for part in parts for value in part.to_pylist()])
