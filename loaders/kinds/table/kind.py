"""The table kind: any columns of text, ids or lengths."""

from __future__ import annotations

from loaders.kinds.kind import Kind
from loaders.kinds.table.check import advice, check
from loaders.kinds.table.choice import Choice
from loaders.kinds.table.options import Options
from loaders.kinds.table.read import read

KIND = Kind(
    name="table",
    options=Options,
    read=read,
    choices=Choice,
    check=check,
    advice=advice,
    path_options=("tokenizer",),
    trainer="Trainer",
    answer="It is a table",
)
