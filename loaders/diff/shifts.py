"""How the lengths and the tokens of each field have shifted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Field
from loaders.core.arrays import IntArray, to_numpy
from loaders.kinds.fields import spelled_fields

_TOKENS_LISTED = 20


@dataclass(frozen=True)
class Profile:
    """One field of one delivery. The figures on tokens are None for frames, and for bare ids."""

    mean: float
    median: int
    longest: int
    total: int
    #: How many distinct tokens it has, how many of those the other delivery lacks, and the commonest such.
    types: int | None = None
    own_types: int | None = None
    own_tokens: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Shift:
    split: str
    field: str
    unit: str
    old: Profile
    new: Profile


def field_pairs(old: Corpus, new: Corpus) -> list[tuple[str, str]]:
    """By name, or else in order."""
    before, now = spelled_fields(old), spelled_fields(new)
    shared = [(name, name) for name in now if name in before]
    return shared or (list(zip(before, now, strict=True)) if len(before) == len(now) else [])


def shifts_of(split: str, old: Corpus, new: Corpus) -> Iterator[Shift]:
    for was, name in field_pairs(old, new):
        before, now = old.fields[was], new.fields[name]
        yield Shift(split, name, now.unit, _profile(before, now), _profile(now, before))


def _profile(field: Field, other: Field) -> Profile:
    lengths = field.lengths if len(field) else np.zeros(1, np.int64)
    median = int(np.quantile(lengths, 0.5, method="inverted_cdf"))
    figures = round(float(lengths.mean()), 4), median, int(lengths.max()), int(lengths.sum())
    if any(each.token_table is None or not each.is_tokens for each in (field, other)):
        return Profile(*figures)
    tokens, counts = _used(field)
    own = np.flatnonzero(~to_numpy(pc.is_in(tokens, value_set=_used(other)[0])))
    top = own[np.argsort(-counts[own], kind="stable")[:_TOKENS_LISTED]]
    listed = tuple(zip(tokens.take(top).to_pylist(), counts[top].tolist(), strict=True))
    return Profile(*figures, len(tokens), len(own), listed)


def _used(field: Field) -> tuple[pa.Array, IntArray]:
    used = np.flatnonzero(field.counts)
    return field.token_table.take(used), field.counts[used]
