"""The language-modelling kind: running text, as inputs and the targets one step later."""

from __future__ import annotations

from loaders.kinds.fields import spells_unknown
from loaders.kinds.kind import Kind
from loaders.kinds.lm.choice import TextColumn
from loaders.kinds.lm.options import Options
from loaders.kinds.lm.read import read
from loaders.kinds.lm.transforms import transforms

KIND = Kind(
    name="lm",
    options=Options,
    read=read,
    choices=TextColumn | None,
    transforms=transforms,
    uncached_options=("min_length", "window"),
    path_options=("vocab", "tokenizer"),
    text_name="text",
    reads_one_column=True,
    trainer="Trainer",
    reserved_ids=lambda dataset, field: 1 - spells_unknown(field),
    answer="It is plain text",
)
