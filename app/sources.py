"""Where the app may read and write: local paths, addresses, the demos, and a private folder of uploads.

With BATCHLENS_DATA_ROOT set, local paths are relative to that folder and must really lie inside it.
"""

from __future__ import annotations

import os
from itertools import islice
from pathlib import Path

from app import uploads
from app.settings import UPLOAD
from app.values import is_sound
from loaders.demo import DEMO, data_path
from loaders.io.access import confine, is_writable
from loaders.io.addresses import as_path, joined_path, refuse_secret, scan
from loaders.io.stores import StoreFault

#: What looking at a path may raise.
UNREACHABLE = (ValueError, OSError, ImportError, StoreFault)

_MOST_ENTRIES = 500
_MOST_SCANNED = 50_000


def data_root() -> Path | None:
    root = os.environ.get("BATCHLENS_DATA_ROOT")
    return as_path(root).expanduser().resolve() if root else None


def boundary(data: str) -> Path | None:
    """The folder that all files of `data` must lie in. Only a shared app has one."""
    if data_root() is None or not data.startswith((DEMO, UPLOAD)):
        return data_root()
    return uploads.folder() if data.startswith(UPLOAD) else locate(data)


def locate(data: str) -> Path:
    """The file or folder that a setting's `data` stands for."""
    if data.startswith(DEMO):
        return data_path(data)
    if data.startswith(UPLOAD):
        return confine(uploads.folder() / data.removeprefix(UPLOAD), uploads.folder())
    return local(data)


def is_missing(data: str) -> bool:
    """Whether `data` names nothing that the app may open."""
    try:
        return not locate(data).exists()
    except (StoreFault, ImportError):  # Opening it says what is wrong.
        return False
    except (ValueError, OSError):
        return not data.startswith(DEMO)


def uploaded() -> str:
    """The `data` that stands for the uploads: a lone file by its name, reviews and recipes aside."""
    names = uploads.data_names()
    return UPLOAD + (names[0] if len(names) == 1 else "")


def unquoted(text: str) -> str:
    """A path as it was typed. File managers put quotes around one that is copied."""
    refuse_secret(text)
    return text.strip().strip("\"'")


def local(text: str) -> Path:
    """A path that the user typed, made absolute. It is refused if it leads out of the data root."""
    within = data_root()
    # Unlike Path.expanduser, this leaves the name of an unknown user as it is.
    return confine(joined_path(within or Path.cwd(), os.path.expanduser(text)), within)  # noqa: PTH111


def writable(folder: Path) -> Path:
    """Where to suggest writing: `folder`, unless it is read-only or outside the data root."""
    root = data_root()
    return folder if is_writable(folder) and (root is None or folder.is_relative_to(root)) else local("")


def name_of(path: Path) -> str:
    """The reverse of `locate`, for a local or an uploaded path."""
    if uploads.holds(path):
        return UPLOAD + "/".join(path.relative_to(uploads.folder()).parts)
    root = data_root()
    return str(path.relative_to(root) if root and path.is_relative_to(root) else path)


def entries(folder: Path, within: Path | None) -> list[Path]:
    """The first of what a folder holds, folders first. Hidden files and links that lead out are left out."""
    try:
        names = [(not e.is_dir(), e.name) for e in islice(scan(folder), _MOST_SCANNED) if e.name[0] != "."]
        found = [folder / name for _, name in sorted(names)[:_MOST_ENTRIES] if is_sound(name)]
        return [path for path in found if within is None or path.resolve().is_relative_to(within.resolve())]
    except (OSError, RuntimeError):
        return []
