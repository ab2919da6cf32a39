"""Batchlens: the batches you review are the batches you train on.

The names in `__all__` are the public interface, with those of `loaders.classic` and `loaders.prepare`.
Every other module is private and may change.
"""

from loaders.core import Corpus, DataError, Dataset, Field, Finding, Ledger, Vocab

__all__ = [
    "Corpus",
    "DataError",
    "Dataset",
    "Field",
    "Finding",
    "Ledger",
    "Vocab",
]
