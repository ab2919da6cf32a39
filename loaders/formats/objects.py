"""The texts of a row that is an object, as JSON, Parquet and Arrow give it.

A selected column goes by the name that the reader wants. Where it holds several texts, or no column is
selected, each goes by its path, as `messages.1.content`. A list of ids or tokens is one text, in JSON.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

from loaders.core.finding import Texts
from loaders.core.spelling import quote
from loaders.formats.columns import is_prose
from loaders.formats.rows import Selected, require_columns
from loaders.formats.written import is_json, written_turns

Keys = tuple[str | int, ...]
Select = Mapping[str, Selected] | None

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def object_texts(row: dict[str, Any], select: Select) -> dict[str, str]:
    """Half of a surrogate pair becomes U+FFFD, as a bad byte does."""
    values = {name: value for name, (_, value, _) in _slots(row, select).items()}
    spelled = {name: "" if value is None else _spelled(value) for name, value in values.items()}
    return {name: re.sub("[\ud800-\udfff]", "\ufffd", text) for name, text in spelled.items()}


def with_texts(row: dict[str, Any], select: Select, texts: Texts) -> dict[str, Any]:
    """A copy of the row. A number stays a number, and a list a list."""
    # A correction that was made in CSV gives a list of turns whole.
    whole = {
        n: own for n, text in texts.items() if isinstance(row.get(n), list) and (own := written_turns(text))
    }
    texts, row = {name: text for name, text in texts.items() if name not in whole}, deepcopy(row) | whole
    slots = _slots(row, select)
    by_path = {_path(slot[0]): slot for slot in slots.values()}
    require_columns({name: text for name, text in texts.items() if name not in by_path}, slots)
    slots = by_path | slots
    for name, text in texts.items():
        (*outer, last), old, kind = slots[name]
        holder: Any = row
        for key in outer:
            if holder[key] is None if isinstance(key, int) else holder.get(key) is None:
                holder[key] = {}
            if not isinstance(holder := holder[key], dict | list):
                raise ValueError(f"{key} holds no object, so {name} cannot be set. Correct the whole row.")
        holder[last] = None if old is None and not text else _value(text, old, kind, name)
    return row


def without_nulls(value: Any) -> Any:
    """With no key whose value is null, at any depth."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def in_written_cells(cells: Texts, texts: Texts) -> dict[str, str]:
    """The `texts`, with those such as `messages.1.content` written into the cell that spells the turns."""
    own = dict(texts)
    for column, cell in cells.items():
        inner = [name for name in texts if name not in cells and name.startswith(f"{column}.")]
        if inner and (turns := written_turns(cell := texts.get(column, cell))):
            new = with_texts({column: turns}, None, {name: own.pop(name) for name in inner})[column]
            own[column] = respelled(cell, new) if is_json(cell) else repr(new)
    return own


def with_inner_texts(cells: Texts, names: Collection[str]) -> dict[str, str]:
    """The cells, and those of `names` that lie inside one that spells turns."""
    found = dict(cells)
    for column, cell in cells.items():
        if any(name.startswith(f"{column}.") for name in names) and (turns := written_turns(cell)):
            found |= {n: text for n, text in object_texts({column: turns}, None).items() if n in names}
    return found


def respelled(text: str, value: Any, escaped: bool | None = None) -> str:
    """JSON for `value`, which keeps the spelling of all that is the same in the JSON `text`."""
    old = json.loads(text)
    escaped = text.isascii() and "\\u" in text if escaped is None else escaped
    if old == value:
        return text
    if not (isinstance(old, dict | list) and type(old) is type(value) and len(old) == len(value)):
        return json.dumps(value, ensure_ascii=escaped)
    if isinstance(old, dict) and set(old) != set(value):
        return json.dumps(value, ensure_ascii=escaped)
    pieces, done = [], 0
    for key, start, stop in _items(text, isinstance(old, dict)):
        pieces += [text[done:start], respelled(text[start:stop], value[key], escaped)]
        done = stop
    return "".join(pieces) + text[done:]


def _items(text: str, named: bool) -> Iterator[tuple[Any, int, int]]:
    """The key or index of each item of an object or an array, and where its value lies."""

    def following(at: int) -> int:
        found = _BETWEEN.match(text, at)
        return found.end() if found else at

    at, index = following(following(0) + 1), 0
    while text[at] not in "]}":
        key, at = _DECODER.raw_decode(text, at) if named else (index, at)
        stop = _DECODER.raw_decode(text, start := following(at))[1]
        yield key, start, stop
        at, index = following(stop), index + 1


def _slots(row: dict[str, Any], select: Select) -> dict[str, tuple[Keys, Any, str]]:
    """Each text's keys, value and column type."""
    leaves = list(_leaves(row, (), not select))
    if not select:
        # A row's own true or false may be its label.
        return {
            _path(keys): (keys, v, "other" if isinstance(v, bool) else "text")
            for keys, v in leaves
            if v is None or isinstance(v, str) or (isinstance(v, bool) and len(keys) == 1)
        }
    slots: dict[str, tuple[Keys, Any, str]] = {}
    for name, (column, kind, optional) in select.items():
        own = [leaf for leaf in leaves if ".".join(k for k in leaf[0] if isinstance(k, str)) == column]
        if kind == "first":
            own, kind = [leaf for leaf in own if not any(isinstance(k, int) and k for k in leaf[0])], "other"
        if not own and (optional or kind != "other"):
            own = [(tuple(str(column).split(".")), None)]
        slots |= {name if len(own) == 1 else _path(keys): (keys, value, kind) for keys, value in own}
    return {
        name: slot for name, slot in slots.items() if isinstance(slot[1], str | int | float | list | None)
    }


def _leaves(value: Any, keys: Keys, into_lists: bool) -> Iterator[tuple[Keys, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*keys, key), into_lists)
    elif isinstance(value, list) and value and (into_lists or all(isinstance(each, dict) for each in value)):
        for at, item in enumerate(value):
            yield from _leaves(item, (*keys, at), into_lists)
    else:
        yield keys, value


def _path(keys: Keys) -> str:
    return ".".join(map(str, keys))


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _value(text: str, old: Any, kind: str, name: str) -> Any:
    if isinstance(old, str) or (old is None and kind == "text"):
        return text
    if kind == "other" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    listed = isinstance(old, list) or kind in ("ids", "tokens")
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), list if listed else int | float):
            return value
    if listed and kind != "ids":
        return text.split("\n" if kind == "text" or (kind == "other" and is_prose(old)) else None)
    if listed and re.fullmatch(r"\s*(-?[0-9]+(\s+|\Z))*", text):
        return list(map(int, text.split()))
    if kind == "text" or (kind == "other" and old is None):
        return text
    wanted = "ids" if listed else "true or false" if isinstance(old, bool) else "a number"
    raise ValueError(f"{name} should hold {wanted}, not {quote(text)}.")
