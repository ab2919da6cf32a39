"""Local cores and a real Dask cluster on loopback give the same result."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import loaders
from loaders.checks import run
from loaders.formats import tfrecord
from loaders.io import text
from loaders.io.tasks import Runner
from tests.corpora.helpers import frames, skip, utterance, write


@pytest.fixture
def cluster():
    from distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as local, Client(local, set_as_default=False) as client:
        yield client


@pytest.fixture
def corpora(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(tfrecord, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(run, "_TASK_VALUES", 2000)
    rng = np.random.default_rng(0)
    rows = [" ".join(f"w{n}" for n in rng.zipf(2, rng.integers(0, 9))) for _ in range(3000)]
    pairs = "".join(f"{a}\t{b}\n" for a, b in zip(rows, reversed(rows), strict=True))
    records = b"".join(utterance(frames(n), seq_len=n + (n % 7 == 0)) for n in range(3, 40))
    return [write(tmp_path / "t", {"train.tsv": pairs}), write(tmp_path / "s", {"a.tfrecords": records})]


def outcome(path, **where):
    dataset = skip(path, cache=False, **where)
    examples = [[value.tobytes() for value in row.values()] for corpus in dataset.values() for row in corpus]
    return examples, [c.ledger for c in dataset.values()], loaders.check(dataset, **where).findings


def test_results_come_in_order_and_errors_come_through():
    results = Runner(workers=2).map(lambda n: 1 // (5 - n), range(9), "dividing")
    assert [next(results) for _ in range(5)] == [0, 0, 0, 0, 1]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_chunking_and_workers_change_nothing(corpora, monkeypatch):
    chunked = [outcome(path, workers=2) for path in corpora]
    monkeypatch.undo()
    assert chunked == [outcome(path, workers=1) for path in corpora]


def test_a_cluster_gives_the_local_result_even_if_a_worker_is_killed(corpora, cluster):
    assert outcome(corpora[1], scheduler=cluster.scheduler.address) == outcome(corpora[1])
    victims = list(cluster.run(os.getpid).values())[:1]

    def kill_midway(label, done, total):
        if victims and done > total / 3:
            os.kill(victims.pop(), signal.SIGKILL)

    assert outcome(corpora[0], scheduler=cluster, progress=kill_midway) == outcome(corpora[0])
    assert not victims


def test_worker_processes_end_with_a_killed_parent():
    script = (
        "import os, time; from loaders.io.tasks import Runner\n"
        "next(Runner(2).map(time.sleep, [0, 600], '', processes=True)); os.kill(os.getpid(), 9)"
    )
    # The pipes close only once every worker has gone.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120).returncode == -9
