"""Which files there are, and which may be touched."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from loaders.core import DataError

_NOT_DATA = re.compile(r"(readme|licen[cs]e|copying|notice|changelog)\b.*|.*\.(md|toml|py|sh|html|log)", re.I)
_MAX_FILES = 200_000

_allowed_folder: ContextVar[Path | None] = ContextVar("fence", default=None)


def confine(path: str | os.PathLike[str], within: str | os.PathLike[str] | None) -> Path:
    """`path`, if it really lies in the folder `within` once links are followed. None allows any."""
    if within is not None and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(within)):
        cause = "This path leads outside the data folder that may be read. Choose one inside it."
        raise DataError(cause, os.fspath(path), code="outside-data-folder")
    return Path(path)


@contextmanager
def restrict_to(within: str | os.PathLike[str] | None) -> Iterator[None]:
    """Confine `allowed` to one folder, so that detection cannot peek at a file outside it."""
    token = _allowed_folder.set(None if within is None else Path(within))
    try:
        yield
    finally:
        _allowed_folder.reset(token)


def allowed(path: Path) -> Path:
    return confine(path, _allowed_folder.get())


def existing(path: Path, what: str) -> Path:
    """`path`, if it is a regular file. A pipe or a device could be read for ever."""
    if not allowed(path).is_file():
        raise DataError(f"There is no such {what}. Check the path.", str(path), code="not-found")
    return path


def plain_name(path: Path) -> str:
    """A file's name without the suffix of its compression."""
    return re.sub(r"\.(gz|gzip|zlib|zz|z)$", "", path.name, flags=re.IGNORECASE)


def portable(name: str) -> str:
    """A file's name as it reads on any locale. An ASCII one leaves its UTF-8 bytes undecoded."""
    return name.encode(errors="surrogateescape").decode(errors="surrogateescape")


def file_in(root: Path, name: str) -> Path:
    """The file with a `portable` name."""
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        name = os.fsdecode(name.encode(errors="surrogateescape"))
    return root / name


def is_writable(folder: Path) -> bool:
    """Root may write anywhere, but a folder without write bits is meant to stay as it is."""
    return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP))


def folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def option_path(path: Path, value: str | os.PathLike[str], what: str) -> Path:
    """The file that an option names: relative to the corpus's folder, or else to the working directory."""
    given = Path(value).expanduser()
    beside = folder_of(path) / given
    return existing(Path(os.path.abspath(given if given.exists() and not beside.exists() else beside)), what)  # noqa: PTH100


class Listing:
    """The files at the `path` that was opened. Each folder is listed once, however many kinds look at it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listed: dict[Path, tuple[list[Path], list[Path]]] = {}

    def files(self, place: Path | None = None, depth: int = 0) -> list[Path]:
        """The file at `place`, or the files in that folder and `depth` levels below it, in natural order.

        Hidden files and those that are plainly not data, such as a README, are left out.
        """
        if not (place := place or self.path).is_dir():
            return [place]
        files: list[Path] = []
        folders = [place]
        for _ in range(depth + 1):
            found = list(map(self._list, folders))
            files += [file for own, _ in found for file in own]
            folders = [folder for _, below in found for folder in below]
            if len(files) + len(folders) > _MAX_FILES:
                raise DataError(
                    f"This folder holds over {_MAX_FILES:,} files. Open one corpus in it.", str(place)
                )
        return files if len(files) == len(self._list(place)[0]) else sorted(files, key=_natural)

    def _list(self, folder: Path) -> tuple[list[Path], list[Path]]:
        """Its files, in order, and its folders."""
        if folder not in self._listed:
            with os.scandir(allowed(folder)) as scan:
                entries = [entry for entry in scan if not entry.name.startswith((".", "~$", "__"))]
            files = (Path(e.path) for e in entries if e.is_file() and not _NOT_DATA.fullmatch(e.name))
            self._listed[folder] = sorted(files, key=_natural), [Path(e.path) for e in entries if e.is_dir()]
        return self._listed[folder]


def _natural(path: Path) -> tuple[list[str], str]:
    """Puts train_2 before train_10."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), part) for part in path.parts], str(path)
