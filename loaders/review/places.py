"""Where reviews are kept: beside the data, or in the user's folder if that is read-only.

A corpus obeys all that speak of its files: its own folder's, and those of the folders below and just above.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import platformdirs
import xxhash

from loaders.core import DataError
from loaders.core.decisions import Decision
from loaders.demo import DEMOS, demo_path
from loaders.io.access import allowed, existing, folder_of, is_writable, portable
from loaders.io.atomic import write_atomic
from loaders.io.cache import cache_folder, make_cache_folder
from loaders.review.storage import read_review

NAME = "batchlens-review.toml"

_SOLE_NAME = "named-review.toml"
_LEVELS_ABOVE = 3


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
        return _renamed(read_review(self.path), self.folder, self.root)

    def stored(self, decisions: list[Decision]) -> list[Decision]:
        """The reverse."""
        return _renamed(decisions, self.root, self.folder)


def find_reviews(
    path: Path,
    review: str | os.PathLike[str] | bool,
    files: Collection[Path] = (),
    inner: Iterable[Path] = (),
) -> tuple[ReviewFile, ...]:
    """The reviews of the corpus at `path` with these `files` and `inner` folders, its own folder's first."""
    root = folder_of(path)
    if not isinstance(review, bool):
        file = Path(review).expanduser().absolute()
        given = ReviewFile(
            file if is_copy(file) and file.is_file() else existing(file, "review file"), root, root
        )
        return (given,) if is_named(review) else (*find_reviews(path, True, files, inner), given)
    if not review:
        return ()
    below = {above for folder in {file.parent for file in files} for above in (folder, *folder.parents)}
    # A file may have been moved up from a folder that now holds only its review.
    below |= {folder for folder in inner if os.path.isfile(folder / NAME)}  # noqa: PTH113
    folders = [root, *sorted(folder for folder in below if root in folder.parents)]
    with suppress(DataError):
        folders.extend(map(allowed, root.parents[:_LEVELS_ABOVE]))
    return tuple(
        ReviewFile(file if private else allowed(file), folder, root)
        for folder in folders
        for private, file in enumerate((folder / NAME, _private(folder)))
        if os.path.isfile(file)  # noqa: PTH113 - It never raises.
    )


def is_named(review: str | os.PathLike[str] | bool) -> bool:
    """Whether this value of `load`'s argument puts one file in the place of the data's own reviews."""
    return not isinstance(review, bool) and not (is_copy(Path(review)) and Path(review).name == NAME)


def writable_review(path: Path) -> Path:
    """Where decisions on the corpus at `path` are saved, unless another review is named."""
    folder = folder_of(path)
    beside = is_writable(folder) and folder not in map(demo_path, DEMOS)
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


def _private(folder: Path) -> Path:
    return _home() / xxhash.xxh3_64_hexdigest(os.fsencode(folder.resolve())) / NAME


def _renamed(decisions: list[Decision], old: Path, new: Path) -> list[Decision]:
    @cache
    def rename(name: str) -> str:
        return name and posixpath.relpath(f"{portable(old.as_posix())}/{name}", portable(new.as_posix()))

    return (
        decisions
        if old == new
        else [d._replace(file=rename(d.file), partner=rename(d.partner)) for d in decisions]
    )
