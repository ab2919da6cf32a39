"""The knowledge base's triples and the list of entities."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import is_empty
from loaders.core.spelling import quote
from loaders.formats.lines import drop_blank
from loaders.formats.rows import Format, Rows
from loaders.kinds.context import Encoded, ReadContext

COLUMNS = ("subject", "relation", "object")

_MAX_PIECES = 4


def read_triples(form: Format, context: ReadContext) -> list[pa.Array]:
    """The subjects, relations and objects, as text."""
    return list(context.columns(form, partial(_filled, "triple", COLUMNS)).values())


def read_entities(form: Format, context: ReadContext) -> pa.Array:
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
