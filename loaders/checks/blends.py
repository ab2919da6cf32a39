"""The checks of a blend: those of each source, under that source's own review."""

from __future__ import annotations

from typing import Any

from loaders.blended import BlendedDataset
from loaders.checks.result import CheckResult
from loaders.checks.run import check


def check_source(blended: BlendedDataset, name: str, **running: Any) -> CheckResult:
    """`running` goes to `check`, as `progress` does."""
    return check(blended.sources[name], **running)
