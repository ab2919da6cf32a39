"""Our data model in a folder of .npy and Arrow files, which are memory-mapped. Nothing is pickled."""

from __future__ import annotations

import dataclasses
import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from loaders.core import Corpus, Dataset, Field, Finding, Ledger, Origin, TokenLedger, Vocab
from loaders.core.arrays import Array
from loaders.core.blend import Blend
from loaders.core.pages import ROOM
from loaders.core.phrases import Mention, Phrase

_CLASSES = (Corpus, Dataset, Field, Ledger, Origin, TokenLedger, Vocab)
_FINDING_FIELDS = [field.name for field in dataclasses.fields(Finding)]
_MAPPED_FROM = 1 << 20  # Each map holds a file descriptor, which small arrays are not worth.

#: For each open map, its file and the rows in that.
_mapped: dict[object, tuple[Path, int]] = {}


class Store:
    """Turns a value into JSON that refers to files in `folder`, and back. Shared arrays stay shared."""

    def __init__(self, folder: Path, classes: Iterable[type] = ()) -> None:
        self.folder = folder
        self.classes: dict[str, Any] = {cls.__name__: cls for cls in (*_CLASSES, *classes)}
        self._count = 0
        self._written: dict[int, tuple[object, dict[str, Any]]] = {}
        self._opened: dict[str, Any] = {}

    def new_file(self, suffix: str) -> Path:
        self._count += 1
        return self.folder / f"{self._count}.{suffix}"

    def adopt(self, path: Path) -> Array:
        """Open a .npy file of this store as an array, which `encode` will not write again."""
        entry = {"$": "file", "name": path.name}
        array: Array = self.decode(entry)
        self._written[id(array)] = array, entry
        return array

    def encode(self, value: Any) -> Any:
        if isinstance(value, Phrase):
            return {"$": "phrase", "parts": value.parts}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray | pa.Array | pa.Table):
            if id(value) not in self._written:
                self._written[id(value)] = value, {"$": "file", "name": self._write(value).name}
            return self._written[id(value)][1]
        if isinstance(value, Path):
            return {"$": "path", "path": str(value)}
        if isinstance(value, Finding):
            return {"$": "finding", "fields": [self.encode(getattr(value, name)) for name in _FINDING_FIELDS]}
        if isinstance(value, Ledger) and value.tokens.read:
            parts = value.with_tokens(TokenLedger()), value.tokens
            return {"$": "ledgers", "parts": self.encode(parts)}
        if isinstance(value, Ledger) and type(value) is not Ledger:
            plain = Ledger(value.read, value.used, value.rejected, value.excluded, value.dropped)
            return {"$": "ruled", "parts": self.encode((plain, value.rules))}
        if type(value) in self.classes.values():
            names = [field.name for field in dataclasses.fields(value)]
            return {
                "$": type(value).__name__,
                "fields": {name: self.encode(getattr(value, name)) for name in names},
            }
        if isinstance(value, Mapping) and any(isinstance(key, Phrase) for key in value):
            return {"$": "pairs", "items": self.encode(list(value.items()))}
        if isinstance(value, Mapping):
            return {"$": "mapping", "items": {key: self.encode(item) for key, item in value.items()}}
        if isinstance(value, tuple | list | frozenset):
            return [self.encode(item) for item in value]
        raise TypeError(f"A {type(value).__name__} cannot be stored.")

    def decode(self, entry: Any) -> Any:
        if isinstance(entry, list):
            return tuple(map(self.decode, entry))
        if not isinstance(entry, dict):
            return entry
        match entry["$"]:
            case "file":
                if entry["name"] not in self._opened:
                    self._opened[entry["name"]] = _open(self.folder / Path(entry["name"]).name)
                return self._opened[entry["name"]]
            case "path":
                return Path(entry["path"])
            case "finding":
                return Finding(*[self.decode(v) if type(v) in (list, dict) else v for v in entry["fields"]])
            case "phrase":
                return Phrase(*(part if isinstance(part, str) else Mention(*part) for part in entry["parts"]))
            case "pairs":
                return dict(self.decode(entry["items"]))
            case "ledgers":
                rows, tokens = self.decode(entry["parts"])
                return rows.with_tokens(tokens)
            case "ruled":
                rows, rules = self.decode(entry["parts"])
                return rows.exclude(0, rules)
            case "mapping":
                return {key: self.decode(item) for key, item in entry["items"].items()}
            case name:
                return self.classes[name](**{key: self.decode(item) for key, item in entry["fields"].items()})

    def _write(self, value: Any) -> Path:
        if isinstance(value, np.ndarray):
            with (path := self.new_file("npy")).open("wb") as file:
                # Given the file itself, NumPy would write past Python and lose the cause of a failure.
                np.save(SimpleNamespace(write=file.write), value, allow_pickle=False)
            return path
        table = value if isinstance(value, pa.Table) else pa.table({"values": value})
        path = self.new_file("table" if value is table else "column")
        with path.open("wb") as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)
        return path


def _open(path: Path) -> Any:
    if path.suffix == ".npy":
        if path.stat().st_size < _MAPPED_FROM:
            return np.load(path)
        mapped = np.load(path, "r")
        _note(mapped, id(mapped), path, len(mapped))
        return np.asarray(mapped)
    with pa.memory_map(os.fsencode(path)) as file:
        table = pa.ipc.open_file(file).read_all()
    if path.suffix == ".table":
        return table
    column = table[0].chunk(0) if table[0].num_chunks == 1 else table[0].combine_chunks()
    if path.stat().st_size >= _MAPPED_FROM:
        _note(column, _buffers_of(column), path, len(column))
        ForkingPickler.register(type(column), _send_array)
    return column


