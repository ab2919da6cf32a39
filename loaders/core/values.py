"""Settings from Python values, or from the text of a command line, a URL or a recipe."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from numbers import Integral, Real
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text or a path"}


@cache
def hints(settings: Any) -> dict[str, Any]:
    """The type of each field of a dataclass."""
    return get_type_hints(settings)


def alternatives(hint: Any) -> tuple[Any, ...]:
    """The members of a union, or the one type."""
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def convert(value: Any, hint: Any) -> Any:
    """`value` as the type `hint`, with lists as tuples and paths as text. "a, b" is a list, and "3" a number.

    Otherwise a ValueError says what was expected.
    """
    if isinstance(value, os.PathLike):
        value = str(value) if isinstance(value, PurePath) else os.fspath(value)
    types = alternatives(hint)
    if type(value) in types:
        return value
    for each in types:
        with suppress(ValueError):
            return _as(value, each)
    raise ValueError(f"must be {_expected(types[0])}, not {value!r}")


def _as(value: Any, hint: Any) -> Any:
    text = value.strip().lower() if isinstance(value, str) else None
    if get_origin(hint) in (tuple, Sequence):
        items = value if text is None else list(filter(None, map(str.strip, value.split(","))))
        of_names = get_args(hint)[0] is str
        if of_names and type(items) is int:
            items = [items]
        if isinstance(items, list | tuple):
            # A column is named by its number where there is no header.
            return tuple(
                str(i) if of_names and type(i) is int else convert(i, get_args(hint)[0]) for i in items
            )
    elif hint is float and text is not None and text.endswith("%"):
        # By its exponent, as dividing by 100 would make 0.07% into 0.0007000000000000001.
        return float(f"{text[:-1].strip()}e-2")
    elif hint in (int, float):
        if isinstance(value, str | (Integral if hint is int else Real)) and not isinstance(value, bool):
            return hint(value)
    elif hint is bool and text in _TRUTH:
        return _TRUTH[text]
    elif hint is NoneType and text in ("", "none"):
        return None
    elif (hint is str and text is not None) or (get_origin(hint) is Literal and value in get_args(hint)):
        return value
    raise ValueError


def _expected(hint: Any) -> str:
    if get_origin(hint) is Literal:
        return " or ".join(get_args(hint))
    return _EXPECTED.get(hint, "a name or a list of names")
