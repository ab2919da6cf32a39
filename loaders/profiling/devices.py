"""The device that a training step runs on, through whichever framework the user has imported."""

from __future__ import annotations

import gc
import re
import sys
from contextlib import suppress
from typing import Any

_OUT_OF_MEMORY = re.compile(r"out ?of ?memory|resource_?exhausted|can't allocate memory", re.IGNORECASE)


class Device:
    """One that reports no memory, such as the CPU."""

    name = "CPU"

    def wait(self, result: Any) -> None:
        """Return once the step that gave `result` has really ended."""
        if jax := sys.modules.get("jax"):
            jax.block_until_ready(result)
        if (torch := sys.modules.get("torch")) and torch.backends.mps.is_available():
            torch.mps.synchronize()

    def reset_peak(self) -> None:
        """Count peak memory from now."""

    def peak(self) -> int:
        """The most bytes in use since `reset_peak`, or 0 if that is not told."""
        return 0

    def capacity(self) -> int | None:
        """The bytes that this process can have."""
        return None

    def recover(self) -> None:
        """Free what a step that ran out of memory has left."""
        gc.collect()


class _Cuda(Device):
    def __init__(self, cuda: Any) -> None:
        self._cuda, self.name = cuda, cuda.get_device_name()

    def wait(self, result: Any) -> None:
        self._cuda.synchronize()

    def reset_peak(self) -> None:
        self._cuda.reset_peak_memory_stats()

    def peak(self) -> int:
        return int(self._cuda.max_memory_allocated())

    def capacity(self) -> int:
        free, _ = self._cuda.mem_get_info()
        return int(free + self._cuda.memory_reserved())

    def recover(self) -> None:
        super().recover()
        self._cuda.empty_cache()


class _TensorFlow(Device):
    def __init__(self, tf: Any) -> None:
        self._tf, self.name = tf, "GPU:0" if tf.config.list_logical_devices("GPU") else "CPU:0"

    def wait(self, result: Any) -> None:
        self._tf.test.experimental.sync_devices()

    def reset_peak(self) -> None:
        self._tf.config.experimental.reset_memory_stats(self.name)

    def peak(self) -> int:
        return int(self._tf.config.experimental.get_memory_info(self.name)["peak"])


def device_in_use() -> Device:
    """Call this after a step: the framework that has allocated memory by then is the one that trains."""
    torch, tf = sys.modules.get("torch"), sys.modules.get("tensorflow")
    if torch and torch.cuda.is_available() and torch.cuda.max_memory_allocated():
        return _Cuda(torch.cuda)
    # TensorFlow refuses for a device whose allocator keeps no statistics.
    with suppress(ValueError):
        if tf and (device := _TensorFlow(tf)).peak():
            device.reset_peak()
            return device
    return Device()


def is_out_of_memory(error: Exception) -> bool:
    """PyTorch, TensorFlow and JAX each have an error of their own, and say it in its name or its text."""
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"))
