"""Which training framework is calling, read from the stack.

Accelerate and Lightning tell a DataLoader neither its rank nor its device: they rebuild it, or leave it
alone. Rebuilding deals out batches that a loader has dealt already, so a loader asks the caller instead.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from loaders.batching.stream import RankBatches
from loaders.core.phrases import warn
from loaders.frameworks.internals import LIGHTNING, require_lightning_parts

#: The modules and functions through which each framework reads a DataLoader.
_READERS = {
    "accelerate.data_loader": "Accelerate",
    "transformers.trainer:get_batch_samples": "Transformers' Trainer",
    "transformers.trainer_utils:has_length": "Transformers' Trainer",
    **{f"{package}.utilities.combined_loader": "Lightning" for package in LIGHTNING},
}


def accelerator() -> Any:
    """The `Accelerator` whose method is running, or None."""
    return _running("accelerate.accelerator")


def lightning_trainer() -> Any:
    """Lightning's `Trainer` whose method is running, or None."""
    require_lightning_parts()
    return _running(*(f"{package}.trainer.trainer" for package in LIGHTNING))


def accelerate_processes() -> int:
    """The number of processes once an `Accelerator` has been made, and 0 before."""
    state = sys.modules.get("accelerate.state")
    if state is None or not state.is_initialized():
        return 0
    # The import checks the version, also of one that would call no hook of ours.
    import loaders.frameworks.accelerate  # noqa: F401

    return int(state.AcceleratorState().num_processes)


def is_setting_sampler_epoch() -> bool:
    """Whether Lightning or Fabric is handing its own count of epochs to a sampler."""
    return any(frame.f_code.co_name == "_set_sampler_epoch" for frame in _frames())


def check_reader(route: str, stream: RankBatches) -> str | None:
    """Before `route` hands out batches: stop if ranks would miss or repeat examples.

    Gives the name of the framework that is reading, if one is that counts ranks and epochs itself.
    """
    advice = "Use loader.to_dataloader(), or loaders.hf.Trainer with Transformers."
    name = _reader()
    if name not in (None, "Lightning") and accelerate_processes() > 1 and stream.world_size > 1:
        raise ValueError(
            f"{name} deals the batches of {route} out again, although they are one rank's share already, "
            f"so most examples would never be seen. {advice}"
        )
    if name is not None:
        warn(
            f"{name} is reading {route}, which knows nothing of its ranks and checkpoints. {advice}",
            stacklevel=2,
        )
    stream.require_rank()
    return name


def _reader() -> str | None:
    for frame in _frames():
        module = frame.f_globals.get("__name__", "")
        if name := _READERS.get(module) or _READERS.get(f"{module}:{frame.f_code.co_name}"):
            return name
    return None


def _running(*modules: str) -> Any:
    for frame in _frames():
        if frame.f_globals.get("__name__") in modules and "self" in frame.f_code.co_varnames:
            return frame.f_locals["self"]
    return None


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back
