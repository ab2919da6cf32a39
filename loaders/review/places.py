"""Where a corpus's review file is kept: beside the data, or in the user's folder if that is read-only."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs
import xxhash

from loaders.demo import DEMOS, demo_path
from loaders.io.access import allowed, existing, folder_of, is_writable

NAME = "batchlens-review.toml"


def find_review(path: Path, review: str | os.PathLike[str] | bool) -> Path | None:
    """The review file that `load` obeys for the corpus at `path`, if any."""
    if not isinstance(review, bool):
        return existing(Path(review).expanduser().absolute(), "review file")
    if not review:
        return None
    if _beside(path).is_file():
        return allowed(_beside(path))
    return _private(path) if _private(path).is_file() else None


def new_review(path: Path) -> Path:
    """Where the first decision on the corpus at `path` is saved."""
    folder = _beside(path).parent
    return _beside(path) if is_writable(folder) and folder not in map(demo_path, DEMOS) else _private(path)


def _beside(path: Path) -> Path:
    """One review serves a folder and each file in it, since both name files relative to that folder."""
    return folder_of(path) / NAME


def _private(path: Path) -> Path:
    home = Path(os.environ.get("BATCHLENS_HOME") or platformdirs.user_data_dir("batchlens")).expanduser()
    return home / "reviews" / xxhash.xxh3_64_hexdigest(os.fsencode(folder_of(path).resolve())) / NAME


def is_private(file: Path, path: Path) -> bool:
    """Whether `file` is the review that the user's own folder holds for the corpus at `path`."""
    return file == _private(path)
