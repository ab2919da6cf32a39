"""Accelerate, Lightning and Transformers' Trainer themselves, in one process and in two on loopback.

Importing them takes longer than the jobs do, so each number of ranks is started once and logs them all.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

for package in ("accelerate", "lightning", "transformers"):
    pytest.importorskip(package)

from tests.training import hf_jobs, wrapped_jobs  # noqa: E402
from tests.training.helpers import indices  # noqa: E402
from tests.training.processes import torch_ranks  # noqa: E402
from tests.training.wrapped_jobs import EPOCHS, loader_of, unbroken  # noqa: E402


def run_jobs(folder, world_size):
    log = {}
    if world_size > 1:
        import torch.distributed as dist

        dist.init_process_group("gloo")
        log["plain"] = indices(loader_of().to_dataloader())
    log["accelerate"] = wrapped_jobs.accelerate_jobs(folder / "accelerate")
    log["hf"] = hf_jobs.hf_jobs(folder / "hf")
    log["lightning"] = wrapped_jobs.lightning_jobs(folder / "lightning", world_size)
    return json.dumps(log)


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    torch_ranks(2, "-m", "tests.training.test_trainers", folder)
    return folder


@pytest.fixture(scope="module", params=["one rank", "two ranks"])
def logs(request, tmp_path_factory):
    if request.param == "one rank":
        return [json.loads(run_jobs(tmp_path_factory.mktemp("one"), 1))]
    folder = request.getfixturevalue("two_ranks")
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


def ranks_of(logs, framework):
    """Each rank's log, and the batches that it should have had."""
    return [(log[framework], unbroken(rank, len(logs))) for rank, log in enumerate(logs)]


def flat(batches):
    return [at for batch in batches for at in batch]


def assert_three_orders_of_every_example(runs, count=200):
    steps = len(runs[0]) // EPOCHS
    epochs = [flat(flat(run[at : at + steps] for run in runs)) for at in range(0, EPOCHS * steps, steps)]
    assert [sorted(epoch) for epoch in epochs] == [list(range(count))] * EPOCHS
    assert len(set(map(tuple, epochs))) == EPOCHS


def test_a_loader_without_a_rank_takes_that_of_the_process_group(two_ranks):
    for rank in range(2):
        assert json.loads((two_ranks / f"{rank}.json").read_text())["plain"] == indices(loader_of(rank, 2))


def test_accelerate_gives_each_example_once_in_a_new_order_each_epoch(logs):
    assert_three_orders_of_every_example([log["accelerate"]["whole"]["batches"] for log in logs])
    for log, expected in ranks_of(logs, "accelerate"):
        assert log["whole"]["batches"] == expected
        assert log["ranked"] == expected[: log["whole"]["length"]]
        assert sorted(log["gathered"]) == list(range(200))


def test_accelerate_knows_the_length_before_and_after_prepare(logs):
    for log, expected in ranks_of(logs, "accelerate"):
        assert (log["whole"]["unprepared"], log["whole"]["length"]) == (
            len(loader_of()),
            len(expected) / EPOCHS,
        )


def test_under_accelerate_a_state_counts_the_steps_taken_and_the_last_step_syncs(logs):
    for log, _ in ranks_of(logs, "accelerate"):
        steps = range(1, log["whole"]["length"] + 1)
        assert steps[-1] % 5, "An epoch should end inside an accumulation."
        assert log["whole"]["states"] == [[step, step] for step in steps] * EPOCHS
        assert log["whole"]["synced"] == [step % 5 == 0 or step == steps[-1] for step in steps] * EPOCHS


def test_accelerate_resumes_from_its_own_checkpoint(logs):
    for log, expected in ranks_of(logs, "accelerate"):
        for step, resumed in [*log["resumed"], (5, log["workers"])]:
            assert resumed["batches"] == expected[step:]
            assert resumed["weights"] == log["whole"]["weights"]


def test_a_resume_point_set_before_prepare_holds_for_the_ranks_after_it(logs):
    for log, expected in ranks_of(logs, "accelerate"):
        steps = log["whole"]["length"]
        assert (log["early"], log["sought"]) == (expected[steps - 1 : steps], expected[steps + 2 : 2 * steps])
    before = [batch for rank in range(3) for batch in indices(loader_of(rank, 3))[:2]]
    assert sorted(flat(before + flat(log["accelerate"]["other ranks"] for log in logs))) == list(range(200))


def test_accelerate_goes_on_inside_an_epoch_on_fewer_ranks(two_ranks):
    before = flat(flat(unbroken(rank, 2)[:5] for rank in range(2)))
    after = flat(wrapped_jobs.accelerated(two_ranks / "accelerate", load=5)["batches"])
    assert sorted(before + after[: 200 - len(before)]) == list(range(200))
    assert after[200 - len(before) :] == flat(unbroken(0, 1))[200:]


def test_lightning_gives_each_example_once_in_a_new_order_each_epoch(logs):
    assert_three_orders_of_every_example([log["lightning"]["whole"] for log in logs])
    for log, expected in ranks_of(logs, "lightning"):
        steps = log["length"]
        assert log["whole"] == log["validated"] == log["reloaded"] == expected
        assert log["predicted"] == expected[:steps]
        assert log["limited"] == flat(expected[at : at + 2] for at in range(0, EPOCHS * steps, steps))


def test_lightning_resumes_from_its_own_checkpoints(logs):
    for log, expected in ranks_of(logs, "lightning"):
        assert [(name, step) for name, step, batches in log["resumed"] if batches != expected[step:]] == []


