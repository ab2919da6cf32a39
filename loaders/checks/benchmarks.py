"""The benchmarks that a corpus is searched for: every text of some files, or the rows of another dataset."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.checks.row_texts import CorpusTexts
from loaders.core import Corpus, DataError, Dataset
from loaders.core.arrays import TEXT, IntArray, matches, to_numpy
from loaders.core.finding import Place
from loaders.formats.delimited import Delimited
from loaders.formats.lines import Lines
from loaders.formats.options import BARS, ColumnOptions
from loaders.formats.rows import Format
from loaders.formats.tfrecord import is_tfrecord
from loaders.formats.values import Block, block_of
from loaders.io.access import allowed, folder_of, plain_name, portable, restrict_to, workbook_parts
from loaders.io.addresses import full_path, normal_path
from loaders.io.cache import stamp_files
from loaders.io.files import StoredFile, file_name
from loaders.io.listing import Listing
from loaders.io.tasks import Runner
from loaders.io.workbooks import sheets_of
from loaders.kinds.source import Source
from loaders.review.cells import values_in

PathLike = str | os.PathLike[str]

_DEPTH = 4  # folders
_TASK_BYTES = 1 << 22
#: An id, a path or an address has no space, and is no text.
_IS_TEXT = r"\s|[^\x00-\x7f]"
_NO_ROWS: IntArray = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Benchmark:
    """Text i belongs to the item `items[i]`, and item n is the row at `places[n]`."""

    name: str
    texts: pa.Array
    items: IntArray
    places: Sequence[Place]
    #: The files that it is all of. Their rows are not searched for themselves.
    paths: frozenset[Path] = frozenset()

    def count_without(self, texts: IntArray) -> int:
        """How many items have none of these texts, nor an equal one."""
        has_any = to_numpy(pc.is_in(self.texts, self.texts.take(texts)))
        return len(self.places) - int(np.count_nonzero(np.bincount(self.items[has_any])))


def full_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    return list(map(full_path, given))


def benchmark_names(paths: Sequence[Path]) -> list[str]:
    """The last part of each path, with as many folders as tell it from the others."""

    def name(path: Path) -> str:
        ends = (path.parts[-count:] for count in range(1, len(path.parts)))
        own = (end for end in ends if not any(p != path and p.parts[-len(end) :] == end for p in paths))
        return portable(Path(*next(own, path.parts)).as_posix())

    return list(map(name, paths))


def within_of(dataset: Dataset) -> PathLike | None:
    return dataset.source.within if isinstance(dataset.source, Source) else None


def benchmarks_stamp(dataset: Dataset) -> tuple[str, ...]:
    """Changes when one of the remembered benchmarks does, or goes."""

    def stamp(path: Path) -> str:
        with suppress(DataError, OSError), restrict_to(within_of(dataset)):
            return stamp_files(_files(path))
        return ""

    return tuple(map(stamp, dataset.benchmarks))


def read_benchmark(path: Path, name: str, within: PathLike | None, runner: Runner) -> Benchmark:
    """Every column of every file at `path`, so that nothing needs to be asked. Raises `DataError`."""
    texts, items, places = [pa.array([], TEXT)], [_NO_ROWS], list[Place]()
    try:
        with restrict_to(within):
            files = _files(path)
            tasks = ((form, chunk) for form in _formats(folder_of(path), files) for chunk in form.chunks())
            for file, lines, rows, own in runner.map(_texts, tasks, f"Reading {name}"):
                shown = f"{name}/{file}" if path.is_dir() else name + file.removeprefix(portable(path.name))
                texts.append(own)
                items.append(rows + len(places))
                places += [(shown, line) for line in lines.tolist()]
    except OSError as error:
        raise DataError(f"This benchmark cannot be opened: {error.strerror}.", str(path)) from error
    except DataError as error:
        file = str(normal_path(folder_of(path) / (error.file or path)))
        raise DataError(error.cause, file, error.line, error.code) from error
    if not sum(map(len, texts)):
        raise DataError("This benchmark holds no text. Name a file of text or a table.", str(path))
    paths = frozenset(file.resolve() for file in files)
    return Benchmark(name, pa.concat_arrays(texts), np.concatenate(items), places, paths)


def loaded_benchmark(name: str, corpora: Iterable[Corpus]) -> Benchmark:
    """What the rows of these corpora say."""
    texts, items, places = [pa.array([], TEXT)], [_NO_ROWS], list[Place]()
    for corpus in corpora:
        own = CorpusTexts(corpus)
        for rows in own.blocks(_TASK_BYTES):
            parts = own.take(rows).parts()
            said = ~parts.is_system
            texts.append(parts.texts.filter(said))
            items.append(parts.rows[said] + len(places))
            places += [(f"{name}/{file}", line) for file, line in map(corpus.place, rows.tolist())]
    return Benchmark(name, pa.concat_arrays(texts), np.concatenate(items), places)


def _files(path: Path) -> list[Path]:
    # Imported here, since a job that opens a recipe guesses nothing.
    from loaders.detect.file_roles import without_aids

    if not (allowed(path).is_dir() or path.is_file()):
        raise DataError("There is no such benchmark. Check the path.", str(path), code="not-found")
    listing = Listing(path)
    return without_aids([allowed(file) for file in listing.files(depth=_DEPTH)], listing)


def _formats(root: Path, files: Sequence[Path]) -> list[Format]:
    from loaders.detect.samples import sampled, sampling

    formats: list[Format] = []
    for path in files:
        file = StoredFile(path, file_name(root, path))
        sheets: list[str | None] = [*sheets_of(file)] if workbook_parts(file.name) else [None]
        for sheet in sheets:
            with sampling(root, sheet):
                formats += _format(path, StoredFile(path, sampled(path).name))
    return formats


def _format(path: Path, file: StoredFile) -> Iterator[Format]:
    from loaders.detect.containers import is_binary, open_table

    if not file.size or is_binary(path) or is_tfrecord(file):
        return
    # A header is an item too short to be found, so it need not be told from a first row.
    table = open_table(path, ColumnOptions(header=False))
    if isinstance(table, Delimited):
        is_named = plain_name(path).lower().endswith(".csv")
        table = table if is_named or table.dialect.delimiter in ("\t", BARS) else None
    yield replace(table, file=file).whole() if table else Lines(file)


def _texts(task: tuple[Format, object]) -> tuple[str, IntArray, IntArray, pa.Array]:
    """A chunk's file and line numbers, and each of its texts with its row."""
    block = block_of(*task)
    rows, texts = [_NO_ROWS], [pa.array([], TEXT)]
    for column in _outer_columns(block):
        values = values_in(block, column)
        values = values.take(matches(values.texts, _IS_TEXT))
        rows.append(values.rows)
        texts.append(values.texts)
    return block.file, block.lines, np.concatenate(rows), pa.concat_arrays(texts)


def _outer_columns(block: Block) -> list[str]:
    return list(dict.fromkeys(name.partition(".")[0].lower() for name in (*block.columns, *block.lists)))
