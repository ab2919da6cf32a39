"""Where a loader stands in its run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

# Indices in the shared state, after a position's four numbers. From _DONE on, each worker has one.
_READ_AHEAD, _MOVES, _CLEARED, _DONE = range(4, 8)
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
    #: Whether a DataLoader made it, and so goes on with the next epoch after it.
    is_epoch: bool = False


class Cursor:
    """The only part of a loader that changes. The framework bridges share it with the loader.

    After a pass gives its last batch, the resume position is cleared, so the next pass is a whole epoch.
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
    def _stored(self) -> Position:
        return Position(*self.shared_state[:_READ_AHEAD].tolist())

    @property
    def origin(self) -> Position:
        """Where the next pass begins."""
        return (
            Position(self._stored.epoch) if int(self.shared_state[_CLEARED]) == self.moves else self._stored
        )

    @property
    def start(self) -> Position:
        """Where the steps taken so far are counted from."""
        return self._stored if self.read_ahead else self.latest.start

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
        self.shared_state[_MOVES] += 1
        self.shared_state[_DONE:] = 0
        self._store(position)
        self.latest, self.chosen, self.locate = Pass(position), chosen, locate

    def begin(self) -> Pass:
        """Start a pass whose batches are counted. An earlier pass that is still open no longer counts."""
        self._store(self.origin)
        self.latest = Pass(self.origin)
        return self.latest

    def finish(self, ended: Pass) -> None:
        if ended is self.latest:
            self._store(Position(ended.start.epoch))
            self.locate = None

    def begin_uncounted(self, worker: int = 0) -> Position:
        """Start a pass, or one worker's part in it, for a framework that reads ahead of its consumer."""
        self.shared_state[_READ_AHEAD] = 1
        self.shared_state[_DONE + worker] = 0
        return self.origin

    def finish_uncounted(self, moves: int, worker: int = 0, workers: int = 1, mark: int = 1) -> None:
        """End a worker's part in the pass that began after `moves` moves. A pass's workers share a `mark`.

        The resume position is cleared when the last worker ends, since a slower one may not have read it yet.
        """
        if moves == self.moves:
            self.shared_state[_DONE + worker] = mark
            if (self.shared_state[_DONE : _DONE + workers] == mark).all():
                self.shared_state[_CLEARED] = moves

    def _store(self, position: Position) -> None:
        for at, value in enumerate((*astuple(position), 0)):
            self.shared_state[at] = value
