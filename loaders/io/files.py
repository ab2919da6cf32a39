"""A file of a corpus, wherever it lies. Formats reach their bytes only through this."""

from __future__ import annotations

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pyarrow as pa
import xxhash

from loaders.core import DataError
from loaders.io.access import allowed, file_in, portable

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
    path: Path
    name: str

    @classmethod
    def at(cls, path: Path) -> StoredFile:
        """One that belongs to no corpus."""
        return cls(path, portable(path.name))

    @classmethod
    def named(cls, root: Path, name: str) -> StoredFile:
        path = file_in(root, name)
        return cls(Path(os.path.normpath(path)) if ".." in name else path, name)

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
        with self.open() as stream:
            stream.seek(start)
            return stream.read(size)

    def open_arrow(self, mapped: bool = False) -> pa.NativeFile:
        return (pa.memory_map if mapped else pa.OSFile)(os.fsencode(allowed(self.path)))


def file_name(root: Path, path: Path) -> str:
    """The `name` of the file at `path`, in a corpus whose folder is `root`."""
    inside = str(path).removeprefix(f"{root}{os.sep}")
    return portable((os.path.relpath(path, root) if inside == str(path) else inside).replace(os.sep, "/"))


def version_of(path: Path) -> str:
    """Samples of the content catch a rewrite within one tick of a coarse file system clock."""
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        digest = xxhash.xxh3_128(ascii((status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
        for start in range(0, status.st_size, max(_SAMPLE_BYTES, status.st_size // _SAMPLES)):
            file.seek(start)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()
