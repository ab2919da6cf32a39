"""The table kind and its options."""

from __future__ import annotations

from dataclasses import dataclass

from loaders.corpora.kind import Kind
from loaders.corpora.table.layout import locate
from loaders.corpora.table.read import read


@dataclass(frozen=True)
class Options:
    #: The columns of text or token ids that become fields.
    columns: tuple[str, ...] | None = None
    #: "whitespace", "character", or the path of a tokenizer.json or a SentencePiece model.
    tokenizer: str = "whitespace"
    #: A column of lengths, for data that lies elsewhere.
    length: str | None = None
    encoding: str | None = None


KIND = Kind(name="table", options=Options, locate=locate, read=read, path_options=("tokenizer",))
