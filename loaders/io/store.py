"""Our data model in a folder of plain arrays that can be memory-mapped. Nothing is pickled."""

from __future__ import annotations

import dataclasses
import mmap
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset, Field, Finding, Ledger, Origin, Vocab
from loaders.core.arrays import Array

_CLASSES = {cls.__name__: cls for cls in (Corpus, Dataset, Field, Ledger, Origin, Vocab)}
_FINDING_FIELDS = [field.name for field in dataclasses.fields(Finding)]
_MAPPED_FROM = 1 << 20  # Each map holds a file descriptor, which small arrays are not worth.


class _Map(mmap.mmap):
    """A whole file, mapped for reading, that knows its name."""

    path: str

    @classmethod
    def of(cls, file: BinaryIO) -> _Map:
        mapped = cls(file.fileno(), 0, access=mmap.ACCESS_READ)
        mapped.path = file.name
        return mapped


class Store:
    """Turns a value into JSON that refers to files in `folder`, and back. Shared arrays stay shared."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._count = 0
        self._written: dict[int, tuple[object, dict[str, Any]]] = {}
        self._opened: dict[str, Any] = {}

    def new_file(self) -> Path:
        self._count += 1
        return self.folder / f"{self._count}.bin"

    def adopt(self, path: Path, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
        """Map a file of this store as an array, which `encode` will not write again."""
        entry = {"$": "array", "file": path.name, "dtype": dtype.str, "shape": list(shape)}
        array: Array = self.decode(entry)
        self._written[id(array)] = array, entry
        return array

    def encode(self, value: Any) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray | pa.Array | pa.Table):
            if id(value) not in self._written:
                self._written[id(value)] = value, self._write(value)
            return self._written[id(value)][1]
        if isinstance(value, Path):
            return {"$": "path", "path": str(value)}
        if isinstance(value, Finding):
            return {"$": "finding", "fields": [self.encode(getattr(value, name)) for name in _FINDING_FIELDS]}
        if type(value) in _CLASSES.values():
            names = [field.name for field in dataclasses.fields(value)]
            return {
                "$": type(value).__name__,
                "fields": {name: self.encode(getattr(value, name)) for name in names},
            }
        if isinstance(value, Mapping):
            return {"$": "mapping", "items": {key: self.encode(item) for key, item in value.items()}}
        if isinstance(value, tuple | list):
            return [self.encode(item) for item in value]
        raise TypeError(f"A {type(value).__name__} cannot be stored.")

    def decode(self, entry: Any) -> Any:
        if isinstance(entry, list):
            return tuple(map(self.decode, entry))
        if not isinstance(entry, dict):
            return entry
        match entry["$"]:
            case "array" | "arrow" | "table":
                if entry["file"] not in self._opened:
                    self._opened[entry["file"]] = self._open(entry)
                return self._opened[entry["file"]]
            case "path":
                return Path(entry["path"])
            case "finding":
                return Finding(*entry["fields"])
            case "mapping":
                return {key: self.decode(item) for key, item in entry["items"].items()}
            case name:
                return _CLASSES[name](**{key: self.decode(item) for key, item in entry["fields"].items()})

    def _write(self, value: Any) -> dict[str, Any]:
        path = self.new_file()
        if isinstance(value, np.ndarray):
            path.write_bytes(_octets(value))
            return {"$": "array", "file": path.name, "dtype": value.dtype.str, "shape": list(value.shape)}
        table = value if isinstance(value, pa.Table) else pa.table({"values": value})
        with path.open("wb") as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)
        return {"$": "table" if value is table else "arrow", "file": path.name}

    def _open(self, entry: dict[str, Any]) -> Any:
        with (self.folder / Path(entry["file"]).name).open("rb") as file:
            small = file.seek(0, 2) < _MAPPED_FROM
            file.seek(0)
            data = file.read() if small else _Map.of(file)
        if entry["$"] == "array":
            return np.frombuffer(data, entry["dtype"]).reshape(entry["shape"])
        table = pa.ipc.open_file(pa.py_buffer(data)).read_all()
        if entry["$"] == "table":
            return table
        column = table.column(0)
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


class ArrayWriter:
    """An array that grows on disk, so that it is never all in memory.

    A thread writes each piece while the caller makes the next, so a piece must not change once appended.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = store.new_file()
        self._rows = 0
        self._like: Array = np.zeros(0, np.int32)
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="batchlens-spool")
        self._writing = self._writer.submit(self._path.touch)

    def append(self, values: Array) -> None:
        self._writing.result()
        self._writing = self._writer.submit(self._write, values)
        self._rows += len(values)
        self._like = values[:0].copy()

    def finish(self) -> Array:
        self._writing.result()
        return self._store.adopt(self._path, self._like.dtype, (self._rows, *self._like.shape[1:]))

    def close(self) -> None:
        self._writer.shutdown()

    def _write(self, values: Array) -> None:
        with self._path.open("ab") as file:
            file.write(_octets(values))


def _send_field(field: Field) -> tuple[Any, ...]:
    """A spawned worker, such as a DataLoader's, maps the file itself rather than getting a copy."""
    state = {each.name: getattr(field, each.name) for each in dataclasses.fields(field)}
    values: Any = field.values
    owner = values
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if not isinstance(owner, _Map) or len(owner) != values.nbytes or not Path(owner.path).exists():
        return _receive_field, (state, None)
    return _receive_field, (state | {"values": None}, (owner.path, values.dtype, values.shape))


def _receive_field(state: dict[str, Any], source: tuple[str, np.dtype[Any], tuple[int, ...]] | None) -> Field:
    if source is not None:
        with Path(source[0]).open("rb") as file:
            state["values"] = np.frombuffer(_Map.of(file), source[1]).reshape(source[2])
    return Field(**state)


ForkingPickler.register(Field, _send_field)


def _octets(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
