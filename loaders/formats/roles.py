"""What a column is, by the look of its cells: text, or numbers, paths, keys or tags that go with text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from loaders.io.listing import AUDIO

Role = Literal["empty", "number", "ids", "path", "key", "tag", "text"]

#: Scripts that put no spaces between words.
UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
NUMBER = r"[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?"
#: A whole number with marks between its thousands.
GROUPED = "[1-9][0-9]{0,2}([.,' \u00a0\u202f][0-9]{3})+"
ID_LIST = r"\[\s*(-?[0-9]+[\s,]*)*+\]|[0-9]+(,? +[0-9]+)+"

_FILE = rf"\.(?i:{AUDIO}|npy|npz|pt|ark|jpe?g|png|mp4|txt|json|html?|pdf)(:[0-9]+)*"
_SHAPES: dict[Role, re.Pattern[str]] = {
    "ids": re.compile(ID_LIST),
    "number": re.compile(f"{NUMBER}|{GROUPED}"),
    "path": re.compile(rf"(\S+|[^/\\]*[/\\].*){_FILE}|.*\.(?i:{AUDIO})|[a-z0-9]+://\S+|\.?/[^\s/]+/\S+"),
    # Ids, hashes, dates and times.
    "key": re.compile(r"(?=\D*[0-9])([-A-Za-z0-9_.:#/+]+(?<![.:])|[-0-9:/., >+]+)"),
    "tag": re.compile(r"((O|[BIESLU]-\S+)( |$)){2,}|[BIESLU]-[A-Za-z_]{3,}"),
}
_ENDING = tuple('.!?。！？।؟"”')
_MOST_TAGS = 30
_SHARED_START = 6
_LOOKED_AT = 300


@lru_cache(maxsize=1024)  # Several kinds judge the same cells.
def _role_of_start(start: str) -> Role:
    return next((role for role, shape in _SHAPES.items() if shape.fullmatch(start)), "text")


def cell_role(cell: str) -> Role:
    start = cell[:_LOOKED_AT] if len(cell) <= _LOOKED_AT else cell[:_LOOKED_AT].rpartition(" ")[0]
    start = start.rstrip(",") + "]" if start != cell and start.startswith("[") else start
    # Plain words, as most cells are, need no closer look.
    return "text" if start.replace(" ", "").isalpha() and start[:2] != "O " else _role_of_start(start)


def column_roles(rows: Sequence[Sequence[str]], width: int) -> tuple[Role, ...]:
    distinct = set(map(tuple, rows))
    return tuple(column_role([row[at] for row in distinct if at < len(row)]) for at in range(width))


def column_role(cells: Sequence[str]) -> Role:
    """`cells` come from rows that differ, so a value that keeps coming back is a tag."""
    values = set(cells) - {""}
    if not values:
        return "empty"
    roles = Counter(map(cell_role, values))
    if 5 * roles.pop("text", 0) <= len(values):
        return max(sorted(roles), key=roles.__getitem__)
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


def is_unspaced(texts: Sequence[str]) -> bool:
    """Whether splitting on whitespace would leave whole sentences as tokens, as in Chinese."""
    if (text := "".join(texts)).isascii():
        return False
    unspaced = len(UNSPACED.findall(text))
    return 2 * unspaced > len(text) and 5 * text.count(" ") < unspaced
