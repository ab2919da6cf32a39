"""Addresses such as s3://bucket/corpus as paths, so that all code which finds files finds objects too."""

from __future__ import annotations

import errno
import io
import os
import re
import stat
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PosixPath
from typing import Any, ClassVar, Self

import xxhash

from loaders.core import DataError
from loaders.io.buckets import Bucket, Key
from loaders.io.objects import ObjectReader
from loaders.io.stores import SCHEMES, Entry

# Path and command lines leave one slash of the two.
_ADDRESS = re.compile(rf"({'|'.join(SCHEMES)}):/+(.*)", re.IGNORECASE | re.DOTALL)
_OTHER_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_WITH_SECRET = re.compile(
    r'\b(s3|gs|hf):/+([^/\s",]*:|.*\?.*=)|://([^/]*:[^/]*@|.*\?.*=)', re.IGNORECASE | re.DOTALL
)
_HUB_PREFIXES = ("datasets", "spaces", "buckets")


class Address(PosixPath):
    """A read-only path that answers from a listing. Whatever needs a local file raises `DataError` for it.

    pathlib makes each derived path of the same class, but hands on no state. So each `Bucket` has a subclass.
    """

    bucket: ClassVar[Bucket]

    def __str__(self) -> str:
        return re.sub(r"^(\w+):/+", r"\1://", super().__str__())

    def __fspath__(self) -> str:
        cause = "This must be on a local or shared file system. Object storage is only read."
        raise DataError(cause, str(self), code="not-local")

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the same versions of the objects."""
        return _received, (self.bucket.token, str(self), *self.bucket.part(self._key))

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, Address):
            return other
        return Path(other) if Path(other).is_absolute() else super().__truediv__(other)

    @property
    def anchor(self) -> str:
        return self.bucket.url

    @property
    def parent(self) -> Self:
        return super().parent if self.parts[self._depth :] else self

    @property
    def parents(self) -> Sequence[Self]:
        return tuple(super().parents)[: len(self.parts) - self._depth]

    def is_absolute(self) -> bool:
        return True

    def absolute(self) -> Self:
        return self

    def resolve(self, strict: bool = False) -> Self:
        return type(self)(*self.parts[: self._depth], *self._key)

    def relative_to(self, *others: Any, **options: Any) -> Any:
        return Path(*super().relative_to(*others, **options).parts)

    def exists(self, **_: Any) -> bool:
        return self.is_file() or self.is_dir()

    def is_file(self, **_: Any) -> bool:
        return self.bucket.object(self._key) is not None

    def is_lone_file(self) -> bool:
        """As `is_file`, for a folder of which nothing else is wanted."""
        return self.bucket.is_lone_object(self._key)

    def is_dir(self, **_: Any) -> bool:
        return self.bucket.is_folder(self._key)

    def is_symlink(self) -> bool:
        return False

    def iterdir(self) -> Generator[Self, None, None]:
        return (self / name for name in self.bucket.names(self._key))

    def glob(self, pattern: Any, **_: Any) -> Generator[Self, None, None]:
        """In this folder alone."""
        return (self / name for name in self.bucket.names(self._key) if fnmatchcase(name, pattern))

    def stat(self, **_: Any) -> os.stat_result:
        """Only its owner may read it, and its times are a number that changes with its version."""
        if self.is_dir():
            mode, size, version = stat.S_IFDIR | stat.S_IRWXU, 0, 0
        else:
            mode, size = stat.S_IFREG | stat.S_IRUSR | stat.S_IWUSR, self.entry.size
            version = xxhash.xxh3_64_intdigest(self.entry.version.encode()) >> 1
        times = {"st_mtime_ns": version, "st_ctime_ns": version}
        return os.stat_result((mode, 0, 0, 1, 0, 0, size, 0, 0, 0), times)

    def open(
        self, mode: str = "r", buffering: int = -1, encoding: Any = None, *more: Any, **named: Any
    ) -> Any:
        if mode not in ("r", "rb"):
            self.__fspath__()
        stream = io.BufferedReader(ObjectReader(self.entry))
        self.bucket.note_reading(self._key)
        return stream if mode == "rb" else io.TextIOWrapper(stream, encoding, *more, **named)

    @property
    def entry(self) -> Entry:
        if (found := self.bucket.object(self._key)) is None:
            raise FileNotFoundError(errno.ENOENT, "There is no such object", str(self))
        return found

    def version_below(self, name: str) -> str | None:
        """Of the object at this relative path, if there is one. It is far quicker than making the path."""
        found = self.bucket.object(_followed((*self._key, *name.split("/"))))
        return None if found is None else found.version

    def list_for_opening(self) -> None:
        self.bucket.list_for_opening(self._key)

    @property
    def _depth(self) -> int:
        return self.bucket.url.count("/")

    @property
    def _key(self) -> Key:
        return _followed(self.parts[self._depth :])


def _followed(parts: Sequence[str]) -> Key:
    key: list[str] = []
    for part in parts:
        if part == "..":
            key = key[:-1]
        elif part not in ("", "."):
            key.append(part)
    return tuple(key)


class Listings:
    """Addresses that come from one of these share what it has listed. `permit` is as for a `Bucket`."""

    def __init__(self, permit: Callable[[str, str], None] | None = None) -> None:
        self._permit = permit
        self._classes: dict[str, type[Address]] = {}

    def address(self, scheme: str, rest: str) -> Address:
        parts = [part for part in rest.split("/") if part not in ("", ".")]
        refuse_secret(f"{scheme}://{rest}")
        # The Hub's buckets are its repositories.
        depth = 1 if scheme != "hf" else 3 if parts and parts[0] in _HUB_PREFIXES else 2
        if len(parts) < depth or ".." in parts[:depth]:
            example = "hf://datasets/owner/name" if scheme == "hf" else f"{scheme}://bucket/folder"
            raise DataError(f"An address has the form {example}.", f"{scheme}://{rest}", code="bad-address")
        url = f"{scheme}://{'/'.join(parts[:depth])}"
        if url not in self._classes:
            self._classes[url] = type("Address", (Address,), {"bucket": Bucket(url, self._permit)})
        return self._classes[url](url, *parts[depth:]).resolve()


_listings: ContextVar[Listings | None] = ContextVar("listings", default=None)
#: The app adds one that gives the listings of the visitor whose page is being drawn, or None.
LISTING_SOURCES: list[Callable[[], Listings | None]] = [_listings.get]


@contextmanager
def one_listing() -> Iterator[None]:
    """While this lasts, no address is listed twice."""
    token = _listings.set(_current_listings())
    try:
        yield
    finally:
        _listings.reset(token)


def is_address(path: object) -> bool:
    return _ADDRESS.fullmatch(str(path)) is not None


def holds_secret(text: str) -> bool:
    """Whether it has an address with a password, or with a query such as a signature."""
    return _WITH_SECRET.search(text) is not None


def refuse_secret(text: str) -> None:
    if holds_secret(text):
        raise DataError(
            "An address must not hold a key, a password or a signature. Set credentials as for the store's "
            "own tools, and give only the bucket and the path.",
            code="bad-address",
        )


def as_path(path: str | os.PathLike[str]) -> Path:
    """As `Path` does, also for an address. Nothing is listed yet."""
    if isinstance(path, Address):
        return path
    if found := _ADDRESS.fullmatch(text := os.fspath(path)):
        return _current_listings().address(found[1].lower(), found[2])
    if other := _OTHER_SCHEME.match(text):
        known = ", ".join(f"{scheme}://" for scheme in SCHEMES)
        raise DataError(f"{other[0]} cannot be opened. Addresses begin with {known}.", code="bad-address")
    return Path(text)


def full_path(path: str | os.PathLike[str]) -> Path:
    """Absolute, and without "..". Links are not followed."""
    given = as_path(path)
    return normal_path(given.expanduser().absolute())


def joined_path(folder: Path, path: str) -> Path:
    """`path` from `folder`, unless it is absolute or an address."""
    given = as_path(path)
    return normal_path(given if isinstance(given, Address) else folder / given)


def normal_path(path: Path) -> Path:
    """Without "..". Links are not followed."""
    return path.resolve() if isinstance(path, Address) else Path(os.path.normpath(path))


def listed_path(path: str | os.PathLike[str]) -> Path:
    """The `full_path` of data that is about to be opened. An address is listed, unless `one_listing` has."""
    full = full_path(str(path) if isinstance(path, Address) else path)
    if isinstance(full, Address):
        full.list_for_opening()
    return full


def local_path(path: str | os.PathLike[str]) -> Path:
    """For what is written, or read by other means. An address raises `DataError`."""
    return Path(os.fspath(as_path(path)))


def scan(folder: Path) -> Iterator[os.DirEntry[str] | Path]:
    """What a folder holds. Asking an entry whether it is a file costs nothing more."""
    if isinstance(folder, Address):
        yield from folder.iterdir()
        return
    with os.scandir(folder) as entries:
        yield from entries


def walk(folder: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `os.walk`: the caller may change the list of inner folders."""
    if not isinstance(folder, Address):
        yield from ((Path(inner), folders, files) for inner, folders, files in os.walk(folder))
        return
    entries = list(folder.iterdir())
    folders = [entry.name for entry in entries if entry.is_dir()]
    yield folder, folders, [entry.name for entry in entries if entry.is_file()]
    for name in folders:
        yield from walk(folder / name)


def _current_listings() -> Listings:
    return next(filter(None, (source() for source in LISTING_SOURCES)), None) or Listings()


def _received(token: str, url: str, objects: dict[Key, Entry], trees: set[Key]) -> Address:
    address = _listings_sent_as(token).address(*url.split("://", 1))
    address.bucket.adopt(objects, trees)
    return address


@lru_cache(maxsize=8)
def _listings_sent_as(token: str) -> Listings:
    """Addresses that shared a listing still do, or each would list its folder to find a neighbour."""
    return Listings()
