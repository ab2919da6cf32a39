"""The files at a path. Each folder is listed once, however many corpus kinds look at it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from copy import copy
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from loaders.core import DataError
from loaders.core.spelling import quote
from loaders.io.access import allowed
from loaders.io.files import file_name

AUDIO = "wav|flac|mp3|ogg|opus|m4a|sph|aac|webm"
#: A manifest leads to these. There may be millions, so they are neither sorted nor looked into.
AUDIO_ENDINGS = tuple(f".{suffix}" for suffix in AUDIO.split("|"))

_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|cc[-_]?(by|0))(?![a-z]).*|requirements[-_a-z]*\.txt|"
    r"(authors|contributors|citation|makefile|dockerfile|(md5|sha[0-9]*)sums)(\.txt)?|"
    r".*\.(md|rst|toml|py|sh|html|log|ipynb|cfg|ini|bib|cff|changelog\.csv)|"
    r"_(success|committed_.*|started_.*|(common_)?metadata)",
    re.I,
)
_BACKUP = re.compile(r".*(~|\.(bak|backup|old|orig|save|swp|tmp|lock|md5|sha1|sha256)[0-9]*)|#.*#", re.I)
_DIGITS = re.compile(r"[0-9]+")
_MAX_FILES = 200_000
_ANY_DEPTH = 4


class Listing:
    """`path` is the file or folder that was opened, and `patterns` are the user's choice among its files.

    The files and folders in `aids`, such as a tokenizer's, are not listed. Files are named from `root`, which
    is the opened folder even once the listing is narrowed to one `inside` it.
    """

    def __init__(
        self, path: Path, patterns: Sequence[str] | None = None, aids: Collection[Path] = ()
    ) -> None:
        self.path, self.patterns, self.is_folder, self._aids = path, patterns, path.is_dir(), aids
        self.root = path if self.is_folder else path.parent
        self._passed_over: dict[Path, list[Path]] = {}
        self._backups: set[Path] = set()
        self._listed: dict[Path, tuple[list[Path], list[Path]]] = {}
        if patterns and not self.is_folder:
            raise ValueError(
                "The option files chooses among those of a folder. Open the folder, or leave it out."
            )

    def inside(self, folder: Path) -> Listing:
        narrowed = copy(self)
        narrowed.path = folder
        return narrowed

    def files(self, place: Path | None = None, depth: int = 0) -> list[Path]:
        """The files that may be data: those chosen, or else `everything` but the backups."""
        if self.patterns:
            return list(self._chosen) if place in (None, self.path) else []
        if not self.is_folder and place is None:
            return [self.path]
        files = self.everything(place, depth)
        return [file for file in files if file not in self._backups] if self._backups else files

    def everything(self, place: Path | None = None, depth: int = 0) -> list[Path]:
        """The files in a folder and `depth` levels below it, in natural order.

        Hidden files and those that are plainly not data, such as a README, are left out.
        """
        if not (place := place or self.path).is_dir():
            return []
        files: list[Path] = []
        folders = [place]
        for _ in range(depth + 1):
            found = list(map(self._list, folders))
            files += [file for own, _ in found for file in own]
            folders = [folder for _, below in found for folder in below]
            if len(files) + len(folders) > _MAX_FILES:
                cause = f"This folder holds over {_MAX_FILES:,} files. Open one corpus in it."
                raise DataError(cause, str(place))
        return files if len(files) == len(self._list(place)[0]) else sorted(files, key=_natural)

    def folders(self, place: Path | None = None) -> list[Path]:
        return self._list(place or self.path)[1] if self.is_folder else []

    def passed_over(self, folder: Path) -> list[Path]:
        """The files of a folder that are plainly not data."""
        self._list(folder)
        return self._passed_over[folder]

    def is_backup(self, file: Path) -> bool:
        return file in self._backups

    def name(self, file: Path) -> str:
        """What a pattern or a finding calls a file."""
        return file_name(self.root, file)

    @cached_property
    def _chosen(self) -> list[Path]:
        """A pattern that names a folder chooses the files in it."""
        chosen: set[Path] = set()
        for pattern in (
            each.removeprefix("./").removeprefix(f"{self.path}/").rstrip("/") for each in self.patterns or ()
        ):
            depth = _ANY_DEPTH if "**" in pattern else pattern.count("/")
            names = {
                self.name(file): file
                for file in self.everything(depth=depth + (self.path / pattern).is_dir())
            }
            globs = {pattern, f"{pattern}/*", pattern.replace("**/", "")}
            matches = (f for n, f in names.items() if any(fnmatchcase(n, glob) for glob in globs))
            found = (
                [names[pattern]]
                if pattern in names
                else [f for f in matches if not _BACKUP.fullmatch(f.name)]
            )
            if not found:
                cause = f"No file in this folder matches {quote(pattern)}. Correct the option files."
                raise DataError(cause, str(self.path), code="not-found")
            chosen.update(found)
        return sorted(chosen, key=_natural)

    def _list(self, folder: Path) -> tuple[list[Path], list[Path]]:
        """Its files and its folders, in order."""
        if folder not in self._listed:
            with os.scandir(allowed(folder)) as scan:
                entries = [entry for entry in scan if not entry.name.startswith((".", "~$", "__"))]
            entries = [e for e in entries if not (e.name.lower().endswith(AUDIO_ENDINGS) and e.is_file())]
            aids = {aid.name for aid in self._aids if aid.parent == folder}
            entries = [entry for entry in entries if entry.name not in aids]
            entries.sort(key=lambda entry: (_padded(entry.name), entry.name))
            files = [folder / e.name for e in entries if e.is_file() and not _NOT_DATA.fullmatch(e.name)]
            self._passed_over[folder] = [
                folder / e.name for e in entries if _NOT_DATA.fullmatch(e.name) and e.is_file()
            ]
            self._backups.update(folder / entry.name for entry in entries if _BACKUP.fullmatch(entry.name))
            self._listed[folder] = files, [folder / entry.name for entry in entries if entry.is_dir()]
        return self._listed[folder]


def _natural(path: Path) -> tuple[list[str], str]:
    return list(map(_padded, path.parts)), str(path)


def _padded(name: str) -> str:
    """Puts train_2 before train_10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name)
