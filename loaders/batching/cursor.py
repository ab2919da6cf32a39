"""Where a loader stands in its run."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Position:
    """`step` steps into an epoch, counted from after the first `skip` examples of its plan.

    `skip` is 0 unless the number of ranks changed inside the epoch: then it counts what the earlier
    ranks consumed, and the rest of the plan is dealt anew.
    """

    epoch: int = 0
    skip: int = 0
    step: int = 0


@dataclass
class Pass:
    """One iteration: where it began, and how many batches the consumer has been handed."""

    start: Position
    taken: int = 0


class Cursor:
    """The only part of a loader that changes. The framework bridges share it with the loader."""

    def __init__(self) -> None:
        #: `origin` and the `read_ahead` flag as four integers. The PyTorch bridge moves them to
        #: shared memory, so that persistent workers see `set_epoch`.
        self.board: Any = np.zeros(4, np.int64)
        self.latest = Pass(Position())
        #: Counts the calls of `move`.
        self.moves = 0

    @property
    def origin(self) -> Position:
        """Where the next pass begins."""
        return Position(*self.board[:3].tolist())

    @property
    def read_ahead(self) -> bool:
        """Whether a framework holds batches in buffers of its own, so that `latest` says nothing."""
        return bool(self.board[3])

    def move(self, position: Position) -> None:
        self._post(position)
        self.latest = Pass(position)
        self.moves += 1

    def begin(self) -> Pass:
        """Start a pass whose batches are counted. An earlier pass that is still open no longer counts."""
        self._post(self.origin)
        self.latest = Pass(self.origin)
        return self.latest

    def finish(self, ended: Pass) -> None:
        """A resume point is spent once a pass from it has run to the end."""
        if ended is self.latest:
            self._post(Position(ended.start.epoch))

    def begin_uncounted(self) -> Position:
        """Start a pass for a framework that reads ahead of its consumer."""
        self.board[3] = 1
        return self.origin

    def _post(self, position: Position) -> None:
        for at, value in enumerate((*astuple(position), 0)):
            self.board[at] = value
