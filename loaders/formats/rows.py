"""What a format is, and what it gives: the rows of a source, before any tokenizer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from loaders.core import DataError, Finding, Ledger, Severity
from loaders.core.arrays import BoolArray, HashArray, IntArray, mix
from loaders.core.field import hash_texts
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.phrases import option
from loaders.core.spelling import listed, quote
from loaders.io.files import File

#: "first" is as "other", but of a list of objects it is only the first item's value.
ColumnType = Literal["text", "tokens", "ids", "number", "other", "first"]
#: A message, or a function from a row's index to its message.
Message = str | Callable[[int], str]
#: By row number: the texts that change. Among `Edits`, None removes the row.
Corrections = Mapping[int, Texts]
Edits = Mapping[int, Texts | None]
#: Gives the path to which a file's copy is written.
Targets = Callable[[File], Path]
#: The first values of each column. A JSON key has only those of the rows that hold it.
Sample = Mapping[str, Sequence[Any]]
#: What finds a chunk in its file without reading those before it. It begins with its first row's number.
Bookmark = tuple[int, ...]
#: Rows' numbers, and the rows with all their columns: as a table, or as JSON gives them.
WholeRows = tuple[IntArray, pa.Table | list[dict[str, Any]]]
Value = TypeVar("Value")

EVIDENCE_CHARACTERS = 2000
SAMPLE_ROWS = 200
#: The code of `Rows.report_later`'s findings. They never reach a user as such.
LATER = "later-column"


class Rows:
    """The rows of one chunk of a file, and an account of those that are left out.

    A row keeps its index when it is left out, so work is done on whole columns and `alive` says which
    results count. It is left out once, for the first reason given.
    """

    def __init__(self, file: str, numbers: IntArray, text: pa.Array) -> None:
        #: Small files are parsed together. Then `file_ids` gives each row's place in `files`.
        self.files: Sequence[str] = (file,)
        self.file_ids: IntArray = np.zeros(len(numbers), np.int32)
        #: Each row's line or record number from 1, and its text as the file has it.
        self.numbers, self.text = numbers, text
        self.columns: Mapping[str, Any] = {"text": text}
        #: For a `nested` format: each row as JSON would give it, or None if it was left out.
        self.objects: Sequence[dict[str, Any] | None] | None = None
        #: From `Format.values`: the columns that hold lists, as Arrow or as Python has them. In `columns`, a
        #: list of objects is taken apart by key.
        self.lists: Mapping[str, pa.Array | Sequence[Any]] = {}
        #: The texts that tell a row from others, wherever it moves and however it is tokenised.
        self.identity: Sequence[pa.Array] = (text,)
        self.alive: BoolArray = np.ones(len(numbers), bool)
        #: Of those that are not alive, the rejected ones.
        self.broken: BoolArray = np.zeros(len(numbers), bool)
        self.findings: list[Finding] = []
        self._rejected: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()
        self._continuing = self._unnumbered = 0

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def file(self) -> str:
        return self.files[0]

    def place(self, row: int) -> tuple[str, int]:
        return self.files[self.file_ids[row]], int(self.numbers[row])

    @property
    def ledger(self) -> Ledger:
        read, used = len(self) - self._continuing + self._unnumbered, int(self.alive.sum())
        return Ledger(read, used, dict(+self._rejected), dropped=dict(+self._dropped))

    def hashes(self) -> HashArray:
        """A hash of each row's `identity`. Review files store it, so it must never change."""
        hashes = np.zeros(len(self), np.uint64)
        for column in self.identity:
            hashes = mix(hashes * np.uint64(3) + hash_texts(column))
        return hashes

    def reject(self, mask: BoolArray, code: str, message: Message) -> None:
        """Leave out rows that cannot be trained on, each with an error."""
        for row in np.flatnonzero(mask & self.alive).tolist():
            self.reject_row(row, code, message if isinstance(message, str) else message(row))

    def reject_row(self, row: int, code: str, message: str, position: int | None = None) -> None:
        if self.alive[row]:
            self.alive[row], self.broken[row] = False, True
            self._rejected[code] += 1
            self._report(row, code, "error", message, position)

    def drop(self, mask: BoolArray, reason: str) -> None:
        """Leave out rows that hold no example, such as blank lines. The ledger counts them."""
        self._dropped[reason] += int(np.count_nonzero(mask & self.alive))
        self.alive &= ~mask

    def drop_unnumbered(self, count: int, reason: str) -> None:
        """Count records of the file that gave no row at all."""
        self._dropped[reason] += count
        self._unnumbered += count

    def continue_rows(self, mask: BoolArray) -> None:
        """Leave out lines that belong to a row above. They are no rows, so the ledger does not count them.

        Of such a line, only the encoding may have been judged. That error stays, since it names the line.
        """
        self._continuing += int(np.count_nonzero(mask))
        self._rejected["bad-encoding"] -= int(np.count_nonzero(mask & ~self.alive))
        self.alive &= ~mask

    def warn(self, row: int, code: str, message: str, position: int | None = None) -> None:
        self._report(row, code, "warning", message, position)

    def report_later(self, row: int, column: str, prose: bool) -> None:
        """A column that is not `known` has a value. It is an error if that is prose."""
        severity: Severity = "error" if prose else "warning"
        self.findings.append(Finding(LATER, severity, "", None, *self.place(row), field=column))

    def _report(self, row: int, code: str, severity: Severity, message: str, position: int | None) -> None:
        text = None if self.alive[row] else str(self.text[row].as_py())[:EVIDENCE_CHARACTERS]
        self.findings.append(Finding(code, severity, message, None, *self.place(row), position, text))


