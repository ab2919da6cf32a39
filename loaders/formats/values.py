"""A row's values as text, the same whichever container holds them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, BoolArray, IntArray, matches, to_numpy
from loaders.core.finding import WHOLE_ROW
from loaders.formats.columns import as_bytes, as_text
from loaders.formats.rows import Format

_FRACTION = r"^-?([0-9]*\.[0-9]+([eE][-+]?[0-9]{1,3})?|[0-9]+[eE][-+][0-9]{1,3})$"
_TRUTH = "^(?i:true|false)$"
_NUMBERS = r"^\[[-0-9.,\s]*\]$"
_STRINGS = r"""(?s)^\[\s*['"].*['"]\s*\]$"""


class Block(NamedTuple):
    """Some rows of one file, sound or rejected, with every column under the file's name for it.

    A row that cannot be split has only `WHOLE_ROW`. What a row lacks is an empty text.
    """

    file: str
    lines: IntArray
    columns: Mapping[str, pa.Array]

    def filter(self, mask: BoolArray) -> Block:
        if mask.all():
            return self
        return Block(
            self.file, self.lines[mask], {n: column.filter(mask) for n, column in self.columns.items()}
        )


def block_of(whole: Format, chunk: Any) -> Block:
    rows = whole.values(chunk)
    columns = {name: trimmed_text(column) for name, column in rows.columns.items()}
    if (unsplit := rows.broken & ~rows.alive).any():
        nothing = pa.scalar("", TEXT)
        columns = {name: pc.if_else(unsplit, nothing, column) for name, column in columns.items()}
        columns[WHOLE_ROW] = pc.if_else(unsplit, rows.text, columns.get(WHOLE_ROW, nothing))
    return Block(whole.file.name, rows.numbers, columns).filter(rows.alive | rows.broken)


def comparable(texts: pa.Array) -> pa.Array:
    """Without what is only a container's spelling: 1.0 is 1, True is true, and ['a', 'b'] is a b.

    Reviews store hashes of this, so it must never change.
    """
    special = matches(texts, "|".join(f"(?:{each})" for each in (_FRACTION, _TRUTH, _NUMBERS, _STRINGS)))
    texts = _changed(texts, special, _plainly)
    broken = to_numpy(pc.match_substring(texts, "\n"))
    return _changed(texts, broken, lambda own: pc.replace_substring_regex(own, "\r?\n", " "))


def _plainly(texts: pa.Array) -> pa.Array:
    def items(between: str) -> Callable[[pa.Array], pa.Array]:
        return lambda own: pc.ascii_trim_whitespace(pc.replace_substring_regex(own, between, " "))

    changes = {
        _FRACTION: lambda own: own.cast(pa.float64()).cast(TEXT),
        _TRUTH: pc.ascii_lower,
        _NUMBERS: items(r"[][,\s]+"),
        _STRINGS: items(r"""^\[\s*['"]|['"]\s*\]$|['"][,\s]+['"]"""),
    }
    for mask, change in [(matches(texts, pattern), change) for pattern, change in changes.items()]:
        texts = _changed(texts, mask, change)
    return texts


def _changed(texts: pa.Array, mask: BoolArray, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return pc.replace_with_mask(texts, mask, change(texts.filter(mask))) if mask.any() else texts


def trimmed_text(column: pa.Array) -> pa.Array:
    try:
        return pc.ascii_trim_whitespace(as_text(column))
    except pa.ArrowException:
        return pc.if_else(column.is_valid(), as_bytes(column), pa.scalar("", TEXT))
