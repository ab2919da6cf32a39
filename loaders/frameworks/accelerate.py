"""What Accelerate's own DataLoaders do after `prepare`: take a rank, move batches, and mark the last."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any

from accelerate.utils import send_to_device

from loaders.frameworks import internals

internals.require_parts("accelerate", internals.ACCELERATE)


def data_rank(accelerator: Any) -> tuple[int, int]:
    """This process's rank and the number of ranks. Processes that split one model's work share a rank."""
    if (kind := accelerator.distributed_type.value) in ("XLA", "MEGATRON_LM"):
        raise ValueError(
            f"Accelerate needs a DataLoader of its own under {kind}. Give the Loader its rank and "
            "world_size, and iterate to_torch() without preparing it."
        )
    mesh = getattr(accelerator.state, "ds_device_mesh", None) or accelerator.torch_device_mesh
    names = () if mesh is None else mesh.mesh_dim_names
    sharing = math.prod(mesh[name].size() for name in ("tp", "cp") if name in names)
    return accelerator.process_index // sharing, accelerator.num_processes // sharing


@dataclass(eq=False)
class _Progress:
    """What `accumulate` and `gather_for_metrics` read of the active DataLoader."""

    end_of_dataloader: bool = False
    #: No example is repeated to fill the last step, so there is none to cut off.
    remainder: int = 0


def delivered(accelerator: Any, batches: Iterable[Any], count: int) -> Generator[Any, None, None]:
    """The `count` batches on the accelerator's device, without reading ahead to find the last."""
    progress = _Progress()
    accelerator.gradient_state._add_dataloader(progress)
    try:
        for taken, batch in enumerate(batches, 1):
            progress.end_of_dataloader = taken == count
            if accelerator.device_placement:
                batch = send_to_device(batch, accelerator.device, non_blocking=accelerator.non_blocking)
            yield batch
    finally:
        accelerator.gradient_state._remove_dataloader(progress)
