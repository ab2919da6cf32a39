"""A loader kept in step with Lightning's `Trainer`, which counts epochs and batches itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from loaders.batching import resume
from loaders.batching.cursor import Cursor, Position
from loaders.batching.stream import RankBatches


def data_rank(trainer: Any) -> tuple[int, int]:
    """This process's rank and the number of ranks, as the strategy would tell a sampler."""
    shares = trainer.distributed_sampler_kwargs or {}
    return shares.get("rank", 0), shares.get("num_replicas", 1)


def check_resume(stream: RankBatches, position: Position, state: Mapping[str, Any]) -> None:
    inside = position != Position(position.epoch) and not resume.has_ended(stream, position)
    if inside and state["world_size"] != stream.world_size:
        raise ValueError(
            f"Lightning counts an epoch's batches itself, so an epoch begun with world_size="
            f"{state['world_size']} cannot go on with world_size={stream.world_size}. Resume on as many "
            "ranks as before, or from a checkpoint at the end of an epoch."
        )


@dataclass
class Epochs:
    """Chooses the loader's epoch from Lightning's, which is all that an end-of-epoch checkpoint restores."""

    #: How far Lightning's count runs ahead. It counts an epoch that `max_steps` cut short, and its rest too.
    lead: int = 0

    def begin(self, trainer: Any, stream: RankBatches, cursor: Cursor) -> None:
        if cursor.locate is not None:
            cursor.move(_resume_point(trainer, stream, cursor))
            self.lead = trainer.current_epoch - cursor.origin.epoch
        elif not trainer.global_step:
            self.lead = 0
        resume.set_epoch(cursor, max(trainer.current_epoch - self.lead, 0))


def _resume_point(trainer: Any, stream: RankBatches, cursor: Cursor) -> Position:
    saved, done = cursor.origin, trainer.fit_loop.epoch_loop.batch_progress.current.ready
    if not done and resume.has_ended(stream, saved):
        return Position(saved.epoch + 1)
    if trainer.ckpt_path is None:
        return saved
    if not done and saved.step and (saved.step > 1 or trainer.current_epoch > saved.epoch):
        # `limit_train_batches` ended that epoch early.
        return Position(saved.epoch + 1)
    # A checkpoint taken on an exception holds a batch that was handed over but not trained on.
    return replace(saved, step=min(saved.step, done))
