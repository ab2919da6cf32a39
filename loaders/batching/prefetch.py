"""Make items on a background thread while the consumer works on earlier ones."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")


def prefetch(items: Iterator[Item], depth: int) -> Generator[Item, None, None]:
    """The items, made at most `depth` ahead; 0 starts no thread. An error comes after the items before it."""
    if depth == 0:
        yield from items
        return
    pool = ThreadPoolExecutor(1, "batchlens-prefetch")
    try:
        pending = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, items, None))
            yield item
    finally:
        # The garbage collector may close this generator on the pool's own thread, which cannot join itself.
        with suppress(RuntimeError):
            pool.shutdown(cancel_futures=True)
