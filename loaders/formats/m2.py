"""M2, of grammatical error correction: a sentence after `S`, and an edit of it after each `A`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.core.finding import WHOLE_ROW, Texts
from loaders.core.spelling import count_of, quote
from loaders.formats.blocks import rows_of_runs
from loaders.formats.line_rows import LineFormat
from loaders.formats.lines import split_lines
from loaders.formats.recutting import chunks_of_rows
from loaders.formats.rows import SAMPLE_ROWS, Rows, Table
from loaders.io.text import TextChunk, head

EDIT = re.compile(
    r"A (?P<start>-?[0-9]+) (?P<stop>-?[0-9]+)\|\|\|(?P<type>[^|]*)\|\|\|(?P<text>.*)"
    r"\|\|\|[^|]*\|\|\|[^|]*\|\|\| *(?P<annotator>[0-9]+)\s*"
)

_NAMES = ("source", "target")
#: These say that the sentence is right, or mark an error that was not corrected.
_NO_CHANGE = ("noop", "UNK", "Um")
#: Some files also spell out each annotator's result.
_RESULT = re.compile(r"T[0-9]*(-A[0-9]+)?\s")


class _Edit(NamedTuple):
    start: int
    stop: int
    tokens: list[str]


@dataclass(frozen=True, kw_only=True)
class M2(LineFormat, Table):
    """A row is a sentence with its edits. It ends before the next sentence."""

    #: Whose edits make the target.
    annotator: int

    @property
    def slow(self) -> bool:
        return True

    def sample(self) -> dict[str, list[Any]]:
        lines, rows = head(self.file, self.encoding), []
        for run in self._runs(lines)[:SAMPLE_ROWS]:
            with suppress(ValueError):
                rows.append(self._columns(lines[run.start : run.stop]))
        return {name: [row[name] for row in rows] for name in _NAMES}

    def chunks(self) -> Iterator[TextChunk]:
        return chunks_of_rows(self.file, self.encoding, lambda data: data.rfind(b"\nS ") + 1, "sentence")

    def parse(self, chunk: TextChunk) -> Rows:
        lines = split_lines(chunk)
        texts = lines.text.to_pylist()
        runs = self._runs(texts)
        rows, found = rows_of_runs(lines, runs), list[dict[str, str]]()
        for row, run in enumerate(runs):
            try:
                found.append(self._columns(texts[run.start : run.stop]))
            except ValueError as error:
                found.append({})
                rows.reject_row(row, "malformed-row", str(error))
        rows.columns = {
            name: pa.array([columns.get(own, "") for columns in found], TEXT)
            for name, own in self.selected_among(_NAMES).items()
        }
        return rows

    def row_end(self, lines: Sequence[str], start: int, quoted: bool) -> int:
        return next((at for at in range(start + 1, len(lines)) if _is_sentence(lines[at])), len(lines))

    def read_row(self, row: str, quoted: bool) -> Texts:
        try:
            found = self._columns(row.split("\n"))
        except ValueError:
            return {WHOLE_ROW: row.rstrip()}
        return {name: found[own] for name, own in self.selected_among(_NAMES).items()}

    def write_row(self, row: str, texts: Texts, quoted: bool) -> str:
        raise ValueError(
            "An M2 file holds edits with their error types, so its source and target cannot be corrected. "
            "Exclude the row, or change its S and A lines in the file."
        )

    def rewritten(self, old: str, texts: Texts, quoted: bool) -> str:
        """A whole row keeps its blank line."""
        if WHOLE_ROW in texts:
            if not _is_sentence(whole := texts[WHOLE_ROW].strip()):
                raise ValueError("A row of an M2 file begins with S, a space and the sentence.")
            texts = {**texts, WHOLE_ROW: whole + "\n" * old[len(old.rstrip()) :].count("\n")}
        return super().rewritten(old, texts, quoted)

    def _runs(self, lines: Sequence[str]) -> list[range]:
        """The lines of each row, without the blank ones after it."""
        runs, start = [], next((at for at, line in enumerate(lines) if line.strip()), len(lines))
        while start < len(lines):
            stop = self.row_end(lines, start, False)
            runs.append(range(start, max(at for at in range(start, stop) if lines[at].strip()) + 1))
            start = stop
        return runs

    def _columns(self, lines: Sequence[str]) -> dict[str, str]:
        if not _is_sentence(lines[0]):
            raise ValueError(f"Expected S and a sentence, but found {quote(lines[0])}.")
        source, target, done = _tokens(lines[0][2:]), list[str](), 0
        for start, stop, tokens in self._edits(lines[1:]):
            if not 0 <= start <= stop <= len(source):
                raise ValueError(f"The edit {start} {stop} is no span of {count_of(len(source), 'token')}.")
            if start < done:
                raise ValueError(f"The edit {start} {stop} overlaps another by the same annotator.")
            target += source[done:start] + tokens
            done = stop
        return {"source": " ".join(source), "target": " ".join(target + source[done:])}

    def _edits(self, lines: Sequence[str]) -> list[_Edit]:
        """The annotator's, from left to right. Of the alternatives in a||b, the first is taken."""
        edits = []
        for line in lines:
            if not line.strip() or _RESULT.match(line):
                continue
            if not (found := EDIT.fullmatch(line)):
                shape = "A 0 1|||type|||text|||REQUIRED|||-NONE-|||0"
                raise ValueError(f"Expected an edit such as {shape}, but found {quote(line)}.")
            start, stop, text = int(found["start"]), int(found["stop"]), found["text"].partition("||")[0]
            is_change = found["type"] not in _NO_CHANGE and (start, stop) != (-1, -1)
            if is_change and int(found["annotator"]) == self.annotator:
                edits.append(_Edit(start, stop, [] if text.strip() == "-NONE-" else _tokens(text)))
        return sorted(edits, key=lambda edit: (edit.start, edit.stop))


def _is_sentence(line: str) -> bool:
    return line.startswith("S ") or line == "S"


def _tokens(text: str) -> list[str]:
    return re.findall(r"[^ \t]+", text)
