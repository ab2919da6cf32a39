"""A loader as a PyTorch `IterableDataset` of whole batches."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any

import torch
from torch.utils.data import IterableDataset, get_worker_info

from loaders.batching.collate import Batch
from loaders.batching.cursor import Cursor, Pass
from loaders.batching.stream import RankBatches, call_before_last
from loaders.frameworks import callers


class Batches(IterableDataset):  # type: ignore[misc]
    """Use it as it is, or in `DataLoader(batches, batch_size=None, num_workers=n)`.

    Worker w of n makes batches w, w + n and so on. A DataLoader asks its workers in turn, so the
    order is the loader's own.
    """

    def __init__(self, stream: RankBatches, cursor: Cursor) -> None:
        self._stream, self._cursor = stream, cursor
        if not torch.is_tensor(cursor.shared_state):
            cursor.shared_state = torch.tensor(cursor.shared_state).share_memory_()

    def __len__(self) -> int:
        callers.check_reader("to_torch()", self._stream)
        return self._stream.steps_left(self._cursor.origin)

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker cannot see the `torch.distributed` of the process that sends it this.
        self._stream.require_rank()
        return self.__dict__

    def __iter__(self) -> Iterator[dict[str, Any]]:
        stream, cursor, worker = self._stream, self._cursor, get_worker_info()
        wrapper = callers.check_reader("to_torch()", stream)
        if worker is None and wrapper != "Accelerate":
            return _tensors(stream.counted(cursor, cursor.begin()))
        if worker is None:
            current = cursor.begin()
            if callers.accelerate_processes() > 1:
                cursor.count_no_more()
            return _tensors(_one_ahead(stream.counted(cursor, current), current))
        # Read at once: a DataLoader lets all persistent workers get this far before any takes a batch.
        base_seed = worker.seed - worker.id
        position, finish = cursor.begin_uncounted(worker.id, worker.num_workers, base_seed)

        def turns() -> Generator[Batch, None, None]:
            count = len(stream.share(position)[worker.id :: worker.num_workers])
            with closing(stream.batches(position, worker.id, worker.num_workers)) as batches:
                yield from call_before_last(batches, count, finish)

        return _tensors(turns())


def tensors(batch: Batch) -> dict[str, Any]:
    return {key: torch.from_numpy(values) for key, values in batch.items()}


def _one_ahead(batches: Generator[Batch, None, None], current: Pass) -> Generator[Batch, None, None]:
    """Accelerate hands a batch to the loop only once it has the next, or knows that there is none."""
    with closing(batches):
        for batch in batches:
            current.held = 1
            yield batch
    current.held = 0


def _tensors(batches: Generator[Batch, None, None]) -> Iterator[dict[str, Any]]:
    with closing(batches):
        yield from map(tensors, batches)
