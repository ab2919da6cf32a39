"""The fields of several corpora as those of one. No value is copied."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import IntArray, offsets_of, to_numpy
from loaders.core.column import Chain
from loaders.core.field import IGNORED, Field
from loaders.core.segments import Segments

#: A field's `starts` and `lengths`.
Rows = tuple[IntArray, IntArray]


def joined_rows(parts: Sequence[Mapping[str, Field]]) -> dict[str, Rows]:
    """Where the rows of each joined field lie."""
    rows = {}
    for name, first in parts[0].items():
        fields = [part[name] for part in parts]
        lengths = np.concatenate([field.lengths for field in fields])
        if first.is_tokens:
            firsts = Segments(fields, [None] * len(fields)).firsts
            rows[name] = (
                np.concatenate([f.starts + at for f, at in zip(fields, firsts, strict=False)]),
                lengths,
            )
        else:
            rows[name] = np.arange(len(lengths)), lengths
    return rows


def joined_fields(parts: Sequence[Mapping[str, Field]], rows: Mapping[str, Rows]) -> dict[str, Field]:
    """The parts have the same fields, and their ids mean the same. `rows` are their `joined_rows`."""
    joined: dict[str, Field] = {}
    for name in parts[0]:
        field = _joined([part[name] for part in parts], *rows[name])
        for other in joined:
            # Two views of the same values, as inputs and their targets are, stay that.
            if field.is_tokens and all(_is_view(part[name], part[other]) for part in parts):
                field = replace(field, values=joined[other].values)
        joined[name] = field
    return joined


def _is_view(one: Field, other: Field) -> bool:
    return one.values is other.values and one.lookup is other.lookup and one.ignores == other.ignores


def _joined(fields: Sequence[Field], starts: IntArray, lengths: IntArray) -> Field:
    first = fields[0]
    if not first.is_tokens:
        values = None if first.values is None else Chain(fields)
        return replace(first, values=values, starts=starts, lengths=lengths, row_hashes=None)
    like = next((field for field in fields if field.vocab is not None), first)
    are_labels = any(field.ignores for field in fields)
    tables: Sequence[IntArray | None] = [field.model_ids for field in fields]
    if are_labels:
        like = replace(like, vocab=None, token_table=None, lookup=None, pad_value=IGNORED)
    elif like.vocab is None or any(field.vocab is None for field in fields):
        like = replace(like, token_table=None, lookup=None)
    elif any(field.lookup is not None for field in fields):
        table, lookup, tables = _one_table(fields)
        like = replace(like, token_table=table, lookup=lookup)
    return replace(
        like,
        values=Segments(fields, tables),
        starts=starts,
        lengths=lengths,
        raw=None,
        row_hashes=None,
        end_marks=min(field.end_marks for field in fields),
    )


def _one_table(fields: Sequence[Field]) -> tuple[pa.Array, IntArray, list[IntArray]]:
    """One table of tokens with their ids, and where each field's own tokens stand in it.

    So a token that the vocabulary lacks keeps its spelling.
    """
    tokens = pa.concat_arrays([field.token_table for field in fields])
    ids = np.concatenate([field.table_ids for field in fields]).astype(np.int32)
    # A mark such as EOS and the same word in the text may have different ids.
    keys = to_numpy(pc.dictionary_encode(tokens).indices).astype(np.int64) << 32 | ids.view(np.uint32)
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    edges = offsets_of(np.array([len(field.token_table) for field in fields]))[1:-1]
    return tokens.take(firsts), ids[firsts], np.split(places.astype(np.int32), edges)
