"""Run pure tasks on local cores or on a Dask cluster, and get their results in order."""

from __future__ import annotations

import ctypes
import gc
import os
import platform
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import pyarrow as pa

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Called with what is being done, the steps done, and the steps in all (0 if unknown).
Progress = Callable[[str, int, int], None]

_FEW_CORES = 4
_RELEASE_EVERY = 8  # tasks
_AHEAD = 6  # results that this process may hold while it waits for an earlier one


@dataclass(frozen=True)
class Runner:
    """Where tasks run. `scheduler` is a Dask client or a scheduler's address; None means this machine."""

    workers: int | None = None
    scheduler: Any = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise ValueError(f"workers must be at least 1, not {self.workers}.")

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Iterable[Task],
        label: str,
        *,
        processes: bool = False,
        total: int = 0,
        weigh: Callable[[Task], int] = lambda task: 1,
    ) -> Iterator[Result]:
        """Yield `function(task)` for each task, in order, with few results in memory at a time.

        Local tasks share this process, which suits Arrow and NumPy. Pass `processes` for work that holds
        the interpreter's lock. `function` must be pure and picklable, since a cluster may run it twice.
        Progress adds up what the tasks `weigh`, toward a `total` that may be an estimate.
        """
        total = total or (len(tasks) if isinstance(tasks, Sized) else 0)
        weights, done = deque[int](), 0

        def weighed(task: Task) -> Task:
            weights.append(weigh(task))
            return task

        self.report(label, 0, total)
        for count, result in enumerate(self._results(function, map(weighed, tasks), processes), 1):
            done += weights.popleft()
            self.report(label, min(done, total or done), total)
            yield result
            if not count % _RELEASE_EVERY:
                release_memory()
        if done < total:
            self.report(label, total, total)

    @contextmanager
    def connected(self) -> Iterator[Runner]:
        """This runner with one client for all its work, if it has only the scheduler's address."""
        with _dask_client(self.scheduler) as client:
            yield replace(self, scheduler=client)

    @property
    def threads(self) -> int:
        """How many tasks run at once."""
        with _dask_client(self.scheduler) as client:
            return self._cores if client is None else max(1, sum(client.nthreads().values()))

    def report(self, label: str, done: int, total: int) -> None:
        if self.progress is not None:
            self.progress(label, done, total)

    def _results(
        self, function: Callable[[Task], Result], tasks: Iterator[Task], processes: bool
    ) -> Iterator[Result]:
        first = list(islice(tasks, 2))
        if self.scheduler is None and (len(first) < 2 or self._cores == 1):
            yield from map(function, chain(first, tasks))
            return
        pending: deque[Future[Result]] = deque()
        # A process takes a second to start. On a few cores, this one stands in for one of them.
        helps = processes and self.scheduler is None and self._cores <= _FEW_CORES
        with self._executor(processes, self._cores - helps) as (submit, width):
            try:
                for task in chain(first, tasks):
                    if helps and sum(not future.done() for future in pending) >= width:
                        pending.append(_run_now(function, task))
                    else:
                        pending.append(submit(function, task))
                    while pending and (pending[0].done() or len(pending) > width + helps * _AHEAD):
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                for future in pending:
                    future.cancel()

    @property
    def _cores(self) -> int:
        # Beyond this, merging results is the limit and more tasks in flight only cost memory.
        return self.workers or min(usable_cores(), 16)

    @contextmanager
    def _executor(self, processes: bool, count: int) -> Iterator[tuple[Callable[..., Future[Any]], int]]:
        if self.scheduler is not None:
            with self.connected() as runner:
                # Dask's executor would fetch each result as it is ready. These wait on the workers.
                yield partial(runner.scheduler.submit, pure=False), 2 * runner.threads
        elif processes:
            # Unlike multiprocessing, loky does not run the user's script again in each worker.
            from loky import get_reusable_executor

            pool = get_reusable_executor(count, initializer=_exit_with, initargs=(os.getpid(),))
            yield pool.submit, 2 * count
        else:
            with ThreadPoolExecutor(count, thread_name_prefix="batchlens") as pool:
                yield pool.submit, count


def usable_cores() -> int:
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1


def release_memory() -> None:
    """Hand back what large steps have freed. Allocators keep it for each thread, so it would add up."""
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects which all live to its end: looking for cycles among them is wasted."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def _run_now(function: Callable[[Task], Result], task: Task) -> Future[Result]:
    """An error waits its turn, as a worker's does."""
    future = Future[Result]()
    try:
        future.set_result(function(task))
    except Exception as error:
        future.set_exception(error)
    return future


def _exit_with(parent: int) -> None:
    """A worker whose parent was killed would wait for tasks for ever, and hold its pipes open."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _dask_client(scheduler: Any) -> Iterator[Any]:
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("A scheduler needs Dask. Install Batchlens with its 'dask' extra.") from error
    with Client(scheduler, set_as_default=False) as client:
        yield client
