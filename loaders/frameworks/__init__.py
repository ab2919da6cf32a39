"""Bridges from a loader to TensorFlow and PyTorch: the only modules that import either."""

from importlib.util import find_spec


def require(framework: str) -> None:
    """Say how to get a framework that is missing. Each has an extra of its own name."""
    if find_spec(framework) is None:
        raise ImportError(f"{framework} is not installed. Install Batchlens with its {framework!r} extra.")