class ArrayWriter:
    """An array that grows on disk, so that it is never all in memory.

    A thread writes each piece while the caller makes the next, so a piece must not change once appended.
    """

    def __init__(self, store: Store, like: Array) -> None:
        self._store, self._path, self._like, self._rows = store, store.new_file("npy"), like[:0].copy(), 0
        self._file = self._path.open("wb")
        self._thread = ThreadPoolExecutor(1, "batchlens-writer")
        self._writing: Future[Any] = self._thread.submit(self._write_header)

    def append(self, values: Array) -> None:
        self._writing.result()
        self._writing = self._thread.submit(
            self._file.write, np.ascontiguousarray(values, self._like.dtype).data
        )
        self._rows += len(values)

    def finish(self) -> Array:
        self._writing.result()
        if (size := self._file.tell()) >= _MAPPED_FROM:
            self._file.truncate(size + int(size * ROOM))
        self._write_header()
        self.close()
        return self._store.adopt(self._path)

    def close(self) -> None:
        self._thread.shutdown()
        self._file.close()

    def _write_header(self) -> None:
        """NumPy leaves room in a header for the first axis to grow."""
        header = npy.header_data_from_array_1_0(self._like) | {"shape": (self._rows, *self._like.shape[1:])}
        self._file.seek(0)
        npy.write_array_header_1_0(self._file, header)


def extended(values: Array, tail: Array) -> Array:
    """Both, end to end. If `values` is a mapped file with room, only the pages of the tail take memory."""
    if not len(tail):
        return values
    tail, stored, mapped = tail.astype(values.dtype, copy=False), stored_at(values), _map_of(values)
    if mapped is None or stored is None or stored.rows is not None or stored.tail is not None:
        return np.concatenate([values, tail])
    if mapped.offset + values.nbytes + tail.nbytes > stored.path.stat().st_size:
        return np.concatenate([values, tail])
    shape = (len(values) + len(tail), *values.shape[1:])
    longer = np.memmap(stored.path, values.dtype, "c", mapped.offset, shape)
    longer[len(values) :] = tail
    _note(longer, id(longer), stored.path, len(values))
    return np.asarray(longer)


class Stored(NamedTuple):
    """An array as the file at `path`: all of it, some `rows` of it, or all of it and then a `tail`."""

    path: Path
    rows: tuple[int, int] | None = None
    tail: Array | None = None

    def open(self) -> Any:
        whole = _open(self.path)
        if self.tail is not None:
            return extended(whole, self.tail)
        return whole if self.rows is None else whole[slice(*self.rows)]


def stored_at(value: Any) -> Stored | None:
    """Where an array is mapped from, if that is a store's file which is still there."""
    mapped = _map_of(value)
    found = _mapped.get(_buffers_of(value) if isinstance(value, pa.Array) else id(mapped))
    if found is None or not found[0].exists():
        return None
    path, count = found
    if mapped is None:
        return Stored(path)
    rows = run_within(value, mapped)
    if rows == (0, len(mapped)):
        return Stored(path, tail=np.array(mapped[count:]) if len(mapped) > count else None)
    return Stored(path, rows) if rows and rows[1] <= count else None


def run_within(part: Array, whole: Array) -> tuple[int, int] | None:
    """The start and stop of `part`, if it is a slice of `whole`."""
    if part.dtype != whole.dtype or part.shape[1:] != whole.shape[1:] or not (part.ndim and whole.ndim):
        return None
    if not (part.flags.c_contiguous and whole.flags.c_contiguous and part.size and whole.size):
        return None
    start, rest = divmod(part.ctypes.data - whole.ctypes.data, whole.nbytes // len(whole))
    return (start, start + len(part)) if not rest and 0 <= start <= len(whole) - len(part) else None


def _map_of(value: Any) -> np.memmap[Any, Any] | None:
    while isinstance(value, np.ndarray) and not isinstance(value, np.memmap):
        value = value.base
    return value if isinstance(value, np.memmap) else None


def _buffers_of(array: pa.Array) -> object:
    """Arrow makes a new object for each look at an array, so one is known by its memory."""
    addresses = (each.address for each in array.buffers() if each is not None)
    return str(array.type), array.offset, len(array), *addresses


def _note(owner: object, key: object, path: Path, rows: int) -> None:
    _mapped[key] = path.absolute(), rows
    weakref.finalize(owner, _mapped.pop, key, None)


def _send_array(array: Any) -> Any:
    """A spawned worker, such as a DataLoader's, maps the file itself rather than getting a copy."""
    stored = stored_at(array)
    return array.__reduce__() if stored is None else (Stored.open, (stored,))


def _send_chunks(column: pa.ChunkedArray) -> Any:
    return pa.chunked_array, (column.chunks, column.type)


def _send_fields(value: Any) -> Any:
    """Without what it has worked out and kept, which may be a number for each row."""
    state = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    kind: Callable[..., Any] = type(value)
    return partial(kind, **state), ()


ForkingPickler.register(np.ndarray, _send_array)
ForkingPickler.register(pa.ChunkedArray, _send_chunks)
for _class in (Field, Corpus, Blend):
    ForkingPickler.register(_class, _send_fields)
