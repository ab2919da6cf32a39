"""Split names, from file and folder names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from loaders.core.splits import ANY_SPLIT_WORD, SPLIT_WORDS, is_eval, parted, role_of
from loaders.io.access import plain_name
from loaders.io.listing import Listing
from loaders.io.shards import grouped

_LIBRISPEECH = re.compile(r"(?<![a-z])(train-(clean|other)-[0-9]+|(dev|test)-(clean|other)(-2(?![0-9]))?)")
#: As in eng.testa and eng.testb.
_OF_CONLL = {"testa": "dev", "testb": "test"}
#: These name a split only in the place where other files have train: cv is also Chuvash, or Common Voice.
_LESSER_WORDS = frozenset(["cv", "tune", "tuning", "trial", "eval", "evaluation", "heldout", "holdout"])
_SUFFIX = re.compile(r"(?<=.)\.[^.]+$")
_SHARD = re.compile(r"[-_.][0-9]+-of-[0-9]+$")


def named_split(name: str) -> str | None:
    """The split that a file or folder name gives. LibriSpeech's splits keep their full names."""
    if not ANY_SPLIT_WORD.search(name):
        return None
    match = _LIBRISPEECH.search(name.lower().replace("_", "-"))
    # A list that was cut from train-clean-100 may end in val.
    if match and role_of(name[match.end() :]) not in (None, role_of(match[0])):
        return role_of(name)
    return match[0] if match else _OF_CONLL.get(name.rpartition(".")[2]) or role_of(name)


def without_split(name: str) -> str:
    """What the file names of one corpus share: ptb.train.txt and ptb.valid.txt both give ptb.*.txt."""
    return re.sub(r"[a-z]+", lambda word: "*" if word[0] in SPLIT_WORDS else word[0], parted(name))


def split_of(file: Path, folders: Sequence[str] = (), stem: str | None = None) -> str:
    """By the file's name, or else by the nearest of its `folders` that gives one, or else its `stem`."""
    named = filter(None, map(named_split, (plain_name(file), *reversed(folders))))
    # Hugging Face's save_to_disk calls the files of every split data.
    is_folder = folders and stem_of(file) == "data"
    return next(named, None) or stem or (folders[-1] if is_folder else stem_of(file))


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
    if listing.patterns or not (named := [file for file in files if named_split(file.name)]):
        return files
    if all(role_of(file.name) == "test" for file in named):
        tests = {without_split(file.name) for file in named}
        evals = (
            f for f in files if is_eval(f.name) and re.sub("eval(uation)?", "*", parted(f.name)) in tests
        )
        return [*evals, *named]
    return [*named, *sibling_splits(files)]


def sibling_splits(files: Sequence[Path]) -> dict[Path, str]:
    """The files that are named just as a training file is, each with the word that it has in train's place.

    Any word counts if two splits share more of their names than an ending: ptb.ood.txt is a split beside
    ptb.train.txt and ptb.test.txt, but notes.txt is none beside train.txt and test.txt.
    """
    roles: dict[tuple[str, ...], set[str]] = {}
    for file in files:
        if ANY_SPLIT_WORD.search(f"{file.parent.name}/{file.name}"):
            for word, rest in _each_word(file):
                if word in SPLIT_WORDS:
                    roles.setdefault(rest, set()).add(SPLIT_WORDS[word])
    if not roles:
        return {}
    siblings = {}
    for file in files:
        if named_split(file.name):
            continue
        for word, rest in _each_word(file):
            own = roles.get(rest, set())
            is_marked = len(own) > 1 and len(re.findall("[a-z]+", stem_of(file).lower())) > 1
            if "train" in own and word not in SPLIT_WORDS and (word in _LESSER_WORDS or is_marked):
                siblings[file] = word
    return siblings


def _each_word(file: Path) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each word in the names of a file and its folder, with what stands before and after it."""
    name = parted(f"{file.parent.name}/{plain_name(file)}")
    for word in re.finditer("[a-z]+", name):
        yield word[0], (name[: word.start()], name[word.end() :])


def with_cv_as_dev(splits: Mapping[str, tuple[Path, ...]]) -> Mapping[str, tuple[Path, ...]]:
    """Speech toolkits call the dev split cv, for cross-validation. Beside a dev split, it keeps its name."""
    every = [file for files in splits.values() for file in files]
    if not any("cv" in f"{file.parent.name}/{file.name}".lower() for file in every):
        return splits
    name = "cv" if "dev" in map(role_of, splits) else "dev"
    moved = {file for file, word in sibling_splits(every).items() if word == "cv"}
    if not moved:
        return splits
    return grouped((name if f in moved else split, f) for split, files in splits.items() for f in files)
