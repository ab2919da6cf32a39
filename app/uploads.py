"""One browser tab's uploads. They add up in a private folder, which goes with the session."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from weakref import WeakSet

import streamlit as st
from streamlit.typing import UploadedFile

from loaders.core.spelling import quote

MOST_FILES = 200
MOST_BYTES = 1 << 30
LIMITS = f"{MOST_FILES} files and {MOST_BYTES >> 30} GB in all"
TITLE = "Uploaded files"

_folders: WeakSet[tempfile.TemporaryDirectory[str]] = WeakSet()


def folder() -> Path:
    """Only the app's user can read it."""
    if "uploads" not in st.session_state:
        st.session_state["uploads"] = tempfile.TemporaryDirectory(prefix="batchlens-")
        _folders.add(st.session_state["uploads"])
    path = Path(st.session_state["uploads"].name).resolve() / "uploads"
    path.mkdir(exist_ok=True)
    return path


def remove_all() -> None:
    """Every tab's folder, when the app ends."""
    for each in list(_folders):
        each.cleanup()


def holds(path: Path) -> bool:
    return "uploads" in st.session_state and path.is_relative_to(folder())


def without_folder(message: str) -> str:
    """`message` with uploads under their own names, as the folder means nothing to the user."""
    if "uploads" not in st.session_state:
        return message
    return message.replace(f"{folder()}{os.sep}", "").replace(str(folder()), TITLE)


def names() -> list[str]:
    return sorted(path.name for path in folder().iterdir())


def data_names() -> list[str]:
    """Reviews, their locks and recipes aside."""
    return [name for name in names() if not name.lower().endswith((".toml", ".toml.lock"))]


def add(files: Sequence[UploadedFile]) -> list[str]:
    """Store all the files or none, each in place of an earlier one of its name. Returns their names."""
    added = [file.name.replace("\\", "/").rpartition("/")[2] for file in files]
    for name in added:
        if name in ("", ".", "..") or added.count(name) > 1:
            raise ValueError(
                f"Each upload needs a file name of its own, and {quote(name)} is not one. Rename it."
            )
    sizes = [(folder() / name).stat().st_size for name in names() if name not in added]
    sizes += [file.size for file in files]
    if len(sizes) > MOST_FILES or sum(sizes) > MOST_BYTES:
        raise ValueError(f"Uploads are limited to {LIMITS}. Open larger data by its path.")
    for name, file in zip(added, files, strict=True):
        (folder() / name).write_bytes(file.getbuffer())
    return added


def keep_only(kept: Iterable[str]) -> None:
    for name in set(names()) - set(kept):
        path = folder() / name
        shutil.rmtree(path) if path.is_dir() else path.unlink()
