"""Lists and objects that a cell holds as text: in JSON, or in Python's spelling, as pandas saves them."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pyarrow as pa

from loaders.core.arrays import TEXT
from loaders.formats.columns import STRING, STRING_LIST, careless_items
from loaders.io.limits import MAX_NESTING

#: A list of turns in a cell of text.
WRITTEN_TURNS = re.compile(r"""\[\s*["']?\{.*["'](role|from)\\?["']\s*:""", re.DOTALL | re.IGNORECASE)
#: What any cell that holds a list or an object looks like.
BRACKETED = r"(?s)^(\[.*\]|\{.*\})$"

_SPACED_NUMBERS = re.compile(r"\[[-+0-9.e\s]+\]")


def written_value(text: str) -> list[Any] | dict[str, Any] | None:
    """None unless the text spells a list or an object that JSON can hold."""
    for parse in (json.loads, _from_python):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(text)
            return value if isinstance(value, list | dict) and not _is_too_deep(value) else None
    return None


def written_turns(text: str) -> list[Any] | None:
    value = written_value(text) if WRITTEN_TURNS.match(text) else None
    return value if isinstance(value, list) and all(isinstance(turn, dict) for turn in value) else None


def written_texts(value: Any) -> list[str] | None:
    """The texts that a value lists, also where it is a cell that spells the list."""
    value = _unwritten(value)
    return value if isinstance(value, list) and all(isinstance(each, str) for each in value) else None


def first_texts(column: pa.Array) -> pa.Array:
    """The first item of each list, also of one that a cell spells. Any other text stays whole.

    An item that is itself a list or an object is no text.
    """

    def first(value: Any) -> Any:
        items = _unwritten(value)
        item = next(iter(items), None) if isinstance(items, list) else value
        return None if isinstance(item, list | dict) else item

    return _as_texts(map(first, column.to_pylist()))


def joined_texts(column: pa.Array) -> pa.Array:
    """With a line for each item where a cell spells a list of texts, as a real list is read."""
    cells = column.to_pylist()
    return _as_texts(c if (texts := written_texts(c)) is None else "\n".join(texts) for c in cells)


def _as_texts(values: Iterable[Any]) -> pa.Array:
    return pa.array(("" if v is None else str(v).encode(errors="replace").decode() for v in values), TEXT)


def _unwritten(value: Any) -> Any:
    """The list that a cell spells, or else the value as it is."""
    if not (isinstance(value, str) and value.startswith("[")):
        return value
    if (items := written_value(value)) is not None:
        return items
    return careless_items(value) or value


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _from_python(text: str) -> Any:
    # NumPy leaves out the commas between the items of an array.
    if STRING_LIST.fullmatch(text):
        text = f"[{', '.join(re.findall(STRING, text))}]"
    elif _SPACED_NUMBERS.fullmatch(text):
        text = f"[{', '.join(text[1:-1].split())}]"
    tree = ast.parse(text.replace("}\n {", "}, {").lstrip(" \t"), mode="eval")
    return json.loads(json.dumps(ast.literal_eval(_ArraysAsLists().visit(tree))))


class _ArraysAsLists(ast.NodeTransformer):
    """A list inside a cell that came from Parquet is written `array([...], dtype=object)`. Nothing is run."""

    def visit_Call(self, node: ast.Call) -> Any:
        is_array = isinstance(node.func, ast.Name) and node.func.id == "array" and len(node.args) == 1
        return self.visit(node.args[0]) if is_array else node


def _is_too_deep(value: list[Any] | dict[str, Any]) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        items = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        if not (level := [item for item in items if isinstance(item, list | dict)]):
            return False
    return True
