"""The files at a path. Each folder is listed once, however many corpus kinds look at it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from pathlib import Path

from loaders.core import DataError
from loaders.core.phrases import the_option
from loaders.core.spelling import quote
from loaders.core.splits import ROLES, role_of
from loaders.io.access import allowed
from loaders.io.addresses import scan, walk
from loaders.io.files import file_name

AUDIO = "wav|flac|mp3|ogg|opus|m4a|sph|aac|webm"
#: A manifest leads to these. There may be millions, so they are neither sorted nor looked into.
AUDIO_ENDINGS = tuple(f".{suffix}" for suffix in AUDIO.split("|"))

_DOCUMENT = re.compile(
    r"requirements[-_a-z]*\.txt|(_about|authors|contributors|citation|makefile|dockerfile|(md5|sha[0-9]*)sums)(\.txt)?|"
    r".*\.(md|rst|toml|py|sh|html|log|ipynb|cfg|ini|bib|cff|changelog\.csv|swp|lock|md5|sha1|sha256)|"
    r".*\.(perl|bash|awk|ps1|js|rb|r|java|cpp|bazel|bzl|cmake|gradle|sbt|nix|proto)|"
    r"build|workspace|gemfile|pipfile|justfile|snakefile|codeowners|cmakelists\.txt|pom\.xml|"
    r"_(success|committed_.*|started_.*|(common_)?metadata)",
    re.I,
)
_README = re.compile(r"([0-9]+[-_.]?)?readme(?![a-z]).*", re.I)
_NOTICE = re.compile(r"(licen[cs]e|copying|notice|changelog|cc[-_]?(by|0))(?![a-z]).*", re.I)
_OF_ROWS = re.compile(r"\.([ct]sv|jsonl?|ndjson|parquet|arrow|feather|xlsx)(\.|$)", re.I)
_BACKUP = re.compile(r"(.+)(?:~|\.(bak|backup|old|orig|save|tmp)[0-9]*)|#(.+)#", re.I)
_DIGITS = re.compile(r"[0-9]+")
_MAX_FILES = 200_000
_ANY_DEPTH = 4
_GLANCED_FOLDERS = 200


class Listing:
    """`path` is the file or folder that was opened, and `patterns` are the user's choice among its files.

    The files and folders in `aids`, such as a tokenizer's, are not listed. Files are named from `root`, which
    is the opened folder even once the listing is narrowed to one `inside` it.
    """

    def __init__(
        self, path: Path, patterns: Sequence[str] | None = None, aids: Collection[Path] = ()
    ) -> None:
        self.path, self.is_folder, self._aids = path, path.is_dir(), aids
        parsed = [_with_split(pattern, path) for pattern in patterns or ()]
        self.patterns = [pattern for pattern, _ in parsed] or None
        #: The patterns that name their split, as `train=*.txt` does.
        self.assigned = {pattern: split for pattern, split in parsed if split}
        self.root = path if self.is_folder else path.parent
        self._passed_over: dict[Path, list[Path]] = {}
        self._audio: dict[Path, list[str]] = {}
        self._backups: set[Path] = set()
        self._set_aside: frozenset[Path] = frozenset()
        self._listed: dict[Path, tuple[list[Path], list[Path]]] = {}
        if patterns and not self.is_folder:
            raise ValueError(
                the_option("files", "The")
                + " chooses among those of a folder. Open the folder, or leave it out."
            )

    def inside(self, folder: Path) -> Listing:
        narrowed = copy(self)
        narrowed.path = folder
        return narrowed

    def without(self, files: Collection[Path]) -> Listing:
        """They are no longer among `files`, but still in `everything`."""
        narrowed = copy(self)
        narrowed._set_aside = self._set_aside.union(files)
        return narrowed

    def files(self, place: Path | None = None, depth: int = 0) -> list[Path]:
        """The files that may be data: those chosen, or else `everything` but the backups."""
        if self.patterns:
            return list(self._chosen) if place in (None, self.path) else []
        if not self.is_folder and place is None:
            return [self.path]
        files = self.everything(place, depth)
        hidden = self._backups | self._set_aside
        return [file for file in files if file not in hidden] if hidden else files

    def everything(self, place: Path | None = None, depth: int = 0) -> list[Path]:
        """The files in a folder and `depth` levels below it, in natural order.

        Hidden files and those that are named as documents, such as a README, are left out.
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
        """The files of a folder that are named as documents or scripts."""
        self._list(folder)
        return self._passed_over[folder]

    def audio(self) -> Iterator[str]:
        """The names of the audio files in the first folders. A glance need not list a large corpus."""
        for _, _, names in islice(walk(self.root), _GLANCED_FOLDERS):
            yield from (name for name in names if name.lower().endswith(AUDIO_ENDINGS))

    def audio_in(self, folder: Path) -> list[str]:
        """The names of one folder's audio files, in no order."""
        self._list(folder)
        return self._audio[folder]

    def is_backup(self, file: Path) -> bool:
        return file in self._backups

    def name(self, file: Path) -> str:
        """What a pattern or a finding calls a file."""
        return file_name(self.root, file)

    def matching(self, pattern: str) -> list[Path]:
        """The files that a name or a glob chooses, or those in a folder. Documents, only if nothing else."""
        pattern = pattern.removeprefix("./").removeprefix(f"{self.path}/").rstrip("/")
        depth = _ANY_DEPTH if "**" in pattern else pattern.count("/")
        files = self.everything(self.root, depth + (self.root / pattern).is_dir())
        names = {self.name(file): file for file in files}
        if pattern in names:
            return [names[pattern]]
        globs = {pattern, f"{pattern}/*", pattern.replace("**/", "")}
        matches = (file for name, file in names.items() if any(fnmatchcase(name, glob) for glob in globs))
        documents = [file for own in self._passed_over.values() for file in own]
        found = [file for file in matches if not self.is_backup(file)]
        if not found and self.root / pattern in self._listed:
            # Its files may all lie further down.
            below = self.everything(self.root / pattern, _ANY_DEPTH)
            found = [file for file in below if not self.is_backup(file)]
        return found or [file for file in documents if fnmatchcase(self.name(file), pattern)]

    def matching_audio(self, pattern: str) -> list[Path]:
        """The audio files that a name or a glob chooses, or those in and below a folder."""
        pattern = pattern.removeprefix("./").removeprefix(f"{self.path}/").rstrip("/")
        folders, found = [self.root], list[Path]()
        for _ in range(pattern.count("/") + _ANY_DEPTH + 1):
            files = (folder / name for folder in folders for name in self.audio_in(folder))
            found += [f for f in files if any(fnmatchcase(self.name(f), pattern + end) for end in ("", "/*"))]
            folders = [inner for folder in folders for inner in self._list(folder)[1]]
        return found

    @cached_property
    def chosen_audio(self) -> list[Path]:
        """That of the patterns which choose no other file."""
        patterns = (pattern for pattern in self.patterns or () if not self.matching(pattern))
        return [file for pattern in patterns for file in self.matching_audio(pattern)]

    @cached_property
    def _chosen(self) -> list[Path]:
        chosen: set[Path] = set()
        for pattern in self.patterns or ():
            if not (found := self.matching(pattern)) and not self.matching_audio(pattern):
                cause = (
                    f"No file in this folder matches {quote(pattern)}. Correct " + the_option("files") + "."
                )
                raise DataError(cause, str(self.path), code="not-found")
            chosen.update(found)
        return sorted(chosen, key=_natural)

    def _list(self, folder: Path) -> tuple[list[Path], list[Path]]:
        """Its files and its folders, in order."""
        if folder not in self._listed:
            entries = [e for e in scan(allowed(folder)) if not e.name.startswith((".", "~$", "__"))]
            audio = {e.name for e in entries if e.name.lower().endswith(AUDIO_ENDINGS) and e.is_file()}
            self._audio[folder], entries = list(audio), [e for e in entries if e.name not in audio]
            aids = {aid.name for aid in self._aids if aid.parent == folder}
            entries = [entry for entry in entries if entry.name not in aids]
            entries.sort(key=lambda entry: (_padded(entry.name), entry.name))
            names = [entry.name for entry in entries if entry.is_file()]
            files = [folder / name for name in names if not is_document(name)]
            self._passed_over[folder] = [folder / name for name in names if is_document(name)]
            self._backups.update(folder / name for name in _backups(names))
            self._listed[folder] = files, [folder / entry.name for entry in entries if entry.is_dir()]
        return self._listed[folder]


