"""A corpus of shards: opened again after one more has come, and first opened on a Dask cluster."""

from __future__ import annotations

import gzip
import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import loaders
from benchmarks.harness import Row, agree, duration
from benchmarks.texts import write_text
from loaders.io import cache
from loaders.kinds import parsing

_SHARDS, _LINES = 60, 20_000


class _Cost(NamedTuple):
    wall: float
    cpu: float
    fingerprint: str


def run(scratch: Path, data: Path | None) -> list[Row]:
    plain, packed = scratch / "plain", scratch / "gzip"
    plain.mkdir()
    packed.mkdir()
    with write_text(scratch / "all.txt", (_SHARDS + 1) * _LINES).open("rb") as lines:
        for at in range(_SHARDS + 1):
            text = b"".join(next(lines) for _ in range(_LINES))
            (plain / f"train-{at:05}.txt").write_bytes(text)
            (packed / f"train-{at:05}.txt.gz").write_bytes(gzip.compress(text, 1))
    first, rows = _open(plain), []
    size = sum(file.stat().st_size for file in plain.iterdir()) / 1e6
    for where, at in (("after", _SHARDS), ("before", 0)):
        shard = plain / f"train-{at:05}.txt"
        aside = shard.rename(scratch / "aside")
        _open(plain)
        aside.rename(shard)
        again = _open(plain)
        agree(again.fingerprint == first.fingerprint, "a reopened corpus and a first open")
        work = f"Reopen {size:.0f} MB of text after adding one shard {where} {_SHARDS}"
        rows.append(_share(work, "a first open", again.wall, first.wall, 0.2))
        rows.append(_share("The same in CPU time", "a first open", again.cpu, first.cpu, 0.2))
    with _cluster() as client:
        loaders.load(plain / "train-00000.txt", scheduler=client)  # The workers import what they need.
        rows.append(_on_cluster("plain", partial(_open, plain, client), client, first, 0.1))
        rows.append(_on_cluster("gzip", partial(_open, packed, client), client, first, 0.1))
        client.run(_hide_cache)
        rows.append(_on_cluster("plain, sent back", partial(_open, plain, client), client, first, 0.1))
    return rows


def _open(folder: Path, scheduler: Any = None) -> _Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    dataset = loaders.load(folder, scheduler=scheduler)
    return _Cost(time.perf_counter() - wall, time.process_time() - cpu, dataset["train"].fingerprint)


def _on_cluster(what: str, work: Callable[[], _Cost], client: Any, local: _Cost, target: float) -> Row:
    def others() -> float:
        return float(sum(client.run(_cpu).values()) + client.run_on_scheduler(_cpu))

    cache.clear()
    before, own = others(), work()
    agree(own.fingerprint == local.fingerprint, "a cluster and local cores")
    title = f"The caller's CPU time in a first open on Dask, {what}"
    return _share(title, "that of all processes", own.cpu, own.cpu + others() - before, target)


def _cpu() -> float:
    return time.process_time()


def _hide_cache() -> None:
    """As on a machine that does not share the caller's disk."""
    vars(parsing)["_folder_in"] = lambda scratch: None


@contextmanager
def _cluster() -> Iterator[Any]:
    """Two workers and their scheduler, none of them in this process."""
    from distributed import Client

    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,))
    process.start()
    try:
        with Client(ours.recv(), set_as_default=False) as client:
            yield client
    finally:
        ours.send("stop")
        process.join()


def _serve(caller: Connection) -> None:
    from distributed import LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster:
        caller.send(cluster.scheduler_address)
        caller.recv()


def _share(work: str, beside: str, ours: float, whole: float, most: float) -> Row:
    share = ours / whole
    return Row(
        work, beside, duration(ours), duration(whole), f"{share:.3f} of it", f"under {most}", share < most
    )
