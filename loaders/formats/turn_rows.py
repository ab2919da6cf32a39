"""Dialogues that a table holds with a turn in each row. Each is given as a line of JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loaders.core import DataError
from loaders.core.finding import Texts
from loaders.core.spelling import quote
from loaders.formats.json_lines import JsonLines
from loaders.formats.lines import split_lines
from loaders.formats.rows import Corrections, Edits, Format, Rows, Targets, refusing
from loaders.formats.samples import Fault, SampleChunk
from loaders.io import text as io_text
from loaders.io.limits import MAX_LINE_BYTES, size_text
from loaders.io.text import TextChunk

#: The column that lists a conversation's rows.
TURNS = "messages"


class _Row(NamedTuple):
    """One of the table. If it is broken, it has no id, and `cells` is its text."""

    number: int
    id: str | None
    cells: Any
    fault: Fault | None = None


@dataclass
class _Run:
    """Consecutive rows with one id, and any broken ones between them."""

    rows: list[_Row] = field(default_factory=list)
    fault: Fault | None = None

    @property
    def number(self) -> int:
        return min(row.number for row in self.rows)


@dataclass(frozen=True, kw_only=True)
class TurnRows(JsonLines):
    """A row is a run of the rows of `main` that share an id, and has the number of its first."""

    main: Format
    #: The columns of the dialogue's id, of who speaks and of what is said.
    id: str
    speaker: str | None
    text: str
    #: The column that numbers the turns, if there is one.
    order: str | None = None
    #: The columns that describe a whole dialogue. All others lie in its turns.
    shared: tuple[str, ...] = ()
    #: Whether a dialogue's rows lie anywhere in the file, and only `order` puts them in turn. Such a file is
    #: held in memory.
    scattered: bool = False

    joins, is_derived = False, True

    def parse(self, chunk: TextChunk) -> Rows:
        assert isinstance(chunk, SampleChunk)
        rows = split_lines(chunk)
        for row in np.flatnonzero(np.isin(rows.numbers, list(chunk.faults))).tolist():
            rows.reject_row(row, *chunk.faults[int(rows.numbers[row])])
        self._parse_by_row(rows)
        return rows

    def read_row(self, row: str, quoted: bool) -> Texts:
        texts = super().read_row(row, quoted)
        return {name: text for name, text in texts.items() if self._cell_of(name)} or texts

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        if not all(map(self._cell_of, texts)):
            raise ValueError(
                f"Only a turn's speaker and text can be corrected, such as {TURNS}.0.{self.text}. "
                "Mend anything else in the file, or exclude the conversation."
            )
        return super().rewritten(old, texts, quoted)

    def refuse_loss(self, chunk: Any, corrections: Corrections) -> None:
        """Only the table knows which texts it can hold."""
        for number, _, (row,) in self._rows(chunk, corrections):
            with refusing(chunk.name, number):
                if number not in chunk.numbers:
                    raise ValueError("No conversation begins here. Correct one at its first row.")
                if fault := chunk.faults.get(number):
                    raise ValueError(f"{fault[1]} No correction mends that. Mend the file, or exclude this.")
                self.rewritten(row, corrections[number], False)
        table = self.main.whole()
        for part, own in table.chunks_with(self._table_edits(corrections)):
            table.corrected(part, {number: texts for number, texts in own.items() if texts})

    def copy(self, edits: Edits, targets: Targets) -> None:
        self.main.whole().copy(self._table_edits(edits), targets)

    def _table_edits(self, edits: Edits) -> Edits:
        found: dict[int, Texts | None] = {}
        last = max(edits, default=0)
        for run in self._runs():
            if run.number > last:
                break
            if (texts := edits.get(run.number, {})) is None:
                found |= dict.fromkeys(row.number for row in run.rows)
            for name, text in (texts or {}).items():
                if cell := self._cell_of(name):
                    for row in self._turns(run)[cell[0]]:
                        found[row.number] = {**(found.get(row.number) or {}), cell[1]: text}
        return found

    def _turns(self, run: _Run) -> list[list[_Row]]:
        """The rows of each. A numbered turn may stand several times, as once for each annotator."""

        def turn_of(row: _Row) -> object:
            number = turn_number(row.cells, self.order)
            if number is None:
                return row.number
            return number, row.cells.get(self.speaker), row.cells.get(self.text)

        sound = (row for row in run.rows if row.id is not None)
        return [list(rows) for _, rows in groupby(sound, turn_of)]

    def _disorder(self, last: _Row, row: _Row) -> Fault | None:
        before, number = (turn_number(each.cells, self.order) for each in (last, row))
        is_repeat = all(last.cells.get(name) == row.cells.get(name) for name in (self.speaker, self.text))
        if self.scattered and (before is None or number is None or (before == number and not is_repeat)):
            places = f"{self.file.name}:{last.number} and {self.file.name}:{row.number}"
            return "malformed-row", f"The {self.order} does not tell the order of the turns at {places}."
        if before is None or number is None or before <= number:
            return None
        cause = f"The {self.order} falls from {before} to {number} at {self.file.name}:{row.number}."
        return "malformed-row", f"{cause} Put the rows in order."

    def _cell_of(self, name: str) -> tuple[int, str] | None:
        """The turn and the column of a text that can be corrected, such as messages.2.utterance."""
        outer, _, inner = name.partition(".")
        turn, _, column = inner.partition(".")
        is_turn = outer == TURNS and turn.isdecimal()
        return (int(turn), column) if is_turn and column in (self.speaker, self.text) else None

    def _chunks(self, size: int | None, sample: bool = False) -> Iterator[TextChunk]:
        data, numbers, faults = bytearray(), list[int](), dict[int, Fault]()

        def chunk() -> SampleChunk:
            return SampleChunk(
                self.file, numbers[0], len(data), None, bytes(data), numbers=numbers, faults=faults
            )

        for run in self._runs():
            line = json.dumps(self._conversation(run), ensure_ascii=False, default=str)
            data += line.encode(errors="backslashreplace") + b"\n"
            numbers.append(run.number)
            if run.fault:
                faults[run.number] = run.fault
            if len(data) >= (size or io_text.CHUNK_BYTES):
                yield chunk()
                data, numbers, faults = bytearray(), [], {}
        if numbers:
            yield chunk()

    def _conversation(self, run: _Run) -> Any:
        """A later value of a shared column stays in its turn, if it is another."""
        if run.rows[0].id is None:
            return run.rows[0].cells
        rows = [turn[0].cells for turn in self._turns(run)]
        shared = {name: rows[0][name] for name in (self.id, *self.shared) if name in rows[0]}
        turns = [{n: v for n, v in row.items() if n not in shared or v != shared[n]} for row in rows]
        return {**shared, TURNS: turns}

    def _runs(self) -> Iterator[_Run]:
        """A broken row between two dialogues could be of either, so it is a run of its own."""
        begun, run, broken, size = dict[str, int](), _Run(), list[_Row](), 0
        for row in self._sorted_rows() if self.scattered else self._table_rows():
            if row.id is None:
                broken.append(row)
                continue
            if not run.rows or row.id != run.rows[0].id:
                yield from _ended(run, broken)
                run, size = _Run(), 0
                if (first := begun.setdefault(row.id, row.number)) != row.number:
                    cause = f"The {self.id} {quote(row.id)} began at {self.file.name}:{first}"
                    advice = "Put each conversation's rows together, or give these another id."
                    run.fault = "malformed-row", f"{cause}, and comes again after other rows. {advice}"
            elif broken and (fault := broken[0].fault):
                place = f"{self.file.name}:{broken[0].number}"
                run.rows += broken
                run.fault = run.fault or (fault[0], f"The turn at {place} cannot be read. " + fault[1])
            else:
                run.fault = run.fault or self._disorder(run.rows[-1], row)
            run.rows.append(row)
            broken, size = [], size + len(str(row.cells.get(self.text)))
            if size > MAX_LINE_BYTES:
                cause = f"The rows with the {self.id} {quote(row.id)} hold over {size_text(MAX_LINE_BYTES)}"
                raise DataError(f"{cause}, the limit of a row.", self.file.name, run.number, "too-large")
        yield from _ended(run, broken)

    def _sorted_rows(self) -> Iterator[_Row]:
        """Dialogues come in the order of their first rows. A broken row belongs to none."""
        dialogues: dict[str | int, list[_Row]] = {}
        for row in self._table_rows():
            dialogues.setdefault(row.number if row.id is None else row.id, []).append(row)
        for rows in dialogues.values():
            yield from sorted(rows, key=lambda row: (row.id and turn_number(row.cells, self.order)) or 0)

    def _table_rows(self) -> Iterator[_Row]:
        table = self.main.whole()
        for chunk in table.complete_chunks():
            numbers, records = table.records(chunk)
            cells = records.to_pylist() if isinstance(records, pa.Table) else records
            rows = list(map(self._row, numbers.tolist(), cells))
            if isinstance(chunk, TextChunk):
                rows += _broken_rows(table.values(chunk))
            yield from sorted(rows, key=lambda row: row.number)

    def _row(self, number: int, cells: dict[str, Any]) -> _Row:
        filled = {name: value for name, value in cells.items() if value is not None}
        if own := str(filled.get(self.id, "")).strip():
            return _Row(number, own, filled)
        return _Row(number, None, str(filled), ("malformed-row", f"The row has no {self.id}."))


def turn_number(cells: Mapping[str, Any], column: str | None) -> int | None:
    text = str(cells.get(column, "")) if column else ""
    return int(text) if re.fullmatch("[0-9]{1,18}", text) else None


def _ended(run: _Run, broken: Sequence[_Row]) -> Iterator[_Run]:
    if run.rows:
        yield run
    yield from (_Run([row], row.fault) for row in broken)


def _broken_rows(rows: Rows) -> list[_Row]:
    errors = {each.line: each for each in rows.findings if each.severity == "error"}
    return [_Row(n, None, each.text or "", (each.code, each.message)) for n, each in errors.items() if n]


def table_of(form: Format) -> Format:
    """The format that the file is written in."""
    return form.main if isinstance(form, TurnRows) else form
