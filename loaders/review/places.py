"""Where reviews are kept: beside the data, or in the user's folder if that is read-only.

A corpus obeys all that speak of its files: its own folder's, and those of the folders below and above.
"""

from __future__ import annotations

import json
import os
import posixpath
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
import xxhash

from loaders.core import DataError
from loaders.core.decisions import Decision, Rule
from loaders.core.splits import role_of
from loaders.demo import is_demo_folder
from loaders.io.access import allowed, existing, folder_of, is_file, is_writable, portable
from loaders.io.addresses import Address, as_path, normal_path
from loaders.io.atomic import write_atomic
from loaders.io.cache_folder import cache_folder, make_cache_folder
from loaders.io.files import StoredFile, file_name
from loaders.io.permissions import Readers
from loaders.review.storage import read_review

NAME = "batchlens-review.toml"

_SOLE_NAME = "named-review.toml"
#: Beside a review in the user's folder: what its data's folder is known by, should that be renamed.
_MARKS_NAME = "folder.json"
_MARKED_FILES = 50


class ReviewFile(NamedTuple):
    path: Path
    #: The folder that its file names are relative to, and the same for the dataset's.
    folder: Path
    root: Path

    @property
    def is_own(self) -> bool:
        return self.folder == self.root

    def read(self) -> list[Decision]:
        """Its decisions, under the dataset's names for their files."""
        return _renamed(list(read_review(self.path).decisions), self.folder, self.root)

    def stored(self, decisions: list[Decision]) -> list[Decision]:
        """The reverse."""
        return _renamed(decisions, self.root, self.folder)

    def rules(self) -> Sequence[Rule]:
        return read_review(self.path).rules

    def benchmarks(self) -> Sequence[Path]:
        names = read_review(self.path).benchmarks
        return [normal_path(StoredFile.named(self._base, name).path) for name in names]

    def stored_benchmark(self, path: Path) -> str:
        return file_name(self._base, path)

    @property
    def _base(self) -> Path:
        """What benchmarks are relative to. A review in the user's folder stands for one beside its data."""
        return self.folder if is_private(self.path) or is_copy(self.path) else self.path.parent


def find_reviews(
    path: Path,
    review: str | os.PathLike[str] | bool,
    files: Collection[Path] = (),
    inner: Iterable[Path] = (),
) -> tuple[ReviewFile, ...]:
    """The reviews of the corpus at `path` with these `files` and `inner` folders, its own folder's first."""
    root = folder_of(path)
    if not isinstance(review, bool):
        file = as_path(review).expanduser().absolute()
        given = ReviewFile(
            file if is_copy(file) and file.is_file() else existing(file, "review file"), root, root
        )
        return (given,) if is_named(review) else (*find_reviews(path, True, files, inner), given)
    if not review:
        return ()
    below = {above for folder in {file.parent for file in files} for above in (folder, *folder.parents)}
    # A file may have been moved up from a folder that now holds only its review.
    below |= {folder for folder in inner if is_file(folder / NAME)}
    folders = [root, *sorted(folder for folder in below if root in folder.parents)]
    with suppress(DataError):
        folders.extend(folder for folder in map(allowed, root.parents) if not _is_anyone_s(folder))
    renamed = _marked_folders()
    return tuple(
        ReviewFile(file if private else allowed(file), folder, root)
        for folder in folders
        for private, file in enumerate((folder / NAME, _private(folder, renamed)))
        if _is_review(file, root)
    )


def _is_review(file: Path, root: Path) -> bool:
    """Many corpora share the top of a bucket, so that counts only for a folder named as its split."""
    if not isinstance(file, Address):
        return is_file(file)
    folder = file.parent
    if folder == folder.parent and folder != root and not role_of(root.relative_to(folder).parts[0]):
        return False
    return file.is_lone_file()


def is_named(review: str | os.PathLike[str] | bool) -> bool:
    """Whether this value of `load`'s argument puts one file in the place of the data's own reviews."""
    return not isinstance(review, bool) and not (is_copy(Path(review)) and Path(review).name == NAME)


def writable_review(path: Path) -> Path:
    """Where decisions on the corpus at `path` are saved, unless another review is named."""
    folder = folder_of(path)
    if isinstance(folder, Address):
        return _private(folder)
    beside = is_writable(folder) and not is_demo_folder(folder)
    # Decisions that began in the user's folder go on there, until a review appears beside the data.
    begun_elsewhere = _private(folder).is_file() and not os.path.lexists(folder / NAME)
    return folder / NAME if beside and not begun_elsewhere else _private(folder)


