"""The files that a kind finds at a path, before it is known which kind it is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from loaders.core import Question
from loaders.core.splits import role_of
from loaders.detect.splits import named_split
from loaders.formats.rows import Table
from loaders.io.shards import MANY
from loaders.kinds.spec import Spec

Item = TypeVar("Item")
#: A spec, which follows the first answer of each question.
Resolved = tuple[Spec, list[Question]]


@dataclass(frozen=True)
class Layout:
    """`splits` lists each split's files, and `extras` the files that serve all splits, by role ("vocab").

    `form` names which of the kind's formats this is. A layout that is not `confident` is plausible but
    bears none of the kind's marks, as any text could be a language-modelling corpus.
    """

    splits: Mapping[str, tuple[Path, ...]]
    extras: Mapping[str, Path] = field(default_factory=dict)
    form: str = ""
    confident: bool = True
    notes: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    #: Whether the kind has itself decided which files belong together.
    grouped: bool = False
    #: Whether the user has named each of its files.
    is_chosen: bool = False
    #: Whether a known tool laid out the folder, so that its other files are that tool's and no further data.
    complete: bool = False
    #: Lesser variants of its splits, which are listed as not read.
    variants: tuple[Path, ...] = ()
    #: The class of each file's rows, where names give it.
    classes: Mapping[Path, str] = field(default_factory=dict)
    #: Whether numbered files are shards whatever else they seem, as those of audio are.
    is_sharded: bool = False
    #: The format of each file, where finding the file has shown it.
    formats: Mapping[Path, Table] = field(default_factory=dict)
    #: Folders that hold data of this layout which cannot be read, such as audio without any transcript.
    unread: tuple[Path, ...] = ()

    @cached_property
    def files(self) -> list[Path]:
        return list(dict.fromkeys([*self.data_files, *self.extras.values()]))

    @property
    def data_files(self) -> list[Path]:
        return [file for files in self.splits.values() for file in files]


def first_of_training(splits: Mapping[str, Sequence[Item]]) -> Sequence[Item]:
    """The first few files or formats of the split that a vocabulary is built from."""
    return next(filter(None, splits.values()), ())[:MANY]


def standing(layout: Layout) -> tuple[bool, bool, bool, int]:
    """Of layouts that share no file, the highest is the corpus, and the others are left over."""
    has_train = "train" in map(role_of, layout.splits)
    size = sum(file.stat().st_size for file in layout.data_files)
    return layout.complete, has_train, any(map(named_split, layout.splits)), size
