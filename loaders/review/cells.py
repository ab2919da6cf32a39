"""The values that a rule sees in a column, the same whichever container holds them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import TEXT, IntArray, matches
from loaders.formats.columns import DECIMAL_COMMA, PLAIN_NUMBER, as_array
from loaders.formats.values import Block
from loaders.formats.written import BRACKETED, is_json, written_value

_WHOLE = "-?(0|[1-9][0-9]*)"
_FRACTION = rf"-?([0-9]+\.[0-9]+|[0-9]+(\.[0-9]+)?e[-+][0-9]{{1,3}})|{DECIMAL_COMMA}"
#: A pattern has a decimal point if it has a point before a 0, or a literal one after digits.
_HAS_POINT = re.compile(r"\.\]?0|[]0-9d)][+*}]?(\\\.|\[\.)")
_EXACT_FLOATS = 2**53


class Values(NamedTuple):
    """Texts, each with the row of a block that it belongs to. A row may have several."""

    rows: IntArray
    texts: pa.Array

    def take(self, chosen: Any) -> Values:
        at = np.arange(len(self.rows))[chosen]
        return Values(self.rows[at], self.texts.take(at))


def values_in(block: Block, column: str) -> Values:
    """Each value of a column and of all that is nested in it. A row without any has one empty text."""
    parts, count = list[Values](), len(block.lines)
    listed = dict[str, Any]()
    for name, own in block.lists.items():
        if (path := _path_inside(name, column)) is not None:
            cells = own.to_pylist() if isinstance(own, pa.Array) else own
            listed[name] = np.array([cell is not None for cell in cells], bool)
            for spelling in _with_names(cells, block.classes.get(name, ())):
                parts.append(_leaves(enumerate(spelling), path))
    for name, cells in block.columns.items():
        if (path := _path_inside(name, column)) is None:
            continue
        plain = np.ones(count, bool)
        for outer, has_list in listed.items():
            if f"{name}.".startswith(f"{outer}."):
                plain &= ~has_list
        written = {}
        for row in np.flatnonzero(matches(cells, BRACKETED) & plain).tolist():
            if (value := written_value(text := cells[row].as_py())) is not None:
                # JSON may well be a text in its own right, such as a model's answer.
                plain[row] = value != [] and is_json(text)
                if path or isinstance(value, list) or not plain[row]:
                    written[row] = value
        parts.append(_leaves(written.items(), path))
        if not path and name in block.classes:
            spellings = _with_names(cells.to_pylist(), block.classes[name])
            parts += [Values(np.arange(count), pa.array(each, TEXT)).take(plain) for each in spellings]
        elif not path:
            parts.append(Values(np.arange(count), cells).take(plain))
    lacking = np.flatnonzero(np.bincount(_joined(parts).rows, minlength=count) == 0)
    return _joined([*parts, Values(lacking, pa.repeat("", len(lacking)).cast(TEXT))])


def spelled_for(values: Values, pattern: str) -> Values:
    """With each usual spelling of a truth value or a number.

    3.0 is 3. It is 3.0 too only for a pattern with a decimal point, or the pattern 0 would take it.
    """
    has_point = bool(_HAS_POINT.search(pattern))
    special = matches(values.texts, f"^((?i:true|false)|{_FRACTION}{f'|{_WHOLE}' if has_point else ''})$")
    own = values.take(special)
    spellings = (_spellings(text, has_point) for text in own.texts.to_pylist())
    return _joined([values.take(~special), _values(zip(own.rows.tolist(), spellings, strict=True))])


def _spellings(text: str, has_point: bool) -> Iterable[str]:
    if text.isalpha():
        return dict.fromkeys([text, text.lower(), text.title(), text.upper()])
    if re.fullmatch(rf"{_WHOLE}(\.0)?", text):
        whole = text.removesuffix(".0")
        return [whole, f"{whole}.0"] if has_point else [whole]
    number = float(text.replace(",", "."))
    if number.is_integer() and abs(number) < _EXACT_FLOATS:
        return [*_spellings(str(int(number)), has_point), *([] if "e" in text else [text])]
    # Python writes 1e-05 where Arrow writes 0.00001.
    return dict.fromkeys([text, repr(number), np.format_float_positional(number, trim="-")])


def _path_inside(name: str, column: str) -> list[str] | None:
    """The keys that lead from the cells of `name` to `column`. None if neither holds the other."""
    own, wanted = name.lower().split("."), column.lower().split(".")
    return wanted[len(own) :] if own[: len(wanted)] == wanted[: len(own)] else None


def _leaves(cells: Iterable[tuple[int, Any]], path: Sequence[str]) -> Values:
    rows, texts = _values((row, _texts_at(cell, path)) for row, cell in cells)
    return Values(rows, pc.ascii_trim_whitespace(texts))


def _texts_at(value: Any, path: Sequence[str]) -> Iterator[str]:
    """A number in the path picks one item of a list. A list of words or ids is also one text of them all."""
    if isinstance(value, dict):
        for key, item in value.items():
            if not path or (inside := _path_inside(key, ".".join(path))) is not None:
                yield from _texts_at(item, inside if path and inside else ())
    elif isinstance(value, list | tuple) and path and path[0].isdecimal():
        for item in value[int(path[0]) : int(path[0]) + 1]:
            yield from _texts_at(item, path[1:])
    elif isinstance(value, list) and value and not path and set(map(type, value)) <= {str, int}:
        yield from (*map(str, value), " ".join(map(str, value)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts_at(item, path)
    elif value is not None and not path:
        yield str(value)


def _with_names(cells: Sequence[Any], classes: Sequence[str]) -> list[Sequence[Any]]:
    """The cells by the names of their classes, and as they are unless a number could be taken for a name."""
    if not classes:
        return [cells]
    names = {str(number): name for number, name in enumerate(classes)}

    def named(cell: Any) -> Any:
        return list(map(named, cell)) if isinstance(cell, list) else names.get(str(cell), cell)

    by_name = list(map(named, cells))
    return [by_name] if any(re.fullmatch(PLAIN_NUMBER, name) for name in classes) else [by_name, cells]


def _values(texts: Iterable[tuple[int, Iterable[str]]]) -> Values:
    rows, flat = list[int](), list[str]()
    for row, own in texts:
        flat += own
        rows += [row] * (len(flat) - len(rows))
    return Values(np.array(rows, np.int64), as_array(flat).cast(TEXT))


def _joined(parts: Sequence[Values]) -> Values:
    rows, texts = zip(_values([]), *parts, strict=True)
    return Values(np.concatenate(rows), pa.concat_arrays(texts))
