"""Work on a large corpus that one process of a machine does for all of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

Value = TypeVar("Value")

#: With fewer rows, each process does the work itself: that takes about as long as to start the process.
SHARED_FROM = 1 << 20


@dataclass(frozen=True)
class Work:
    """What a result is a pure function of."""

    #: Such as "plan". `batchlens cache list` shows it.
    name: str
    #: Arrays, and mappings, tuples and core classes of them. They count by their content.
    inputs: object
    #: All else. It counts by its `repr`.
    settings: object = ()
    #: The same, for what tells one result of a series from the next, as an epoch does.
    turn: object = ()
    #: What the result may hold as it is, and does not otherwise depend on, such as a `Column`.
    passed: object = ()
    #: The dataclasses that it holds beside the core's.
    classes: tuple[type, ...] = ()


class Shelf(Protocol):
    """Where the processes of a machine find each other's results."""

    def keep(self, work: Work, build: Callable[[], Value]) -> Value:
        """What `build` gives, here or in another process. Its arrays may be read-only."""

    def joined(self, others: Sequence[Shelf]) -> Shelf:
        """The shelf for what is made of several corpora."""


def if_large(shelf: Shelf | None, rows: int) -> Shelf | None:
    return shelf if rows >= SHARED_FROM else None


def joined_shelf(shelves: Iterable[Shelf | None]) -> Shelf | None:
    """None if any of the corpora must stay off the disk."""
    first, *others = shelves
    if first is None or None in others:
        return None
    return first.joined([each for each in others if each is not None])


def shared(shelf: Shelf | None, work: Work, build: Callable[[], Value]) -> Value:
    return build() if shelf is None else shelf.keep(work, build)
