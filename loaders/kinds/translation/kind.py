"""The translation kind: a source and a target."""

from __future__ import annotations

from loaders.kinds.kind import Kind
from loaders.kinds.tokenizing import TOKENIZER_OPTIONS
from loaders.kinds.translation.check import check
from loaders.kinds.translation.options import Options
from loaders.kinds.translation.prefix import with_prefix
from loaders.kinds.translation.read import read

KIND = Kind(
    name="translation",
    options=Options,
    read=read,
    check=check,
    transforms=lambda options: [with_prefix] if options.prefix else [],
    path_options=("source", "target", "source_vocab", "target_vocab", *TOKENIZER_OPTIONS),
    sides="source and target",
    trainer="Seq2SeqTrainer",
    reserved_ids=lambda dataset, field: 2,
)
