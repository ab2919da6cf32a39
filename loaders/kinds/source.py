"""The files behind a dataset."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash

from loaders.core import DataError, Dataset
from loaders.formats.rows import Bookmark, Format, Value
from loaders.io.access import restrict_to
from loaders.io.cache import cached, latest, stamp_files, uncached
from loaders.io.files import File, StoredFile, file_name
from loaders.io.permissions import Readers
from loaders.io.store import Store
from loaders.kinds.spec import Spec
from loaders.tokenizers.base import Tokenizer
from loaders.tokenizers.pretrained import Pretrained


@dataclass(frozen=True)
class Source:
    """The files that a dataset was read from, and their `stamp` at that time."""

    spec: Spec
    root: Path
    #: Those that the options name, by option.
    tokenizers: Mapping[str, Tokenizer]
    within: str | os.PathLike[str] | None
    stamp: str = ""
    #: Whether what is learned of the files may be kept on disk.
    cache: bool = True
    #: What the cache calls this reading of them, for a person and for itself.
    label: str = ""
    key: object = None
    #: Those of each chunk, for the files that have several and can be read from the middle.
    bookmarks: Mapping[str, Sequence[Bookmark]] = field(default_factory=dict)
    #: Those that went into the `stamp`.
    file_versions: Mapping[File, str] = field(default_factory=dict)

    @property
    def options(self) -> Any:
        return self.spec.options

    @cached_property
    def files(self) -> dict[File, str]:
        """The spec's with their roles, and those of tokenizers that do not come from the Hub."""
        own = {n: t for n, t in self.tokenizers.items() if isinstance(t, Pretrained) and not t.repository}
        return self.spec.files | {StoredFile(t.path, file_name(self.root, t.path)): n for n, t in own.items()}

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self.files]

    @property
    def readers(self) -> Readers:
        """Who may read all the files."""
        return Readers.of(self.paths)

    @cached_property
    def by_name(self) -> dict[str, Format]:
        """Each file of rows, as reading parses it."""
        return {form.file.name: form for form in (*self.spec.formats, *self.spec.tables.values())}

    def keep(self, name: str, stamp: str, build: Callable[[Store], Value]) -> Value:
        """What `build` gives, from the cache until the `stamp` changes. The reading itself has no name."""
        if not self.cache:
            return uncached(build)
        label, readers = (
            f"{self.label} ({name})" if name else self.label,
            Readers.of([self.root, *self.paths]),
        )
        return cached(label, (self.key, name), stamp, build, readers)

    def last_reading(self) -> Any:
        """What the cache holds of the reading itself, though the files may have changed. None if nothing."""
        return latest((self.key, "")) if self.cache else None

    @contextmanager
    def formats(self) -> Iterator[dict[str, Format]]:
        """`by_name`, for as long as the files are read."""
        with restrict_to(self.within):
            self.require_unchanged()
            yield self.by_name

    def versions(self) -> str:
        """Changes whenever the files do. It goes by `file_versions` as far as there are any."""
        # A tokenizer's files were confined when it was opened, unless they lie in the Hub's cache.
        others = stamp_files(file for each in self.tokenizers.values() for file in each.files)
        own = (self.file_versions.get(file) or file.version for file in self.spec.files)
        return xxhash.xxh3_128_hexdigest("".join([*own, others]).encode())

    def require_unchanged(self) -> None:
        """Rows go by their numbers, which mean nothing in a file that has changed."""
        with suppress(FileNotFoundError):
            if replace(self, file_versions={}).versions() == self.stamp.partition("-")[0]:
                return
        cause = "The files have changed since they were opened. Open them again."
        raise DataError(cause, str(self.root), code="changed-files")


def source_of(dataset: Dataset) -> Source:
    if not isinstance(dataset.source, Source):
        raise ValueError("This dataset was not read from files. Open one with load.")
    return dataset.source