def is_private(file: Path) -> bool:
    """Whether it lies in the user's own folder."""
    return file.parent.parent == _home()


def private_mark(path: Path) -> str:
    """Tells this user's own place for a review of the corpus at `path` from any other user's."""
    return xxhash.xxh3_64_hexdigest(os.fsencode(_private(folder_of(path))))


def laid_out(text: str, *, joins_own: bool) -> Path:
    """A file in the cache with the review that a recipe holds. It may apply along with the data's own."""
    file = _copies() / xxhash.xxh3_128_hexdigest(text.encode()) / (NAME if joins_own else _SOLE_NAME)
    if not (file.is_file() and file.read_text("utf-8-sig") == text):
        make_cache_folder()
        write_atomic(file, text)
    return file


def is_copy(file: Path) -> bool:
    """Whether `laid_out` made it."""
    return file.parent.parent == _copies() and file.name in (NAME, _SOLE_NAME)


def _copies() -> Path:
    return cache_folder() / "reviews"


def _home() -> Path:
    return (
        Path(os.environ.get("BATCHLENS_HOME") or platformdirs.user_data_dir("batchlens")).expanduser()
        / "reviews"
    )


def mark_folder(review: Path, folder: Path) -> None:
    """Beside a review in the user's folder, note what its data's folder is known by."""
    if isinstance(folder, Address):
        return
    marks = {"path": str(folder.resolve()), "inode": folder.stat().st_ino, "files": _sizes(folder)}
    write_atomic(review.with_name(_MARKS_NAME), json.dumps(marks), Readers.of([folder]))


def _private(folder: Path, marked: Mapping[Path, Any] | None = None) -> Path:
    """By the folder's path; or else that of a folder which was renamed to this one, or moved here."""
    own = _home() / xxhash.xxh3_64_hexdigest(os.fsencode(str(folder.resolve()))) / NAME
    if is_file(own) or isinstance(folder, Address):
        return own
    if not (marked := _marked_folders() if marked is None else marked):
        return own
    with suppress(OSError):
        inode, sizes = folder.stat().st_ino, cache(partial(_sizes, folder))
        for review, marks in marked.items():
            # A number may pass to a new folder once its own is deleted, and a copy has another.
            if marks["inode"] == inode and not marks["files"].keys().isdisjoint(sizes()):
                return review
            if (
                not os.path.lexists(marks["path"])
                and any(marks["files"].values())
                and marks["files"] == sizes()
            ):
                return review
    return own


def _marked_folders() -> dict[Path, Any]:
    marked = {}
    for file in _home().glob(f"*/{_MARKS_NAME}"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            marks = json.loads(file.read_bytes())
            marked[file.with_name(NAME)] = {
                "path": str(marks["path"]),
                "inode": marks["inode"],
                "files": dict(marks["files"]),
            }
    return marked


def _sizes(folder: Path) -> dict[str, int]:
    """Of the first files in a folder and in those just below it."""

    def first(home: Path) -> list[Path]:
        return sorted(each for each in home.iterdir() if each.name[0] != "." and each.name != NAME)[
            :_MARKED_FILES
        ]

    own = first(folder)
    inner = (each for below in own if below.is_dir() and os.access(below, os.R_OK) for each in first(below))
    files = islice((each for each in chain(own, inner) if each.is_file()), _MARKED_FILES)
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}


def _is_anyone_s(folder: Path) -> bool:
    """As the system's folder of temporary files is. A review there is no colleague's."""
    if isinstance(folder, Address):
        return False
    try:
        return bool(folder.stat().st_mode & stat.S_ISVTX and folder.stat().st_mode & stat.S_IWOTH)
    except OSError:
        return False


def _renamed(decisions: list[Decision], old: Path, new: Path) -> list[Decision]:
    @cache
    def rename(name: str) -> str:
        return name and posixpath.relpath(f"{portable(old.as_posix())}/{name}", portable(new.as_posix()))

    return (
        decisions
        if old == new
        else [d._replace(file=rename(d.file), partner=rename(d.partner)) for d in decisions]
    )
