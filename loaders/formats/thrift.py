"""Thrift's compact protocol, in which Parquet writes its footer and the headers of its pages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from loaders.io.limits import MAX_NESTING

#: A struct's values by the numbers of their fields.
Struct = dict[int, Any]

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BYTES, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


class Reader:
    """A place in some bytes. Damaged ones give a ValueError or an IndexError."""

    def __init__(self, data: memoryview) -> None:
        self.data, self.at = data, 0

    def has_more(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self.data) - self.at:
            raise ValueError("it is cut short")
        self.at += size
        return self.data[self.at - size : self.at]

    def number(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self.data[self.at]
            self.at += 1
            number |= (byte & 127) << shift
            if byte < 128:
                return number
        raise ValueError("it holds too long a number")

    def signed(self) -> int:
        number = self.number()
        return (number >> 1) ^ -(number & 1)

    def struct(self, depth: int = 0) -> Struct:
        if depth > MAX_NESTING:
            raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
        return {field: self._value(kind, depth) for field, kind in self._fields()}

    def items_of(self, wanted: int) -> Iterator[Struct]:
        """The list in one field of a struct, read no further than it is asked for."""
        for field, kind in self._fields():
            if field == wanted:
                yield from self._items(0)
                return
            self._value(kind, 0)

    def _fields(self) -> Iterator[tuple[int, int]]:
        field = 0
        while mark := self.data[self.at]:
            self.at += 1
            field = field + (mark >> 4) if mark >> 4 else self.signed()
            yield field, mark & 15
        self.at += 1

    def _items(self, depth: int) -> Iterator[Any]:
        count, kind = divmod(self.take(1)[0], 16)
        if kind in (_LIST, _SET):
            raise ValueError("it holds a list of lists")
        for _ in range(self.number() if count == 15 else count):
            yield self._value(_BYTE if kind in (_TRUE, _FALSE) else kind, depth)

    def _value(self, kind: int, depth: int) -> Any:
        if _I16 <= kind <= _I64:
            return self.signed()
        if kind == _STRUCT:
            return self.struct(depth + 1)
        if kind == _BYTES:
            return self.take(self.number())
        if kind in (_LIST, _SET):
            return list(self._items(depth))
        if kind in (_TRUE, _FALSE):
            return kind == _TRUE
        if kind in (_BYTE, _DOUBLE):
            return self.take(1 if kind == _BYTE else 8)
        raise ValueError("it holds a type that Parquet does not use")
