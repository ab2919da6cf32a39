"""Text before each source.

A tokenizer may join the prefix's last space to the source's first word, so the two are encoded together. Each
source is encoded without the prefix too: that is the row which checks and reviews see.
"""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field
from loaders.core.arrays import TEXT
from loaders.kinds.translation.encoding import Side, bound

#: While reading, the field that holds the other form of the source.
OTHER = "_source"


def encode_prefixed(side: Side, prefix: str, texts: pa.Array, bare: Field) -> Field:
    """Its text for a person is still the source's. An empty source stays empty."""
    field = side.encode(pc.binary_join_element_wise(pa.scalar(prefix, TEXT), texts, pa.scalar("", TEXT)))
    return replace(field, lengths=field.lengths * (bare.lengths > 0), raw=texts)


def swapped(corpus: Corpus) -> Corpus:
    """The vocabulary is built from what the model gets, so meanwhile that is the source."""
    fields = corpus.fields
    return replace(corpus, fields={**fields, "source": fields[OTHER], OTHER: fields["source"]})


def set_aside(corpus: Corpus) -> Corpus:
    """From a `swapped` corpus that has its vocabulary: the rows, with the prefixed source beside them."""
    fields = dict(corpus.fields)
    prefixed = fields["source"]
    assert prefixed.vocab is not None
    fields["source"] = bound(fields.pop(OTHER), prefixed.vocab)
    return replace(corpus, fields=fields, prefixed={"source": prefixed})


def with_prefix(corpus: Corpus) -> Corpus:
    return replace(corpus, fields={**corpus.fields, **corpus.prefixed}, prefixed={})
