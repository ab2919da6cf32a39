"""The language-modelling kind: running text, as inputs and the targets one step later."""

from __future__ import annotations

from functools import partial

from loaders.kinds.fields import spells_unknown
from loaders.kinds.kind import Kind
from loaders.kinds.lm.options import Options
from loaders.kinds.lm.read import join_lines, read

KIND = Kind(
    name="lm",
    options=Options,
    read=read,
    transforms=lambda options: [partial(join_lines, min_length=options.min_length)],
    uncached_options=("min_length",),
    path_options=("vocab", "tokenizer"),
    text_name="text",
    trainer="Trainer",
    reserved_ids=lambda dataset, field: 1 - spells_unknown(field),
    answer="It is plain text",
)
