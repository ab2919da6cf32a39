"""Where a loader stands in its run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

# Indices in the shared state, after a position's four numbers. From _DONE on, each worker has one.
_READ_AHEAD, _MOVES, _PASS, _FINISHED, _DONE = range(4, 9)
_MOST_WORKERS = 1024


@dataclass(frozen=True)
class Position:
    """`step` steps into an epoch, counted from after the first `skip` examples of its plan.

    `skip` is 0 unless the number of ranks changed inside the epoch: then it counts what the earlier
    ranks consumed, and the rest of the plan is sharded again. If they had sorted the plan's last examples
    and begun on those, `sorted_tail` says how many they sorted.
    """

    epoch: int = 0
    skip: int = 0
    step: int = 0
    sorted_tail: int = 0


@dataclass
class Pass:
    """One iteration: where it began, and how many batches the consumer has been handed."""

    start: Position
    taken: int = 0
    #: How many of those a framework still holds back from the training loop.
    held: int = 0
    #: Whether a DataLoader made it, and so goes on with the next epoch even if it was left early.
    is_epoch: bool = False


class Cursor:
    """The only part of a loader that changes. The framework bridges share it with the loader.

    Passes are numbered from the last move. The first begins where that led, and each later one is the next
    whole epoch. A pass is finished when it gives its last batch; one that was left before that begins again.
    """

    def __init__(self) -> None:
        #: All that workers need, as integers. The PyTorch bridge moves them to shared memory, so that
        #: persistent workers see `set_epoch` and the loader sees them finish.
        self.shared_state: Any = np.zeros(_DONE + _MOST_WORKERS, np.int64)
        self.latest = Pass(Position())
        #: Whether `set_epoch` made the last move, so that the user's loop counts the epochs.
        self.chosen = False
        #: Finds the resume position for a rank's batches, which a framework may yet give another rank.
        self.locate: Callable[[Any], Position] | None = None

    @property
    def moved_to(self) -> Position:
        """Where the last move led."""
        return Position(*self.shared_state[:_READ_AHEAD].tolist())

    @property
    def start(self) -> Position:
        """Where the latest pass began, or before any, where the first will."""
        return self._start_of(int(self.shared_state[_PASS]))

    @property
    def origin(self) -> Position:
        """As `start`, but a resume point is spent once its pass has finished."""
        return self.start if self.upcoming == self.start else Position(self.start.epoch)

    @property
    def upcoming(self) -> Position:
        """Where the next pass begins."""
        return self._start_of(int(self.shared_state[_FINISHED]))

    @property
    def moves(self) -> int:
        """Counts the calls of `move`."""
        return int(self.shared_state[_MOVES])

    @property
    def read_ahead(self) -> bool:
        """Whether a framework holds batches in buffers of its own, so that `latest` says nothing."""
        return bool(self.shared_state[_READ_AHEAD])

    def move(
        self, position: Position, *, chosen: bool = False, locate: Callable[[Any], Position] | None = None
    ) -> None:
        for at, value in enumerate((*astuple(position), 0, self.moves + 1)):
            self.shared_state[at] = value
        self.shared_state[_PASS:] = 0
        self.latest, self.chosen, self.locate = Pass(position), chosen, locate

    def begin(self) -> Pass:
        """Start a pass whose batches are counted. An earlier pass that is still open no longer counts."""
        self.shared_state[_READ_AHEAD] = 0
        self.shared_state[_PASS] = self.shared_state[_FINISHED]
        self.latest = Pass(self.start)
        return self.latest

    def finish(self, ended: Pass) -> None:
        if ended is self.latest:
            self.shared_state[_FINISHED] = self.shared_state[_PASS] + 1
            self.locate = None

    def begin_uncounted(
        self, worker: int = 0, workers: int = 1, group: int = 0
    ) -> tuple[Position, Callable[[], None]]:
        """Start a pass, or one worker's part in it, for a framework that reads ahead of its consumer.

        Gives its position, and the function that ends that part. A pass's workers share a `group`.
        """
        number, moves = int(self.shared_state[_FINISHED]), self.moves
        self.shared_state[_READ_AHEAD], self.shared_state[_PASS] = 1, number
        self.shared_state[_DONE + worker] = 0
        self.latest = Pass(self._start_of(number))
        mark = hash((group, number)) or 1

        def finish() -> None:
            # Only the last worker ends the pass, since a slower one may not have read its position yet.
            if (moves, number) == (self.moves, int(self.shared_state[_PASS])):
                self.shared_state[_DONE + worker] = mark
                if (self.shared_state[_DONE : _DONE + workers] == mark).all():
                    self.shared_state[_FINISHED] = number + 1

        return self.latest.start, finish

    def count_no_more(self) -> None:
        """Say that a framework holds back an unknown number of the latest pass's batches."""
        self.shared_state[_READ_AHEAD] = 1

    def _start_of(self, number: int) -> Position:
        return Position(self.moved_to.epoch + number) if number else self.moved_to
