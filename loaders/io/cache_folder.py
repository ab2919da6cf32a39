"""Where the cache lies."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs

from loaders.io.permissions import PRIVATE_FOLDER


def cache_folder() -> Path:
    return Path(os.environ.get("BATCHLENS_CACHE") or platformdirs.user_cache_dir("batchlens")).expanduser()


def make_cache_folder() -> None:
    """The cache spells out its corpora, so it is private. A folder that someone else made keeps its mode."""
    folder = cache_folder()
    folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    if not os.environ.get("BATCHLENS_CACHE"):
        folder.chmod(PRIVATE_FOLDER)
