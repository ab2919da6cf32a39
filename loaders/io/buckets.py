"""What a bucket held when it was listed. Nothing is listed twice, so an opening sees one state of it."""

from __future__ import annotations

import re
import threading
from bisect import bisect_right
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from posixpath import splitext
from uuid import uuid4

from loaders.io.objects import begin_reading
from loaders.io.stores import Entry, StoreFault, has_object, list_objects

#: The parts of a path below its bucket.
Key = tuple[str, ...]

_NAMED_AS_FILE = re.compile(r"\.[a-z][a-z0-9]*$", re.IGNORECASE)
_OBJECTS_AHEAD = 16

#: The folder that reading is confined to, if any. See `access.restrict_to`.
FENCE: ContextVar[Path | None] = ContextVar("fence", default=None)


def refuse_outside(url: str, folder: Path | None) -> None:
    """What lies outside the folder is not even listed. To detection, it is as if it were empty."""
    if folder is not None and not f"{url}/".startswith(f"{folder}/"):
        raise StoreFault("This lies outside the data folder that may be read.", url, "access-denied")


class Bucket:
    """`permit` is called with the bucket and an address before that is listed, and may raise."""

    def __init__(self, url: str, permit: Callable[[str, str], None] | None = None) -> None:
        self.url, self._permit = url, permit
        #: Tells this listing from others of the same bucket, in any process.
        self.token = uuid4().hex
        self._objects: dict[Key, Entry] = {}
        #: The names in each folder that was listed, in order.
        self._folders: dict[Key, list[str]] = {}
        #: The paths that were listed with all that lies below them.
        self._trees: set[Key] = set()
        self._denied: set[Key] = set()
        self._absent: set[Key] = set()
        #: The objects that would be opened next in turn, and those that were asked for ahead.
        self._expected: set[Key] = set()
        self._begun: set[Key] = set()
        self._lock = threading.RLock()

    def list_for_opening(self, key: Key) -> None:
        """One listing serves all of an opening: that of a folder's tree, or of a file's folder."""
        with self._lock:
            is_file = key and _NAMED_AS_FILE.search(key[-1]) and self.object(key)
            if not is_file and not self._is_in_tree(key):
                self._list_tree(key)

    def object(self, key: Key) -> Entry | None:
        self._look_for(key)
        return self._objects.get(key)

    def is_lone_object(self, key: Key) -> bool:
        """As `object`, but its folder is listed only if it is there."""
        if not self._is_listed(key[:-1]) and key not in self._absent:
            self._ask(url := "/".join((self.url, *key)))
            if not has_object(url):
                self._absent.add(key)
        return key not in self._absent and self.object(key) is not None

    def is_folder(self, key: Key) -> bool:
        if not key or self._folders.get(key):
            return bool(self.names(key))
        self._look_for(key)
        if key[:-1] in self._denied:
            return bool(self.names(key))
        names = self._folders.get(key[:-1], [])
        at = bisect_right(names, key[-1])
        return key not in self._objects and names[at - 1 : at] == [key[-1]]

    def names(self, folder: Key) -> list[str]:
        # What is known is given without the lock, which another thread may hold at a fork.
        if not self._is_listed(folder):
            with self._lock:
                if not self._is_listed(folder):
                    self._list_folder(folder)
        return self._folders.get(folder, [])

    def note_reading(self, key: Key) -> None:
        """When the objects of a folder are opened in turn, the next ones are asked for ahead."""
        folder, names = key[:-1], self._folders.get(key[:-1], [])
        at, suffix = bisect_right(names, key[-1]), splitext(key[-1])[1]
        following = [(*folder, name) for name in names[at : at + 2 * _OBJECTS_AHEAD] if name.endswith(suffix)]
        is_in_turn, self._expected = key in self._expected, set(following[:2])
        if not is_in_turn:
            return
        for later in following[:_OBJECTS_AHEAD]:
            if later in self._objects and later not in self._begun:
                self._begun.add(later)
                begin_reading(self._objects[later])

    def part(self, key: Key) -> tuple[dict[Key, Entry], set[Key]]:
        """What is known of a path, for `adopt` in another process: its objects, and the trees among them."""
        with self._lock:
            if key in self._objects:
                return {key: self._objects[key]}, {key}
            objects = {own: entry for own, entry in self._objects.items() if own[: len(key)] == key}
            return objects, {key} if self._is_in_tree(key) else {*objects}

    def adopt(self, objects: dict[Key, Entry], trees: set[Key]) -> None:
        """Take in objects that were listed, and the paths of which they are all that there is."""
        names: dict[Key, set[str]] = {}
        for key, entry in objects.items():
            self._objects.setdefault(key, entry)
            for depth in reversed(range(len(key))):
                if key[:depth] in names:
                    names[key[:depth]].add(key[depth])
                    break
                names[key[:depth]] = {key[depth]}
        for folder, own in names.items():
            if any(folder[:depth] in trees for depth in range(len(folder) + 1)):
                self._folders[folder] = sorted(own)
        self._trees |= trees

    def _is_in_tree(self, key: Key) -> bool:
        return any(key[:depth] in self._trees for depth in range(len(key) + 1))

    def _is_listed(self, key: Key) -> bool:
        return key in self._objects or key in self._folders or self._is_in_tree(key)

    def _look_for(self, key: Key) -> None:
        if key and not self._is_listed(key):
            self.names(key[:-1])

    def _list_tree(self, key: Key) -> None:
        found = self._list(key, recursive=True)
        self.adopt({(*key, *inner): entry for inner, entry in found.items() if entry}, {key})

    def _list_folder(self, folder: Key) -> None:
        try:
            found = self._list(folder, recursive=False)
        except StoreFault as fault:
            if fault.error.code != "access-denied":
                raise
            # A user may be allowed one corpus, and not the folders above it, where detection looks too.
            self._denied.add(folder)
            found = {}
        for inner, entry in found.items():
            if entry:
                self._objects.setdefault((*folder, *inner), entry)
        self._folders[folder] = sorted({inner[0] for inner in found if inner})

    def _ask(self, url: str) -> None:
        refuse_outside(url, FENCE.get())
        if self._permit:
            self._permit(self.url, url)

    def _list(self, key: Key, *, recursive: bool) -> dict[Key, Entry | None]:
        url = "/".join((self.url, *key))
        self._ask(url)
        found = list_objects(url, recursive=recursive).items()
        keys = ((tuple(filter(None, name.split("/"))), entry) for name, entry in found)
        # As hidden files, these are never data. As paths, they would lead elsewhere.
        return {inner: entry for inner, entry in keys if ".." not in inner and "." not in inner}
