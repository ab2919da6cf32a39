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
from loaders.batching.stream import Feed, ending


class Batches(IterableDataset):  # type: ignore[misc]
    """Use it as it is, or in `DataLoader(batches, batch_size=None, num_workers=n)`.

    Worker w of n makes batches w, w + n and so on. A DataLoader asks its workers in turn, so the
    order is the loader's own.
    """

    def __init__(self, feed: Feed, cursor: Cursor) -> None:
        self._feed, self._cursor = feed, cursor
        if not torch.is_tensor(cursor.board):
            cursor.board = torch.tensor(cursor.board).share_memory_()

    def __len__(self) -> int:
        return self._feed.steps_left(self._cursor.origin)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        feed, cursor, worker = self._feed, self._cursor, get_worker_info()
        if worker is None:
            return _tensors(feed.counted(cursor, cursor.begin()))
        # Read at once: a DataLoader lets all persistent workers get this far before any takes a batch.
        position = cursor.begin_uncounted(worker.id)
        mark = (worker.seed - worker.id) | 1  # the DataLoader's base seed, and never 0
        finish = partial(cursor.finish_uncounted, cursor.moves, worker.id, worker.num_workers, mark)

        def turns() -> Generator[Batch, None, None]:
            count = len(feed.share(position)[worker.id :: worker.num_workers])
            with closing(feed.batches(position, worker.id, worker.num_workers)) as batches:
                yield from ending(batches, count, finish)

        return _tensors(turns())


def _tensors(batches: Generator[Batch, None, None]) -> Iterator[dict[str, Any]]:
    with closing(batches):
        for batch in batches:
            yield {key: torch.from_numpy(values) for key, values in batch.items()}
