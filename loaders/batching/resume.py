"""Moves of a loader's cursor: to an epoch, to a resume point, and to another share of the ranks."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from loaders.batching import state as states
from loaders.batching.cursor import Cursor, Position
from loaders.batching.settings import whole_number
from loaders.batching.sharding import RESUME
from loaders.batching.stream import RankBatches
from loaders.core.phrases import warn
from loaders.core.spelling import count_of


def set_epoch(cursor: Cursor, epoch: int) -> None:
    if whole_number("epoch", epoch, 0) == cursor.origin.epoch:
        cursor.move(cursor.origin, chosen=True, locate=cursor.locate)
    else:
        cursor.move(Position(int(epoch)), chosen=True)


def seek(stream: RankBatches, cursor: Cursor, step: int) -> None:
    locate = partial(_after, step=whole_number("step", step, 0))
    cursor.move(locate(stream), locate=locate)


def load(stream: RankBatches, cursor: Cursor, state: Mapping[str, Any]) -> None:
    position = states.restore(stream, state)
    _prepare(stream, position)
    cursor.move(position, locate=partial(states.restore, state=dict(state)))


def save(stream: RankBatches, cursor: Cursor, steps: int | None = None) -> dict[str, Any]:
    if steps is None and cursor.read_ahead:
        raise ValueError(
            "TensorFlow or a DataLoader reads this loader ahead of the training loop, so only the loop "
            "knows how far it is. Call state_dict(steps=n) with the steps taken since set_epoch."
        )
    if steps is None:
        return states.save(stream, stream.advance(cursor.start, cursor.latest.taken - cursor.latest.held))
    return states.save(stream, stream.advance(cursor.moved_to, whole_number("steps", steps, 0)))


def has_ended(stream: RankBatches, position: Position) -> bool:
    """Whether a resume point lies after the last step of its epoch."""
    return position != Position(position.epoch) and not stream.steps_left(position)


def leave_ended_epoch(stream: RankBatches, cursor: Cursor) -> bool:
    """Move from a resume point with no steps left to the next epoch. Says if it must stay there instead.

    A loop that named the ended epoch will name the next too, and would train on that one twice.
    """
    ended = has_ended(stream, cursor.origin)
    if ended and not cursor.chosen:
        cursor.move(Position(cursor.origin.epoch + 1))
    return ended and cursor.chosen


def join(stream: RankBatches, cursor: Cursor, rank: int, world_size: int) -> None:
    """Take the rank that a framework gives this process. A resume point is found again for these ranks."""
    stream.has_rank = True
    if (rank, world_size) != (stream.rank, stream.world_size):
        stream.assign(rank, world_size)
        resuming = cursor.upcoming == cursor.moved_to
        locate = cursor.locate if resuming else None
        position = locate(stream) if locate else Position(cursor.upcoming.epoch)
        _prepare(stream, position)
        cursor.move(position, chosen=cursor.chosen, locate=locate)


def _prepare(stream: RankBatches, position: Position) -> None:
    """Plan from a resume point now, so that what goes amiss is told before the first step."""
    if len(left_out := stream.sharded(position).dropped.get(RESUME, ())):
        warn(
            f"The rest of epoch {position.epoch} cannot give {stream.world_size} ranks equal steps, so it "
            f"goes without {count_of(len(left_out), 'example')}. Later epochs have all examples again.",
            stacklevel=4,
        )


def _after(stream: RankBatches, step: int) -> Position:
    position = stream.advance(Position(), step)
    return Position(position.epoch + 1) if has_ended(stream, position) else position
