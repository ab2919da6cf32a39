"""Write one file so that a reader, or a crash, never meets half of it; and say why a disk refuses."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from loaders.io.addresses import local_path
from loaders.io.permissions import EVERYONE, Readers

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_atomic(path: str | os.PathLike[str], data: bytes | str, readers: Readers = EVERYONE) -> None:
    """Replace the file at `path` with `data`, or leave it as it was. Text is written as UTF-8.

    Missing folders are made. A file that exists keeps its permissions, and a link stays a link.
    A new one is open to none but the `readers` of what it is made from.
    """
    target = local_path(path)
    content = data.encode() if isinstance(data, str) else data
    if target.exists() and not target.is_file():
        # /dev/stdout or a pipe must not be replaced, and a folder gets the system's own error.
        target.write_bytes(content)
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".batchlens-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            readers.restrict(draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()
    sync_folder(target.parent)


@contextmanager
def filling(folder: Path, otherwise: str) -> Iterator[None]:
    """A write that finds no room fails without saying where. `otherwise` is how to write elsewhere."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        cause = f"{os.strerror(error.errno)}, while writing to {folder}. Make room there, or {otherwise}."
        raise OSError(error.errno, cause) from error


def try_lock(path: Path, advice: str) -> BaseFileLock | None:
    """The lock, or None if another holds it. `advice` is for a file system that has no locks."""
    lock = FileLock(path, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        return None
    except (OSError, NotImplementedError) as error:
        if getattr(error, "errno", None) in (*_NO_ROOM, errno.EACCES, errno.EROFS):
            raise
        why = f" ({error.strerror})" if isinstance(error, OSError) else ""
        raise OSError(f"The file system refuses a lock in {path.parent}{why}. {advice}") from error
    return lock


def sync_folder(folder: Path) -> None:
    """Make a folder's list of names outlast a power cut, on systems that let a folder be flushed."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
