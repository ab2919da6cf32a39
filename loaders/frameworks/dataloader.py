"""A loader as a PyTorch `DataLoader` that Accelerate and Lightning use without rebuilding it.

The main process counts each batch as the loop receives it, so a state is exact with workers too.
Workers hold no state: they are sent a position, and make the batch there.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler

from loaders.batching import launch, resume
from loaders.batching.collate import Batch
from loaders.batching.cursor import Cursor, Position
from loaders.batching.stream import RankBatches, count_taken
from loaders.frameworks import callers, lightning
from loaders.frameworks.torch import tensors

#: What a worker needs to make a batch: the rank, the number of ranks and the position.
Request = tuple[int, int, Position]

#: The DataLoader's arguments that a loader settles, each with the one value that leaves it so.
_SETTLED = {
    "batch_size": None,
    "shuffle": None,
    "sampler": None,
    "batch_sampler": None,
    "drop_last": False,
    "in_order": True,
}


def dataloader(stream: RankBatches, cursor: Cursor, options: Mapping[str, Any]) -> LoaderBatches:
    for name, value in options.items():
        if name in _SETTLED and value is not _SETTLED[name]:
            raise ValueError(
                f"The loader decides the batches and their order, so to_dataloader cannot take "
                f"{name}={value!r}. Leave it out, and change the Batching instead."
            )
    return LoaderBatches(_Examples(stream, cursor), **options)


@dataclass(eq=False)
class _Examples:
    stream: RankBatches
    cursor: Cursor

    def __len__(self) -> int:
        """The examples of an epoch, on all ranks."""
        return len(self.stream.sharded(Position(self.cursor.origin.epoch)).indices)

    def __getitem__(self, request: Request | Batch) -> dict[str, Any]:
        if isinstance(request, dict):
            return tensors(request)
        rank, world_size, position = request
        self.stream.assign(rank, world_size)
        return tensors(self.stream.batch(position))


class _Requests(DistributedSampler, BatchSampler):  # type: ignore[misc]
    """The requests of the pass that is beginning.

    Lightning leaves a `DistributedSampler` in place. As a `BatchSampler` it is what `skip_first_batches`
    reads, so it can say why that does not work.
    """

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self.pending: Iterator[Request | Batch] | None = None

    def __len__(self) -> int:
        raise self._rebuilt()

    def __iter__(self) -> Iterator[Request | Batch]:
        if self.pending is None:
            raise self._rebuilt()
        return self.pending

    def set_epoch(self, epoch: int) -> None:
        # After a resume, Lightning's and Fabric's counts may differ from the epoch that was saved.
        if not callers.is_setting_sampler_epoch():
            resume.set_epoch(self._cursor, epoch)

    def _rebuilt(self) -> TypeError:
        return TypeError(
            "The result of to_dataloader cannot be rebuilt from its sampler, as skip_first_batches does. "
            "Iterate it as it is: accelerator.load_state and loader.seek resume it without skipping."
        )


class LoaderBatches(DataLoader):  # type: ignore[misc]
    """What `Loader.to_dataloader` gives."""

    #: Makes Accelerate's `save_state` and `load_state` call `state_dict` and `load_state_dict`.
    use_stateful_dataloader = True

    def __init__(self, dataset: _Examples, **options: Any) -> None:
        # Lightning's `predict` makes a copy by calling this with the attributes of the original.
        options = {name: value for name, value in options.items() if name not in _SETTLED}
        # A DataLoader draws its workers' seed from the global generator, which would shift a resumed dropout.
        self._seeds = None if options.get("generator") else torch.Generator()
        options["generator"] = options.get("generator") or self._seeds
        super().__init__(dataset, batch_size=None, sampler=_Requests(dataset.cursor), **options)
        self._stream, self._cursor = dataset.stream, dataset.cursor
        self._accelerator: Any = None
        self._lightning = lightning.Epochs()

    @property
    def _is_accelerate_prepared(self) -> bool:
        """Accelerate asks this first when it prepares a DataLoader, and keeps one that says yes."""
        if (accelerator := callers.accelerator()) is not None:
            from loaders.frameworks.accelerate import data_rank

            self._join("Accelerate", *data_rank(accelerator))
            self._accelerator = accelerator
        return self._accelerator is not None

    @_is_accelerate_prepared.setter
    def _is_accelerate_prepared(self, _: bool) -> None:
        pass

    def __len__(self) -> int:
        """The steps of a whole epoch on this rank, after a resume too."""
        self._find_rank()
        return self._stream.steps_left(Position(self._cursor.origin.epoch))

    def __iter__(self) -> Generator[Any, None, None]:
        # A generator, because Lightning calls `iter` before it has restored its own counts.
        stream, cursor, trainer = self._stream, self._cursor, self._find_rank()
        if trainer is None and self._is_free() and (launched := launch.torchrun_rank()):
            # Not sooner: an `Accelerator` may yet be made.
            resume.join(stream, cursor, *launched)
        stream.require_rank()
        if trainer is not None and not trainer.training:
            yield from self._batches(Position(cursor.origin.epoch))
            return
        if trainer is not None:
            self._lightning.begin(trainer, stream, cursor)
        elif cursor.latest.is_epoch:
            cursor.finish(cursor.latest)
        else:
            resume.leave_ended_epoch(stream, cursor)
        current = cursor.begin()
        steps = stream.steps_left(current.start)
        current.is_epoch = not steps
        with closing(count_taken(self._batches(current.start), steps, cursor, current)) as batches:
            for batch in batches:
                # One batch alone is a look at the data, as with `next(iter(batches))`.
                current.is_epoch = current.taken >= min(steps, 2)
                yield batch

    def set_epoch(self, epoch: int) -> None:
        resume.set_epoch(self._cursor, epoch)

    def state_dict(self) -> dict[str, Any]:
        self._find_rank()
        return resume.save(self._stream, self._cursor)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """As the loader's, but a state from the very end of an epoch goes on with the next."""
        trainer = self._find_rank()
        resume.load(self._stream, self._cursor, state)
        if trainer is None:
            resume.leave_ended_epoch(self._stream, self._cursor)
        else:
            lightning.check_resume(self._stream, self._cursor.origin, state)

    def _batches(self, position: Position) -> Generator[Any, None, None]:
        stream, steps = self._stream, self._stream.steps_left(position)
        requests: Generator[Request | Batch, None, None]
        if self.num_workers:
            later = (replace(position, step=position.step + step) for step in range(steps))
            requests = ((stream.rank, stream.world_size, each) for each in later)
        else:
            requests = stream.batches(position)
        if self._seeds is not None:
            self._seeds.manual_seed(hash((stream.seed, position.epoch, stream.rank)))
        with closing(requests):
            self.sampler.pending = requests
            try:
                batches = super().__iter__()
            finally:
                self.sampler.pending = None
            if self._accelerator is not None:
                from loaders.frameworks.accelerate import delivered

                batches = delivered(self._accelerator, batches, steps)
            yield from batches

    def _find_rank(self) -> Any:
        """Take this process's rank. Gives Lightning's `Trainer`, if that is the caller."""
        if (trainer := callers.lightning_trainer()) is not None:
            self._join("Lightning", *lightning.data_rank(trainer))
        elif self._is_free() and (joined := launch.torch_rank()):
            resume.join(self._stream, self._cursor, *joined)
        return trainer

    def _is_free(self) -> bool:
        """Under Accelerate the rank waits for `prepare`: its schedulers expect all ranks' length before."""
        return self._stream.world_size == 1 and not callers.accelerate_processes()

    def _join(self, framework: str, rank: int, world_size: int) -> None:
        stream = self._stream
        if stream.world_size > 1 and (stream.rank, stream.world_size) != (rank, world_size):
            raise ValueError(
                f"This Loader has rank={stream.rank} and world_size={stream.world_size}, but {framework} "
                f"runs this process as rank {rank} of {world_size}. Make the Loader without a rank."
            )
        resume.join(stream, self._cursor, rank, world_size)
