"""Audio in a bucket, against the same files on disk."""

import io
import json
import time

import numpy as np
import pytest
import soundfile

import loaders
from loaders.io.spool import sweep
from loaders.recipe import Recipe
from tests.corpora.helpers import skip, write

BATCHING = loaders.Batching(batch_size=4)
ROWS = 24


def flac(seed, seconds=0.5):
    samples = np.random.default_rng(seed).uniform(-0.3, 0.3, int(16_000 * seconds))
    soundfile.write(out := io.BytesIO(), samples, 16_000, format="FLAC")
    return out.getvalue()


def corpus_files(rows=ROWS, start="", durations=True):
    lines = [{"audio_filepath": f"{start}wav/{n}.flac", "text": f"row {n}"} for n in range(rows)]
    lines = [line | {"duration": 0.5} if durations else line for line in lines]
    return {"train.jsonl": "\n".join(map(json.dumps, lines))} | {
        f"wav/{n}.flac": flac(n) for n in range(rows)
    }


def batches(corpus, **options):
    return [(b["index"].tolist(), b["feats"].tobytes()) for b in loaders.Loader(corpus, BATCHING, **options)]


def audio_requests(s3, address):
    return [
        int(path.rpartition("/")[2][:-5])
        for _, path, _ in s3.take_requests(address)
        if path.endswith(".flac")
    ]


def test_lengths_batches_and_checks_are_those_of_the_files_on_disk(s3, tmp_path):
    files = corpus_files(8, durations=False) | {"wav/3.flac": b"no audio"}
    local, remote = skip(write(tmp_path, files)), skip(s3.upload(files))
    assert batches(remote["train"]) == batches(local["train"])
    here, there = ([(f.code, f.line) for f in loaders.check(each).findings] for each in (local, remote))
    assert ("bad-audio", 4) in there
    assert there == here


def test_a_rank_fetches_its_own_audio_once_and_ahead_of_its_use(s3):
    corpus = loaders.load(address := s3.upload(corpus_files()))["train"]
    assert audio_requests(s3, address) == []
    loader = iter(loaders.Loader(corpus, BATCHING, rank=1, world_size=2, prefetch=0))
    own, deadline = next(loader)["index"].tolist(), time.monotonic() + 60
    fetched = audio_requests(s3, address)
    while len(fetched) < ROWS // 2 and time.monotonic() < deadline:
        time.sleep(0.01)
        fetched += audio_requests(s3, address)
    own += [row for batch in loader for row in batch["index"].tolist()]
    assert sorted(fetched + audio_requests(s3, address)) == sorted(own)
    assert len(own) == ROWS // 2


@pytest.mark.parametrize("content", [flac(99), b"short", None], ids=["alike", "shorter", "deleted"])
def test_an_object_that_is_replaced_in_mid_epoch_stops_the_job_and_then_its_recipe(
    s3, tmp_path, monkeypatch, content
):
    monkeypatch.setenv("BATCHLENS_SPOOL_GB", "0")
    dataset = loaders.load(address := s3.upload(corpus_files(12)))
    Recipe.of(dataset, BATCHING).save(recipe := tmp_path / "recipe.toml")
    last = int(loaders.plan(dataset["train"].lengths(), BATCHING).indices[-1])
    monkeypatch.setattr("loaders.batching.collate._WINDOW_BYTES", 1)
    loader = iter(loaders.Loader.from_recipe(recipe, prefetch=0))
    next(loader)
    changed = f"{address}/wav/{last}.flac"
    s3.delete(changed) if content is None else s3.put(changed, content)
    next(loader)
    with pytest.raises(loaders.DataError, match="since the data was opened") as raised:
        next(loader)
    assert raised.value.file == changed
    with pytest.raises(loaders.DataError, match="replaced or removed in its bucket"):
        loaders.Loader.from_recipe(recipe)


def test_a_manifest_s_addresses_are_fetched_only_inside_what_the_user_named(s3, tmp_path):
    address = s3.upload(corpus_files(4))
    local = write(tmp_path, {"train.jsonl": corpus_files(4, f"{address}/")["train.jsonl"]})
    assert "missing-audio" in {finding.code for finding in loaders.check(skip(local)).findings}
    assert s3.take_requests(address) == []
    assert batches(loaders.load(local, audio_root=address)["train"]) == batches(
        loaders.load(address)["train"]
    )


def test_a_forked_worker_makes_its_own_requests(s3):
    torch = pytest.importorskip("torch")
    corpus = loaders.load(s3.upload(corpus_files(8)))["train"]
    expected = batches(corpus)
    sweep(0)
    data = loaders.Loader(corpus, BATCHING).to_torch()
    loader = torch.utils.data.DataLoader(
        data, batch_size=None, num_workers=1, multiprocessing_context="fork", timeout=120
    )
    assert [(b["index"].tolist(), b["feats"].numpy().tobytes()) for b in loader] == expected
