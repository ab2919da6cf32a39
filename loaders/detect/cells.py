"""What a column is, by the look of its cells: text, or numbers, paths, keys or tags that go with text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

from loaders.core.languages import UNSPACED
from loaders.formats.columns import GROUPED, NUMBER, STRING_LIST, is_table, tokens_of
from loaders.formats.rows import ColumnType
from loaders.formats.written import written_texts
from loaders.io.listing import AUDIO

Shape = Literal["empty", "number", "ids", "path", "key", "tag", "text"]

ID_LIST = r"\[\s*(-?[0-9]+[\s,]*)*+\]|[0-9]+(,? +[0-9]+)+"

_FILE = rf"\.(?i:{AUDIO}|npy|npz|pt|ark|jpe?g|png|mp4|txt|json|html?|pdf)(:[0-9]+)*"
_SHAPES: dict[Shape, re.Pattern[str]] = {
    "ids": re.compile(ID_LIST),
    "number": re.compile(f"{NUMBER}|{GROUPED}"),
    "path": re.compile(rf"(\S+|[^/\\]*[/\\].*){_FILE}|.*\.(?i:{AUDIO})|[a-z0-9]+://\S+|\.?/[^\s/]+/\S+"),
    # Ids, hashes, dates and times.
    "key": re.compile(r"(?=\D*[0-9])([-A-Za-z0-9_.:#/+]+(?<![.:])|[-0-9:/., >+]+)"),
    "tag": re.compile(r"((O|[BIESLU]-\S+)( |$)){2,}|[BIESLU]-[A-Za-z_]{3,}"),
}
_ENDING = tuple('.!?。！？।؟"”')
_MOST_TAGS = 30
_SENTENCE_TOKENS = 5
_NAMES_TOKENS = re.compile(r"(?!.*key_?words).*(tokens|words|lemmas|forms)", re.IGNORECASE)
_SHARED_START = 6
_LOOKED_AT = 300
_IS_NUMBER, _IS_IDS = re.compile(f"{NUMBER}|{GROUPED}"), re.compile(ID_LIST)


@lru_cache(maxsize=1024)  # Several kinds judge the same cells.
def _shape_of_start(start: str) -> Shape:
    return next((shape for shape, pattern in _SHAPES.items() if pattern.fullmatch(start)), "text")


def cell_shape(cell: str) -> Shape:
    start = cell[:_LOOKED_AT] if len(cell) <= _LOOKED_AT else cell[:_LOOKED_AT].rpartition(" ")[0]
    start = start.rstrip(",") + "]" if start != cell and start.startswith("[") else start
    # Plain words, as most cells are, need no closer look.
    return "text" if start.replace(" ", "").isalpha() and start[:2] != "O " else _shape_of_start(start)


def column_shapes(rows: Sequence[Sequence[str]], width: int) -> tuple[Shape, ...]:
    distinct = set(map(tuple, rows))
    return tuple(column_shape([row[at] for row in distinct if at < len(row)]) for at in range(width))


def column_shape(cells: Sequence[str]) -> Shape:
    """`cells` come from rows that differ, so a value that keeps coming back is a tag."""
    values = set(cells) - {""}
    if not values:
        return "empty"
    shapes = Counter(map(cell_shape, values))
    if 5 * shapes.pop("text", 0) <= len(values):
        return max(sorted(shapes), key=shapes.__getitem__)
    if 2 * len(values) <= len(cells) and len(values) <= _MOST_TAGS and not any(map(is_sentence, values)):
        return "tag"
    return "text"


def is_boilerplate(cells: Sequence[str]) -> bool:
    """Whether nearly all the cells begin alike, as a credit or a licence does."""
    starts = Counter(cell[:_SHARED_START] for cell in cells)
    return len(cells) > 1 and 5 * max(starts.values()) >= 4 * len(cells)


def word_count(text: str) -> float:
    """Two characters count as a word where a script has no spaces."""
    return max(len(text.split()), 0 if text.isascii() else len(UNSPACED.findall(text)) / 2)


def ends_sentence(cell: str) -> bool:
    return cell.endswith(_ENDING)


def is_sentence(cell: str) -> bool:
    return ends_sentence(cell) or word_count(cell[:_LOOKED_AT]) >= 3


def are_mostly_sentences(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_sentence, cells)) > len(cells)


def is_unspaced(texts: Sequence[str]) -> bool:
    """Whether splitting on whitespace would leave whole sentences as tokens, as in Chinese."""
    if (text := "".join(texts)).isascii():
        return False
    unspaced = len(UNSPACED.findall(text))
    return 2 * unspaced > len(text) and 5 * text.count(" ") < unspaced


def column_type(name: str, values: Sequence[Any]) -> ColumnType:
    """What most of a column's sampled values are."""
    votes = Counter(_type_of(value) for value in values if value not in (None, "", [], "[]"))
    # Written out, a sequence of one id looks like a number.
    may_be_ids = votes["ids"] > votes["text"] and all(isinstance(value, str | None) for value in values)
    if votes["number"] and (may_be_ids or name.lower().endswith("ids")):
        votes["ids"] += votes.pop("number")
    kind = votes.most_common(1)[0][0] if +votes else "text"
    return "text" if kind == "tokens" and _lists_phrases(name, values) else kind


def is_word_list(value: Any) -> bool:
    """Whether a value is a list of short strings, or a cell that spells one."""
    return value not in (None, "", [], "[]") and _type_of(value) == "tokens"


def are_tables(values: Sequence[Any]) -> bool:
    """Whether most of the cells are lists of lists of texts."""
    filled = [value for value in values if value not in (None, [])]
    return 2 * sum(map(is_table, filled)) > len(filled)


def are_written_lists(values: Sequence[Any]) -> bool:
    """Whether most of the cells spell a list of texts."""
    filled = [value for value in values if value not in (None, "", "[]")]
    written = (v for v in filled if isinstance(v, str) and v.startswith("[") and written_texts(v))
    return 2 * sum(1 for _ in written) > len(filled)


def _lists_phrases(name: str, values: Sequence[Any]) -> bool:
    """Whether the items are names or answers. A sentence has many tokens, and only some with a space."""
    if _NAMES_TOKENS.fullmatch(name):
        return False
    lists = [items for value in values if (items := written_texts(value))]
    spaced, count = sum(" " in item.strip() for own in lists for item in own), sum(map(len, lists))
    return 2 * spaced > count or (10 * spaced > count and count < _SENTENCE_TOKENS * len(lists))


def _type_of(value: Any) -> ColumnType:
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return "other"
    if isinstance(value, str) and STRING_LIST.fullmatch(value) and _type_of(tokens_of(value)) == "tokens":
        return "tokens"
    if isinstance(value, str):
        return "number" if _IS_NUMBER.fullmatch(value) else "ids" if _IS_IDS.fullmatch(value) else "text"
    if isinstance(value, list):
        if all(isinstance(item, str) for item in value):
            return "text" if 2 * sum(word_count(item) > 2 for item in value) >= len(value) else "tokens"
        return "ids" if all(type(item) is int for item in value) else "other"
    return "number" if type(value) in (int, float) else "other"
