"""Bridges from a loader to TensorFlow, PyTorch and their trainers. Only these and `hf` import any."""

from importlib.util import find_spec


def require(framework: str, extra: str | None = None) -> None:
    """Say how to get a framework that is missing. By default its extra has the same name."""
    if find_spec(framework) is None:
        raise ImportError(
            f"{framework} is not installed. Install Batchlens with its {extra or framework!r} extra."
        )
