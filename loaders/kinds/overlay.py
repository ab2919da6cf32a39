"""Laying a few rows over a split that was parsed before, without copying its values."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field, Origin
from loaders.core.arrays import IntArray, to_numpy
from loaders.io.store import extended
from loaders.kinds.source_rows import LINE_BITS


def overlaid(base: Corpus, old: Corpus, new: Corpus) -> Corpus:
    """`base` with `new` in place of `old`. Those are the same lines, before and after a change."""
    files, own = base.origin.files, base.origin
    keys, going, coming = (_keys(each.origin, files) for each in (base, old, new))
    stay = np.delete(np.arange(len(base)), keys.searchsorted(going))
    order = np.insert(stay, keys[stay].searchsorted(coming), len(base) + np.arange(len(new)))
    assert own.hashes is not None
    assert new.origin.hashes is not None
    origin = replace(
        own,
        file_ids=np.concatenate([own.file_ids, (coming >> LINE_BITS).astype(np.int32)]),
        lines=np.concatenate([own.lines, new.origin.lines]),
        hashes=np.concatenate([own.hashes, new.origin.hashes]),
    )
    types = {name: column.type for each in (new, base) for name, column in each.attributes.items()}
    attributes = {
        name: pa.concat_arrays([each.attributes.get(name, pa.nulls(len(each), kind)) for each in (base, new)])
        for name, kind in types.items()
    }
    fields = {name: _joined(field, new.fields[name]) for name, field in base.fields.items()}
    both = Corpus(fields, origin, base.ledger + new.ledger - old.ledger, attributes, base.split)
    if base.held_out is not None and new.held_out is not None:
        # A corrected row stays on its side. One that could not be read had none.
        sides, had_one = new.held_out.copy(), np.isin(coming, going)
        sides[had_one] = base.held_out[keys.searchsorted(coming[had_one])]
        both = replace(both, held_out=np.concatenate([base.held_out, sides]))
    return both.take(order)


def _keys(origin: Origin, files: tuple[str, ...]) -> IntArray:
    numbers = {name: at for at, name in enumerate(files)}
    places = np.array([numbers[name] for name in origin.files], np.int64)
    return np.asarray(places[origin.file_ids] << LINE_BITS | origin.lines)


def _joined(base: Field, more: Field) -> Field:
    """The rows of both. Tokens keep their numbers, and new ones follow."""
    values, table, starts = base.values, base.token_table, more.starts
    if isinstance(values, np.ndarray) and isinstance(tail := more.values, np.ndarray):
        if table is not None:
            table, numbers = _with_tokens(table, more.token_table)
            tail = numbers.take(tail)
        values, starts = extended(values, tail), starts + len(values)
    hashes = [each for each in (base.row_hashes, more.row_hashes) if each is not None]
    return replace(
        base,
        values=values,
        starts=np.concatenate([base.starts, starts]),
        lengths=np.concatenate([base.lengths, more.lengths]),
        token_table=table,
        raw=None if base.raw is None else pa.concat_arrays([base.raw, more.raw]),
        row_hashes=None if base.row_hashes is None else np.concatenate(hashes),
    )


def _with_tokens(table: pa.Array, tokens: pa.Array) -> tuple[pa.Array, IntArray]:
    """The table with those `tokens` that it lacks, and where each of them stands."""
    # This way round, Arrow builds its hash table of the few.
    found = to_numpy(pc.index_in(table, tokens).fill_null(-1))
    numbers = np.full(len(tokens), -1)
    numbers[found[found >= 0]] = np.flatnonzero(found >= 0)
    lacking = numbers < 0
    numbers[lacking] = len(table) + np.arange(np.count_nonzero(lacking))
    return pa.concat_arrays([table, tokens.filter(lacking)]), numbers
