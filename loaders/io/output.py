"""A set of output files that appears all at once or not at all, and never harms anyone else's files.

A manifest in the folder lists what the last run wrote, with hashes. Only a file that is listed there
and has not changed since is ours to replace or remove.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path, PurePosixPath

from loaders.core import DataError
from loaders.core.spelling import count_of
from loaders.io.addresses import local_path
from loaders.io.atomic import filling, try_lock
from loaders.io.permissions import PRIVATE_FOLDER, Readers, copy_permissions
from loaders.io.switch import LOCK, STAGING, files_under, settle, switch

FORMAT = 1


class Output:
    """The next set of files for a folder, while it is being written. Get one from `open_output`."""

    def __init__(self, folder: Path, kind: str, pattern: str) -> None:
        self.folder = folder
        #: For working files. It lies on the output's disk, and is removed afterwards.
        self.scratch = folder / STAGING / "scratch"
        self._new = folder / STAGING / "new"
        self._kind, self._pattern = kind, re.compile(pattern)
        self._manifest = f".batchlens-{kind}.json"
        self._kept: set[str] = set()
        self._sources: list[Path] = []
        self._originals: dict[str, Path] = {}
        self.scratch.mkdir(PRIVATE_FOLDER)
        self._new.mkdir(PRIVATE_FOLDER)
        ours = self._ours()
        self._check_way(ours, new=())
        #: The files that the last run wrote and nobody has changed. They go, unless they are kept.
        self.earlier = tuple(ours)

    @property
    def names(self) -> tuple[str, ...]:
        """The files of the new set so far, relative to the folder."""
        return tuple(sorted({*files_under(self._new), *self._kept}))

    def path(self, name: str, original: Path | None = None) -> Path:
        """Where to write the file that will be `name` in the folder. `name` may have subfolders.

        A copy gets the permissions of its `original`. Any other file is open to the sources' readers alone.
        """
        if original is not None:
            self._originals[name] = original
        path = self._new / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def append(self, name: str, data: bytes | memoryview) -> None:
        """Add to the end of a file of the new set, which begins empty."""
        with self.path(name).open("ab") as file:
            file.write(data)

    def keep(self, name: str) -> None:
        """Let a file that is in the folder stay as it is, whoever wrote it."""
        self._kept.add(name)

    def protect(self, sources: Iterable[Path]) -> None:
        """Name files that are read. Stops if one is earlier output, which would be replaced."""
        earlier = {self.folder / name for name in self.earlier}
        for source in sources:
            self._sources.append(source)
            if source.resolve() in earlier:
                cause = (
                    "This file is a source, and the output would replace it. Choose another output folder."
                )
                raise DataError(cause, str(source), code="output-in-the-way")

    def _commit(self) -> None:
        ours = self._ours()
        new = {name: _flush_and_hash(self._new / name) for name in files_under(self._new)}
        self._check_way(ours, new)
        files = {name: ours[name] for name in self._kept & ours.keys()} | new
        manifest = {"format": FORMAT, "kind": self._kind, "sha256": dict(sorted(files.items()))}
        self.append(self._manifest, json.dumps(manifest, indent=1).encode() + b"\n")
        _flush_and_hash(self.path(self._manifest))
        self._set_permissions()
        old = [name for name in [*ours, self._manifest] if (self.folder / name).exists()]
        switch(self.folder, set(old) - self._kept, [*new, self._manifest])

    def _set_permissions(self) -> None:
        readers = Readers.of(self._sources)
        for name in files_under(self._new):
            if name in self._originals:
                copy_permissions(self._originals[name], self._new / name)
            else:
                readers.restrict(self._new / name)
        # During a switch, the folder's names may lead here.
        with suppress(OSError):
            shutil.copymode(self._new.parent, self._new)

    def _listed(self) -> dict[str, str]:
        path = self.folder / self._manifest
        if not path.exists():
            return {}
        try:
            manifest = json.loads(path.read_bytes())
            version = manifest["format"]
            listed = dict(manifest["sha256"].items()) if version == FORMAT else None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = "This list of prepared files is damaged. Delete it and them, or choose another folder."
            raise DataError(cause, str(path)) from error
        if listed is None:
            raise DataError(
                f"This is format {version!r}, and {FORMAT} is known. Upgrade Batchlens.", str(path)
            )
        return {name: digest for name, digest in listed.items() if _stays_inside(name)}

    def _ours(self) -> dict[str, str]:
        return {
            name: digest
            for name, digest in self._listed().items()
            if (path := self.folder / name).is_file() and not path.is_symlink() and _hash(path) == digest
        }

    def _check_way(self, ours: dict[str, str], new: Iterable[str]) -> None:
        """Refuse to overwrite another's file, or to mix the new set with such files."""
        paths = chain(self.folder.glob("*"), self.folder.glob("*/*"))
        found = (path.relative_to(self.folder).as_posix() for path in paths)
        taken = {name for name in found if self._pattern.fullmatch(name)}
        taken.update(name for name in new if os.path.lexists(self.folder / name))
        if others := sorted(taken - ours.keys() - self._kept):
            more = f" The same goes for {count_of(len(others) - 1, 'more file')}." if others[1:] else ""
            raise DataError(
                "Batchlens did not write this file, or it has changed since, so it will not be replaced or "
                f"mixed with new output.{more} Move it away, or choose another output folder.",
                str(self.folder / others[0]),
                code="output-in-the-way",
            )


