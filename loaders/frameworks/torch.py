"""A loader as a PyTorch `IterableDataset` of whole batches."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import torch
from torch.utils.data import IterableDataset, get_worker_info

from loaders.batching.collate import Batch
from loaders.batching.cursor import Cursor
from loaders.batching.stream import RankBatches, call_before_last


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
        return self._stream.steps_left(self._cursor.origin)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        stream, cursor, worker = self._stream, self._cursor, get_worker_info()
        if worker is None:
            return _tensors(stream.counted(cursor, cursor.begin()))
        # Read at once: a DataLoader lets all persistent workers get this far before any takes a batch.
        position = cursor.begin_uncounted(worker.id)
        mark = (worker.seed - worker.id) | 1  # the DataLoader's base seed, and never 0
        finish = partial(cursor.finish_uncounted, cursor.moves, worker.id, worker.num_workers, mark)

        def turns() -> Generator[Batch, None, None]:
            count = len(stream.share(position)[worker.id :: worker.num_workers])
            with closing(stream.batches(position, worker.id, worker.num_workers)) as batches:
                yield from call_before_last(batches, count, finish)

        return _tensors(turns())


def _tensors(batches: Generator[Batch, None, None]) -> Iterator[dict[str, Any]]:
    with closing(batches):
        for batch in batches:
            yield {key: torch.from_numpy(values) for key, values in batch.items()}
