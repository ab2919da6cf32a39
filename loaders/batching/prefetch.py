"""Make items on a background thread while the consumer works on earlier ones."""

from __future__ import annotations

import sys
import threading
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class _End:
    error: BaseException | None = None


def prefetch(source: Iterable[Item], depth: int) -> Generator[Item, None, None]:
    """The items of `source`, made at most `depth` ahead; 0 starts no thread.

    An error in `source` reaches the consumer after the items before it. The thread starts with the
    first item asked for, and has ended by the time this generator is exhausted, closed or collected.
    """
    if depth == 0:
        yield from source
        return
    ready: SimpleQueue[Item | _End] = SimpleQueue()
    # Room is taken before an item is made, so none waits outside the count.
    room = threading.Semaphore(depth)
    stopped = threading.Event()

    def produce() -> None:
        try:
            items = iter(source)
            while room.acquire() and not stopped.is_set():
                ready.put(next(items))
        except StopIteration:
            ready.put(_End())
        except BaseException as error:
            ready.put(_End(error))

    thread = threading.Thread(target=produce, name="batchlens-prefetch", daemon=True)
    thread.start()
    try:
        while not isinstance(item := ready.get(), _End):
            room.release()
            yield item
        if item.error is not None:
            raise item.error
    finally:
        stopped.set()
        room.release()
        # The garbage collector may close this generator on any thread, the producer included,
        # or while the interpreter exits, when no other thread runs any more.
        if thread is not threading.current_thread() and not sys.is_finalizing():
            thread.join()