@contextmanager
def open_output(
    folder: str | os.PathLike[str], kind: str, *, pattern: str, sources: Iterable[Path] = ()
) -> Iterator[Output]:
    """Stage a set of files. It replaces this kind's earlier set if the block ends without an error.

    `pattern` is a regular expression for the names that a reader would take as part of the set.
    """
    root = local_path(folder).expanduser().resolve()
    if root.exists() and not root.is_dir():
        raise ValueError(f"The output must be a folder, but {root} is a file.")
    fresh = not root.exists()
    try:
        with filling(root, "choose another folder"), _staging(root):
            output = Output(root, kind, pattern)
            output.protect(sources)
            yield output
            output._commit()
    finally:
        with suppress(OSError):
            (root / STAGING).rmdir()
            if fresh:
                root.rmdir()


@contextmanager
def _staging(root: Path) -> Iterator[None]:
    """The staging folder, locked, and empty before and after."""
    (root / STAGING).mkdir(parents=True, exist_ok=True)
    lock = try_lock(root / STAGING / LOCK, "Write to another disk, and move the files from there.")
    if lock is None:
        raise OSError(f"Another run is writing to {root}. Wait for it, or choose another folder.")
    try:
        settle(root)
        yield
    finally:
        try:
            settle(root)
        finally:
            with suppress(OSError):
                (root / STAGING / LOCK).unlink()
            lock.release()


class Spill:
    """Sorts bytes into many working files, with few system calls and no limit on open files."""

    _BUFFERED = 16 << 20

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._folder.mkdir()
        self._waiting: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._size = 0

    def add(self, key: int, data: bytes | memoryview) -> None:
        self._waiting[key] += data
        self._size += len(data)
        if self._size > self._BUFFERED:
            for waiting, content in self._waiting.items():
                with (self._folder / str(waiting)).open("ab") as file:
                    file.write(content)
                content.clear()
            self._size = 0

    def filled(self) -> list[int]:
        """The keys that were added to, in order."""
        return sorted(self._waiting)

    def pop(self, key: int) -> bytes:
        """All that was added under `key`, whose disk space is given back."""
        path = self._folder / str(key)
        content = path.read_bytes() if path.exists() else b""
        path.unlink(missing_ok=True)
        return content + self._waiting.pop(key, b"")


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _flush_and_hash(path: Path) -> str:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    return _hash(path)
