"""The table kind: any columns of text, ids or lengths."""

from __future__ import annotations

from loaders.corpora.kind import Kind
from loaders.corpora.table.check import check
from loaders.corpora.table.layout import locate
from loaders.corpora.table.options import Options
from loaders.corpora.table.read import formats, read
from loaders.corpora.transcripts import open_files, side_files

KIND = Kind(
    name="table",
    options=Options,
    locate=locate,
    open=open_files,
    read=read,
    formats=formats,
    side_files=side_files,
    check=check,
    uncached_options=("subsampling",),
    path_options=("tokenizer",),
)
