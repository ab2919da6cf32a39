"""Running a user's training step on a few batches."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from statistics import median
from time import perf_counter
from typing import Any

from loaders.batching.bounds import eligible_examples
from loaders.batching.collate import Batch
from loaders.batching.plan import as_planned
from loaders.batching.settings import whole_number
from loaders.batching.shapes import shapes_of
from loaders.loader import Loader
from loaders.profiling import probes
from loaders.profiling.devices import Device, device_in_use, is_out_of_memory
from loaders.profiling.result import Measurement, Profile, safe_budget, whole_epoch

_PASSES = 3  # the median passes over a first call that compiles
_MOST = 24  # batches, with those that are halved after running out of memory


def profile(loader: Loader, step: Callable[[Batch], Any], *, memory: int | None = None) -> Profile:
    """Time `step(batch)` on about 16 batches of different shapes, three times each, and fit its cost.

    Batches are the loader's dicts of NumPy arrays, and the loader keeps its position. `step` really runs, so
    profile a model that may be thrown away. `memory` is the bytes that the device has to give: by default
    what PyTorch reports. A batch that runs out of memory is noted, and tried again with half the rows.
    """
    if not isinstance(loader, Loader) or not callable(step):
        raise TypeError("profile takes a Loader, and a function that trains on one of its batches.")
    capacity = None if memory is None else whole_number("memory", memory)
    own, world_size = whole_epoch(loader)
    if not len(own):
        raise ValueError("This loader has no batches. See its `ledger` for where the examples went.")
    queue, device = probes.choose(own, world_size), None
    runs: dict[tuple[int, ...], list[tuple[float, int] | None]] = {}
    for _ in range(_PASSES):
        for probe in queue:
            seen = runs.setdefault(tuple(shapes_of(probe[0])[probe[1]].tolist()), [])
            if None in seen:
                continue
            seen.append(_run(step, loader._stream.batch_of(*probe, loader.epoch), device or Device()))
            device = device or device_in_use()
            if seen[-1] is None:
                device.recover()
                if len(queue) < _MOST and (half := probes.halved(probe)):
                    queue.append(half)
    measured = tuple(_summed_up(shape, seen) for shape, seen in runs.items())
    if device is None or all(each.seconds is None for each in measured):
        raise MemoryError("Every batch that was tried ran out of memory. Profile smaller batches.")
    found = Profile(device.name, tuple(own.lengths), measured, capacity or device.capacity())
    planned = as_planned(own)
    examples = eligible_examples(planned)
    lengths = {name: each[examples] for name, each in planned.lengths.items()}
    return replace(found, safe_max_tokens=safe_budget(found, lengths, own.batching.pad_to_multiple))


def _run(step: Callable[[Batch], Any], batch: Batch, device: Device) -> tuple[float, int] | None:
    """Seconds and peak bytes, or None if memory ran out."""
    device.reset_peak()
    start = perf_counter()
    try:
        device.wait(step(batch))
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        return None
    return max(perf_counter() - start, 1e-9), device.peak()


def _summed_up(shape: tuple[int, ...], seen: list[tuple[float, int] | None]) -> Measurement:
    done = [each for each in seen if each]
    if len(done) < len(seen):
        return Measurement(shape, None, None)
    # The last pass has the optimizer's state, and no longer a compiler's trials.
    return Measurement(shape, median(seconds for seconds, _ in done), done[-1][1] or None)
