"""JSON Lines: one object a line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from loaders.core import DataError
from loaders.core.arrays import TEXT
from loaders.core.spelling import quote
from loaders.corpora.table.columns import SAMPLE_ROWS, ColumnType, Wanted, fits
from loaders.io.limits import MAX_NESTING
from loaders.io.lines import Lines
from loaders.io.part import Sieve
from loaders.io.text import TextChunk, text_chunks

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')


@dataclass(frozen=True)
class JsonLines:
    """A nested value is the column `outer.inner`; a list of objects goes by its first."""

    path: Path
    encoding: str | None

    def sample(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {}
        chunk = next(text_chunks(self.path, self.path.name, self.encoding, size=1 << 20), None)
        texts = (
            []
            if chunk is None
            else [text for text in Lines(chunk).text[:SAMPLE_ROWS].to_pylist() if text.strip()]
        )
        problems = []
        for text in texts:
            try:
                for name, value in _flatten(_parse_object(text)):
                    columns.setdefault(name, []).append(value)
            except ValueError as error:
                problems.append(str(error))
        if len(problems) == len(texts) and texts:
            cause = f"{problems[0]} JSON Lines has one whole object on each line."
            raise DataError(cause, self.path.name, 1, "malformed-row")
        # A key that only some rows have is a remark, not a column.
        most = max(map(len, columns.values()), default=0)
        return {name: values for name, values in columns.items() if 2 * len(values) > most}

    def chunks(self, name: str) -> Iterator[TextChunk]:
        return text_chunks(self.path, name, self.encoding)

    def columns(self, chunk: TextChunk, wanted: Wanted) -> tuple[Sieve, dict[str, pa.Array]]:
        lines = Lines(chunk)
        lines.drop_blank()
        values: dict[str, list[Any]] = {name: [None] * len(lines) for name in wanted}
        for row, text in zip(
            np.flatnonzero(lines.alive).tolist(), lines.text.filter(lines.alive).to_pylist(), strict=True
        ):
            try:
                found = dict(_flatten(_parse_object(text)))
                for name, kind in wanted.items():
                    values[name][row] = _cell(found, name, kind)
            except ValueError as error:
                lines.reject_row(row, "malformed-row", str(error))
        return lines, {name: pa.array(column, TEXT) for name, column in values.items()}


def _parse_object(text: str) -> dict[str, Any]:
    if text.count("[") + text.count("{") > MAX_NESTING:
        bare = np.frombuffer(_STRING.sub("", text).encode(), np.uint8)
        steps = np.isin(bare, list(b"[{")).astype(np.int32) - np.isin(bare, list(b"]}"))
        if steps.cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING:
            raise ValueError(f"The row is nested deeper than the limit of {MAX_NESTING} levels.")
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"The row is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
        ) from None
    if not isinstance(value, dict):
        raise ValueError("The row is not a JSON object.")
    return value


def _flatten(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, item in value.items():
        inner = item[0] if isinstance(item, list) and item and isinstance(item[0], dict) else item
        if isinstance(inner, dict):
            yield from _flatten(inner, f"{prefix}{key}.")
        else:
            yield prefix + key, item


def _cell(row: dict[str, Any], name: str, kind: ColumnType) -> str | None:
    """One value as text, which is how the other text formats give theirs."""
    value = row.get(name)
    if kind == "other":
        return None if value is None else str(value).encode(errors="replace").decode()
    if value is None:
        raise ValueError(f"The row has no {name}.")
    if not fits(value, kind):
        raise ValueError(
            f"{name} should hold {'a number' if kind == 'number' else kind}, not {quote(json.dumps(value))}."
        )
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError(f"{name} holds half of a surrogate pair, which is no character.") from None
    return text