def test_lightnings_checkpoint_after_5_steps_says_5(two_ranks):
    saved = wrapped_jobs.torch.load(two_ranks / "lightning/step5.ckpt")
    assert [state["step"] for state in saved["loops"]["fit_loop"]["state_dict"]["combined_loader"]] == [5]


def test_lightning_changes_its_number_of_ranks_between_epochs_only(two_ranks):
    steps = len(loader_of(0, 2))
    with pytest.raises(ValueError, match="begun with world_size=2 cannot go on with world_size=1"):
        wrapped_jobs.fitted(1, two_ranks / "lightning/step5.ckpt")
    model, _ = wrapped_jobs.fitted(1, two_ranks / f"lightning/epoch{steps}.ckpt")
    assert model.trained == unbroken(0, 1)[len(loader_of()) :]


def test_what_cannot_be_right_is_refused_by_name(logs):
    for rank, log in enumerate(logs):
        for name in ("Accelerate", "Lightning"):
            said = f"world_size=3, but {name} runs this process as rank {rank} of {len(logs)}"
            assert said in log[name.lower()]["wrong rank"]
        assert "as skip_first_batches does" in log["accelerate"]["skipping"]


def test_the_released_routes_warn_and_name_to_dataloader(logs):
    for log in logs:
        assert log["lightning"]["advice"].pop("to_dataloader()") == []
        for name in ("Accelerate", "Lightning"):
            for route, (message,) in log[name.lower()]["advice"].items():
                assert message.startswith(f"{name} is reading {route}")


def test_a_ranks_share_is_not_dealt_out_again(logs):
    for log in logs:
        assert ("one rank's share already" in str(log["accelerate"]["dealt twice"])) == (len(logs) > 1)


@pytest.mark.filterwarnings("ignore:Accelerate is reading")
def test_to_torch_under_accelerate_counts_no_batch_that_is_held_back():
    loader = loader_of()
    batches = wrapped_jobs.DataLoader(loader.to_torch(), batch_size=None)
    states = [loader.state_dict()["step"] for _ in wrapped_jobs.Accelerator(cpu=True).prepare(batches)]
    assert states == list(range(1, len(loader) + 1))


@pytest.mark.parametrize("placed", [True, False])
def test_prepared_batches_go_to_the_accelerators_device(monkeypatch, placed):
    accelerator = wrapped_jobs.Accelerator(cpu=True, device_placement=placed)
    monkeypatch.setattr(type(accelerator), "device", wrapped_jobs.torch.device("meta"))
    batch = next(iter(accelerator.prepare(loader_of().to_dataloader())))
    assert {values.device.type for values in batch.values()} == {"meta" if placed else "cpu"}


@pytest.mark.parametrize("name", hf_jobs.TRAININGS)
def test_the_trainers_losses_and_weights_equal_those_of_one_example_at_a_time(logs, name):
    for log in logs:
        np.testing.assert_allclose(*log["hf"][name], atol=2e-5, equal_nan=False)


@pytest.mark.parametrize("trainer", hf_jobs.RESUMED)
def test_the_model_is_given_the_loaders_rows_in_a_new_order_each_epoch(logs, trainer):
    _, kind, batching = hf_jobs.RESUMED[trainer]
    corpus, runs = hf_jobs.corpus_of(kind, 70), []
    for rank, log in enumerate(logs):
        loader, batches = hf_jobs.Loader(corpus, batching, 0, rank, len(logs)), []
        for epoch in range(EPOCHS):
            loader.set_epoch(epoch)
            batches += loader
        reads = next(iter(corpus.fields))
        assert log["hf"][trainer]["whole"]["batches"] == [batch[reads].tolist() for batch in batches]
        runs.append([batch["index"][batch["index"] >= 0].tolist() for batch in batches])
    assert_three_orders_of_every_example(runs, 70)


@pytest.mark.parametrize("trainer", hf_jobs.RESUMED)
def test_the_trainer_resumes_from_its_own_checkpoint(logs, trainer):
    for log in logs:
        whole, resumed, state = log["hf"][trainer].values()
        assert state["step"] == 4, "Two optimizer steps of two batches."
        steps, updates = len(whole["batches"]) // 3, whole["updates"] // 3
        for update, run in resumed:
            assert run["batches"] == whole["batches"][update // updates * steps + update % updates * 2 :]
            assert run["weights"] == whole["weights"]


def test_the_trainer_refuses_a_checkpoint_that_it_cannot_go_on_from(two_ranks, tmp_path):
    loader = hf_jobs.Loader(hf_jobs.corpus_of("chat", 70), hf_jobs.PACKED)
    trainer = hf_jobs.trainer_of(tmp_path, hf_jobs.model_of("gpt2"), loader, gradient_accumulation_steps=2)
    with pytest.raises(ValueError, match=r"world_size must stay 2 as in .*, not 1"):
        trainer.train(str(two_ranks / "hf/Trainer/checkpoint-1"))


def test_predictions_have_a_row_for_each_example_in_the_corpus_order(logs):
    targets = [example["target"].tolist() for example in hf_jobs.corpus_of("translation", 19)]
    for log in logs:
        found = log["hf"]["predictions"]
        assert (found["rows"], found["labels"]) == (19, targets)
        assert found["generated"][0] == found["generated"][1]
        assert found["losses"][0] == pytest.approx(found["losses"][1], abs=1e-5)


if __name__ == "__main__":
    logged = run_jobs(Path(sys.argv[1]), 2)
    Path(sys.argv[1], f"{os.environ['RANK']}.json").write_text(logged)
