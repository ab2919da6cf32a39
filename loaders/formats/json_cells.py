"""A JSON object as a row of columns. A nested value is the column `outer.inner`."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from loaders.core.spelling import quote
from loaders.formats.columns import TABLE_BAR, as_array, fits, is_table, tokens_of
from loaders.formats.rows import Selected


def object_columns(objects: Mapping[int, dict[str, Any]], count: int) -> dict[str, pa.Array]:
    """The columns of `count` rows, of which these have an object."""
    values: dict[str, list[Any]] = defaultdict(lambda: [None] * count)
    for row, found in objects.items():
        for name, value in flat_items(found):
            values[name][row] = value
    return {name: as_array(each) for name, each in values.items()}


def list_columns(objects: Mapping[int, dict[str, Any]], count: int) -> dict[str, list[Any]]:
    """As `Rows.lists`."""
    lists: dict[str, list[Any]] = defaultdict(lambda: [None] * count)
    for row, found in objects.items():
        for name, value in _lists(found):
            lists[name][row] = value
    return dict(lists)


def _lists(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, item in value.items():
        if isinstance(item, dict):
            yield from _lists(item, f"{prefix}{key}.")
        elif isinstance(item, list):
            yield prefix + key, item


def flat_items(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    if value.get("type") == "MixedCut" and "duration" not in value:
        yield f"{prefix}duration", _cut_seconds(value)
    for key, item in value.items():
        if isinstance(item, dict):
            yield from flat_items(item, f"{prefix}{key}.")
        elif isinstance(item, list) and item and all(isinstance(each, dict) for each in item):
            gathered: dict[str, list[Any]] = defaultdict(list)
            for name, inner in (pair for each in item for pair in flat_items(each, f"{prefix}{key}.")):
                gathered[name] += [] if inner is None else [inner]
            yield from ((name, _merged(values)) for name, values in gathered.items() if values)
        else:
            yield prefix + key, item


def first_items(value: Any) -> Any:
    """With each list of objects cut to its first."""
    if isinstance(value, dict):
        return {key: first_items(item) for key, item in value.items()}
    is_of_objects = isinstance(value, list) and value and isinstance(value[0], dict)
    return first_items(value[0]) if is_of_objects else value


def gathered_keys(value: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, item in value.items():
        if isinstance(item, dict):
            yield from gathered_keys(item, f"{prefix}{key}.")
        elif isinstance(item, list) and item and all(isinstance(each, dict) for each in item):
            yield from (name for name, _ in flat_items({key: item}, prefix))


def _cut_seconds(cut: Any) -> Any:
    """Lhotse stores no duration for a mix: it is the latest end of its tracks."""
    try:
        if "duration" in cut:
            return cut["duration"]
        return round(max(track.get("offset", 0) + _cut_seconds(track["cut"]) for track in cut["tracks"]), 8)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        return None


def _merged(values: list[Any]) -> Any:
    """What the items of a list of objects hold under one key, as one value."""
    if len(values) == 1:
        return values[0]
    if all(isinstance(value, str) for value in values):
        return "\n".join(values)
    return [each for value in values for each in (value if isinstance(value, list) else [value])]


def cell_of(row: dict[str, Any], selected: Selected) -> str | list[str] | None:
    """One value as text, which is how the other text formats give theirs, or as a list of tokens."""
    name, kind = str(selected.column), selected.type
    value = row.get(name)
    if kind in ("other", "first"):
        return None if value is None else str(value).encode(errors="replace").decode()
    if value is None and selected.optional:
        return [] if kind == "tokens" else ""
    if value is None:
        raise ValueError(f"The row has no {name}.")
    if kind == "text" and is_table(value):
        value = list(map(TABLE_BAR.join, value))
    if not fits(value, kind):
        raise ValueError(
            f"{name} should hold {'a number' if kind == 'number' else kind}, not {quote(json.dumps(value))}."
        )
    text = (" " if kind == "ids" else "\n").join(map(str, value)) if isinstance(value, list) else str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError(f"{name} holds half of a surrogate pair, which is no character.") from None
    return text if kind != "tokens" else value if isinstance(value, list) else tokens_of(text)
