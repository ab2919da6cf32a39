"""One rank's batches as a pure function of a position. Whatever iterates them holds the state."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from loaders.batching.collate import ArraySpec, Batch, Collator, as_steps
from loaders.batching.cursor import Cursor, Pass, Position
from loaders.batching.launch import require_single_process
from loaders.batching.plan import Plan
from loaders.batching.prefetch import prefetch
from loaders.batching.settings import Batching
from loaders.batching.sharding import tail_to_sort
from loaders.batching.shared import shared_plan, shared_shard
from loaders.batching.transform import Transform, specs_of, transformed
from loaders.core import Corpus
from loaders.core.arrays import Array
from loaders.core.phrases import warn

Item = TypeVar("Item")


@dataclass(eq=False)
class RankBatches:
    corpus: Corpus
    batching: Batching
    seed: int
    rank: int
    world_size: int
    collator: Collator
    prefetch: int
    transform: Transform | None = None
    #: Whether the user or a framework chose `rank` and `world_size`.
    has_rank: bool = True
    _has_warned: bool = False
    # The latest of each, since a step, a length and a state all ask for the same epoch.
    _planned: tuple[int, Plan] | None = None
    _sharded: tuple[tuple[int, int, int], Plan] | None = field(default=None, init=False)

    @property
    def specs(self) -> dict[str, ArraySpec]:
        """With a `transform`, this makes the first batch to find out."""
        specs = self.collator.specs(self.batching)
        return (
            specs_of(self.batch(Position()), specs)
            if self.transform and self.steps_left(Position())
            else specs
        )

    def assign(self, rank: int, world_size: int) -> None:
        """Become another rank. A position inside an epoch holds only for the `world_size` that made it."""
        if world_size != self.world_size:
            self._sharded = None
        self.rank, self.world_size = rank, world_size

    def require_rank(self) -> None:
        """For whatever is about to hand out this rank's batches."""
        if self.has_rank:
            return
        require_single_process()
        if self.world_size > 1:
            raise ValueError(
                f"The loader was given world_size={self.world_size} but no rank, so every process would "
                "get the same share and the other examples would never be seen. Pass this process's rank."
            )

    def plan(self, epoch: int) -> Plan:
        """An epoch before it is sharded. Only the first that has a problem warns of it."""
        planned = self._planned
        if planned is None or planned[0] != epoch:
            # Let go of the last epoch first, so that its memory or its files can be freed.
            planned = self._planned = self._sharded = None
            plan, problems = shared_plan(self.corpus, self.batching, self.seed, epoch)
            if problems and not self._has_warned:
                self._has_warned = True
                for problem in problems:
                    warn(problem, stacklevel=2)
            self._planned = planned = (epoch, plan)
        return planned[1]

    def sharded(self, position: Position) -> Plan:
        """The batches of all ranks that `position.step` counts through."""
        key, sharded = (position.epoch, position.skip, position.sorted_tail), self._sharded
        if sharded is None or sharded[0] != key:
            sharded = None
            plan = shared_shard(self.corpus, self.plan(position.epoch), self.seed, self.world_size, position)
            self._sharded = sharded = (key, plan)
        return sharded[1]

    def steps_left(self, position: Position) -> int:
        return len(self.sharded(position)) // self.world_size - position.step

    def portable_position(self, position: Position) -> Position:
        """The position that another number of ranks resumes from: after all that these ranks have had."""
        if position.step == 0:
            return position
        whole = self.plan(position.epoch)
        skip = position.skip + int(self.sharded(position).offsets[position.step * self.world_size])
        tail = position.sorted_tail or tail_to_sort(whole, self.world_size, position.skip)
        return Position(position.epoch, skip, sorted_tail=tail if skip > len(whole.indices) - tail else 0)

    def advance(self, position: Position, steps: int) -> Position:
        """`steps` later, in a later epoch if need be. An epoch's last step leaves it at that epoch's end."""
        left = self.steps_left(position)
        if steps <= left:
            return replace(position, step=position.step + steps)
        epochs, step = divmod(steps - left - 1, self.epoch_steps(position.epoch))
        return Position(position.epoch + 1 + epochs, 0, step + 1)

    def share(self, position: Position) -> range:
        """Which batches of `sharded` this rank has yet to take."""
        first = position.step * self.world_size + self.rank
        return range(first, len(self.sharded(position)), self.world_size)

    def batches(self, position: Position, worker: int = 0, workers: int = 1) -> Generator[Batch, None, None]:
        """The rest of the epoch, or every `workers`-th batch of it from `worker` on."""
        windows = self._windows(position, self.share(position)[worker::workers])
        with closing(prefetch(windows, self.prefetch)) as ready:
            for window in ready:
                yield from window

    def batch(self, position: Position) -> Batch:
        """The next batch alone."""
        return self.batch_of(
            self.sharded(position), position.step * self.world_size + self.rank, position.epoch
        )

    def batch_of(self, plan: Plan, step: int, epoch: int) -> Batch:
        """One batch of any plan of this corpus."""
        (batch,) = next(self.collator.windows(plan, np.array([step])))
        return transformed(self.transform, batch, self.seed, epoch) if self.transform else batch

    def columns(self, position: Position, count: int) -> Mapping[str, list[Array]]:
        """The next `count` batches, by key."""
        steps = self.share(position)[:count]
        self.collator.expect(self.sharded(position), self.share(position), count)
        if self.transform is None:
            return self.collator.columns(self.sharded(position), as_steps(steps))
        batches = [batch for window in self._windows(position, steps) for batch in window]
        return {key: [batch[key] for batch in batches] for key in batches[0]}

    def _windows(self, position: Position, steps: range) -> Iterator[list[Batch]]:
        windows, transform = self.collator.windows(self.sharded(position), steps), self.transform
        if transform is None:
            return windows
        # One at a time, so that the batches before a failing one still arrive.
        return (
            [transformed(transform, batch, self.seed, position.epoch)] for each in windows for batch in each
        )

    def counted(self, cursor: Cursor, current: Pass) -> Generator[Batch, None, None]:
        """The rest of the epoch, with each batch counted as it is handed over."""
        return count_taken(self.batches(current.start), self.steps_left(current.start), cursor, current)

    def epoch_steps(self, epoch: int) -> int:
        """The steps of a whole epoch, for going on past its end. They are the same in every epoch."""
        if not (steps := self.steps_left(Position(epoch))):
            raise ValueError("This loader has no batches. See its `ledger` for where the examples went.")
        return steps


def count_taken(
    batches: Generator[Item, None, None], steps: int, cursor: Cursor, current: Pass
) -> Generator[Item, None, None]:
    """The `steps` batches of the pass `current`, each counted as it is handed over."""
    with closing(batches):
        for batch in call_before_last(batches, steps, lambda: cursor.finish(current)):
            current.taken += 1
            yield batch


def call_before_last(
    items: Iterable[Item], count: int, finish: Callable[[], None]
) -> Generator[Item, None, None]:
    """The `count` items. `finish` is called ahead of the last, since a consumer need not ask for more."""
    if not count:
        finish()
    for taken, item in enumerate(items, 1):
        if taken == count:
            finish()
        yield item