def _with_split(pattern: str, folder: Path) -> tuple[str, str | None]:
    """A file or a partition's folder may be called train=1 itself."""
    split, _, rest = pattern.partition("=")
    if split not in ROLES or not rest or any(folder.glob(f"{split}=*")):
        return pattern, None
    return rest, split


def is_document(name: str) -> bool:
    """notice_train.txt and license_clauses.csv only begin like one."""
    is_notice = _README.fullmatch(name) or (_NOTICE.fullmatch(name) and role_of(name) is None)
    if is_notice and not _OF_ROWS.search(name):
        return True
    return _DOCUMENT.fullmatch(name) is not None


def _backups(names: Sequence[str]) -> Iterator[str]:
    """A backup has its original beside it. train.bak is one of train.txt, but train.orig may be a side."""
    matches = [match for name in names if (match := _BACKUP.fullmatch(name))]
    if not matches:
        return
    present, stems = set(names), Counter(Path(name).stem for name in names)
    for match in matches:
        original = match[1] or match[3]
        replaces_suffix = (match[2] or "").lower() in ("bak", "backup", "tmp") and stems[original] > 1
        if original in present or replaces_suffix:
            yield match[0]


def _natural(path: Path) -> tuple[list[str], str]:
    return list(map(_padded, path.parts)), str(path)


def _padded(name: str) -> str:
    """Puts train_2 before train_10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name)
