"""A result as JSON and the arrays that are new in it. What it shares with its inputs is only referred to."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from loaders.core import Finding, Ledger, TokenLedger
from loaders.core.segments import Segments
from loaders.core.sharing import Work
from loaders.io.store import Store, extended, run_within, stored_at

_ARRAYS = (np.ndarray, pa.Array, pa.ChunkedArray, pa.Table)
#: These count by their value, and not as the one object that they are.
_PLAIN = (type(None), str, int, float, np.generic, Path, Finding, Ledger, TokenLedger, Mapping, tuple, list)


class Unstorable(Exception):
    """A value holds something that the cache can neither keep nor know again."""


class _Inputs(Store):
    """Lists the objects of a value, in an order that is the same in every process, and describes them."""

    def __init__(self, work: Work) -> None:
        super().__init__(Path(), work.classes)
        self.objects: list[Any] = []
        self._seen: set[int] = set()
        self._digests: dict[int, tuple[int, object]] = {}
        self._is_passing = True
        self.encode(work.passed)
        self._is_passing = False
        self.description = json.dumps(self.encode(work.inputs))

    def encode(self, value: Any) -> Any:
        if isinstance(value, _PLAIN):
            return super().encode(value)
        self.objects.append(value)
        if type(value) in self.classes.values():
            return super().encode(value)
        if isinstance(value, tuple(self.classes.values())):
            raise Unstorable(type(value).__name__)
        if self._is_passing:
            self._seen.add(id(value))
            return None
        if isinstance(value, _ARRAYS):
            if id(value) not in self._digests:
                # With a number, since it matters which fields have the very same values.
                self._digests[id(value)] = len(self._digests), _identity(value)
            return self._digests[id(value)]
        if isinstance(value, Segments):
            return self.encode((value.parts, value.tables))
        if id(value) not in self._seen:
            raise Unstorable(type(value).__name__)
        return type(value).__name__


class Outline(Store):
    def __init__(self, work: Work) -> None:
        super().__init__(Path(), work.classes)
        inputs = _Inputs(work)
        #: Equal only for equal inputs.
        self.inputs = inputs.description
        #: Those that `encode` found new, and that `decode` needs.
        self.arrays: list[Any] = []
        self._given = inputs.objects
        self._entries = {id(each): {"$": "given", "at": at} for at, each in enumerate(self._given)}

    def encode(self, value: Any) -> Any:
        if id(value) in self._entries:
            return self._entries[id(value)]
        if isinstance(value, np.ndarray) and (entry := self._from_given(value)):
            return entry
        if isinstance(value, _ARRAYS):
            self._entries[id(value)] = {"$": "new", "at": len(self.arrays)}
            self.arrays.append(value.combine_chunks() if isinstance(value, pa.ChunkedArray) else value)
            return self._entries[id(value)]
        if not isinstance(value, _PLAIN) and type(value) not in self.classes.values():
            raise Unstorable(type(value).__name__)
        return super().encode(value)

    def decode(self, entry: Any) -> Any:
        match entry:
            case {"$": "given", "at": at}:
                return self._given[at]
            case {"$": "new", "at": at}:
                return self.arrays[at]
            case {"$": "run", "at": at, "rows": [start, stop], "name": name}:
                return self._opened.setdefault(name, self._given[at][start:stop])
            case {"$": "extended", "at": at, "tail": tail, "name": name}:
                if name not in self._opened:
                    self._opened[name] = extended(self._given[at], self.decode(tail))
                return self._opened[name]
        return super().decode(entry)

    def _from_given(self, array: np.ndarray[Any, Any]) -> dict[str, Any] | None:
        """As some rows of an input, or as an input with further rows."""
        stored = stored_at(array)
        for at, given in enumerate(self._given):
            if not isinstance(given, np.ndarray):
                continue
            entry: dict[str, Any]
            if rows := run_within(array, given):
                entry = {"$": "run", "rows": rows}
            elif stored and stored.tail is not None and _is_whole(given, stored.path):
                entry = {"$": "extended", "tail": self.encode(stored.tail)}
            else:
                continue
            self._entries[id(array)] = entry | {"at": at, "name": str(len(self._entries))}
            return self._entries[id(array)]
        return None


def _is_whole(array: np.ndarray[Any, Any], path: Path) -> bool:
    stored = stored_at(array)
    return stored is not None and stored.path == path and stored.rows is None and stored.tail is None


def _identity(value: Any) -> object:
    """A file of the cache never changes, so its name stands for its content. Any other array is hashed."""
    if stored := stored_at(value):
        tail = None if stored.tail is None else _identity(stored.tail)
        return stored.path.parts[-3:], stored.rows, tail
    digest = xxhash.xxh3_128()
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise Unstorable("object")
        digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        return value.dtype.str, value.shape, digest.hexdigest()
    table = value if isinstance(value, pa.Table) else pa.table({"values": value})
    sink = pa.PythonFile(SimpleNamespace(write=digest.update, closed=False), "w")
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return digest.hexdigest()
