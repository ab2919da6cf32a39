"""The knowledge base's triples and the list of entities."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import is_empty
from loaders.core.spelling import quote
from loaders.corpora.context import Encoded, ReadContext
from loaders.formats.delimited import Delimited
from loaders.formats.dialect import sniff
from loaders.formats.headers import Schema
from loaders.formats.lines import Lines, drop_blank
from loaders.formats.rows import Format, Rows, Selected
from loaders.io.text import head

COLUMNS = ("subject", "relation", "object")

_HEADINGS = r"(?i)\A(subject|head|index|id|idx)(\t|\Z)"
_MAX_PIECES = 4


def open_triples(path: Path, encoding: str | None) -> Format:
    dialect = sniff(head(path, encoding), Schema("|\t;,", names=_HEADINGS))
    select = {name: Selected(at) for at, name in enumerate(COLUMNS)}
    expected = "a subject, a relation and an object"
    return Delimited(path, encoding, select, dialect=dialect, expected=expected, least=3, exact=True)


def read_triples(path: Path, encoding: str | None, context: ReadContext) -> list[pa.Array]:
    """The subjects, relations and objects, as text."""
    return list(context.columns(open_triples(path, encoding), partial(_filled, "triple", COLUMNS)).values())


def open_entities(path: Path, encoding: str | None) -> Format:
    """A file of `index TAB name`, or of one name a line."""
    sample = head(path, encoding)
    dialect = sniff(sample, Schema(names=_HEADINGS))
    rows = dialect.rows(sample)
    if 2 * sum(len(row) > 1 and row[0].isdigit() for row in rows) <= len(rows):
        return Lines(path, encoding)
    select = {"index": Selected(0), "name": Selected(1)}
    return Delimited(path, encoding, select, dialect=dialect, expected="an index and a name", least=2)


def read_entities(path: Path, encoding: str | None, context: ReadContext) -> pa.Array:
    form = open_entities(path, encoding)
    return context.columns(form, partial(_filled, "entity", list(form.select)) if form.select else _names)[
        "name"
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


def _filled(what: str, names: Sequence[str], rows: Rows) -> Encoded:
    for name in names:
        rows.reject(is_empty(rows.columns[name]), "malformed-row", f"The {what} has no {name}.")
    return {}, rows.columns


def _names(rows: Rows) -> Encoded:
    drop_blank(rows)
    return {}, {"name": pc.ascii_trim_whitespace(rows.text)}
