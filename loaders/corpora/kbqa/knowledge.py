"""The knowledge base's triples and the list of entities."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, to_numpy
from loaders.core.spelling import quote
from loaders.io.delimited import Dialect, require_columns, sniff, split_cells
from loaders.io.lines import Lines
from loaders.io.merge import ReadContext
from loaders.io.part import Part
from loaders.io.text import TextChunk, head

COLUMNS = ("subject", "relation", "object")

_HEADINGS = {"subject", "head", "index", "id", "idx"}
_MAX_PIECES = 4


def read_triples(path: Path, encoding: str | None, context: ReadContext) -> list[pa.Array]:
    """The subjects, relations and objects, as text."""
    dialect = sniff(head(path, encoding), "|\t;,", is_header=_is_header)
    return _read(path, partial(_parse_triples, dialect), COLUMNS, encoding, context)


def read_entities(path: Path, encoding: str | None, context: ReadContext) -> pa.Array:
    """The names in a file of `index TAB name`, or of one name a line."""
    sample = head(path, encoding)
    dialect = sniff(sample, is_header=_is_header)
    rows = dialect.rows(sample)
    numbered = 2 * sum(len(row) > 1 and row[0].isdigit() for row in rows) > len(rows)
    return _read(path, partial(_parse_entities, dialect if numbered else None), ["name"], encoding, context)[
        0
    ]


def split_title(answers: Sequence[str], entities: Container[str]) -> tuple[int, str] | None:
    """Where neighbouring answers are the pieces of one entity that was cut at its commas, and that entity."""
    for at in range(len(answers) - 1):
        for stop in range(at + 2, min(len(answers), at + _MAX_PIECES) + 1):
            for comma in (", ", ","):
                if (title := comma.join(answers[at:stop])) in entities:
                    return at, title
    return None


def split_title_message(title: str) -> str:
    return f"Neighbouring answers seem to be the one entity {quote(title)}, cut at its comma."


def _is_header(first: list[str], rest: list[list[str]]) -> bool:
    return first[0].lower() in _HEADINGS


def _read(
    path: Path, parse: partial[Part], columns: Sequence[str], encoding: str | None, context: ReadContext
) -> list[pa.Array]:
    parts = list(context.text_parts(parse, [path], encoding))
    context.findings.extend(finding for part in parts for finding in part.findings)
    return [pa.concat_arrays([pa.array([], TEXT), *(part.meta[name] for part in parts)]) for name in columns]


def _parse_triples(dialect: Dialect, chunk: TextChunk) -> Part:
    lines = Lines(chunk)
    cells = split_cells(lines, dialect)
    layout = "a subject, a relation and an object"
    require_columns(lines, cells, dialect, 3, layout)
    columns = {name: cells.column(at) for at, name in enumerate(COLUMNS)}
    for name, column in columns.items():
        lines.reject(to_numpy(pc.binary_length(column)) == 0, "malformed-row", f"The triple has no {name}.")
    lines.reject(cells.filled > 3, "malformed-row", f"Expected {layout}, but found more columns.")
    return lines.part({}, columns)


def _parse_entities(dialect: Dialect | None, chunk: TextChunk) -> Part:
    lines = Lines(chunk)
    if dialect is None:
        lines.drop_blank()
        return lines.part({}, {"name": pc.ascii_trim_whitespace(lines.text)})
    cells = split_cells(lines, dialect)
    require_columns(lines, cells, dialect, 2, "an index and a name")
    lines.reject(cells.filled < 2, "malformed-row", "Expected an index and a name, but one is empty.")
    return lines.part({}, {"name": cells.column(1)})
