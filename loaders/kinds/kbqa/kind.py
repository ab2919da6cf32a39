"""The knowledge-base question kind."""

from __future__ import annotations

import pyarrow.compute as pc

from loaders.core import Dataset, Field
from loaders.kinds.fields import spells_unknown
from loaders.kinds.kbqa.check import check
from loaders.kinds.kbqa.options import Options
from loaders.kinds.kbqa.read import per_answer, read
from loaders.kinds.kind import Kind


def _reserved_ids(dataset: Dataset, field: Field) -> int:
    """Without a tokenizer, one vocabulary holds the entities and relations too."""
    if "tokenizer" in dataset.options:
        return 2 - spells_unknown(field)
    return len(dataset.tables["entities"]) + len(pc.unique(dataset.tables["kb"]["relation"])) + 1


KIND = Kind(
    name="kbqa",
    options=Options,
    read=read,
    check=check,
    transforms=lambda options: [per_answer] if options.per_answer else [],
    uncached_options=("per_answer",),
    path_options=("kb", "entities", "vocab", "tokenizer"),
    labelled=("question", "answers"),
    reserved_ids=_reserved_ids,
    answer="These are knowledge-base questions",
)
