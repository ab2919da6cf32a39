"""Splits that a column gives. The files are parsed once, as one pool, and its rows are then dealt out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, DataError, Finding, Ledger
from loaders.core.arrays import TEXT, BoolArray, IntArray, to_numpy, without_zero_fractions
from loaders.core.spelling import listed, quote, visible
from loaders.core.splits import training_splits
from loaders.formats.columns import as_array, as_text
from loaders.formats.rows import Format, RejectedFile, Table
from loaders.kinds.parts import files_key
from loaders.kinds.spec import SplitColumn

#: The attribute of a pool that holds each row's split, by its number.
_SPLIT = "_split"
_NO_SPLIT = -1


class Marks(NamedTuple):
    """One file's cells in a column. Rows that cannot be parsed have none."""

    numbers: IntArray
    #: Each row's place in `values`, which are trimmed.
    codes: IntArray
    values: list[str]

    def codes_at(self, lines: IntArray) -> IntArray:
        """A row that has no cell gets the place after the last value."""
        at = self.numbers.searchsorted(lines)
        has_cell = np.append(self.numbers, 0)[at] == lines
        return np.where(has_cell, np.append(self.codes, 0)[at], len(self.values))


@dataclass(frozen=True)
class _Column:
    key: object
    name: str
    formats: Sequence[Format] = field(compare=False)


def marks_of(formats: Sequence[Format], column: str) -> Mapping[str, Marks]:
    """By file. The latest are held, so that detection, its trials and reading share one pass."""
    wholes = [form.whole() for form in formats]
    key = files_key(wholes) or object(), tuple(str(form.file.path) for form in formats)
    return _held_marks(_Column(key, column, wholes))


@lru_cache(maxsize=3)
def _held_marks(column: _Column) -> Mapping[str, Marks]:
    return {form.file.name: read_marks(form, column.name) for form in column.formats}


def read_marks(form: Format, column: str, chunks: Iterable[Any] | None = None) -> Marks:
    """Of the whole file, or of these chunks of it. A file that lacks the column has no marks."""
    numbers: list[IntArray] = [np.zeros(0, np.int64)]
    codes, known = [np.zeros(0, np.int32)], dict[str, int]()
    if not isinstance(form, Table):
        return Marks(numbers[0], codes[0], [])
    with suppress(RejectedFile):
        for own, cells in form.column(column, chunks):
            encoded = _as_texts(cells).dictionary_encode()
            values = without_zero_fractions(pc.utf8_trim_whitespace(encoded.dictionary)).to_pylist()
            places = np.array([known.setdefault(value, len(known)) for value in values], np.int32)
            numbers.append(own)
            codes.append(places[to_numpy(encoded.indices)])
    return Marks(np.concatenate(numbers), np.concatenate(codes), list(known))


def _as_texts(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    try:
        return as_text(cells)
    except pa.ArrowException:
        return as_array([str(cell or "") for cell in cells.to_pylist()]).cast(TEXT)


def with_splits(
    pool: Corpus, findings: Sequence[Finding], by: SplitColumn, marks: Mapping[str, Marks]
) -> tuple[Corpus, list[Finding]]:
    """With each row's split noted, and each finding in that of its row, or else in the first."""
    names = by.names

    def splits_at(file: str, lines: IntArray) -> IntArray:
        own = marks[file]
        splits = [by.split_of(value, file) for value in (*own.values, "")]
        numbers = np.array([names.index(split) if split else _NO_SPLIT for split in splits], np.int16)
        return numbers[own.codes_at(lines)]

    origin, splits = pool.origin, np.zeros(len(pool), np.int16)
    edges = origin.file_ids.searchsorted(np.arange(len(origin.files) + 1)).tolist()
    for file, start, stop in zip(origin.files, edges, edges[1:], strict=False):
        splits[start:stop] = splits_at(file, origin.lines[start:stop])
    placed, of_file = list(findings), defaultdict[str, list[int]](list)
    for at, finding in enumerate(findings):
        if finding.line and finding.file and finding.file in marks:
            of_file[finding.file].append(at)
    for file, own in of_file.items():
        lines = np.array([findings[at].line for at in own], np.int64)
        has_cell = marks[file].codes_at(lines) < len(marks[file].values)
        for at, number in zip(own, np.where(has_cell, splits_at(file, lines), 0).tolist(), strict=True):
            placed[at] = replace(findings[at], split=names[max(number, 0)])
    return replace(pool, attributes={**pool.attributes, _SPLIT: pa.array(splits)}), placed


def dealt(
    pool: Corpus, findings: Sequence[Finding], by: SplitColumn, narrowed: Callable[[Corpus], Corpus]
) -> dict[str, Corpus]:
    """Each split of a pool that went through `with_splits`, with the rows that `narrowed` leaves.

    The first also has the rows of no split, and its ledger counts those that were never sound.
    """
    numbers = np.maximum(to_numpy(pool.attributes[_SPLIT]), 0)
    rejected = defaultdict[str | None, Counter[str]](Counter)
    for finding in findings:
        if finding.severity == "error" and finding.row_hash is not None:
            rejected[finding.split][finding.code] += 1
    splits, left, trained = {}, pool.ledger, training_splits(by.names)
    for number, name in reversed(list(enumerate(by.names))):
        own, faults = pool.take(numbers == number), dict(rejected[name] & Counter(left.rejected))
        ledger = Ledger(len(own) + sum(faults.values()), len(own), faults) if number else left
        left -= ledger
        held_out = own.held_out if name in trained else None
        splits[name] = narrowed(replace(own, split=name, ledger=ledger, held_out=held_out))
    return {name: splits[name] for name in by.names}


def strays(corpus: Corpus) -> BoolArray:
    """Which of the rows that were `dealt` have a value that names no split."""
    return np.asarray(to_numpy(corpus.attributes[_SPLIT]) == _NO_SPLIT)


def stray_message(by: SplitColumn) -> str:
    return f"The column {quote(by.column)} names none of the splits {visible(listed(by.names, 8))}."


def refuse_strays(corpus: Corpus, by: SplitColumn) -> None:
    """Only a stored spec can lack a value of the files."""
    if (lost := strays(corpus)).any():
        file, line = corpus.place(int(lost.argmax()))
        raise DataError(f"{file}:{line} is new: {stray_message(by)}", code="data-changed")


def without_marks(corpus: Corpus) -> Corpus:
    return replace(
        corpus, attributes={name: own for name, own in corpus.attributes.items() if name != _SPLIT}
    )
