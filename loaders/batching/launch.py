"""Whether this process is one of several in a training job, as its launcher tells."""

from __future__ import annotations

import json
import os
import sys

#: Where torchrun, srun, Open MPI and MPICH put the number of processes.
_SIZES = ("WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE")


def torch_rank() -> tuple[int, int] | None:
    """This process's rank and the number of ranks, once `torch.distributed` has been set up."""
    dist = sys.modules.get("torch.distributed")
    if dist is not None and dist.is_available() and dist.is_initialized():
        return dist.get_rank(), dist.get_world_size()
    return None


def torchrun_rank() -> tuple[int, int] | None:
    """The same from the variables that torchrun sets."""
    rank, size = _number("RANK"), _number("WORLD_SIZE")
    return None if rank is None or size is None else (rank, size)


def require_single_process() -> None:
    """Stop a loader that has no rank from giving all the data to each of several processes."""
    for teller, count in _process_counts().items():
        if count > 1:
            raise ValueError(
                f"{teller} says that this job has {count:,} processes, but the loader was given no rank, so "
                "each would train on all the data. Pass this process's rank and world_size. To read all "
                "the data in this process, pass rank=0, world_size=1."
            )


def _process_counts() -> dict[str, int]:
    if joined := torch_rank():
        return {"torch.distributed": joined[1]}
    cluster = json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster", {})
    counts = {name: _number(name) or 1 for name in _SIZES}
    return counts | {"TF_CONFIG": len(cluster.get("chief", ())) + len(cluster.get("worker", ()))}


def _number(variable: str) -> int | None:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else None
