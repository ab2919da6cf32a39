"""A row's values as text, the same whichever container holds them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, BoolArray, IntArray, is_empty, matches, to_numpy
from loaders.core.finding import WHOLE_ROW
from loaders.formats.columns import as_bytes, as_text, is_list
from loaders.formats.json_cells import object_columns
from loaders.formats.rows import Format, Table
from loaders.formats.written import written_turns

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
    #: As `Rows.lists`. In `columns`, the items of a list are joined.
    lists: Mapping[str, pa.Array | Sequence[Any]] = {}
    #: By column, the names of its numbered classes.
    classes: Mapping[str, Sequence[str]] = {}

    def filter(self, mask: BoolArray) -> Block:
        if mask.all():
            return self
        lists = {
            name: own.filter(mask) if isinstance(own, pa.Array) else list(compress(own, mask))
            for name, own in self.lists.items()
        }
        columns = {name: column.filter(mask) for name, column in self.columns.items()}
        return self._replace(lines=self.lines[mask], columns=columns, lists=lists)


def block_of(whole: Format, chunk: Any) -> Block:
    rows = whole.values(chunk)
    columns = {name: trimmed_text(column) for name, column in rows.columns.items()}
    if (unsplit := rows.broken & ~rows.alive).any():
        nothing = pa.scalar("", TEXT)
        columns = {name: pc.if_else(unsplit, nothing, column) for name, column in columns.items()}
        columns[WHOLE_ROW] = pc.if_else(unsplit, rows.text, columns.get(WHOLE_ROW, nothing))
    lists = rows.lists or {name: column for name, column in rows.columns.items() if is_list(column)}
    block = Block(whole.file.name, rows.numbers, columns, lists)
    if isinstance(whole, Table):
        block = _with_turns(block)._replace(classes=whole.class_names(in_lists=True))
    return block.filter(rows.alive | rows.broken)


def _with_turns(block: Block) -> Block:
    """A cell that spells a list of turns gives the columns that JSON Lines would."""
    columns, lists, count = dict(block.columns), dict(block.lists), len(block.lines)
    for name, cells in block.columns.items():
        listed = lists.get(name, [None] * count)
        is_inner = any(name.startswith(f"{outer}.") for outer in block.lists)
        if name == WHOLE_ROW or is_inner or isinstance(listed, pa.Array):
            continue
        objects = {
            row: {name: turns}
            for row in np.flatnonzero(to_numpy(pc.starts_with(cells, "["))).tolist()
            if listed[row] is None and (turns := written_turns(cells[row].as_py()))
        }
        if not objects:
            continue
        written = np.isin(np.arange(count), list(objects))
        columns[name] = pc.if_else(written, pa.scalar("", TEXT), cells)
        if is_empty(columns[name]).all():
            del columns[name]
        for inner, own in object_columns(objects, count).items():
            columns[inner] = pc.if_else(written, trimmed_text(own), columns.get(inner, pa.scalar("", TEXT)))
        lists[name] = [objects[row][name] if row in objects else listed[row] for row in range(count)]
    return block._replace(columns=columns, lists=lists)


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
