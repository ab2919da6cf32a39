"""Small jobs under Accelerate and Lightning. Each runs on any number of ranks, and gives what it saw."""

import warnings
from contextlib import suppress
from itertools import islice

import lightning
import torch
from accelerate import Accelerator
from lightning.pytorch.callbacks import ModelCheckpoint, OnExceptionCheckpoint
from torch.utils.data import DataLoader

from loaders import Batching, Loader
from tests.training.helpers import indices, mixed_corpus

EPOCHS = 3


def loader_of(rank=0, world_size=1, epoch=0):
    loader = Loader(mixed_corpus(), Batching(max_tokens=300, buckets=[15]), 0, rank, world_size)
    loader.set_epoch(epoch)
    return loader


def unbroken(rank, world_size):
    """What a plain loop over a loader with this rank gives."""
    return [batch for epoch in range(EPOCHS) for batch in indices(loader_of(rank, world_size, epoch))]


def refusal(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except (TypeError, ValueError) as error:
        return str(error)
    return None


def advice(call):
    """The warnings of `call` that name `to_dataloader`. A framework may fail on the route after that."""
    with warnings.catch_warnings(record=True) as caught, suppress(TypeError):
        warnings.simplefilter("always")
        call()
    return sorted({str(each.message) for each in caught if "to_dataloader" in str(each.message)})


def released_routes():
    loader = loader_of()
    fixed = Loader(loader.corpus, Batching(batch_size=10, fixed_shapes=True), rank=0, world_size=1)
    return {
        "to_torch()": DataLoader(fixed.to_torch(), batch_size=None),
        "batch_sampler()": DataLoader(range(200), batch_sampler=loader.batch_sampler()),
    }


def accelerated(folder, load=None, saves=(), **options):
    """Trains with dropout and accumulation, saving after the steps in `saves`."""
    accelerator, loader = Accelerator(cpu=True, gradient_accumulation_steps=5), loader_of()
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))
    batches = loader.to_dataloader(**options)
    log = {"unprepared": len(batches), "batches": [], "synced": [], "states": []}
    model, optimizer, batches = accelerator.prepare(model, torch.optim.SGD(model.parameters(), 0.01), batches)
    if load is not None:
        accelerator.load_state(folder / f"step-{load}")
    for _ in range(loader.epoch, EPOCHS):
        for batch in batches:
            with accelerator.accumulate(model):
                accelerator.backward(model(batch["tokens_length"][:, None] / 30).square().mean())
                optimizer.step()
                optimizer.zero_grad()
            log["batches"] += indices([batch])
            log["synced"].append(accelerator.sync_gradients)
            log["states"].append([each.state_dict()["step"] for each in (loader, batches)])
            if (step := len(log["batches"])) in saves:
                accelerator.save_state(folder / f"step-{step}")
                accelerator.wait_for_everyone()
    return log | {"length": len(batches), "weights": next(model.parameters()).flatten().tolist()}


def accelerate_jobs(folder):
    accelerator = Accelerator(cpu=True)
    rank, world_size = accelerator.process_index, accelerator.num_processes
    steps = len(loader_of(rank, world_size))
    saves = [5, steps, steps + 5]
    log = {
        "whole": accelerated(folder, saves=saves),
        "resumed": [(step, accelerated(folder, load=step)) for step in saves],
        "workers": accelerated(folder, load=5, num_workers=1),
        "ranked": indices(accelerator.prepare(loader_of(rank, world_size).to_dataloader())),
        "wrong rank": refusal(accelerator.prepare, loader_of(0, 3).to_dataloader()),
    }
    skipping = accelerator.skip_first_batches(accelerator.prepare(loader_of().to_dataloader()), 2)
    log["skipping"] = refusal(list, skipping)

    early, sought, other = loader_of(), loader_of(), loader_of()
    early.load_state_dict(loader_of(rank, world_size).state_dict(steps=steps - 1))
    sought.seek(steps + 2)
    other.load_state_dict(loader_of(0, 3).state_dict(steps=2))
    for name, loader in {"early": early, "sought": sought, "other ranks": other}.items():
        log[name] = indices(accelerator.prepare(loader.to_dataloader()))

    log["gathered"] = [
        at
        for batch in accelerator.prepare(loader_of().to_dataloader())
        for at in accelerator.gather_for_metrics(batch["index"].tolist(), use_gather_object=True)
    ]
    log["advice"] = {
        name: advice(lambda batches=batches: list(islice(accelerator.prepare(batches), 2)))
        for name, batches in released_routes().items()
    }
    share = DataLoader(range(200), batch_sampler=loader_of(rank, world_size).batch_sampler())
    with warnings.catch_warnings(action="ignore"):
        log["dealt twice"] = refusal(lambda: list(accelerator.prepare(share)))
    return log


