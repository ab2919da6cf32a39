"""A column's values as arrays."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, Array, offsets_of, to_numpy
from loaders.core.languages import UNSPACED
from loaders.core.spelling import quote
from loaders.formats.rows import Rows

#: Between the items of a line, where a cell holds a table.
TABLE_BAR = " | "
MAX_ID = 2**31 - 1
ID_COLUMNS = ("id", "utt_id", "utterance_id", "utt", "key")
NUMBER = r"[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?"
PLAIN_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?"
#: 3,5 is a fraction, but 3,500 could be thousands.
DECIMAL_COMMA = r"[-+]?[0-9]+,([0-9]{1,2}|[0-9]{4,})"
#: A whole number with marks between its thousands.
GROUPED = "[1-9][0-9]{0,2}([.,' \u00a0\u202f][0-9]{3})+"
#: Three words, or six characters of a script without spaces.
PROSE = rf"\S\s+\S+\s+\S|{UNSPACED.pattern}{{6}}"

STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
STRING_LIST = re.compile(rf"\[\s*(?:(?:{STRING})[\s,]*)++\]")
#: The same, as someone writes it who puts quotes around each item and escapes none: ['People's Party'].
_CARELESS_LIST = re.compile(r"""\[\s*(['"])(.*)\1\s*\]""", re.DOTALL)


def is_prose(value: Any) -> bool:
    """Whether a value is, or holds, a text of several words."""
    if isinstance(value, dict | list):
        return any(map(is_prose, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and re.search(PROSE, value) is not None


def is_table(value: Any) -> bool:
    """Whether a value is a list of lists of texts."""
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(line, list) and all(isinstance(item, str) for item in line) for line in value)


def fits(value: Any, kind: str) -> bool:
    """Whether a JSON value can stand in a column of this type."""
    if kind == "ids" and isinstance(value, list):
        return all(type(item) is int and abs(item) <= MAX_ID for item in value)
    if kind in ("text", "tokens") and isinstance(value, list):
        return all(isinstance(item, str) for item in value)
    if kind == "number" and type(value) in (int, float):
        return True
    return isinstance(value, str) or (kind == "text" and type(value) in (int, float))


def as_array(values: Sequence[Any]) -> pa.Array:
    """JSON values under their own type. If they have several, each is text, or JSON if it is no string."""
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):
        texts = (
            v if v is None or isinstance(v, str) else json.dumps(v, ensure_ascii=False, default=str)
            for v in values
        )
        return pa.array((text and text.encode(errors="replace").decode() for text in texts), TEXT)


def as_text(column: pa.Array, nulls: bool = False, joiner: str = "\n", inner: str = "\n") -> pa.Array:
    """With the items of a list joined, and those of its lists by `inner`.

    A null becomes empty unless `nulls` are wanted.
    """
    if is_list(column):
        offsets = offsets_of(to_numpy(pc.list_value_length(column).fill_null(0)))
        lists = pa.LargeListArray.from_arrays(offsets, as_text(column.flatten(), joiner=inner))
        column = pc.binary_join(lists, pa.scalar(joiner, TEXT))
    return column.cast(TEXT) if nulls else column.cast(TEXT).fill_null("")


def as_tokens(column: pa.Array) -> pa.Array:
    """Lists of strings, also from text such as `['We', 'left']`, which is how pandas saves them as CSV."""
    return (
        column
        if is_list(column)
        else pa.array(map(tokens_of, as_text(column).to_pylist()), pa.large_list(TEXT))
    )


def tokens_of(text: str) -> list[str]:
    if not STRING_LIST.fullmatch(text) and text != "[]":
        return careless_items(text) or text.split()
    return [re.sub(r"""\\(['"\\])""", r"\1", item[1:-1]) for item in re.findall(STRING, text)]


def spelled_tokens(tokens: list[str]) -> str:
    """With spaces between them, unless `tokens_of` would read that as others."""
    plain = " ".join(tokens)
    return plain if tokens_of(plain) == tokens else json.dumps(tokens, ensure_ascii=False)


def careless_items(text: str) -> list[str] | None:
    """The items of a written list in which quotes are not escaped. Only a quote beside a comma ends one."""
    found = _CARELESS_LIST.fullmatch(text)
    return re.split(rf"{found[1]}\s*,\s*{found[1]}", found[2]) if found else None


def is_list(column: pa.Array) -> bool:
    return hasattr(column.type, "value_type") and not pa.types.is_dictionary(column.type)


def as_bytes(column: pa.Array) -> pa.Array:
    """Each value in a form that can be hashed. A list of ids is its bytes as int64."""
    if not pa.types.is_nested(column.type):
        return column.cast(TEXT)
    if not (is_list(column) and pa.types.is_integer(column.type.value_type)):
        return pa.array(map(repr, column.to_pylist()), TEXT)
    values = to_numpy(column.flatten().cast(pa.int64(), safe=False).fill_null(0))
    offsets = 8 * offsets_of(to_numpy(pc.list_value_length(column).fill_null(0)))
    return pa.Array.from_buffers(TEXT, len(column), [None, pa.py_buffer(offsets), pa.py_buffer(values)])


def as_numbers(
    column: pa.Array, rows: Rows, name: str, whole: bool | None = None, most: int = MAX_ID
) -> Array:
    """As floats, rejecting rows that hold no length.

    93,680 and 93.680 are thousands if the numbers are `whole`, and fractions if not. Where that is not
    known, a point is a decimal point and the comma is refused.
    """
    written = as_text(column)
    grouped = pc.match_substring_regex(written, f"^{GROUPED}$")
    either = pc.and_(grouped, pc.match_substring_regex(written, "^[0-9]+[.,][0-9]{3}$"))
    thousands = grouped if whole else pc.and_not(grouped, either)
    text = pc.if_else(thousands, pc.replace_substring_regex(written, "[^0-9]", ""), written)
    text = pc.if_else(pc.match_substring_regex(text, f"^{NUMBER}$"), text, pa.scalar("-1", TEXT))
    numbers = to_numpy(pc.replace_substring(text, ",", ".").cast(pa.float64()))
    wrong = ~((numbers >= 0) & (numbers <= most))

    def said(fault: str) -> Callable[[int], str]:
        return lambda row: f"{name} {fault}, not {quote(written[row].as_py())}."

    rows.reject(wrong, "malformed-row", said(f"must be a number from 0 up to the limit of {most:,}"))
    if whole is None:
        unclear = to_numpy(pc.and_(either, pc.match_substring(written, ",")))
        rows.reject(
            unclear, "malformed-row", said("must be written without a comma that could mark thousands")
        )
    return np.where(wrong, 0, numbers)
