"""A loader's state in a Transformers checkpoint."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from transformers import TrainerState
from transformers.trainer import TRAINER_STATE_NAME

from loaders.io.atomic import write_atomic
from loaders.loader import Loader

_STATE_FILE = "loader_state.json"


def save(loader: Loader, args: Any, checkpoint: str) -> None:
    saved = {**_step_size(args), "loader": loader.state_dict()}
    write_atomic(Path(checkpoint, _STATE_FILE), json.dumps(saved))


def restore(loader: Loader, args: Any, checkpoint: str, steps: int) -> None:
    """Move a loader of `steps` batches an epoch to where the Trainer goes on, or say why it cannot."""
    remedy = "or set ignore_data_skip=True to begin at the start of an epoch."
    if not (file := Path(checkpoint, _STATE_FILE)).exists():
        raise ValueError(
            f"{checkpoint} has no {_STATE_FILE}, so the batches that it was trained on are unknown. "
            f"Resume from a full checkpoint of this Trainer, {remedy}"
        )
    saved = json.loads(file.read_text("utf-8"))
    for name, value in _step_size(args).items():
        if saved[name] != value:
            raise ValueError(
                f"The Trainer finds its place by counting steps, so {name} must stay {saved[name]} as in "
                f"{checkpoint}, not {value}. Restore it, {remedy}"
            )
    # Loading refuses other data or settings. The position must be the one that the Trainer works out.
    loader.load_state_dict(saved["loader"])
    done = TrainerState.load_from_json(str(Path(checkpoint, TRAINER_STATE_NAME))).global_step
    accumulated = args.gradient_accumulation_steps
    epoch, updates = divmod(done, -(-steps // accumulated))
    loader.seek(epoch * steps + updates * accumulated)


def _step_size(args: Any) -> dict[str, int]:
    return {name: getattr(args, name) for name in ("world_size", "gradient_accumulation_steps")}