class Recorder(lightning.LightningModule):
    def __init__(self, fails_at=None):
        super().__init__()
        self.layer, self.fails_at = torch.nn.Linear(1, 1), fails_at
        self.trained, self.validated = [], []

    def training_step(self, batch):
        if len(self.trained) == self.fails_at:
            raise InterruptedError
        self.trained += indices([batch])
        return self.layer(torch.ones(1)).square().sum()

    def validation_step(self, batch):
        self.validated += indices([batch])

    def predict_step(self, batch):
        return batch["index"].tolist()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


class Reloaded(lightning.LightningDataModule):
    """Lightning patches the DataLoader class while it calls these."""

    def train_dataloader(self):
        return loader_of().to_dataloader()

    predict_dataloader = train_dataloader


def lightning_trainer(world_size, callbacks=(), **options):
    return lightning.Trainer(
        accelerator="cpu",
        devices=world_size,
        strategy="ddp" if world_size > 1 else "auto",
        callbacks=list(callbacks),
        enable_checkpointing=bool(callbacks),
        **dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary"], False),
        **({} if "max_steps" in options else {"max_epochs": EPOCHS}) | options,
    )


def fitted(world_size, checkpoint=None, validate=False, **options):
    """The same loader serves training and validation, which must not move it."""
    model, loader, trainer = Recorder(), loader_of(), lightning_trainer(world_size, **options)
    trainer.fit(
        model, loader.to_dataloader(), loader.to_dataloader() if validate else None, ckpt_path=checkpoint
    )
    return model, trainer


def lightning_jobs(folder, world_size):
    steps = len(loader_of(0, world_size))

    def saver(name, **when):
        return ModelCheckpoint(folder, name + "{step}", save_top_k=-1, auto_insert_metric_name=False, **when)

    def resumed(name, **options):
        return fitted(world_size, folder / f"{name}.ckpt", **options)[0].trained

    savers = [saver("step", every_n_train_steps=1), saver("epoch", save_on_train_epoch_end=True)]
    savers.append(saver("valid", every_n_epochs=1, save_on_train_epoch_end=False, monitor="step"))
    model, trainer = fitted(world_size, validate=True, callbacks=savers, num_sanity_val_steps=0)
    log = {"whole": model.trained, "validated": model.validated, "length": trainer.num_training_batches}
    log["predicted"] = trainer.predict(model, Reloaded())
    lightning_trainer(world_size, reload_dataloaders_every_n_epochs=1).fit(model := Recorder(), Reloaded())
    log["reloaded"] = model.trained

    points = [("step", 5), ("step", steps), ("step", steps + 5), ("epoch", steps), ("valid", 2 * steps)]
    log["resumed"] = [
        (f"{name} {options}", step, resumed(f"{name}{step}", **options))
        for name, step in points
        for options in ({"validate": name == "valid"}, {"max_steps": EPOCHS * steps, "validate": True})
    ]
    for step in (5, steps):
        fitted(world_size, max_steps=step)[1].save_checkpoint(folder / "stopped.ckpt")
        log["resumed"].append(("stopped", step, resumed("stopped", max_steps=EPOCHS * steps)))
    log["limited"] = fitted(world_size, limit_train_batches=2)[0].trained

    if world_size == 1:
        for step in (5, steps - 1, steps):
            failing = lightning_trainer(1, [OnExceptionCheckpoint(folder, f"failed{step}")])
            with suppress(InterruptedError):
                failing.fit(Recorder(fails_at=step), loader_of().to_dataloader())
            log["resumed"].append(("failed", step, resumed(f"failed{step}")))

    def fit(batches, **options):
        lightning_trainer(world_size, max_steps=1, **options).fit(Recorder(), batches)

    log["wrong rank"] = refusal(fit, loader_of(0, 3).to_dataloader())
    log["advice"] = {
        "to_torch()": advice(lambda: fit(DataLoader(loader_of().to_torch(), batch_size=None))),
        "a Loader": advice(lambda: fit(loader_of())),
        "to_dataloader()": advice(lambda: fit(loader_of().to_dataloader())),
    }
    examples = [{"index": at} for at in range(200)]
    sampled = DataLoader(examples, batch_sampler=loader_of().batch_sampler())
    log["advice"]["batch_sampler()"] = advice(lambda: fit(sampled, use_distributed_sampler=False))
    return log
