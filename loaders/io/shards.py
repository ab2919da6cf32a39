"""Numbered files that are the pieces of one whole: part-00000, part-00001 and so on."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TypeVar

from loaders.core.splits import in_order, role_of
from loaders.io.access import portable

Value = TypeVar("Value")

# Writers put a UUID or a hash beside the number.
_NUMBER = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![a-z0-9])(?=[a-f]*[0-9])[0-9a-f]{16,}|[0-9]+"
)
_DIGITS = re.compile("[0-9]+")
_YEAR = re.compile(r"(19|20)[0-9]{2}")
_PIECE = re.compile(r"(part|shard|chunk|batch|file|block)[-_.]?$", re.IGNORECASE)
_APART = re.compile(
    r"(?<![a-z])(fold|hop|level|task|stage|round|run|seed|epoch|version|v)[-_.]?$", re.IGNORECASE
)
MANY = 10


def families(names: Iterable[str]) -> list[list[str]]:
    """The names in groups, of which each is one name or the shards of one whole."""
    return list(_families(tuple(names)))


def path_families(files: Iterable[Path]) -> list[list[Path]]:
    by_name = {str(file): file for file in files}
    return [[by_name[name] for name in family] for family in families(by_name)]


@lru_cache(maxsize=8)  # Every kind asks about the same files.
def _families(names: tuple[str, ...]) -> tuple[list[str], ...]:
    alike: dict[str, list[str]] = {}
    for name in names:
        folder, _, own = name.rpartition("/")
        alike.setdefault(f"{folder}/{_NUMBER.sub('#', own)}", []).append(name)
    groups = ([group] if _are_shards(group) else [[name] for name in group] for group in alike.values())
    return tuple(chain.from_iterable(groups))


def grouped(pairs: Iterable[tuple[str, Value]]) -> dict[str, tuple[Value, ...]]:
    """The values of each split, in split order."""
    groups: dict[str, list[Value]] = {}
    for split, value in pairs:
        groups.setdefault(portable(split), []).append(value)
    return in_order({split: tuple(values) for split, values in groups.items()})


def shared_start(names: Sequence[str]) -> str:
    """What the names have in common before their numbers."""
    return os.path.commonprefix(list(names)).rstrip("0123456789")  # noqa: RUF071


def named_as_piece(name: str) -> bool:
    """Whether a name says that it is a shard, and does not just hold a number."""
    starts = (name[: digits.start()] for digits in _DIGITS.finditer(name))
    return any(map(_PIECE.search, starts)) or re.search("[0-9]-of[-_]|[0-9]{3}", name) is not None


def _are_shards(names: Sequence[str]) -> bool:
    """test_2016 and test_2017 are not, and nor are wmt14 and wmt16, or train_1 and train_50."""
    if len(names) < 2:
        return True
    start = shared_start(names)
    numbers = [digits[0] for name in names if (digits := _DIGITS.match(name, len(start)))]
    if len(numbers) < len(names) or _PIECE.search(start):
        return len(numbers) == len(names) or len(names) >= MANY
    if all(map(_YEAR.fullmatch, numbers)) or _APART.search(start):
        return False
    from_start = min(map(int, numbers)) <= 1 and max(map(int, numbers)) <= 2 * len(numbers)
    counted = from_start and (not start[-1:].isalpha() or role_of(start.rpartition("/")[2]) is not None)
    return counted or len(names) >= MANY or any(len(number) > 1 and number[0] == "0" for number in numbers)
