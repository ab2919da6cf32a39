"""Settings as text, in a URL or a text box. JSON spells the values that plain text cannot."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from loaders.core.spelling import quote
from loaders.core.values import convert


def parse(text: str, hint: Any) -> Any:
    """The value of type `hint` that `text` gives as JSON, or else as it stands."""
    for read in (json.loads, str):
        with suppress(ValueError, OverflowError, RecursionError):
            if is_sound(value := convert(read(text), hint)):
                return value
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


def is_sound(value: Any) -> bool:
    """Whether NumPy and the browser can hold it: a number within 64 bits, text with no lone surrogate."""
    if isinstance(value, tuple):
        return all(map(is_sound, value))
    if isinstance(value, str):
        return value.encode(errors="ignore").decode() == value
    return value is None or bool(abs(value) < 2**63)
