"""Batchlens: the batches you review are the batches you train on.

The names in `__all__` are the public interface, with those of `loaders.classic`, `loaders.hf` and
`loaders.prepare`. Every other module is private and may change.
"""

from importlib import import_module
from types import ModuleType

from loaders.batching.plan import Plan, plan
from loaders.batching.settings import Batching
from loaders.blending import blend
from loaders.checks.result import CheckResult
from loaders.checks.run import check
from loaders.core import Corpus, DataError, Dataset, Field, Finding, Ledger, Vocab
from loaders.core.blend import Blend
from loaders.deciding import decide
from loaders.diff.run import diff
from loaders.export.copying import export
from loaders.loader import Loader
from loaders.loading import load, load_vocab
from loaders.profiling.result import Profile
from loaders.profiling.run import profile
from loaders.tokenizers.vocab_files import save_vocab

__all__ = [
    "Batching",
    "Blend",
    "CheckResult",
    "Corpus",
    "DataError",
    "Dataset",
    "Field",
    "Finding",
    "Ledger",
    "Loader",
    "Plan",
    "Profile",
    "Vocab",
    "blend",
    "check",
    "decide",
    "diff",
    "export",
    "load",
    "load_vocab",
    "plan",
    "prepare",
    "profile",
    "save_vocab",
]


def __getattr__(name: str) -> ModuleType:
    """Two modules are imported at their first use: `hf` loads Transformers, and `prepare` detection."""
    if name in ("hf", "prepare"):
        return import_module(f"loaders.{name}")
    raise AttributeError(f"module 'loaders' has no attribute {name!r}")