class Selected(NamedTuple):
    """A source's column, by its name or by its place from 0. A row may lack one of the type "other"."""

    column: str | int
    type: ColumnType = "text"
    #: Whether a row without it has an empty text there, and is sound.
    optional: bool = False


@dataclass(frozen=True)
class Format(ABC):
    """One file, and how it is written. `parse` runs as a task, so it must be pure."""

    file: File
    encoding: str | None = None
    #: The columns to give, by the names that the reader wants. None gives all, by the source's own.
    select: Mapping[str, Selected] | None = None
    #: Give `Rows.objects` in place of flat columns, if the format can hold lists of objects.
    nested: bool = field(default=False, kw_only=True)
    #: The columns that were judged by their first values. `parse` reports any other that is not selected.
    known: tuple[str, ...] | None = field(default=None, kw_only=True)

    #: Whether the `TextChunk`s of small files that are written alike may be parsed as one.
    joins: ClassVar[bool] = False
    #: Whether the file tells numbers and lists from text.
    is_typed: ClassVar[bool] = False

    @property
    def slow(self) -> bool:
        """Whether parsing loops in Python, and so gains from processes."""
        return False

    @property
    def is_one_row(self) -> bool:
        """Whether all its files are one row, so that a copy without that row has none of them."""
        return False

    @property
    def manner(self) -> list[Any]:
        """All about it but its file."""
        return [getattr(self, each.name) for each in fields(self)[1:]]

    @property
    def column_files(self) -> Mapping[str, File]:
        """The columns that lie in files of their own."""
        return {}

    @property
    def files(self) -> tuple[File, ...]:
        """All that it reads."""
        return (self.file, *self.column_files.values())

    def kept_files(self, edits: Edits) -> tuple[File, ...]:
        """Those of its `files` that a copy with these edits needs."""
        return () if self.is_one_row and None in edits.values() else self.files

    @abstractmethod
    def chunks(self) -> Iterator[Any]:
        """The file in pieces of whole rows, each with its `size` in bytes."""

    @abstractmethod
    def parse(self, chunk: Any) -> Rows: ...

    @property
    def own_names(self) -> dict[str, str]:
        """The file's name for each column of `select`."""
        return {name: str(each.column) for name, each in (self.select or {}).items()}

    def selected_among(self, names: Collection[str]) -> dict[str, str]:
        """As `own_names`, of a file that has just these columns. Without a selection, it gives all."""
        if lacking := [own for own in self.own_names.values() if own not in names]:
            raise missing_column(lacking[0], self.file.name)
        return self.own_names or {name: name for name in names}

    def whole(self) -> Format:
        """The same file with all its columns, under its own names. The other methods take its chunks too."""
        return replace(self, select=None, nested=False, known=None)

    def values(self, chunk: Any) -> Rows:
        """As `parse`, for one that is `whole`: each column is an Arrow array."""
        return self.parse(chunk)

    def complete_chunks(self) -> Iterator[Any]:
        """As `chunks`, with even those columns that are too large to be read unasked."""
        return self.chunks()

    def records(self, chunk: Any) -> WholeRows:
        """For one that is `whole`: the sound rows of one of its `complete_chunks`, as the file has them."""
        rows = self.values(chunk)
        return rows.numbers[rows.alive], pa.table(dict(rows.columns)).filter(rows.alive)

    def bookmark(self, chunk: Any) -> Bookmark | None:
        """None where the file must be read from its start."""
        return None

    def chunk_at(self, bookmark: Bookmark) -> Any:
        raise NotImplementedError

    def excerpts(self, chunk: Any, numbers: Collection[int]) -> Iterator[tuple[Any, list[int]]]:
        """Chunks with these rows of `chunk` and as few others as may be, each with those that it has."""
        yield chunk, sorted(numbers)

    def numbers(self, chunk: Any) -> range:
        """The numbers of a chunk's rows."""
        raise self._only_read()

    def texts(self, chunk: Any, numbers: Iterable[int]) -> dict[int, Texts]:
        """Some rows' texts as the file spells them, by the names of `select`."""
        raise self._only_read()

    def corrected(self, chunk: Any, corrections: Corrections) -> Any:
        """The chunk as a copy of the file would give it, but that every row keeps its number."""
        raise self._only_read()

    def refuse_loss(self, chunk: Any, corrections: Corrections) -> None:  # noqa: B027
        """Raise if a copy with these corrections would lack more than the texts that they replace."""

    def copy(self, edits: Edits, targets: Targets) -> None:
        """Write the file again with `edits`, and those that hold its other columns."""
        raise self._only_read()

    def by_chunk(self, rows: Mapping[int, Value]) -> Iterator[tuple[Any, dict[int, Value]]]:
        """Each chunk, with those of `rows` that lie in it."""
        order = sorted(rows)
        for chunk in self.chunks():
            own = self.numbers(chunk) if order else range(0)
            inside = order[bisect_left(order, own.start) : bisect_left(order, own.stop)]
            yield chunk, {number: rows[number] for number in inside}

    def chunks_with(self, rows: Mapping[int, Value]) -> Iterator[tuple[Any, dict[int, Value]]]:
        """Just the chunks that hold some of `rows`. The file is read no further than the last."""
        left, chunks = len(rows), self.by_chunk(rows)
        while left and (found := next(chunks, None)):
            left -= len(found[1])
            if found[1]:
                yield found

    def _only_read(self) -> DataError:
        return DataError("This format can be read, but not written.", self.file.name, code="unwritable")


