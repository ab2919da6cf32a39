"""A loader as a PyTorch `IterableDataset` of whole batches."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import torch
from torch.utils.data import IterableDataset, get_worker_info

from loaders.batching.cursor import Cursor
from loaders.batching.feed import Feed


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
        worker = get_worker_info()
        if worker is None:
            batches = self._feed.counted(self._cursor, self._cursor.begin())
        else:
            batches = self._feed.batches(self._cursor.begin_uncounted(), worker.id, worker.num_workers)
        with closing(batches):
            for batch in batches:
                yield {key: torch.from_numpy(values) for key, values in batch.items()}
