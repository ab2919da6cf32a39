"""The private parts of Accelerate and Lightning that the bridges use, for want of public ones.

Each is looked for in the installed version. Without that, a version that has renamed one could leave a loader
on the wrong rank or epoch, and say nothing.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from inspect import unwrap
from operator import attrgetter

LIGHTNING = ("lightning.pytorch", "pytorch_lightning")

#: By `module:attribute`, the names that its code must use.
Parts = Mapping[str, tuple[str, ...]]

ACCELERATE: Parts = {
    "accelerator:Accelerator.prepare_data_loader": ("_is_accelerate_prepared",),
    "checkpointing:save_accelerator_state": ("use_stateful_dataloader",),
    "checkpointing:load_accelerator_state": ("use_stateful_dataloader",),
    "data_loader:DataLoaderShard.__iter__": (),
    "state:GradientState._add_dataloader": (),
    "state:GradientState._remove_dataloader": (),
    "state:GradientState.end_of_dataloader.fget": ("active_dataloader", "end_of_dataloader"),
    "state:GradientState.remainder.fget": ("active_dataloader", "remainder"),
}
TRANSFORMERS: Parts = {
    "trainer:Trainer.get_resumed_dataloader": (),
    "trainer:Trainer.get_batch_samples": (),
    "trainer:Trainer.training_step": ("loss_is_scaled_for_ga",),
    "trainer:Trainer.evaluation_loop": ("gather_function",),
    "trainer_utils:has_length": (),
}
_LIGHTNING_TRAINER: Parts = {
    "trainer.trainer:Trainer.fit": (),
    "loops.fit_loop:_FitLoop.__init__": ("epoch_loop",),
    "loops.fit_loop:_set_sampler_epoch": (),
    "loops.training_epoch_loop:_TrainingEpochLoop.batch_idx.fget": ("batch_progress", "current", "ready"),
    "utilities.combined_loader:CombinedLoader.__iter__": (),
}


def require_parts(package: str, parts: Parts) -> None:
    for part, names in parts.items():
        module, attribute = part.split(":")
        try:
            code = unwrap(attrgetter(attribute)(import_module(f"{package}.{module}"))).__code__
            missing = [name for name in names if name not in (*code.co_names, *code.co_consts)]
        except (ImportError, AttributeError):
            missing = [attribute]
        if missing:
            top = import_module(package.partition(".")[0])
            raise ImportError(
                f"Batchlens does not work with {top.__name__} {top.__version__}, which lacks {missing[0]} in "
                f"{package}.{module}. Install a version that docs/training.md lists, or upgrade Batchlens."
            )


def require_lightning_parts() -> None:
    """Of each Lightning that the program has imported. A bridge never imports one itself."""
    for package in filter(sys.modules.__contains__, LIGHTNING):
        _require_trainer_parts(package)


@cache
def _require_trainer_parts(package: str) -> None:
    require_parts(package, _LIGHTNING_TRAINER)
