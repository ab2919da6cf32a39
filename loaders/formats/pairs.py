"""What the columns of a table are to each other: a source and its target, or audio and its transcript."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from loaders.formats.delimited import Delimited
from loaders.formats.headers import side_columns
from loaders.formats.markup import Markup
from loaders.formats.roles import AUDIO, column_roles, is_boilerplate, word_count
from loaders.formats.rows import Table

_FEW_WORDS = 1.5
_COMMONEST = 10


@dataclass(frozen=True)
class Pairing:
    """`texts` are the places of the columns that could be sides. The first two are taken."""

    texts: tuple[int, ...]
    ids: bool = False
    #: If a side hardly looks like text, which one and what it looks like.
    odd: str | None = None


def pairing(table: Table | None) -> Pairing | None:
    """None unless the table shows by its header or by its cells that it holds pairs."""
    if isinstance(table, Markup):
        return Pairing((0, 1))
    if not isinstance(table, Delimited) or table.dialect.columns < 2 or transcript_names(table):
        return None
    header, rows = table.dialect.header, table.first_rows
    roles = column_roles(rows, max(table.dialect.columns, len(header or ())))
    places = side_columns(header) if header else None
    if header and places is None:
        return None
    if (
        2 * sum(len(row) > 1 and all(map(_is_ids, row[:2])) for row in rows) > len(rows)
        and "text" not in roles
    ):
        return Pairing(places or (0, 1), ids=True)
    texts = list(places or (at for at, role in enumerate(roles) if role == "text"))
    columns = {at: [row[at] for row in rows if at < len(row) and row[at]] for at in range(len(roles))}
    texts[2:] = [at for at in texts[2:] if not is_boilerplate(columns[at])]
    if len(texts) < 2 and len(roles) == 2 and (roles[0] == roles[1] or len(rows) < 4) and "path" not in roles:
        texts = [0, 1] if "number" not in roles else texts
    if len(texts) < 2:
        return None
    sizes = {at: sum(map(word_count, columns[at])) / max(1, len(columns[at])) for at in texts[:2]}
    short, long = sorted(sizes, key=sizes.__getitem__)
    odd = {at: f"{roles[at]}s" for at in texts[:2] if roles[at] in ("number", "path", "key")}
    if (
        not places
        and sizes[short] < _FEW_WORDS
        and (sizes[long] >= 3 * sizes[short] or roles[short] == "tag")
    ):
        odd.setdefault(short, "labels")
    why = next((f"column {at + 1} looks like {what}" for at, what in odd.items()), None)
    labelled = not places and bool({"tag", "number"} & set(roles))
    if labelled and len(_commonest(columns[short]) & _commonest(columns[long])) >= _COMMONEST // 2:
        why = why or "both are in one language, and have labels beside them"
    return Pairing(tuple(texts), odd=why)


def _commonest(texts: list[str]) -> set[str]:
    counts = Counter(word for text in texts for word in text.lower().split()[:100] if word.isalpha())
    return {word for word, _ in counts.most_common(_COMMONEST)}


def transcript_names(table: Table | None) -> tuple[str, ...] | None:
    """Names for the columns of `path|text`, or of LJSpeech's `id|text|normalised text`."""
    if not isinstance(table, Delimited) or table.dialect.header or not (rows := table.first_rows):
        return None
    roles = column_roles(rows, table.dialect.columns)
    texts = [at for at, role in enumerate(roles) if role == "text"]
    is_audio = roles[0] == "path" and re.search(rf"\.({AUDIO})$", rows[0][0], re.IGNORECASE)
    is_metadata = table.path.name == "metadata.csv"
    if not (is_audio or (roles[0] == "key" and (table.dialect.delimiter == "|" or is_metadata))):
        return None
    if len(texts) == 2:
        same = sum(len(row) > texts[1] and row[texts[0]] == row[texts[1]] for row in rows)
        texts = texts[1:] if 3 * same >= len(rows) or is_metadata else []
    if len(texts) != 1:
        return None
    names = {0: "audio" if is_audio else "id", texts[0]: "text"}
    return tuple(names.get(at, f"column {at + 1}") for at in range(len(roles)))


def _is_ids(cell: str) -> bool:
    return cell.isascii() and cell.replace(" ", "").isdigit()
