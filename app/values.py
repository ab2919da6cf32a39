"""Settings as text, in a URL or a text box. The type of a setting's dataclass field says how to read it."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from loaders.core.spelling import quote


def hints(settings: type[Any]) -> dict[str, Any]:
    """The type of each field of a dataclass."""
    types = get_type_hints(settings)
    return {each.name: types[each.name] for each in fields(settings)}


def alternatives(hint: Any) -> tuple[Any, ...]:
    """The members of a union, or the one type."""
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def parse(text: str, hint: Any) -> Any:
    """The value of type `hint` that `text` gives as JSON, as it stands, or as a list with commas."""
    items = [item.strip() for item in text.removesuffix(",").split(",")]
    for value in (_from_json(text), text, [_from_json(item) for item in items], items):
        with suppress(ValueError):
            return coerce(value, hint)
    raise ValueError(f"{quote(text)} is not a valid value")


def show(value: Any, hint: Any) -> str:
    """The plainest text that `parse` reads as `value`."""
    if isinstance(value, bool):
        return json.dumps(value)
    plain = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
    for text in (plain, plain + ","):
        with suppress(ValueError):
            if parse(text, hint) == value:
                return text
    return json.dumps(value, ensure_ascii=False)


def coerce(value: Any, hint: Any) -> Any:
    """`value` in a hashable form that has the type `hint`, with paths as text. Else a ValueError."""
    for option in alternatives(hint):
        if get_origin(option) in (tuple, list, Sequence) and isinstance(value, list | tuple):
            return tuple(coerce(item, get_args(option)[0]) for item in value)
        if _fits(value, option):
            return str(value) if isinstance(value, Path) else value
    raise ValueError(f"{value!r} is not of the type {hint}.")


def _fits(value: Any, hint: Any) -> bool:
    if get_origin(hint) is Literal:
        return value in get_args(hint)
    if hint is float and type(value) is float:
        return math.isfinite(value)
    if hint in (int, float):
        return type(value) is int and abs(value) < 2**63
    if hint in (str, Path):
        return isinstance(value, str | Path) and str(value).encode(errors="ignore").decode() == str(value)
    return hint in (bool, NoneType) and type(value) is hint


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
