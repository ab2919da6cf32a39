"""The same bytes and the same account, wherever the tasks run."""

import os
import signal
from dataclasses import replace

import pytest

import loaders
from loaders.demo import demo_path
from loaders.prepare import raw, speech_loaded
from tests.prepare.helpers import contents, write_chapter

TEXT = demo_path("translation")


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    monkeypatch.setattr(raw, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(speech_loaded, "_TASK_BYTES", 50_000)

    def run(kind, name, **where):
        out = tmp_path / name
        if kind in ("speech", "fbank"):
            if not (tmp_path / "raw").exists():
                for speaker in range(3):
                    write_chapter(tmp_path / f"raw/train-clean-100/{speaker}/2", [0.3, 1.1 + speaker])
            features = kind if kind == "fbank" else None
            account = loaders.prepare.speech(tmp_path / "raw", out, features=features, **where)
        elif kind == "lm":
            account = loaders.prepare.lm(demo_path("lm"), out, vocab_size=500, **where)
        else:
            options = {"vocab_type": kind, "source_vocab_size": 300, "num_shards": 3}
            account = loaders.prepare.translation(
                TEXT / "train.en", TEXT / "train.de", out, **options, **where
            )
        return contents(out), replace(account, folder=None)

    return run


@pytest.mark.parametrize("kind", ["subword", "token", "speech", "fbank", "lm"])
def test_one_core_two_cores_and_a_cluster_agree(prepare, client, kind):
    alone = prepare(kind, "one", workers=1)
    assert prepare(kind, "two", workers=2) == alone
    assert prepare(kind, "cluster", scheduler=client) == alone


def test_a_worker_killed_midway_changes_nothing(prepare, client):
    victims = [min(client.run(os.getpid).values())]

    def kill_once(label, done, total):
        if label.startswith("Encoding") and done and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    on_cluster = prepare("subword", "cluster", scheduler=client.scheduler.address, progress=kill_once)
    assert victims == []
    assert on_cluster == prepare("subword", "one", workers=1)


@pytest.mark.parametrize("kind", ["token", "speech", "fbank", "lm"])
def test_every_stage_reports_progress_to_its_end(prepare, kind):
    last = {}
    prepare(kind, "out", progress=lambda label, done, total: last.update({label: (done, total)}))
    assert len(last) > 1
    assert all(done == total > 0 for done, total in last.values())
