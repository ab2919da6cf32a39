"""The translation kind: a source and a target."""

from __future__ import annotations

from loaders.corpora.kind import Kind
from loaders.corpora.tokenizing import TOKENIZER_OPTIONS
from loaders.corpora.translation.check import check
from loaders.corpora.translation.layout import locate, open_files
from loaders.corpora.translation.options import Options
from loaders.corpora.translation.read import read

KIND = Kind(
    name="translation",
    options=Options,
    locate=locate,
    open=open_files,
    read=read,
    check=check,
    path_options=("source", "target", "source_vocab", "target_vocab", *TOKENIZER_OPTIONS),
)
