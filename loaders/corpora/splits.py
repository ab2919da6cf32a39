"""Split names, from file and folder names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from loaders.io.access import plain_name, portable
from loaders.io.listing import Listing

Value = TypeVar("Value")

ROLES = ("train", "dev", "test")

_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "devel", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_ANY_WORD = re.compile("train|dev|val|test", re.IGNORECASE)  # A quick test, for folders of many files.
_EVALUATION = re.compile(
    r"(?<![a-z])(eval(uation)?|benchmark|held[-_]?out|hold[-_]?out)(?![a-z])", re.IGNORECASE
)
_LIBRISPEECH = re.compile(r"(?<![a-z])(train-(clean|other)-[0-9]+|(dev|test)-(clean|other)(-2(?![0-9]))?)")
_SUFFIX = re.compile(r"(?<=.)\.[^.]+$")
_SHARD = re.compile(r"[-_.][0-9]+-of-[0-9]+$")


def role_of(name: str) -> str | None:
    """train, dev or test, if a word of `name` says so. The last such word counts."""
    if not _ANY_WORD.search(name):
        return None
    words = re.findall(r"[a-z]+", name.lower())
    return next((_WORDS[word] for word in reversed(words) if word in _WORDS), None)


def named_split(name: str) -> str | None:
    """The split that a file or folder name gives. LibriSpeech's splits keep their full names."""
    if not _ANY_WORD.search(name):
        return None
    match = _LIBRISPEECH.search(name.lower().replace("_", "-"))
    return match[0] if match else role_of(name)


def without_split(name: str) -> str:
    """What the file names of one corpus share: ptb.train.txt and ptb.valid.txt both give ptb.*.txt."""
    return re.sub(r"[a-z]+", lambda word: "*" if word[0] in _WORDS else word[0], name.lower())


def split_of(file: Path, folders: Sequence[str] = (), stem: str | None = None) -> str:
    """By the file's name, or else by the nearest of its `folders` that gives one, or else its `stem`."""
    named = filter(None, map(named_split, (plain_name(file), *reversed(folders))))
    return next(named, None) or stem or stem_of(file)


def stem_of(file: Path) -> str:
    """The file's name without its suffix and its shard number."""
    name = plain_name(file)
    return _SHARD.sub("", _SUFFIX.sub("", _SHARD.sub("", name))) or name


def folder_split(file: Path, opened: Path) -> str | None:
    """Where each folder is a split, it outranks the file's name: train-clean-100 holds train_7."""
    name, folder = file.parent.name, named_split(file.parent.name)
    if opened not in (file, file.parent):
        return folder if folder and name.isalpha() else name
    fuller = folder and "-" in folder and named_split(plain_name(file)) in (None, role_of(folder))
    return folder if fuller else None


def group_splits(files: Iterable[Path], opened: Path) -> dict[str, tuple[Path, ...]]:
    """The files of each split, in split order. Only the folders below the `opened` path count."""
    return grouped((split_of(file, file.parts[len(opened.parts) : -1]), file) for file in files)


def split_files(files: list[Path], listing: Listing) -> list[Path]:
    """Beside train.txt, notes.txt is no data, unless the user has chosen it."""
    return files if listing.patterns else [file for file in files if named_split(file.name)] or files


def grouped(pairs: Iterable[tuple[str, Value]]) -> dict[str, tuple[Value, ...]]:
    groups: dict[str, list[Value]] = {}
    for split, value in pairs:
        groups.setdefault(portable(split), []).append(value)
    return in_order({split: tuple(values) for split, values in groups.items()})


def is_held_out(split: str) -> bool:
    """Whether its name says that a split is for evaluation."""
    role = role_of(split)
    return role in ("dev", "test") or (role is None and bool(_EVALUATION.search(split)))


def in_order(splits: Mapping[str, Value]) -> dict[str, Value]:
    """Train splits, then those whose names say nothing, then dev, test and any other that is held out."""

    def rank(split: str) -> tuple[bool, int]:
        return is_held_out(split), (*ROLES, None).index(role_of(split))

    return {split: splits[split] for split in sorted(splits, key=rank)}


def training_splits(splits: Iterable[str]) -> list[str]:
    """The splits that a vocabulary is built from: the train splits, or else the first."""
    names = list(splits)
    return [name for name in names if role_of(name) == "train"] or names[:1]
