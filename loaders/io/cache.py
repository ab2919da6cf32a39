"""Results kept on disk and memory-mapped, shared by every process on a machine.

An entry is a folder. Each build writes into a new folder inside it, and is published by renaming
its manifest into place, so a killed build is never seen. A lock makes a second process wait for the
first and use its result.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import pyarrow as pa
import xxhash
from filelock import FileLock

from loaders.io.atomic import filling, try_lock
from loaders.io.cache_folder import cache_folder, make_cache_folder
from loaders.io.files import version_of
from loaders.io.permissions import EVERYONE, Readers
from loaders.io.store import Store

Value = TypeVar("Value")

#: What shapes the content of an entry.
CODE = ("audio", "core", "io", "formats", "tokenizers", "pinyin", "kinds")
LIBRARIES = {"numpy", "pyarrow", "protobuf", "xxhash", "tokenizers", "sentencepiece", "jinja2"}
LIBRARIES |= {"pypinyin", "pypinyin_dict", "g2pm", "opencc", "rjieba", "openpyxl"}

_MANIFEST = "manifest.json"
_ENTRY = re.compile(r"entry-[0-9a-f]{32}")


@dataclass(frozen=True)
class Entry:
    folder: Path
    label: str
    size: int
    built: float


def stamp_files(files: Iterable[Path]) -> str:
    """Changes when any of the files does, without reading them through."""
    return xxhash.xxh3_128_hexdigest(ascii([(path.name, version_of(path)) for path in files]).encode())


def cached(
    label: str, key: object, stamp: str, build: Callable[[Store], Value], readers: Readers = EVERYONE
) -> Value:
    """The value stored under `key` if it was built at this `stamp`; otherwise build it, and replace the old.

    The value may be made of arrays, Arrow data, the core classes, mappings and tuples. `label` is what
    `batchlens cache list` shows. If the cache cannot be written, the value is built without it.
    The old value stays until the new one is whole, so `build` may take from `latest` what still holds.
    In a cache that a team shares, only the `readers` of the data may open the entry.
    """
    folder, stamp = _folder(key), f"{stamp}-{_code_stamp()}"
    if (found := _open(folder, stamp)) is not None:
        return cast("Value", found[0])
    lock = FileLock(folder / "lock")
    try:
        make_cache_folder()
        folder.mkdir(exist_ok=True)
        readers.restrict(folder)
        lock.acquire()
    except (OSError, NotImplementedError):
        return uncached(build)
    try:
        if (found := _open(folder, stamp)) is not None:
            return cast("Value", found[0])
        _tidy(folder)
        try:
            with filling(cache_folder(), "name another folder in BATCHLENS_CACHE"):
                return _build(folder, label, stamp, build)
        finally:
            _tidy(folder)
    finally:
        lock.release()


def latest(key: object) -> Any:
    """What this code last stored under `key`, at whatever stamp, or None."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        stamp = str(json.loads((_folder(key) / _MANIFEST).read_bytes())["stamp"])
        if stamp.endswith(_code_stamp()) and (found := _open(_folder(key), stamp)):
            return found[0]
    return None


def uncached(build: Callable[[Store], Value]) -> Value:
    """Build in a temporary folder. Mapped files outlive their names."""
    with (
        filling(Path(tempfile.gettempdir()), "name another folder in TMPDIR"),
        tempfile.TemporaryDirectory(prefix="batchlens-", ignore_cleanup_errors=True) as scratch,
    ):
        return build(Store(Path(scratch)))


@contextmanager
def scratch_beside(store: Store) -> Iterator[Path]:
    """A private folder on the store's disk. What a killed process leaves in it goes with its build."""
    with tempfile.TemporaryDirectory("", "build-", store.folder.parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder).absolute()


