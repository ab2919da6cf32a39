"""The rows of an Arrow table as JSON Lines would give them."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa

Convert = Callable[[Any], Any]


def objects_of(table: pa.Table) -> list[dict[str, Any]]:
    """A struct has the keys of all rows, so the null ones go. A value of the JSON type is parsed."""
    rows: list[dict[str, Any]] = table.to_pylist()
    for field in table.schema:
        if convert := _converter(field.type, 0):
            for row in rows:
                row[field.name] = None if row[field.name] is None else convert(row[field.name])
    return rows


def _converter(kind: pa.DataType, depth: int) -> Convert | None:
    """None if values of this type need nothing. Outermost objects keep their nulls, for readers to judge."""
    if getattr(kind, "extension_name", None) == "arrow.json":
        return _loaded
    if pa.types.is_struct(kind):
        inner = {field.name: convert for field in kind if (convert := _converter(field.type, depth + 1))}

        def of_struct(value: dict[str, Any]) -> dict[str, Any]:
            own = ((key, item) for key, item in value.items() if item is not None or not depth)
            return {key: inner[key](item) if key in inner and item is not None else item for key, item in own}

        return of_struct if inner or depth else None
    if kind.num_fields == 1 and not pa.types.is_map(kind) and (each := _converter(kind.field(0).type, depth)):
        return lambda items: [None if item is None else each(item) for item in items]
    return None


def _loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
