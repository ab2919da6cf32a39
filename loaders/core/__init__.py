"""The one data model that every corpus kind is read into. Imports nothing else of ours."""

from loaders.core.corpus import Corpus
from loaders.core.dataset import Dataset
from loaders.core.field import Field
from loaders.core.finding import DataError, Finding, Question, Severity
from loaders.core.ledger import Ledger, TokenLedger
from loaders.core.origin import Origin
from loaders.core.vocab import Vocab

__all__ = [
    "Corpus",
    "DataError",
    "Dataset",
    "Field",
    "Finding",
    "Ledger",
    "Origin",
    "Question",
    "Severity",
    "TokenLedger",
    "Vocab",
]
