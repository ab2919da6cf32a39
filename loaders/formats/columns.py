"""What a column holds, and its values as arrays."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, Array, offsets_of, to_numpy
from loaders.core.spelling import quote
from loaders.formats.rows import ColumnType, Rows

_NUMBER = r"[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?"
_ID_LIST = re.compile(r"\[\s*(-?[0-9]+[\s,]*)*+\]|[0-9]+(,? +[0-9]+)+")
MAX_ID = 2**31 - 1


def column_type(name: str, values: Sequence[Any]) -> ColumnType:
    """What most of a column's sampled values are."""
    votes = Counter(_type_of(value) for value in values if value not in (None, "", []))
    if votes["number"] and (votes["ids"] or name.lower().endswith("ids")):
        votes["ids"] += votes.pop("number")  # A sequence of one id looks like a number.
    return votes.most_common(1)[0][0] if +votes else "text"


def fits(value: Any, kind: str) -> bool:
    """Whether a JSON value can stand in a column of this type."""
    if kind == "ids" and isinstance(value, list):
        return all(type(item) is int and abs(item) <= MAX_ID for item in value)
    if kind == "number" and type(value) in (int, float):
        return bool(abs(value) < 1e15)
    return isinstance(value, str) or (kind == "text" and type(value) in (int, float))


def as_text(column: pa.Array) -> pa.Array:
    return column.cast(TEXT).fill_null("")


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


def as_numbers(column: pa.Array, rows: Rows, name: str) -> Array:
    """As floats, rejecting rows that hold no length. In text, a comma may stand for the decimal point."""
    text = as_text(column)
    numeric = pc.match_substring_regex(text, f"^{_NUMBER}$")
    numbers = to_numpy(
        pc.replace_substring(pc.if_else(numeric, text, pa.scalar("-1", TEXT)), ",", ".").cast(pa.float64())
    )
    wrong = ~((numbers >= 0) & (numbers < 1e12))
    rows.reject(
        wrong,
        "malformed-row",
        lambda row: f"{name} must be a number from 0 up, not {quote(text[row].as_py())}.",
    )
    return np.where(wrong, 0, numbers)


def _type_of(value: Any) -> ColumnType:
    if isinstance(value, str):
        return "number" if re.fullmatch(_NUMBER, value) else "ids" if _ID_LIST.fullmatch(value) else "text"
    if isinstance(value, list):
        return "ids" if all(type(item) is int for item in value) else "other"
    return "number" if type(value) in (int, float) else "other"
