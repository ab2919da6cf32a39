"""Requests to object storage, through fsspec. It finds the credentials, and retries what fails."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from loaders.core import DataError

#: Each is also the name of the extra that installs its client.
SCHEMES = ("s3", "gs", "hf")
#: Requests that may be under way at once.
CONNECTIONS = 32

#: What a listing calls the version of an object, in S3, in Google's storage and on the Hub.
_VERSION_KEYS = ("ETag", "generation", "blob_id", "xet_hash")


class Entry(NamedTuple):
    """An object as a listing gave it."""

    #: Its whole address. A path would lose the doubled slash that a key may have.
    url: str
    size: int
    version: str


class StoreFault(Exception):
    """A request failed. It is no `DataError` or `OSError`, which reading would take for a file's fault.

    `store_faults_as_errors` makes it a `DataError` on its way to the user.
    """

    def __init__(self, cause: str, url: str, code: str) -> None:
        super().__init__(cause, url, code)
        self.error = DataError(cause, url, code=code)

    def __str__(self) -> str:
        return str(self.error)


@contextmanager
def store_faults_as_errors() -> Iterator[None]:
    try:
        yield
    except StoreFault as fault:
        raise fault.error from None


def list_objects(url: str, *, recursive: bool) -> dict[str, Entry | None]:
    """What lies in a folder, by its path from there. None is a folder. An object at `url` itself is ""."""
    scheme, _, start = url.partition("://")
    store = _store(scheme)
    with _requesting(url):
        store.invalidate_cache()
        try:
            found = store.find(url, detail=True).values() if recursive else store.ls(url, detail=True)
        except FileNotFoundError:
            return {}
        finally:
            store.invalidate_cache()
    # A console marks a folder with an empty object whose name ends in a slash.
    return {
        info["name"][len(start) + 1 :]: _entry(scheme, info) if info["type"] == "file" else None
        for info in found
        if not info["name"].endswith("/")
    }


def has_object(url: str) -> bool:
    """In one request, and with no listing. One that may not be read counts as absent."""
    scheme, _, rest = url.partition("://")
    store = _store(scheme)
    with _requesting(url), suppress(FileNotFoundError, PermissionError):
        if scheme != "s3":
            return bool(store.isfile(url))
        bucket, _, key = rest.partition("/")
        store.call_s3("head_object", Bucket=bucket, Key=key)
        return True
    return False


def fetch(entry: Entry, start: int, size: int) -> bytes:
    """These bytes of the object as it was listed. If it has changed since, `StoreFault` is raised."""
    scheme, end = entry.url.partition("://")[0], min(start + size, entry.size)
    if start >= end:
        return b""
    store = _store(scheme)
    with _requesting(entry.url):
        if scheme == "s3":
            with store.open(entry.url, cache_type="none", size=entry.size) as stream:
                stream.details = {"name": entry.url, "size": entry.size, "ETag": entry.version}
                stream.seek(start)
                data: bytes = stream.read(end - start)
        else:
            # These clients do not hand on the version that a response names, so it takes a second request.
            data = store.cat_file(entry.url, start=start, end=end)
            store.invalidate_cache(entry.url)
            if _entry(scheme, store.info(entry.url, refresh=True)).version != entry.version:
                raise _changed(entry.url)
    if len(data) != end - start:
        cause = f"The store sent {len(data):,} bytes of the {end - start:,} that were asked for. Try again."
        raise StoreFault(cause, entry.url, "unreachable")
    return data


def _entry(scheme: str, info: Mapping[str, Any]) -> Entry:
    url = f"{scheme}://{info['name']}"
    if not (version := next(filter(None, map(info.get, _VERSION_KEYS)), None)):
        cause = "The store gives no version of this object, so a change would go unseen. Copy it to a disk."
        raise StoreFault(cause, url, "unreachable")
    return Entry(url, int(info["size"]), str(version))


def _store(scheme: str) -> Any:
    """fsspec keeps one client a process, and makes a new one after a fork."""
    try:
        import fsspec

        if scheme != "s3":
            return fsspec.filesystem(scheme)
        own = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        # s3fs then compares versions itself, since not every server obeys If-Match.
        return fsspec.filesystem(
            "s3", local_expiry_check=True, config_kwargs={"max_pool_connections": CONNECTIONS, **own}
        )
    except ImportError as error:
        raise ImportError(
            f"{scheme}:// needs a client. Install Batchlens with its '{scheme}' extra."
        ) from error


@contextmanager
def _requesting(url: str) -> Iterator[None]:
    """A client's own message is never shown, since it may quote a key or a signed address."""
    try:
        yield
    except StoreFault:
        raise
    except Exception as error:  # Each client raises the errors of its own HTTP library.
        raise _explained(error, url) from None


def _explained(error: Exception, url: str) -> StoreFault:
    answer = getattr(error.__cause__, "response", None)
    name = answer.get("Error", {}).get("Code") if isinstance(answer, dict) else None
    name = name or type(error).__name__
    if isinstance(error, FileNotFoundError):
        return StoreFault(
            "The object has gone since the data was opened. Open it again.", url, "changed-files"
        )
    if name in ("FileExpired", "InvalidRange"):
        return _changed(url)
    if name in ("NoCredentialsError", "DefaultCredentialsError"):
        cause = "No credentials were found. Set them as for the store's own tools."
        if url.startswith("s3:"):
            cause += """ For a public bucket, set FSSPEC_S3='{"anon": true}'."""
        return StoreFault(cause, url, "access-denied")
    if isinstance(error, PermissionError):
        cause = f"The store refuses access ({name}). Check that your credentials may list and read this."
        return StoreFault(cause, url, "access-denied")
    cause = f"The request failed, also when tried again ({name}). Check the connection and the address."
    return StoreFault(cause, url, "unreachable")


def _changed(url: str) -> StoreFault:
    cause = "The object has changed since the data was opened. Restore it, or review the data again."
    return StoreFault(cause, url, "changed-files")
