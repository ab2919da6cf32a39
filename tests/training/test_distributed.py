"""Two real processes. Every step is a collective call, so unequal steps would hang or fail."""

import json
import os
import sys
from pathlib import Path

import pytest

from loaders import Batching, Loader
from tests.training.helpers import indices, mixed_corpus
from tests.training.processes import free_ports, run_together, torch_ranks

COUNT = 61
BATCHING = Batching(batch_size=6, max_tokens=180, buckets=[15])


def loader_of(rank, world_size, epoch=0):
    loader = Loader(mixed_corpus(COUNT), BATCHING, 0, rank, world_size)
    loader.set_epoch(epoch)
    return loader


def gloo_rank():
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    del os.environ["WORLD_SIZE"]
    with pytest.raises(ValueError, match=r"torch\.distributed says that this job has 2 processes"):
        iter(Loader(mixed_corpus(COUNT), BATCHING))
    loader, log = loader_of(dist.get_rank(), 2), []
    for _ in range(2):
        for batch in torch.utils.data.DataLoader(loader.to_torch(), batch_size=None):
            rows = torch.tensor(len(batch["index"]))
            dist.all_reduce(rows)
            log.append((batch["index"].tolist(), int(rows)))
    dist.destroy_process_group()
    return int(os.environ["RANK"]), log


def tensorflow_rank():
    import tensorflow as tf

    strategy, log = tf.distribute.MultiWorkerMirroredStrategy(), []
    dataset = strategy.distribute_datasets_from_function(
        lambda context: loader_of(context.input_pipeline_id, context.num_input_pipelines).to_tf()
    )

    @tf.function(reduce_retracing=True)
    def step(batch):
        return strategy.reduce("SUM", strategy.run(lambda own: tf.size(own["index"]), [batch]), axis=None)

    for _ in range(2):
        for batch in dataset:
            (own,) = strategy.experimental_local_results(batch["index"])
            log.append((own.numpy().tolist(), int(step(batch))))
    return strategy.cluster_resolver.task_id, log


def assert_each_epoch_is_shared_out(folder):
    assert len(loader_of(0, 1)) % 2, "The corpus should need a split."
    logs = [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]
    for rank, log in enumerate(logs):
        assert [batch for batch, _ in log] == indices(loader_of(rank, 2)) + indices(loader_of(rank, 2, 1))
        assert sum(rows for _, rows in log) == 2 * COUNT
    assert sorted(at for log in logs for batch, _ in log for at in batch) == sorted([*range(COUNT)] * 2)


def test_two_processes_under_gloo(tmp_path):
    pytest.importorskip("torch")
    torch_ranks(2, "-m", "tests.training.test_distributed", "gloo_rank", tmp_path)
    assert_each_epoch_is_shared_out(tmp_path)


def test_two_processes_under_multi_worker_mirrored_strategy(tmp_path):
    pytest.importorskip("tensorflow")
    cluster = {"worker": [f"127.0.0.1:{port}" for port in free_ports(2)]}
    tasks = [{"cluster": cluster, "task": {"type": "worker", "index": rank}} for rank in range(2)]
    environments = [{"TF_CONFIG": json.dumps(task), "no_proxy": "127.0.0.1"} for task in tasks]
    run_together(environments, "-m", "tests.training.test_distributed", "tensorflow_rank", tmp_path)
    assert_each_epoch_is_shared_out(tmp_path)


if __name__ == "__main__":
    rank, log = globals()[sys.argv[1]]()
    Path(sys.argv[2], f"{rank}.json").write_text(json.dumps(log))
