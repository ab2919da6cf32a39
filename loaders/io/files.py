"""A file of a corpus, wherever it lies. Formats reach their bytes only through this."""

from __future__ import annotations

import io
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pyarrow as pa
import xxhash

from loaders.core import DataError
from loaders.io.access import allowed, file_in, portable
from loaders.io.addresses import Address, as_path, is_address, normal_path
from loaders.io.objects import read_range

_SAMPLES, _SAMPLE_BYTES = 8, 1 << 14


class File(Protocol):
    @property
    def name(self) -> str:
        """What findings, reviews and recipes call it: its path from the corpus's folder."""

    @property
    def path(self) -> Path:
        """Where it lies, or the file that holds it."""

    @property
    def size(self) -> int: ...

    @property
    def version(self) -> str:
        """Changes whenever the content does."""

    def __hash__(self) -> int: ...

    def open(self) -> io.BufferedReader: ...

    def read(self, start: int, size: int) -> bytes:
        """These bytes in one request, and no others. Fewer if the file ends sooner."""

    def open_arrow(self, mapped: bool = False) -> pa.NativeFile:
        """For Arrow's readers. One that is `mapped` gives buffers that cost no memory until they are used."""


@dataclass(frozen=True)
class StoredFile:
    """On a disk, or in a bucket if its path is an `Address`."""

    path: Path
    name: str

    @classmethod
    def at(cls, path: Path) -> StoredFile:
        """One that belongs to no corpus."""
        return cls(path, portable(path.name))

    @classmethod
    def named(cls, root: Path, name: str) -> StoredFile:
        if is_address(name):
            return cls(as_path(name), name)
        path = file_in(root, name)
        return cls(normal_path(path) if ".." in name else path, name)

    @property
    def size(self) -> int:
        return allowed(self.path).stat().st_size

    @property
    def version(self) -> str:
        return version_of(allowed(self.path))

    def open(self) -> io.BufferedReader:
        try:
            return allowed(self.path).open("rb")
        except OSError as error:
            raise DataError(f"The file cannot be opened: {error.strerror}.", self.name) from error

    def read(self, start: int, size: int) -> bytes:
        if isinstance(self.path, Address) and allowed(self.path).is_file():
            return read_range(self.path.entry, start, size)
        return _read_from_stream(self, start, size)

    def open_arrow(self, mapped: bool = False) -> pa.NativeFile:
        if isinstance(self.path, Address):
            return self._mapped_copy() if mapped else pa.PythonFile(self.open(), "r")
        return (pa.memory_map if mapped else pa.OSFile)(os.fsencode(allowed(self.path)))

    def _mapped_copy(self) -> pa.NativeFile:
        """The map outlives the copy's name."""
        with self.open() as stream, tempfile.NamedTemporaryFile(prefix="batchlens-") as copy:
            shutil.copyfileobj(stream, copy)
            copy.flush()
            return pa.memory_map(copy.name)


class Slices(Protocol):
    def __getitem__(self, part: slice, /) -> memoryview: ...


def slices_of(file: File) -> Slices:
    """A file's bytes, of which only the slices that are taken are read."""
    if isinstance(file.path, Address):
        return _FetchedSlices(file)
    with file.open_arrow(mapped=True) as mapped:
        return memoryview(mapped.read_buffer()).cast("B")


@dataclass(frozen=True)
class _FetchedSlices:
    file: File

    def __getitem__(self, part: slice) -> memoryview:
        start, stop, _ = part.indices(self.file.size)
        return memoryview(_read_from_stream(self.file, start, max(stop - start, 0)))


def _read_from_stream(file: File, start: int, size: int) -> bytes:
    """Unlike `File.read`, it fetches an object's whole blocks, which later streams find in the spool."""
    with file.open() as stream:
        stream.seek(start)
        return stream.read(size)


def file_name(root: Path, path: Path) -> str:
    """The `name` of the file at `path`, in a corpus whose folder is `root`. In another store, it is whole."""
    name = str(path).removeprefix(f"{root}{os.sep}")
    if name == str(path) and (path.anchor == root.anchor or not path.anchor):
        name = os.path.relpath(name, str(root))
    return portable(name.replace(os.sep, "/"))


def version_of(path: Path) -> str:
    """Samples of the content catch a rewrite within one tick of a coarse file system clock."""
    if isinstance(path, Address):
        return f"{path.entry.size}-{path.entry.version}"
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        digest = xxhash.xxh3_128(ascii((status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
        for start in range(0, status.st_size, max(_SAMPLE_BYTES, status.st_size // _SAMPLES)):
            file.seek(start)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()
