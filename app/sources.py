"""Where the app may read and write: local paths, the demos, and a private folder of uploads.

With BATCHLENS_DATA_ROOT set, local paths are relative to that folder and must really lie inside it.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from app.settings import UPLOAD
from loaders.core.spelling import quote
from loaders.demo import DEMO, data_path
from loaders.io.access import confine, is_writable

MOST_UPLOADS = 200
MOST_UPLOAD_BYTES = 1 << 30
UPLOAD_LIMITS = f"{MOST_UPLOADS} files and {MOST_UPLOAD_BYTES >> 30} GB in all"

_MOST_ENTRIES = 500


def data_root() -> Path | None:
    root = os.environ.get("BATCHLENS_DATA_ROOT")
    return Path(root).expanduser().resolve() if root else None


def boundary(data: str) -> Path | None:
    """The folder that all files of `data` must lie in. Only a shared app has one."""
    if data_root() is None or not data.startswith((DEMO, UPLOAD)):
        return data_root()
    return uploads_folder() if data.startswith(UPLOAD) else locate(data)


def locate(data: str) -> Path:
    """The file or folder that a setting's `data` stands for."""
    if data.startswith(DEMO):
        return data_path(data)
    if data.startswith(UPLOAD):
        return confine(uploads_folder() / data.removeprefix(UPLOAD), uploads_folder())
    return local(data)


def local(text: str) -> Path:
    """A path that the user typed, made absolute. It is refused if it leads out of the data root."""
    within = data_root()
    # Unlike Path.expanduser, this leaves the name of an unknown user as it is.
    path = (within or Path.cwd()) / os.path.expanduser(text)  # noqa: PTH111
    return confine(os.path.normpath(path), within)


def writable(folder: Path) -> Path:
    """Where to suggest writing: `folder`, unless it is read-only or outside the data root."""
    root = data_root()
    return folder if is_writable(folder) and (root is None or folder.is_relative_to(root)) else local("")


def name_of(path: Path) -> str:
    """The reverse of `locate`, for a local or an uploaded path."""
    if "uploads" in st.session_state and path.is_relative_to(uploads_folder()):
        return UPLOAD + "/".join(path.relative_to(uploads_folder()).parts)
    root = data_root()
    return str(path.relative_to(root) if root and path.is_relative_to(root) else path)


def entries(folder: Path, within: Path | None) -> list[Path]:
    """Some of what a folder holds, to choose from. Hidden files and links that lead outside are left out."""
    try:
        found = sorted(islice((path for path in folder.iterdir() if path.name[0] != "."), _MOST_ENTRIES))
        return [path for path in found if within is None or path.resolve().is_relative_to(within.resolve())]
    except (OSError, RuntimeError):
        return []


def uploads_folder() -> Path:
    """This browser tab's uploads. Only the app's user can read the folder, and it goes with the session."""
    if "uploads" not in st.session_state:
        st.session_state["uploads"] = tempfile.TemporaryDirectory(prefix="batchlens-")
    folder = Path(st.session_state["uploads"].name).resolve() / "uploads"
    folder.mkdir(exist_ok=True)
    return folder


def store_uploads(files: Sequence[UploadedFile]) -> str:
    """Make the uploads folder hold just these files, under their own names. Returns the `data` to open."""
    names = [file.name.replace("\\", "/").rpartition("/")[2] for file in files]
    if len(files) > MOST_UPLOADS or sum(file.size for file in files) > MOST_UPLOAD_BYTES:
        raise ValueError(f"Uploads are limited to {UPLOAD_LIMITS}. Open larger data by its path.")
    for name in names:
        if name in ("", ".", "..") or names.count(name) > 1:
            raise ValueError(
                f"Each upload needs a file name of its own, and {quote(name)} is not one. Rename it."
            )
    shutil.rmtree(uploads_folder())
    for name, file in zip(names, files, strict=True):
        (uploads_folder() / name).write_bytes(file.getbuffer())
    return UPLOAD + (names[0] if len(names) == 1 else "")
