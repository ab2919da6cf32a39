"""The knowledge-base question kind."""

from __future__ import annotations

from loaders.kinds.kbqa.check import check
from loaders.kinds.kbqa.options import Options
from loaders.kinds.kbqa.read import per_answer, read
from loaders.kinds.kind import Kind

KIND = Kind(
    name="kbqa",
    options=Options,
    read=read,
    check=check,
    transforms=lambda options: [per_answer] if options.per_answer else [],
    uncached_options=("per_answer",),
    path_options=("kb", "entities", "vocab", "tokenizer"),
    labelled=("question", "answers"),
)
