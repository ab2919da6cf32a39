"""A kind's options, from Python values or from the text of a command line, a URL or a recipe."""

from __future__ import annotations

import dataclasses
import os
import typing
from collections.abc import Mapping
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal

from loaders.corpora.kind import Kind

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def option_names(kind: Kind) -> list[str]:
    return [field.name for field in dataclasses.fields(kind.options)]


def make_options(kind: Kind, given: Mapping[str, Any]) -> Any:
    """The kind's options. Text is converted to the type that each one wants."""
    hints = typing.get_type_hints(kind.options)
    for name in given:
        if name not in hints:
            known = ", ".join(option_names(kind))
            raise ValueError(f"The {kind.name} kind has no option {name!r}. Its options are: {known}.")
    return kind.options(
        **{n: _convert(n, value, hints[n]) for n, value in given.items() if value is not None}
    )


def _convert(name: str, value: Any, hint: Any) -> Any:
    allowed = typing.get_args(hint) if typing.get_origin(hint) in (UnionType, typing.Union) else (hint,)
    wanted = next(option for option in allowed if option is not NoneType)
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    text = value.strip().lower() if isinstance(value, str) else None
    if typing.get_origin(wanted) is Literal:
        if value in typing.get_args(wanted):
            return value
        expected = " or ".join(map(str, typing.get_args(wanted)))
    elif typing.get_origin(wanted) is tuple:
        items = [item.strip() for item in value.split(",")] if isinstance(value, str) else value
        if isinstance(items, list | tuple) and all(isinstance(item, str | os.PathLike) for item in items):
            return tuple(os.fspath(item) for item in items if item)
        expected = "a name or a list of names"
    elif wanted is bool:
        if isinstance(value, bool) or text in _TRUTH:
            return _TRUTH.get(text or "", value)
        expected = "true or false"
    elif wanted in (int, float):
        if text in ("", "none") and NoneType in allowed:
            return None
        if isinstance(value, str | (Integral if wanted is int else Real)) and not isinstance(value, bool):
            try:
                return wanted(value)
            except ValueError:
                pass
        expected = "a whole number" if wanted is int else "a number"
    elif isinstance(value, str):
        return value
    else:
        expected = "text or a path"
    raise ValueError(f"The option {name} must be {expected}, not {value!r}.")
