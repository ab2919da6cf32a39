"""Which files there are, which may be touched, and from where."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loaders.core import DataError
from loaders.core.splits import role_of
from loaders.io.addresses import Address, as_path, full_path
from loaders.io.buckets import FENCE

#: The addresses on which the app is private. On any other, it is shared.
LOOPBACK = ("127.0.0.1", "localhost", "::1")

COMPRESSED = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".zlib", ".zz", ".z")
_WORKBOOK = re.compile(r"(.*?\.xls[xm])(?:#([^/]+))?", re.IGNORECASE | re.DOTALL)


def confine(path: str | os.PathLike[str], within: str | os.PathLike[str] | None) -> Path:
    """`path`, if it really lies in the folder `within` once links are followed. None allows any."""
    given = as_path(path)
    if within is not None and not _real(given).is_relative_to(_real(as_path(within))):
        cause = "This path leads outside the data folder that may be read. Choose one inside it."
        raise DataError(cause, str(given), code="outside-data-folder")
    return given


def _real(path: Path) -> Path:
    """Unlike `resolve`, it does not raise for links in a circle."""
    return path.resolve() if isinstance(path, Address) else Path(os.path.realpath(path))


@contextmanager
def restrict_to(within: str | os.PathLike[str] | None) -> Iterator[None]:
    """Confine `allowed` to one folder, so that detection cannot peek at a file outside it."""
    token = FENCE.set(None if within is None else as_path(within))
    try:
        yield
    finally:
        FENCE.reset(token)


def allowed(path: Path) -> Path:
    return path if (within := FENCE.get()) is None else confine(path, within)


def is_file(path: Path) -> bool:
    """Unlike the method, it does not raise for a folder that is closed or a name that is too long."""
    return path.is_file() if isinstance(path, Address) else os.path.isfile(path)  # noqa: PTH113


def existing(path: Path, what: str) -> Path:
    """`path`, if it is a regular file. A pipe or a device could be read for ever."""
    if not allowed(path).is_file():
        raise DataError(f"There is no such {what}. Check the path.", str(path), code="not-found")
    return path


def plain_name(path: Path | str) -> str:
    """A file's name without its folders and the suffix of its compression."""
    return without_compression(path.rpartition("/")[2] if isinstance(path, str) else path.name)


def workbook_parts(name: str) -> tuple[str, str | None] | None:
    """The workbook and the sheet that a name such as book.xlsx#train gives. None if it is no workbook's."""
    found = _WORKBOOK.fullmatch(name) if ".xls" in name.lower() else None
    return None if found is None else (found[1], found[2])


def sheet_name(workbook: str, sheet: str) -> str:
    return f"{workbook}#{sheet}"


def without_compression(name: str) -> str:
    """A sheet is read as CSV, and has that name: book.xlsx gives book.csv, and its sheet dev book.dev.csv."""
    if parts := workbook_parts(name):
        book, sheet = parts
        split = "." + re.sub(r"\W+", "_", sheet) if sheet and role_of(sheet) else ""
        return f"{book.rpartition('.')[0]}{split}.csv"
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSED) else name


def stored_names(name: str) -> list[str]:
    """The names under which a file may lie: plain, and then compressed."""
    return [name, *(name + suffix for suffix in COMPRESSED)]


def portable(name: str) -> str:
    """A file's name as it reads on any locale. An ASCII one leaves its UTF-8 bytes undecoded."""
    return name.encode(errors="surrogateescape").decode(errors="surrogateescape")


def file_in(root: Path, name: str) -> Path:
    """The file with a `portable` name. That of a sheet is its workbook."""
    if parts := workbook_parts(name):
        name = parts[0]
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        name = os.fsdecode(name.encode(errors="surrogateescape"))
    return root / name


def is_writable(folder: Path) -> bool:
    """Root may write anywhere, but a folder without write bits is meant to stay as it is."""
    if isinstance(folder, Address):
        return False
    return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP))


def folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def option_place(path: Path, value: str | os.PathLike[str]) -> Path:
    """Where an option points: relative to the corpus's folder, or else to the working directory."""
    given = as_path(value).expanduser()
    if isinstance(given, Address):
        return given
    beside = folder_of(path) / given
    return full_path(given if given.exists() and not beside.exists() else beside)


def option_path(path: Path, value: str | os.PathLike[str], what: str) -> Path:
    """The file that an option names."""
    return existing(option_place(path, value), what)
