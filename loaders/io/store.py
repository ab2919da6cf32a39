"""Our data model in a folder of .npy and Arrow files, which are memory-mapped. Nothing is pickled."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from loaders.core import Corpus, Dataset, Field, Finding, Ledger, Origin, TokenLedger, Vocab
from loaders.core.arrays import Array
from loaders.core.pages import ROOM

_CLASSES = {cls.__name__: cls for cls in (Corpus, Dataset, Field, Ledger, Origin, TokenLedger, Vocab)}
_FINDING_FIELDS = [field.name for field in dataclasses.fields(Finding)]
_MAPPED_FROM = 1 << 20  # Each map holds a file descriptor, which small arrays are not worth.


class Store:
    """Turns a value into JSON that refers to files in `folder`, and back. Shared arrays stay shared."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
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
        if type(value) in _CLASSES.values():
            names = [field.name for field in dataclasses.fields(value)]
            return {
                "$": type(value).__name__,
                "fields": {name: self.encode(getattr(value, name)) for name in names},
            }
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
                return Finding(*[self.decode(v) if type(v) is list else v for v in entry["fields"]])
            case "ledgers":
                rows, tokens = self.decode(entry["parts"])
                return rows.with_tokens(tokens)
            case "mapping":
                return {key: self.decode(item) for key, item in entry["items"].items()}
            case name:
                return _CLASSES[name](**{key: self.decode(item) for key, item in entry["fields"].items()})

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
        return np.asarray(np.load(path, "r" if path.stat().st_size >= _MAPPED_FROM else None))
    with pa.memory_map(os.fsencode(path)) as file:
        table = pa.ipc.open_file(file).read_all()
    if path.suffix == ".table":
        return table
    return table[0].chunk(0) if table[0].num_chunks == 1 else table[0].combine_chunks()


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
    tail, mapped = tail.astype(values.dtype, copy=False), _whole_file(values)
    if mapped is None or mapped.mode != "r":
        return np.concatenate([values, tail])
    path = Path(mapped.filename or "")
    if mapped.offset + values.nbytes + tail.nbytes > path.stat().st_size:
        return np.concatenate([values, tail])
    longer = np.memmap(path, values.dtype, "c", mapped.offset, (len(values) + len(tail), *values.shape[1:]))
    longer[len(values) :] = tail
    return np.asarray(longer)


def _whole_file(values: Any) -> np.memmap[Any, Any] | None:
    """The map of a store's file, if `values` is all of it and the file is still there."""
    mapped = getattr(values, "base", None)
    if not isinstance(mapped, np.memmap) or mapped.shape != values.shape:
        return None
    path = Path(mapped.filename or "")
    return mapped if path.suffix == ".npy" and path.exists() else None


def _send_field(field: Field) -> tuple[Any, ...]:
    """A spawned worker, such as a DataLoader's, maps the file itself rather than getting a copy."""
    state = {each.name: getattr(field, each.name) for each in dataclasses.fields(field)}
    if (mapped := _whole_file(field.values)) is None:
        return _receive_field, (state,)
    path = Path(mapped.filename or "")
    return _receive_field, (state | {"values": path}, np.array(mapped[len(_open(path)) :]))


def _receive_field(state: dict[str, Any], tail: Array | None = None) -> Field:
    if tail is not None:
        state["values"] = extended(_open(state["values"]), tail)
    return Field(**state)


ForkingPickler.register(Field, _send_field)