def entries() -> list[Entry]:
    """The cache's entries, newest first."""
    found = []
    for folder in _entry_folders():
        with suppress(OSError):
            size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
            label = "(unfinished)"
            with suppress(OSError, ValueError, LookupError, TypeError):
                label = str(json.loads((folder / _MANIFEST).read_bytes())["label"])
            if size:
                found.append(Entry(folder, label, size, folder.stat().st_mtime))
    return sorted(found, key=lambda entry: -entry.built)


def clear() -> list[Entry]:
    """Remove every entry that is not being built, and return those removed. Open corpora keep working."""
    removed = []
    for entry in entries():
        if lock := try_lock(entry.folder / "lock", "Delete the folder yourself when nothing is being read."):
            _empty(entry.folder)
            lock.release()
            removed.append(entry)
    return removed


def _folder(key: object) -> Path:
    return cache_folder() / f"entry-{xxhash.xxh3_128_hexdigest(ascii(key).encode())}"


def _entry_folders() -> list[Path]:
    return [path for path in cache_folder().glob("entry-*") if _ENTRY.fullmatch(path.name)]


def _empty(folder: Path) -> None:
    """The lock stays: another process may be waiting on it."""
    (folder / _MANIFEST).unlink(missing_ok=True)
    _tidy(folder)


def _tidy(folder: Path) -> None:
    """Remove all builds but the published one, and that too if other code made it."""
    published = None
    with suppress(OSError, ValueError, LookupError, TypeError):
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if str(manifest["stamp"]).endswith(_code_stamp()):
            published = manifest["build"]
    for build in folder.glob("build-*"):
        if build.name != published:
            shutil.rmtree(build, ignore_errors=True)


def _build(folder: Path, label: str, stamp: str, build: Callable[[Store], Value]) -> Value:
    store = Store(folder / f"build-{os.urandom(8).hex()}")
    store.folder.mkdir()
    encoded = store.encode(build(store))
    (store.folder / "value.json").write_text(json.dumps(encoded), "ascii")
    manifest = {
        "label": label,
        "stamp": stamp,
        "build": store.folder.name,
        "files": _stamp_build(store.folder),
    }
    draft = store.folder / _MANIFEST
    draft.write_text(json.dumps(manifest), "ascii")
    draft.replace(folder / _MANIFEST)
    # Decoded, so that the first open gives just what later ones do, and its memory is freed.
    return cast("Value", store.decode(encoded))


def _open(folder: Path, stamp: str) -> tuple[Any] | None:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        build = folder / manifest["build"]
        if manifest["stamp"] == stamp and manifest["files"] == _stamp_build(build):
            return (Store(build).decode(json.loads((build / "value.json").read_bytes())),)
    except (OSError, ValueError, LookupError, TypeError, pa.ArrowException):
        pass  # Missing or damaged: the caller builds it again.
    return None


def _stamp_build(build: Path) -> str:
    return stamp_files(sorted(build.iterdir()))


@cache
def _code_stamp() -> str:
    """Other code may read the same files differently.

    A library's version is in the name of its metadata folder, which is far quicker to list than to parse.
    """
    installed = (name.lower() for folder in filter(_can_list, sys.path) for name in os.listdir(folder))  # noqa: PTH208
    versions = sorted({n for n in installed if n.endswith("-info") and n.partition("-")[0] in LIBRARIES})
    facts = ascii((versions, unicodedata.unidata_version)).encode()
    digest = xxhash.xxh3_64(facts)
    for path in code_files():
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - pathlib would double the time of this.
            digest.update(file.read())
    return digest.hexdigest()


def _can_list(folder: str) -> bool:
    return Path(folder).is_dir() and os.access(folder, os.R_OK)


def code_files() -> list[str]:
    package = Path(__file__).resolve().parents[1]
    walked = (each for part in CODE for each in os.walk(package / part))
    found = [
        f"{folder}{os.sep}{name}" for folder, _, names in walked for name in names if name.endswith(".py")
    ]
    return sorted([*found, str(package / "loading.py")])
