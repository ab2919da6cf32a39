"""What the names of splits say: which are for training, and their order."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeVar

Value = TypeVar("Value")

ROLES = ("train", "dev", "test")

SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "devel", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# As in TrainingSet and testdata.
SPLIT_WORDS |= {word + end: role for word, role in SPLIT_WORDS.items() for end in ("set", "data")}
ANY_SPLIT_WORD = re.compile("train|dev|val|test", re.IGNORECASE)  # A quick test, for folders of many files.
_TITLE_WORDS = 10
_EVALUATION = re.compile(
    r"(?<![a-z])(eval(uation)?|devtest|benchmark|held[-_]?out|hold[-_]?out)(?![a-z])", re.IGNORECASE
)


def parted(name: str) -> str:
    """In lower case, with its words apart: myTrainFile is my_train_file."""
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


@lru_cache(maxsize=1 << 16)  # Every kind asks about the same names.
def role_of(name: str) -> str | None:
    """train, dev or test, if a word of `name` says so. The last such word counts."""
    if not ANY_SPLIT_WORD.search(name):
        return None
    words = re.findall(r"[a-z]+", parted(name))
    if len(words) >= _TITLE_WORDS:
        # In the middle of a title, these are plain English.
        words[2:-3] = [word for word in words[2:-3] if word not in ("training", "development", "testing")]
    return next((SPLIT_WORDS[word] for word in reversed(words) if word in SPLIT_WORDS), None)


def is_held_out(split: str) -> bool:
    """Whether its name says that a split is for evaluation."""
    role = role_of(split)
    return role in ("dev", "test") or (role is None and bool(_EVALUATION.search(split)))


def is_eval(name: str) -> bool:
    """Such a split is the test set beside a dev set, and the dev set beside a test set."""
    return role_of(name) is None and not {"eval", "evaluation"}.isdisjoint(re.findall("[a-z]+", parted(name)))


def in_order(splits: Mapping[str, Value]) -> dict[str, Value]:
    """Train splits, then those whose names say nothing, then dev, test and any other that is held out.

    Beside nothing but test splits, eval stands for dev, so that no vocabulary is built from a test split.
    """
    others = [split for split in splits if role_of(split) != "test"]
    as_dev = others if all(map(is_eval, others)) else []

    def rank(split: str) -> tuple[bool, int]:
        return is_held_out(split), (*ROLES, None).index("dev" if split in as_dev else role_of(split))

    return {split: splits[split] for split in sorted(splits, key=rank)}


def unnamed_rivals(splits: Iterable[str]) -> list[str]:
    """Where no split is called train: those after the first that could be for training just as well."""
    names = list(splits)
    return [] if "train" in map(role_of, names) else [name for name in names[1:] if not is_held_out(name)]


def training_splits(splits: Iterable[str]) -> list[str]:
    """The splits that a vocabulary is built from: the train splits, or else the first."""
    names = list(splits)
    return [name for name in names if role_of(name) == "train"] or names[:1]
