"""The table kind and its options."""

from __future__ import annotations

from loaders.corpora.kind import Kind
from loaders.corpora.table.layout import locate
from loaders.corpora.table.options import Options
from loaders.corpora.table.read import read

KIND = Kind(name="table", options=Options, locate=locate, read=read, path_options=("tokenizer",))