class Table(Format):
    """A format that names its columns."""

    @abstractmethod
    def sample(self) -> dict[str, list[Any]]:
        """The first `SAMPLE_ROWS` values of each column."""

    def sample_objects(self) -> list[dict[str, Any]]:
        """The rows of the `sample`, as JSON would give them."""
        sample = self.sample()
        return [dict(zip(sample, row, strict=True)) for row in zip(*sample.values(), strict=False)]

    def class_names(self, in_lists: bool = False) -> dict[str, tuple[str, ...]]:
        """By column, the names that the file states for its numbered classes."""
        return {}

    def gathered_columns(self) -> set[str]:
        """Those that lie in a list of objects, so that a value is made of every item's."""
        return set()

    def column(self, name: str, chunks: Iterable[Any] | None = None) -> Iterator[tuple[IntArray, pa.Array]]:
        """By chunk: the numbers of the sound rows, and their values in a column that is not selected."""
        if name in self.sample():
            wide = replace(self, select={**(self.select or {}), name: Selected(name, "other")}, known=None)
            for rows in map(wide.parse, self.chunks() if chunks is None else chunks):
                yield rows.numbers[rows.alive], rows.columns[name].filter(rows.alive)


class RejectedFile(DataError):
    """Raised by `chunks` for a fault that costs all `rows` of one file, but leaves other files sound."""

    rows = 0


def missing_column(column: str, file: str) -> DataError:
    cause = (
        f"This file has no usable column {column!r}, as the first has. Choose among the files with "
        + option("files")
        + "."
    )
    return DataError(cause, file, code="choose-columns")


def require_columns(texts: Texts, columns: Collection[str]) -> None:
    for name in texts:
        if name not in columns:
            what = "cannot be given whole" if name == WHOLE_ROW else f"has no column {quote(name)}"
            own = listed([each for each in columns if each != WHOLE_ROW], 12)
            raise ValueError(f"The row {what}. " + (f"It has {own}." if own else "It is not in columns."))


@contextmanager
def refusing(file: str, number: int) -> Iterator[None]:
    """Place the reason why a row cannot be written."""
    try:
        yield
    except UnicodeEncodeError as error:
        mark = f"U+{ord(error.object[error.start]):04X}"
        cause = f"The text holds the character {mark}, which the file's encoding lacks."
        raise DataError(cause, file, number, "unwritable") from None
    except ValueError as error:
        raise DataError(str(error), file, number, "unwritable") from None
